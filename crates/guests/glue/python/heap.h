// Allocates CPython's small blocks. This build of it has no allocator of its own, and would call `malloc` for each.
//
// A freed block waits in a list for its size, and a new one is cut from a region. Every block is a chunk as dlmalloc
// makes them, so `free` takes it, and memory that waits here is soon given back to be merged and used for other sizes.
#pragma once

#include <stddef.h>
#include <stdint.h>

// dlmalloc's chunks. The word before a block has the size of its chunk, which includes that word, and two flags.
enum { CHUNK_ALIGNMENT = 16, CHUNK_HEADER_BYTES = 4, PREVIOUS_CHUNK_IN_USE = 1, CHUNK_IN_USE = 2 };
enum { LARGEST_SMALL_CHUNK = 512, LARGEST_SMALL_BLOCK = LARGEST_SMALL_CHUNK - CHUNK_HEADER_BYTES };

typedef struct CachedBlock {
  struct CachedBlock *next;
} CachedBlock;

typedef struct {
  // So many more bytes may be cached before all are given back. It stays 0 once CPython's allocators have hooks.
  ptrdiff_t allowance;
  bool has_hooks;
  // One chunk, from whose end blocks are cut. What is left of it then stays a chunk in use to its neighbours.
  uint8_t *region;
  size_t region_bytes;
  size_t bytes_since_release;
  CachedBlock *cached[(LARGEST_SMALL_CHUNK / CHUNK_ALIGNMENT) + 1];
} SmallHeap;

extern __attribute__((visibility("hidden"))) SmallHeap small_heap;

// Gives all that waits here back to `malloc`.
void release_cached_blocks(void);

// The slow paths of the two functions below.
void *allocate_elsewhere(size_t bytes);
void release_elsewhere(void *block);

static inline uint32_t *chunk_header(void *block) { return (uint32_t *)block - 1; }

static inline size_t chunk_bytes_for(size_t bytes) {
  return (bytes + CHUNK_HEADER_BYTES + CHUNK_ALIGNMENT - 1) & -(size_t)CHUNK_ALIGNMENT;
}

// Gives NULL if the block is not small, or there is none at hand.
static inline void *take_small_block(size_t bytes) {
  if (bytes > LARGEST_SMALL_BLOCK) return NULL;
  size_t chunk_bytes = chunk_bytes_for(bytes);
  CachedBlock **list = &small_heap.cached[chunk_bytes / CHUNK_ALIGNMENT];
  CachedBlock *cached = *list;
  if (cached) {
    *list = cached->next;
    return cached;
  }
  if (small_heap.region_bytes <= chunk_bytes) return NULL;
  small_heap.region_bytes -= chunk_bytes;
  uint8_t *block = small_heap.region + small_heap.region_bytes;
  *chunk_header(block) = chunk_bytes | CHUNK_IN_USE | PREVIOUS_CHUNK_IN_USE;
  __builtin_assume(block != NULL);
  return block;
}

// Whether the block, which is not NULL, now waits to be used again.
static inline bool cache_block(void *block) {
  uint32_t header = *chunk_header(block);
  // The flags are less than `CHUNK_ALIGNMENT`, so the header serves as the size.
  ptrdiff_t allowance = small_heap.allowance - (ptrdiff_t)header;
  if (header >= LARGEST_SMALL_CHUNK + CHUNK_ALIGNMENT || allowance < 0) return false;
  small_heap.allowance = allowance;
  CachedBlock **list = &small_heap.cached[header / CHUNK_ALIGNMENT];
  ((CachedBlock *)block)->next = *list;
  *list = block;
  return true;
}

// As `PyObject_Malloc`, for less than 2 GiB. It does not fail: a refusal to grow the memory is a trap.
static inline void *allocate_block(size_t bytes) {
  void *block = take_small_block(bytes);
  return __builtin_expect(block != NULL, true) ? block : allocate_elsewhere(bytes);
}

static inline void release_block(void *block) {
  if (__builtin_expect(!cache_block(block), false)) release_elsewhere(block);
}

// As `PyObject_Realloc`.
void *resize_block(void *block, size_t bytes);
