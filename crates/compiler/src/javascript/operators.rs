//! The operators of the language, and the names of their opcodes.

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Operator {
    Add,
    Subtract,
    Multiply,
    Divide,
    Remainder,
    Power,
    ShiftLeft,
    ShiftRight,
    ShiftRightUnsigned,
    And,
    Or,
    Xor,
    Not,
    Negate,
    Plus,
    Increment,
    Decrement,
    /// The first half of `x++`.
    ToNumeric,
}

/// With the opcodes that the runtime knows them by.
const OPERATORS: [(Operator, &str); 18] = [
    (Operator::Add, "add"),
    (Operator::Subtract, "sub"),
    (Operator::Multiply, "mul"),
    (Operator::Divide, "div"),
    (Operator::Remainder, "mod"),
    (Operator::Power, "pow"),
    (Operator::ShiftLeft, "shl"),
    (Operator::ShiftRight, "sar"),
    (Operator::ShiftRightUnsigned, "shr"),
    (Operator::And, "and"),
    (Operator::Or, "or"),
    (Operator::Xor, "xor"),
    (Operator::Not, "not"),
    (Operator::Negate, "neg"),
    (Operator::Plus, "plus"),
    (Operator::Increment, "inc"),
    (Operator::Decrement, "dec"),
    (Operator::ToNumeric, "post_inc"),
];

impl Operator {
    pub(super) fn named(name: &str) -> Option<Self> {
        OPERATORS.iter().find(|(_, known)| *known == name).map(|(operator, _)| *operator)
    }

    pub(super) fn opcode_name(self) -> &'static str {
        OPERATORS.iter().find(|(operator, _)| *operator == self).map_or("", |(_, name)| name)
    }

    pub(super) fn operand_count(self) -> usize {
        use Operator::*;
        if matches!(self, Not | Negate | Plus | Increment | Decrement | ToNumeric) { 1 } else { 2 }
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Relation {
    Less,
    LessOrEqual,
    Greater,
    GreaterOrEqual,
    Equal,
    Identical,
}

impl Relation {
    pub(super) fn opcode_name(self) -> &'static str {
        match self {
            Self::Less => "lt",
            Self::LessOrEqual => "lte",
            Self::Greater => "gt",
            Self::GreaterOrEqual => "gte",
            Self::Equal => "eq",
            Self::Identical => "strict_eq",
        }
    }
}
