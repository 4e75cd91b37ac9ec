#include "holes.h"

#include <stdlib.h>
#include <unistd.h>

#include "heap.h"
#include "interpreter_state.h"

enum { LARGEST_BLOCK = 64 << 10, SMALLEST_KEPT_HOLE = 4 << 10 };
// dlmalloc keeps less than this after its last chunk.
enum { HEAP_FOOTER_BYTES = 64 };

typedef struct Block {
  struct Block *next;
} Block;

void clear_free_lists(FreeList *first, int is_finalizing) SYMBOL("_PyObject_ClearFreeLists");

static uint8_t *next_block(uint8_t *block) {
  // NOLINTNEXTLINE(clang-analyzer-core.UndefinedBinaryOperatorResult): `malloc` has written the header.
  return block + (*(volatile uint32_t *)chunk_header(block) & -(uint32_t)CHUNK_ALIGNMENT);
}

// Adds to `taken` blocks of `bytes` from all holes that have room for one.
static Block *take_holes(size_t bytes, Block *taken) {
  for (;;) {
    // Volatile, or the compiler takes the header to be outside the block.
    Block *volatile block = malloc(bytes - CHUNK_HEADER_BYTES);
    // `malloc` cuts from the heap's last chunk only when no hole will do.
    if (next_block(next_block((uint8_t *)block)) + HEAP_FOOTER_BYTES >= (uint8_t *)sbrk(0)) {
      free(block);
      return taken;
    }
    block->next = taken;
    taken = block;
  }
}

void plug_small_holes(void) {
  clear_free_lists(free_floats(), false);
  release_cached_blocks();
  Block *kept = NULL;
  for (size_t bytes = LARGEST_BLOCK; bytes >= SMALLEST_KEPT_HOLE; bytes /= 2) kept = take_holes(bytes, kept);
  for (size_t bytes = SMALLEST_KEPT_HOLE / 2; bytes >= CHUNK_ALIGNMENT; bytes /= 2) take_holes(bytes, NULL);
  while (kept) {
    Block *next = kept->next;
    free(kept);
    kept = next;
  }
}
