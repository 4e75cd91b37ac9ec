//! Boxes and unboxes integers and floats.

use wasm_encoder::{InstructionSink, ValType};

use super::emitter::{Emitter, at};
use super::helpers;
use super::layout::{UNBOXED_FLOAT, UNBOXED_INTEGER, UNCOUNTED, WORD_BYTES, integer, object};
use super::paths::Otherwise;
use super::request::Literal;
use super::values::{Computed, Hold, Local, Value};
use crate::wasm::{Label, Likelihood};

/// A float holds every integer of this many bits and a sign.
const EXACT_FLOAT_BITS: u32 = 53;

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Kind {
    Integer,
    Float,
}

/// An `i64` on an inline path.
#[derive(Clone, Copy)]
pub(super) struct Integer {
    source: IntegerSource,
    /// Its magnitude is at most 2 to this power.
    pub(super) bits: u32,
}

#[derive(Clone, Copy)]
enum IntegerSource {
    Constant(i64),
    Local(Local),
}

impl Integer {
    pub(super) fn constant(self) -> Option<i64> {
        match self.source {
            IntegerSource::Constant(number) => Some(number),
            IntegerSource::Local(_) => None,
        }
    }
}

impl Emitter<'_> {
    pub(super) fn new_computed(&mut self, kinds: &[Kind]) -> Computed {
        Computed {
            word: self.temporary(ValType::I32),
            integer: kinds.contains(&Kind::Integer).then(|| self.temporary(ValType::I64)),
            float: kinds.contains(&Kind::Float).then(|| self.temporary(ValType::F64)),
        }
    }

    /// Takes the number on Wasm's stack. Every local is set, so that none stays alive from earlier code.
    pub(super) fn set_unboxed(&mut self, result: Computed, kind: Kind) {
        if let Some(integer) = result.integer.filter(|_| kind == Kind::Float) {
            self.code().i64_const(0).local_set(integer);
        }
        if let Some(float) = result.float.filter(|_| kind == Kind::Integer) {
            self.code().f64_const(0.0.into()).local_set(float);
        }
        let (local, word) = match kind {
            Kind::Integer => (result.integer, UNBOXED_INTEGER),
            Kind::Float => (result.float, UNBOXED_FLOAT),
        };
        if let Some(local) = local {
            self.code().local_set(local);
        }
        self.constant(word).local_set(result.word);
    }

    /// Checks the word that a helper has returned, and keeps it with the bits that the helper has left.
    pub(super) fn check_computed(&mut self, result: Computed) {
        if let Some(integer) = result.integer {
            self.constant(self.addresses.unboxed_result).i64_load(at(0)).local_set(integer);
        }
        if let Some(float) = result.float {
            self.constant(self.addresses.unboxed_result).f64_load(at(0)).local_set(float);
        }
        self.check_word(result.word);
    }

    pub(super) fn word_and_bits(&mut self, value: Value) {
        self.word(value);
        let Value::Computed(computed) = value else {
            self.code().i64_const(0);
            return;
        };
        if let Some(integer) = computed.integer {
            self.get(integer);
        }
        if let Some(float) = computed.float {
            self.get(float).i64_reinterpret_f64();
            // The local that is not in use is 0, or has the same bits.
            if computed.integer.is_some() {
                self.code().i64_or();
            }
        }
    }

    pub(super) fn word_is(&mut self, value: Value, word: u32) {
        self.word(value).i32_const(word as i32).i32_eq();
    }

    /// Whether CPython has a shared object for the integer in `number`.
    pub(super) fn is_shared(&mut self, number: Local) {
        self.get(number).i64_const(integer::SMALLEST_SHARED).i64_sub().i64_const(integer::SHARED_COUNT).i64_lt_u();
    }

    pub(super) fn shared_word(&mut self, number: Local) -> InstructionSink<'_> {
        self.get(number).i32_wrap_i64().i32_const(integer::SHARED_BYTES as i32).i32_mul();
        self.constant(self.addresses.zero | UNCOUNTED).i32_add();
        self.code()
    }

    /// The value as an object.
    pub(super) fn boxed(&mut self, value: Value) -> Value {
        let Value::Computed(computed) = value else { return value };
        self.box_with(computed, |_| {})
    }

    pub(super) fn pop_boxed(&mut self) -> Value {
        let value = self.pop();
        self.boxed(value)
    }

    /// `before_helper` is emitted for every value but a shared integer.
    pub(super) fn box_with(&mut self, computed: Computed, before_helper: impl FnOnce(&mut Self)) -> Value {
        let (word, done) = (self.temporary(ValType::I32), self.wasm.label());
        if let Some(number) = computed.integer {
            let unshared = self.wasm.label();
            self.get(computed.word).i32_const(UNBOXED_INTEGER as i32).i32_ne();
            self.wasm.jump_if(unshared, Likelihood::Unknown);
            self.is_shared(number);
            self.code().i32_eqz();
            self.wasm.jump_if(unshared, Likelihood::Unknown);
            self.shared_word(number).local_set(word);
            self.wasm.jump(done);
            self.wasm.place(unshared);
        }
        before_helper(self);
        self.word_and_bits(Value::Computed(computed));
        self.wasm.call(&helpers::BOX);
        self.code().local_set(word);
        self.wasm.place(done);
        Value::Object { word, hold: Hold::Secure }
    }

    /// Goes to `done` if it can write the number, which is no shared integer, into the object at `old`.
    ///
    /// That takes an object of the same type with no other reference, which would have been freed.
    pub(super) fn overwrite(&mut self, computed: Computed, old: Local, done: Label) {
        let attempt = |this: &mut Self, word: u32, ty: u32, write: &dyn Fn(&mut Self)| {
            let other = this.wasm.label();
            this.get(computed.word).i32_const(word as i32).i32_ne();
            this.wasm.jump_if(other, Likelihood::Unknown);
            this.get(old).i32_load(at(0)).i32_const(1).i32_ne();
            this.wasm.jump_if(other, Likelihood::Unknown);
            this.get(old).i32_load(at(object::TYPE)).i32_const(ty as i32).i32_ne();
            this.wasm.jump_if(other, Likelihood::Unknown);
            write(this);
            this.wasm.place(other);
        };
        if let Some(number) = computed.float {
            attempt(self, UNBOXED_FLOAT, self.addresses.float_type, &|this| {
                this.get(old).local_get(number).f64_store(at(object::FLOAT_VALUE));
                this.wasm.jump(done);
            });
        }
        if let Some(number) = computed.integer {
            attempt(self, UNBOXED_INTEGER, self.addresses.int_type, &|this| {
                this.get(number).i64_const(1 << integer::DIGIT_BITS).i64_ge_u();
                let by_helper = |this: &mut Self| {
                    this.get(old).local_get(number);
                    this.wasm.call(&helpers::OVERWRITE_INTEGER);
                };
                this.either(Likelihood::Unlikely, by_helper, |this| {
                    this.get(old).i32_const(integer::ONE_DIGIT as i32).i32_store(at(integer::TAG));
                    this.get(old).local_get(number).i64_store32(at(integer::DIGITS));
                });
                this.wasm.jump(done);
            });
        }
    }

    pub(super) fn integer(&mut self, number: Integer) -> InstructionSink<'_> {
        match number.source {
            IntegerSource::Constant(number) => self.code().i64_const(number),
            IntegerSource::Local(local) => self.code().local_get(local),
        };
        self.code()
    }

    /// The value, if it is an unboxed integer, an `int` of one digit, or perhaps a positive one of two.
    pub(super) fn unbox_integer(&mut self, value: Value, otherwise: Otherwise) -> Integer {
        if let Some(Literal::Integer(number)) = value.literal() {
            return Integer {
                source: IntegerSource::Constant(number),
                bits: 64 - number.unsigned_abs().leading_zeros(),
            };
        }
        if let Value::Computed(Computed { word, integer, .. }) = value {
            self.get(word).i32_const(UNBOXED_INTEGER as i32).i32_ne();
            self.divert(otherwise);
            return Integer { source: integer.map_or(IntegerSource::Constant(0), IntegerSource::Local), bits: 63 };
        }
        let (tag, number) = (self.temporary(ValType::I32), self.temporary(ValType::I64));
        self.lacks_type(value, self.addresses.int_type);
        self.divert(otherwise);
        self.field(value, integer::TAG).local_tee(tag).i32_const(2 * integer::ONE_DIGIT as i32).i32_ge_u();
        let one_digit = |this: &mut Self| {
            this.constant(1).local_get(tag).i32_const(integer::SIGN_MASK as i32).i32_and().i32_sub();
            this.field(value, integer::DIGITS).i32_mul().i64_extend_i32_s().local_set(number);
        };
        if !self.request.traits.uses_wide_integers {
            self.divert(otherwise);
            one_digit(self);
            return Integer { source: IntegerSource::Local(number), bits: integer::DIGIT_BITS };
        }
        let two_digits = |this: &mut Self| {
            this.get(tag).i32_const(2 * integer::ONE_DIGIT as i32).i32_ne();
            this.divert(otherwise);
            this.field(value, integer::DIGITS + WORD_BYTES)
                .i64_extend_i32_u()
                .i64_const(integer::DIGIT_BITS.into())
                .i64_shl();
            this.field(value, integer::DIGITS).i64_extend_i32_u().i64_or().local_set(number);
        };
        self.either(Likelihood::Unknown, two_digits, one_digit);
        Integer { source: IntegerSource::Local(number), bits: 2 * integer::DIGIT_BITS }
    }

    /// The value, if it is a float.
    pub(super) fn unbox_float(&mut self, value: Value, otherwise: Otherwise) -> Local {
        let number = self.temporary(ValType::F64);
        match (value, value.literal()) {
            (_, Some(Literal::Float(constant))) => {
                self.code().f64_const(constant.into()).local_set(number);
            }
            (Value::Computed(Computed { word, float, .. }), _) => {
                self.get(word).i32_const(UNBOXED_FLOAT as i32).i32_ne();
                self.divert(otherwise);
                return float.unwrap_or(number);
            }
            _ => {
                self.lacks_type(value, self.addresses.float_type);
                self.divert(otherwise);
                let place = self.base(value, object::FLOAT_VALUE);
                self.code().f64_load(place).local_set(number);
            }
        }
        number
    }

    /// The value, if it is a float or an integer that `unbox_integer` takes and a float holds exactly.
    pub(super) fn unbox_as_float(&mut self, value: Value, otherwise: Otherwise) -> Local {
        if !value.may_be_integer() {
            return self.unbox_float(value, otherwise);
        }
        let (result, done) = (self.temporary(ValType::F64), self.wasm.label());
        if value.may_be_float() {
            let no_float = self.wasm.label();
            let number = self.unbox_float(value, Otherwise::rarely(no_float));
            self.get(number).local_set(result);
            self.wasm.jump(done);
            self.wasm.place(no_float);
        }
        let number = self.unbox_integer(value, otherwise);
        if number.bits > EXACT_FLOAT_BITS {
            self.integer(number).i64_const(1 << EXACT_FLOAT_BITS).i64_add().i64_const(2 << EXACT_FLOAT_BITS).i64_gt_u();
            self.divert(otherwise);
        }
        self.integer(number).f64_convert_i64_s().local_set(result);
        self.wasm.place(done);
        result
    }

    /// The kinds of number for which an operation on `operands` gets an inline path.
    pub(super) fn likely_kinds(&self, operands: &[Value]) -> Vec<Kind> {
        let are_numbers = operands.iter().all(|value| value.may_be_integer() || value.may_be_float());
        let has_floats = operands.iter().any(|value| value.is_float())
            || (self.request.traits.uses_floats && operands.iter().any(|value| value.may_be_float()));
        let integers = operands.iter().all(|value| value.may_be_integer()).then_some(Kind::Integer);
        integers.into_iter().chain((are_numbers && has_floats).then_some(Kind::Float)).collect()
    }
}
