// A text that is being written, such as that of `JSON.stringify`, and the JSON strings in it.
//
// Each `write_` function takes the place to write at and returns the next one, which may be in a larger buffer. It
// returns NULL to leave the whole value to QuickJS.
#pragma once

#include "strings.h"

enum { FIRST_OUTPUT_BYTES = 200 };

typedef struct {
  JSContext *context;
  // It is written as a narrow string, with the low byte of each character.
  JSString *string;
  uint8_t *limit;
  // The high bytes, once there is a wide character.
  uint8_t *high;
} JsonOutput;

static uint8_t *begin_output(JsonOutput *output, JSContext *context) {
  JSString *string = js_alloc_string(context, FIRST_OUTPUT_BYTES, false);
  *output = (JsonOutput){.context = context, .string = string, .limit = own_characters(string) + FIRST_OUTPUT_BYTES};
  return own_characters(string);
}

NEVER_INLINE static uint8_t *grow_output(JsonOutput *output, const uint8_t *at, size_t more) {
  JSRuntime *runtime = output->context->rt;
  size_t used = at - own_characters(output->string);
  size_t old_room = output->limit - own_characters(output->string);
  if (more > JS_STRING_LEN_MAX - used) return NULL;
  size_t room = min_uint32(max_uint32(used + more, old_room + (old_room / 2)), JS_STRING_LEN_MAX);
  JSString *string = js_realloc_rt(runtime, output->string, sizeof(JSString) + room + 1);
  if (!string) return NULL;
  output->string = string;
  output->limit = own_characters(string) + room;
  if (output->high) {
    uint8_t *high = js_realloc_rt(runtime, output->high, room);
    if (!high) return NULL;
    output->high = high;
    memset(high + old_room, 0, room - old_room);
  }
  return own_characters(string) + used;
}

ALWAYS_INLINE bool reserve(JsonOutput *output, uint8_t **at, size_t bytes) {
  if (likely((size_t)(output->limit - *at) >= bytes)) return true;
  *at = grow_output(output, *at, bytes);
  return *at;
}

static JSString *widened(JSRuntime *runtime, const uint8_t *low, const uint8_t *high, uint32_t length) {
  JSString *string = js_alloc_string_rt(runtime, (int)length, true);
  if (!string) return NULL;
  uint16_t *wide = str16(string);
  uint32_t index = 0;
  for (; index + (LANES / 2) <= length; index += LANES / 2) {
    wasm_v128_store(wide + index,
                    wasm_u16x8_load8x8(low + index) | wasm_i16x8_shl(wasm_u16x8_load8x8(high + index), 8));
  }
  for (; index < length; index++) wide[index] = low[index] | (high[index] << 8);
  return string;
}

// The string up to `at`, or undefined if that is NULL.
static JSValue end_output(JsonOutput *output, const uint8_t *at) {
  JSRuntime *runtime = output->context->rt;
  const uint8_t *low = own_characters(output->string);
  JSString *result = NULL;
  uint32_t length = at ? at - low : 0;
  if (at && !output->high && length < FIRST_OUTPUT_BYTES) {
    // A small block does not shrink.
    result = JS_VALUE_GET_STRING(new_small_string(runtime, low, length));
  } else if (at && !output->high) {
    result = js_realloc_rt(runtime, output->string, sizeof(JSString) + length + 1);
    result->len = length;
    own_characters(result)[length] = '\0';
    return string_value(result);
  } else if (at) {
    result = widened(runtime, low, output->high, length);
  }
  js_free_rt(runtime, output->high);
  js_free_rt(runtime, output->string);
  return result ? string_value(result) : JS_UNDEFINED;
}

// The characters that a JSON string cannot hold as they are.
ALWAYS_INLINE uint32_t special_lanes(v128_t bytes) {
  v128_t is_control = equal_to(wasm_v128_and(bytes, wasm_u8x16_splat((uint8_t)-' ')), 0);
  return lanes_of(wasm_v128_or(wasm_v128_or(equal_to(bytes, '"'), equal_to(bytes, '\\')), is_control));
}

ALWAYS_INLINE uint8_t *write_character(JsonOutput *output, uint8_t *at, uint16_t character) {
  if (character > UINT8_MAX) {
    uint8_t *start = own_characters(output->string);
    if (!output->high) output->high = js_mallocz_rt(output->context->rt, output->limit - start);
    if (!output->high) return NULL;
    output->high[at - start] = character >> 8;
  }
  *at = character;
  return at + 1;
}

enum {
  LONGEST_ESCAPE = sizeof("\\u0000") - 1,
  // A string also needs room for its quotes, a whole last vector, and the punctuation that follows it.
  STRING_SLACK = 2 * LANES,
};

// `left` characters of the string are still to come.
NEVER_INLINE static uint8_t *write_escape(JsonOutput *output, uint8_t *at, uint16_t character, uint32_t left) {
  if (!reserve(output, &at, LONGEST_ESCAPE + left + STRING_SLACK)) return NULL;
  static const char LETTERS[] = {['\b'] = 'b', ['\t'] = 't', ['\n'] = 'n', ['\f'] = 'f', ['\r'] = 'r'};
  *at++ = '\\';
  if (character == '"' || character == '\\') {
    *at++ = character;
  } else if (character < sizeof(LETTERS) && LETTERS[character]) {
    *at++ = LETTERS[character];
  } else {
    *at++ = 'u';
    for (int shift = 12; shift >= 0; shift -= 4) *at++ = "0123456789abcdef"[(character >> shift) % 16];
  }
  return at;
}

static bool is_lone_surrogate(const uint16_t *text, uint32_t index, uint32_t length) {
  if (is_hi_surrogate(text[index])) return index + 1 == length || !is_lo_surrogate(text[index + 1]);
  return is_lo_surrogate(text[index]) && (index == 0 || !is_hi_surrogate(text[index - 1]));
}

NEVER_INLINE static uint8_t *write_wide_characters(JsonOutput *output, uint8_t *at, JSString *string) {
  const uint16_t *text = str16(string);
  uint32_t length = string->len;
  for (uint32_t index = 0; at && index < length; index++) {
    uint16_t character = text[index];
    if (character < ' ' || character == '"' || character == '\\' || is_lone_surrogate(text, index, length)) {
      at = write_escape(output, at, character, length - index);
    } else {
      at = write_character(output, at, character);
    }
  }
  return at;
}

ALWAYS_INLINE uint8_t *write_narrow_characters(JsonOutput *output, uint8_t *at, const uint8_t *text, uint32_t left) {
  for (;;) {
    v128_t bytes = wasm_v128_load(text);
    wasm_v128_store(at, bytes);
    uint32_t plain = first_lane(special_lanes(bytes) | (1U << LANES));
    if (plain >= left) return at + left;
    at += plain;
    text += plain;
    left -= plain;
    if (plain == LANES) continue;
    at = write_escape(output, at, *text++, --left);
    if (!at) return NULL;
  }
}

// It leaves room for a few more bytes.
ALWAYS_INLINE uint8_t *write_string(JsonOutput *output, uint8_t *at, JSString *string) {
  if (!reserve(output, &at, string->len + STRING_SLACK)) return NULL;
  *at++ = '"';
  at = unlikely(string->is_wide_char) ? write_wide_characters(output, at, string)
                                      : write_narrow_characters(output, at, str8(string), string->len);
  if (at) *at++ = '"';
  return at;
}
