// The text that the encoder writes. It is UTF-8, in which half of a surrogate pair counts as a character.
//
// The place to write at is passed along and not kept here, so that it can stay in a register.
#pragma once

#include "../new_objects.h"

enum {
  // So many bytes may be written after `reserve`, beyond those that it was asked for.
  SPARE_OUTPUT_BYTES = 64,
};

typedef struct {
  // The text starts where the characters of an ASCII string would, so that the block can become one.
  uint8_t *block;
  // The spare bytes start here.
  uint8_t *limit;
  bool escapes_beyond_ascii;
  bool is_ascii;
} Output;

// Each gives the place to write at next.
uint8_t *start_output(Output *output, bool escapes_beyond_ascii);
uint8_t *grow_output(Output *output, uint8_t *to, size_t bytes);
// The characters of `string` as they are.
uint8_t *write_text(Output *output, uint8_t *to, const PyObject *string);
// The characters of `string` from `index` on, with escapes.
uint8_t *write_escaped(Output *output, uint8_t *to, const PyObject *string, size_t index);

// Makes a string of the text, which ends at `end`, and uses up the block.
PyObject *finish_output(Output *output, const uint8_t *end);

static inline uint8_t *reserve(Output *output, uint8_t *to, size_t bytes) {
  return __builtin_expect(output->limit - to >= (ptrdiff_t)bytes, true) ? to : grow_output(output, to, bytes);
}

// The lanes that are not printable ASCII, or are a quote or backslash.
static inline v128_t lanes_not_plain(v128_t bytes) {
  // One is added so that 127 wraps around, and is found with the control characters.
  v128_t is_not_printable = wasm_i8x16_gt(wasm_i8x16_splat(' ' + 1), wasm_i8x16_add(bytes, wasm_i8x16_splat(1)));
  return wasm_v128_or(is_not_printable, wasm_v128_or(lanes_equal_to(bytes, '"'), lanes_equal_to(bytes, '\\')));
}

// Copies bytes up to the first that is not plain, and gives their number. A NUL must come, and a vector more than that
// may be written.
static inline size_t copy_plain_text(uint8_t *to, const uint8_t *from) {
  PLAIN_LOOP for (size_t count = 0;; count += VECTOR_BYTES) {
    v128_t bytes = wasm_v128_load(from + count);
    wasm_v128_store(to + count, bytes);
    uint32_t lanes = wasm_i8x16_bitmask(lanes_not_plain(bytes));
    if (lanes) return count + __builtin_ctz(lanes);
  }
}

static inline uint8_t *write_string(Output *output, uint8_t *to, const PyObject *string) {
  size_t length = string_length(string);
  to = reserve(output, to, length);
  *to++ = '"';
  size_t copied = is_compact_ascii(string) ? copy_plain_text(to, ascii_characters(string)) : 0;
  to += copied;
  if (__builtin_expect(copied < length, false)) to = write_escaped(output, to, string, copied);
  *to = '"';
  return to + 1;
}
