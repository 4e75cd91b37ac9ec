//! Named properties and globals, through the inline caches of the glue's `sites.h`.

use wasm_encoder::ValType;

use super::translator::{Reason, Translator, at};
use crate::javascript::helpers;
use crate::javascript::layout::tag;
use crate::javascript::value::{Hint, Kind, Place, Value};
use crate::wasm::{Helper, Label, Likelihood};

impl Translator<'_> {
    pub(super) fn load_has_other_shape(&mut self, object: Value, site_field: u32) {
        let layout = self.layout;
        self.load_field(object, layout.object_shape);
        self.code().i32_load(at(layout.shape_id));
        self.load_site_field(site_field);
        self.code().i32_ne();
    }

    /// Loads the address of the site's property of an object, or jumps to `miss`.
    fn load_cached_address(&mut self, object: Value, may_inherit: bool, miss: Label) {
        let layout = self.layout;
        self.load_has_other_shape(object, layout.site_shape_id);
        self.rarely(miss);
        self.load_field(object, layout.object_properties);
        if may_inherit {
            self.load_site_field(layout.site_own_mask);
            self.code().i32_and();
        }
        self.load_site_field(layout.site_offset);
        self.code().i32_add();
    }

    /// Sets `result` to a new reference to the value whose address is on Wasm's stack.
    pub(super) fn read_owned(&mut self, result: u32) {
        self.code().i64_load(at(0)).local_set(result);
        self.retain(Value::new(Kind::Any, Place::Local(result)));
    }

    /// Loads the value that the site has the address of. Until it has one, that is uninitialized.
    pub(super) fn load_addressed(&mut self) {
        self.load_site_field(self.layout.site_address);
        self.code().i64_load(at(0));
    }

    fn read_addressed(&mut self, result: u32, miss: Label) {
        let value = Value::new(Kind::Any, Place::Local(result));
        self.load_addressed();
        self.code().local_set(result);
        self.load_is_uninitialized(value);
        self.rarely(miss);
        self.retain(value);
    }

    fn get_field_slowly(&mut self, object: Value, result: u32) {
        self.note_position();
        self.load_site();
        self.load_boxed(object);
        self.wasm.call(&helpers::GET_FIELD);
        self.take_result(result, 0);
    }

    pub(super) fn get_field(&mut self, keeps_object: bool) {
        if keeps_object && self.push_math_function() {
            return;
        }
        if keeps_object {
            self.own_shared(0);
        }
        let (object, result) = (self.peek(0), self.temporary(ValType::I64));
        let builtin = self.named_builtin();
        let is_of_strings = self.is_builtin(builtin, "charCodeAt");
        let cached = |this: &mut Self, miss| {
            if is_of_strings {
                this.expect_tag(object, tag::STRING, miss);
                this.read_addressed(result, miss);
            } else {
                this.expect_tag(object, tag::OBJECT, miss);
                this.load_cached_address(object, true, miss);
                this.read_owned(result);
            }
        };
        self.attempt(cached, |this| this.get_field_slowly(object, result));
        self.drop_values(usize::from(!keeps_object));
        self.push(Value {
            hint: builtin.map_or(Hint::None, Hint::NamedAs),
            ..Value::new(Kind::Any, Place::Local(result))
        });
    }

    pub(super) fn get_length(&mut self) {
        let (layout, object, result) = (self.layout, self.peek(0), self.temporary(ValType::I64));
        let (not_object, done) = (self.wasm.label(), self.wasm.label());
        let inline = |this: &mut Self, slow| {
            this.load_tag(object);
            this.code().i32_const(tag::OBJECT).i32_ne();
            this.wasm.jump_if(not_object, Likelihood::Unknown);
            this.load_is_other_class(object, layout.class_array);
            this.when(Likelihood::Unknown, |this| {
                this.load_class(object);
                this.code().i32_const(layout.class_clamped as i32).i32_sub();
                this.code().i32_const(layout.class_float64.wrapping_sub(layout.class_clamped) as i32).i32_gt_u();
                this.rarely(slow);
                this.load_has_other_shape(object, layout.site_other_shape_id);
                this.rarely(slow);
                this.load_field(object, layout.array_count);
                this.code().i64_extend_i32_u().local_set(result);
                this.wasm.jump(done);
            });
            // It is an array's first property.
            this.load_field(object, layout.object_properties);
            this.code().i64_load(at(0)).local_set(result);
            this.wasm.jump(done);

            this.wasm.place(not_object);
            this.expect_tag(object, tag::STRING, slow);
            this.load_field(object, 0);
            this.code().i32_const(layout.string_length_mask as i32).i32_and().i64_extend_i32_u().local_set(result);
        };
        self.attempt(inline, |this| this.get_field_slowly(object, result));
        self.wasm.place(done);
        self.drop_values(1);
        self.push(Value::new(Kind::Any, Place::Local(result)));
    }

    /// The top value as it will be stored: boxed, and with a reference of its own.
    pub(super) fn stored_value(&mut self, above: usize) -> Value {
        let value = self.own(above);
        if !matches!(value.kind, Kind::Float | Kind::Wide) {
            return value;
        }
        self.load_boxed(value);
        self.result(Kind::Number)
    }

    /// Has the runtime store the top value in the object under it.
    fn store_by(&mut self, helper: &Helper, object: Value, value: Value) {
        self.note_position();
        self.load_site();
        self.load_boxed(object);
        self.load_boxed(value);
        self.wasm.call(helper);
        self.check_status(1);
    }

    pub(super) fn put_field(&mut self) {
        let (object, value) = (self.peek(1), self.stored_value(0));
        let cached = |this: &mut Self, miss| {
            this.expect_tag(object, tag::OBJECT, miss);
            this.load_cached_address(object, false, miss);
            let address = this.save(ValType::I32);
            this.replace_at((address, 0), value);
        };
        self.attempt(cached, |this| this.store_by(&helpers::PUT_FIELD, object, value));
        self.forget(1);
        self.drop_values(1);
    }

    pub(super) fn define_field(&mut self) {
        self.own_shared(0);
        let (object, value) = (self.peek(1), self.own(0));
        self.store_by(&helpers::DEFINE_FIELD, object, value);
        self.forget(1);
    }

    /// Gives the local with the address of a private field. The interpreter makes the error if there is none.
    fn private_address(&mut self, object: Value, symbol: Value) -> u32 {
        let (address, exit) = (self.temporary(ValType::I32), self.exit(Reason::Unsupported));
        let cached = |this: &mut Self, miss| {
            this.expect_tag(object, tag::OBJECT, miss);
            this.load_payload(symbol);
            this.load_site_field(this.layout.site_detail);
            this.code().i32_ne();
            this.rarely(miss);
            this.load_cached_address(object, false, miss);
            this.code().local_set(address);
        };
        self.attempt(cached, |this| {
            this.load_site();
            this.load_boxed(object);
            this.load_boxed(symbol);
            this.wasm.call(&helpers::FIND_PRIVATE);
            this.code().local_tee(address).i32_eqz();
            this.rarely(exit);
        });
        address
    }

    pub(super) fn get_private(&mut self) {
        let (object, symbol, result) = (self.peek(1), self.peek(0), self.temporary(ValType::I64));
        let address = self.private_address(object, symbol);
        self.code().local_get(address);
        self.read_owned(result);
        self.drop_values(2);
        self.push(Value::new(Kind::Any, Place::Local(result)));
    }

    pub(super) fn put_private(&mut self) {
        let (object, value, symbol) = (self.peek(2), self.own(1), self.peek(0));
        let address = self.private_address(object, symbol);
        self.replace_at((address, 0), value);
        self.forget(3);
        self.release(object);
        self.release(symbol);
    }

    pub(super) fn get_global(&mut self, must_exist: bool) {
        if self.push_math() {
            return;
        }
        let result = self.temporary(ValType::I64);
        self.attempt(
            |this, miss| this.read_addressed(result, miss),
            |this| {
                this.note_position();
                this.load_site();
                this.code().i32_const(must_exist.into());
                this.wasm.call(&helpers::GET_GLOBAL);
                this.take_result(result, 0);
            },
        );
        self.push(Value::new(Kind::Any, Place::Local(result)));
    }
}
