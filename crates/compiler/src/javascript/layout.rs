//! How QuickJS's values and structures lie in memory.

/// The high half of a value. Any other is that of a float. The glue's `layout.h` asserts these.
pub(super) mod tag {
    /// The tags from this one to `OBJECT` are those of values with a reference count.
    pub(crate) const FIRST: i32 = -9;
    pub(crate) const STRING: i32 = -7;
    pub(crate) const OBJECT: i32 = -1;
    pub(crate) const INT: i32 = 0;
    pub(crate) const BOOL: i32 = 1;
    pub(crate) const NULL: i32 = 2;
    pub(crate) const UNDEFINED: i32 = 3;
    /// Also that of an array's cursor.
    pub(crate) const UNINITIALIZED: i32 = 4;
    pub(crate) const CATCH: i32 = 5;
    pub(crate) const EXCEPTION: i32 = 6;
    pub(crate) const FIRST_FLOAT: i32 = 8;
}

/// A boxed float is its bits less this.
pub(super) const FLOAT_ADDEND: i64 = 0x7ff8_000a << 32;
/// Every NaN is boxed as this one.
pub(super) const NAN_BITS: i64 = 0x7ff8 << 48;
pub(super) const VALUE_BYTES: u32 = 8;
pub(super) const POINTER_BYTES: u32 = 4;
/// A reference count lies this far before what it counts.
pub(super) const COUNT_DISTANCE: i32 = 4;

pub(super) const fn boxed(tag: i32, payload: u32) -> i64 {
    (tag as i64) << 32 | payload as i64
}

pub(super) const fn tag_of(bits: i64) -> i32 {
    (bits >> 32) as i32
}

macro_rules! layout {
    ($($name:ident,)*) => {
        /// The offsets, masks and class numbers that each request gives by name. The glue's `layout.h` says what each is.
        #[derive(Clone, Copy)]
        pub(super) struct Layout {
            $(pub(super) $name: u32,)*
        }

        impl Layout {
            pub(super) fn new(number: impl Fn(&str) -> Option<u32>) -> Option<Self> {
                Some(Self { $($name: number(stringify!($name))?,)* })
            }
        }
    };
}

layout! {
    object_class, object_shape, object_properties, array_items, array_count, array_view, view_buffer, buffer_state,
    buffer_is_immutable, closure_function, closure_references, reference_address, function_code, shape_id,
    string_characters, string_flags, string_length_mask, string_kind_mask, string_atom_mask, string_atom_bits, runtime_frame,
    runtime_stack_limit, runtime_c_stack, frame_previous, frame_closure, frame_arguments, frame_argument_count,
    frame_variables, frame_position, frame_is_strict, frame_is_constructor, frame_this, frame_header, frame_margin,
    code_run, code_direct_arguments, code_runtime, code_bytecode, code_characters, code_builtins, code_sites,
    site_size, site_shape_id, site_own_mask, site_offset, site_other_shape_id, site_constant, site_address,
    site_detail, class_array, class_closure, class_string, class_clamped, class_int8, class_uint8, class_int16,
    class_uint16, class_int32, class_uint32, class_float32, class_float64,
}
