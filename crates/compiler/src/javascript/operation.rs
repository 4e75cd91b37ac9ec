//! What an opcode does. QuickJS has several opcodes for most operations, which differ in the size of their operand.

use super::operators::{Operator, Relation};

/// Where a variable lives.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Scope {
    Argument,
    Local,
    /// That of an enclosing function or module.
    Outer,
}

/// What a variable must be for an access not to throw.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Check {
    None,
    Initialized,
    Uninitialized,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Operation {
    Nothing,
    PushInteger,
    PushConstant,
    PushString,
    PushBool(bool),
    PushNull,
    PushUndefined,
    PushThis,
    PushObject,
    /// Takes this many values, and pushes those at these indices among them.
    Shuffle(usize, &'static [usize]),

    Get(Scope, Check),
    GetFirstTwoLocals,
    Put(Scope, Check),
    /// As `Put`, but leaves the value on the stack.
    Set(Scope),
    Uninitialize,
    UpdateLocal(Operator),
    GetGlobal {
        must_exist: bool,
    },

    Calculate(Operator),
    /// `x++` or `x--`.
    Postfix(Operator),
    Compare {
        relation: Relation,
        is_negated: bool,
    },
    LogicalNot,
    IsNull,
    IsUndefined,
    IsNullish,

    GetField {
        keeps_object: bool,
    },
    GetLength,
    PutField,
    DefineField,
    GetPrivate,
    PutPrivate,
    GetElement {
        keeps_object: bool,
    },
    PutElement,
    /// Prepares the object and key of `a[b] += c`.
    CheckKey,

    Call {
        is_method: bool,
        is_tail: bool,
    },
    Construct,
    CheckConstructor,
    Return,
    ReturnUndefined,

    Jump,
    JumpIf(bool),
    Catch,
    /// Drops what lies under the top value, down to the innermost `try` or `for-of`.
    LeaveCatch,
    StartIteration,
    StartAsyncIteration,
    NextValue,
    CloseIteration,

    /// The runtime carries it out, on the stack in memory.
    Delegate,
    /// The same, for one that reads what only a frame made by compiled code has.
    DelegateInOwnFrame,
    /// The interpreter carries out the rest: a jump to `finally`, an `await` or `yield`, and what ends the function.
    Finally,
    Suspend,
    End,
    /// The function cannot be compiled.
    Refuse,
}

impl Operation {
    pub(super) fn named(name: &str) -> Self {
        let family = name.trim_end_matches(|character: char| character.is_ascii_digit());
        Self::shuffle(name)
            .or_else(|| Self::exactly_named(name))
            .or_else(|| Self::of_family(family))
            .or_else(|| Operator::named(name).map(Self::Calculate))
            .unwrap_or(if name.starts_with("with_") { Self::Refuse } else { Self::Delegate })
    }

    fn shuffle(name: &str) -> Option<Self> {
        let (taken, pushed): (usize, &[usize]) = match name {
            "drop" => (1, &[]),
            "nip" => (2, &[1]),
            "nip1" => (3, &[1, 2]),
            "dup" => (1, &[0, 0]),
            "dup1" => (2, &[0, 0, 1]),
            "dup2" => (2, &[0, 1, 0, 1]),
            "dup3" => (3, &[0, 1, 2, 0, 1, 2]),
            "insert2" => (2, &[1, 0, 1]),
            "insert3" => (3, &[2, 0, 1, 2]),
            "insert4" => (4, &[3, 0, 1, 2, 3]),
            "perm3" => (3, &[1, 0, 2]),
            "perm4" => (4, &[2, 0, 1, 3]),
            "perm5" => (5, &[3, 0, 1, 2, 4]),
            "swap" => (2, &[1, 0]),
            "swap2" => (4, &[2, 3, 0, 1]),
            "rot3l" => (3, &[1, 2, 0]),
            "rot3r" => (3, &[2, 0, 1]),
            "rot4l" => (4, &[1, 2, 3, 0]),
            "rot5l" => (5, &[1, 2, 3, 4, 0]),
            _ => return None,
        };
        Some(Self::Shuffle(taken, pushed))
    }

    /// For the opcodes whose names end in their operand, or in its size.
    fn of_family(family: &str) -> Option<Self> {
        Some(match family {
            "push_" | "push_i" | "push_minus" => Self::PushInteger,
            "push_const" => Self::PushConstant,
            "get_arg" => Self::Get(Scope::Argument, Check::None),
            "get_loc" => Self::Get(Scope::Local, Check::None),
            "get_var_ref" => Self::Get(Scope::Outer, Check::None),
            "put_arg" => Self::Put(Scope::Argument, Check::None),
            "put_loc" => Self::Put(Scope::Local, Check::None),
            "put_var_ref" => Self::Put(Scope::Outer, Check::None),
            "set_arg" => Self::Set(Scope::Argument),
            "set_loc" => Self::Set(Scope::Local),
            "set_var_ref" => Self::Set(Scope::Outer),
            "call" => Self::Call { is_method: false, is_tail: false },
            "goto" => Self::Jump,
            "if_true" => Self::JumpIf(true),
            "if_false" => Self::JumpIf(false),
            _ => return None,
        })
    }

    fn exactly_named(name: &str) -> Option<Self> {
        let compare = |relation, is_negated| Self::Compare { relation, is_negated };
        Some(match name {
            "nop" => Self::Nothing,
            "push_atom_value" | "push_empty_string" => Self::PushString,
            "push_true" => Self::PushBool(true),
            "push_false" => Self::PushBool(false),
            "null" => Self::PushNull,
            "undefined" => Self::PushUndefined,
            "object" => Self::PushObject,
            "push_this" => Self::PushThis,
            "get_loc0_loc1" => Self::GetFirstTwoLocals,
            "get_loc_check" => Self::Get(Scope::Local, Check::Initialized),
            "put_loc_check" => Self::Put(Scope::Local, Check::Initialized),
            "put_loc_check_init" => Self::Put(Scope::Local, Check::Uninitialized),
            "get_var_ref_check" => Self::Get(Scope::Outer, Check::Initialized),
            "put_var_ref_check" => Self::Put(Scope::Outer, Check::Initialized),
            "put_var_ref_check_init" => Self::Put(Scope::Outer, Check::Uninitialized),
            "set_loc_uninitialized" => Self::Uninitialize,
            "add_loc" => Self::UpdateLocal(Operator::Add),
            "inc_loc" => Self::UpdateLocal(Operator::Increment),
            "dec_loc" => Self::UpdateLocal(Operator::Decrement),
            "get_var" => Self::GetGlobal { must_exist: true },
            "get_var_undef" => Self::GetGlobal { must_exist: false },
            "post_inc" => Self::Postfix(Operator::Increment),
            "post_dec" => Self::Postfix(Operator::Decrement),
            "lt" => compare(Relation::Less, false),
            "lte" => compare(Relation::LessOrEqual, false),
            "gt" => compare(Relation::Greater, false),
            "gte" => compare(Relation::GreaterOrEqual, false),
            "eq" => compare(Relation::Equal, false),
            "neq" => compare(Relation::Equal, true),
            "strict_eq" => compare(Relation::Identical, false),
            "strict_neq" => compare(Relation::Identical, true),
            "lnot" => Self::LogicalNot,
            "is_null" => Self::IsNull,
            "is_undefined" => Self::IsUndefined,
            "is_undefined_or_null" => Self::IsNullish,
            "get_field" => Self::GetField { keeps_object: false },
            "get_field2" => Self::GetField { keeps_object: true },
            "get_length" => Self::GetLength,
            "put_field" => Self::PutField,
            "define_field" => Self::DefineField,
            "get_private_field" => Self::GetPrivate,
            "put_private_field" => Self::PutPrivate,
            "get_array_el" => Self::GetElement { keeps_object: false },
            "get_array_el2" => Self::GetElement { keeps_object: true },
            "put_array_el" => Self::PutElement,
            "to_propkey2" => Self::CheckKey,
            "tail_call" => Self::Call { is_method: false, is_tail: true },
            "call_method" => Self::Call { is_method: true, is_tail: false },
            "tail_call_method" => Self::Call { is_method: true, is_tail: true },
            "call_constructor" => Self::Construct,
            "check_ctor" => Self::CheckConstructor,
            "return" => Self::Return,
            "return_undef" => Self::ReturnUndefined,
            "catch" => Self::Catch,
            "nip_catch" => Self::LeaveCatch,
            "for_of_start" => Self::StartIteration,
            "for_of_next" => Self::NextValue,
            "iterator_close" => Self::CloseIteration,
            "special_object" | "rest" | "init_ctor" => Self::DelegateInOwnFrame,
            "gosub" => Self::Finally,
            "await" | "yield" | "yield_star" | "async_yield_star" | "initial_yield" => Self::Suspend,
            "throw" | "throw_error" | "ret" | "return_async" => Self::End,
            "for_await_of_start" => Self::StartAsyncIteration,
            _ => return None,
        })
    }

    /// Whether its operand is a position.
    pub(super) fn has_target(self) -> bool {
        matches!(self, Self::Jump | Self::JumpIf(_) | Self::Catch | Self::Finally)
    }

    /// Whether the instruction after it may come next.
    pub(super) fn goes_on(self) -> bool {
        !matches!(
            self,
            Self::Jump | Self::Return | Self::ReturnUndefined | Self::End | Self::Call { is_tail: true, .. }
        )
    }
}
