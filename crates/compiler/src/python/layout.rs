//! Offsets in CPython's structures and in the glue's. `setup.c` asserts the same numbers.

/// A word is a `_PyStackRef`: the address of an object, with this bit set if there is no reference to release.
pub(super) const UNCOUNTED: u32 = 1;
pub(super) const NULL: u32 = UNCOUNTED;
/// Words that stand for a number whose bits are elsewhere. They never reach the frame.
pub(super) const UNBOXED_INTEGER: u32 = 3;
pub(super) const UNBOXED_FLOAT: u32 = 7;
pub(super) const WORD_BYTES: u32 = 4;

pub(super) mod object {
    pub(crate) const TYPE: u32 = 4;
    pub(crate) const HEADER_BYTES: u32 = 8;
    /// Of a list, tuple, string or dict.
    pub(crate) const LENGTH: u32 = 8;
    pub(crate) const IMMORTAL_REFERENCES: u32 = 1 << 30;
    pub(crate) const TYPE_VERSION: u32 = 192;
    pub(crate) const FLOAT_VALUE: u32 = 8;
    pub(crate) const LIST_ITEMS: u32 = 12;
    pub(crate) const LIST_CAPACITY: u32 = 16;
    pub(crate) const TUPLE_ITEMS: u32 = 16;
    pub(crate) const CELL_VALUE: u32 = 8;
    pub(crate) const DICT_KEYS: u32 = 24;
    pub(crate) const KEYS_VERSION: u32 = 8;
}

pub(super) mod integer {
    /// The number of digits times `ONE_DIGIT`, plus 0, 1 or 2 for a positive number, zero or a negative one.
    pub(crate) const TAG: u32 = 8;
    pub(crate) const ONE_DIGIT: u32 = 8;
    pub(crate) const SIGN_MASK: u32 = 3;
    pub(crate) const DIGITS: u32 = 12;
    pub(crate) const DIGIT_BITS: u32 = 30;
    pub(crate) const SMALLEST_SHARED: i64 = -5;
    pub(crate) const SHARED_COUNT: i64 = 262;
    pub(crate) const SHARED_BYTES: u32 = 16;
}

pub(super) mod string {
    pub(crate) const STATE: u32 = 16;
    pub(crate) const INTERNED: u32 = 3;
    pub(crate) const COMPACT_ASCII: u32 = 96;
    pub(crate) const ASCII_CHARACTERS: u32 = 20;
    /// The size of a shared string of one character.
    pub(crate) const SHARED_BYTES: u32 = 24;
}

pub(super) mod iterator {
    pub(crate) const LIST_INDEX: u32 = 8;
    pub(crate) const LIST: u32 = 12;
    pub(crate) const RANGE_NEXT: u32 = 8;
    pub(crate) const RANGE_STEP: u32 = 12;
    pub(crate) const RANGE_LEFT: u32 = 16;
}

pub(super) mod function {
    /// The builtins follow.
    pub(crate) const GLOBALS: u32 = 8;
    pub(crate) const CODE: u32 = 24;
    pub(crate) const CLOSURE: u32 = 36;
}

pub(super) mod code {
    /// A `Unit`, if it is above `LAST_HEAT`.
    pub(crate) const UNIT: u32 = 100;
    pub(crate) const LAST_HEAT: u32 = 1 << 20;
    pub(crate) const INSTRUCTIONS: u32 = 128;
    pub(crate) const UNIT_BYTES: u32 = 2;
}

pub(super) mod frame {
    pub(crate) const CODE: u32 = 0;
    pub(crate) const PREVIOUS: u32 = 4;
    pub(crate) const FUNCTION: u32 = 8;
    pub(crate) const GLOBALS: u32 = 12;
    pub(crate) const BUILTINS: u32 = 16;
    /// The frame object follows.
    pub(crate) const NAMESPACE: u32 = 20;
    pub(crate) const OBJECT: u32 = 24;
    pub(crate) const INSTRUCTION: u32 = 28;
    pub(crate) const STACK_POINTER: u32 = 32;
    /// The return offset, the owner and the collector's mark.
    pub(crate) const FLAGS: u32 = 36;
    pub(crate) const VARIABLES: u32 = 40;
}

pub(super) mod thread {
    /// The low byte of the eval breaker.
    pub(crate) const EVENTS: u32 = 12;
    pub(crate) const RECURSION_REMAINING: u32 = 32;
    pub(crate) const RECURSION_LIMIT: u32 = 36;
    pub(crate) const FRAME: u32 = 52;
    pub(crate) const STACK_TOP: u32 = 148;
    pub(crate) const STACK_LIMIT: u32 = 152;
}

/// What the glue keeps for a compiled function. Each code unit has a word of the sites, for constants and caches.
pub(super) mod unit {
    pub(crate) const RUN: u32 = 0;
    pub(crate) const DIRECT_ARITY: u32 = 4;
    pub(crate) const SITES: u32 = 8;
}

pub(super) mod global_site {
    pub(crate) const GLOBALS_VERSION: u32 = 0;
    pub(crate) const PLACE: u32 = 4;
    pub(crate) const BUILTINS: u32 = 8;
    pub(crate) const BUILTINS_VERSION: u32 = 12;
}

/// The attributes of an instance. The indices of those that are set follow the values.
pub(super) mod inline_values {
    pub(crate) const CAPACITY: u32 = 0;
    pub(crate) const SIZE: u32 = 1;
    pub(crate) const VALID: u32 = 3;
    pub(crate) const VALUES: u32 = 4;
    /// The address of the instance's `__dict__`, if one has been made, lies this far before the instance.
    pub(crate) const DICT_DISTANCE: u32 = 12;
}

pub(super) mod attribute_site {
    pub(crate) const TYPE_VERSION: u32 = 0;
    pub(crate) const VALID_OFFSET: u32 = 4;
    /// The offset of a field, or a method.
    pub(crate) const FOUND: u32 = 8;
    pub(crate) const KEY_COUNT_ADDRESS: u32 = 12;
    pub(crate) const KEY_COUNT: u32 = 16;
}
