// Reads the strings of a JSON text.
#pragma once

#include "json_output.h"

// What the parser's bytes are. Those of a wide string are its characters, with `WIDE_MARK` for all from that one up.
enum Encoding { LATIN_1, UTF_8, NARROWED, ENCODINGS };
enum { WIDE_MARK = UINT8_MAX };

typedef struct {
  JSContext *context;
  // A NUL follows it.
  const uint8_t *text;
  uint32_t length;
  enum Encoding encoding;
  const uint16_t *wide;
  // A byte from here up is not the character itself.
  uint32_t first_coded;
} JsonText;

// The bytes of a wide text. The caller frees them.
static uint8_t *narrowed(JSRuntime *runtime, JSString *source) {
  uint8_t *text = js_malloc_rt(runtime, source->len + LANES);
  if (!text) return NULL;
  const uint16_t *wide = str16(source);
  for (uint32_t index = 0; index < source->len; index += LANES / 2) {
    v128_t capped = wasm_u16x8_min(wasm_v128_load(wide + index), wasm_u16x8_splat(WIDE_MARK));
    wasm_v128_store(text + index, wasm_u8x16_narrow_i16x8(capped, capped));
  }
  text[source->len] = '\0';
  return text;
}

// The character that the escape after a backslash stands for, or -1. It moves `at` past the escape.
ALWAYS_INLINE int read_escape(const uint8_t **at) {
  uint8_t letter = *(*at)++;
  switch (letter) {
    case '"':
    case '\\':
    case '/':
      return letter;
    case 'b':
      return '\b';
    case 'f':
      return '\f';
    case 'n':
      return '\n';
    case 'r':
      return '\r';
    case 't':
      return '\t';
    case 'u':
      break;
    default:
      return -1;
  }
  int code = 0;
  for (int place = 0; place < 4; place++) {
    int digit = from_hex(*(*at)++);
    if (digit < 0) return -1;
    code = (code * 16) + digit;
  }
  return code;
}

// How many of the bytes stand for themselves, up to a whole vector.
ALWAYS_INLINE uint32_t count_plain(const JsonText *json, v128_t bytes) {
  uint32_t lanes = special_lanes(bytes) | (1U << LANES);
  if (json->encoding != LATIN_1) lanes |= lanes_of(wasm_u8x16_ge(bytes, wasm_u8x16_splat(json->first_coded)));
  return first_lane(lanes);
}

// The code point of the escape or coded character at `at`, which it moves on. It is -1 for anything else.
ALWAYS_INLINE int read_character(const JsonText *json, const uint8_t **at) {
  const uint8_t *start = (*at)++;
  if (*start == '\\') return read_escape(at);
  if (*start < json->first_coded) return -1;
  if (json->encoding == NARROWED) return json->wide[start - json->text];
  const uint8_t *next = NULL;
  int character = (int)utf8_decode(start, &next);
  *at = next;
  return character;
}

// As `read_string`, for one with escapes or coded characters.
NEVER_INLINE static const uint8_t *decode_string(const JsonText *json, const uint8_t *at, JSValue *value) {
  JsonOutput output;
  uint8_t *to = begin_output(&output, json->context);
  while (to && reserve(&output, &to, LANES + 2)) {
    v128_t bytes = wasm_v128_load(at);
    wasm_v128_store(to, bytes);
    uint32_t plain = count_plain(json, bytes);
    at += plain;
    to += plain;
    if (plain == LANES) continue;
    if (*at == '"') break;
    int character = read_character(json, &at);
    if (character > UINT16_MAX) {
      to = write_character(&output, to, get_hi_surrogate(character));
      character = (int)get_lo_surrogate(character);
    }
    to = to && character >= 0 ? write_character(&output, to, character) : NULL;
  }
  *value = end_output(&output, to);
  return JS_IsUndefined(*value) ? NULL : at + 1;
}

// Reads from just after an opening quote. Returns the place after the closing one, or NULL.
ALWAYS_INLINE const uint8_t *read_string(const JsonText *json, const uint8_t *at, JSValue *value) {
  const uint8_t *end = at;
  for (uint32_t plain = LANES; plain == LANES; end += plain) plain = count_plain(json, wasm_v128_load(end));
  if (unlikely(*end != '"')) return decode_string(json, at, value);
  uint32_t length = end - at;
  if (likely(length <= LONGEST_SMALL_STRING)) {
    *value = new_small_string(json->context->rt, at, length);
    return end + 1;
  }
  *value = js_new_string8_len(json->context, (const char *)at, (int)length);
  return JS_IsException(*value) ? NULL : end + 1;
}
