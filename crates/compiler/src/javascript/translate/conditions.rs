//! Comparisons and truth. Where a conditional jump follows, each path goes straight to one of its two sides.

use wasm_encoder::ValType;

use super::translator::Translator;
use crate::javascript::blocks::target_of;
use crate::javascript::helpers;
use crate::javascript::layout::tag;
use crate::javascript::operation::Operation;
use crate::javascript::operators::Relation;
use crate::javascript::value::{Kind, Place, Value};
use crate::wasm::{Label, Likelihood};

/// Where each path of a condition sends its answer.
#[derive(Clone, Copy)]
pub(super) enum Outcome {
    Branch { target: u32, jumps_if: bool, taken: Label, passed: Label },
    Store { local: u32, is_negated: bool, done: Label },
}

impl Translator<'_> {
    fn branch(&mut self, target: u32, jumps_if: bool) -> Outcome {
        Outcome::Branch { target, jumps_if, taken: self.wasm.label(), passed: self.wasm.label() }
    }

    /// Takes up the instructions that follow, if they only negate the answer and jump on it.
    pub(super) fn outcome(&mut self, mut is_negated: bool) -> Outcome {
        while let Some((next, rest)) = self.rest.split_first() {
            match next.operation {
                Operation::LogicalNot => is_negated = !is_negated,
                Operation::JumpIf(truth) => {
                    self.rest = rest;
                    return self.branch(target_of(next), truth != is_negated);
                }
                _ => break,
            }
            self.rest = rest;
        }
        Outcome::Store { local: self.temporary(ValType::I32), is_negated, done: self.wasm.label() }
    }

    /// Ends a path whose answer, 0 or 1, is on Wasm's stack.
    fn answer(&mut self, outcome: Outcome) {
        match outcome {
            Outcome::Branch { jumps_if, taken, passed, .. } => {
                let (yes, no) = if jumps_if { (taken, passed) } else { (passed, taken) };
                self.wasm.jump_if(yes, Likelihood::Unknown);
                self.wasm.jump(no);
            }
            Outcome::Store { local, is_negated, done } => {
                self.code().i32_const(is_negated.into()).i32_xor().local_set(local);
                self.wasm.jump(done);
            }
        }
    }

    pub(super) fn answer_with(&mut self, outcome: Outcome, truth: bool) {
        if let Outcome::Branch { jumps_if, taken, passed, .. } = outcome {
            self.wasm.jump(if truth == jumps_if { taken } else { passed });
        } else {
            self.code().i32_const(truth.into());
            self.answer(outcome);
        }
    }

    fn release_and_answer(&mut self, operands: &[Value], outcome: Outcome) {
        let answer = self.save(ValType::I32);
        operands.iter().for_each(|value| self.release(*value));
        self.code().local_get(answer);
        self.answer(outcome);
    }

    /// Comes after the last path, when the operands have left the stack.
    pub(super) fn conclude(&mut self, outcome: Outcome) {
        match outcome {
            Outcome::Branch { target, taken, passed, .. } => {
                self.wasm.place(taken);
                self.jump(target);
                self.wasm.place(passed);
            }
            Outcome::Store { local, done, .. } => {
                self.wasm.place(done);
                self.push(Value::new(Kind::Bool, Place::Local(local)));
            }
        }
    }

    pub(super) fn jump_if(&mut self, truth: bool) {
        let outcome = self.branch(target_of(&self.instruction), truth);
        self.test_truth(outcome);
    }

    pub(super) fn logical_not(&mut self) {
        let outcome = self.outcome(true);
        self.test_truth(outcome);
    }

    fn test_truth(&mut self, outcome: Outcome) {
        let value = self.pop();
        match value.kind {
            Kind::Bool => self.load_payload(value),
            Kind::Int | Kind::Wide => {
                self.load_wide(value);
                self.code().i64_const(0).i64_ne();
            }
            Kind::Float => {
                self.load_float(value, None);
                self.code().f64_abs().f64_const(0.0.into()).f64_gt();
            }
            Kind::Number | Kind::Plain | Kind::Any => {
                // Integers, booleans, null and undefined are true if their payload is.
                self.load_tag(value);
                self.code().i32_const(tag::UNDEFINED).i32_gt_u();
                self.when(Likelihood::Unknown, |this| this.test_other_truth(value, outcome));
                self.load_payload(value);
                self.code().i32_const(0).i32_ne();
            }
        }
        self.answer(outcome);
        self.conclude(outcome);
    }

    fn test_other_truth(&mut self, value: Value, outcome: Outcome) {
        let answer = self.temporary(ValType::I32);
        self.load_tag(value);
        self.code().i32_const(1).local_set(answer).i32_const(tag::OBJECT).i32_ne();
        self.when(Likelihood::Unlikely, |this| {
            this.load_boxed(value);
            this.wasm.call(&helpers::IS_TRUTHY);
            this.code().local_set(answer);
        });
        self.code().local_get(answer);
        self.release_and_answer(&[value], outcome);
    }

    fn load_has_tag(&mut self, value: Value, first: i32, last: i32) {
        self.load_tag(value);
        self.code().i32_const(first).i32_sub().i32_const(last - first).i32_le_u();
    }

    pub(super) fn test_tags(&mut self, first: i32, last: i32) {
        let (outcome, value) = (self.outcome(false), self.pop());
        self.load_has_tag(value, first, last);
        self.release_and_answer(&[value], outcome);
        self.conclude(outcome);
    }

    pub(super) fn load_is_nullish(&mut self, value: Value) {
        self.load_has_tag(value, tag::NULL, tag::UNDEFINED);
    }

    pub(super) fn compare(&mut self, relation: Relation, is_negated: bool) {
        let (outcome, operands) = (self.outcome(is_negated), [self.peek(1), self.peek(0)]);
        let [left, right] = operands;
        let has_number = operands.iter().any(|value| value.kind.is_number());
        let has_one_form = |value: &Value| value.kind == Kind::Bool || value.is_nullish();
        if relation == Relation::Equal && operands.iter().any(|value| value.is_nullish()) {
            self.load_is_nullish(if right.is_nullish() { left } else { right });
            self.release_and_answer(&operands, outcome);
        } else if relation == Relation::Identical && operands.iter().any(has_one_form) {
            operands.into_iter().for_each(|value| self.load_boxed(value));
            self.code().i64_eq();
            self.release_and_answer(&operands, outcome);
        } else if relation == Relation::Identical && !has_number {
            self.test_identity(operands);
            self.release_and_answer(&operands, outcome);
        } else {
            let other = self.wasm.label();
            if operands.iter().all(|value| value.may_be_number()) {
                self.compare_numbers(relation, operands, outcome, other);
            }
            if !operands.iter().all(|value| value.kind.is_number()) {
                self.wasm.place(other);
                self.compare_others(relation, operands, outcome);
            }
        }
        self.forget(2);
        self.conclude(outcome);
    }

    fn compare_numbers(&mut self, relation: Relation, operands: [Value; 2], outcome: Outcome, other: Label) {
        let has_kind = |kind| operands.iter().any(|value| value.kind == kind);
        let compare_as = |this: &mut Self, kind| {
            this.load_relation(relation, operands, kind, other);
            this.answer(outcome);
        };
        let integers = if has_kind(Kind::Wide) { Kind::Wide } else { Kind::Int };
        if has_kind(Kind::Float) {
            compare_as(self, Kind::Float);
        } else if operands.iter().all(|value| value.kind.is_integer()) {
            compare_as(self, integers);
        } else {
            let floats = self.wasm.label();
            self.expect_integers(&operands, floats);
            compare_as(self, integers);
            self.wasm.place(floats);
            self.as_floats(&operands, Some(other), |this| compare_as(this, Kind::Float));
        }
    }

    fn load_relation(&mut self, relation: Relation, operands: [Value; 2], kind: Kind, other: Label) {
        for value in operands {
            if kind == Kind::Float { self.load_float(value, Some(other)) } else { self.load_as(value, kind) }
        }
        let mut code = self.code();
        match (kind, relation) {
            (Kind::Int, Relation::Less) => code.i32_lt_s(),
            (Kind::Int, Relation::LessOrEqual) => code.i32_le_s(),
            (Kind::Int, Relation::Greater) => code.i32_gt_s(),
            (Kind::Int, Relation::GreaterOrEqual) => code.i32_ge_s(),
            (Kind::Int, Relation::Equal | Relation::Identical) => code.i32_eq(),
            (Kind::Wide, Relation::Less) => code.i64_lt_s(),
            (Kind::Wide, Relation::LessOrEqual) => code.i64_le_s(),
            (Kind::Wide, Relation::Greater) => code.i64_gt_s(),
            (Kind::Wide, Relation::GreaterOrEqual) => code.i64_ge_s(),
            (Kind::Wide, Relation::Equal | Relation::Identical) => code.i64_eq(),
            (_, Relation::Less) => code.f64_lt(),
            (_, Relation::LessOrEqual) => code.f64_le(),
            (_, Relation::Greater) => code.f64_gt(),
            (_, Relation::GreaterOrEqual) => code.f64_ge(),
            (_, Relation::Equal | Relation::Identical) => code.f64_eq(),
        };
    }

    /// For operands of which one is not a number.
    fn compare_others(&mut self, relation: Relation, operands: [Value; 2], outcome: Outcome) {
        if relation == Relation::Identical {
            operands.into_iter().for_each(|value| self.release(value));
            self.answer_with(outcome, false);
        } else {
            let result = self.temporary(ValType::I64);
            self.operate(relation.opcode_name(), operands, 2, result);
            self.code().local_get(result).i32_wrap_i64();
            self.answer(outcome);
        }
    }

    /// Loads the answer of `===`. Two integers, and two strings that are atoms, are identical only if their bits are.
    fn test_identity(&mut self, operands: [Value; 2]) {
        let (layout, answer) = (self.layout, self.temporary(ValType::I32));
        let (by_bits, done) = (self.wasm.label(), self.wasm.label());
        if operands.iter().all(|value| value.may_be_number()) {
            operands.into_iter().for_each(|value| self.load_tag(value));
            self.code().i32_or().i32_eqz();
            self.wasm.jump_if(by_bits, Likelihood::Unknown);
        }
        let atoms = |this: &mut Self, slow| {
            operands.into_iter().for_each(|value| this.expect_tag(value, tag::STRING, slow));
            for value in operands {
                this.load_field(value, layout.string_flags);
                this.code().i32_const(layout.string_atom_mask as i32).i32_and();
                this.code().i32_const(layout.string_atom_bits as i32).i32_ne();
                this.rarely(slow);
            }
        };
        self.attempt(atoms, |this| {
            operands.into_iter().for_each(|value| this.load_boxed(value));
            this.wasm.call(&helpers::IS_IDENTICAL);
            this.code().local_set(answer);
            this.wasm.jump(done);
        });
        self.wasm.place(by_bits);
        operands.into_iter().for_each(|value| self.load_boxed(value));
        self.code().i64_eq().local_set(answer);
        self.wasm.place(done);
        self.code().local_get(answer);
    }
}
