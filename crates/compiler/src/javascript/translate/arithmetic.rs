//! The operators on numbers.

use wasm_encoder::{InstructionSink, ValType};

use super::boxing::float_likelihood;
use super::exits::mask_of;
use super::translator::{Reason, Translator};
use crate::javascript::helpers;
use crate::javascript::operators::Operator;
use crate::javascript::value::{Hint, Kind, Place, Value};
use crate::wasm::Label;

/// An integer that has no more than this added to it is guessed not to overflow.
const LARGEST_STEP: u32 = 1 << 10;
/// A float from this on may not be what its conversion to an integer gives.
const LARGEST_WHOLE: i64 = 1 << 62;

/// Where an operator jumps when it cannot go on.
#[derive(Clone, Copy)]
struct Failures {
    /// For an operand that is not a number. There is none if all are known to be.
    other_type: Option<Label>,
    /// There is none if the function makes no guesses.
    overflow: Option<Label>,
}

impl Translator<'_> {
    /// `before` is the stack with which the interpreter would carry out the whole instruction.
    pub(super) fn calculate(&mut self, operator: Operator, before: Vec<Value>) {
        let count = operator.operand_count();
        let left = self.peek(count - 1);
        let right = if count == 2 { self.peek(0) } else { Value::integer(0) };
        let operands = [left, right];
        let are_numbers = operands.iter().all(|value| value.kind.is_number());
        // Strings are added too.
        let expects_numbers = operator != Operator::Add || operands.iter().any(|value| value.kind == Kind::Float);
        let wrong_guess =
            self.function.guesses.then(|| self.exit_at(self.instruction.position, Reason::WrongGuess, before));

        let result = if !operands.iter().all(|value| value.may_be_number()) {
            let result = self.temporary(ValType::I64);
            self.on_others(operator, operands, result);
            let makes_string = operator == Operator::Add && operands.iter().any(|value| value.hint == Hint::String);
            Value {
                hint: if makes_string { Hint::String } else { Hint::None },
                ..Value::new(Kind::Any, Place::Local(result))
            }
        } else if are_numbers || (expects_numbers && self.function.guesses) {
            self.on_numbers(operator, operands, Failures { other_type: wrong_guess, overflow: wrong_guess })
        } else {
            let result = self.temporary(ValType::I64);
            let inline = |this: &mut Self, slow| {
                let number = this.on_numbers(operator, operands, Failures { other_type: Some(slow), overflow: None });
                this.load_boxed(number);
                this.code().local_set(result);
            };
            self.attempt(inline, |this| this.on_others(operator, operands, result));
            Value::new(Kind::Any, Place::Local(result))
        };
        self.forget(count);
        self.push(result);
    }

    fn on_others(&mut self, operator: Operator, operands: [Value; 2], result: u32) {
        let by_runtime =
            |this: &mut Self| this.operate(operator.opcode_name(), operands, operator.operand_count(), result);
        let Some(variable) = self.updated_variable().filter(|_| operator == Operator::Add) else {
            return by_runtime(self);
        };
        let in_place = |this: &mut Self, other| {
            let address = this.variable_address(variable);
            this.load_address(address);
            this.load_boxed_roughly(operands[1]);
            this.wasm.call(&helpers::APPEND);
            this.code().local_tee(result).i64_eqz();
            this.rarely(other);
            this.release(operands[1]);
        };
        self.attempt(in_place, by_runtime);
    }

    /// Has the runtime apply an operator to the top `count` values, which it takes over.
    pub(super) fn operate(&mut self, opcode_name: &str, operands: [Value; 2], count: usize, result: u32) {
        self.note_position();
        operands.into_iter().for_each(|value| self.load_boxed_roughly(value));
        let opcode = self.function.opcode(opcode_name);
        self.code().i32_const(opcode).i32_const(mask_of(&operands, Value::is_borrowed) as i32);
        self.wasm.call(&helpers::OPERATE);
        self.take_result(result, count);
    }

    fn on_numbers(&mut self, operator: Operator, [left, right]: [Value; 2], failures: Failures) -> Value {
        let other = failures.other_type;
        match operator {
            Operator::Add => self.sum([left, right], false, failures),
            Operator::Subtract => self.sum([left, right], true, failures),
            Operator::Increment => self.sum([left, Value::integer(1)], false, failures),
            Operator::Decrement => self.sum([left, Value::integer(1)], true, failures),
            // As floats, products need no test for overflow or -0, and what uses them needs no test of their type.
            Operator::Multiply => self.on_floats(&[left, right], other, |code| _ = code.f64_mul()),
            Operator::Divide => self.on_floats(&[left, right], other, |code| _ = code.f64_div()),
            Operator::Negate => self.on_floats(&[left], other, |code| _ = code.f64_neg()),
            Operator::Power => self.power([left, right], other),
            Operator::Remainder => self.remainder([left, right], other),
            Operator::And => self.on_bits([left, right], other, |code| _ = code.i32_and()),
            Operator::Or => self.on_bits([left, right], other, |code| _ = code.i32_or()),
            Operator::Xor => self.on_bits([left, right], other, |code| _ = code.i32_xor()),
            Operator::Not => self.on_bits([left, Value::integer(-1)], other, |code| _ = code.i32_xor()),
            Operator::ShiftLeft => self.on_bits([left, right], other, |code| _ = code.i32_shl()),
            Operator::ShiftRight => self.on_bits([left, right], other, |code| _ = code.i32_shr_s()),
            Operator::ShiftRightUnsigned => {
                let bits = self.on_bits([left, right], other, |code| _ = code.i32_shr_u());
                if right.as_constant_integer().is_some_and(|distance| distance % 32 != 0) {
                    return bits;
                }
                self.load_payload(bits);
                self.code().i64_extend_i32_u();
                self.result(Kind::Wide)
            }
            Operator::Plus | Operator::ToNumeric => match other {
                Some(other) if !left.kind.is_number() => {
                    self.expect_number(left, other);
                    Value::new(Kind::Number, left.place)
                }
                _ => left,
            },
        }
    }

    pub(super) fn on_floats(
        &mut self,
        operands: &[Value],
        other: Option<Label>,
        operation: impl FnOnce(&mut InstructionSink),
    ) -> Value {
        operands.iter().for_each(|value| self.load_float(*value, other));
        operation(&mut self.code());
        self.result(Kind::Float)
    }

    pub(super) fn on_bits(
        &mut self,
        operands: [Value; 2],
        other: Option<Label>,
        operation: impl FnOnce(&mut InstructionSink),
    ) -> Value {
        operands.into_iter().for_each(|value| self.load_int32(value, other));
        operation(&mut self.code());
        self.result(Kind::Int)
    }

    pub(super) fn power(&mut self, operands: [Value; 2], other: Option<Label>) -> Value {
        operands.into_iter().for_each(|value| self.load_float(value, other));
        self.wasm.call(&helpers::POWER);
        self.result(Kind::Float)
    }

    /// A boxed number, which `on_integers` loads unless it jumps to its label, and `on_floats` gives otherwise.
    pub(super) fn integer_or_float(
        &mut self,
        operands: &[Value],
        other: Option<Label>,
        on_integers: impl FnOnce(&mut Self, Label),
        on_floats: impl FnOnce(&mut Self) -> Value,
    ) -> Value {
        let result = self.temporary(ValType::I64);
        let fast = |this: &mut Self, slow| {
            on_integers(this, slow);
            this.code().local_set(result);
        };
        self.attempt(fast, |this| {
            this.as_floats(operands, other, |this| {
                let float = on_floats(this);
                this.load_boxed(float);
                this.code().local_set(result);
            });
        });
        Value::new(Kind::Number, Place::Local(result))
    }

    fn sum(&mut self, operands: [Value; 2], subtracts: bool, failures: Failures) -> Value {
        let [left, right] = operands;
        let on_floats = |this: &mut Self| {
            this.on_floats(&operands, failures.other_type, |code| {
                _ = if subtracts { code.f64_sub() } else { code.f64_add() }
            })
        };
        let on_integers = |this: &mut Self| {
            operands.into_iter().for_each(|value| this.load_wide(value));
            let mut code = this.code();
            if subtracts {
                code.i64_sub()
            } else {
                code.i64_add()
            };
            this.save(ValType::I64)
        };
        let step = right.as_constant_integer().filter(|step| step.unsigned_abs() <= LARGEST_STEP);
        if let (Kind::Int, Some(step), Some(overflow)) = (left.kind, step, failures.overflow) {
            self.step(left, if subtracts { -step } else { step }, overflow)
        } else if left.kind.is_integer() && right.kind.is_integer() {
            Value::new(Kind::Wide, Place::Local(on_integers(self)))
        } else if left.kind == Kind::Float || right.kind == Kind::Float {
            on_floats(self)
        } else {
            let checked = |this: &mut Self, slow| {
                this.expect_integers(&operands, slow);
                let sum = on_integers(this);
                this.code().local_get(sum).local_get(sum).i64_extend32_s().i64_ne();
                this.wasm.jump_if(slow, float_likelihood(&operands));
                this.code().local_get(sum).i32_wrap_i64().i64_extend_i32_u();
            };
            self.integer_or_float(&operands, failures.other_type, checked, on_floats)
        }
    }

    fn step(&mut self, integer: Value, step: i32, overflow: Label) -> Value {
        self.load_payload(integer);
        if step < 0 {
            self.code().i32_const(i32::MIN - step).i32_lt_s();
        } else {
            self.code().i32_const(i32::MAX - step).i32_gt_s();
        }
        self.rarely(overflow);
        self.load_payload(integer);
        self.code().i32_const(step).i32_add();
        self.result(Kind::Int)
    }

    fn remainder(&mut self, operands: [Value; 2], other: Option<Label>) -> Value {
        // Only of a dividend that is not negative, where the result cannot be -0.
        let on_integers = |this: &mut Self, slow| {
            let [dividend, divisor] = operands.map(|value| this.whole(value, slow));
            for (value, least) in [(dividend, 0), (divisor, 1)] {
                if value.as_constant_integer().is_none_or(|constant| constant < least) {
                    this.load_wide(value);
                    this.code().i64_const(least.into()).i64_sub().i64_const(LARGEST_WHOLE).i64_ge_u();
                    this.rarely(slow);
                }
            }
            if dividend.kind == Kind::Int && divisor.kind == Kind::Int {
                [dividend, divisor].into_iter().for_each(|value| this.load_payload(value));
                this.code().i32_rem_u().i64_extend_i32_u();
                return;
            }
            [dividend, divisor].into_iter().for_each(|value| this.load_wide(value));
            this.code().i64_rem_u();
            if divisor.kind != Kind::Int {
                let wide = this.result(Kind::Wide);
                this.load_boxed(wide);
            }
        };
        self.integer_or_float(&operands, other, on_integers, |this| {
            operands.into_iter().for_each(|value| this.load_float(value, other));
            this.wasm.call(&helpers::REMAINDER);
            this.result(Kind::Float)
        })
    }
}
