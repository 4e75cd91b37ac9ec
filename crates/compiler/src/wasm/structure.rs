//! Turns labels and jumps into Wasm's blocks and loops.
//!
//! A label with a jump back to it heads a loop, which reaches to the last such jump. Every label also ends a block that
//! opens at the start of the enclosing loop or arm, for the jumps forward. Wasm cannot jump into the middle of a loop, so
//! such a jump takes a detour: it notes its label in a local and goes to the loop's head, which passes it on.

use std::ops::Range;

use wasm_encoder::{BlockType, BranchHint, InstructionSink};

use super::items::{Item, Label, Likelihood};
use crate::refusal::Refusal;

const MAX_NESTING: usize = 64;
const UNBALANCED: Refusal = Refusal("an `if` has no end");

pub(super) struct Body {
    pub(super) code: Vec<u8>,
    pub(super) hints: Vec<BranchHint>,
}

#[derive(Clone, Default)]
struct LabelFacts {
    position: Option<usize>,
    /// Just past the last jump back to it.
    loop_end: Option<usize>,
    /// The depth of the open block or loop that a jump to it names.
    open_at: Option<u32>,
    /// The labels inside its loop to which detours lead.
    detours: Vec<Label>,
}

/// What a stretch of items is made of.
enum Part {
    Item(usize),
    Loop(Label, Range<usize>),
    If(Range<usize>),
}

struct Writer<'a> {
    items: &'a [Item],
    labels: Vec<LabelFacts>,
    /// For the position of an `If` or `Else`, that of the `Else` or `EndIf` that ends its arm.
    arm_ends: Vec<usize>,
    /// The loops that have not begun but have an open block.
    loops_ahead: Vec<(Label, Range<usize>)>,
    own_index: u32,
    detour_local: u32,
    depth: u32,
    /// Hints count their offsets from the start of the locals.
    code_offset: usize,
    body: Body,
}

pub(super) fn structured(
    items: &[Item],
    label_count: usize,
    own_index: u32,
    detour_local: u32,
    code_offset: usize,
) -> Result<Body, Refusal> {
    let mut labels = vec![LabelFacts::default(); label_count];
    let (mut arm_ends, mut open_arms) = (vec![0; items.len()], Vec::new());
    for (position, item) in items.iter().enumerate() {
        match item {
            Item::Place(label) if labels[label.0].position.is_some() => return Err(Refusal("a label is placed twice")),
            Item::Place(label) => labels[label.0].position = Some(position),
            Item::Jump(label) | Item::JumpIf(label, _) if labels[label.0].position.is_some() => {
                labels[label.0].loop_end = Some(position + 1);
            }
            Item::If(..) => open_arms.push(position),
            Item::Else | Item::EndIf => {
                arm_ends[open_arms.pop().ok_or(UNBALANCED)?] = position;
                open_arms.extend(matches!(item, Item::Else).then_some(position));
            }
            _ => {}
        }
    }
    if !open_arms.is_empty() {
        return Err(UNBALANCED);
    }
    let body = Body { code: Vec::new(), hints: Vec::new() };
    let mut writer = Writer {
        items,
        labels,
        arm_ends,
        loops_ahead: Vec::new(),
        own_index,
        detour_local,
        depth: 0,
        code_offset,
        body,
    };
    writer.scope(0..items.len(), &[], 0)?;
    Ok(writer.body)
}

