//! Splits a function into blocks, which are entered only at their start, and finds its loops.

use std::collections::BTreeSet;

use super::operation::Operation;
use super::request::{Function, Instruction, MALFORMED, TOO_LARGE};
use crate::refusal::Refusal;

/// These bound the time of a pass, which joins what it knows of each variable at each jump.
const MAX_BLOCKS: usize = 512;
const MAX_JOINS: usize = 1 << 16;

/// A loop with an `await` or `yield` is entered and left in each round, which takes this many instructions to pay off.
const FEWEST_WORTH_ENTERING: usize = 20;

pub(super) struct Block<'a> {
    pub(super) position: u32,
    pub(super) instructions: &'a [Instruction],
    /// The index of the last block that jumps back to this one, if it heads a loop.
    pub(super) loop_end: Option<usize>,
    /// Whether the interpreter may enter here.
    pub(super) is_entry: bool,
}

/// In the order in which they are written. The first is the start of the function.
pub(super) struct Blocks<'a>(pub(super) Vec<Block<'a>>);

pub(super) fn target_of(instruction: &Instruction) -> u32 {
    instruction.operand as u32
}

impl Block<'_> {
    fn successors(&self) -> impl Iterator<Item = u32> {
        let targets = self.instructions.iter().filter(|instruction| instruction.operation.has_target()).map(target_of);
        targets.chain(self.instructions.last().filter(|last| last.operation.goes_on()).map(|last| last.next_position))
    }

    fn last_target(&self) -> Option<u32> {
        self.instructions.last().filter(|last| last.operation.has_target()).map(target_of)
    }
}

impl<'a> Blocks<'a> {
    pub(super) fn new(function: &'a Function) -> Result<Self, Refusal> {
        let mut starts = BTreeSet::new();
        for instruction in &function.instructions {
            let target = instruction.operation.has_target().then(|| target_of(instruction));
            starts.extend(target);
            if !instruction.operation.goes_on() || target.is_some_and(|target| target <= instruction.position) {
                starts.insert(instruction.next_position);
            }
        }
        let pieces = function.instructions.chunk_by(|_, next| !starts.contains(&next.position));
        let block = |instructions: &'a [Instruction]| {
            Some(Block { position: instructions.first()?.position, instructions, loop_end: None, is_entry: false })
        };
        let mut blocks = Self(pieces.filter_map(block).collect());
        if blocks.0.is_empty() {
            return Err(MALFORMED);
        }
        let jumps = function.instructions.iter().filter(|instruction| instruction.operation.has_target()).count();
        if blocks.0.len() > MAX_BLOCKS || (blocks.0.len() + jumps) * function.is_captured.len() > MAX_JOINS {
            return Err(TOO_LARGE);
        }
        blocks.put_in_running_order();
        blocks.find_loops();
        Ok(blocks)
    }

    pub(super) fn index_at(&self, position: u32) -> Option<usize> {
        self.0.iter().position(|block| block.position == position)
    }

    /// `for-of` and `for-in` start with a jump over their body to their test, and a pattern with one to its value. That
    /// code is moved up, as Wasm can enter a loop only at its top, and a pattern is no loop at all.
    fn put_in_running_order(&mut self) {
        for skipped in 1..self.0.len() {
            let jumps_over = self.0[skipped - 1].instructions.last().filter(|last| last.operation == Operation::Jump);
            let first = jumps_over.and_then(|jump| self.index_at(target_of(jump))).filter(|first| *first > skipped);
            let Some(first) = first else { continue };
            let comes_back = |block: &Block| block.last_target() == Some(self.0[skipped].position);
            if let Some(last) = self.0[first..].iter().position(comes_back) {
                self.0[skipped..=first + last].rotate_right(last + 1);
            }
        }
    }

    /// The index of the head of the innermost loop around a block.
    pub(super) fn loop_around(&self, index: usize) -> Option<usize> {
        self.0.iter().take(index + 1).rposition(|head| head.loop_end.is_some_and(|end| end >= index))
    }

    pub(super) fn has_entries(&self) -> bool {
        self.0.iter().any(|block| block.is_entry)
    }

    fn find_loops(&mut self) {
        for index in 0..self.0.len() {
            let successors: Vec<_> =
                self.0[index].successors().filter_map(|position| self.index_at(position)).collect();
            for head in successors.into_iter().filter(|successor| *successor <= index) {
                self.0[head].loop_end = Some(index);
                self.0[head].is_entry = true;
            }
        }
        for index in 0..self.0.len() {
            let suspends = |instruction: &Instruction| instruction.operation == Operation::Suspend;
            let innermost = self.loop_around(index);
            if let (Some(within), Some(head)) = (self.0[index].instructions.iter().position(suspends), innermost) {
                let before: usize = self.0[head..index].iter().map(|block| block.instructions.len()).sum();
                self.0[head].is_entry &= before + within >= FEWEST_WORTH_ENTERING;
            }
        }
    }
}
