// Makes, compares and frees strings. A narrow string has one byte for each character, and a wide one has two.
#pragma once

#include "../regexp/search.h"
#include "heap.h"

enum { LONGEST_SMALL_STRING = LARGEST_SMALL - sizeof(JSString) - 1 };

// The narrow strings of one character, which are shared and not made anew.
static JSValue single_characters[UINT8_MAX + 1];

ALWAYS_INLINE JSValue string_value(JSString *string) { return JS_MKPTR(JS_TAG_STRING, string); }

// The string, if `value` is one that is not a rope.
ALWAYS_INLINE JSString *flat_string(JSValueConst value) {
  return JS_VALUE_GET_TAG(value) == JS_TAG_STRING ? JS_VALUE_GET_STRING(value) : NULL;
}

ALWAYS_INLINE JSString *narrow_string(JSValueConst value) {
  JSString *string = flat_string(value);
  return string && !string->is_wide_char ? string : NULL;
}

// The characters of a string that is not a slice.
ALWAYS_INLINE uint8_t *own_characters(JSString *string) { return (uint8_t *)(string + 1); }

static void make_single_characters(JSRuntime *runtime) {
  for (int code = 0; code <= UINT8_MAX; code++) {
    JSString *string = js_alloc_string_rt(runtime, 1, false);
    own_characters(string)[0] = code;
    own_characters(string)[1] = '\0';
    // As atoms, they are the very strings that literals and keys are. A digit is never one: as a key it is an index.
    if (!is_digit(code)) string = runtime->atom_array[__JS_NewAtom(runtime, string, JS_ATOM_TYPE_STRING)];
    single_characters[code] = string_value(string);
  }
}

// These two are for a length of at most `LONGEST_SMALL_STRING`.
ALWAYS_INLINE JSString *allocate_small_string(JSRuntime *runtime, uint32_t length) {
  __builtin_assume(length <= LONGEST_SMALL_STRING);
  JSString *string = allocate(runtime, sizeof(JSString) + length + 1);
  JS_REF_COUNT(string) = 1;
  *string = (JSString){.len = length};
  return string;
}

ALWAYS_INLINE JSValue new_small_string(JSRuntime *runtime, const uint8_t *text, uint32_t length) {
  if (length == 1) return js_dup(single_characters[*text]);
  JSString *string = allocate_small_string(runtime, length);
  copy_words(own_characters(string), text, length);
  own_characters(string)[length] = '\0';
  return string_value(string);
}

NEVER_INLINE static JSValue js_new_string8_len(JSContext *ctx, const char *buf, int len) {
  if ((uint32_t)len > LONGEST_SMALL_STRING) return original_js_new_string8_len(ctx, buf, len);
  return new_small_string(ctx->rt, (const uint8_t *)buf, len);
}

JSValue string_of_utf8(JSContext *context, const char *utf8, size_t length) {
  bool is_plain = length - 1 < JS_STRING_LEN_MAX && is_ascii((const uint8_t *)utf8, length);
  return is_plain ? js_new_string8_len(context, utf8, (int)length) : JS_NewStringLen(context, utf8, length);
}

const char *JS_ToCStringLen2(JSContext *ctx, size_t *plen, JSValueConst val1, bool cesu8) {
  JSString *string = narrow_string(val1);
  if (!string || string->kind != JS_STRING_KIND_NORMAL || !is_ascii(own_characters(string), string->len)) {
    return original_JS_ToCStringLen2(ctx, plen, val1, cesu8);
  }
  JS_REF_COUNT(string)++;
  if (plen) *plen = string->len;
  return (const char *)own_characters(string);
}

// The only indirect strings are the bytecode of regular expressions. Its block has a header but needs no count, so that
// field holds what the matcher has made of it.
ALWAYS_INLINE Program **program_slot(const uint8_t *bytecode) { return (Program **)&JS_REF_COUNT(bytecode); }

NEVER_INLINE static void free_special_string(JSRuntime *runtime, JSString *string) {
  if (string->kind == JS_STRING_KIND_INDIRECT) free_program(*program_slot(str8(string)));
  original_js_free_string0(runtime, string);
}

static inline void js_free_string0(JSRuntime *rt, JSString *str) {
  if (likely(!str->atom_type && str->kind == JS_STRING_KIND_NORMAL)) {
    release(rt, str);
  } else {
    free_special_string(rt, str);
  }
}

static bool js_string_eq(JSString *p1, JSString *p2) {
  if (p1 == p2) return true;
  if (p1->len != p2->len) return false;
  if (p1->is_wide_char || p2->is_wide_char) return original_js_string_eq(p1, p2);
  return same_bytes(str8(p1), str8(p2), p1->len);
}

static bool js_same_value_zero(JSContext *ctx, JSValueConst op1, JSValueConst op2) {
  // Equal bits are the same value, even for NaN.
  if (op1 == op2) return true;
  if (flat_string(op1) && flat_string(op2)) return js_string_eq(flat_string(op1), flat_string(op2));
  return original_js_same_value_zero(ctx, op1, op2);
}
