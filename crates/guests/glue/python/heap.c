#include "heap.h"

#include <stdlib.h>

#include "abi.h"
#include "bytes.h"

enum {
  SMALLEST_REGION = 256,
  LARGEST_REGION = 8 << 10,
  // The cached blocks are given back whenever this much has been taken from `malloc`, so that the heap does not grow
  // while they could serve.
  RELEASE_INTERVAL = 256 << 10,
  // And whenever this much has been freed. Otherwise a few new objects would lie all over a large area that is free.
  FULL_ALLOWANCE = 1 << 20,
  RAW_DOMAIN = 0,
};

SmallHeap small_heap = {.allowance = FULL_ALLOWANCE};

void *original_dlmalloc(size_t bytes);
void original_PyMem_SetAllocator(int domain, void *allocator);
void *original_PyMem_Malloc(size_t bytes);
void *original_PyMem_Calloc(size_t count, size_t size);
void *original_PyMem_Realloc(void *block, size_t bytes);
void original_PyMem_Free(void *block);
void *original_PyObject_Malloc(size_t bytes);
void *original_PyObject_Calloc(size_t count, size_t size);
void *original_PyObject_Realloc(void *block, size_t bytes);
void original_PyObject_Free(void *block);

static size_t chunk_bytes_of(void *block) { return *chunk_header(block) & -(size_t)CHUNK_ALIGNMENT; }

static void retire_region(void) {
  if (!small_heap.region) return;
  uint32_t *header = chunk_header(small_heap.region);
  *header = small_heap.region_bytes | (*header % CHUNK_ALIGNMENT);
  if (!cache_block(small_heap.region)) free(small_heap.region);
  small_heap.region = NULL;
  small_heap.region_bytes = 0;
}

void release_cached_blocks(void) {
  retire_region();
  for (size_t index = 0; index < sizeof(small_heap.cached) / sizeof(small_heap.cached[0]); index++) {
    for (CachedBlock *block; (block = small_heap.cached[index]);) {
      small_heap.cached[index] = block->next;
      free(block);
    }
  }
  small_heap.bytes_since_release = 0;
  small_heap.allowance = small_heap.has_hooks ? 0 : FULL_ALLOWANCE;
}

// Every way to take memory from the C library leads here.
EXPORT("dlmalloc") void *allocate_chunk(size_t bytes) {
  small_heap.bytes_since_release += bytes;
  if (small_heap.bytes_since_release >= RELEASE_INTERVAL) release_cached_blocks();
  return original_dlmalloc(bytes);
}

// `malloc` chooses the place, so its holes are filled as ever. The free memory after the block becomes the region.
static void *allocate_and_refill(size_t bytes) {
  uint8_t *block = allocate_chunk(bytes);
  if (!block) return NULL;
  uint8_t *next = block + chunk_bytes_of(block);
  size_t free_bytes = *chunk_header(next) & CHUNK_IN_USE ? 0 : chunk_bytes_of(next);
  if (free_bytes < SMALLEST_REGION + CHUNK_ALIGNMENT) return block;

  // Some of it is left, without which the last chunk of the heap would not be taken.
  size_t taken = free_bytes > LARGEST_REGION ? LARGEST_REGION : free_bytes - CHUNK_ALIGNMENT;
  uint8_t *region = original_PyObject_Realloc(block, chunk_bytes_of(block) + taken - CHUNK_HEADER_BYTES);
  retire_region();
  small_heap.region = region;
  small_heap.region_bytes = chunk_bytes_of(region);
  small_heap.bytes_since_release += taken;
  return take_small_block(bytes);
}

// The two domains of CPython have the same allocator, unless they have hooks.
typedef void *Allocator(size_t bytes);
typedef void *ZeroingAllocator(size_t count, size_t size);
typedef void *Reallocator(void *block, size_t bytes);
typedef void Deallocator(void *block);

[[gnu::noinline]] static void *allocate_slowly(size_t bytes, Allocator *original) {
  return bytes > LARGEST_SMALL_BLOCK || small_heap.has_hooks ? original(bytes) : allocate_and_refill(bytes);
}

void *allocate_elsewhere(size_t bytes) { return allocate_slowly(bytes, original_PyObject_Malloc); }

[[gnu::noinline]] static void release_slowly(void *block, Deallocator *original) {
  if (small_heap.allowance < LARGEST_SMALL_CHUNK + CHUNK_ALIGNMENT && !small_heap.has_hooks) release_cached_blocks();
  original(block);
}

void release_elsewhere(void *block) { release_slowly(block, original_PyObject_Free); }

static void *allocate_zeroed(size_t count, size_t size, ZeroingAllocator *original) {
  if ((uint64_t)count * size > LARGEST_SMALL_BLOCK || small_heap.has_hooks) return original(count, size);
  void *block = allocate_block(count * size);
  zero_bytes(block, chunk_bytes_for(count * size) - CHUNK_HEADER_BYTES);
  return block;
}

static void *reallocate(void *block, size_t bytes, Reallocator *original) {
  if (bytes > LARGEST_SMALL_BLOCK || small_heap.has_hooks) return original(block, bytes);
  if (!block) return allocate_block(bytes);
  size_t old_chunk_bytes = chunk_bytes_of(block);
  if (old_chunk_bytes == chunk_bytes_for(bytes)) return block;
  size_t old_bytes = old_chunk_bytes - CHUNK_HEADER_BYTES;
  void *moved = allocate_block(bytes);
  copy_bytes(moved, block, bytes < old_bytes ? bytes : old_bytes);
  release_block(block);
  return moved;
}

void *resize_block(void *block, size_t bytes) { return reallocate(block, bytes, original_PyObject_Realloc); }

EXPORT("PyObject_Malloc") void *allocate_object(size_t bytes) { return allocate_block(bytes); }

EXPORT("PyObject_Calloc") void *allocate_zeroed_object(size_t count, size_t size) {
  return allocate_zeroed(count, size, original_PyObject_Calloc);
}

EXPORT("PyObject_Realloc") void *reallocate_object(void *block, size_t bytes) { return resize_block(block, bytes); }

EXPORT("PyObject_Free") void release_object(void *block) {
  if (block) release_block(block);
}

EXPORT("PyMem_Malloc") void *allocate_memory(size_t bytes) {
  void *block = take_small_block(bytes);
  return block ? block : allocate_slowly(bytes, original_PyMem_Malloc);
}

EXPORT("PyMem_Calloc") void *allocate_zeroed_memory(size_t count, size_t size) {
  return allocate_zeroed(count, size, original_PyMem_Calloc);
}

EXPORT("PyMem_Realloc") void *reallocate_memory(void *block, size_t bytes) {
  return reallocate(block, bytes, original_PyMem_Realloc);
}

EXPORT("PyMem_Free") void release_memory(void *block) {
  if (block && !cache_block(block)) release_slowly(block, original_PyMem_Free);
}

// From here on every block goes the way of CPython's own functions, where `tracemalloc` sees it.
EXPORT("PyMem_SetAllocator") void set_allocator(int domain, void *allocator) {
  if (domain != RAW_DOMAIN) {
    small_heap.has_hooks = true;
    release_cached_blocks();
  }
  original_PyMem_SetAllocator(domain, allocator);
}
