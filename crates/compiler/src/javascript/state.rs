//! What is known of a whole frame at one point, and what remains of that where paths meet.

use super::value::{Hint, Kind, Owner, Place, Value};

/// Where paths meet, a value that is in no common place is in a local that is set aside for its depth.
pub(super) const JOINED: Place = Place::Local(u32::MAX);

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) struct Variable {
    pub(super) kind: Kind,
    /// Whether it is certain to be past its declaration.
    pub(super) is_initialized: bool,
}

impl Variable {
    pub(super) const UNKNOWN: Self = Self { kind: Kind::Any, is_initialized: false };
}

#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub(super) struct State {
    /// The arguments, and then the local variables.
    pub(super) variables: Vec<Variable>,
    pub(super) stack: Vec<Value>,
}

impl State {
    /// As it is after a jump.
    pub(super) fn arriving(mut self) -> Self {
        for value in self.stack.iter_mut().filter(|value| matches!(value.place, Place::Local(_))) {
            value.place = JOINED;
        }
        self
    }

    /// With the stack as the interpreter has it, so that it can enter.
    pub(super) fn in_memory(mut self) -> Self {
        for (index, value) in self.stack.iter_mut().enumerate().filter(|(_, value)| !value.is_catch()) {
            *value = Value::new(Kind::Any, Place::Stack(index));
        }
        self
    }

    /// What holds of both, unless their stacks differ in depth.
    pub(super) fn join(&self, other: &Self) -> Option<Self> {
        let join_variables = |(one, other): (&Variable, &Variable)| Variable {
            kind: one.kind.join(other.kind),
            is_initialized: one.is_initialized && other.is_initialized,
        };
        (self.stack.len() == other.stack.len()).then(|| Self {
            variables: self.variables.iter().zip(&other.variables).map(join_variables).collect(),
            stack: self.stack.iter().zip(&other.stack).map(|(one, other)| join_values(*one, *other)).collect(),
        })
    }
}

fn join_values(one: Value, other: Value) -> Value {
    Value {
        kind: one.kind.join(other.kind),
        place: if (one.place, one.kind) == (other.place, other.kind) { one.place } else { JOINED },
        // A loan says that the value is the lender's, so it has to hold on both paths.
        owner: if one.owner == other.owner { one.owner } else { Owner::Itself },
        hint: if one.hint == other.hint { one.hint } else { Hint::None },
    }
}
