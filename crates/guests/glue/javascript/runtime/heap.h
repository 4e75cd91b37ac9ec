// Allocates small blocks, with the sizes, headers and accounts of QuickJS's own arenas but in a few instructions.
//
// A page holds blocks of one size. Each size has a current page that it allocates from, and a list of others that have
// room. A page goes back to `malloc` when its last block is freed. No small allocation fails: a refusal to grow the
// memory is a trap.
#pragma once

#include "../vectors.h"

// In a small block's header, `block_idx` is its distance from the start of its page. While it is free, `ref_count` is
// the address of the next free one.
typedef JSMallocBlockHeader Block;

enum { LARGEST_SMALL = JS_ARENA_MAX_SMALL_SIZE - sizeof(Block) };

typedef struct {
  Block *first_free;
  // How many more blocks may be freed before the page needs attention: 1 for a full page, and otherwise the number in
  // use. A current page counts one more, so it never does.
  uint32_t countdown;
  uint16_t block_size;
  uint16_t capacity;
  uint8_t size_class;
  bool is_full;
  struct list_head link;
  _Alignas(JS_ARENA_ALIGN) uint8_t blocks[];
} Page;

static Page no_page;
static Page *current_pages[JS_ARENA_BLOCK_SIZE_COUNT];

static void js_arena_init(JSRuntime *rt) {
  original_js_arena_init(rt);
  for (int size_class = 0; size_class < JS_ARENA_BLOCK_SIZE_COUNT; size_class++) current_pages[size_class] = &no_page;
}

static struct list_head *pages_with_room(JSRuntime *runtime, int size_class) {
  return &runtime->arena_state.free_arena_list[size_class];
}

static Page *format_page(Page *page, size_t bytes, int size_class) {
  uint16_t block_size = arena_block_sizes[size_class];
  uint16_t capacity = (bytes - sizeof(Page)) / block_size;
  Block *next = NULL;
  for (size_t offset = sizeof(Page) + ((size_t)capacity * block_size); offset > sizeof(Page);) {
    offset -= block_size;
    Block *block = (Block *)((uint8_t *)page + offset);
    *block = (Block){.u.block_idx = offset, .block_size_idx = size_class, .ref_count = (int)next};
    next = block;
  }
  *page = (Page){.first_free = next, .block_size = block_size, .capacity = capacity, .size_class = size_class};
  return page;
}

// Replaces a current page that has no free block.
NEVER_INLINE static Page *turn_page(JSRuntime *runtime, int size_class) {
  Page *page = current_pages[size_class];
  page->is_full = true;
  page->countdown = 1;
  struct list_head *others = pages_with_room(runtime, size_class);
  if (list_empty(others)) {
    page = format_page(malloc(JS_ARENA_SIZE), JS_ARENA_SIZE, size_class);
  } else {
    page = list_entry(others->next, Page, link);
    list_del(&page->link);
  }
  page->countdown++;
  return current_pages[size_class] = page;
}

NEVER_INLINE static void attend_to_page(JSRuntime *runtime, Page *page) {
  if (page->is_full) {
    page->is_full = false;
    page->countdown = page->capacity - 1;
    list_add(&page->link, pages_with_room(runtime, page->size_class));
  } else {
    list_del(&page->link);
    free(page);
  }
}

ALWAYS_INLINE Block *take_block(JSRuntime *runtime, size_t size, size_t *account) {
  int size_class = arena_get_size_index(size + sizeof(Block));
  Page *page = current_pages[size_class];
  if (unlikely(!page->first_free)) page = turn_page(runtime, size_class);
  Block *block = page->first_free;
  page->first_free = (Block *)block->ref_count;  // NOLINT(performance-no-int-to-ptr)
  page->countdown++;
  if (account) *account += page->block_size;
  return block;
}

ALWAYS_INLINE void return_block(JSRuntime *runtime, Block *block, size_t *account) {
  Page *page = (Page *)((uint8_t *)block - block->u.block_idx);
  block->ref_count = (int)page->first_free;
  page->first_free = block;
  if (account) *account -= page->block_size;
  if (unlikely(--page->countdown == 0)) attend_to_page(runtime, page);
}

ALWAYS_INLINE bool is_small_size(size_t size) { return size - 1 < LARGEST_SMALL; }

ALWAYS_INLINE bool is_small_block(const void *address) { return js_rc(address)->u.block_idx != JS_ARENA_FREE_NIL; }

// As `js_malloc_rt`, for the few places where a call would count.
ALWAYS_INLINE void *allocate(JSRuntime *runtime, size_t size) {
  if (unlikely(!is_small_size(size))) return original_js_malloc_rt(runtime, size);
  return take_block(runtime, size, &runtime->malloc_state.malloc_size)->user_data;
}

// The same for `js_free_rt`, of an address that is not NULL.
ALWAYS_INLINE void release(JSRuntime *runtime, void *address) {
  if (likely(is_small_block(address))) {
    return_block(runtime, js_rc(address), &runtime->malloc_state.malloc_size);
  } else {
    original_js_free_rt(runtime, address);
  }
}

// The callers of these two keep the account themselves.
NEVER_INLINE static void *js_arena_malloc(JSRuntime *runtime, size_t size) {
  return is_small_size(size) ? take_block(runtime, size, NULL)->user_data : original_js_arena_malloc(runtime, size);
}

NEVER_INLINE static void js_arena_free(JSRuntime *runtime, void *address) {
  if (address && is_small_block(address)) {
    return_block(runtime, js_rc(address), NULL);
  } else {
    original_js_arena_free(runtime, address);
  }
}

NEVER_INLINE void *js_malloc_rt(JSRuntime *rt, size_t size) { return allocate(rt, size); }

NEVER_INLINE void js_free_rt(JSRuntime *rt, void *ptr) {
  if (ptr) release(rt, ptr);
}

// Copies whole words. There must be room for the last of them, as there is in a small block.
ALWAYS_INLINE __attribute__((no_builtin)) void copy_words(void *target, const void *source, size_t bytes) {
#pragma clang loop unroll(disable)
  for (size_t index = 0; index < bytes; index += sizeof(uint64_t)) {
    put_u64((uint8_t *)target + index, get_u64((const uint8_t *)source + index));
  }
}

NEVER_INLINE void *js_realloc_rt(JSRuntime *rt, void *ptr, size_t size) {
  if (!ptr) return js_malloc_rt(rt, size);
  if (!is_small_size(size) || !is_small_block(ptr)) return original_js_realloc_rt(rt, ptr, size);
  Block *old = js_rc(ptr);
  size_t room = arena_block_sizes[old->block_size_idx] - sizeof(Block);
  if (size <= room) return ptr;
  Block *block = take_block(rt, size, &rt->malloc_state.malloc_size);
  block->gc_obj_type = old->gc_obj_type;
  block->mark = old->mark;
  block->ref_count = old->ref_count;
  copy_words(block->user_data, ptr, room);
  return_block(rt, old, &rt->malloc_state.malloc_size);
  return block->user_data;
}

// An image's pages with room lie all over it, and a run that filled their holes would have to copy each of them.
static void close_pages(JSRuntime *runtime) {
  for (int size_class = 0; size_class < JS_ARENA_BLOCK_SIZE_COUNT; size_class++) {
    struct list_head *link = NULL;
    struct list_head *next = NULL;
    list_for_each_safe(link, next, pages_with_room(runtime, size_class)) init_list_head(link);
    init_list_head(pages_with_room(runtime, size_class));
  }
}
