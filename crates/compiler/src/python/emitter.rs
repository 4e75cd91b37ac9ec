//! The state of a translation, and the smallest steps of which the other modules build their code.

use wasm_encoder::{BlockType, InstructionSink, MemArg, ValType};

use super::helpers::RUN_PARAMS;
use super::layout::{UNCOUNTED, WORD_BYTES, code, frame, object, unit};
use super::request::{Addresses, Request};
use super::values::{Guess, Hold, Local, Slot, Value};
use crate::wasm::{Builder, Label, Likelihood};

/// The parameters. In a direct call, `FRAME` starts as the address of the arguments. Otherwise `FUNCTION` is 0.
pub(super) const UNIT: Local = 0;
pub(super) const FRAME: Local = 1;
pub(super) const FUNCTION: Local = 2;

/// A way out of compiled code, which first writes `stack` to the frame.
#[derive(PartialEq)]
pub(super) struct Exit {
    pub(super) stack: Vec<Option<Value>>,
    /// The code unit at which the interpreter goes on, or `None` after a failure.
    pub(super) resumes_at: Option<u32>,
}

pub(super) struct Emitter<'a> {
    pub(super) wasm: Builder,
    pub(super) request: &'a Request<'a>,
    pub(super) addresses: &'a Addresses,
    /// Holds the address of the code object.
    pub(super) code_object: Local,
    /// Holds the word that the function returns, or the outcome of an exit.
    pub(super) result: Local,
    pub(super) stack: Vec<Slot>,
    /// The code unit of the current instruction.
    pub(super) offset: u32,
    pub(super) exits: Vec<(Exit, Label)>,
    /// Locals are used again, since Cranelift's work grows with their number.
    temporaries: Vec<(Local, ValType)>,
    busy: Vec<Local>,
}

pub(super) fn at(offset: u32) -> MemArg {
    MemArg { offset: offset.into(), align: 0, memory_index: 0 }
}

impl<'a> Emitter<'a> {
    pub(super) fn new(request: &'a Request) -> Self {
        let mut wasm = Builder::new(RUN_PARAMS, &[ValType::I32]);
        Self {
            code_object: wasm.local(ValType::I32),
            result: wasm.local(ValType::I32),
            wasm,
            request,
            addresses: &request.addresses,
            stack: Vec::new(),
            offset: 0,
            exits: Vec::new(),
            temporaries: Vec::new(),
            busy: Vec::new(),
        }
    }

    pub(super) fn begin_instruction(&mut self, offset: u32) {
        self.offset = offset;
        self.busy = self.stack.iter().filter_map(|slot| slot.value).flat_map(Value::locals).collect();
    }

    /// A local that is free until the end of the instruction, and then for as long as a value on the stack has it.
    pub(super) fn temporary(&mut self, ty: ValType) -> Local {
        let free = self.temporaries.iter().find(|(local, other)| *other == ty && !self.busy.contains(local));
        let local = free.map(|(local, _)| *local).unwrap_or_else(|| {
            let local = self.wasm.local(ty);
            self.temporaries.push((local, ty));
            local
        });
        self.busy.push(local);
        local
    }

    /// Moves the `i32` on Wasm's stack to a temporary.
    pub(super) fn keep(&mut self) -> Local {
        let local = self.temporary(ValType::I32);
        self.code().local_set(local);
        local
    }

