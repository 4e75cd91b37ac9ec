// The operator `in`.

#include "dicts.h"

typedef struct {
  PyObject *key;
  Py_ssize_t hash;
} SetEntry;

typedef struct {
  PyObject ob_base;
  Py_ssize_t fill, used, mask;
  SetEntry *table;
} PySetObject;

extern PyTypeObject PyFrozenSet_Type, PySet_Type;

// A set tries this many more entries after each position, if they are there.
enum { LINEAR_PROBES = 9 };

static inline Match find_in_set(const PySetObject *set, Key key) {
  if (key.hash == UNKNOWN_HASH) return UNDECIDED;
  PLAIN_LOOP for (Probe probe = first_probe(set->mask, key.hash);; probe = next_probe(probe)) {
    const SetEntry *entry = set->table + probe.position;
    const SetEntry *last = entry + (probe.position + LINEAR_PROBES <= probe.mask ? LINEAR_PROBES : 0);
    PLAIN_LOOP for (; entry <= last; entry++) {
      if (!entry->key) return DIFFERENT;
      Match found = entry->hash == key.hash ? match(key, entry->key) : DIFFERENT;
      if (found != DIFFERENT) return found;
    }
  }
}

static inline Match find_character(const PyObject *text, Word item) {
  const PyObject *character = object_of(item);
  if (!is_object_of(item, &PyUnicode_Type) || string_length(character) != 1) return UNDECIDED;
  if (!is_compact_ascii(text) || !is_compact_ascii(character)) return UNDECIDED;
  const uint8_t *end = ascii_characters(text) + string_length(text);
  return find_byte(ascii_characters(text), end, *ascii_characters(character)) != end;
}

static inline Match find_member(const PyObject *container, Word item, int64_t bits) {
  const PyTypeObject *type = container->ob_type;
  if (type == &PySet_Type || type == &PyFrozenSet_Type)
    return find_in_set((PySetObject *)container, key_of(item, bits));
  if (type == &PyUnicode_Type) return find_character(container, item);
  if (type != &PyDict_Type) return UNDECIDED;
  Lookup lookup = look_up(container, item, bits);
  return lookup.is_certain ? lookup.place != NULL : UNDECIDED;
}

OUT_OF_LINE static int contains_anything(PyObject *container, PyObject *item) {
  int truth = PySequence_Contains(container, item);
  Py_DECREF(container);
  Py_DECREF(item);
  return truth;
}

EXPORT("rt_contains") int contains(Word item, int64_t bits, Word container) {
  Match found = find_member(object_of(container), item, bits);
  if (found == UNDECIDED) return contains_anything(take(container), take_boxed(item, bits));
  release(container);
  release(item);
  return found == SAME;
}
