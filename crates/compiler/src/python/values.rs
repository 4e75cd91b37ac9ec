//! What the compiler knows of the values on the operand stack.

use super::layout::NULL;
use super::operation::Intrinsic;
use super::request::Literal;

/// The index of a Wasm local.
pub(super) type Local = u32;

#[derive(Clone, Copy, PartialEq)]
pub(super) enum Value {
    /// An immortal object at a fixed address, or `NULL`.
    Fixed {
        word: u32,
        literal: Literal,
    },
    /// A constant of the code. The site of the instruction at `offset` has its word.
    Constant {
        offset: u32,
        literal: Literal,
    },
    /// `True` or `False`, as 1 or 0.
    Truth(Local),
    Object {
        word: Local,
        hold: Hold,
    },
    Computed(Computed),
}

/// What keeps an object alive. Any but a `Borrowed` word may turn out to be a reference that must be released.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Hold {
    /// A variable that is not assigned meanwhile.
    Borrowed,
    /// Perhaps only the place that it was read from. It must be secured before any other code can run.
    Fleeting,
    /// A reference, or something that outlasts it.
    Secure,
}

/// The result of arithmetic. Its word is `UNBOXED_INTEGER`, `UNBOXED_FLOAT` or a secure object.
///
/// An unboxed number stands for a new object, and is boxed before it is copied. So `is` cannot tell the difference.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) struct Computed {
    pub(super) word: Local,
    pub(super) integer: Option<Local>,
    pub(super) float: Option<Local>,
}

/// A guess at what a value is, which picks inline paths and is never relied on.
#[derive(Clone, Copy, Default, PartialEq, Eq)]
pub(super) enum Guess {
    #[default]
    Unknown,
    Null,
    Builtin,
    Intrinsic(Intrinsic),
    Range,
    /// A tuple, string or the like that an instruction has just built.
    NoNumber,
}

#[derive(Clone, Copy, Default)]
pub(super) struct Slot {
    /// `None` if its secure word is in the frame.
    pub(super) value: Option<Value>,
    pub(super) guess: Guess,
}

impl Value {
    pub(super) const NULL: Self = Self::Fixed { word: NULL, literal: Literal::Other };

    pub(super) fn literal(self) -> Option<Literal> {
        match self {
            Self::Fixed { literal, .. } | Self::Constant { literal, .. } => Some(literal),
            _ => None,
        }
    }

    pub(super) fn is_nonzero_constant(self) -> bool {
        match self.literal() {
            Some(Literal::Integer(number)) => number != 0,
            Some(Literal::Float(number)) => number != 0.0,
            _ => false,
        }
    }

    /// Whether its word is known to have the bit `UNCOUNTED`.
    pub(super) fn is_uncounted(self) -> bool {
        !matches!(self, Self::Computed(_) | Self::Object { hold: Hold::Fleeting | Hold::Secure, .. })
    }

    pub(super) fn may_be_integer(self) -> bool {
        match self {
            Self::Computed(computed) => computed.integer.is_some(),
            Self::Object { .. } => true,
            _ => matches!(self.literal(), Some(Literal::Integer(_))),
        }
    }

    /// Whether there is a sign that it is a float, and none that it is an integer.
    pub(super) fn is_float(self) -> bool {
        matches!(self, Self::Computed(Computed { integer: None, .. }))
            || matches!(self.literal(), Some(Literal::Float(_)))
    }

    pub(super) fn may_be_float(self) -> bool {
        self.is_float() || matches!(self, Self::Object { .. } | Self::Computed(Computed { float: Some(_), .. }))
    }

    pub(super) fn locals(self) -> impl Iterator<Item = Local> {
        let locals = match self {
            Self::Fixed { .. } | Self::Constant { .. } => [None; 3],
            Self::Truth(word) | Self::Object { word, .. } => [Some(word), None, None],
            Self::Computed(Computed { word, integer, float }) => [Some(word), integer, float],
        };
        locals.into_iter().flatten()
    }
}
