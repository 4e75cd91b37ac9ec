// The C library's functions on memory, for short lengths.
//
// `memory.copy` and `memory.fill` are calls to the host, which cost more than moving a short string. The build keeps
// the compiler from emitting them, so that every copy of a variable length comes here.

#include "vectors.h"

// Keeps the compiler from turning a loop into a call of the function that it is in.
#define LIBRARY_FUNCTION __attribute__((no_builtin))
#define BULK NEVER_INLINE __attribute__((target("bulk-memory,bulk-memory-opt")))

enum { LONGEST_LOOP = 256 };

BULK static void move_in_bulk(void *target, const void *source, size_t count) {
  __builtin_memmove(target, source, count);
}

BULK static void fill_in_bulk(void *target, int byte, size_t count) { __builtin_memset(target, byte, count); }

// Moves between one and two `type`s as the first and the last, which may overlap.
#define MOVE_ENDS(type)                                                 \
  do {                                                                  \
    type first;                                                         \
    type last;                                                          \
    __builtin_memcpy(&first, from, sizeof(type));                       \
    __builtin_memcpy(&last, from + count - sizeof(type), sizeof(type)); \
    __builtin_memcpy(to, &first, sizeof(type));                         \
    __builtin_memcpy(to + count - sizeof(type), &last, sizeof(type));   \
  } while (0)

// For at most two vectors. It reads all before it writes.
ALWAYS_INLINE void move_short(uint8_t *to, const uint8_t *from, size_t count) {
  if (count >= sizeof(v128_t)) {
    MOVE_ENDS(v128_t);
  } else if (count >= sizeof(uint64_t)) {
    MOVE_ENDS(uint64_t);
  } else if (count >= sizeof(uint32_t)) {
    MOVE_ENDS(uint32_t);
  } else if (count >= sizeof(uint16_t)) {
    MOVE_ENDS(uint16_t);
  } else if (count) {
    *to = *from;
  }
}

LIBRARY_FUNCTION void *memcpy(void *restrict target, const void *restrict source, size_t count) {
  uint8_t *to = target;
  const uint8_t *from = source;
  if (count <= 2 * sizeof(v128_t)) {
    move_short(to, from, count);
  } else if (count <= LONGEST_LOOP) {
    size_t last = count - LANES;
    for (size_t index = 0; index < last; index += LANES) wasm_v128_store(to + index, wasm_v128_load(from + index));
    wasm_v128_store(to + last, wasm_v128_load(from + last));
  } else {
    move_in_bulk(target, source, count);
  }
  return target;
}

LIBRARY_FUNCTION void *memmove(void *target, const void *source, size_t count) {
  if (count <= 2 * sizeof(v128_t)) {
    move_short(target, source, count);
  } else {
    move_in_bulk(target, source, count);
  }
  return target;
}

LIBRARY_FUNCTION void *memset(void *target, int byte, size_t count) {
  uint8_t *to = target;
  if (count < LANES) {
    for (size_t index = 0; index < count; index++) to[index] = byte;
  } else if (count <= LONGEST_LOOP) {
    v128_t bytes = wasm_u8x16_splat(byte);
    size_t last = count - LANES;
    for (size_t index = 0; index < last; index += LANES) wasm_v128_store(to + index, bytes);
    wasm_v128_store(to + last, bytes);
  } else {
    fill_in_bulk(target, byte, count);
  }
  return target;
}

LIBRARY_FUNCTION int memcmp(const void *left, const void *right, size_t count) {
  uint32_t index = first_difference(left, right, count);
  return index < count ? ((const uint8_t *)left)[index] - ((const uint8_t *)right)[index] : 0;
}

LIBRARY_FUNCTION void *memchr(const void *text, int byte, size_t count) {
  for (size_t index = 0; index < count; index += LANES) {
    uint32_t lanes = lanes_of(equal_to(wasm_v128_load((const uint8_t *)text + index), byte));
    if (!lanes) continue;
    index += first_lane(lanes);
    return index < count ? (uint8_t *)text + index : NULL;
  }
  return NULL;
}
