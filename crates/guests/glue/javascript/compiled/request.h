// Describes a function to the compiler, and makes the `Code` that goes with the answer.
//
// A request holds no address, name or text of the step, so that one function always makes the same one.
#pragma once

#include "layout.h"

enum { LONGEST_BYTECODE = 12 << 10 };

// The layout is followed by this, by a byte for each argument and variable that says whether it is captured, and by
// the instructions.
typedef struct {
  uint32_t argument_count, variable_count, frame_bytes, indexed;
  int32_t own_reference;
  bool is_strict, is_coroutine, has_captures, guesses;
} Signature;

typedef struct {
  uint8_t opcode, size;
  uint16_t pops, pushes, site;
  // A number, an index, the target of a jump, a constant's value, or for a name the index of its built-in or -1.
  int64_t operand;
} Instruction;

static int64_t builtin_named(JSAtom name) {
  for (int index = 0; index < BUILTIN_COUNT; index++) {
    if (builtin_names[index] == name) return index;
  }
  return -1;
}

// The short opcodes come in fours, and hold their operand.
static int implied_index(int opcode) {
  _Static_assert(OP_set_var_ref3 - OP_get_loc0 == (9 * 4) - 1, "nine families of four");
  return opcode < OP_get_loc0 ? 0 : (opcode - OP_get_loc0) % 4;
}

static JSValueConst constant_of(const JSFunctionBytecode *function, const uint8_t *at) {
  return function->cpool[short_opcode_info(*at).fmt == OP_FMT_const8 ? at[1] : get_u32(at + 1)];
}

static int64_t operand_of(const JSFunctionBytecode *function, const uint8_t *at) {
  const uint8_t *operand = at + 1;
  int64_t position = operand - function->byte_code_buf;
  switch (short_opcode_info(*at).fmt) {
    case OP_FMT_none_int:
      return *at - OP_push_0;
    case OP_FMT_npopx:
      return *at - OP_call0;
    case OP_FMT_none_loc:
    case OP_FMT_none_arg:
    case OP_FMT_none_var_ref:
      return implied_index(*at);
    case OP_FMT_u8:
    case OP_FMT_loc8:
      return *operand;
    case OP_FMT_u16:
    case OP_FMT_npop:
    case OP_FMT_npop_u16:
    case OP_FMT_loc:
    case OP_FMT_arg:
    case OP_FMT_var_ref:
      return get_u16(operand);
    case OP_FMT_i8:
      return get_i8(operand);
    case OP_FMT_i16:
      return get_i16(operand);
    case OP_FMT_i32:
      return get_i32(operand);
    case OP_FMT_label8:
      return position + get_i8(operand);
    case OP_FMT_label16:
      return position + get_i16(operand);
    case OP_FMT_label:
      return position + get_i32(operand);
    case OP_FMT_atom:
      return builtin_named(get_u32(operand));
    case OP_FMT_const8:
    case OP_FMT_const: {
      JSValueConst constant = constant_of(function, at);
      return (int64_t)(JS_VALUE_HAS_REF_COUNT(constant) ? JS_MKVAL(JS_VALUE_GET_TAG(constant), 0) : constant);
    }
    default:
      return 0;
  }
}

// About how many fields the literal that starts at `at` has.
static uint32_t count_fields(const uint8_t *at, const uint8_t *end) {
  enum { MOST_FIELDS = 16, FARTHEST_FIELD = 64 };
  uint32_t count = 0;
  const uint8_t *last = at;
  for (at++; at < end && at - last < FARTHEST_FIELD && *at != OP_object; at += short_opcode_info(*at).size) {
    if (*at != OP_define_field) continue;
    last = at;
    count++;
  }
  return min_uint32(count, MOST_FIELDS);
}

// Fills in `site`, if the instruction has one.
static bool make_site(Site *site, const JSFunctionBytecode *function, const uint8_t *at) {
  *site = (Site){0};
  switch (*at) {
    case OP_get_var:
    case OP_get_var_undef:
    case OP_get_field:
    case OP_get_field2:
    case OP_put_field:
    case OP_define_field:
      name_site(site, get_u32(at + 1));
      return true;
    case OP_get_length:
      name_site(site, JS_ATOM_length);
      return true;
    case OP_call_constructor:
      name_site(site, JS_ATOM_prototype);
      return true;
    case OP_for_of_start:
      name_site(site, JS_ATOM_Symbol_iterator);
      return true;
    case OP_object:
      site->detail = count_fields(at, function->byte_code_buf + function->byte_code_len);
      return true;
    case OP_iterator_close:
    case OP_get_private_field:
    case OP_put_private_field:
      empty_site(site);
      return true;
    case OP_push_const8:
    case OP_push_const:
      site->constant = constant_of(function, at);
      return JS_VALUE_HAS_REF_COUNT(site->constant);
    case OP_push_atom_value:
    case OP_push_empty_string:
      site->constant = JS_AtomToValue(realm, *at == OP_push_atom_value ? get_u32(at + 1) : JS_ATOM_empty_string);
      return true;
    default:
      return false;
  }
}

static bool writes_argument(int opcode) {
  return opcode == OP_put_arg || opcode == OP_set_arg || (opcode >= OP_put_arg0 && opcode <= OP_set_arg3);
}

// A function has a bit for each class that it is seen to index, or whose constructor it names.
ALWAYS_INLINE uint32_t indexed_bit(int class_id) { return 1U << (class_id % 32); }

