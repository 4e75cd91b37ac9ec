//! Finds the depth of the operand stack at each instruction, and where control can arrive.
//!
//! The handlers of exceptions are not followed, so the interpreter runs them.

use super::operation::{Instruction, Operation};
use crate::refusal::Refusal;

/// What holds before an instruction.
#[derive(Clone, Copy, Default)]
pub(super) struct Place {
    /// `None` if only a handler leads here.
    pub(super) depth: Option<u32>,
    pub(super) is_target: bool,
    /// Whether a frame may come here from the interpreter.
    pub(super) is_entry: bool,
}

pub(super) fn analyse(instructions: &[Instruction], stack_size: u32) -> Result<Vec<Place>, Refusal> {
    const BAD_STACK: Refusal = Refusal("the operand stack is inconsistent");
    let mut places = vec![Place::default(); instructions.len()];
    let arrival = |depth, is_target, is_entry| Place { depth: Some(depth), is_target, is_entry };
    let mut pending = vec![(0, arrival(0, false, true))];
    while let Some((index, arrived)) = pending.pop() {
        let (place, instruction) =
            places.get_mut(index).zip(instructions.get(index)).ok_or(Refusal("the code has no end"))?;
        let mut operation = instruction.operation;
        place.is_target |= arrived.is_target;
        place.is_entry |= arrived.is_entry || matches!(operation, Operation::Resume);
        let depth = arrived.depth.filter(|depth| (operation.reach()..=stack_size).contains(depth)).ok_or(BAD_STACK)?;
        match place.depth.replace(depth) {
            Some(known) if known == depth => continue,
            Some(_) => return Err(BAD_STACK),
            None => {}
        }
        if let Some(effect) = operation.effect() {
            let depth = depth.checked_add_signed(effect).ok_or(BAD_STACK)?;
            pending.push((index + 1, arrival(depth, false, matches!(operation, Operation::Suspend { .. }))));
        }
        let jump = match operation {
            Operation::Jump { is_back_edge, .. } => arrival(depth, true, is_back_edge),
            Operation::Branch { .. } => arrival(depth - 1, true, false),
            Operation::Interpreted { .. } => arrival(depth, false, false),
            _ => arrival(depth, true, false),
        };
        pending.extend(operation.target().map(|target| (*target, jump)));
    }
    Ok(places)
}
