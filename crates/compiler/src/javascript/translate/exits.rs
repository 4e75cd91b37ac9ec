//! Leaves to the interpreter.

use wasm_encoder::ValType;

use super::translator::{ENTRY, Exit, FRAME, Reason, Translator, at};
use crate::javascript::helpers;
use crate::javascript::layout::tag;
use crate::javascript::value::{Owner, Place, Value};
use crate::wasm::Label;

/// A bit for each of `values` that `is_marked`.
pub(super) fn mask_of(values: &[Value], is_marked: impl Fn(Value) -> bool) -> i64 {
    values.iter().rev().fold(0, |mask, value| mask << 1 | i64::from(is_marked(*value)))
}

impl Translator<'_> {
    pub(super) fn exit_at(&mut self, position: u32, reason: Reason, stack: Vec<Value>) -> Label {
        let exit = Exit { reason, position, stack };
        let mut of_this_instruction = self.exits.iter().rev().take(2);
        of_this_instruction.find(|(_, other)| *other == exit).map(|(label, _)| *label).unwrap_or_else(|| {
            let label = self.wasm.label();
            self.exits.push((label, exit));
            label
        })
    }

    /// Where to jump for the interpreter to carry out this instruction, which must have had no effect yet.
    pub(super) fn exit(&mut self, reason: Reason) -> Label {
        self.exit_at(self.instruction.position, reason, self.state.stack.clone())
    }

    pub(super) fn leave(&mut self) {
        let exit = self.exit(Reason::Unsupported);
        self.wasm.jump(exit);
    }

    /// For what needs the frame that compiled code makes.
    pub(super) fn leave_if_entered(&mut self) {
        if self.has_entries {
            let exit = self.exit(Reason::Unsupported);
            self.code().local_get(ENTRY);
            self.rarely(exit);
        }
    }

    /// Where to jump after an exception, when the top `gone` values have been taken over.
    pub(super) fn throw_exit(&mut self, gone: usize) -> Label {
        let end = self.start_of_top(gone);
        // The code that threw may have freed such an operand.
        let surviving = |value: &Value| if value.owner == Owner::Shared { Value::UNDEFINED } else { *value };
        let stack = self.state.stack[..end].iter().map(surviving).collect();
        self.exit_at(self.instruction.next_position, Reason::Thrown, stack)
    }

    /// Sets `result` to the value that the runtime has left on Wasm's stack, unless it is an exception.
    pub(super) fn take_result(&mut self, result: u32, gone: usize) {
        let exit = self.throw_exit(gone);
        self.code().local_tee(result).i64_const(32).i64_shr_u().i32_wrap_i64().i32_const(tag::EXCEPTION).i32_eq();
        self.rarely(exit);
    }

    /// The same for a status, which is negative after an exception.
    pub(super) fn check_status(&mut self, gone: usize) {
        let exit = self.throw_exit(gone);
        self.code().i32_const(0).i32_lt_s();
        self.rarely(exit);
    }

    pub(super) fn write_exits(&mut self) {
        let (place, borrowed) = (self.wasm.local(ValType::I32), self.wasm.local(ValType::I64));
        let common = self.wasm.label();
        for (label, Exit { reason, position, stack }) in std::mem::take(&mut self.exits) {
            self.wasm.place(label);
            for (index, value) in stack.iter().enumerate().filter(|(index, value)| value.place != Place::Stack(*index))
            {
                let (base, offset) = self.stack_address(index);
                self.code().local_get(base);
                self.load_boxed_roughly(*value);
                self.code().i64_store(at(offset));
            }
            let packed = position | (stack.len() as u32) << 16 | (reason as u32) << 24;
            self.code().i32_const(packed as i32).local_set(place);
            self.code().i64_const(mask_of(&stack, Value::is_borrowed)).local_set(borrowed);
            self.wasm.jump(common);
        }
        self.wasm.place(common);
        self.store_locals_address();
        self.code().local_get(FRAME).local_get(place).local_get(borrowed);
        self.wasm.call(&helpers::LEAVE);
        self.code().return_();
    }
}
