//! Walks a function's instructions, and has the emitter translate each.

use std::collections::BTreeMap;

use super::emitter::Emitter;
use super::flow::Place;
use super::frames::Entry;
use super::operation::{Instruction, Intrinsic, Operation};
use super::request::Request;
use super::values::{Guess, Slot, Value};
use crate::refusal::Refusal;
use crate::wasm::Label;

struct Translation<'a> {
    emitter: Emitter<'a>,
    /// By the index of an instruction.
    labels: BTreeMap<usize, Label>,
    /// The guesses at the stack that the first jump to an instruction brought.
    guesses: BTreeMap<usize, Vec<Guess>>,
    end: Label,
}

pub(super) fn function(request: &Request, instructions: &[Instruction], places: &[Place]) -> Result<Vec<u8>, Refusal> {
    let mut emitter = Emitter::new(request);
    let (mut labels, mut entries) = (BTreeMap::new(), Vec::new());
    for (index, (instruction, place)) in instructions.iter().zip(places).enumerate() {
        let Some(depth) = place.depth.filter(|_| place.is_target || place.is_entry) else { continue };
        let label = emitter.wasm.label();
        labels.insert(index, label);
        entries.extend(place.is_entry.then_some(Entry { offset: instruction.start, depth, label }));
    }
    // They are tried in order, and a generator mostly comes back after its last `yield`.
    if request.direct_arity.is_none() {
        entries.reverse();
    }
    emitter.emit_start(&entries);

    let end = emitter.wasm.label();
    let mut translation = Translation { emitter, labels, guesses: BTreeMap::new(), end };
    let mut is_reached = true;
    for (index, (instruction, place)) in instructions.iter().zip(places).enumerate() {
        translation.emitter.begin_instruction(instruction.offset);
        is_reached |= translation.arrive(index, place, is_reached);
        if is_reached {
            is_reached = translation.instruction(instruction);
        }
    }
    translation.emitter.emit_end(end);
    translation.emitter.wasm.finish()
}

fn guess_of(intrinsic: Option<Intrinsic>) -> Guess {
    intrinsic.map_or(Guess::Unknown, Guess::Intrinsic)
}

impl Translation<'_> {
    /// Places the label of the instruction at `index`, and tells whether it has one.
    fn arrive(&mut self, index: usize, place: &Place, falls_through: bool) -> bool {
        let Some((&label, depth)) = self.labels.get(&index).zip(place.depth) else { return false };
        if falls_through {
            self.emitter.store_stack();
        } else {
            let guesses = self.guesses.remove(&index).unwrap_or_else(|| vec![Guess::Unknown; depth as usize]);
            self.emitter.stack = guesses.into_iter().map(|guess| Slot { value: None, guess }).collect();
        }
        self.emitter.wasm.place(label);
        true
    }

    /// The label of `target`, to which the stack goes without its top `pops` values.
    fn label(&mut self, target: usize, pops: u32) -> Label {
        let kept = self.emitter.stack.iter().take(self.emitter.index(pops));
        self.guesses.entry(target).or_insert_with(|| kept.map(|slot| slot.guess).collect());
        // `flow` has marked every target.
        self.labels.get(&target).copied().unwrap_or(self.end)
    }

    /// Tells whether compiled code goes on to the next instruction.
    fn instruction(&mut self, instruction: &Instruction) -> bool {
        match instruction.operation {
            Operation::Next { exhausted } => {
                let exhausted = self.label(exhausted, 0);
                self.emitter.next(exhausted);
            }
            Operation::Branch { condition, target } => {
                let target = self.label(target, 1);
                self.emitter.branch(condition, target);
            }
            Operation::Jump { target, is_back_edge } => {
                let target = self.label(target, 0);
                self.emitter.store_stack();
                if is_back_edge {
                    // A run that is stopped in a loop reports this line.
                    self.emitter.note_position();
                    self.emitter.handle_events();
                }
                self.emitter.wasm.jump(target);
                return false;
            }
            Operation::Return if self.emitter.stack.len() == 1 => {
                self.emitter.return_to(self.end);
                return false;
            }
            Operation::Return | Operation::Interpreted { .. } | Operation::Suspend { .. } => {
                self.emitter.store_stack();
                let exit = self.emitter.exit(Some(instruction.start));
                self.emitter.wasm.jump(exit);
                return false;
            }
            _ => straight_on(&mut self.emitter, instruction),
        }
        true
    }
}

/// The instructions that neither jump nor end compiled code.
fn straight_on(emitter: &mut Emitter, instruction: &Instruction) {
    match instruction.operation {
        Operation::Resume => emitter.handle_events(),
        Operation::Pop => {
            let value = emitter.pop();
            emitter.release(value);
        }
        Operation::Copy(depth) => emitter.copy(depth),
        Operation::Swap(depth) => emitter.swap(depth),
        Operation::PushNull => emitter.push_guessed(Value::NULL, Guess::Null),
        Operation::LoadSmallInteger(number) => emitter.load_small_integer(number),
        Operation::LoadConstant(literal) => emitter.push(emitter.constant_value(literal)),
        Operation::LoadVariable { index, is_borrowed } => emitter.load_variable(index, is_borrowed),
        Operation::CheckVariable(index) => emitter.check_variable(index, instruction.start),
        Operation::TakeVariable(index) => emitter.take_variable(index),
        Operation::StoreVariable(index) => emitter.store_variable(index),
        Operation::CopyClosure(count) => emitter.copy_closure(count),
        Operation::LoadCell(index) => emitter.load_cell(index, instruction.start),
        Operation::StoreCell(index) => emitter.store_cell(index),
        Operation::LoadGlobal { name, is_builtin, intrinsic } => {
            let guess = if is_builtin && intrinsic.is_none() { Guess::Builtin } else { guess_of(intrinsic) };
            emitter.load_global(name, is_builtin, guess);
        }
        Operation::LoadAttribute { name, intrinsic } => emitter.load_attribute(name, guess_of(intrinsic)),
        Operation::LoadMethod { name, intrinsic } => emitter.load_method(name, guess_of(intrinsic)),
        Operation::StoreAttribute { name } => emitter.store_attribute(name),
        Operation::LoadItem => emitter.load_item(),
        Operation::StoreItem => emitter.store_item(),
        Operation::Append { list_depth } => {
            let item = emitter.pop();
            let list = emitter.peek(list_depth);
            emitter.append(list, item);
        }
        Operation::Unpack(count) => emitter.unpack(count),
        Operation::Binary { operator, code } => emitter.binary(operator, code),
        Operation::Negate => emitter.negate(),
        Operation::Compare { comparison, wants_bool } => emitter.compare(comparison, wants_bool),
        Operation::Is { is_negated } => emitter.is(is_negated),
        Operation::Contains { is_negated } => emitter.contains(is_negated),
        Operation::ToBool => emitter.convert_to_bool(),
        Operation::Not => emitter.not(),
        Operation::GetIterator => emitter.get_iterator(),
        Operation::Call(count) => emitter.call(count),
        Operation::CallWithKeywords(count) => emitter.call_with_keywords(count),
        Operation::CallWithUnpacking => emitter.call_with_unpacking(),
        Operation::Generic(generic) => emitter.generic(generic),
        _ => {}
    }
}
