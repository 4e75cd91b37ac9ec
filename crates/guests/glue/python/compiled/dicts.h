// Looks keys up in a dict for as long as that needs none of Python's own comparisons.
#pragma once

#include "../probing.h"
#include "keys.h"

typedef struct {
  Py_ssize_t me_hash;
  PyObject *me_key;
  PyObject *me_value;
} PyDictKeyEntry;

typedef struct {
  bool is_certain;
  // The place of the value, or NULL if the key is missing.
  PyObject **place;
} Lookup;

enum { DICT_WATCHERS = 0xff };

// For `DICT_KEYS_UNICODE`.
[[gnu::always_inline]] static inline PyObject **find_in_text_keys(const PyDictKeysObject *keys, PyObject *key) {
  int32_t index = index_of_text(keys, key, hash_of_text(key));
  return index == NO_ENTRY ? NULL : &unicode_entries(keys)[index].me_value;
}

[[gnu::always_inline]] static inline Lookup look_up_in_general_keys(const PyDictKeysObject *keys, Key key) {
  if (key.hash == UNKNOWN_HASH) return (Lookup){};
  PLAIN_LOOP for (Probe probe = first_probe(mask_of(keys), key.hash);; probe = next_probe(probe)) {
    int32_t index = entry_index(keys, probe.position);
    if (index == NO_ENTRY) return (Lookup){true, NULL};
    PyDictKeyEntry *entry = (PyDictKeyEntry *)unicode_entries(keys) + index;
    Match found = index >= 0 && entry->me_hash == key.hash ? match(key, entry->me_key) : DIFFERENT;
    if (found != DIFFERENT) return (Lookup){found == SAME, &entry->me_value};
  }
}

// It releases nothing.
[[gnu::always_inline]] static inline Lookup look_up(const PyObject *dict, Word key, int64_t bits) {
  const PyDictKeysObject *keys = ((const PyDictObject *)dict)->ma_keys;
  if (keys->dk_kind == DICT_KEYS_GENERAL) return look_up_in_general_keys(keys, key_of(key, bits));
  if (keys->dk_kind != DICT_KEYS_UNICODE || !is_object_of(key, &PyUnicode_Type)) return (Lookup){};
  return (Lookup){true, find_in_text_keys(keys, object_of(key))};
}

// The place of a name's value in a namespace. NULL means that it is missing, or takes more work to find.
static inline PyObject **find_text(const PyObject *dict, PyObject *name) {
  const PyDictKeysObject *keys = ((const PyDictObject *)dict)->ma_keys;
  return name->ob_type == &PyUnicode_Type && keys->dk_kind == DICT_KEYS_UNICODE ? find_in_text_keys(keys, name) : NULL;
}
