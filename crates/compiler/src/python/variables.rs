//! Constants, and local, enclosing and global variables.

use wasm_encoder::ValType;

use super::emitter::{Emitter, FRAME, at};
use super::helpers;
use super::layout::{NULL, UNCOUNTED, WORD_BYTES, frame, function, global_site, integer, object};
use super::request::Literal;
use super::values::{Guess, Hold, Local, Value};
use crate::wasm::Likelihood;

impl Emitter<'_> {
    pub(super) fn load_small_integer(&mut self, number: u8) {
        let address = self.addresses.zero.wrapping_add(u32::from(number) * integer::SHARED_BYTES);
        self.push(Value::Fixed { word: address | UNCOUNTED, literal: Literal::Integer(number.into()) });
    }

    pub(super) fn constant_value(&self, literal: Literal) -> Value {
        let address = match literal {
            Literal::None => self.addresses.none,
            Literal::Bool(true) => self.addresses.true_,
            Literal::Bool(false) => self.addresses.false_,
            _ => return Value::Constant { offset: self.offset, literal },
        };
        Value::Fixed { word: address | UNCOUNTED, literal }
    }

    fn variable(&mut self, index: u32) {
        self.get(FRAME).i32_load(at(Self::variable_offset(index)));
    }

    pub(super) fn load_variable(&mut self, index: u32, is_borrowed: bool) {
        let word = self.temporary(ValType::I32);
        self.variable(index);
        self.borrow_into(word);
        self.push(Value::Object { word, hold: if is_borrowed { Hold::Borrowed } else { Hold::Fleeting } });
    }

    /// The interpreter raises the error, from the instruction at `start`.
    pub(super) fn check_variable(&mut self, index: u32, start: u32) {
        let unbound = self.exit(Some(start));
        self.variable(index);
        self.constant(NULL).i32_eq();
        self.rarely_to(unbound);
    }

    pub(super) fn take_variable(&mut self, index: u32) {
        self.variable(index);
        let word = self.keep();
        self.get(FRAME).i32_const(NULL as i32).i32_store(at(Self::variable_offset(index)));
        self.push(Value::Object { word, hold: Hold::Secure });
    }

    pub(super) fn store_variable(&mut self, index: u32) {
        let value = self.pop();
        self.secure_stack();
        self.variable(index);
        let (old, done) = (self.keep(), self.wasm.label());
        let value = match value {
            Value::Computed(computed) => self.box_with(computed, |this| {
                this.get(old).i32_const(UNCOUNTED as i32).i32_and().i32_eqz();
                this.when(Likelihood::Unknown, |this| this.overwrite(computed, old, done));
            }),
            Value::Object { hold: Hold::Borrowed | Hold::Fleeting, .. } => self.owned(value),
            _ => value,
        };
        self.get(FRAME);
        self.word(value).i32_store(at(Self::variable_offset(index)));
        self.release(Value::Object { word: old, hold: Hold::Secure });
        self.wasm.place(done);
    }

    /// Replaces the object `old`, to which `address` points. The stack must be secure.
    pub(super) fn replace_field(&mut self, address: Local, old: Local, value: Value) {
        let done = self.wasm.label();
        let value = match value {
            Value::Computed(computed) => self.box_with(computed, |this| this.overwrite(computed, old, done)),
            _ => value,
        };
        self.fill_field(address, value);
        self.release_pointer(old);
        self.wasm.place(done);
    }

    pub(super) fn fill_field(&mut self, address: Local, value: Value) {
        let value = self.owned(value);
        self.get(address);
        self.pointer(value).i32_store(at(0));
    }

    /// The last `count` variables get the function's cells.
    pub(super) fn copy_closure(&mut self, count: u32) {
        self.get(FRAME)
            .i32_load(at(frame::FUNCTION))
            .i32_const(!UNCOUNTED as i32)
            .i32_and()
            .i32_load(at(function::CLOSURE));
        let (cells, word) = (self.keep(), self.temporary(ValType::I32));
        for (position, index) in (0..count).zip(self.request.variable_count - count..) {
            self.get(cells).i32_load(at(object::TUPLE_ITEMS + position * WORD_BYTES));
            self.own_into(word);
            self.get(FRAME).local_get(word).i32_store(at(Self::variable_offset(index)));
        }
    }

    fn cell_address(&mut self, index: u32) {
        self.variable(index);
        self.constant(!UNCOUNTED).i32_and().i32_const(object::CELL_VALUE as i32).i32_add();
    }

    pub(super) fn load_cell(&mut self, index: u32, start: u32) {
        let (word, unbound) = (self.temporary(ValType::I32), self.exit(Some(start)));
        self.cell_address(index);
        self.code().i32_load(at(0)).local_tee(word).i32_eqz();
        self.rarely_to(unbound);
        self.get(word);
        self.borrow_into(word);
        self.push(Value::Object { word, hold: Hold::Fleeting });
    }

    pub(super) fn store_cell(&mut self, index: u32) {
        let value = self.pop();
        self.secure_stack();
        self.cell_address(index);
        let (address, old) = (self.keep(), self.temporary(ValType::I32));
        // An empty cell is treated like one that holds `None`, which has nothing to release.
        self.get(address).i32_load(at(0)).local_tee(old);
        self.constant(self.addresses.none).local_get(old).select().local_set(old);
        self.replace_field(address, old, value);
    }

    /// A dict's keys keep their version until one is added or removed, so the entry stays where it was found.
    pub(super) fn load_global(&mut self, name: u32, is_builtin: bool, guess: Guess) {
        let word = self.temporary(ValType::I32);
        self.with_inline_path(
            |this, slow| {
                let check_keys = |this: &mut Self, dict, version| {
                    this.get(FRAME)
                        .i32_load(at(dict))
                        .i32_load(at(object::DICT_KEYS))
                        .i32_load(at(object::KEYS_VERSION));
                    this.site_field(version).i32_ne();
                    this.rarely_to(slow);
                };
                check_keys(this, frame::GLOBALS, global_site::GLOBALS_VERSION);
                if is_builtin {
                    this.get(FRAME).i32_load(at(frame::BUILTINS));
                    this.site_field(global_site::BUILTINS).i32_ne();
                    this.rarely_to(slow);
                    check_keys(this, frame::BUILTINS, global_site::BUILTINS_VERSION);
                }
                this.site_field(global_site::PLACE).i32_load(at(0));
                this.borrow_into(word);
            },
            |this| {
                this.site_address();
                this.constant(name).i32_const(is_builtin.into());
                this.wasm.call(&helpers::LOAD_GLOBAL);
                this.check_word(word);
            },
        );
        self.push_guessed(Value::Object { word, hold: Hold::Fleeting }, guess);
    }
}
