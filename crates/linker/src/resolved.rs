//! What linking has found out, and emitting needs.

use crate::library::Library;

/// The functions that the linked module imports from `abi`, in order.
pub(crate) const ABI: [&str; 3] = ["call", "reply", "wait"];

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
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
    /// One of [`Resolved::initializers`].
    Initializer(usize),
}

#[derive(Clone, Copy)]
pub(crate) enum Global {
    StackPointer,
    Constant(u32),
}

/// Makes its calls the first time that it is called.
pub(crate) struct Initializer {
    /// The address of the byte that says that it has been.
    pub(crate) flag: u32,
    pub(crate) calls: Vec<Function>,
}

/// What each library's indices mean in the linked module.
pub(crate) struct Resolved<'a> {
    pub(crate) libraries: &'a [Library<'a>],
    /// Exceptions can pass through the functions of this library and of all later ones.
    pub(crate) first_unwinding: usize,
    /// Ends the sandbox when one is about to pass through any other. `None` if nothing can throw.
    pub(crate) uncaught: Option<Function>,
    pub(crate) functions: Vec<Vec<Function>>,
    pub(crate) globals: Vec<Vec<Global>>,
    /// The table from slot 1; slot 0 stays null.
    pub(crate) table: Vec<Function>,
    /// The interpreter's, and then one for each package.
    pub(crate) initializers: Vec<Initializer>,
    pub(crate) enter: Function,
}
