//! What linking has found out, and emitting needs.

use wasmparser::ValType::{self, I32, I64};

use crate::library::Library;

/// The functions that the linked module imports from `abi`, in order, with their parameters and results.
pub(crate) const ABI: [(&str, &[ValType], &[ValType]); 5] = [
    ("call", &[I32, I64, I64, I32, I32], &[I64]),
    ("reply", &[I32], &[]),
    ("wait", &[I32], &[I32]),
    ("next_slice", &[], &[]),
    ("compile", &[I32, I32], &[I32]),
];

/// The names of the functions that an interpreter imports after its memory, in order.
pub fn host_functions() -> impl Iterator<Item = &'static str> {
    ABI.iter().map(|(name, ..)| *name)
}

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
    /// How many slots the packages have. Those of compiled functions follow.
    pub(crate) slot_count: u32,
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
    /// The glue's stand-ins for `memory.copy` and `memory.fill`, which call the host even for a few bytes.
    pub(crate) copy_memory: Option<Function>,
    pub(crate) fill_memory: Option<Function>,
    /// What the host and compiled code call.
    pub(crate) exports: Vec<(&'a str, Function)>,
}
