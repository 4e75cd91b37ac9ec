// The sequences of keys that `JSON.parse` has seen, as a tree.
//
// Records of one kind have the same keys in the same order. The parser compares its text with what followed the last
// time, and so neither decodes nor hashes a key, and knows an object's shape when it reaches the closing brace.
#pragma once

#include "json_strings.h"

enum { MOST_KEYS = 1024, MOST_SIBLINGS = 12, LONGEST_KEY = 64, KEY_DEPTHS = 8, KEY_ROOTS = ENCODINGS * KEY_DEPTHS };

typedef struct Key {
  struct Key *parent, *first_child, *next_sibling;
  // Of an object that ends after this key, once there has been one. It is a counted reference, and so is `name`.
  JSShape *shape;
  JSAtom name;
  uint32_t length;
  // The lanes of the first vector that `text` fills.
  uint32_t lanes;
  // From the opening quote to the colon.
  uint8_t text[];
} Key;

// For each encoding, one for each depth of nesting in turn, so that a root has few children.
static Key *key_roots[KEY_ROOTS];
static uint32_t key_count;
// Counts the keys that found no room. Many of them mean that the tree is of other texts than today's.
static uint32_t refused_keys;

static void free_keys(JSRuntime *runtime, Key *key) {
  while (key) {
    Key *next = key->next_sibling;
    free_keys(runtime, key->first_child);
    js_free_shape_null(runtime, key->shape);
    JS_FreeAtomRT(runtime, key->name);
    js_free_rt(runtime, key);
    key = next;
  }
}

// Only between parses, which hold addresses of keys.
static void renew_stale_keys(JSRuntime *runtime) {
  if (refused_keys < MOST_KEYS) return;
  for (int root = 0; root < KEY_ROOTS; root++) {
    free_keys(runtime, key_roots[root]);
    key_roots[root] = NULL;
  }
  key_count = refused_keys = 0;
}

ALWAYS_INLINE Key *root_key(const JsonText *json, uint32_t depth) {
  Key **root = &key_roots[(json->encoding * KEY_DEPTHS) + (depth % KEY_DEPTHS)];
  if (unlikely(!*root)) *root = js_mallocz_rt(json->context->rt, sizeof(Key));
  return *root;
}

// The child of `parent` whose text stands at `at`.
ALWAYS_INLINE Key *find_key(const Key *parent, const uint8_t *at) {
  for (Key *key = parent->first_child; key; key = key->next_sibling) {
    if (differing_lanes(at, key->text) & key->lanes) continue;
    if (key->length <= LANES || same_bytes(at, key->text, key->length)) return key;
  }
  return NULL;
}

// A new last child of `parent`, or NULL if there is no room.
static Key *add_key(JSContext *context, Key *parent, JSAtom name, const uint8_t *text, uint32_t length) {
  Key **link = &parent->first_child;
  int siblings = 0;
  for (; *link; link = &(*link)->next_sibling) siblings++;
  if (length > LONGEST_KEY) return NULL;
  if (siblings == MOST_SIBLINGS || key_count == MOST_KEYS) {
    refused_keys++;
    return NULL;
  }
  Key *key = js_malloc_rt(context->rt, sizeof(Key) + length);
  *key = (Key){.parent = parent, .name = JS_DupAtom(context, name), .length = length, .lanes = lanes_below(length)};
  memcpy(key->text, text, length);
  key_count++;
  return *link = key;
}
