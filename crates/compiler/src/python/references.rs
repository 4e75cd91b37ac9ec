//! Counts references, and moves values between Wasm locals and the frame.

use wasm_encoder::ValType;

use super::emitter::{Emitter, FRAME, at};
use super::helpers;
use super::layout::{UNCOUNTED, object};
use super::values::{Hold, Local, Value};
use crate::wasm::Likelihood;

impl Emitter<'_> {
    /// The value as an object that is immortal or has a reference of its own, so that it may outlive the frame.
    pub(super) fn owned(&mut self, value: Value) -> Value {
        if matches!(value, Value::Fixed { .. } | Value::Truth(_)) {
            return value;
        }
        let value = self.boxed(value);
        self.word(value);
        let word = self.keep();
        if value.is_uncounted() {
            self.count(word);
        } else {
            self.get(word).i32_const(UNCOUNTED as i32).i32_and();
            self.when(Likelihood::Unknown, |this| this.count(word));
        }
        Value::Object { word, hold: Hold::Secure }
    }

    /// Gives a reference to the word in `word`, which has none, unless its object is immortal.
    fn count(&mut self, word: Local) {
        let count = self.temporary(ValType::I32);
        self.get(word).i32_const(UNCOUNTED as i32).i32_sub().i32_load(at(0)).local_tee(count);
        self.constant(object::IMMORTAL_REFERENCES).i32_lt_s();
        self.when(Likelihood::Unknown, |this| {
            this.get(word).i32_const(UNCOUNTED as i32).i32_sub().local_tee(word);
            this.get(count).i32_const(1).i32_add().i32_store(at(0));
        });
    }

    /// Makes a secure word from the address on Wasm's stack.
    pub(super) fn own_into(&mut self, word: Local) {
        self.borrow_into(word);
        self.count(word);
    }

    pub(super) fn secured(&mut self, value: Value) -> Value {
        match value {
            Value::Object { hold: Hold::Fleeting, .. } => self.owned(value),
            _ => value,
        }
    }

    /// Comes before an instruction that changes objects or runs other code.
    pub(super) fn secure_stack(&mut self) {
        for index in 0..self.stack.len() {
            let value = self.stack[index].value.map(|value| self.secured(value));
            self.replace(index, value);
        }
    }

    /// Comes before a call of a helper that may run any code. Other paths need not take it.
    pub(super) fn prepare_for_helper(&mut self) {
        for slot in self.stack.clone() {
            if let Some(Value::Object { word, hold: Hold::Fleeting }) = slot.value {
                self.get(word);
                self.wasm.call(&helpers::OWN);
                self.code().local_set(word);
            }
        }
        self.note_position();
    }

    /// Drops a value that is no longer on the stack.
    pub(super) fn release(&mut self, value: Value) {
        let (word, is_rare) = match value {
            Value::Object { word, hold: Hold::Secure } => (word, false),
            Value::Object { word, hold: Hold::Fleeting } => (word, true),
            Value::Computed(computed) => (computed.word, true),
            _ => return,
        };
        self.get(word).i32_const(UNCOUNTED as i32).i32_and().i32_eqz();
        if is_rare {
            self.when(Likelihood::Unlikely, |this| this.release_by_helper(word));
        } else {
            self.when(Likelihood::Unknown, |this| this.count_down(word, Self::release_by_helper));
        }
    }

    /// Drops the reference to the object at `pointer`, which may be immortal.
    pub(super) fn release_pointer(&mut self, pointer: Local) {
        self.get(pointer).i32_load(at(0)).i32_const(object::IMMORTAL_REFERENCES as i32).i32_lt_s();
        self.when(Likelihood::Unknown, |this| this.count_down(pointer, Self::release_by_helper));
    }

    /// Drops a reference to a mortal object. `free` does that for the last one.
    pub(super) fn count_down(&mut self, pointer: Local, free: fn(&mut Self, Local)) {
        let count = self.temporary(ValType::I32);
        self.get(pointer).i32_load(at(0)).i32_const(1).i32_sub().local_tee(count).i32_eqz();
        self.either(
            Likelihood::Unlikely,
            |this| free(this, pointer),
            |this| {
                this.get(pointer).local_get(count).i32_store(at(0));
            },
        );
    }

    fn release_by_helper(&mut self, word: Local) {
        self.prepare_for_helper();
        self.get(word);
        self.wasm.call(&helpers::RELEASE);
    }

    /// Moves the top `count` values to the frame.
    pub(super) fn store_top(&mut self, count: u32) {
        for index in self.index(count)..self.stack.len() {
            let Some(value) = self.stack[index].value else { continue };
            let value = self.secured(value);
            let value = self.boxed(value);
            let offset = self.slot_offset(index);
            self.get(FRAME);
            self.word(value).i32_store(at(offset));
            self.replace(index, None);
        }
    }

    /// All of the stack is in the frame wherever paths meet.
    pub(super) fn store_stack(&mut self) {
        self.store_top(self.stack.len() as u32);
    }

    /// Writes a value to the frame on a rare path, in little code.
    pub(super) fn write_slot(&mut self, index: usize, value: Value) {
        self.get(FRAME);
        match value {
            Value::Computed(_) => {
                self.word_and_bits(value);
                self.wasm.call(&helpers::BOX);
            }
            Value::Object { word, hold: Hold::Fleeting } => {
                self.get(word);
                self.wasm.call(&helpers::OWN);
            }
            _ => {
                self.word(value);
            }
        }
        let offset = self.slot_offset(index);
        self.code().i32_store(at(offset));
    }

    pub(super) fn copy(&mut self, depth: u32) {
        let (index, guess) = (self.index(depth), self.guess(depth));
        let mut original = self.peek(depth);
        if let Value::Computed(_) = original {
            original = self.boxed(original);
            self.replace(index, Some(original));
        }
        if original.is_uncounted() {
            return self.push_guessed(original, guess);
        }
        let word = self.temporary(ValType::I32);
        self.word(original);
        self.borrow_into(word);
        self.push_guessed(Value::Object { word, hold: Hold::Fleeting }, guess);
    }

    pub(super) fn swap(&mut self, depth: u32) {
        let (top, other) = (self.index(1), self.index(depth));
        for (index, depth) in [(top, 1), (other, depth)] {
            let value = self.peek(depth);
            self.replace(index, Some(value));
        }
        self.stack.swap(top, other);
    }
}
