//! Goes from one block to another.

use super::translator::{Reason, Role, Translator};
use crate::javascript::state::{JOINED, State, Variable};
use crate::javascript::value::{Kind, Place, Value};

impl Translator<'_> {
    fn block_at(&mut self, position: u32) -> usize {
        let index = self.blocks.index_at(position);
        self.is_malformed |= index.is_none();
        index.unwrap_or(0)
    }

    /// Notes that the block at `position` may start as things are now, and gives what then holds at its start.
    pub(super) fn reach(&mut self, position: u32) -> State {
        let index = self.block_at(position);
        let mut arriving = self.state.clone().arriving();
        if self.blocks.0[index].loop_end.is_some() {
            arriving = arriving.in_memory();
            if !self.function.guesses {
                // So the interpreter can always enter.
                arriving.variables.fill(Variable::UNKNOWN);
            }
        }
        let known = &mut self.knowledge.states[index];
        let joined = known.as_ref().map_or(Some(arriving.clone()), |known| known.join(&arriving));
        self.is_malformed |= joined.is_none();
        let joined = joined.unwrap_or(arriving);
        self.knowledge.has_changed |= known.as_ref() != Some(&joined);
        *known = Some(joined.clone());
        joined
    }

    /// The same for a way that only the interpreter takes, with one more value on the stack.
    pub(super) fn reach_with_one_more(&mut self, position: u32) {
        self.push_from_memory(1);
        self.reach(position);
        self.forget(1);
    }

    /// Leaves the state as it was, for the code of another branch.
    pub(super) fn jump(&mut self, position: u32) {
        let (index, before) = (self.block_at(position), self.state.clone());
        if self.block.is_some_and(|current| index <= current) {
            for (variable, Variable { kind, .. }) in before.variables.iter().enumerate() {
                *self.knowledge.loops_as_float.entry((index, variable)).or_insert(true) &= *kind == Kind::Float;
            }
        } else if self.blocks.0[index].loop_end.is_some() {
            self.start_loop(index, position);
        }
        let wanted = self.reach(position);
        self.conform(&wanted);
        self.wasm.jump(self.labels[index]);
        self.state = before;
    }

    fn start_loop(&mut self, head: usize, position: u32) {
        // A run that is stopped in the loop needs a line there. What the loop calls will give one of its own.
        self.store_position(position.wrapping_add(1));
        for index in 0..self.state.variables.len() {
            if self.state.variables[index].kind == Kind::Any && self.knowledge.guessed_floats.contains(&(head, index)) {
                let exit = self.exit_at(position, Reason::WrongGuess, self.state.stack.clone());
                let value = self.read_boxed(index);
                self.expect_number(value, exit);
                self.state.variables[index] = Variable { kind: Kind::Number, is_initialized: true };
            }
        }
    }

    fn conform(&mut self, wanted: &State) {
        for (index, variable) in wanted.variables.iter().enumerate() {
            self.widen_variable(index, variable.kind);
        }
        self.own_where(|index, _| wanted.stack.get(index).is_some_and(|value| value.is_owned()));
        let moves: Vec<_> = self.state.stack.iter().copied().zip(wanted.stack.iter().copied()).enumerate().collect();
        for (index, (value, _)) in moves.iter().filter(|(_, (_, wanted))| matches!(wanted.place, Place::Stack(_))) {
            self.store_in_stack(*index, *value);
        }
        // All are loaded before any is set, as one may be in the local of another.
        let joined = moves.iter().filter(|(_, (_, wanted))| wanted.place == JOINED);
        for (_, (value, wanted)) in joined.clone() {
            self.load_as(*value, wanted.kind);
        }
        for (index, (_, wanted)) in joined.rev() {
            let local = self.local(Role::Joined(*index), wanted.kind.wasm_type());
            self.code().local_set(local);
        }
    }

    /// Tells whether anything reaches the block.
    pub(super) fn start_block(&mut self, index: usize) -> bool {
        let Some(state) = self.knowledge.states[index].clone() else { return false };
        self.block = Some(index);
        self.wasm.place(self.labels[index]);
        self.state = state;
        for depth in 0..self.depth() {
            let value = self.state.stack[depth];
            if value.place == JOINED {
                let place = Place::Local(self.local(Role::Joined(depth), value.kind.wasm_type()));
                self.state.stack[depth] = Value { place, ..value };
            }
        }
        true
    }
}
