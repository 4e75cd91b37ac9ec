//! What is known of a value while compiling.

use wasm_encoder::ValType;

use super::layout::{boxed, tag, tag_of};

/// A step cannot tell whether a whole number is kept as an integer or a float, so each is kept as is cheapest.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Kind {
    /// 0 or 1 in an `i32`.
    Bool,
    Int,
    /// A sum of some 32-bit integers, in an `i64`.
    Wide,
    Float,
    /// The other kinds are boxed. This one is an integer or a float.
    Number,
    /// Anything without a reference count.
    Plain,
    Any,
}

impl Kind {
    pub(super) fn is_integer(self) -> bool {
        matches!(self, Self::Int | Self::Wide)
    }

    pub(super) fn is_number(self) -> bool {
        matches!(self, Self::Int | Self::Wide | Self::Float | Self::Number)
    }

    pub(super) fn is_boxed(self) -> bool {
        matches!(self, Self::Number | Self::Plain | Self::Any)
    }

    pub(super) fn wasm_type(self) -> ValType {
        match self {
            Self::Bool | Self::Int => ValType::I32,
            Self::Float => ValType::F64,
            Self::Wide | Self::Number | Self::Plain | Self::Any => ValType::I64,
        }
    }

    /// The kind that can hold the values of both.
    pub(super) fn join(self, other: Self) -> Self {
        let either = |kind| self == kind || other == kind;
        if self == other {
            self
        } else if either(Self::Any) {
            Self::Any
        } else if !self.is_number() || !other.is_number() {
            Self::Plain
        } else if either(Self::Float) {
            Self::Float
        } else if either(Self::Number) {
            Self::Number
        } else {
            Self::Wide
        }
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Place {
    /// Its boxed bits.
    Constant(i64),
    /// A Wasm local of its kind's type.
    Local(u32),
    /// Boxed, at this index of the frame's stack.
    Stack(usize),
    /// Boxed, at this offset in the function's `Code`.
    Code(u32),
}

/// Who holds the reference to a value of the kind `Any`. A borrowed value needs no counting.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Owner {
    Itself,
    /// An argument or local variable that no closure reaches. It lends the value until it is assigned to.
    Variable(usize),
    /// A variable that any code may assign to.
    Shared,
    /// Something that outlasts the call.
    Lasting,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Hint {
    None,
    String,
    /// It is the function that is running.
    Itself,
    /// It is the built-in with this index.
    Builtin(usize),
    /// It was read from a property with the name of that built-in.
    NamedAs(usize),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) struct Value {
    pub(super) kind: Kind,
    pub(super) place: Place,
    pub(super) owner: Owner,
    pub(super) hint: Hint,
}

impl Value {
    pub(super) const UNDEFINED: Self = Self::constant(boxed(tag::UNDEFINED, 0));
    pub(super) const NULL: Self = Self::constant(boxed(tag::NULL, 0));
    pub(super) const UNINITIALIZED: Self = Self::constant(boxed(tag::UNINITIALIZED, 0));

    pub(super) const fn new(kind: Kind, place: Place) -> Self {
        Self { kind, place, owner: Owner::Itself, hint: Hint::None }
    }

    /// `bits` have no reference count.
    pub(super) const fn constant(bits: i64) -> Self {
        let kind = match tag_of(bits) {
            tag::INT => Kind::Int,
            tag::BOOL => Kind::Bool,
            tag::FIRST..tag::FIRST_FLOAT => Kind::Plain,
            _ => Kind::Float,
        };
        Self::new(kind, Place::Constant(bits))
    }

    pub(super) const fn integer(number: i32) -> Self {
        Self::constant(boxed(tag::INT, number as u32))
    }

    pub(super) fn lasting(place: Place, hint: Hint) -> Self {
        Self { kind: Kind::Any, place, owner: Owner::Lasting, hint }
    }

    pub(super) fn lent_by(self, owner: Owner) -> Self {
        if self.kind == Kind::Any { Self { owner, ..self } } else { self }
    }

    pub(super) fn as_constant_integer(self) -> Option<i32> {
        match self.place {
            Place::Constant(bits) if self.kind == Kind::Int => Some(bits as i32),
            _ => None,
        }
    }

    /// Whether it marks a `try` or `for-of` on the stack.
    pub(super) fn is_catch(self) -> bool {
        matches!(self.place, Place::Constant(bits) if tag_of(bits) == tag::CATCH)
    }

    pub(super) fn is_nullish(self) -> bool {
        self == Self::UNDEFINED || self == Self::NULL
    }

    pub(super) fn may_be_number(self) -> bool {
        let is_unknown = !matches!(self.place, Place::Constant(_) | Place::Code(_)) && self.hint != Hint::String;
        self.kind.is_number() || (self.kind.is_boxed() && is_unknown)
    }

    pub(super) fn is_owned(self) -> bool {
        self.kind == Kind::Any && self.owner == Owner::Itself
    }

    pub(super) fn is_borrowed(self) -> bool {
        self.kind == Kind::Any && self.owner != Owner::Itself
    }
}