impl Writer<'_> {
    fn code(&mut self) -> InstructionSink<'_> {
        InstructionSink::new(&mut self.body.code)
    }

    /// Just past the item at `position`, or past its whole `if`.
    fn after(&self, mut position: usize) -> usize {
        while matches!(self.items[position], Item::If(..) | Item::Else) {
            position = self.arm_ends[position];
        }
        position + 1
    }

    /// A loop takes in the loops that start inside it. It goes on to the next label, where the operand stack is empty.
    fn loop_end(&self, head: usize, limit: usize) -> usize {
        let (mut position, mut end) = (head, head + 1);
        while position < limit {
            if let Item::Place(label) = self.items[position] {
                if position >= end {
                    return position;
                }
                end = end.max(self.labels[label.0].loop_end.unwrap_or(0));
            }
            let next = self.after(position);
            if position < end {
                end = end.max(next);
            }
            position = next;
        }
        end.min(limit)
    }

    fn parts(&self, range: Range<usize>) -> Vec<Part> {
        let (mut parts, mut position) = (Vec::new(), range.start);
        while position < range.end {
            let mut end = self.after(position);
            parts.push(match self.items[position] {
                Item::Place(label) if self.labels[label.0].loop_end.is_some() => {
                    end = self.loop_end(position, range.end);
                    Part::Loop(label, position + 1..end)
                }
                Item::If(..) => Part::If(position..end),
                _ => Part::Item(position),
            });
            position = end;
        }
        parts
    }

    /// Writes the body of the function, of a loop or of an arm.
    fn scope(&mut self, range: Range<usize>, detours: &[Label], nesting: usize) -> Result<(), Refusal> {
        if nesting > MAX_NESTING {
            return Err(Refusal("the function is nested too deeply"));
        }
        let parts = self.parts(range);
        for part in parts.iter().rev() {
            match part {
                Part::Loop(label, inside) => {
                    self.loops_ahead.push((*label, inside.clone()));
                    self.open_block(*label);
                }
                Part::Item(position) => {
                    if let Item::Place(label) = self.items[*position] {
                        self.open_block(label);
                    }
                }
                Part::If(_) => {}
            }
        }
        self.pass_on(detours)?;
        parts.into_iter().try_for_each(|part| match part {
            Part::Item(position) => self.item(position),
            Part::Loop(label, inside) => self.loop_(label, inside, nesting),
            Part::If(range) => self.if_(range, nesting),
        })
    }

    fn open_block(&mut self, label: Label) {
        self.code().block(BlockType::Empty);
        self.depth += 1;
        self.labels[label.0].open_at = Some(self.depth);
    }

    fn open_if(&mut self, likelihood: Likelihood, result: BlockType) {
        self.hint(likelihood);
        self.code().if_(result);
        self.depth += 1;
    }

    fn close(&mut self) {
        self.code().end();
        self.depth -= 1;
    }

    fn hint(&mut self, likelihood: Likelihood) {
        if likelihood != Likelihood::Unknown {
            self.body.hints.push(BranchHint {
                branch_func_offset: (self.code_offset + self.body.code.len()) as u32,
                branch_hint_value: (likelihood == Likelihood::Likely).into(),
            });
        }
    }

    fn loop_(&mut self, head: Label, inside: Range<usize>, nesting: usize) -> Result<(), Refusal> {
        self.loops_ahead.pop();
        // The loop takes the place of the label's block, at the same depth.
        self.code().end().loop_(BlockType::Empty);
        let detours = std::mem::take(&mut self.labels[head.0].detours);
        self.scope(inside, &detours, nesting + 1)?;
        self.labels[head.0].open_at = None;
        self.close();
        Ok(())
    }

    fn if_(&mut self, range: Range<usize>, nesting: usize) -> Result<(), Refusal> {
        let Item::If(likelihood, result) = self.items[range.start] else { return Err(UNBALANCED) };
        self.open_if(likelihood, result);
        let middle = self.arm_ends[range.start];
        self.scope(range.start + 1..middle, &[], nesting + 1)?;
        if middle + 1 < range.end {
            self.code().else_();
            self.scope(middle + 1..range.end - 1, &[], nesting + 1)?;
        }
        self.close();
        Ok(())
    }

    fn item(&mut self, position: usize) -> Result<(), Refusal> {
        match &self.items[position] {
            Item::Code(code) => self.body.code.extend_from_slice(code),
            Item::CallItself => _ = InstructionSink::new(&mut self.body.code).call(self.own_index),
            Item::Place(label) => {
                self.labels[label.0].open_at = None;
                self.close();
            }
            Item::Jump(label) => self.jump(*label)?,
            Item::JumpIf(label, likelihood) => match self.distance(*label) {
                Some(distance) => {
                    self.hint(*likelihood);
                    self.code().br_if(distance);
                }
                None => {
                    self.open_if(*likelihood, BlockType::Empty);
                    self.jump(*label)?;
                    self.close();
                }
            },
            Item::If(..) | Item::Else | Item::EndIf => return Err(UNBALANCED),
        }
        Ok(())
    }

    /// The operand of a `br` to `label`, unless that needs a detour.
    fn distance(&self, label: Label) -> Option<u32> {
        Some(self.depth - self.labels[label.0].open_at?)
    }

    fn jump(&mut self, label: Label) -> Result<(), Refusal> {
        let distance = match self.distance(label) {
            Some(distance) => distance,
            None => self.take_detour(label).ok_or(Refusal("a jump leads to no label that it can reach"))?,
        };
        self.code().br(distance);
        Ok(())
    }

    /// Notes `label` for the loop that holds it, and gives the distance of that.
    fn take_detour(&mut self, label: Label) -> Option<u32> {
        let position = self.labels[label.0].position?;
        let (head, _) = *self.loops_ahead.iter().find(|(_, inside)| inside.contains(&position))?;
        if !self.labels[head.0].detours.contains(&label) {
            self.labels[head.0].detours.push(label);
        }
        let local = self.detour_local;
        self.code().i32_const(detour_number(label)).local_set(local);
        self.distance(head)
    }

    /// At the head of a loop, sends a detour on towards its label.
    fn pass_on(&mut self, detours: &[Label]) -> Result<(), Refusal> {
        if detours.is_empty() {
            return Ok(());
        }
        let local = self.detour_local;
        self.code().local_get(local);
        self.open_if(Likelihood::Unlikely, BlockType::Empty);
        for label in detours {
            self.code().local_get(local).i32_const(detour_number(*label)).i32_eq();
            self.open_if(Likelihood::Unlikely, BlockType::Empty);
            self.code().i32_const(0).local_set(local);
            self.jump(*label)?;
            self.close();
        }
        self.code().unreachable();
        self.close();
        Ok(())
    }
}

/// 0 means that there is no detour.
fn detour_number(label: Label) -> i32 {
    label.0 as i32 + 1
}
