//! A function's body before its jumps have become blocks and loops.

use wasm_encoder::BlockType;

/// A place to jump to. Wasm's operand stack must be empty there.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) struct Label(pub(super) usize);

/// How often a condition holds. The rare side is moved out of the way, and takes no registers from the other.
/// That reaches only as far as its next branch or label.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Likelihood {
    Likely,
    Unknown,
    Unlikely,
}

pub(super) enum Item {
    /// Encoded instructions that do not branch.
    Code(Vec<u8>),
    /// The function's own index is not known until all that it imports is.
    CallItself,
    Place(Label),
    Jump(Label),
    JumpIf(Label, Likelihood),
    If(Likelihood, BlockType),
    Else,
    EndIf,
}
