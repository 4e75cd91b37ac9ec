//! Comparisons, truth and the conditions of branches.

use wasm_encoder::ValType;

use super::emitter::Emitter;
use super::helpers;
use super::layout::{UNCOUNTED, object, string};
use super::numbers::Kind;
use super::operation::{Comparison, Condition};
use super::paths::Otherwise;
use super::request::Literal;
use super::values::{Hold, Local, Value};
use crate::wasm::{Label, Likelihood};

#[derive(Clone, Copy)]
enum Operands {
    Numbers(Kind),
    Strings,
}

impl Emitter<'_> {
    /// Without `wants_bool`, the result is whatever object the operands give.
    pub(super) fn compare(&mut self, comparison: Comparison, wants_bool: bool) {
        let (right, left) = (self.pop(), self.pop());
        let mut paths: Vec<_> = self.likely_kinds(&[left, right]).into_iter().map(Operands::Numbers).collect();
        if matches!(comparison, Comparison::Equal | Comparison::NotEqual) && self.are_likely_strings([left, right]) {
            paths.push(Operands::Strings);
        }
        let result = self.temporary(ValType::I32);
        self.with_inline_paths(
            &paths,
            &[right, left],
            |this, operands, otherwise, slow| {
                match operands {
                    Operands::Numbers(Kind::Integer) => this.compare_integers(comparison, left, right, otherwise),
                    Operands::Numbers(Kind::Float) => this.compare_floats(comparison, left, right, otherwise),
                    Operands::Strings => this.compare_strings(comparison, left, right, otherwise, slow),
                }
                this.code().local_set(result);
                if !wants_bool {
                    this.word(Value::Truth(result)).local_set(result);
                }
            },
            |this| {
                this.word_and_bits(left);
                this.word_and_bits(right);
                this.constant(comparison as u32);
                if wants_bool {
                    this.wasm.call(&helpers::TEST_COMPARISON);
                    this.check_truth(result);
                } else {
                    this.wasm.call(&helpers::COMPARE);
                    this.check_word(result);
                }
            },
        );
        self.push(if wants_bool { Value::Truth(result) } else { Value::Object { word: result, hold: Hold::Secure } });
    }

    fn are_likely_strings(&self, operands: [Value; 2]) -> bool {
        let is_text = |value: &Value| value.literal() == Some(Literal::Text);
        operands.iter().all(|value| is_text(value) || matches!(value, Value::Object { .. }))
            && (self.request.traits.compares_strings || operands.iter().any(is_text))
    }

    fn compare_integers(&mut self, comparison: Comparison, left: Value, right: Value, otherwise: Otherwise) {
        let (left, right) = (self.unbox_integer(left, otherwise), self.unbox_integer(right, otherwise));
        self.integer(left);
        let mut code = self.integer(right);
        match comparison {
            Comparison::Less => code.i64_lt_s(),
            Comparison::LessOrEqual => code.i64_le_s(),
            Comparison::Equal => code.i64_eq(),
            Comparison::NotEqual => code.i64_ne(),
            Comparison::Greater => code.i64_gt_s(),
            Comparison::GreaterOrEqual => code.i64_ge_s(),
        };
    }

    fn compare_floats(&mut self, comparison: Comparison, left: Value, right: Value, otherwise: Otherwise) {
        let (left, right) = (self.unbox_as_float(left, otherwise), self.unbox_as_float(right, otherwise));
        let mut code = self.get(left);
        code.local_get(right);
        match comparison {
            Comparison::Less => code.f64_lt(),
            Comparison::LessOrEqual => code.f64_le(),
            Comparison::Equal => code.f64_eq(),
            Comparison::NotEqual => code.f64_ne(),
            Comparison::Greater => code.f64_gt(),
            Comparison::GreaterOrEqual => code.f64_ge(),
        };
    }

    /// Two interned strings, such as single characters, are equal only if they are the same object.
    fn compare_strings(
        &mut self,
        comparison: Comparison,
        left: Value,
        right: Value,
        otherwise: Otherwise,
        slow: Label,
    ) {
        for value in [left, right].into_iter().filter(|value| value.literal().is_none()) {
            self.lacks_type(value, self.addresses.str_type);
            self.divert(otherwise);
        }
        self.field(left, string::STATE);
        self.field(right, string::STATE).i32_and().i32_const(string::INTERNED as i32).i32_and().i32_eqz();
        self.when(Likelihood::Unknown, |this| {
            this.field(left, object::LENGTH);
            this.field(right, object::LENGTH).i32_eq();
            this.rarely_to(slow);
        });
        self.are_same(left, right, comparison == Comparison::NotEqual);
    }

    fn are_same(&mut self, left: Value, right: Value, is_negated: bool) {
        self.pointer(left);
        let mut code = self.pointer(right);
        if is_negated {
            code.i32_ne()
        } else {
            code.i32_eq()
        };
    }

    pub(super) fn is(&mut self, is_negated: bool) {
        let (right, left) = (self.pop_boxed(), self.pop_boxed());
        self.are_same(left, right, is_negated);
        let truth = self.keep();
        self.release(right);
        self.release(left);
        self.push(Value::Truth(truth));
    }

    pub(super) fn contains(&mut self, is_negated: bool) {
        let (container, item) = (self.pop_boxed(), self.pop());
        let truth = self.temporary(ValType::I32);
        self.secure_stack();
        self.note_position();
        self.word_and_bits(item);
        self.word(container);
        self.wasm.call(&helpers::CONTAINS);
        self.check_truth(truth);
        self.push(Value::Truth(truth));
        if is_negated {
            self.not();
        }
    }

    pub(super) fn convert_to_bool(&mut self) {
        let value = self.pop();
        if let Value::Truth(_) = value {
            return self.push(value);
        }
        let (truth, done) = (self.temporary(ValType::I32), self.wasm.label());
        if let Value::Computed(computed) = value {
            if computed.integer.is_some() {
                let other = self.wasm.label();
                let number = self.unbox_integer(value, Otherwise::rarely(other));
                self.integer(number).i64_const(0).i64_ne().local_set(truth);
                self.wasm.jump(done);
                self.wasm.place(other);
            }
        } else {
            self.word_is(value, self.addresses.true_ | UNCOUNTED);
            self.code().local_tee(truth);
            self.word_is(value, self.addresses.false_ | UNCOUNTED);
            self.code().i32_or();
            self.wasm.jump_if(done, Likelihood::Unknown);
            self.word_is(value, self.addresses.none | UNCOUNTED);
            self.wasm.jump_if(done, Likelihood::Unknown);
        }
        self.prepare_for_helper();
        self.word_and_bits(value);
        self.wasm.call(&helpers::IS_TRUE);
        self.check_truth(truth);
        self.wasm.place(done);
        self.push(Value::Truth(truth));
    }

    /// The operand is `True` or `False`.
    fn pop_truth(&mut self) -> Local {
        match self.pop() {
            Value::Truth(truth) => truth,
            value => {
                self.word_is(value, self.addresses.true_ | UNCOUNTED);
                self.keep()
            }
        }
    }

    pub(super) fn not(&mut self) {
        let truth = self.pop_truth();
        self.get(truth).i32_eqz();
        let negation = self.keep();
        self.push(Value::Truth(negation));
    }

    pub(super) fn branch(&mut self, condition: Condition, target: Label) {
        let truth = match condition {
            Condition::True | Condition::False => self.pop_truth(),
            Condition::None | Condition::NotNone => {
                let value = self.pop();
                self.word_is(value, self.addresses.none | UNCOUNTED);
                let truth = self.keep();
                self.release(value);
                truth
            }
        };
        self.store_stack();
        self.get(truth);
        if matches!(condition, Condition::False | Condition::NotNone) {
            self.code().i32_eqz();
        }
        self.wasm.jump_if(target, Likelihood::Unknown);
    }
}
