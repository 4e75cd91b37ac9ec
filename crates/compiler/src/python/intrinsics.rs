//! Does the work of some builtins and methods inline, when the callable turns out to be the real one.

use wasm_encoder::ValType;

use super::emitter::{Emitter, at};
use super::helpers;
use super::layout::{WORD_BYTES, integer, object, string};
use super::numbers::Kind;
use super::operation::Intrinsic;
use super::paths::Otherwise;
use super::request::Literal;
use super::values::{Computed, Hold, Local, Value};
use crate::wasm::{Label, Likelihood};

/// A float of a smaller magnitude can be cut to an `i64`.
const INTEGER_RANGE: f64 = (1_u64 << 62) as f64;
/// The most arguments of `min` and `max` that are compared inline.
const MAX_CANDIDATES: u32 = 4;

/// The operands of a call, which have been popped.
pub(super) struct Call {
    pub(super) intrinsic: Intrinsic,
    callable: Value,
    receiver: Value,
    pub(super) arguments: Vec<Value>,
}

impl Emitter<'_> {
    /// Emits nothing and returns false unless the call has a form that is done inline.
    pub(super) fn call_intrinsic(&mut self, intrinsic: Intrinsic, count: u32, has_receiver: bool) -> bool {
        let is_inlined = match intrinsic {
            Intrinsic::Append => has_receiver && count == 1,
            Intrinsic::Get => has_receiver && (1..=2).contains(&count),
            Intrinsic::Min | Intrinsic::Max => (2..=MAX_CANDIDATES).contains(&count),
            Intrinsic::IsInstance => count == 2,
            Intrinsic::Range => false,
            _ => count == 1,
        };
        if !is_inlined {
            return false;
        }
        let takes_numbers = !matches!(intrinsic, Intrinsic::Len | Intrinsic::Ord | Intrinsic::IsInstance);
        let mut arguments: Vec<_> =
            (0..count).map(|_| if takes_numbers { self.pop() } else { self.pop_boxed() }).collect();
        arguments.reverse();
        let mut call = Call { intrinsic, receiver: self.pop_boxed(), callable: self.pop_boxed(), arguments };
        let result = match intrinsic {
            Intrinsic::Append => self.call_append(&call),
            Intrinsic::Get => self.call_get(&mut call),
            Intrinsic::IsInstance => self.call_isinstance(&call),
            Intrinsic::Min | Intrinsic::Max => self.call_extreme(&call),
            _ => self.call_numeric(&call),
        };
        self.push(result);
        true
    }

    /// The real callables are immortal, so their words never vary and need no release.
    fn check_callable(&mut self, call: &Call, slow: Label) {
        self.word(call.callable);
        self.constant(self.addresses.intrinsics).i32_load(at(call.intrinsic as u32 * WORD_BYTES)).i32_ne();
        self.rarely_to(slow);
        let is_method = matches!(call.intrinsic, Intrinsic::Append | Intrinsic::Get);
        self.check_receiver(call.receiver, is_method, Otherwise::rarely(slow));
    }

    fn call_generally(&mut self, call: &Call) {
        let first = self.stack.len();
        for (index, value) in (first..).zip([&call.callable, &call.receiver].into_iter().chain(&call.arguments)) {
            self.write_slot(index, *value);
        }
        self.call_by_helper(&helpers::CALL, first, call.arguments.len() as u32);
    }

    /// `inline` sets the word that it is given.
    fn call_for_object(&mut self, call: &Call, hold: Hold, inline: impl Fn(&mut Self, Local, Label)) -> Value {
        let word = self.temporary(ValType::I32);
        self.with_inline_path(
            |this, slow| {
                this.check_callable(call, slow);
                inline(this, word, slow);
            },
            |this| {
                this.call_generally(call);
                this.check_word(word);
            },
        );
        Value::Object { word, hold }
    }

    fn call_append(&mut self, call: &Call) -> Value {
        self.call_for_object(call, Hold::Fleeting, |this, word, slow| {
            this.lacks_type(call.receiver, this.addresses.list_type);
            this.rarely_to(slow);
            for item in &call.arguments {
                this.append(call.receiver, *item);
            }
            this.release(call.receiver);
            this.word(this.constant_value(Literal::None)).local_set(word);
        })
    }

    fn call_get(&mut self, call: &mut Call) -> Value {
        self.secure_stack();
        let default = call.arguments.get_mut(1).map_or(self.constant_value(Literal::None), |default| {
            *default = self.boxed(*default);
            *default
        });
        self.call_for_object(call, Hold::Fleeting, |this, word, slow| {
            this.lacks_type(call.receiver, this.addresses.dict_type);
            this.rarely_to(slow);
            this.note_position();
            this.word(call.receiver);
            this.word_and_bits(call.arguments[0]);
            this.word(default);
            this.wasm.call(&helpers::GET_FROM_DICT);
            this.check_word(word);
        })
    }

    fn call_isinstance(&mut self, call: &Call) -> Value {
        let (instance, class) = (call.arguments[0], call.arguments[1]);
        self.call_for_object(call, Hold::Secure, |this, word, slow| {
            this.field(instance, object::TYPE);
            this.pointer(class).i32_ne();
            this.rarely_to(slow);
            this.release_checked(&[class, instance]);
            this.word(this.constant_value(Literal::Bool(true))).local_set(word);
        })
    }

    /// Emits `inline` for each of the kinds of operand in `paths`, and gives the result of one of `results`.
    pub(super) fn call_for_number(
        &mut self,
        call: &Call,
        (paths, results): (&[Kind], &[Kind]),
        inline: impl Fn(&mut Self, Computed, Kind, Otherwise, Label),
    ) -> Value {
        let (result, mut is_checked) = (self.new_computed(results), false);
        self.with_inline_paths(
            paths,
            &call.arguments,
            |this, kind, otherwise, slow| {
                if !std::mem::replace(&mut is_checked, true) {
                    this.check_callable(call, slow);
                }
                inline(this, result, kind, otherwise, slow);
            },
            |this| {
                this.call_generally(call);
                this.check_computed(result);
            },
        );
        Value::Computed(result)
    }

    /// The inline paths for arguments of one kind, and the kinds that their result is then given room for.
    pub(super) fn kinds_of(&self, arguments: &[Value]) -> (Vec<Kind>, Vec<Kind>) {
        let mut paths = self.likely_kinds(arguments);
        paths.retain(|kind| *kind == Kind::Integer || arguments.iter().all(|value| value.may_be_float()));
        let results = if paths.is_empty() { vec![Kind::Integer] } else { paths.clone() };
        (paths, results)
    }

    /// The functions of one argument that give a number.
    fn call_numeric(&mut self, call: &Call) -> Value {
        const INTEGER: &[Kind] = &[Kind::Integer];
        const FLOAT: &[Kind] = &[Kind::Float];
        let value = call.arguments[0];
        let is_new = matches!(value, Value::Computed(_));
        match call.intrinsic {
            Intrinsic::Len => self.call_for_number(call, (INTEGER, INTEGER), |this, result, kind, _, slow| {
                this.length(value, slow);
                this.set_unboxed(result, kind);
            }),
            Intrinsic::Ord => self.call_for_number(call, (INTEGER, INTEGER), |this, result, kind, _, slow| {
                this.ordinal(value, slow);
                this.set_unboxed(result, kind);
            }),
            Intrinsic::Int => self.call_for_number(call, (FLOAT, INTEGER), |this, result, _, otherwise, slow| {
                let number = this.unbox_float(value, otherwise);
                this.get(number).f64_abs().f64_const(INTEGER_RANGE.into()).f64_lt().i32_eqz();
                this.rarely_to(slow);
                this.get(number).i64_trunc_sat_f64_s();
                this.set_unboxed(result, Kind::Integer);
            }),
            Intrinsic::Float => self.call_for_number(call, (FLOAT, FLOAT), |this, result, kind, otherwise, slow| {
                // Of a float object, the result is that same object.
                if !is_new {
                    this.lacks_type(value, this.addresses.int_type);
                    this.rarely_to(slow);
                }
                let number = this.unbox_as_float(value, otherwise);
                this.get(number);
                this.set_unboxed(result, kind);
            }),
            Intrinsic::Sqrt => self.call_for_number(call, (FLOAT, FLOAT), |this, result, kind, otherwise, slow| {
                let number = this.unbox_as_float(value, otherwise);
                this.get(number).f64_const(0.0.into()).f64_ge().i32_eqz();
                this.rarely_to(slow);
                this.get(number).f64_sqrt();
                this.set_unboxed(result, kind);
            }),
            _ => {
                let (paths, results) = self.kinds_of(&[value]);
                self.call_for_number(call, (&paths, &results), |this, result, kind, otherwise, slow| {
                    this.absolute(value, kind, otherwise, slow);
                    this.set_unboxed(result, kind);
                })
            }
        }
    }

    fn length(&mut self, value: Value, slow: Label) {
        let (addresses, known) = (self.addresses, self.wasm.label());
        for ty in [addresses.list_type, addresses.str_type, addresses.tuple_type] {
            self.field(value, object::TYPE).i32_const(ty as i32).i32_eq();
            self.wasm.jump_if(known, Likelihood::Unknown);
        }
        self.lacks_type(value, addresses.dict_type);
        self.rarely_to(slow);
        self.wasm.place(known);
        self.field(value, object::LENGTH).i64_extend_i32_u();
    }

    fn ordinal(&mut self, value: Value, slow: Label) {
        self.lacks_type(value, self.addresses.str_type);
        self.rarely_to(slow);
        self.field(value, object::LENGTH).i32_const(1).i32_ne();
        self.rarely_to(slow);
        self.require_ascii(value, slow);
        let place = self.base(value, string::ASCII_CHARACTERS);
        self.code().i64_load8_u(place);
    }

    fn absolute(&mut self, value: Value, kind: Kind, otherwise: Otherwise, slow: Label) {
        if kind == Kind::Float {
            let number = self.unbox_float(value, otherwise);
            self.get(number).f64_abs();
            return;
        }
        let number = self.unbox_integer(value, otherwise);
        if matches!(value, Value::Computed(_)) {
            self.integer(number).i64_const(i64::MIN).i64_eq();
        } else {
            // Of a positive object, the result is that same object. That is the same for a shared one.
            self.integer(number).i64_const(integer::SMALLEST_SHARED + integer::SHARED_COUNT - 1).i64_gt_s();
        }
        self.rarely_to(slow);
        self.code().i64_const(0);
        self.integer(number).i64_sub();
        self.integer(number);
        self.integer(number).i64_const(0).i64_lt_s().select();
    }
}
