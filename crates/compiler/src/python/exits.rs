//! Leaves compiled code after a failure, or for the interpreter to go on.

use super::emitter::{Emitter, Exit, at};
use super::helpers;
use super::layout::thread;
use super::values::Local;
use crate::wasm::{Label, Likelihood};

/// How a run of compiled code on a frame ends. `unit.h` has the same numbers.
#[derive(Clone, Copy)]
pub(super) enum Outcome {
    Failed,
    Stopped,
}

impl Emitter<'_> {
    /// The way out with the stack as it is now. Those that would be alike are shared.
    pub(super) fn exit(&mut self, resumes_at: Option<u32>) -> Label {
        let exit = Exit { stack: self.stack.iter().map(|slot| slot.value).collect(), resumes_at };
        self.exits.iter().find(|(other, _)| *other == exit).map(|(_, label)| *label).unwrap_or_else(|| {
            let label = self.wasm.label();
            self.exits.push((exit, label));
            label
        })
    }

    /// Fails if the `i32` on Wasm's stack is not zero.
    pub(super) fn fail_if(&mut self) {
        let failure = self.exit(None);
        self.rarely_to(failure);
    }

    /// Checks the status that a helper has returned.
    pub(super) fn check_status(&mut self) {
        self.code().i32_eqz();
        self.fail_if();
    }

    /// Checks the word that a helper has returned, and keeps it.
    pub(super) fn check_word(&mut self, word: Local) {
        self.code().local_tee(word);
        self.check_status();
    }

    /// Checks the truth that a helper has returned, and keeps it.
    pub(super) fn check_truth(&mut self, truth: Local) {
        self.code().local_tee(truth).i32_const(0).i32_lt_s();
        self.fail_if();
    }

    /// Lets the collector and signal handlers run, where the interpreter does.
    pub(super) fn handle_events(&mut self) {
        self.constant(self.addresses.thread).i32_load8_u(at(thread::EVENTS));
        self.when(Likelihood::Unlikely, |this| {
            this.prepare_for_helper();
            this.wasm.call(&helpers::HANDLE_EVENTS);
            this.check_status();
        });
    }

    /// Each goes to `leave` with the frame complete and the outcome in `result`.
    pub(super) fn emit_exits(&mut self, leave: Label) {
        for (exit, label) in std::mem::take(&mut self.exits) {
            self.wasm.place(label);
            for (index, value) in exit.stack.iter().enumerate() {
                if let Some(value) = value {
                    self.write_slot(index, *value);
                }
            }
            self.set_stack_pointer(exit.stack.len());
            let outcome = exit.resumes_at.map_or(Outcome::Failed, |offset| {
                self.set_position(offset);
                Outcome::Stopped
            });
            self.set_outcome(outcome);
            self.wasm.jump(leave);
        }
    }

    pub(super) fn set_outcome(&mut self, outcome: Outcome) {
        let result = self.result;
        self.constant(outcome as u32).local_set(result);
    }
}
