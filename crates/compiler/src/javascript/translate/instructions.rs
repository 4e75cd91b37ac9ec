//! Goes through the blocks and their instructions.

use wasm_encoder::ValType;

use super::stack::MAX_DEPTH;
use super::translator::{Reason, Translator};
use crate::javascript::blocks::target_of;
use crate::javascript::helpers;
use crate::javascript::layout::{boxed, tag, tag_of};
use crate::javascript::operation::{Check, Operation, Scope};
use crate::javascript::operators::Operator;
use crate::javascript::request::{MALFORMED, TOO_LARGE};
use crate::javascript::value::{Hint, Place, Value};
use crate::refusal::Refusal;
use crate::wasm::Likelihood;

impl Translator<'_> {
    /// With `only_loops`, the other blocks leave at once.
    pub(super) fn function_body(&mut self, only_loops: bool) -> Result<(), Refusal> {
        self.prologue();
        for (index, block) in self.blocks.0.iter().enumerate() {
            if !self.start_block(index) {
                continue;
            }
            if only_loops && self.blocks.loop_around(index).is_none() {
                self.instruction.position = block.position;
                self.leave();
                continue;
            }
            self.rest = block.instructions;
            while let Some(instruction) = self.rest.split_off_first() {
                self.instruction = *instruction;
                self.prepare_operands();
                self.operation();
                if self.depth() > MAX_DEPTH {
                    return Err(TOO_LARGE);
                }
            }
            if let Some(last) = block.instructions.last().filter(|last| last.operation.goes_on()) {
                self.jump(last.next_position);
            }
        }
        if self.is_malformed { Err(MALFORMED) } else { Ok(()) }
    }

    fn prepare_operands(&mut self) {
        use Operation::*;
        let local_of = |value: &Value| if let Place::Local(local) = value.place { Some(local) } else { None };
        self.busy_temporaries = self.state.stack.iter().filter_map(local_of).collect();
        let count = self.instruction.pops;
        let start = self.start_of_top(count);
        let are_numbers = self.state.stack[start..].iter().all(|value| value.kind.is_number());
        match self.instruction.operation {
            Nothing | PushInteger | PushConstant | PushString | PushBool(_) | PushNull | PushUndefined | PushThis
            | Get(..) | GetFirstTwoLocals | Shuffle(..) | Jump => {}
            Calculate(_) | Compare { .. } if are_numbers => self.fetch(count),
            Call { .. } | Construct | StartIteration | NextValue | CloseIteration | Delegate | DelegateInOwnFrame => {
                self.own_shared(0);
            }
            _ => {
                self.own_shared(count);
                self.fetch(count);
            }
        }
    }

    fn operation(&mut self) {
        let instruction = self.instruction;
        // No index or count is larger.
        let index = usize::from(instruction.operand as u16);
        match instruction.operation {
            Operation::Nothing | Operation::Refuse => {}
            Operation::PushInteger => self.push(Value::integer(instruction.operand as i32)),
            Operation::PushConstant => self.push_constant(instruction.operand),
            Operation::PushString => self.push_constant(boxed(tag::STRING, 0)),
            Operation::PushBool(truth) => self.push(Value::constant(boxed(tag::BOOL, truth.into()))),
            Operation::PushNull => self.push(Value::NULL),
            Operation::PushUndefined => self.push(Value::UNDEFINED),
            Operation::PushObject => self.new_object(),
            Operation::PushThis => self.push_this(),
            Operation::Shuffle(taken, pushed) => self.shuffle(taken, pushed),

            Operation::Get(scope, check) => self.get_variable(scope, index, check),
            Operation::GetFirstTwoLocals => {
                (0..2).for_each(|index| self.get_variable(Scope::Local, index, Check::None))
            }
            Operation::Put(scope, check) => _ = self.put_variable(scope, index, check),
            Operation::Set(scope) => {
                let value = self.put_variable(scope, index, Check::None);
                self.push(value);
            }
            Operation::Uninitialize => {
                self.push(Value::UNINITIALIZED);
                self.put_variable(Scope::Local, index, Check::None);
            }
            Operation::UpdateLocal(operator) => self.update_local(operator, index),
            Operation::GetGlobal { must_exist } => self.get_global(must_exist),

            Operation::Calculate(operator) => self.calculate(operator, self.state.stack.clone()),
            Operation::Postfix(operator) => {
                self.calculate(Operator::ToNumeric, self.state.stack.clone());
                let before = self.state.stack.clone();
                self.shuffle(1, &[0, 0]);
                self.calculate(operator, before);
            }
            Operation::Compare { relation, is_negated } => self.compare(relation, is_negated),
            Operation::LogicalNot => self.logical_not(),
            Operation::IsNull => self.test_tags(tag::NULL, tag::NULL),
            Operation::IsUndefined => self.test_tags(tag::UNDEFINED, tag::UNDEFINED),
            Operation::IsNullish => self.test_tags(tag::NULL, tag::UNDEFINED),

            Operation::GetField { keeps_object } => self.get_field(keeps_object),
            Operation::GetLength => self.get_length(),
            Operation::PutField => self.put_field(),
            Operation::DefineField => self.define_field(),
            Operation::GetPrivate => self.get_private(),
            Operation::PutPrivate => self.put_private(),
            Operation::GetElement { keeps_object } => self.get_element(keeps_object),
            Operation::PutElement => self.put_element(),
            Operation::CheckKey => self.check_key(),

            Operation::Call { is_method, is_tail: false } => self.call(index, is_method),
            Operation::Call { is_method, is_tail: true } => {
                self.leave_if_entered();
                self.call(index, is_method);
                self.epilogue();
            }
            Operation::Construct => self.construct(index),
            Operation::CheckConstructor => self.check_constructor(),
            Operation::Return => {
                self.leave_if_entered();
                self.epilogue();
            }
            Operation::ReturnUndefined => {
                self.leave_if_entered();
                self.push(Value::UNDEFINED);
                self.epilogue();
            }

            Operation::Jump => self.jump(target_of(&instruction)),
            Operation::JumpIf(truth) => self.jump_if(truth),
            Operation::Catch => {
                self.reach_with_one_more(target_of(&instruction));
                self.push(Value::constant(boxed(tag::CATCH, target_of(&instruction))));
            }
            Operation::LeaveCatch => self.leave_catch(),
            Operation::StartIteration => self.start_iteration(),
            Operation::StartAsyncIteration => {
                self.leave();
                self.push_iteration();
            }
            Operation::NextValue => self.next_value(index),
            Operation::CloseIteration => self.close_iteration(),

            Operation::Delegate => self.delegate(),
            Operation::DelegateInOwnFrame => {
                self.leave_if_entered();
                self.delegate();
            }
            // What follows these is translated too, for the loops that it leads to.
            Operation::Finally => {
                self.leave();
                self.reach_with_one_more(target_of(&instruction));
            }
            Operation::Suspend | Operation::End => {
                self.leave();
                self.replace_operands();
            }
        }
    }

    fn push_constant(&mut self, bits: i64) {
        let tag = tag_of(bits);
        self.push(if (tag::FIRST..=tag::OBJECT).contains(&tag) {
            let hint = if tag == tag::STRING { Hint::String } else { Hint::None };
            Value::lasting(Place::Code(self.site_offset(self.layout.site_constant)), hint)
        } else {
            Value::constant(bits)
        });
    }

    fn leave_catch(&mut self) {
        let value = self.pop();
        let catch = self.state.stack.iter().rposition(|value| value.is_catch());
        self.is_malformed |= catch.is_none();
        self.drop_values(self.depth() - catch.unwrap_or(0));
        self.push(value);
    }

    /// For an instruction that works on the stack in memory. Such a one leaves the marks of `for-of` as they are.
    fn replace_operands(&mut self) {
        let start = self.start_of_top(self.instruction.pops);
        let old = self.state.stack.split_off(start);
        for index in 0..self.instruction.pushes.min(MAX_DEPTH + 1) {
            match old.get(index).filter(|value| value.is_catch()) {
                Some(mark) => self.push(*mark),
                None => self.push_from_memory(1),
            }
        }
    }

    fn delegate(&mut self) {
        self.spill_top(self.depth());
        self.note_position();
        self.load_bytecode_address(self.instruction.position);
        self.load_stack_address(self.depth());
        self.wasm.call(&helpers::EXECUTE);
        let reason = self.save(ValType::I32);
        self.code().local_get(reason);
        self.when(Likelihood::Unlikely, |this| {
            let thrown = this.throw_exit(0);
            this.code().local_get(reason).i32_const(Reason::Thrown as i32).i32_eq();
            this.rarely(thrown);
            this.leave();
        });
        self.replace_operands();
    }
}
