// Finds the keys of a Map or Set with no call for the usual ones.
#pragma once

#include "strings.h"

ALWAYS_INLINE uint32_t map_hash_key(JSContext *ctx, JSValueConst key) {
  if (flat_string(key)) return js_string_hash(ctx->rt, flat_string(key));
  if (JS_VALUE_GET_TAG(key) != JS_TAG_INT) return original_map_hash_key(ctx, key);
  // That of the double which is equal to it.
  return wyhash_u64(ctx->rt->hash_key, JS_TAG_FLOAT64, float64_as_uint64(JS_VALUE_GET_INT(key)));
}

ALWAYS_INLINE JSMapRecord *map_find_record_hash(JSContext *ctx, JSMapState *s, JSValueConst key, uint32_t h) {
  JSMapRecord *record = s->hash_table[h & (s->hash_size - 1)];
  for (; record; record = record->hash_next) {
    if (record->key == key || (record->hash == h && js_same_value_zero(ctx, record->key, key))) break;
  }
  return record;
}

ALWAYS_INLINE JSMapRecord *map_find_record(JSContext *ctx, JSMapState *s, JSValueConst key) {
  return map_find_record_hash(ctx, s, key, map_hash_key(ctx, key));
}
