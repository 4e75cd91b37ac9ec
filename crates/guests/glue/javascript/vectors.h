// Sixteen bytes at a time.
//
// A scan may load up to 15 bytes beyond its text and ignore them. That never leaves the memory, since `malloc` keeps
// more than that behind its last block.
#pragma once

#include <stdint.h>
#include <string.h>
#include <wasm_simd128.h>

#define ALWAYS_INLINE static inline __attribute__((always_inline))
#define NEVER_INLINE __attribute__((noinline))

enum { LANES = 16, ALL_LANES = (1 << LANES) - 1 };

// A bit for each lane in which a comparison holds.
ALWAYS_INLINE uint32_t lanes_of(v128_t comparison) { return wasm_i8x16_bitmask(comparison); }

ALWAYS_INLINE uint32_t first_lane(uint32_t lanes) { return __builtin_ctz(lanes); }

// The lanes that hold the next `count` bytes.
ALWAYS_INLINE uint32_t lanes_below(uint32_t count) { return count < LANES ? (1U << count) - 1 : ALL_LANES; }

ALWAYS_INLINE v128_t equal_to(v128_t bytes, uint8_t byte) { return wasm_i8x16_eq(bytes, wasm_u8x16_splat(byte)); }

ALWAYS_INLINE uint32_t differing_lanes(const uint8_t *left, const uint8_t *right) {
  return lanes_of(wasm_i8x16_eq(wasm_v128_load(left), wasm_v128_load(right))) ^ ALL_LANES;
}

// The index of the first byte that differs, or at least `count` if none does.
ALWAYS_INLINE uint32_t first_difference(const uint8_t *left, const uint8_t *right, uint32_t count) {
  for (uint32_t index = 0; index < count; index += LANES) {
    uint32_t lanes = differing_lanes(left + index, right + index);
    if (lanes) return index + first_lane(lanes);
  }
  return count;
}

ALWAYS_INLINE bool same_bytes(const uint8_t *left, const uint8_t *right, uint32_t count) {
  return first_difference(left, right, count) >= count;
}

ALWAYS_INLINE bool is_ascii(const uint8_t *text, uint32_t length) {
  for (uint32_t index = 0; index < length; index += LANES) {
    uint32_t lanes = lanes_of(wasm_v128_load(text + index));
    if (lanes) return index + first_lane(lanes) >= length;
  }
  return true;
}
