//! What linking has found out, and emitting needs.

use crate::library::Library;

/// The functions that the linked module imports from `abi`, in order.
pub(crate) const ABI: [&str; 3] = ["call", "reply", "wait"];

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum Function {
    Abi(usize),
    Defined {
        library: usize,
        index: u32,
    },
    /// An import that nothing provides. Calling it traps.
    Missing {
        library: usize,
        index: u32,
    },
    /// Runs every library's initialisers.
    Initialize,
}

#[derive(Clone, Copy)]
pub(crate) enum Global {
    StackPointer,
    I32(i32),
    I64(i64),
}

/// What each library's indices mean in the linked module.
pub(crate) struct Resolved<'a> {
    pub(crate) libraries: &'a [Library<'a>],
    pub(crate) functions: Vec<Vec<Function>>,
    pub(crate) globals: Vec<Vec<Global>>,
    /// The table from slot 1; slot 0 stays null.
    pub(crate) table: Vec<Function>,
    pub(crate) initializers: Vec<Function>,
    pub(crate) enter: Function,
}
