// Sets of the 256 narrow characters, laid out so that a vector of text is looked up at once.
#pragma once

#include "../vectors.h"

// A character's lowest four bits and its highest choose the byte, and the other three choose the bit.
typedef union {
  uint8_t bytes[2 * LANES];
  v128_t halves[2];
} __attribute__((packed, aligned(4))) Set;

ALWAYS_INLINE uint32_t byte_in_set(uint32_t character) { return (character % LANES) | ((character >> 7) * LANES); }

ALWAYS_INLINE uint32_t bit_in_set(uint32_t character) { return (character / LANES) % 8; }

ALWAYS_INLINE bool set_holds(const Set *set, uint32_t character) {
  return (set->bytes[byte_in_set(character)] >> bit_in_set(character)) & 1;
}

ALWAYS_INLINE void add_to_set(Set *set, uint32_t character) {
  set->bytes[byte_in_set(character)] |= 1 << bit_in_set(character);
}

ALWAYS_INLINE Set full_set(void) { return (Set){.halves = {wasm_i8x16_splat(-1), wasm_i8x16_splat(-1)}}; }

ALWAYS_INLINE Set set_union(Set left, Set right) {
  return (Set){.halves = {left.halves[0] | right.halves[0], left.halves[1] | right.halves[1]}};
}

ALWAYS_INLINE Set set_complement(Set set) { return (Set){.halves = {~set.halves[0], ~set.halves[1]}}; }

ALWAYS_INLINE bool sets_meet(Set left, Set right) {
  return wasm_v128_any_true((left.halves[0] & right.halves[0]) | (left.halves[1] & right.halves[1]));
}

// The lanes whose character is not in `set`.
ALWAYS_INLINE uint32_t lanes_outside(const Set *set, v128_t characters) {
  // A swizzle gives 0 for an index of 16 or more, so each half answers for its own characters only.
  v128_t index = characters & wasm_u8x16_splat(0x8f);
  v128_t bytes =
      wasm_i8x16_swizzle(set->halves[0], index) | wasm_i8x16_swizzle(set->halves[1], index ^ wasm_u8x16_splat(0x80));
  v128_t bits = wasm_u8x16_const(1, 2, 4, 8, 16, 32, 64, 128, 1, 2, 4, 8, 16, 32, 64, 128);
  v128_t bit = wasm_i8x16_swizzle(bits, wasm_u16x8_shr(characters, 4) & wasm_u8x16_splat(0x0f));
  return lanes_of(equal_to(bytes & bit, 0));
}

// The end of the characters from `at` to `limit` that are all inside `set`, or all outside it.
ALWAYS_INLINE const uint8_t *end_of_span(const Set *set, bool is_inside, const uint8_t *at, const uint8_t *limit) {
  for (; at < limit; at += LANES) {
    uint32_t stops = lanes_outside(set, wasm_v128_load(at)) ^ (is_inside ? 0 : ALL_LANES);
    if (stops) {
      at += first_lane(stops);
      break;
    }
  }
  return at < limit ? at : limit;
}
