//! Indexing of arrays, typed arrays and strings.

use wasm_encoder::ValType;

use super::translator::{CODE, Reason, Translator, at};
use crate::javascript::helpers;
use crate::javascript::layout::{VALUE_BYTES, tag};
use crate::javascript::value::{Kind, Place, Value};
use crate::wasm::{Label, Likelihood};

/// What a typed array holds.
#[derive(Clone, Copy)]
enum Element {
    Int8,
    Uint8,
    Int16,
    Uint16,
    Int32,
    Uint32,
    Float32,
    Float64,
}

impl Element {
    fn bytes(self) -> u32 {
        match self {
            Self::Int8 | Self::Uint8 => 1,
            Self::Int16 | Self::Uint16 => 2,
            Self::Int32 | Self::Uint32 | Self::Float32 => 4,
            Self::Float64 => 8,
        }
    }
}

impl Translator<'_> {
    /// The classes of typed arrays that get code of their own in this function.
    fn typed_classes(&self) -> Vec<(u32, Element)> {
        let layout = self.layout;
        let all = [
            (layout.class_float64, Element::Float64),
            (layout.class_int32, Element::Int32),
            (layout.class_uint8, Element::Uint8),
            (layout.class_uint32, Element::Uint32),
            (layout.class_float32, Element::Float32),
            (layout.class_uint16, Element::Uint16),
            (layout.class_int16, Element::Int16),
            (layout.class_int8, Element::Int8),
        ];
        all.into_iter().filter(|(class, _)| self.function.indexes(*class)).collect()
    }

    /// Gives a local with `key` as a 32-bit integer, or jumps to `other`.
    pub(super) fn index(&mut self, key: Value, other: Label) -> u32 {
        let whole = self.whole(key, other);
        if whole.kind == Kind::Wide {
            self.load_wide(whole);
            self.code().i64_const(i32::MAX.into()).i64_gt_u();
            self.rarely(other);
        }
        self.load_payload(whole);
        self.save(ValType::I32)
    }

    /// Loads the address of an item, or jumps to `other` if the array has none there.
    pub(super) fn load_item_address(&mut self, array: Value, index: u32, item_bytes: u32, other: Label) {
        self.code().local_get(index);
        self.load_field(array, self.layout.array_count);
        self.code().i32_ge_u();
        self.rarely(other);
        self.load_field(array, self.layout.array_items);
        self.code().local_get(index).i32_const(item_bytes as i32).i32_mul().i32_add();
    }

    /// Loads a character of a string that holds its own bytes, or jumps to `other`.
    pub(super) fn load_character(&mut self, string: Value, index: u32, other: Label) {
        let layout = self.layout;
        self.expect_tag(string, tag::STRING, other);
        // The sign of the length's word marks wide characters.
        self.code().local_get(index).i64_extend_i32_u();
        self.load_field(string, 0);
        self.code().i64_extend_i32_s().i64_ge_s();
        self.rarely(other);
        self.load_field(string, layout.string_flags);
        self.code().i32_const(layout.string_kind_mask as i32).i32_and();
        self.rarely(other);
        self.load_payload(string);
        self.code().local_get(index).i32_add().i32_load8_u(at(layout.string_characters));
    }

    /// Goes on only for an `Array`. For a typed array, it runs `typed` and jumps to `done`.
    fn by_class(&mut self, object: Value, done: Label, other: Label, typed: impl Fn(&mut Self, Element)) {
        let classes = self.typed_classes();
        self.load_is_other_class(object, self.layout.class_array);
        if classes.is_empty() {
            return self.rarely(other);
        }
        self.when(Likelihood::Unknown, |this| {
            for (class, element) in classes {
                this.load_is_other_class(object, class);
                this.code().i32_eqz();
                this.when(Likelihood::Unknown, |this| {
                    typed(this, element);
                    this.wasm.jump(done);
                });
            }
            this.wasm.jump(other);
        });
    }

    pub(super) fn get_element(&mut self, keeps_object: bool) {
        if keeps_object {
            self.own_shared(1);
        }
        let (object, key, result) = (self.peek(1), self.peek(0), self.temporary(ValType::I64));
        let done = self.wasm.label();
        let inline = |this: &mut Self, slow| {
            if !key.may_be_number() {
                return this.wasm.jump(slow);
            }
            let index = this.index(key, slow);
            if this.function.indexes(this.layout.class_string) {
                this.load_tag(object);
                this.code().i32_const(tag::OBJECT).i32_ne();
                this.when(Likelihood::Unknown, |this| {
                    this.read_character(object, index, result, slow);
                    this.wasm.jump(done);
                });
            } else {
                this.expect_tag(object, tag::OBJECT, slow);
            }
            this.by_class(object, done, slow, |this, element| {
                this.load_item_address(object, index, element.bytes(), slow);
                this.load_typed(element);
                this.code().local_set(result);
            });
            this.load_item_address(object, index, VALUE_BYTES, slow);
            this.read_owned(result);
        };
        self.attempt(inline, |this| {
            this.note_position();
            this.load_boxed_roughly(object);
            this.load_boxed_roughly(key);
            this.wasm.call(&helpers::GET_ELEMENT);
            this.take_result(result, 0);
            this.release(key);
        });
        self.wasm.place(done);
        self.forget(1);
        self.drop_values(usize::from(!keeps_object));
        self.push(Value::new(Kind::Any, Place::Local(result)));
    }

    fn read_character(&mut self, string: Value, index: u32, result: u32, other: Label) {
        let characters = self.layout.code_characters;
        self.load_character(string, index, other);
        self.code().i32_const(VALUE_BYTES as i32).i32_mul().local_get(CODE).i32_load(at(characters)).i32_add();
        self.code().i64_load(at(0)).local_set(result);
        self.retain_counted(Value::new(Kind::Any, Place::Local(result)));
    }

    /// Loads, boxed, the element whose address is on Wasm's stack.
    fn load_typed(&mut self, element: Element) {
        let mut code = self.code();
        let (_, kind) = match element {
            Element::Int8 => (code.i32_load8_s(at(0)), Kind::Int),
            Element::Uint8 => (code.i32_load8_u(at(0)), Kind::Int),
            Element::Int16 => (code.i32_load16_s(at(0)), Kind::Int),
            Element::Uint16 => (code.i32_load16_u(at(0)), Kind::Int),
            Element::Int32 => (code.i32_load(at(0)), Kind::Int),
            Element::Uint32 => (code.i64_load32_u(at(0)), Kind::Wide),
            Element::Float32 => (code.f32_load(at(0)).f64_promote_f32(), Kind::Float),
            Element::Float64 => (code.f64_load(at(0)), Kind::Float),
        };
        let value = self.result(kind);
        self.load_boxed_roughly(value);
    }

    pub(super) fn put_element(&mut self) {
        let (object, key, value) = (self.peek(2), self.peek(1), self.own(0));
        let done = self.wasm.label();
        let inline = |this: &mut Self, slow| {
            if !key.may_be_number() {
                return this.wasm.jump(slow);
            }
            let index = this.index(key, slow);
            this.expect_tag(object, tag::OBJECT, slow);
            this.by_class(object, done, slow, |this, element| this.put_typed(object, index, element, value, slow));
            this.load_item_address(object, index, VALUE_BYTES, slow);
            let address = this.save(ValType::I32);
            this.replace_at((address, 0), value);
        };
        self.attempt(inline, |this| {
            this.note_position();
            this.load_boxed_roughly(object);
            this.load_boxed_roughly(key);
            this.load_boxed(value);
            this.wasm.call(&helpers::PUT_ELEMENT);
            this.check_status(1);
            this.release(key);
        });
        self.wasm.place(done);
        self.forget(2);
        self.drop_values(1);
    }

    fn put_typed(&mut self, array: Value, index: u32, element: Element, value: Value, other: Label) {
        let layout = self.layout;
        self.load_field(array, layout.array_view);
        self.code().i32_load(at(layout.view_buffer)).i32_load(at(layout.buffer_state));
        self.code().i32_load8_u(at(layout.buffer_is_immutable));
        self.rarely(other);
        self.load_item_address(array, index, element.bytes(), other);
        if matches!(element, Element::Float32 | Element::Float64) {
            self.load_float(value, Some(other));
            // Another view can read the bits of a NaN.
            let float = self.save(ValType::F64);
            self.load_float_bits(float);
        } else {
            self.load_int32(value, Some(other));
        }
        let mut code = self.code();
        match element {
            Element::Int8 | Element::Uint8 => code.i32_store8(at(0)),
            Element::Int16 | Element::Uint16 => code.i32_store16(at(0)),
            Element::Int32 | Element::Uint32 => code.i32_store(at(0)),
            Element::Float32 => code.f64_reinterpret_i64().f32_demote_f64().f32_store(at(0)),
            Element::Float64 => code.i64_store(at(0)),
        };
    }

    /// Only the conversion of an object to a key can be seen, so any other key stays as it is.
    pub(super) fn check_key(&mut self) {
        let (object, key, exit) = (self.peek(1), self.peek(0), self.exit(Reason::Unsupported));
        self.load_is_nullish(object);
        self.rarely(exit);
        if key.kind == Kind::Any {
            self.load_tag(key);
            self.code().i32_const(tag::OBJECT).i32_eq();
            self.rarely(exit);
        }
    }
}
