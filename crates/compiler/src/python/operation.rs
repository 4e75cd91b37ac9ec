//! The instructions that the compiler translates. Each stands for an opcode, or for half of a combined one.

use super::request::Literal;

#[derive(Clone, Copy)]
pub(super) struct Instruction {
    pub(super) operation: Operation,
    /// In code units: where it starts, with its `EXTENDED_ARG`s, and where its opcode is.
    pub(super) start: u32,
    pub(super) offset: u32,
}

/// A jump's target is the index of an instruction.
#[derive(Clone, Copy)]
pub(super) enum Operation {
    Nothing,
    Resume,
    Pop,
    Copy(u32),
    Swap(u32),
    PushNull,
    LoadSmallInteger(u8),
    LoadConstant(Literal),
    LoadVariable {
        index: u32,
        is_borrowed: bool,
    },
    CheckVariable(u32),
    TakeVariable(u32),
    StoreVariable(u32),
    CopyClosure(u32),
    LoadCell(u32),
    StoreCell(u32),
    LoadGlobal {
        name: u32,
        is_builtin: bool,
        intrinsic: Option<Intrinsic>,
    },
    LoadAttribute {
        name: u32,
        intrinsic: Option<Intrinsic>,
    },
    LoadMethod {
        name: u32,
        intrinsic: Option<Intrinsic>,
    },
    StoreAttribute {
        name: u32,
    },
    LoadItem,
    StoreItem,
    Append {
        list_depth: u32,
    },
    Unpack(u32),
    /// `code` is CPython's number of the operator, which also says whether it works in place.
    Binary {
        operator: Operator,
        code: u32,
    },
    Negate,
    Compare {
        comparison: Comparison,
        wants_bool: bool,
    },
    Is {
        is_negated: bool,
    },
    Contains {
        is_negated: bool,
    },
    ToBool,
    Not,
    GetIterator,
    Next {
        exhausted: usize,
    },
    Jump {
        target: usize,
        is_back_edge: bool,
    },
    Branch {
        condition: Condition,
        target: usize,
    },
    Call(u32),
    CallWithKeywords(u32),
    CallWithUnpacking,
    Return,
    Generic(Generic),
    /// Left to the interpreter. It may go on to the next instruction with this effect on the stack, or to `target`.
    Interpreted {
        effect: Option<i32>,
        target: Option<usize>,
    },
    /// Left to the interpreter as well, but the frame comes back at the next instruction.
    Suspend {
        effect: i32,
    },
}

/// An instruction that a helper does in the frame's operand stack.
#[derive(Clone, Copy)]
pub(super) struct Generic {
    pub(super) helper: &'static str,
    pub(super) argument: u32,
    /// How many values it reads below those that it pops.
    pub(super) peeks: u32,
    pub(super) pops: u32,
    pub(super) pushes: u32,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Operator {
    Add,
    And,
    FloorDivide,
    ShiftLeft,
    MatrixMultiply,
    Multiply,
    Remainder,
    Or,
    Power,
    ShiftRight,
    Subtract,
    Divide,
    Xor,
}

/// In CPython's order.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Comparison {
    Less,
    LessOrEqual,
    Equal,
    NotEqual,
    Greater,
    GreaterOrEqual,
}

#[derive(Clone, Copy)]
pub(super) enum Condition {
    True,
    False,
    None,
    NotNone,
}

/// A callable whose work is done inline. A name only suggests it, so each call checks. `intrinsics.h` has this order.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Intrinsic {
    Abs,
    Float,
    Int,
    IsInstance,
    Len,
    Max,
    Min,
    Ord,
    Range,
    Sqrt,
    Append,
    Get,
}

impl Operator {
    /// In CPython's order.
    pub(super) const ALL: [Self; 13] = [
        Self::Add,
        Self::And,
        Self::FloorDivide,
        Self::ShiftLeft,
        Self::MatrixMultiply,
        Self::Multiply,
        Self::Remainder,
        Self::Or,
        Self::Power,
        Self::ShiftRight,
        Self::Subtract,
        Self::Divide,
        Self::Xor,
    ];
}

impl Comparison {
    pub(super) const ALL: [Self; 6] =
        [Self::Less, Self::LessOrEqual, Self::Equal, Self::NotEqual, Self::Greater, Self::GreaterOrEqual];
}

impl Intrinsic {
    pub(super) const ALL: [Self; 12] = [
        Self::Abs,
        Self::Float,
        Self::Int,
        Self::IsInstance,
        Self::Len,
        Self::Max,
        Self::Min,
        Self::Ord,
        Self::Range,
        Self::Sqrt,
        Self::Append,
        Self::Get,
    ];
}

impl Operation {
    pub(super) fn target(&mut self) -> Option<&mut usize> {
        match self {
            Self::Next { exhausted: target } | Self::Jump { target, .. } | Self::Branch { target, .. } => Some(target),
            Self::Interpreted { target, .. } => target.as_mut(),
            _ => None,
        }
    }

    /// How many values it needs on the stack.
    pub(super) fn reach(self) -> u32 {
        match self {
            Self::Copy(depth) | Self::Swap(depth) => depth,
            Self::Append { list_depth } => list_depth + 1,
            Self::Next { .. } => 1,
            Self::Generic(generic) => generic.peeks + generic.pops,
            _ => self.pops_and_pushes().0,
        }
    }

    /// The change in the stack's depth if it goes on to the next instruction, and `None` if it never does.
    pub(super) fn effect(self) -> Option<i32> {
        match self {
            Self::Jump { .. } | Self::Return => None,
            Self::Interpreted { effect, .. } => effect,
            Self::Suspend { effect } => Some(effect),
            _ => {
                let (pops, pushes) = self.pops_and_pushes();
                Some(pushes as i32 - pops as i32)
            }
        }
    }

    fn pops_and_pushes(self) -> (u32, u32) {
        match self {
            Self::Nothing | Self::Resume | Self::Swap(_) | Self::CheckVariable(_) | Self::Jump { .. } => (0, 0),
            Self::CopyClosure(_) | Self::Interpreted { .. } | Self::Suspend { .. } => (0, 0),
            Self::Copy(_) | Self::PushNull | Self::LoadSmallInteger(_) | Self::LoadConstant(_) => (0, 1),
            Self::LoadVariable { .. } | Self::TakeVariable(_) | Self::LoadCell(_) | Self::LoadGlobal { .. } => (0, 1),
            Self::Next { .. } => (0, 1),
            Self::Pop | Self::StoreVariable(_) | Self::StoreCell(_) | Self::Append { .. } => (1, 0),
            Self::Branch { .. } | Self::Return => (1, 0),
            Self::LoadAttribute { .. } | Self::Negate | Self::ToBool | Self::Not | Self::GetIterator => (1, 1),
            Self::LoadMethod { .. } => (1, 2),
            Self::Unpack(count) => (1, count),
            Self::StoreAttribute { .. } => (2, 0),
            Self::LoadItem | Self::Binary { .. } | Self::Compare { .. } => (2, 1),
            Self::Is { .. } | Self::Contains { .. } => (2, 1),
            Self::StoreItem => (3, 0),
            Self::Call(count) => (count + 2, 1),
            Self::CallWithKeywords(count) => (count + 3, 1),
            Self::CallWithUnpacking => (4, 1),
            Self::Generic(generic) => (generic.pops, generic.pushes),
        }
    }
}
