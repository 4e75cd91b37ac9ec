// Joins, searches, splits and changes the case of narrow strings.
#pragma once

#include "numbers.h"
#include "objects.h"

typedef struct {
  const uint8_t *bytes;
  uint32_t length;
} Piece;

// The text of a narrow string, or of an integer, which is written to `scratch`. For anything else it has no bytes.
ALWAYS_INLINE Piece piece_of(JSValueConst value, uint8_t *scratch) {
  JSString *string = narrow_string(value);
  if (string) return (Piece){str8(string), string->len};
  if (JS_VALUE_GET_TAG(value) != JS_TAG_INT) return (Piece){0};
  return (Piece){scratch, write_integer(scratch, JS_VALUE_GET_INT(value)) - scratch};
}

// Whether `string` can be made `length` characters long where it is, without anybody seeing it change.
ALWAYS_INLINE bool can_grow_to(const JSString *string, uint32_t length) {
  return string && JS_REF_COUNT(string) == 1 && !string->atom_type && is_small_block(string) &&
         sizeof(Block) + sizeof(JSString) + length < arena_block_sizes[js_rc(string)->block_size_idx];
}

NEVER_INLINE static JSValue JS_ConcatString(JSContext *ctx, JSValue op1, JSValue op2) {
  uint8_t digits[2][LANES];
  Piece left = piece_of(op1, digits[0]);
  Piece right = piece_of(op2, digits[1]);
  uint32_t length = left.length + right.length;
  if (left.length == 0 || right.length == 0 || length > LONGEST_SMALL_STRING)
    return original_JS_ConcatString(ctx, op1, op2);
  JSString *result = flat_string(op1);
  if (!can_grow_to(result, length)) {
    result = allocate_small_string(ctx->rt, length);
    copy_words(own_characters(result), left.bytes, left.length);
    JS_FreeValue(ctx, op1);
  }
  *result = (JSString){.len = length};
  memcpy(own_characters(result) + left.length, right.bytes, right.length);
  own_characters(result)[length] = '\0';
  JS_FreeValue(ctx, op2);
  return string_value(result);
}

// Where `part`, which is not empty, first occurs in `text` from `from` on, or -1.
ALWAYS_INLINE int find_bytes(const uint8_t *text, int length, const uint8_t *part, int part_length, int from) {
  v128_t first = wasm_u8x16_splat(part[0]);
  v128_t last = wasm_u8x16_splat(part[part_length - 1]);
  int last_start = length - part_length;
  for (int index = from; index <= last_start; index += LANES) {
    v128_t starts = wasm_i8x16_eq(wasm_v128_load(text + index), first);
    v128_t ends = wasm_i8x16_eq(wasm_v128_load(text + index + part_length - 1), last);
    for (uint32_t lanes = lanes_of(wasm_v128_and(starts, ends)); lanes; lanes &= lanes - 1) {
      int start = index + (int)first_lane(lanes);
      if (start > last_start) return -1;
      if (part_length <= 2 || same_bytes(text + start, part, part_length)) return start;
    }
  }
  return -1;
}

static int string_indexof(JSString *p1, JSString *p2, int from) {
  if (p1->is_wide_char || p2->is_wide_char || p2->len == 0) return original_string_indexof(p1, p2, from);
  return find_bytes(str8(p1), p1->len, str8(p2), p2->len, from);
}

// As `js_sub_string`.
ALWAYS_INLINE JSValue substring(JSContext *context, JSString *string, uint32_t start, uint32_t end) {
  uint32_t length = end - start;
  if (string->is_wide_char || length - 1 >= LONGEST_SMALL_STRING) {
    return js_sub_string(context, string, (int)start, (int)end);
  }
  return new_small_string(context->rt, str8(string) + start, length);
}

static JSValue js_string_split(JSContext *ctx, JSValueConst this_val, int argc, JSValueConst *argv) {
  JSString *string = narrow_string(this_val);
  JSString *separator = narrow_string(argv[0]);
  if (!string || !separator || separator->len == 0 || !JS_IsUndefined(argv[1])) {
    return original_js_string_split(ctx, this_val, argc, argv);
  }
  JSValue parts = JS_NewArray(ctx);
  for (int start = 0;;) {
    int end = find_bytes(str8(string), string->len, str8(separator), separator->len, start);
    if (append_item(ctx, parts, substring(ctx, string, start, end < 0 ? string->len : end)) < 0) break;
    if (end < 0) return parts;
    start = end + separator->len;
  }
  JS_FreeValue(ctx, parts);
  return JS_EXCEPTION;
}

ALWAYS_INLINE v128_t with_case_changed(v128_t bytes, bool to_lower) {
  v128_t place_in_alphabet = wasm_i8x16_sub(bytes, wasm_u8x16_splat(to_lower ? 'A' : 'a'));
  v128_t changes = wasm_u8x16_le(place_in_alphabet, wasm_u8x16_splat('z' - 'a'));
  return wasm_v128_xor(bytes, wasm_v128_and(changes, wasm_u8x16_splat('a' ^ 'A')));
}

// Also `toUpperCase`.
static JSValue js_string_toLowerCase(JSContext *ctx, JSValueConst this_val, int argc, JSValueConst *argv,
                                     int to_lower) {
  JSString *string = narrow_string(this_val);
  if (!string || !is_ascii(str8(string), string->len)) {
    return original_js_string_toLowerCase(ctx, this_val, argc, argv, to_lower);
  }
  uint32_t length = string->len;
  const uint8_t *from = str8(string);
  if (length <= LANES) {
    v128_t changed = with_case_changed(wasm_v128_load(from), to_lower);
    return js_new_string8_len(ctx, (const char *)&changed, (int)length);
  }
  JSString *result = js_alloc_string(ctx, (int)length, false);
  if (!result) return JS_EXCEPTION;
  uint8_t *to = own_characters(result);
  uint32_t last = length - LANES;
  for (uint32_t index = 0; index < last; index += LANES) {
    wasm_v128_store(to + index, with_case_changed(wasm_v128_load(from + index), to_lower));
  }
  wasm_v128_store(to + last, with_case_changed(wasm_v128_load(from + last), to_lower));
  to[length] = '\0';
  return string_value(result);
}