    pub(super) fn code(&mut self) -> InstructionSink<'_> {
        self.wasm.code()
    }

    pub(super) fn constant(&mut self, bits: u32) -> InstructionSink<'_> {
        self.code().i32_const(bits as i32);
        self.code()
    }

    pub(super) fn get(&mut self, local: Local) -> InstructionSink<'_> {
        self.code().local_get(local);
        self.code()
    }

    /// Emits `body` for when the `i32` on Wasm's stack is not zero.
    pub(super) fn when(&mut self, likelihood: Likelihood, body: impl FnOnce(&mut Self)) {
        self.wasm.if_(likelihood, BlockType::Empty);
        body(self);
        self.wasm.end_if();
    }

    pub(super) fn either(
        &mut self,
        likelihood: Likelihood,
        then: impl FnOnce(&mut Self),
        other: impl FnOnce(&mut Self),
    ) {
        self.when(likelihood, |this| {
            then(this);
            this.wasm.else_();
            other(this);
        });
    }

    pub(super) fn rarely_to(&mut self, label: Label) {
        self.wasm.jump_if(label, Likelihood::Unlikely);
    }

    pub(super) fn push(&mut self, value: Value) {
        self.push_guessed(value, Guess::Unknown);
    }

    pub(super) fn push_guessed(&mut self, value: Value, guess: Guess) {
        self.stack.push(Slot { value: Some(value), guess });
    }

    /// `flow` has checked that every instruction finds its operands.
    pub(super) fn pop(&mut self) -> Value {
        let value = self.peek(1);
        self.stack.pop();
        value
    }

    /// The index of the slot `depth` from the top, which is 1.
    pub(super) fn index(&self, depth: u32) -> usize {
        self.stack.len().saturating_sub(depth as usize)
    }

    pub(super) fn guess(&self, depth: u32) -> Guess {
        self.stack.get(self.index(depth)).map_or(Guess::Unknown, |slot| slot.guess)
    }

    /// A value that is in the frame is read, and stays there too.
    pub(super) fn peek(&mut self, depth: u32) -> Value {
        let index = self.index(depth);
        self.stack.get(index).and_then(|slot| slot.value).unwrap_or_else(|| {
            self.load_slot(index);
            Value::Object { word: self.keep(), hold: Hold::Secure }
        })
    }

    pub(super) fn replace(&mut self, index: usize, value: Option<Value>) {
        if let Some(slot) = self.stack.get_mut(index) {
            slot.value = value;
        }
    }

    pub(super) fn variable_offset(index: u32) -> u32 {
        frame::VARIABLES + index * WORD_BYTES
    }

    pub(super) fn slot_offset(&self, index: usize) -> u32 {
        Self::variable_offset(self.request.variable_count + index as u32)
    }

    pub(super) fn load_slot(&mut self, index: usize) {
        let offset = self.slot_offset(index);
        self.get(FRAME).i32_load(at(offset));
    }

    pub(super) fn slot_address(&mut self, index: usize) {
        let offset = self.slot_offset(index);
        self.get(FRAME).i32_const(offset as i32).i32_add();
    }

    pub(super) fn set_stack_pointer(&mut self, depth: usize) {
        self.get(FRAME);
        self.slot_address(depth);
        self.code().i32_store(at(frame::STACK_POINTER));
    }

    pub(super) fn instruction_address(&mut self, offset: u32) {
        self.get(self.code_object).i32_const((code::INSTRUCTIONS + offset * code::UNIT_BYTES) as i32).i32_add();
    }

    pub(super) fn set_position(&mut self, offset: u32) {
        self.get(FRAME);
        self.instruction_address(offset);
        self.code().i32_store(at(frame::INSTRUCTION));
    }

    /// Notes the current instruction in the frame, for tracebacks and for helpers.
    pub(super) fn note_position(&mut self) {
        self.set_position(self.offset);
    }

    pub(super) fn site_address(&mut self) {
        let offset = unit::SITES + self.offset * WORD_BYTES;
        self.get(UNIT).i32_const(offset as i32).i32_add();
    }

    pub(super) fn site_field(&mut self, field: u32) -> InstructionSink<'_> {
        let offset = unit::SITES + self.offset * WORD_BYTES + field;
        self.get(UNIT).i32_load(at(offset));
        self.code()
    }

    pub(super) fn thread_field(&mut self, field: u32) -> InstructionSink<'_> {
        self.constant(self.addresses.thread).i32_load(at(field));
        self.code()
    }

    pub(super) fn word(&mut self, value: Value) -> InstructionSink<'_> {
        match value {
            Value::Fixed { word, .. } => self.constant(word),
            Value::Constant { offset, .. } => {
                self.get(UNIT).i32_load(at(unit::SITES + offset * WORD_BYTES));
                self.code()
            }
            Value::Truth(truth) => {
                self.constant(self.addresses.true_ | UNCOUNTED);
                self.constant(self.addresses.false_ | UNCOUNTED).local_get(truth).select();
                self.code()
            }
            Value::Object { word, .. } => self.get(word),
            Value::Computed(computed) => self.get(computed.word),
        }
    }

    /// The address of a value that is no unboxed number.
    pub(super) fn pointer(&mut self, value: Value) -> InstructionSink<'_> {
        self.word(value).i32_const(!UNCOUNTED as i32).i32_and();
        self.code()
    }

    /// Pushes a base, and gives the operand with which a load or store reaches the field at `offset`, which is not 0.
    pub(super) fn base(&mut self, value: Value, offset: u32) -> MemArg {
        if value.is_uncounted() {
            self.word(value);
            at(offset - UNCOUNTED)
        } else {
            self.pointer(value);
            at(offset)
        }
    }

    pub(super) fn field(&mut self, value: Value, offset: u32) -> InstructionSink<'_> {
        let place = self.base(value, offset);
        self.code().i32_load(place);
        self.code()
    }

    pub(super) fn lacks_type(&mut self, value: Value, ty: u32) {
        self.field(value, object::TYPE).i32_const(ty as i32).i32_ne();
    }

    /// Makes a word without a reference from the address on Wasm's stack.
    pub(super) fn borrow_into(&mut self, word: Local) {
        self.constant(UNCOUNTED).i32_or().local_set(word);
    }
}
