//! The state of one pass over a function, and the addresses that all of its code needs.

use std::collections::{BTreeMap, BTreeSet};

use wasm_encoder::{BlockType, InstructionSink, MemArg, ValType};

use crate::javascript::blocks::Blocks;
use crate::javascript::helpers::RUN_PARAMETERS;
use crate::javascript::layout::{Layout, VALUE_BYTES};
use crate::javascript::operation::Operation;
use crate::javascript::request::{Function, Instruction};
use crate::javascript::state::State;
use crate::javascript::value::{Kind, Value};
use crate::wasm::{Builder, Label, Likelihood};

/// The parameters of the function.
pub(super) const FRAME: u32 = 0;
pub(super) const CODE: u32 = 1;
pub(super) const ARGUMENTS: u32 = 2;
pub(super) const ENTRY: u32 = 3;

/// As the glue's `Exit`.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Reason {
    Thrown = 1,
    Unsupported,
    WrongGuess,
    NoEntry,
    WrongEntry,
}

/// A way out to the interpreter. Its code comes after all the blocks.
#[derive(PartialEq)]
pub(super) struct Exit {
    pub(super) reason: Reason,
    pub(super) position: u32,
    pub(super) stack: Vec<Value>,
}

/// What the passes so far have learnt.
pub(super) struct Knowledge {
    /// At the start of each block that is reached.
    pub(super) states: Vec<Option<State>>,
    pub(super) has_changed: bool,
    /// For the head of a loop and a variable, whether every jump back in the last pass had a float there.
    pub(super) loops_as_float: BTreeMap<(usize, usize), bool>,
    /// Those of them that are taken to be numbers already when their loop starts.
    pub(super) guessed_floats: BTreeSet<(usize, usize)>,
}

impl Knowledge {
    pub(super) fn new(blocks: &Blocks) -> Self {
        let states = vec![None; blocks.0.len()];
        Self { states, has_changed: false, loops_as_float: BTreeMap::new(), guessed_floats: BTreeSet::new() }
    }

    /// Once, starts over if that would spare a variable from being boxed in each round. Tells whether it has.
    pub(super) fn guess_floats(&mut self) -> bool {
        if !self.guessed_floats.is_empty() {
            return false;
        }
        let kind =
            |block: usize, variable: usize| Some(self.states.get(block)?.as_ref()?.variables.get(variable)?.kind);
        let floats = self.loops_as_float.iter().filter(|(_, is_float)| **is_float).map(|(key, _)| *key);
        self.guessed_floats = floats.filter(|(block, variable)| kind(*block, *variable) == Some(Kind::Any)).collect();
        let has_guessed = !self.guessed_floats.is_empty();
        if has_guessed {
            self.states.fill(None);
        }
        has_guessed
    }
}

/// What a lasting Wasm local is for.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Role {
    /// The addresses of the frame's local variables, and of the references to outer ones.
    Locals,
    References,
    /// The unboxed copy of a variable.
    Variable(usize),
    /// The value at this depth of the stack, where paths meet.
    Joined(usize),
}

pub(super) struct Translator<'a> {
    pub(super) function: &'a Function<'a>,
    pub(super) layout: Layout,
    pub(super) blocks: &'a Blocks<'a>,
    pub(super) knowledge: &'a mut Knowledge,
    pub(super) wasm: Builder,
    /// One for each block.
    pub(super) labels: Vec<Label>,
    pub(super) exits: Vec<(Label, Exit)>,
    /// Whether the interpreter may have entered, with a frame of its own.
    pub(super) has_entries: bool,

    /// `None` before the first block.
    pub(super) block: Option<usize>,
    pub(super) instruction: Instruction,
    /// The instructions of the block that follow.
    pub(super) rest: &'a [Instruction],
    pub(super) state: State,
    /// Set while a rare path on values that are known to be numbers is written.
    pub(super) avoids_branches: bool,
    /// Set where the bytecode makes no sense. The pass goes on, and its result is thrown away.
    pub(super) is_malformed: bool,

    lasting_locals: BTreeMap<(Role, ValType), u32>,
    /// They are used again, as Cranelift needs memory for each local in each of its blocks.
    temporaries: Vec<(ValType, u32)>,
    pub(super) busy_temporaries: Vec<u32>,
}

pub(super) fn at(offset: u32) -> MemArg {
    MemArg { offset: offset.into(), align: 0, memory_index: 0 }
}

/// The offset of the item at `index` of an array at `start`.
pub(super) fn item_offset(start: u32, index: usize, item_bytes: u32) -> u32 {
    start.wrapping_add((index as u32).wrapping_mul(item_bytes))
}