static inline void note_indexed(JSFunctionBytecode *function, JSValueConst target) {
  // Writing to a cold function would copy its page of the image.
  if (likely(function->heat == 0)) return;
  if (JS_IsString(target)) function->indexed |= indexed_bit(JS_CLASS_STRING);
  if (JS_IsObject(target) && is_typed_array(JS_VALUE_GET_OBJ(target)->class_id)) {
    function->indexed |= indexed_bit(JS_VALUE_GET_OBJ(target)->class_id);
  }
}

static uint32_t named_class_bit(const uint8_t *at) {
  _Static_assert(JS_ATOM_Float64Array - JS_ATOM_Uint8ClampedArray == JS_TYPED_ARRAY_COUNT - 1, "in the same order");
  uint32_t index = *at == OP_get_var ? get_u32(at + 1) - JS_ATOM_Uint8ClampedArray : UINT32_MAX;
  return index < JS_TYPED_ARRAY_COUNT ? indexed_bit(JS_CLASS_UINT8C_ARRAY + (int)index) : 0;
}

static Signature signature_of(const JSFunctionBytecode *function, bool guesses) {
  uint32_t bytes =
      (sizeof(JSValue) * (function->var_count + function->stack_size)) + (sizeof(JSVarRef *) * function->var_ref_count);
  enum { STACK_ALIGNMENT = 16 };
  return (Signature){.argument_count = function->arg_count,
                     .variable_count = function->var_count,
                     .frame_bytes = frame_overhead + ((bytes + STACK_ALIGNMENT - 1) & -STACK_ALIGNMENT),
                     // Nothing has been seen of a function that is compiled before it runs.
                     .indexed = samples_until_hot == 0 ? UINT32_MAX : function->indexed,
                     .is_strict = function->is_strict_mode,
                     .is_coroutine = function->func_kind != JS_FUNC_NORMAL,
                     .has_captures = function->var_ref_count != 0,
                     .guesses = guesses};
}

// The index of an outer variable that holds `closure` itself, or -1.
static int32_t own_reference(JSObject *closure) {
  if (closure->class_id != JS_CLASS_BYTECODE_FUNCTION) return -1;
  for (int index = 0; index < closure->u.func.function_bytecode->closure_var_count; index++) {
    const JSVarRef *reference = closure->u.func.var_refs[index];
    if (reference && *reference->pvalue == object_value(closure)) return index;
  }
  return -1;
}

// Writes the request, and appends the sites to `code`. Tells whether the function may assign to its arguments.
static bool write_function(DynBuf *request, DynBuf *code, JSObject *closure, bool guesses) {
  const JSFunctionBytecode *function = closure->u.func.function_bytecode;
  Signature signature = signature_of(function, guesses);
  size_t signature_offset = request->size;
  dbuf_put(request, &signature, sizeof(signature));
  bool writes_arguments = false;
  for (int index = 0; index < function->arg_count + function->var_count; index++) {
    bool is_captured = function->vardefs[index].is_captured;
    dbuf_putc(request, is_captured);
    writes_arguments |= is_captured && index < function->arg_count;
  }
  uint32_t site_count = 0;
  const uint8_t *end = function->byte_code_buf + function->byte_code_len;
  for (const uint8_t *at = function->byte_code_buf; at < end; at += short_opcode_info(*at).size) {
    const JSOpCode *kind = &short_opcode_info(*at);
    Instruction instruction = {*at, kind->size, kind->n_pop, kind->n_push, site_count, operand_of(function, at)};
    bool takes_arguments = kind->fmt == OP_FMT_npop || kind->fmt == OP_FMT_npopx || kind->fmt == OP_FMT_npop_u16;
    if (takes_arguments) instruction.pops += instruction.operand;
    dbuf_put(request, &instruction, sizeof(instruction));
    Site site;
    if (make_site(&site, function, at)) {
      dbuf_put(code, &site, sizeof(site));
      site_count++;
    }
    writes_arguments |= writes_argument(*at);
    signature.indexed |= named_class_bit(at);
  }
  signature.own_reference = writes_arguments ? -1 : own_reference(closure);
  if (!request->error) memcpy(request->buf + signature_offset, &signature, sizeof(signature));
  return writes_arguments;
}

// NULL if the function has to stay interpreted. With `guesses`, the code assumes the usual, such as that what is
// multiplied is a number, and leaves to the interpreter where that is wrong.
static Code *compile(JSObject *closure, bool guesses) {
  const JSFunctionBytecode *function = closure->u.func.function_bytecode;
  if (function->byte_code_len > LONGEST_BYTECODE || function->realm != realm) return NULL;
  DynBuf request, memory;
  dbuf_init(&request);
  dbuf_init(&memory);
  dbuf_put(&memory, &(Code){0}, sizeof(Code));
  write_layout(&request);
  bool writes_arguments = write_function(&request, &memory, closure, guesses);
  bool *is_declined = calloc(function->byte_code_len, sizeof(bool));
  Run *run = is_declined && !request.error && !memory.error ? compile_function(request.buf, request.size) : NULL;
  dbuf_free(&request);
  if (!run) {
    free(is_declined);
    dbuf_free(&memory);
    return NULL;
  }
  Code *code = (Code *)memory.buf;
  *code = (Code){.run = run,
                 .direct_arguments = writes_arguments ? UINT32_MAX : function->arg_count,
                 .runtime = realm->rt,
                 .bytecode = function->byte_code_buf,
                 .characters = single_characters,
                 .writes_arguments = writes_arguments,
                 .guesses = guesses,
                 .is_declined = is_declined};
  memcpy(code->builtins, builtins, sizeof(builtins));
  return code;
}
