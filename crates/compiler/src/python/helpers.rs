//! The functions of the glue that compiled code calls.
//!
//! A helper takes over the references in the words that it is given. One that can fail returns 0 for that, or -1 if it
//! returns a truth. A pair of `I32` and `I64` is a word with the bits of its unboxed number.

use wasm_encoder::ValType::{self, I32, I64};

use crate::wasm::Helper;

const fn helper(name: &'static str, params: &'static [ValType]) -> Helper {
    Helper { name, params, results: &[I32] }
}

const fn procedure(name: &'static str, params: &'static [ValType]) -> Helper {
    Helper { name, params, results: &[] }
}

/// Takes the address of its operands and the instruction's argument, and leaves its results at that address.
pub(super) const fn generic(name: &'static str) -> Helper {
    helper(name, &[I32, I32])
}

/// A compiled function takes its unit, and then either a frame and 0, or the address of arguments and a function.
pub(super) const RUN_PARAMS: &[ValType] = &[I32, I32, I32];

pub(super) const OWN: Helper = helper("rt_own", &[I32]);
pub(super) const RELEASE: Helper = procedure("rt_release", &[I32]);
pub(super) const BOX: Helper = helper("rt_box", &[I32, I64]);
pub(super) const OVERWRITE_INTEGER: Helper = procedure("rt_overwrite_integer", &[I32, I64]);

pub(super) const BINARY: Helper = helper("rt_binary", &[I32, I64, I32, I64, I32, I32]);
pub(super) const NEGATE: Helper = helper("rt_negate", &[I32, I64]);
pub(super) const COMPARE: Helper = helper("rt_compare", &[I32, I64, I32, I64, I32]);
pub(super) const TEST_COMPARISON: Helper = helper("rt_test_comparison", &[I32, I64, I32, I64, I32]);
pub(super) const IS_TRUE: Helper = helper("rt_is_true", &[I32, I64]);
pub(super) const CONTAINS: Helper = helper("rt_contains", &[I32, I64, I32]);

pub(super) const LOAD_GLOBAL: Helper = helper("rt_load_global", &[I32, I32, I32]);
pub(super) const LOAD_ATTRIBUTE: Helper = helper("rt_load_attribute", &[I32, I32, I32]);
pub(super) const LOAD_METHOD: Helper = helper("rt_load_method", &[I32, I32, I32]);
pub(super) const STORE_ATTRIBUTE: Helper = helper("rt_store_attribute", &[I32, I64, I32, I32, I32]);
pub(super) const LOAD_ITEM: Helper = helper("rt_load_item", &[I32, I32, I64]);
pub(super) const STORE_ITEM: Helper = helper("rt_store_item", &[I32, I64, I32, I32, I64]);
pub(super) const GET_FROM_DICT: Helper = helper("rt_get_from_dict", &[I32, I32, I64, I32]);
pub(super) const GROW_AND_APPEND: Helper = procedure("rt_grow_and_append", &[I32, I32]);
pub(super) const UNPACK: Helper = generic("rt_unpack");
pub(super) const GET_ITERATOR: Helper = helper("rt_get_iterator", &[I32]);
pub(super) const NEXT: Helper = helper("rt_next", &[I32]);

pub(super) const CALL: Helper = helper("rt_call", &[I32, I32, I32]);
pub(super) const CALL_RANGE: Helper = helper("rt_call_range", &[I32, I32, I32]);
pub(super) const CALL_WITH_KEYWORDS: Helper = helper("rt_call_with_keywords", &[I32, I32, I32]);
pub(super) const CALL_WITH_UNPACKING: Helper = helper("rt_call_with_unpacking", &[I32]);
pub(super) const CALL_WITHOUT_ROOM: Helper = helper("rt_call_without_room", &[I32, I32, I32]);
pub(super) const FINISH_FRAME: Helper = helper("rt_finish_frame", &[I32, I32]);
pub(super) const HANDLE_EVENTS: Helper = helper("rt_handle_events", &[]);
