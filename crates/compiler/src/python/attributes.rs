//! Attributes and methods. A site remembers where `attributes.c` found one for the last type that it met.

use wasm_encoder::ValType;

use super::emitter::{Emitter, at};
use super::helpers;
use super::layout::{WORD_BYTES, attribute_site, inline_values, object};
use super::values::{Guess, Hold, Local, Value};
use crate::wasm::{Label, Likelihood};

impl Emitter<'_> {
    /// Goes to `slow` unless the owner has the site's type, and its attributes still lie in the object itself.
    fn check_shape(&mut self, owner: Value, slow: Label) {
        self.field(owner, object::TYPE).i32_load(at(object::TYPE_VERSION));
        self.site_field(attribute_site::TYPE_VERSION).i32_ne();
        self.rarely_to(slow);
        self.pointer(owner);
        self.site_field(attribute_site::VALID_OFFSET).i32_add().i32_load8_u(at(0)).i32_eqz();
        self.rarely_to(slow);
    }

    /// The address of the attribute.
    fn find_field(&mut self, owner: Value, slow: Label) -> Local {
        self.check_shape(owner, slow);
        self.pointer(owner);
        self.site_field(attribute_site::FOUND).i32_add();
        self.keep()
    }

    fn read_field(&mut self, address: Local, if_empty: Label) -> Local {
        let found = self.temporary(ValType::I32);
        self.get(address).i32_load(at(0)).local_tee(found).i32_eqz();
        self.rarely_to(if_empty);
        found
    }

    /// Notes that the attribute at `address` is now set, for the order of a later `__dict__`. A slot needs no note.
    fn note_new_field(&mut self, owner: Value, address: Local, slow: Label) {
        self.get(address).i32_load(at(0));
        self.rarely_to(slow);
        self.site_field(attribute_site::VALID_OFFSET).i32_const(object::HEADER_BYTES as i32).i32_ge_u();
        self.when(Likelihood::Unknown, |this| {
            this.pointer(owner).i32_const(inline_values::DICT_DISTANCE as i32).i32_sub().i32_load(at(0));
            this.rarely_to(slow);
            this.pointer(owner);
            this.site_field(attribute_site::VALID_OFFSET).i32_add().i32_const(inline_values::VALID as i32).i32_sub();
            let values = this.keep();
            this.get(values).i32_load8_u(at(inline_values::SIZE));
            let size = this.keep();
            this.get(values).local_get(size).i32_const(1).i32_add().i32_store8(at(inline_values::SIZE));
            this.get(values).i32_load8_u(at(inline_values::CAPACITY)).i32_const(WORD_BYTES as i32).i32_mul();
            this.get(values).i32_add().local_get(size).i32_add();
            this.get(address).local_get(values).i32_sub().i32_const(inline_values::VALUES as i32).i32_sub();
            this.constant(WORD_BYTES).i32_div_u().i32_store8(at(inline_values::VALUES));
        });
    }

    pub(super) fn load_attribute(&mut self, name: u32, guess: Guess) {
        let (owner, word) = (self.pop_boxed(), self.temporary(ValType::I32));
        let result = Value::Object { word, hold: Hold::Fleeting };
        self.with_inline_path(
            |this, slow| {
                let address = this.find_field(owner, slow);
                let found = this.read_field(address, slow);
                this.get(found);
                this.borrow_into(word);
                this.release_sources(&[owner], result);
            },
            |this| {
                this.word(owner);
                this.site_address();
                this.constant(name);
                this.wasm.call(&helpers::LOAD_ATTRIBUTE);
                this.check_word(word);
            },
        );
        self.push_guessed(result, guess);
    }

    /// Pushes a function and the owner, or any other attribute and `NULL`.
    pub(super) fn load_method(&mut self, name: u32, guess: Guess) {
        let owner = self.pop_boxed();
        let owner = self.secured(owner);
        let (index, method, receiver) = (self.stack.len(), self.temporary(ValType::I32), self.temporary(ValType::I32));
        self.with_inline_path(
            |this, slow| {
                this.check_shape(owner, slow);
                // No instance can have an attribute of that name, unless the class has learnt a new one since.
                this.site_field(attribute_site::KEY_COUNT_ADDRESS).i32_load(at(0));
                this.site_field(attribute_site::KEY_COUNT).i32_ne();
                this.rarely_to(slow);
                this.site_field(attribute_site::FOUND);
                this.borrow_into(method);
                this.word(owner).local_set(receiver);
            },
            |this| {
                this.write_slot(index + 1, owner);
                this.slot_address(index + 1);
                this.site_address();
                this.constant(name);
                this.wasm.call(&helpers::LOAD_METHOD);
                this.load_slot(index + 1);
                this.code().local_set(receiver);
                this.check_word(method);
            },
        );
        self.push_guessed(Value::Object { word: method, hold: Hold::Fleeting }, guess);
        self.push(Value::Object {
            word: receiver,
            hold: if owner.is_uncounted() { Hold::Borrowed } else { Hold::Secure },
        });
    }

    pub(super) fn store_attribute(&mut self, name: u32) {
        let (owner, value) = (self.pop_boxed(), self.pop());
        self.secure_stack();
        self.with_inline_path(
            |this, slow| {
                let address = this.find_field(owner, slow);
                if this.request.traits.is_initializer {
                    this.note_new_field(owner, address, slow);
                    this.fill_field(address, value);
                } else {
                    let old = this.read_field(address, slow);
                    this.replace_field(address, old, value);
                }
                this.release(owner);
            },
            |this| {
                this.word_and_bits(value);
                this.word(owner);
                this.site_address();
                this.constant(name);
                this.wasm.call(&helpers::STORE_ATTRIBUTE);
                this.check_status();
            },
        );
    }
}