impl<'a> Translator<'a> {
    pub(super) fn new(function: &'a Function, blocks: &'a Blocks, knowledge: &'a mut Knowledge) -> Self {
        let mut wasm = Builder::new(&RUN_PARAMETERS, &[ValType::I64]);
        knowledge.loops_as_float.clear();
        let operation = Operation::Nothing;
        Self {
            function,
            layout: function.layout,
            blocks,
            knowledge,
            labels: blocks.0.iter().map(|_| wasm.label()).collect(),
            wasm,
            exits: Vec::new(),
            has_entries: blocks.has_entries(),
            block: None,
            instruction: Instruction {
                operation,
                position: 0,
                next_position: 0,
                pops: 0,
                pushes: 0,
                site: 0,
                operand: 0,
            },
            rest: &[],
            state: State::default(),
            avoids_branches: false,
            is_malformed: false,
            lasting_locals: BTreeMap::new(),
            temporaries: Vec::new(),
            busy_temporaries: Vec::new(),
        }
    }

    pub(super) fn code(&mut self) -> InstructionSink<'_> {
        self.wasm.code()
    }

    pub(super) fn local(&mut self, role: Role, ty: ValType) -> u32 {
        *self.lasting_locals.entry((role, ty)).or_insert_with(|| self.wasm.local(ty))
    }

    /// A local that is free until this instruction ends, and for as long after that as a value on the stack is in it.
    pub(super) fn temporary(&mut self, ty: ValType) -> u32 {
        let is_free = |(its_type, local): &&(ValType, u32)| *its_type == ty && !self.busy_temporaries.contains(local);
        let local = self.temporaries.iter().find(is_free).map(|(_, local)| *local).unwrap_or_else(|| {
            let local = self.wasm.local(ty);
            self.temporaries.push((ty, local));
            local
        });
        self.busy_temporaries.push(local);
        local
    }

    /// Moves what is on Wasm's stack to a temporary.
    pub(super) fn save(&mut self, ty: ValType) -> u32 {
        let local = self.temporary(ty);
        self.code().local_set(local);
        local
    }

    /// Jumps if the condition on Wasm's stack holds, which it seldom does.
    pub(super) fn rarely(&mut self, label: Label) {
        self.wasm.jump_if(label, Likelihood::Unlikely);
    }

    /// Runs `body` if the condition on Wasm's stack holds.
    pub(super) fn when(&mut self, likelihood: Likelihood, body: impl FnOnce(&mut Self)) {
        self.wasm.if_(likelihood, BlockType::Empty);
        body(self);
        self.wasm.end_if();
    }

    /// Runs `fast`, which may jump to its label, and there `slow`.
    pub(super) fn attempt(&mut self, fast: impl FnOnce(&mut Self, Label), slow: impl FnOnce(&mut Self)) {
        let (otherwise, done) = (self.wasm.label(), self.wasm.label());
        fast(self, otherwise);
        self.wasm.jump(done);
        self.wasm.place(otherwise);
        slow(self);
        self.wasm.place(done);
    }

    /// The local and the offset that make the address of a local variable. The stack comes after the last.
    pub(super) fn local_address(&mut self, index: usize) -> (u32, u32) {
        if self.has_entries {
            (self.local(Role::Locals, ValType::I32), item_offset(0, index, VALUE_BYTES))
        } else {
            (FRAME, item_offset(self.layout.frame_header, index, VALUE_BYTES))
        }
    }

    pub(super) fn stack_address(&mut self, index: usize) -> (u32, u32) {
        self.local_address(self.function.local_count() + index)
    }

    pub(super) fn load_address(&mut self, (base, offset): (u32, u32)) {
        self.code().local_get(base).i32_const(offset as i32).i32_add();
    }

    pub(super) fn load_stack_address(&mut self, index: usize) {
        let address = self.stack_address(index);
        self.load_address(address);
    }

    /// The offset in the function's `Code` of a field of this instruction's site.
    pub(super) fn site_offset(&self, field: u32) -> u32 {
        item_offset(self.layout.code_sites, self.instruction.site as usize, self.layout.site_size).wrapping_add(field)
    }

    pub(super) fn load_site(&mut self) {
        self.load_address((CODE, self.site_offset(0)));
    }

    pub(super) fn load_site_field(&mut self, field: u32) {
        let offset = self.site_offset(field);
        self.code().local_get(CODE).i32_load(at(offset));
    }

    pub(super) fn load_bytecode_address(&mut self, position: u32) {
        let bytecode = self.layout.code_bytecode;
        self.code().local_get(CODE).i32_load(at(bytecode)).i32_const(position as i32).i32_add();
    }

    /// Stack traces read the line from the byte before this position.
    pub(super) fn store_position(&mut self, position: u32) {
        let field = self.layout.frame_position;
        self.code().local_get(FRAME);
        self.load_bytecode_address(position);
        self.code().i32_store(at(field));
    }

    /// This comes before anything that may run other code.
    pub(super) fn note_position(&mut self) {
        self.store_position(self.instruction.next_position);
    }
}
