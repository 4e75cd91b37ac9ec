// Sets of the first 256 characters, laid out so that a vector of characters is tested at once.
#pragma once

#include "../bytes.h"
#include "sre.h"

enum { SET_CHARACTERS = 256 };

typedef struct {
  // Bits 0 to 3 and 7 of a character choose the row, and the other three a bit of it.
  uint8_t rows[2 * VECTOR_BYTES];
  // Whether some later character may belong to it.
  bool may_have_wide;
  // In a set of what may come next: whether that may be the end of the text.
  bool has_end;
} CharacterSet;

// The number of words of the item, if it is one that matches one character, or else 0.
size_t item_length(const SreCode *item);
bool item_matches(const SreCode *item, uint32_t character);
CharacterSet set_of_item(const SreCode *item);

void add_character(CharacterSet *set, uint32_t character);
// Whether `set` has grown.
bool add_set(CharacterSet *set, const CharacterSet *more);
bool may_share_character(const CharacterSet *left, const CharacterSet *right, bool counts_wide);

static inline size_t row_of(uint32_t character) { return (character % 16) | ((character >> 3) & 16); }

static inline uint32_t bit_of(uint32_t character) { return (character >> 4) % 8; }

static inline bool may_have(const CharacterSet *set, uint32_t character) {
  return character < SET_CHARACTERS ? (set->rows[row_of(character)] >> bit_of(character)) & 1 : set->may_have_wide;
}

// The rows of a set, in registers.
typedef struct {
  v128_t low, high;
} Rows;

static inline Rows rows_in(const CharacterSet *set) {
  return (Rows){wasm_v128_load(set->rows), wasm_v128_load(set->rows + VECTOR_BYTES)};
}

static inline Rows rows_outside(const CharacterSet *set) {
  return (Rows){wasm_v128_not(rows_in(set).low), wasm_v128_not(rows_in(set).high)};
}

static inline Rows rows_in_either(Rows one, Rows other) {
  return (Rows){wasm_v128_or(one.low, other.low), wasm_v128_or(one.high, other.high)};
}

[[gnu::always_inline]] static inline v128_t lanes_in_rows(v128_t characters, Rows rows) {
  // A swizzle gives 0 for an index with its high bit set.
  v128_t index = wasm_v128_and(characters, wasm_u8x16_splat(0x8F));
  v128_t row = wasm_v128_or(wasm_i8x16_swizzle(rows.low, index),
                            wasm_i8x16_swizzle(rows.high, wasm_v128_xor(index, wasm_u8x16_splat(0x80))));
  v128_t bit = wasm_i8x16_swizzle(wasm_u64x2_const_splat(0x8040201008040201), wasm_u8x16_shr(characters, 4));
  return wasm_i8x16_eq(wasm_v128_and(row, bit), bit);
}

// Skips characters that are not in `rows`, up to `end`. In text of one byte a character it skips them all. In other
// text it may stop early, and does at a wide character.
[[gnu::always_inline]] static inline const uint8_t *skip_until(Rows rows, const uint8_t *at, const uint8_t *end,
                                                               uint32_t width) {
  if (width == 1) {
    PLAIN_LOOP for (;; at += VECTOR_BYTES) {
      size_t lane = first_lane(lanes_in_rows(wasm_v128_load(at), rows));
      if (at + lane >= end) return end;
      if (lane < VECTOR_BYTES) return at + lane;
    }
  }
  size_t lane = VECTOR_BYTES;
  PLAIN_LOOP while (lane == VECTOR_BYTES && (size_t)(end - at) >= (size_t)VECTOR_BYTES * width &&
                    character_at(at, width) < UINT8_MAX) {
    v128_t characters = load_narrowed(at, width);
    lane = first_lane(wasm_v128_or(lanes_in_rows(characters, rows), lanes_equal_to(characters, UINT8_MAX)));
    at += lane * width;
  }
  return at;
}
