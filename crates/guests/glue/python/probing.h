// Searches the hash tables of dicts and sets.
#pragma once

#include "bytes.h"
#include "objects.h"

enum { NO_ENTRY = -1, PERTURB_SHIFT = 5 };

static inline int32_t entry_index(const PyDictKeysObject *keys, uint32_t position) {
  if (keys->dk_log2_size < 8) return keys->dk_indices[position];
  if (keys->dk_log2_size < 16) return ((const int16_t *)keys->dk_indices)[position];
  return ((const int32_t *)keys->dk_indices)[position];
}

static inline uint32_t mask_of(const PyDictKeysObject *keys) { return (1U << keys->dk_log2_size) - 1; }

// The positions at which a hash is tried, in CPython's order.
typedef struct {
  uint32_t mask, position, perturbation;
} Probe;

static inline Probe first_probe(uint32_t mask, Py_ssize_t hash) { return (Probe){mask, hash & mask, hash}; }

static inline Probe next_probe(Probe probe) {
  uint32_t perturbation = probe.perturbation >> PERTURB_SHIFT;
  return (Probe){probe.mask, ((probe.position * 5) + perturbation + 1) & probe.mask, perturbation};
}

static inline bool same_text(const PyObject *left, const PyObject *right) {
  if (string_length(left) != string_length(right) || string_kind(left) != string_kind(right)) return false;
  if (is_compact_ascii(left) && is_compact_ascii(right)) {
    return same_bytes(ascii_characters(left), ascii_characters(right), string_length(left));
  }
  return same_bytes(string_characters(left), string_characters(right), string_length(left) * string_kind(left));
}

// The index of the key's entry or `NO_ENTRY`, where it and all keys are exactly a `str`.
[[gnu::always_inline]] static inline int32_t index_of_text(const PyDictKeysObject *keys, const PyObject *key,
                                                           Py_ssize_t hash) {
  PLAIN_LOOP for (Probe probe = first_probe(mask_of(keys), hash);; probe = next_probe(probe)) {
    int32_t index = entry_index(keys, probe.position);
    if (index == NO_ENTRY) return NO_ENTRY;
    if (index < 0) continue;
    const PyObject *other = unicode_entries(keys)[index].me_key;
    if (other == key || (((const PyASCIIObject *)other)->hash == hash && same_text(other, key))) return index;
  }
}
