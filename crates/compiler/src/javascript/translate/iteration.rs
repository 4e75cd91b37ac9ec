//! `for-of` and array patterns. The glue's `iteration.h` describes the three values that they keep on the stack.

use wasm_encoder::ValType;

use super::translator::{Translator, at};
use crate::javascript::helpers;
use crate::javascript::layout::{VALUE_BYTES, boxed, tag};
use crate::javascript::value::{Kind, Place, Value};
use crate::wasm::{Helper, Label, Likelihood};

const ITERATION_DEPTH: usize = 3;
const FIRST_CURSOR: Value = Value::UNINITIALIZED;

impl Translator<'_> {
    /// Has the runtime work on the iteration in memory. After an exception, only its first value is left.
    fn call_on_iteration(&mut self, helper: &Helper, start: usize) {
        self.note_position();
        self.load_site();
        self.load_stack_address(start);
        self.wasm.call(helper);
        self.check_status(self.depth().saturating_sub(start + 1));
    }

    /// Jumps to `other` unless the address on Wasm's stack holds this built-in.
    fn expect_builtin_at(&mut self, name: &str, other: Label) {
        self.code().i64_load(at(0));
        self.load_boxed(self.builtin_named(name));
        self.code().i64_ne();
        self.rarely(other);
    }

    pub(super) fn start_iteration(&mut self) {
        let (layout, start, iterable) = (self.layout, self.start_of_top(1), self.peek(0));
        self.spill(start);
        let with_cursor = |this: &mut Self, other| {
            this.expect_tag(iterable, tag::OBJECT, other);
            this.load_is_other_class(iterable, layout.class_array);
            this.rarely(other);
            this.load_has_other_shape(iterable, layout.site_shape_id);
            this.rarely(other);
            this.load_site_field(layout.site_offset);
            this.expect_builtin_at("values", other);
            this.load_site_field(layout.site_address);
            this.expect_builtin_at("next", other);
            this.store_in_stack(start + 1, FIRST_CURSOR);
        };
        self.attempt(with_cursor, |this| this.call_on_iteration(&helpers::START_ITERATION, start));
        self.push_iteration();
    }

    /// Replaces the iterable by the iteration that is in memory.
    pub(super) fn push_iteration(&mut self) {
        self.forget(1);
        self.push_from_memory(2);
        self.push(Value::constant(boxed(tag::CATCH, 0)));
    }

    pub(super) fn close_iteration(&mut self) {
        self.forget(1);
        let start = self.start_of_top(2);
        self.spill_top(2);
        let (array, cursor) = (self.peek(1), self.peek(0));
        let with_cursor = |this: &mut Self, other| {
            this.expect_tag(cursor, tag::UNINITIALIZED, other);
            this.load_site_field(this.layout.site_shape_id);
            this.rarely(other);
            this.release(array);
        };
        // A loop that has run to its end has nothing left.
        self.load_tag(array);
        self.code().i32_const(tag::UNDEFINED).i32_ne();
        self.load_is_counted(cursor);
        self.code().i32_or();
        self.when(Likelihood::Unknown, |this| {
            this.attempt(with_cursor, |this| this.call_on_iteration(&helpers::CLOSE_ITERATION, start));
        });
        self.forget(2);
    }

    /// Pushes the value, and whether there was none. `above` values lie on the iteration.
    pub(super) fn next_value(&mut self, above: usize) {
        let start = self.start_of_top(ITERATION_DEPTH + above);
        (start..start + 2).for_each(|index| self.spill(index));
        let (array_address, (base, cursor_offset)) = (self.stack_address(start), self.stack_address(start + 1));
        let (outcome, result, slow) = (self.outcome(false), self.temporary(ValType::I64), self.wasm.label());
        let value = Value::new(Kind::Any, Place::Local(result));

        let cursor = self.read_at((base, cursor_offset));
        self.expect_tag(cursor, tag::UNINITIALIZED, slow);
        self.load_payload(cursor);
        let (index, array) = (self.save(ValType::I32), self.read_at(array_address));
        self.load_item_address(array, index, VALUE_BYTES, slow);
        self.read_owned(result);
        self.code().local_get(base);
        self.load_boxed(cursor);
        self.code().i64_const(1).i64_add().i64_store(at(cursor_offset));
        self.answer_with(outcome, false);

        self.wasm.place(slow);
        self.note_position();
        self.load_stack_address(start);
        self.load_stack_address(self.depth());
        self.wasm.call(&helpers::NEXT_VALUE);
        self.take_result(result, 0);
        self.load_is_uninitialized(value);
        self.when(Likelihood::Unlikely, |this| {
            this.load_boxed(Value::UNDEFINED);
            this.code().local_set(result);
            this.answer_with(outcome, true);
        });
        self.answer_with(outcome, false);
        self.push(value);
        self.conclude(outcome);
    }
}
