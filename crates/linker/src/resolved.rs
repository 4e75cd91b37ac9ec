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
    /// Calls a table slot with this many arguments, whatever it takes.
    Adapter(usize),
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

/// Where the interpreter's code calls into packages.
#[derive(Clone, Copy)]
pub(crate) struct Boundary {
    /// Lower table slots hold the interpreter's own functions.
    pub(crate) first_slot: u32,
    /// The address of a byte for each slot, with the arity of its function.
    pub(crate) arities: u32,
    /// Ends the sandbox when an exception is about to come through.
    pub(crate) uncaught: Function,
}

/// What each library's indices mean in the linked module.
pub(crate) struct Resolved<'a> {
    pub(crate) libraries: &'a [Library<'a>],
    /// Exceptions can pass through the functions of this library and of all later ones.
    pub(crate) first_unwinding: usize,
    /// `None` if there are no native modules.
    pub(crate) boundary: Option<Boundary>,
    pub(crate) functions: Vec<Vec<Function>>,
    pub(crate) globals: Vec<Vec<Global>>,
    /// The table from slot 1; slot 0 stays null.
    pub(crate) table: Vec<Function>,
    /// The interpreter's, and then one for each package.
    pub(crate) initializers: Vec<Initializer>,
    pub(crate) enter: Function,
}
