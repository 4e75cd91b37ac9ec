// Reads JSON's strings and numbers. Each function gives the place after what it has read, or NULL if that is malformed.
#pragma once

#include "../decimal.h"
#include "../new_objects.h"

// The text of a document, with a byte for each character and a NUL after them.
typedef struct {
  PyObject *string;
  // A character beyond ASCII is any byte above 127 here.
  const uint8_t *bytes;
} Document;

// The first quote, backslash or control character, or else character beyond ASCII if `is_ascii_only`.
[[gnu::always_inline]] static inline const uint8_t *end_of_text(const uint8_t *at, bool is_ascii_only) {
  PLAIN_LOOP for (;; at += VECTOR_BYTES) {
    v128_t bytes = wasm_v128_load(at);
    v128_t space = wasm_i8x16_splat(' ');
    v128_t is_not_printable = is_ascii_only ? wasm_i8x16_lt(bytes, space) : wasm_u8x16_lt(bytes, space);
    v128_t is_special = wasm_v128_or(lanes_equal_to(bytes, '"'), lanes_equal_to(bytes, '\\'));
    uint32_t lanes = wasm_i8x16_bitmask(wasm_v128_or(is_not_printable, is_special));
    if (lanes) return at + __builtin_ctz(lanes);
  }
}

const uint8_t *read_any_string(const Document *document, const uint8_t *at, PyObject **string);
const uint8_t *read_any_number(const uint8_t *at, PyObject **number);

// `at` is after the opening quote.
[[gnu::always_inline]] static inline const uint8_t *read_string(const Document *document, const uint8_t *at,
                                                                PyObject **string) {
  const uint8_t *end = end_of_text(at, true);
  if (*end != '"') return read_any_string(document, at, string);
  *string = new_ascii_string(at, end - at);
  return end + 1;
}

[[gnu::always_inline]] static inline const uint8_t *read_number(const uint8_t *at, PyObject **number) {
  enum { MOST_DIGITS = 9 };
  const uint8_t *end = at;
  uint32_t value = 0;
  PLAIN_LOOP for (; is_digit(*end); end++) value = (value * 10) + (*end - '0');
  size_t digits = end - at;
  bool is_plain = digits - 1 < MOST_DIGITS && *end != '.' && (*end | ' ') != 'e' && (*at != '0' || digits == 1);
  if (!is_plain) return read_any_number(at, number);
  *number = new_long(value);
  return end;
}
