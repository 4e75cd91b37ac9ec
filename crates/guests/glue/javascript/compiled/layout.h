// Tells the compiler, by name, every number that depends on QuickJS or on the C compiler.
#pragma once

#include "iteration.h"

// The compiler knows only how a value is boxed, and the order of the exits.
_Static_assert(sizeof(JSValue) == 8 && sizeof(JSProperty) == 8 && JS_FLOAT64_TAG_ADDEND == 0x7ff8000a, "boxing");
_Static_assert(JS_TAG_FIRST == -9 && JS_TAG_STRING == -7 && JS_TAG_OBJECT == -1 && JS_TAG_INT == 0, "tags");
_Static_assert(JS_TAG_BOOL == 1 && JS_TAG_NULL == 2 && JS_TAG_UNDEFINED == 3 && JS_TAG_UNINITIALIZED == 4, "tags");
_Static_assert(JS_TAG_CATCH_OFFSET == 5 && JS_TAG_EXCEPTION == 6 && JS_TAG_FLOAT64 == 8, "tags");
_Static_assert(offsetof(JSMallocBlockHeader, user_data) - offsetof(JSMallocBlockHeader, ref_count) == 4, "counts");

// `offsetof` does not reach bit fields.
#define STRING_BITS(word, ...) \
  ((union {                    \
     JSString string;          \
     uint32_t words[2];        \
   }){.string = {__VA_ARGS__}} \
       .words[word])

#define LAYOUT(X)                                                       \
  X(object_class, offsetof(JSObject, class_id))                         \
  X(object_shape, offsetof(JSObject, shape))                            \
  X(object_properties, offsetof(JSObject, prop))                        \
  X(array_items, offsetof(JSObject, u.array.u.values))                  \
  X(array_count, offsetof(JSObject, u.array.count))                     \
  X(array_view, offsetof(JSObject, u.array.u1.typed_array))             \
  X(view_buffer, offsetof(JSTypedArray, buffer))                        \
  X(buffer_state, offsetof(JSObject, u.array_buffer))                   \
  X(buffer_is_immutable, offsetof(JSArrayBuffer, immutable))            \
  X(closure_function, offsetof(JSObject, u.func.function_bytecode))     \
  X(closure_references, offsetof(JSObject, u.func.var_refs))            \
  X(reference_address, offsetof(JSVarRef, pvalue))                      \
  X(function_code, offsetof(JSFunctionBytecode, code))                  \
  X(shape_id, offsetof(JSShape, id))                                    \
  X(string_characters, sizeof(JSString))                                \
  X(string_flags, sizeof(uint32_t))                                     \
  X(string_length_mask, STRING_BITS(0, .len = INT32_MAX))               \
  X(string_kind_mask, STRING_BITS(1, .kind = 3))                        \
  X(string_atom_mask, STRING_BITS(1, .atom_type = 3))                   \
  X(string_atom_bits, STRING_BITS(1, .atom_type = JS_ATOM_TYPE_STRING)) \
  X(runtime_frame, offsetof(JSRuntime, current_stack_frame))            \
  X(runtime_stack_limit, offsetof(JSRuntime, stack_limit))              \
  X(runtime_c_stack, offsetof(JSRuntime, c_stack_pointer))              \
  X(frame_previous, offsetof(JSStackFrame, prev_frame))                 \
  X(frame_closure, offsetof(JSStackFrame, cur_func))                    \
  X(frame_arguments, offsetof(JSStackFrame, arg_buf))                   \
  X(frame_argument_count, offsetof(JSStackFrame, arg_count))            \
  X(frame_variables, offsetof(JSStackFrame, var_buf))                   \
  X(frame_position, offsetof(JSStackFrame, cur_pc))                     \
  X(frame_is_strict, offsetof(JSStackFrame, is_strict_mode))            \
  X(frame_is_constructor, offsetof(JSStackFrame, is_constructor))       \
  X(frame_this, offsetof(Frame, this_value))                            \
  X(frame_header, sizeof(Frame))                                        \
  X(frame_margin, FRAME_MARGIN)                                         \
  X(code_run, offsetof(Code, run))                                      \
  X(code_direct_arguments, offsetof(Code, direct_arguments))            \
  X(code_runtime, offsetof(Code, runtime))                              \
  X(code_bytecode, offsetof(Code, bytecode))                            \
  X(code_characters, offsetof(Code, characters))                        \
  X(code_builtins, offsetof(Code, builtins))                            \
  X(code_sites, offsetof(Code, sites))                                  \
  X(site_size, sizeof(Site))                                            \
  X(site_shape_id, offsetof(Site, shape_id))                            \
  X(site_own_mask, offsetof(Site, own_mask))                            \
  X(site_offset, offsetof(Site, offset))                                \
  X(site_other_shape_id, offsetof(Site, other_shape_id))                \
  X(site_constant, offsetof(Site, constant))                            \
  X(site_address, offsetof(Site, address))                              \
  X(site_detail, offsetof(Site, detail))                                \
  X(class_array, JS_CLASS_ARRAY)                                        \
  X(class_closure, JS_CLASS_BYTECODE_FUNCTION)                          \
  X(class_string, JS_CLASS_STRING)                                      \
  X(class_clamped, JS_CLASS_UINT8C_ARRAY)                               \
  X(class_int8, JS_CLASS_INT8_ARRAY)                                    \
  X(class_uint8, JS_CLASS_UINT8_ARRAY)                                  \
  X(class_int16, JS_CLASS_INT16_ARRAY)                                  \
  X(class_uint16, JS_CLASS_UINT16_ARRAY)                                \
  X(class_int32, JS_CLASS_INT32_ARRAY)                                  \
  X(class_uint32, JS_CLASS_UINT32_ARRAY)                                \
  X(class_float32, JS_CLASS_FLOAT32_ARRAY)                              \
  X(class_float64, JS_CLASS_FLOAT64_ARRAY)

#define LAYOUT_NAME(name, number) #name " "
#define LAYOUT_NUMBER(name, number) (number),
#define BUILTIN_NAME(owner, name) #name " "

// Three lines of words: the names of the numbers above, of the built-ins, and of the opcodes.
static const char NAMES[] = LAYOUT(LAYOUT_NAME) "\n" BUILTINS(BUILTIN_NAME) "\n"
#define FMT(format)
#define DEF(name, size, pops, pushes, format) #name " "
#define def(name, size, pops, pushes, format)
#include "quickjs-opcode.h"
    ;

static void write_layout(DynBuf *request) {
  const uint32_t numbers[] = {LAYOUT(LAYOUT_NUMBER)};
  dbuf_put_u32(request, sizeof(NAMES) - 1);
  dbuf_put(request, NAMES, sizeof(NAMES) - 1);
  dbuf_put(request, numbers, sizeof(numbers));
}
