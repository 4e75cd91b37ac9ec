//! Indexing, and appending to lists.

use wasm_encoder::ValType;

use super::emitter::{Emitter, at};
use super::helpers;
use super::layout::{WORD_BYTES, object, string};
use super::numbers::Integer;
use super::paths::Otherwise;
use super::values::{Guess, Hold, Local, Value};
use crate::wasm::{Label, Likelihood};

#[derive(Clone, Copy)]
enum Sequence {
    List,
    Tuple,
    String,
}

impl Emitter<'_> {
    /// The index as an `i32`, if it is inside the sequence. Only a constant may count from the end.
    fn position_in(&mut self, sequence: Value, index: Integer, slow: Label) -> Local {
        let wide = self.temporary(ValType::I64);
        self.integer(index);
        if index.constant().is_some_and(|index| index < 0) {
            self.field(sequence, object::LENGTH).i64_extend_i32_u().i64_add();
        }
        self.code().local_tee(wide);
        self.field(sequence, object::LENGTH).i64_extend_i32_u().i64_ge_u();
        self.rarely_to(slow);
        self.get(wide).i32_wrap_i64();
        self.keep()
    }

    pub(super) fn list_item_address(&mut self, list: Value, position: Local) {
        self.field(list, object::LIST_ITEMS).local_get(position).i32_const(WORD_BYTES as i32).i32_mul().i32_add();
    }

    pub(super) fn require_ascii(&mut self, text: Value, slow: Label) {
        self.field(text, string::STATE).i32_const(string::COMPACT_ASCII as i32).i32_and();
        self.constant(string::COMPACT_ASCII).i32_ne();
        self.rarely_to(slow);
    }

    /// Pushes the address of the item.
    fn item_of(&mut self, kind: Sequence, sequence: Value, position: Local, slow: Label) {
        match kind {
            Sequence::List => {
                self.list_item_address(sequence, position);
                self.code().i32_load(at(0));
            }
            Sequence::Tuple => {
                let place = self.base(sequence, object::TUPLE_ITEMS);
                self.get(position).i32_const(WORD_BYTES as i32).i32_mul().i32_add().i32_load(place);
            }
            Sequence::String => {
                self.require_ascii(sequence, slow);
                let place = self.base(sequence, string::ASCII_CHARACTERS);
                self.get(position).i32_add().i32_load8_u(place).i32_const(string::SHARED_BYTES as i32).i32_mul();
                self.constant(self.addresses.ascii_strings).i32_add();
            }
        }
    }

    fn pop_key(&mut self) -> (Value, bool) {
        let guess = self.guess(1);
        let key = self.pop();
        (key, guess != Guess::NoNumber && key.may_be_integer())
    }

    pub(super) fn load_item(&mut self) {
        let ((key, may_be_index), container) = (self.pop_key(), self.pop_boxed());
        let word = self.temporary(ValType::I32);
        let result = Value::Object { word, hold: Hold::Fleeting };
        let (traits, addresses) = (&self.request.traits, self.addresses);
        let inline = |this: &mut Self, slow| {
            let index = this.unbox_integer(key, Otherwise::rarely(slow));
            let found = this.wasm.label();
            let kinds = [
                (Sequence::List, addresses.list_type, true),
                (Sequence::Tuple, addresses.tuple_type, traits.indexes_tuples),
                (Sequence::String, addresses.str_type, traits.indexes_strings),
            ];
            let mut kinds = kinds.into_iter().filter(|(.., is_likely)| *is_likely).peekable();
            while let Some((kind, ty, _)) = kinds.next() {
                let next = this.wasm.label();
                this.lacks_type(container, ty);
                this.divert(kinds.peek().map_or(Otherwise::rarely(slow), |_| Otherwise(next, Likelihood::Unknown)));
                let position = this.position_in(container, index, slow);
                this.item_of(kind, container, position, slow);
                this.borrow_into(word);
                this.wasm.jump(found);
                this.wasm.place(next);
            }
            this.wasm.place(found);
            this.release_sources(&[container, key], result);
        };
        self.with_optional_path(may_be_index.then_some(inline), |this| {
            this.word(container);
            this.word_and_bits(key);
            this.wasm.call(&helpers::LOAD_ITEM);
            this.check_word(word);
        });
        self.push(result);
    }

    pub(super) fn store_item(&mut self) {
        let ((key, may_be_index), container, value) = (self.pop_key(), self.pop_boxed(), self.pop());
        self.secure_stack();
        let inline = |this: &mut Self, slow| {
            this.lacks_type(container, this.addresses.list_type);
            this.rarely_to(slow);
            let index = this.unbox_integer(key, Otherwise::rarely(slow));
            let position = this.position_in(container, index, slow);
            this.list_item_address(container, position);
            let address = this.keep();
            this.get(address).i32_load(at(0));
            let old = this.keep();
            this.replace_field(address, old, value);
            this.release_checked(&[key, container]);
        };
        self.with_optional_path(may_be_index.then_some(inline), |this| {
            this.word_and_bits(value);
            this.word(container);
            this.word_and_bits(key);
            this.wasm.call(&helpers::STORE_ITEM);
            this.check_status();
        });
    }

    pub(super) fn append(&mut self, list: Value, item: Value) {
        let item = self.owned(item);
        self.field(list, object::LENGTH);
        let length = self.keep();
        self.field(list, object::LIST_CAPACITY).local_get(length).i32_le_s();
        let grow = |this: &mut Self| {
            this.pointer(list);
            this.pointer(item);
            this.wasm.call(&helpers::GROW_AND_APPEND);
        };
        self.either(Likelihood::Unlikely, grow, |this| {
            this.list_item_address(list, length);
            this.pointer(item).i32_store(at(0));
            let place = this.base(list, object::LENGTH);
            this.get(length).i32_const(1).i32_add().i32_store(place);
        });
    }
}
