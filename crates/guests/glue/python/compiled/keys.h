// Hashes and compares the common keys of dicts and sets, where that runs none of a step's code.
#pragma once

#include "api.h"
#include "numbers.h"

typedef struct {
  // `UNKNOWN_HASH` if CPython must deal with the key.
  Py_ssize_t hash;
  // NULL for an integer of one digit, which is `number`.
  PyObject *object;
  int32_t number;
} Key;

typedef enum { DIFFERENT, SAME, UNDECIDED } Match;

static inline bool is_small_integer(const PyObject *object) {
  return object->ob_type == &PyLong_Type && is_compact_long(object);
}

static inline Py_ssize_t hash_of_small(int32_t number) { return number == UNKNOWN_HASH ? -2 : number; }

static inline Py_ssize_t hash_of_text(PyObject *text) {
  Py_ssize_t hash = ((PyASCIIObject *)text)->hash;
  return LIKELY(hash != UNKNOWN_HASH) ? hash : PyUnicode_Type.tp_hash(text);
}

// For tuples of small integers and strings, and objects that are hashed by their address. Else `UNKNOWN_HASH`.
Py_ssize_t hash_of_other(PyObject *object);

Match match_objects(PyObject *key, PyObject *stored);

static inline Key key_of(Word word, int64_t bits) {
  if (is_unboxed(word)) {
    bool is_small = word == UNBOXED_INTEGER && bits >= -DIGIT_MASK && bits <= DIGIT_MASK;
    return (Key){is_small ? hash_of_small((int32_t)bits) : UNKNOWN_HASH, NULL, (int32_t)bits};
  }
  PyObject *object = object_of(word);
  if (is_small_integer(object))
    return (Key){hash_of_small(compact_long_value(object)), NULL, compact_long_value(object)};
  return (Key){object->ob_type == &PyUnicode_Type ? hash_of_text(object) : hash_of_other(object), object, 0};
}

// For a stored key with the same hash.
static inline Match match(Key key, PyObject *stored) {
  if (key.object) return key.object == stored ? SAME : match_objects(key.object, stored);
  return is_small_integer(stored) ? compact_long_value(stored) == key.number : UNDECIDED;
}
