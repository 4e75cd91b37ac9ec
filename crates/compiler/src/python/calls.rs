//! Calls, and the instructions that a helper does alone.

use wasm_encoder::ValType;

use super::emitter::{Emitter, UNIT, at};
use super::helpers;
use super::layout::{NULL, code, function, unit};
use super::operation::{Generic, Intrinsic};
use super::paths::Otherwise;
use super::values::{Guess, Hold, Local, Slot, Value};
use crate::wasm::{Helper, Label, Likelihood};

impl Emitter<'_> {
    /// Puts the top `count` values in the frame for code that takes them over, and gives the index of the first.
    fn hand_over(&mut self, count: u32) -> usize {
        self.secure_stack();
        self.store_top(count);
        self.note_position();
        let first = self.index(count);
        self.stack.truncate(first);
        first
    }

    fn push_result(&mut self, guess: Guess) {
        let word = self.temporary(ValType::I32);
        self.check_word(word);
        self.push_guessed(Value::Object { word, hold: Hold::Secure }, guess);
    }

    /// The operands are the callable, its receiver or `NULL`, and `count` arguments.
    pub(super) fn call(&mut self, count: u32) {
        let (callee, has_receiver) = (self.guess(count + 2), self.guess(count + 1) != Guess::Null);
        if let Guess::Intrinsic(intrinsic) = callee
            && self.call_intrinsic(intrinsic, count, has_receiver)
        {
            return;
        }
        self.secure_stack();
        let (callable, receiver) = (self.peek(count + 2), self.peek(count + 1));
        let first = self.hand_over(count + 2);
        let (word, indirect, done) = (self.temporary(ValType::I32), self.wasm.label(), self.wasm.label());
        if callee == Guess::Unknown && matches!(callable, Value::Object { .. }) {
            self.check_receiver(receiver, has_receiver, Otherwise::rarely(indirect));
            let receivers = u32::from(has_receiver);
            self.call_directly(callable, first + 2 - receivers as usize, count + receivers, word, indirect);
            self.wasm.jump(done);
        }
        self.wasm.place(indirect);
        let is_range = callee == Guess::Intrinsic(Intrinsic::Range);
        self.call_by_helper(if is_range { &helpers::CALL_RANGE } else { &helpers::CALL }, first, count);
        self.code().local_set(word);
        self.wasm.place(done);
        self.get(word);
        self.push_result(if is_range { Guess::Range } else { Guess::Unknown });
    }

    pub(super) fn check_receiver(&mut self, receiver: Value, is_expected: bool, otherwise: Otherwise) {
        if is_expected || receiver != Value::NULL {
            self.word_is(receiver, NULL);
            if !is_expected {
                self.code().i32_eqz();
            }
            self.divert(otherwise);
        }
    }

    /// Calls a compiled function that takes exactly the `count` arguments from the slot `first` on.
    fn call_directly(&mut self, callable: Value, first: usize, count: u32, result: Local, otherwise: Label) {
        let (unit, done) = (self.temporary(ValType::I32), self.wasm.label());
        let operands = |this: &mut Self| {
            this.get(unit);
            this.slot_address(first);
            this.word(callable);
        };
        self.lacks_type(callable, self.addresses.function_type);
        self.rarely_to(otherwise);
        self.field(callable, function::CODE).i32_load(at(code::UNIT)).local_set(unit);
        if self.request.direct_arity == Some(count) {
            self.get(unit).local_get(UNIT).i32_eq();
            self.when(Likelihood::Unknown, |this| {
                operands(this);
                this.wasm.call_itself();
                this.code().local_set(result);
                this.wasm.jump(done);
            });
        }
        self.get(unit).i32_const(code::LAST_HEAT as i32).i32_le_u();
        self.rarely_to(otherwise);
        self.get(unit).i32_load(at(unit::DIRECT_ARITY)).i32_const(count as i32).i32_ne();
        self.rarely_to(otherwise);
        operands(self);
        self.get(unit).i32_load(at(unit::RUN));
        self.wasm.call_indirect(helpers::RUN_PARAMS, &[ValType::I32]);
        self.code().local_set(result);
        self.wasm.place(done);
    }

    pub(super) fn call_by_helper(&mut self, helper: &Helper, first: usize, count: u32) {
        self.slot_address(first);
        self.constant(count);
        self.site_address();
        self.wasm.call(helper);
    }

    /// A tuple on top of the operands names the last arguments.
    pub(super) fn call_with_keywords(&mut self, count: u32) {
        let first = self.hand_over(count + 3);
        self.call_by_helper(&helpers::CALL_WITH_KEYWORDS, first, count);
        self.push_result(Guess::Unknown);
    }

    pub(super) fn call_with_unpacking(&mut self) {
        let first = self.hand_over(4);
        self.slot_address(first);
        self.wasm.call(&helpers::CALL_WITH_UNPACKING);
        self.push_result(Guess::Unknown);
    }

    pub(super) fn generic(&mut self, generic: Generic) {
        self.store_top(generic.peeks + generic.pops);
        let first = self.hand_over(generic.pops);
        self.slot_address(first);
        self.constant(generic.argument);
        self.wasm.call(&helpers::generic(generic.helper));
        self.check_status();
        let guess = if generic.helper.starts_with("rt_build_") { Guess::NoNumber } else { Guess::Unknown };
        self.stack.extend((0..generic.pushes).map(|_| Slot { value: None, guess }));
    }
}
