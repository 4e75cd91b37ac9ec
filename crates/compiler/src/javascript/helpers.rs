//! The functions of the runtime that compiled code calls. Their comments are with their C.

use wasm_encoder::ValType::{self, F64, I32, I64};

use crate::wasm::Helper;

/// The parameters of a compiled function: its frame, its `Code`, its arguments and its entry.
pub(super) const RUN_PARAMETERS: [ValType; 4] = [I32; 4];

const fn helper(name: &'static str, params: &'static [ValType], results: &'static [ValType]) -> Helper {
    Helper { name, params, results }
}

// frames.h
pub(super) const OPEN_CAPTURES: Helper = helper("rt_open_captures", &[I32], &[]);
pub(super) const FREE_VARIABLES: Helper = helper("rt_free_variables", &[I32], &[]);
pub(super) const OVERFLOW: Helper = helper("rt_overflow", &[], &[I64]);
pub(super) const LEAVE: Helper = helper("rt_leave", &[I32, I32, I64], &[I64]);
pub(super) const FINISH_CALL: Helper = helper("rt_finish_call", &[I32], &[I64]);

// calls.h
pub(super) const CALL: Helper = helper("rt_call", &[I64, I64, I32, I32, I64], &[I64]);
pub(super) const NEW_OBJECT: Helper = helper("rt_new_object", &[I32], &[I64]);
pub(super) const CONSTRUCT: Helper = helper("rt_construct", &[I32, I64, I64, I32, I32, I64], &[I64]);

// instructions.h
pub(super) const EXECUTE: Helper = helper("rt_execute", &[I32, I32], &[I32]);

// iteration.h
pub(super) const START_ITERATION: Helper = helper("rt_start_iteration", &[I32, I32], &[I32]);
pub(super) const NEXT_VALUE: Helper = helper("rt_next_value", &[I32, I32], &[I64]);
pub(super) const CLOSE_ITERATION: Helper = helper("rt_close_iteration", &[I32, I32], &[I32]);

// operators.h
pub(super) const FREE: Helper = helper("rt_free", &[I64], &[]);
pub(super) const IS_TRUTHY: Helper = helper("rt_is_truthy", &[I64], &[I32]);
pub(super) const IS_IDENTICAL: Helper = helper("rt_is_identical", &[I64, I64], &[I32]);
pub(super) const REMAINDER: Helper = helper("rt_remainder", &[F64, F64], &[F64]);
pub(super) const POWER: Helper = helper("rt_power", &[F64, F64], &[F64]);
pub(super) const MATH: Helper = helper("rt_math", &[I64, F64], &[F64]);
pub(super) const APPEND: Helper = helper("rt_append", &[I32, I64], &[I64]);
pub(super) const OPERATE: Helper = helper("rt_operate", &[I64, I64, I32, I32], &[I64]);

// properties.h
pub(super) const GET_FIELD: Helper = helper("rt_get_field", &[I32, I64], &[I64]);
pub(super) const GET_GLOBAL: Helper = helper("rt_get_global", &[I32, I32], &[I64]);
pub(super) const FIND_BUILTIN: Helper = helper("rt_find_builtin", &[I32, I64], &[I32]);
pub(super) const PUT_FIELD: Helper = helper("rt_put_field", &[I32, I64, I64], &[I32]);
pub(super) const DEFINE_FIELD: Helper = helper("rt_define_field", &[I32, I64, I64], &[I32]);
pub(super) const FIND_PRIVATE: Helper = helper("rt_find_private", &[I32, I64, I64], &[I32]);
pub(super) const GET_ELEMENT: Helper = helper("rt_get_element", &[I64, I64], &[I64]);
pub(super) const PUT_ELEMENT: Helper = helper("rt_put_element", &[I64, I64, I64], &[I32]);
pub(super) const PUSH: Helper = helper("rt_push", &[I64, I64], &[I32]);
