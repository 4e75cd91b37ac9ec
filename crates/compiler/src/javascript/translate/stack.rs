//! The operand stack, and the reference counts of its values.

use wasm_encoder::ValType;

use super::translator::{Translator, at};
use crate::javascript::helpers;
use crate::javascript::layout::COUNT_DISTANCE;
use crate::javascript::value::{Kind, Owner, Place, Value};
use crate::wasm::Likelihood;

/// An exit and a call describe the stack by one bit for each value.
pub(super) const MAX_DEPTH: usize = 64;

impl Translator<'_> {
    pub(super) fn depth(&self) -> usize {
        self.state.stack.len()
    }

    /// The index of the first of the top `count` values.
    pub(super) fn start_of_top(&mut self, count: usize) -> usize {
        self.is_malformed |= count > self.depth();
        self.depth().saturating_sub(count)
    }

    pub(super) fn push(&mut self, value: Value) {
        self.state.stack.push(value);
    }

    /// The value that has `above` others on it.
    pub(super) fn peek(&mut self, above: usize) -> Value {
        let index = self.start_of_top(above + 1);
        self.state.stack.get(index).copied().unwrap_or(Value::UNDEFINED)
    }

    pub(super) fn pop(&mut self) -> Value {
        let value = self.peek(0);
        self.state.stack.pop();
        value
    }

    /// For values that have been taken over, or have no count.
    pub(super) fn forget(&mut self, count: usize) {
        let start = self.start_of_top(count);
        self.state.stack.truncate(start);
    }

    pub(super) fn drop_values(&mut self, count: usize) {
        let start = self.start_of_top(count);
        for value in self.state.stack.split_off(start) {
            self.release(value);
        }
    }

    /// Counts one more reference to `value`.
    pub(super) fn retain(&mut self, value: Value) {
        if value.kind != Kind::Any {
            return;
        }
        self.load_is_counted(value);
        self.when(Likelihood::Unknown, |this| this.retain_counted(value));
    }

    pub(super) fn retain_counted(&mut self, value: Value) {
        let address = self.count_address(value);
        self.code().local_get(address).local_get(address).i32_load(at(0)).i32_const(1).i32_add().i32_store(at(0));
    }

    fn count_address(&mut self, value: Value) -> u32 {
        self.load_payload(value);
        self.code().i32_const(COUNT_DISTANCE).i32_sub();
        self.save(ValType::I32)
    }

    /// Gives up the reference that `value` holds, if it holds one.
    pub(super) fn release(&mut self, value: Value) {
        if !value.is_owned() {
            return;
        }
        let value = self.in_local(value);
        self.load_is_counted(value);
        self.when(Likelihood::Unknown, |this| {
            let (address, count) = (this.count_address(value), this.temporary(ValType::I32));
            this.code().local_get(address).local_get(address).i32_load(at(0)).i32_const(1).i32_sub();
            this.code().local_tee(count).i32_store(at(0)).local_get(count).i32_eqz();
            this.when(Likelihood::Unlikely, |this| {
                this.load_boxed(value);
                this.wasm.call(&helpers::FREE);
            });
        });
    }

    /// Gives each value of the stack that `is_wanted` a reference of its own.
    pub(super) fn own_where(&mut self, is_wanted: impl Fn(usize, Value) -> bool) {
        for index in 0..self.depth() {
            let value = self.state.stack[index];
            if value.is_borrowed() && is_wanted(index, value) {
                self.retain(value);
                self.state.stack[index].owner = Owner::Itself;
            }
        }
    }

    /// The value that has `above` others on it, with a reference of its own.
    pub(super) fn own(&mut self, above: usize) -> Value {
        let wanted = self.start_of_top(above + 1);
        self.own_where(|index, _| index == wanted);
        self.peek(above)
    }

    /// Prepares all but the top `spared` values for other code to run.
    pub(super) fn own_shared(&mut self, spared: usize) {
        let end = self.start_of_top(spared);
        self.own_where(|index, value| index < end && value.owner == Owner::Shared);
    }

    fn in_local(&mut self, value: Value) -> Value {
        if !matches!(value.place, Place::Stack(_)) {
            return value;
        }
        self.load_as(value, value.kind);
        Value { place: self.result(value.kind).place, ..value }
    }

    /// Takes the top `count` values out of memory, so that they can move.
    pub(super) fn fetch(&mut self, count: usize) {
        for index in self.start_of_top(count)..self.depth() {
            self.state.stack[index] = self.in_local(self.state.stack[index]);
        }
    }

    /// Writes `value` to its place in the frame, with no change to any count.
    pub(super) fn store_in_stack(&mut self, index: usize, value: Value) {
        if value.place != Place::Stack(index) {
            let (base, offset) = self.stack_address(index);
            self.code().local_get(base);
            self.load_boxed(value);
            self.code().i64_store(at(offset));
        }
    }

    /// Puts a value of the stack in memory as the interpreter would have it.
    pub(super) fn spill(&mut self, index: usize) {
        self.own_where(|other, _| other == index);
        let Some(value) = self.state.stack.get(index).copied() else { return };
        self.store_in_stack(index, value);
        if !value.is_catch() {
            let kind = if matches!(value.kind, Kind::Wide | Kind::Float) { Kind::Number } else { value.kind };
            self.state.stack[index] = Value::new(kind, Place::Stack(index));
        }
    }

    pub(super) fn spill_top(&mut self, count: usize) {
        (self.start_of_top(count)..self.depth()).for_each(|index| self.spill(index));
    }

    /// For values that the runtime or the interpreter has left in memory.
    pub(super) fn push_from_memory(&mut self, count: usize) {
        for _ in 0..count {
            self.push(Value::new(Kind::Any, Place::Stack(self.depth())));
        }
    }

    pub(super) fn shuffle(&mut self, taken: usize, pushed: &[usize]) {
        self.fetch(taken);
        let start = self.start_of_top(taken);
        let values = self.state.stack.split_off(start);
        for (index, value) in values.iter().copied().enumerate() {
            match pushed.iter().filter(|other| **other == index).count() {
                0 => self.release(value),
                2 if value.is_owned() => self.retain(value),
                _ => {}
            }
        }
        self.state.stack.extend(pushed.iter().filter_map(|index| values.get(*index)));
    }
}
