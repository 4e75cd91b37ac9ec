//! Loads a value in the form that an instruction needs, and checks what it is.

use wasm_encoder::{BlockType, ValType};

use super::translator::{CODE, Translator, at};
use crate::javascript::layout::{FLOAT_ADDEND, NAN_BITS, boxed, tag};
use crate::javascript::value::{Kind, Place, Value};
use crate::wasm::{Label, Likelihood};

/// These bits are zero in every float that holds a 32-bit integer, and in the NaNs that arithmetic gives.
const LOW_FRACTION_BITS: i32 = (1 << 21) - 1;
const TWO_TO_THE_32: f64 = (1u64 << 32) as f64;
const TWO_TO_THE_63: f64 = (1u64 << 63) as f64;

/// What meets an integer is usually one too.
pub(super) fn float_likelihood(values: &[Value]) -> Likelihood {
    if values.iter().any(|value| value.kind.is_integer()) { Likelihood::Unlikely } else { Likelihood::Unknown }
}

impl Translator<'_> {
    /// Makes a value of what is on Wasm's stack.
    pub(super) fn result(&mut self, kind: Kind) -> Value {
        Value::new(kind, Place::Local(self.save(kind.wasm_type())))
    }

    pub(super) fn load_as(&mut self, value: Value, kind: Kind) {
        match kind {
            Kind::Bool | Kind::Int => self.load_payload(value),
            Kind::Wide => self.load_wide(value),
            Kind::Float => self.load_float(value, None),
            Kind::Number | Kind::Plain | Kind::Any => self.load_boxed(value),
        }
    }

    pub(super) fn load_boxed(&mut self, value: Value) {
        match (value.place, value.kind) {
            (Place::Constant(bits), _) => _ = self.code().i64_const(bits),
            (Place::Code(offset), _) => _ = self.code().local_get(CODE).i64_load(at(offset)),
            (Place::Stack(index), _) => {
                let (base, offset) = self.stack_address(index);
                self.code().local_get(base).i64_load(at(offset));
            }
            (Place::Local(local), Kind::Int) => _ = self.code().local_get(local).i64_extend_i32_u(),
            (Place::Local(local), Kind::Bool) => {
                self.code().local_get(local).i64_extend_i32_u().i64_const(boxed(tag::BOOL, 0)).i64_or();
            }
            (Place::Local(local), Kind::Wide) => self.box_wide(local),
            (Place::Local(local), Kind::Float) => self.box_number(local),
            (Place::Local(local), _) => _ = self.code().local_get(local),
        }
    }

    /// As `load_boxed` in less code, for where a whole float is no worse than an integer.
    pub(super) fn load_boxed_roughly(&mut self, value: Value) {
        match (value.place, value.kind) {
            (Place::Local(local), Kind::Float) => self.box_float(local),
            _ => self.load_boxed(value),
        }
    }

    fn box_wide(&mut self, wide: u32) {
        self.code().local_get(wide).i32_wrap_i64().i64_extend_i32_u();
        self.code().local_get(wide).f64_convert_i64_s().i64_reinterpret_f64().i64_const(FLOAT_ADDEND).i64_sub();
        self.code().local_get(wide).local_get(wide).i64_extend32_s().i64_eq().select();
    }

    /// Loads the bits of `float`, with one pattern for every NaN.
    pub(super) fn load_float_bits(&mut self, float: u32) {
        self.code().i64_const(NAN_BITS).local_get(float).i64_reinterpret_f64();
        self.code().local_get(float).local_get(float).f64_ne().select();
    }

    pub(super) fn box_float(&mut self, float: u32) {
        self.load_float_bits(float);
        self.code().i64_const(FLOAT_ADDEND).i64_sub();
    }

    /// Boxes a whole float as an integer, for which the interpreter and the built-ins have their fast paths.
    fn box_number(&mut self, float: u32) {
        if self.avoids_branches {
            return self.box_maybe_whole(float);
        }
        self.code().local_get(float).i64_reinterpret_f64().i32_wrap_i64().i32_const(LOW_FRACTION_BITS).i32_and();
        self.wasm.if_(Likelihood::Unknown, BlockType::Result(ValType::I64));
        self.code().local_get(float).i64_reinterpret_f64().i64_const(FLOAT_ADDEND).i64_sub();
        self.wasm.else_();
        self.box_maybe_whole(float);
        self.wasm.end_if();
    }

    fn box_maybe_whole(&mut self, float: u32) {
        let integer = self.temporary(ValType::I32);
        self.code().local_get(float).i32_trunc_sat_f64_s().local_tee(integer).i64_extend_i32_u();
        self.box_float(float);
        self.code().local_get(integer).f64_convert_i32_s().i64_reinterpret_f64();
        self.code().local_get(float).i64_reinterpret_f64().i64_eq().select();
    }

    /// The low half of a value: its integer, or its address.
    pub(super) fn load_payload(&mut self, value: Value) {
        match (value.place, value.kind) {
            (Place::Constant(bits), _) => _ = self.code().i32_const(bits as i32),
            (Place::Local(local), Kind::Int | Kind::Bool) => _ = self.code().local_get(local),
            (Place::Local(local), Kind::Wide) => _ = self.code().local_get(local).i32_wrap_i64(),
            _ => {
                self.load_boxed(value);
                self.code().i32_wrap_i64();
            }
        }
    }

    pub(super) fn load_tag(&mut self, value: Value) {
        self.load_boxed(value);
        self.code().i64_const(32).i64_shr_u().i32_wrap_i64();
    }

    /// For a value that is known, or has been checked, to be an integer.
    pub(super) fn load_wide(&mut self, value: Value) {
        if let (Place::Local(local), Kind::Wide) = (value.place, value.kind) {
            self.code().local_get(local);
        } else {
            self.load_payload(value);
            self.code().i64_extend_i32_s();
        }
    }

    /// Jumps to `other` if `value` is not a number. There need be none for one that is known to be.
    pub(super) fn load_float(&mut self, value: Value, other: Option<Label>) {
        match (value.place, value.kind) {
            (Place::Constant(bits), Kind::Float) => {
                self.code().f64_const(f64::from_bits(bits.wrapping_add(FLOAT_ADDEND) as u64).into());
            }
            (Place::Local(local), Kind::Float) => _ = self.code().local_get(local),
            (Place::Local(local), Kind::Wide) => _ = self.code().local_get(local).f64_convert_i64_s(),
            (_, Kind::Int) => {
                self.load_payload(value);
                self.code().f64_convert_i32_s();
            }
            _ if self.avoids_branches => {
                self.unbox_float(value, None);
                self.load_payload(value);
                self.code().f64_convert_i32_s();
                self.load_tag(value);
                self.code().select();
            }
            _ => {
                self.load_tag(value);
                self.wasm.if_(Likelihood::Unknown, BlockType::Result(ValType::F64));
                self.unbox_float(value, other);
                self.wasm.else_();
                self.load_payload(value);
                self.code().f64_convert_i32_s();
                self.wasm.end_if();
            }
        }
    }

    /// For a boxed value that is not an integer.
    fn unbox_float(&mut self, value: Value, other: Option<Label>) {
        if let Some(other) = other.filter(|_| !value.kind.is_number()) {
            self.load_is_not_float(value);
            self.rarely(other);
        }
        self.load_boxed(value);
        self.code().i64_const(FLOAT_ADDEND).i64_add().f64_reinterpret_i64();
    }

    pub(super) fn load_is_not_float(&mut self, value: Value) {
        self.load_tag(value);
        self.code().i32_const(tag::FIRST).i32_sub().i32_const(tag::FIRST_FLOAT - tag::FIRST).i32_lt_u();
    }

    pub(super) fn load_is_counted(&mut self, value: Value) {
        self.load_tag(value);
        self.code().i32_const(tag::FIRST).i32_ge_u();
    }

    /// JavaScript's ToInt32 of a number. Jumps to `other` for anything else.
    pub(super) fn load_int32(&mut self, value: Value, other: Option<Label>) {
        match (value.place, value.kind) {
            (_, Kind::Int | Kind::Wide) => self.load_payload(value),
            (Place::Constant(bits), Kind::Float) => {
                let float = f64::from_bits(bits.wrapping_add(FLOAT_ADDEND) as u64);
                self.code().i32_const((float % TWO_TO_THE_32) as i64 as i32);
            }
            (_, Kind::Float) => {
                self.load_float(value, None);
                self.wrap_float();
            }
            _ => {
                self.load_tag(value);
                self.wasm.if_(Likelihood::Unknown, BlockType::Result(ValType::I32));
                self.unbox_float(value, other);
                self.wrap_float();
                self.wasm.else_();
                self.load_payload(value);
                self.wasm.end_if();
            }
        }
    }

    fn wrap_float(&mut self) {
        let float = self.save(ValType::F64);
        self.code().local_get(float).f64_abs().f64_const(TWO_TO_THE_63.into()).f64_ge();
        // Too large to convert. Taking away the multiples of 2³² is exact, and makes NaN of an infinity.
        self.when(Likelihood::Unlikely, |this| {
            this.code().local_get(float).local_get(float).f64_const(TWO_TO_THE_32.recip().into()).f64_mul().f64_trunc();
            this.code().f64_const(TWO_TO_THE_32.into()).f64_mul().f64_sub().local_set(float);
        });
        self.code().local_get(float).i64_trunc_sat_f64_s().i32_wrap_i64();
    }

    /// The same number as an `Int` or `Wide`. Jumps to `other` if it is none, or may not be whole. -0 is not whole.
    pub(super) fn whole(&mut self, value: Value, other: Label) -> Value {
        match value.kind {
            Kind::Int | Kind::Wide => value,
            Kind::Float => {
                self.load_float(value, None);
                self.code().i64_trunc_sat_f64_s();
                let whole = self.result(Kind::Wide);
                self.load_float(whole, None);
                self.code().i64_reinterpret_f64();
                self.load_float(value, None);
                self.code().i64_reinterpret_f64().i64_ne();
                self.rarely(other);
                whole
            }
            _ => {
                self.expect_tag(value, tag::INT, other);
                self.load_payload(value);
                self.result(Kind::Int)
            }
        }
    }

    pub(super) fn expect_tag(&mut self, value: Value, tag: i32, other: Label) {
        self.load_tag(value);
        self.code().i32_const(tag).i32_ne();
        self.rarely(other);
    }

    /// Jumps to `other` unless all are integers.
    pub(super) fn expect_integers(&mut self, values: &[Value], other: Label) {
        self.code().i64_const(0);
        for value in values.iter().filter(|value| !value.kind.is_integer()) {
            self.load_boxed(*value);
            self.code().i64_or();
        }
        self.code().i64_const(32).i64_shr_u().i32_wrap_i64();
        self.wasm.jump_if(other, float_likelihood(values));
    }

    /// Runs `body`, which works on `values` as floats after they have not all been integers. Where that is rare, it is
    /// written without branches, as Cranelift moves only single blocks out of the way.
    pub(super) fn as_floats(&mut self, values: &[Value], other: Option<Label>, body: impl FnOnce(&mut Self)) {
        if float_likelihood(values) != Likelihood::Unlikely {
            return body(self);
        }
        let rare_body = |this: &mut Self| {
            this.avoids_branches = true;
            body(this);
            this.avoids_branches = false;
        };
        let Some(other) = other.filter(|_| !values.iter().all(|value| value.kind.is_number())) else {
            return rare_body(self);
        };
        self.code().i32_const(0);
        for value in values.iter().filter(|value| !value.kind.is_number()) {
            self.load_is_not_float(*value);
            self.load_tag(*value);
            self.code().i32_const(tag::INT).i32_ne().i32_and().i32_or();
        }
        // The hint is for the sake of the other arm.
        self.wasm.if_(Likelihood::Likely, BlockType::Empty);
        self.wasm.jump(other);
        self.wasm.else_();
        rare_body(self);
        self.wasm.end_if();
    }

    pub(super) fn expect_number(&mut self, value: Value, other: Label) {
        self.load_tag(value);
        self.when(Likelihood::Unlikely, |this| {
            this.load_is_not_float(value);
            this.rarely(other);
        });
    }

    /// Loads a 32-bit field of the object or string that `value` is.
    pub(super) fn load_field(&mut self, value: Value, offset: u32) {
        self.load_payload(value);
        self.code().i32_load(at(offset));
    }

    pub(super) fn load_class(&mut self, object: Value) {
        let offset = self.layout.object_class;
        self.load_payload(object);
        self.code().i32_load16_u(at(offset));
    }

    pub(super) fn load_is_other_class(&mut self, object: Value, class: u32) {
        self.load_class(object);
        self.code().i32_const(class as i32).i32_ne();
    }
}
