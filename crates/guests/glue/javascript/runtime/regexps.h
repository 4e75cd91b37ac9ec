// Compiles regular expressions, and tells whether one still behaves as the built-in ones do.
#pragma once

#include "objects.h"

enum { REMEMBERED_PATTERNS = 32, LONGEST_REMEMBERED_PATTERN = 512, MOST_BUILT_IN_PROPERTIES = 32 };

// Beside QuickJS's flags. The runtime's own searches leave `RegExp.$1` as the step's last one has set it.
enum { FLAG_OF_RUNTIME = 1 << 15 };

bool is_parsing_runtime;

// `split` and `matchAll` compile their pattern in every call, as does a `new RegExp` in a loop.
static struct {
  JSValue pattern, flags, bytecode;
} compiled_patterns[REMEMBERED_PATTERNS];

static JSValue js_compile_regexp(JSContext *ctx, JSValueConst pattern, JSValueConst flags) {
  JSString *text = flat_string(pattern);
  bool is_remembered = text && text->len <= LONGEST_REMEMBERED_PATTERN && (flat_string(flags) || JS_IsUndefined(flags));
  typeof(*compiled_patterns) *known = NULL;
  if (is_remembered && !is_parsing_runtime) {
    known = &compiled_patterns[js_string_hash(ctx->rt, text) % REMEMBERED_PATTERNS];
    if (js_same_value_zero(ctx, known->pattern, pattern) && js_same_value_zero(ctx, known->flags, flags)) {
      return js_dup(known->bytecode);
    }
  }
  JSValue bytecode = original_js_compile_regexp(ctx, pattern, flags);
  if (JS_IsException(bytecode)) return bytecode;
  uint8_t *bytes = str8(JS_VALUE_GET_STRING(bytecode));
  *program_slot(bytes) = NULL;
  if (is_parsing_runtime) put_u16(bytes, get_u16(bytes) | FLAG_OF_RUNTIME);
  if (known) {
    set_value(ctx, &known->pattern, js_dup(pattern));
    set_value(ctx, &known->flags, js_dup(flags));
    set_value(ctx, &known->bytecode, js_dup(bytecode));
  }
  return bytecode;
}

int lre_exec(uint8_t **capture, const uint8_t *bc_buf, const uint8_t *cbuf, int cindex, int clen, int cbuf_type,
             void *opaque) {
  return search_with(program_slot(bc_buf), capture, bc_buf, cbuf, cindex, clen, cbuf_type, opaque);
}

// `RegExp.prototype` as it was made. It holds references, so that no other function comes to have such an address.
static struct {
  int count;
  JSShapeProperty declared[MOST_BUILT_IN_PROPERTIES];
  JSProperty properties[MOST_BUILT_IN_PROPERTIES];
} built_in;

static void remember_regexp_prototype(JSContext *context) {
  JSObject *prototype = JS_VALUE_GET_OBJ(context->class_proto[JS_CLASS_REGEXP]);
  built_in.count = prototype->shape->prop_count;
  if (built_in.count >= MOST_BUILT_IN_PROPERTIES) abort();
  for (int index = 0; index < built_in.count; index++) {
    // This also makes a method that would be made at its first use. The descriptor's references are kept.
    JSPropertyDescriptor descriptor;
    JS_GetOwnPropertyInternal(context, &descriptor, prototype, get_shape_prop(prototype->shape)[index].atom);
    built_in.declared[index] = get_shape_prop(prototype->shape)[index];
    built_in.properties[index] = prototype->prop[index];
  }
}

// Properties that were added later do not count.
static bool is_built_in_prototype(const JSObject *prototype) {
  if (prototype->shape->prop_count < built_in.count) return false;
  const JSShapeProperty *declared = get_shape_prop(prototype->shape);
  // All but the links of the hash table.
  const union {
    JSShapeProperty two[2];
    v128_t bits;
  } compared = {{{.flags = 63, .atom = UINT32_MAX}, {.flags = 63, .atom = UINT32_MAX}}};
  v128_t changes = wasm_i8x16_splat(0);
  // The last two overlap those before them if the count is odd.
  for (int next = 0; next < built_in.count; next += 2) {
    int index = min_int(next, built_in.count - 2);
    changes |= (wasm_v128_load(declared + index) ^ wasm_v128_load(built_in.declared + index)) & compared.bits;
    changes |= wasm_v128_load(prototype->prop + index) ^ wasm_v128_load(built_in.properties + index);
  }
  return !wasm_v128_any_true(changes);
}

// The object, if it has no property of its own but a writable `lastIndex`, and that is a small number.
ALWAYS_INLINE JSObject *bare_regexp(const JSContext *context, JSValueConst value) {
  JSObject *regexp = object_of_class(value, JS_CLASS_REGEXP);
  bool is_bare = regexp && regexp->shape == context->regexp_shape && regexp->prop[0].u.value <= js_int32(INT32_MAX);
  return is_bare ? regexp : NULL;
}

// The object, if a step cannot tell whether a method reads its `flags` or calls its `exec`.
ALWAYS_INLINE JSObject *standard_regexp(const JSContext *context, JSValueConst value) {
  JSObject *regexp = bare_regexp(context, value);
  return regexp && is_built_in_prototype(regexp->shape->proto) ? regexp : NULL;
}

ALWAYS_INLINE int flags_of(const JSObject *regexp) { return (int)get_u16(str8(regexp->u.regexp.bytecode)); }

static JSValue js_regexp_get_flags(JSContext *ctx, JSValueConst this_val) {
  static const struct {
    char letter;
    int flag;
  } FLAGS[] = {{'d', LRE_FLAG_INDICES},      {'g', LRE_FLAG_GLOBAL}, {'i', LRE_FLAG_IGNORECASE},
               {'m', LRE_FLAG_MULTILINE},    {'s', LRE_FLAG_DOTALL}, {'u', LRE_FLAG_UNICODE},
               {'v', LRE_FLAG_UNICODE_SETS}, {'y', LRE_FLAG_STICKY}};
  const JSObject *regexp = standard_regexp(ctx, this_val);
  if (!regexp) return original_js_regexp_get_flags(ctx, this_val);
  char letters[countof(FLAGS)] = {0};
  int count = 0;
  for (size_t index = 0; index < countof(FLAGS); index++) {
    if (flags_of(regexp) & FLAGS[index].flag) letters[count++] = FLAGS[index].letter;
  }
  return js_new_string8_len(ctx, letters, count);
}
