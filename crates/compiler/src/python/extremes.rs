//! `min` and `max` of numbers, inline.

use wasm_encoder::ValType;

use super::emitter::Emitter;
use super::intrinsics::Call;
use super::layout::{UNBOXED_FLOAT, UNBOXED_INTEGER};
use super::numbers::Kind;
use super::operation::Intrinsic;
use super::values::{Computed, Local, Value};
use crate::wasm::Likelihood;

impl Emitter<'_> {
    /// The first of the best arguments is the result, and stays the object that it is.
    pub(super) fn call_extreme(&mut self, call: &Call) -> Value {
        let (paths, results) = self.kinds_of(&call.arguments);
        let wants_less = call.intrinsic == Intrinsic::Min;
        self.call_for_number(call, (&paths, &results), |this, result, kind, otherwise, _| {
            let (ty, unboxed) =
                if kind == Kind::Integer { (ValType::I64, UNBOXED_INTEGER) } else { (ValType::F64, UNBOXED_FLOAT) };
            let (best, other) = (this.temporary(ty), this.temporary(ty));
            let (winner, is_better) = (this.temporary(ValType::I32), this.temporary(ValType::I32));
            for (index, value) in call.arguments.iter().enumerate() {
                if kind == Kind::Integer {
                    let number = this.unbox_integer(*value, otherwise);
                    this.integer(number);
                } else {
                    let number = this.unbox_float(*value, otherwise);
                    this.get(number);
                }
                if index == 0 {
                    this.code().local_set(best);
                    this.word(*value).local_set(winner);
                    continue;
                }
                let mut code = this.code();
                code.local_tee(other).local_get(best);
                match (kind, wants_less) {
                    (Kind::Integer, true) => code.i64_lt_s(),
                    (Kind::Integer, false) => code.i64_gt_s(),
                    (Kind::Float, true) => code.f64_lt(),
                    (Kind::Float, false) => code.f64_gt(),
                };
                code.local_set(is_better);
                this.get(other).local_get(best).local_get(is_better).select().local_set(best);
                this.word(*value).local_get(winner).local_get(is_better).select().local_set(winner);
            }
            this.get(best);
            this.set_unboxed(result, kind);
            if call.arguments.iter().any(|value| !matches!(value, Value::Computed(_))) {
                this.keep_identity(result, (winner, unboxed), (kind == Kind::Integer).then_some(best));
            }
        })
    }

    /// Makes `result` a reference to the word in `winner`, unless that is `unboxed` or `integer` is a shared one.
    fn keep_identity(&mut self, result: Computed, (winner, unboxed): (Local, u32), integer: Option<Local>) {
        let done = self.wasm.label();
        if let Some(integer) = integer {
            self.is_shared(integer);
            self.wasm.jump_if(done, Likelihood::Unknown);
        }
        self.get(winner).i32_const(unboxed as i32).i32_eq();
        self.wasm.jump_if(done, Likelihood::Unknown);
        self.get(winner);
        self.own_into(result.word);
        self.wasm.place(done);
    }
}
