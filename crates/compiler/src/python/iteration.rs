//! `for` loops and unpacking.

use wasm_encoder::ValType;

use super::emitter::{Emitter, at};
use super::helpers;
use super::layout::{NULL, WORD_BYTES, iterator, object};
use super::numbers::Kind;
use super::operation::Generic;
use super::values::{Guess, Hold, Local, Value};
use crate::wasm::{Label, Likelihood};

/// More items are unpacked by the helper alone.
const MAX_INLINE_ITEMS: u32 = 6;

impl Emitter<'_> {
    pub(super) fn get_iterator(&mut self) {
        let guess = self.guess(1);
        let (iterable, word) = (self.pop_boxed(), self.temporary(ValType::I32));
        self.secure_stack();
        self.note_position();
        self.word(iterable);
        self.wasm.call(&helpers::GET_ITERATOR);
        self.check_word(word);
        self.push_guessed(Value::Object { word, hold: Hold::Secure }, guess);
    }

    pub(super) fn next(&mut self, exhausted: Label) {
        self.store_stack();
        let source = self.peek(1);
        let by_helper = |this: &mut Self, word: Local| {
            this.pointer(source);
            this.wasm.call(&helpers::NEXT);
            this.code().local_set(word);
        };
        let check_end = |this: &mut Self, word: Local| {
            this.get(word).i32_const(NULL as i32).i32_eq();
            this.wasm.jump_if(exhausted, Likelihood::Unknown);
            this.get(word);
        };
        if self.guess(1) == Guess::Range {
            let result = self.new_computed(&[Kind::Integer]);
            self.with_inline_path(
                |this, slow| {
                    this.next_in_range(source, exhausted, slow);
                    this.set_unboxed(result, Kind::Integer);
                },
                |this| {
                    by_helper(this, result.word);
                    check_end(this, result.word);
                    this.check_computed(result);
                },
            );
            return self.push(Value::Computed(result));
        }
        let word = self.temporary(ValType::I32);
        self.with_inline_path(
            |this, slow| this.next_in_list(source, word, slow),
            |this| {
                by_helper(this, word);
                check_end(this, word);
                this.check_status();
            },
        );
        self.push(Value::Object { word, hold: Hold::Secure });
    }

    fn next_in_range(&mut self, source: Value, exhausted: Label, slow: Label) {
        let (left, number) = (self.temporary(ValType::I32), self.temporary(ValType::I32));
        self.lacks_type(source, self.addresses.range_iterator_type);
        self.rarely_to(slow);
        self.field(source, iterator::RANGE_LEFT).local_tee(left).i32_const(0).i32_le_s();
        self.wasm.jump_if(exhausted, Likelihood::Unknown);
        self.pointer(source).local_get(left).i32_const(1).i32_sub().i32_store(at(iterator::RANGE_LEFT));
        self.pointer(source);
        self.field(source, iterator::RANGE_NEXT).local_tee(number);
        self.field(source, iterator::RANGE_STEP).i32_add().i32_store(at(iterator::RANGE_NEXT));
        self.get(number).i64_extend_i32_s();
    }

    /// The helper ends the loop, since the iterator then drops its list.
    fn next_in_list(&mut self, source: Value, word: Local, slow: Label) {
        let (list, position) = (self.temporary(ValType::I32), self.temporary(ValType::I32));
        self.lacks_type(source, self.addresses.list_iterator_type);
        self.rarely_to(slow);
        self.field(source, iterator::LIST).local_tee(list).i32_eqz();
        self.rarely_to(slow);
        self.field(source, iterator::LIST_INDEX).local_tee(position);
        self.get(list).i32_load(at(object::LENGTH)).i32_ge_u();
        self.rarely_to(slow);
        self.pointer(source).local_get(position).i32_const(1).i32_add().i32_store(at(iterator::LIST_INDEX));
        self.list_item_address(Value::Object { word: list, hold: Hold::Secure }, position);
        self.code().i32_load(at(0));
        self.own_into(word);
    }

    /// The first item ends on top.
    pub(super) fn unpack(&mut self, count: u32) {
        if !(1..=MAX_INLINE_ITEMS).contains(&count) {
            let helper = helpers::UNPACK.name;
            return self.generic(Generic { helper, argument: count, peeks: 0, pops: 1, pushes: count });
        }
        let sequence = self.pop_boxed();
        self.secure_stack();
        let first_slot = self.stack.len();
        let words: Vec<_> = (0..count).map(|_| self.temporary(ValType::I32)).collect();
        self.with_inline_path(
            |this, slow| {
                this.lacks_type(sequence, this.addresses.tuple_type);
                this.rarely_to(slow);
                this.field(sequence, object::LENGTH).i32_const(count as i32).i32_ne();
                this.rarely_to(slow);
                for (position, word) in (0..).zip(words.iter().rev()) {
                    this.field(sequence, object::TUPLE_ITEMS + position * WORD_BYTES);
                    this.own_into(*word);
                }
                this.release(sequence);
            },
            |this| {
                this.write_slot(first_slot, sequence);
                this.slot_address(first_slot);
                this.constant(count);
                this.wasm.call(&helpers::UNPACK);
                for (index, word) in (first_slot..).zip(&words) {
                    this.load_slot(index);
                    this.code().local_set(*word);
                }
                this.check_status();
            },
        );
        for word in words {
            self.push(Value::Object { word, hold: Hold::Secure });
        }
    }
}
