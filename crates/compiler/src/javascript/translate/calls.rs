//! Calls and `new`.

use wasm_encoder::ValType;

use super::exits::mask_of;
use super::translator::{CODE, FRAME, Translator, at};
use crate::javascript::helpers::{self, RUN_PARAMETERS};
use crate::javascript::layout::tag;
use crate::javascript::value::{Hint, Kind, Place, Value};
use crate::wasm::{Label, Likelihood};

/// Those of a call, once they are in the frame's stack.
#[derive(Clone, Copy)]
struct Arguments {
    start: usize,
    count: usize,
    /// A bit for each that the caller does not free.
    lent: i64,
}

impl Translator<'_> {
    /// The callee may replace an argument, so one that is owned is freed from its place in memory.
    fn store_arguments(&mut self, count: usize) -> Arguments {
        let start = self.start_of_top(count);
        let lent = mask_of(&self.state.stack[start..], |value| !value.is_owned());
        for index in start..self.depth() {
            let value = self.state.stack[index];
            self.store_in_stack(index, value);
            self.state.stack[index] =
                if value.is_owned() { Value::new(Kind::Any, Place::Stack(index)) } else { Value::UNDEFINED };
        }
        Arguments { start, count, lent }
    }

    fn load_arguments(&mut self, arguments: Arguments) {
        self.code().i32_const(arguments.count as i32);
        self.load_stack_address(arguments.start);
        self.code().i64_const(arguments.lent);
    }

    pub(super) fn call(&mut self, count: usize, is_method: bool) {
        if is_method && self.call_math(count) {
            return;
        }
        let callee = self.peek(count);
        let this_value = if is_method { self.peek(count + 1) } else { Value::UNDEFINED };
        let (result, done) = (self.temporary(ValType::I64), self.wasm.label());
        if is_method && count == 1 {
            self.call_known_method(result, done);
        }

        let arguments = self.store_arguments(count);
        self.note_position();
        if callee.hint == Hint::Itself && count >= self.function.argument_count {
            self.load_run_parameters(CODE, callee, this_value, arguments);
            self.wasm.call_itself();
            self.code().local_set(result);
        } else {
            let directly = |this: &mut Self, slow| {
                let code = this.code_of(callee, count, slow);
                this.load_run_parameters(code, callee, this_value, arguments);
                let run = this.layout.code_run;
                this.code().local_get(code).i32_load(at(run));
                this.wasm.call_indirect(&RUN_PARAMETERS, &[ValType::I64]);
                this.code().local_set(result);
            };
            self.attempt(directly, |this| {
                this.load_boxed(callee);
                this.load_boxed(this_value);
                this.load_arguments(arguments);
                this.wasm.call(&helpers::CALL);
                this.code().local_set(result);
            });
        }
        let value = Value::new(Kind::Any, Place::Local(result));
        self.load_tag(value);
        self.code().i32_const(tag::EXCEPTION).i32_eq();
        self.when(Likelihood::Unlikely, |this| {
            this.load_payload(value);
            this.wasm.call(&helpers::FINISH_CALL);
            this.take_result(result, 0);
        });
        self.drop_values(count);
        self.wasm.place(done);
        self.drop_values(1 + usize::from(is_method));
        self.push(value);
    }

    /// Gives a local with the callee's `Code`, or jumps to `other` unless that can use `count` arguments in place.
    fn code_of(&mut self, callee: Value, count: usize, other: Label) -> u32 {
        let (layout, count) = (self.layout, count as i32);
        self.expect_tag(callee, tag::OBJECT, other);
        self.load_is_other_class(callee, layout.class_closure);
        self.rarely(other);
        self.load_field(callee, layout.closure_function);
        self.code().i32_load(at(layout.function_code));
        let code = self.save(ValType::I32);
        self.code().local_get(code).i32_eqz();
        self.rarely(other);
        self.code().local_get(code).i32_load(at(layout.code_direct_arguments)).i32_const(count).i32_gt_u();
        self.rarely(other);
        code
    }

    /// Sets the caller's part of a new frame.
    fn load_run_parameters(&mut self, code: u32, callee: Value, this_value: Value, arguments: Arguments) {
        let (layout, count) = (self.layout, arguments.count as i32);
        if self.has_entries {
            self.load_runtime();
            self.code().i32_load(at(layout.runtime_stack_limit)).i32_const(layout.frame_margin as i32).i32_sub();
        } else {
            self.load_address((FRAME, self.function.frame_bytes));
        }
        let frame = self.save(ValType::I32);
        for (field, value) in [(layout.frame_closure, callee), (layout.frame_this, this_value)] {
            self.code().local_get(frame);
            self.load_boxed(value);
            self.code().i64_store(at(field));
        }
        self.code().local_get(frame);
        self.load_stack_address(arguments.start);
        self.code().i32_store(at(layout.frame_arguments));
        self.code().local_get(frame).i32_const(count).i32_store16(at(layout.frame_argument_count));
        self.code().local_get(frame).i32_const(0).i32_store8(at(layout.frame_is_constructor));
        self.code().local_get(frame).local_get(code);
        self.load_stack_address(arguments.start);
        self.code().i32_const(0);
    }

    pub(super) fn new_object(&mut self) {
        let result = self.temporary(ValType::I64);
        self.load_site();
        self.wasm.call(&helpers::NEW_OBJECT);
        self.take_result(result, 0);
        self.push(Value::new(Kind::Any, Place::Local(result)));
    }

    pub(super) fn construct(&mut self, count: usize) {
        let (callee, new_target, result) = (self.peek(count + 1), self.peek(count), self.temporary(ValType::I64));
        let arguments = self.store_arguments(count);
        self.note_position();
        self.load_site();
        self.load_boxed(callee);
        self.load_boxed(new_target);
        self.load_arguments(arguments);
        self.wasm.call(&helpers::CONSTRUCT);
        self.take_result(result, 0);
        self.drop_values(count + 2);
        self.push(Value::new(Kind::Any, Place::Local(result)));
    }
}
