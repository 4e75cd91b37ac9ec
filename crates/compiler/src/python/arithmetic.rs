//! Binary operators and negation.

use wasm_encoder::ValType;

use super::emitter::Emitter;
use super::helpers;
use super::layout::integer;
use super::numbers::{Integer, Kind};
use super::operation::Operator;
use super::values::{Guess, Hold, Local, Value};
use crate::wasm::Label;

/// The magnitude of a result fits an `i64` if it is at most 2 to this power.
const SAFE_BITS: u32 = 62;
/// Tell a helper what it may leave unboxed. `arithmetic.c` has the same numbers.
const ACCEPTS_INTEGER: u32 = 1;
const ACCEPTS_FLOAT: u32 = 2;

impl Emitter<'_> {
    pub(super) fn binary(&mut self, operator: Operator, code: u32) {
        let has_no_numbers = [self.guess(1), self.guess(2)].contains(&Guess::NoNumber);
        let (right, left) = (self.pop(), self.pop());
        let kinds = if has_no_numbers { Vec::new() } else { self.likely_kinds(&[left, right]) };
        let general = |this: &mut Self, accepted: &[Kind]| {
            this.word_and_bits(left);
            this.word_and_bits(right);
            let flag = |kind: &Kind| if *kind == Kind::Integer { ACCEPTS_INTEGER } else { ACCEPTS_FLOAT };
            this.constant(code).i32_const(accepted.iter().map(flag).sum::<u32>() as i32);
            this.wasm.call(&helpers::BINARY);
        };
        if kinds.is_empty() {
            let word = self.temporary(ValType::I32);
            self.secure_stack();
            self.note_position();
            general(self, &[]);
            self.check_word(word);
            return self.push_guessed(Value::Object { word, hold: Hold::Secure }, Guess::NoNumber);
        }

        let kinds = if operator == Operator::Divide { vec![Kind::Float] } else { kinds };
        let paths: Vec<_> = kinds.iter().copied().filter(|kind| has_inline_path(operator, *kind)).collect();
        let is_bitwise = matches!(
            operator,
            Operator::And | Operator::Or | Operator::Xor | Operator::ShiftLeft | Operator::ShiftRight
        );
        let results = if is_bitwise { vec![Kind::Integer] } else { kinds };
        let result = self.new_computed(&results);
        self.with_inline_paths(
            &paths,
            &[left, right],
            |this, kind, otherwise, slow| {
                if kind == Kind::Integer {
                    let (left, right) = (this.unbox_integer(left, otherwise), this.unbox_integer(right, otherwise));
                    this.integer_operation(operator, left, right, slow);
                } else {
                    // Two integers come here only to be divided, since the path before this takes them.
                    let numbers = (this.unbox_as_float(left, otherwise), this.unbox_as_float(right, otherwise));
                    if operator == Operator::Divide && !right.is_nonzero_constant() {
                        this.get(numbers.1).f64_const(0.0.into()).f64_eq();
                        this.rarely_to(slow);
                    }
                    this.float_operation(operator, numbers);
                }
                this.set_unboxed(result, kind);
            },
            |this| {
                general(this, &results);
                this.check_computed(result);
            },
        );
        self.push(Value::Computed(result));
    }

    fn float_operation(&mut self, operator: Operator, (left, right): (Local, Local)) {
        let mut code = self.get(left);
        code.local_get(right);
        match operator {
            Operator::Add => code.f64_add(),
            Operator::Subtract => code.f64_sub(),
            Operator::Multiply => code.f64_mul(),
            _ => code.f64_div(),
        };
    }

    fn integer_operation(&mut self, operator: Operator, left: Integer, right: Integer, slow: Label) {
        match operator {
            Operator::Add | Operator::Subtract => {
                for operand in [left, right] {
                    self.require_bits(operand, SAFE_BITS - 1, slow);
                }
            }
            Operator::Multiply => self.require_product_fits(left, right, slow),
            Operator::FloorDivide | Operator::Remainder => return self.divide(operator, left, right, slow),
            Operator::ShiftRight => self.require_shift(right, slow),
            Operator::ShiftLeft => {
                self.require_shift(right, slow);
                self.integer(left);
                self.integer(right).i64_shl();
                self.integer(right).i64_shr_s();
                self.integer(left).i64_ne();
                self.rarely_to(slow);
            }
            _ => {}
        }
        self.integer(left);
        let mut code = self.integer(right);
        match operator {
            Operator::Add => code.i64_add(),
            Operator::Subtract => code.i64_sub(),
            Operator::Multiply => code.i64_mul(),
            Operator::ShiftRight => code.i64_shr_s(),
            Operator::ShiftLeft => code.i64_shl(),
            Operator::And => code.i64_and(),
            Operator::Or => code.i64_or(),
            _ => code.i64_xor(),
        };
    }

    /// Goes to `slow` unless the magnitude is at most 2 to the power of `bits`, which is at most `SAFE_BITS`.
    pub(super) fn require_bits(&mut self, number: Integer, bits: u32, slow: Label) {
        if number.bits > bits {
            self.integer(number).i64_const(bits.into()).i64_shr_s().i64_const(1).i64_add().i64_const(1).i64_gt_u();
            self.rarely_to(slow);
        }
    }

    fn require_product_fits(&mut self, left: Integer, right: Integer, slow: Label) {
        let (narrow, wide) = if left.bits < right.bits { (left, right) } else { (right, left) };
        if narrow.constant().is_some() && narrow.bits <= SAFE_BITS || narrow.bits <= integer::DIGIT_BITS {
            return self.require_bits(wide, SAFE_BITS - narrow.bits, slow);
        }
        // Each has as many bits as there are after the copies of its sign.
        for operand in [left, right] {
            self.integer(operand);
            self.integer(operand).i64_const(63).i64_shr_s().i64_xor().i64_clz();
        }
        self.code().i64_add().i64_const((128 - SAFE_BITS).into()).i64_lt_u();
        self.rarely_to(slow);
    }

    fn require_shift(&mut self, count: Integer, slow: Label) {
        if !count.constant().is_some_and(|count| (0..64).contains(&count)) {
            self.integer(count).i64_const(64).i64_ge_u();
            self.rarely_to(slow);
        }
    }

    /// Python rounds down and Wasm towards zero, so they agree unless a sign is negative.
    fn divide(&mut self, operator: Operator, left: Integer, right: Integer, slow: Label) {
        let divisor = right.constant().filter(|divisor| *divisor > 0);
        if let Some(divisor) = divisor.filter(|divisor| divisor.count_ones() == 1) {
            match operator {
                Operator::Remainder => self.integer(left).i64_const(divisor - 1).i64_and(),
                _ => self.integer(left).i64_const(divisor.trailing_zeros().into()).i64_shr_s(),
            };
            return;
        }
        if divisor.is_none() {
            self.integer(right).i64_const(0).i64_le_s();
            self.rarely_to(slow);
        }
        self.integer(left).i64_const(0).i64_lt_s();
        self.rarely_to(slow);
        self.integer(left);
        match operator {
            Operator::Remainder => self.integer(right).i64_rem_u(),
            _ => self.integer(right).i64_div_u(),
        };
    }

    pub(super) fn negate(&mut self) {
        let value = self.pop();
        let kinds = self.likely_kinds(&[value]);
        let result = self.new_computed(if kinds.is_empty() { &[Kind::Integer] } else { &kinds });
        self.with_inline_paths(
            &kinds,
            &[value],
            |this, kind, otherwise, slow| {
                if kind == Kind::Integer {
                    let number = this.unbox_integer(value, otherwise);
                    this.require_bits(number, SAFE_BITS, slow);
                    this.code().i64_const(0);
                    this.integer(number).i64_sub();
                } else {
                    let number = this.unbox_float(value, otherwise);
                    this.get(number).f64_neg();
                }
                this.set_unboxed(result, kind);
            },
            |this| {
                this.word_and_bits(value);
                this.wasm.call(&helpers::NEGATE);
                this.check_computed(result);
            },
        );
        self.push(Value::Computed(result));
    }
}

fn has_inline_path(operator: Operator, kind: Kind) -> bool {
    match operator {
        Operator::Add | Operator::Subtract | Operator::Multiply => true,
        Operator::Divide => kind == Kind::Float,
        Operator::Power | Operator::MatrixMultiply => false,
        _ => kind == Kind::Integer,
    }
}
