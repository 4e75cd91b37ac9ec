//! Arguments, local variables and those of enclosing functions.

use wasm_encoder::ValType;

use super::translator::{ARGUMENTS, FRAME, Reason, Role, Translator, at, item_offset};
use crate::javascript::layout::{POINTER_BYTES, VALUE_BYTES, tag};
use crate::javascript::operation::{Check, Operation, Scope};
use crate::javascript::operators::Operator;
use crate::javascript::request::Instruction;
use crate::javascript::state::Variable;
use crate::javascript::value::{Hint, Kind, Owner, Value};

impl Translator<'_> {
    /// Its index among the arguments and local variables, unless closures can reach it.
    fn private_index(&mut self, scope: Scope, operand: usize) -> Option<usize> {
        let index = match scope {
            Scope::Argument => operand,
            Scope::Local => self.function.argument_count + operand,
            Scope::Outer => return None,
        };
        self.is_malformed |= index >= self.function.is_captured.len();
        self.function.is_captured.get(index).is_some_and(|is_captured| !is_captured).then_some(index)
    }

    pub(super) fn variable_address(&mut self, index: usize) -> (u32, u32) {
        match index.checked_sub(self.function.argument_count) {
            Some(local) => self.local_address(local),
            None => (ARGUMENTS, item_offset(0, index, VALUE_BYTES)),
        }
    }

    fn address_in(&mut self, scope: Scope, operand: usize) -> (u32, u32) {
        match scope {
            Scope::Argument => self.variable_address(operand),
            Scope::Local => self.local_address(operand),
            Scope::Outer => {
                let (references, field) = (self.local(Role::References, ValType::I32), self.layout.reference_address);
                self.code().local_get(references).i32_load(at(item_offset(0, operand, POINTER_BYTES)));
                self.code().i32_load(at(field));
                (self.save(ValType::I32), 0)
            }
        }
    }

    pub(super) fn read_at(&mut self, (base, offset): (u32, u32)) -> Value {
        self.code().local_get(base).i64_load(at(offset));
        self.result(Kind::Any)
    }

    /// Stores `value`, which has its own reference, and frees what was there.
    pub(super) fn replace_at(&mut self, (base, offset): (u32, u32), value: Value) {
        let old = self.read_at((base, offset));
        self.code().local_get(base);
        self.load_boxed(value);
        self.code().i64_store(at(offset));
        self.release(old);
    }

    pub(super) fn read_boxed(&mut self, index: usize) -> Value {
        let address = self.variable_address(index);
        self.read_at(address)
    }

    pub(super) fn read_variable(&mut self, index: usize) -> Value {
        let kind = self.state.variables[index].kind;
        if kind.is_boxed() {
            return Value { kind, ..self.read_boxed(index) }.lent_by(Owner::Variable(index));
        }
        let copy = self.local(Role::Variable(index), kind.wasm_type());
        self.code().local_get(copy);
        self.result(kind)
    }

    /// Sets the unboxed copy that a variable of this kind has.
    pub(super) fn keep_unboxed(&mut self, index: usize, value: Value, kind: Kind) {
        if !kind.is_boxed() {
            let copy = self.local(Role::Variable(index), kind.wasm_type());
            self.load_as(value, kind);
            self.code().local_set(copy);
        }
    }

    pub(super) fn load_is_uninitialized(&mut self, value: Value) {
        self.load_tag(value);
        self.code().i32_const(tag::UNINITIALIZED).i32_eq();
    }

    /// The interpreter makes the error.
    fn check(&mut self, value: Value, check: Check) {
        if check != Check::None {
            let exit = self.exit(Reason::Unsupported);
            self.load_is_uninitialized(value);
            if check == Check::Uninitialized {
                self.code().i32_eqz();
            }
            self.rarely(exit);
        }
    }

    fn check_variable(&mut self, index: usize, check: Check) {
        if check == Check::Uninitialized || (check == Check::Initialized && !self.state.variables[index].is_initialized)
        {
            let value = self.read_boxed(index);
            self.check(value, check);
            self.state.variables[index].is_initialized = check == Check::Initialized;
        }
    }

    pub(super) fn get_variable(&mut self, scope: Scope, operand: usize, check: Check) {
        let value = if let Some(index) = self.private_index(scope, operand) {
            self.check_variable(index, check);
            self.read_variable(index)
        } else {
            let address = self.address_in(scope, operand);
            let value = self.read_at(address);
            if scope == Scope::Outer && self.function.guesses && self.function.own_reference == Some(operand) {
                self.guess_itself(value)
            } else {
                self.check(value, check);
                value.lent_by(Owner::Shared)
            }
        };
        self.push(value);
    }

    fn guess_itself(&mut self, value: Value) -> Value {
        let (itself, exit) = (self.read_at((FRAME, self.layout.frame_closure)), self.exit(Reason::WrongGuess));
        self.load_boxed(value);
        self.load_boxed(itself);
        self.code().i64_ne();
        self.rarely(exit);
        Value::lasting(itself.place, Hint::Itself)
    }

    /// Gives the value that it has taken from the stack, now borrowed from the variable.
    pub(super) fn put_variable(&mut self, scope: Scope, operand: usize, check: Check) -> Value {
        if let Some(index) = self.private_index(scope, operand) {
            self.check_variable(index, check);
            self.own_where(|_, value| value.owner == Owner::Variable(index));
            self.own(0);
            let value = self.pop();
            self.write_variable(index, value);
            return value.lent_by(Owner::Variable(index));
        }
        let address = self.address_in(scope, operand);
        if check != Check::None {
            let old = self.read_at(address);
            self.check(old, check);
        }
        self.own(0);
        let value = self.pop();
        self.replace_at(address, value);
        value.lent_by(Owner::Shared)
    }

    fn write_variable(&mut self, index: usize, value: Value) {
        let (base, offset) = self.variable_address(index);
        let old = (self.state.variables[index].kind == Kind::Any).then(|| self.read_at((base, offset)));
        self.code().local_get(base);
        self.load_boxed_roughly(value);
        self.code().i64_store(at(offset));
        // In a loop, sums of sums would outgrow what a float holds exactly.
        let kind = if value.kind == Kind::Wide { Kind::Number } else { value.kind };
        self.keep_unboxed(index, value, kind);
        self.state.variables[index] = Variable { kind, is_initialized: value != Value::UNINITIALIZED };
        old.into_iter().for_each(|old| self.release(old));
    }

    /// Makes a variable one of a kind that `Kind::join` has given.
    pub(super) fn widen_variable(&mut self, index: usize, kind: Kind) {
        let old = self.state.variables[index].kind;
        if old != kind && kind == Kind::Float {
            let value = self.read_variable(index);
            self.keep_unboxed(index, value, kind);
        } else if old == Kind::Float && kind == Kind::Any {
            // If it is whole, it should be an integer from here on.
            let (value, (base, offset)) = (self.read_variable(index), self.variable_address(index));
            self.code().local_get(base);
            self.load_boxed(value);
            self.code().i64_store(at(offset));
        }
    }

    /// The variable that lends the left operand and nothing else, if the result is about to replace it.
    pub(super) fn updated_variable(&mut self) -> Option<usize> {
        let left = self.state.stack.iter().nth_back(1)?.owner;
        let next = self.rest.iter().find(|next| next.operation != Operation::Shuffle(1, &[0, 0]));
        let (scope, instruction) = match (self.instruction.operation, next) {
            (Operation::UpdateLocal(_), _) => (Scope::Local, self.instruction),
            (_, Some(next @ Instruction { operation: Operation::Put(scope, _) | Operation::Set(scope), .. })) => {
                (*scope, *next)
            }
            _ => return None,
        };
        let index = self.private_index(scope, usize::from(instruction.operand as u16))?;
        let loans = self.state.stack.iter().filter(|value| value.owner == left).count();
        (left == Owner::Variable(index) && loans == 1).then_some(index)
    }

    /// `x += y`, `x++` or `x--` as a statement.
    pub(super) fn update_local(&mut self, operator: Operator, operand: usize) {
        let before = self.state.stack.clone();
        if operator == Operator::Add && self.private_index(Scope::Local, operand).is_none() {
            // The interpreter converts an object before it reads the variable, which the conversion may assign to.
            let (addend, exit) = (self.peek(0), self.exit(Reason::Unsupported));
            self.load_tag(addend);
            self.code().i32_const(tag::OBJECT).i32_eq();
            self.rarely(exit);
        }
        self.get_variable(Scope::Local, operand, Check::None);
        if operator == Operator::Add {
            self.shuffle(2, &[1, 0]);
        }
        self.calculate(operator, before);
        self.put_variable(Scope::Local, operand, Check::None);
    }
}
