//! The start and the end of a compiled function.
//!
//! Either the glue gives it a frame, or other compiled code calls it directly and it pushes and pops its own.

use super::emitter::{Emitter, FRAME, FUNCTION, at};
use super::exits::Outcome;
use super::helpers;
use super::layout::{NULL, UNCOUNTED, WORD_BYTES, frame, function, thread};
use super::values::{Hold, Local, Value};
use crate::wasm::{Label, Likelihood};

/// A code unit at which a frame may enter compiled code.
pub(super) struct Entry {
    pub(super) offset: u32,
    pub(super) depth: u32,
    pub(super) label: Label,
}

impl Emitter<'_> {
    /// A direct call goes on to the first instruction.
    pub(super) fn emit_start(&mut self, entries: &[Entry]) {
        let Some(arity) = self.request.direct_arity else { return self.resume(entries) };
        self.get(FUNCTION).i32_eqz();
        self.when(Likelihood::Unlikely, |this| this.resume(entries));
        self.push_frame(arity);
    }

    /// Goes to the frame's instruction, or stops at once if that is no entry.
    fn resume(&mut self, entries: &[Entry]) {
        let code_object = self.code_object;
        self.get(FRAME).i32_load(at(frame::CODE)).i32_const(!UNCOUNTED as i32).i32_and().local_set(code_object);
        for entry in entries {
            self.get(FRAME).i32_load(at(frame::INSTRUCTION));
            self.instruction_address(entry.offset);
            self.code().i32_eq();
            self.when(Likelihood::Unknown, |this| {
                // The collector must not read the stack, whose slots go stale.
                if entry.depth > 0 {
                    this.set_stack_pointer(0);
                }
                this.wasm.jump(entry.label);
            });
        }
        self.constant(Outcome::Stopped as u32).return_();
    }

    fn push_frame(&mut self, arity: u32) {
        let frame_bytes = self.slot_offset(self.request.stack_size as usize);
        self.get(FRAME);
        let arguments = self.keep();
        self.thread_field(thread::STACK_TOP).local_set(FRAME);
        self.check_room(frame_bytes, arguments, arity);
        self.constant(self.addresses.thread).local_get(FRAME).i32_const(frame_bytes as i32).i32_add();
        self.code().i32_store(at(thread::STACK_TOP));
        self.change_recursion_remaining(-1);

        // The function keeps its code alive.
        let (function, code_object) = (Value::Object { word: FUNCTION, hold: Hold::Secure }, self.code_object);
        self.get(FRAME);
        self.field(function, function::CODE).local_tee(code_object);
        self.constant(UNCOUNTED).i32_or().i32_store(at(frame::CODE));
        self.get(FRAME).local_get(FUNCTION).i32_store(at(frame::FUNCTION));
        self.get(FRAME);
        self.pointer(function).i64_load(at(function::GLOBALS)).i64_store(at(frame::GLOBALS));
        self.get(FRAME).i64_const(0).i64_store(at(frame::NAMESPACE));
        self.get(FRAME).i32_const(0).i32_store(at(frame::FLAGS));
        self.set_position(0);
        self.set_stack_pointer(0);
        for index in 0..self.request.variable_count {
            self.get(FRAME);
            if index < arity {
                self.get(arguments).i32_load(at(index * WORD_BYTES));
            } else {
                self.constant(NULL);
            }
            self.code().i32_store(at(Self::variable_offset(index)));
        }
        self.get(FRAME);
        self.thread_field(thread::FRAME).i32_store(at(frame::PREVIOUS));
        self.constant(self.addresses.thread).local_get(FRAME).i32_store(at(thread::FRAME));
    }

    /// Leaves the call to the glue if the frame does not fit or is too deep.
    fn check_room(&mut self, frame_bytes: u32, arguments: Local, arity: u32) {
        let (no_room, room) = (self.wasm.label(), self.wasm.label());
        self.get(FRAME).i32_const(frame_bytes as i32).i32_add();
        self.thread_field(thread::STACK_LIMIT).i32_ge_u();
        self.rarely_to(no_room);
        self.thread_field(thread::RECURSION_REMAINING).i32_const(0).i32_le_s();
        self.rarely_to(no_room);
        self.thread_field(thread::RECURSION_LIMIT);
        self.thread_field(thread::RECURSION_REMAINING).i32_sub();
        self.constant(self.addresses.max_compiled_depth).i32_load(at(0)).i32_lt_s();
        self.wasm.jump_if(room, Likelihood::Likely);
        self.wasm.place(no_room);
        self.get(FUNCTION).local_get(arguments).i32_const(arity as i32);
        self.wasm.call(&helpers::CALL_WITHOUT_ROOM);
        self.code().return_();
        self.wasm.place(room);
    }

    fn change_recursion_remaining(&mut self, change: i32) {
        self.constant(self.addresses.thread);
        self.thread_field(thread::RECURSION_REMAINING).i32_const(change).i32_add();
        self.code().i32_store(at(thread::RECURSION_REMAINING));
    }

    pub(super) fn return_to(&mut self, end: Label) {
        let value = self.pop();
        let value = self.owned(value);
        let result = self.result;
        self.word(value).local_set(result);
        self.note_position();
        self.wasm.jump(end);
    }

    /// The code at `end` returns the word in `result`.
    pub(super) fn emit_end(&mut self, end: Label) {
        let (result, leave) = (self.result, self.wasm.label());
        self.stack.clear();
        self.begin_instruction(0);
        self.wasm.place(end);
        if self.request.direct_arity.is_some() {
            let by_glue = self.wasm.label();
            self.get(FUNCTION).i32_eqz();
            self.wasm.jump_if(by_glue, Likelihood::Unknown);
            self.get(FRAME).i32_load(at(frame::OBJECT));
            self.wasm.jump_if(by_glue, Likelihood::Unknown);
            self.pop_frame();
            self.get(result).return_();
            self.wasm.place(by_glue);
        }
        self.write_slot(0, Value::Object { word: result, hold: Hold::Secure });
        self.set_stack_pointer(1);
        self.set_outcome(Outcome::Stopped);
        self.wasm.jump(leave);

        self.emit_exits(leave);
        self.wasm.place(leave);
        self.get(FUNCTION);
        self.when(Likelihood::Unknown, |this| {
            this.get(FRAME).local_get(result);
            this.wasm.call(&helpers::FINISH_FRAME);
            this.code().return_();
        });
        self.get(result).return_();
    }

    /// In the interpreter's order, which finalizers can see.
    fn pop_frame(&mut self) {
        self.change_recursion_remaining(1);
        self.constant(self.addresses.thread)
            .local_get(FRAME)
            .i32_load(at(frame::PREVIOUS))
            .i32_store(at(thread::FRAME));
        let variables = (0..self.request.variable_count).rev().map(Self::variable_offset);
        for offset in variables.chain([frame::FUNCTION]) {
            self.begin_instruction(0);
            self.get(FRAME).i32_load(at(offset));
            let word = self.keep();
            self.get(word).i32_const(UNCOUNTED as i32).i32_and().i32_eqz();
            self.when(Likelihood::Unknown, |this| {
                this.count_down(word, |this, word| {
                    this.get(word);
                    this.wasm.call(&helpers::RELEASE);
                });
            });
        }
        self.constant(self.addresses.thread).local_get(FRAME).i32_store(at(thread::STACK_TOP));
    }
}
