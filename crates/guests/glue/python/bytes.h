// Copies and compares short runs of bytes in place. `memcpy` and `memset` are calls of the host, which cost far more.
//
// A vector may be read from any byte of a block of the heap or of static data, since the memory goes on after both.
#pragma once

#include <stddef.h>
#include <stdint.h>
#include <wasm_simd128.h>

enum { VECTOR_BYTES = 16, LONGEST_SHORT_COPY = 512 };

// Stands before a loop that runs only a few times, or that the compiler would turn into `memcpy` again.
#define PLAIN_LOOP _Pragma("clang loop unroll(disable) vectorize(disable)")

static inline void copy_vector(uint8_t *to, const uint8_t *from) { wasm_v128_store(to, wasm_v128_load(from)); }

typedef uint64_t __attribute__((aligned(1))) EightBytes;
typedef uint32_t __attribute__((aligned(1))) FourBytes;

// For less than a vector. The two may overlap.
[[gnu::always_inline]] static inline void move_few_bytes(uint8_t *to, const uint8_t *from, size_t count) {
  if (count >= 8) {
    uint64_t last = *(const EightBytes *)(from + count - 8);
    *(EightBytes *)to = *(const EightBytes *)from;
    *(EightBytes *)(to + count - 8) = last;
  } else if (count >= 4) {
    uint32_t last = *(const FourBytes *)(from + count - 4);
    *(FourBytes *)to = *(const FourBytes *)from;
    *(FourBytes *)(to + count - 4) = last;
  } else if (count) {
    uint8_t middle = from[count / 2];
    uint8_t last = from[count - 1];
    to[0] = from[0];
    to[count / 2] = middle;
    to[count - 1] = last;
  }
}

// The two may not overlap.
[[gnu::always_inline]] static inline void copy_bytes(void *destination, const void *source, size_t count) {
  uint8_t *to = destination;
  const uint8_t *from = source;
  if (count > LONGEST_SHORT_COPY) {
    __builtin_memcpy(to, from, count);
  } else if (count >= VECTOR_BYTES) {
    size_t last = count - VECTOR_BYTES;
    PLAIN_LOOP for (size_t at = 0; at < last; at += VECTOR_BYTES) copy_vector(to + at, from + at);
    copy_vector(to + last, from + last);
  } else {
    move_few_bytes(to, from, count);
  }
}

// For at least 8 bytes.
[[clang::no_builtin("memset")]] static inline void zero_bytes(void *destination, size_t count) {
  const uint64_t zero = 0;
  uint8_t *to = destination;
  size_t last = count - sizeof(zero);
  PLAIN_LOOP for (size_t at = 0; at < last; at += sizeof(zero)) __builtin_memcpy(to + at, &zero, sizeof(zero));
  __builtin_memcpy(to + last, &zero, sizeof(zero));
}

// The index of the first lane of a comparison that is true, or `VECTOR_BYTES`.
static inline size_t first_lane(v128_t lanes) { return __builtin_ctz(wasm_i8x16_bitmask(lanes) | 1U << VECTOR_BYTES); }

static inline v128_t lanes_equal_to(v128_t bytes, uint8_t byte) { return wasm_i8x16_eq(bytes, wasm_u8x16_splat(byte)); }

// A vector of characters of two or four bytes each, with 255 for any that is larger.
static inline v128_t load_narrowed(const uint8_t *at, uint32_t width) {
  const v128_t *vectors = (const v128_t *)at;
  v128_t first = wasm_v128_load(vectors);
  v128_t second = wasm_v128_load(vectors + 1);
  if (width == 4) {
    first = wasm_u16x8_narrow_i32x4(first, second);
    second = wasm_u16x8_narrow_i32x4(wasm_v128_load(vectors + 2), wasm_v128_load(vectors + 3));
  }
  v128_t largest = wasm_u16x8_splat(UINT8_MAX);
  return wasm_u8x16_narrow_i16x8(wasm_u16x8_min(first, largest), wasm_u16x8_min(second, largest));
}

// It reads no vector after the first that differs.
static inline bool same_bytes(const uint8_t *left, const uint8_t *right, size_t count) {
  PLAIN_LOOP for (size_t at = 0;; at += VECTOR_BYTES) {
    size_t same = first_lane(wasm_i8x16_ne(wasm_v128_load(left + at), wasm_v128_load(right + at)));
    if (at + same >= count) return true;
    if (same < VECTOR_BYTES) return false;
  }
}

// The first place of `byte` from `at` on, or `end`.
static inline const uint8_t *find_byte(const uint8_t *at, const uint8_t *end, uint8_t byte) {
  PLAIN_LOOP for (;; at += VECTOR_BYTES) {
    size_t lane = first_lane(lanes_equal_to(wasm_v128_load(at), byte));
    if (at + lane >= end) return end;
    if (lane < VECTOR_BYTES) return at + lane;
  }
}

static inline bool is_ascii(const uint8_t *bytes, size_t count) {
  PLAIN_LOOP for (size_t at = 0;; at += VECTOR_BYTES) {
    // The high bit of a lane is what makes a comparison true.
    size_t ascii = first_lane(wasm_v128_load(bytes + at));
    if (at + ascii >= count) return true;
    if (ascii < VECTOR_BYTES) return false;
  }
}
