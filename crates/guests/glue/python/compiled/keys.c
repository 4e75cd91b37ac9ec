#include "keys.h"

#include "../probing.h"

Py_ssize_t original_PyObject_Hash(PyObject *object);

static inline Py_ssize_t hash_of_item(PyObject *item) {
  if (is_small_integer(item)) return hash_of_small(compact_long_value(item));
  return item->ob_type == &PyUnicode_Type ? hash_of_text(item) : UNKNOWN_HASH;
}

// CPython mixes the items' hashes as xxHash does.
static inline Py_ssize_t hash_of_tuple(PyTupleObject *tuple) {
  const uint32_t prime_1 = 2654435761;
  const uint32_t prime_2 = 2246822519;
  const uint32_t prime_5 = 374761393;
  const uint32_t length_mask = prime_5 ^ 3527539;
  if (tuple->ob_hash != UNKNOWN_HASH) return tuple->ob_hash;
  uint32_t state = prime_5;
  PLAIN_LOOP for (Py_ssize_t index = 0; index < tuple->ob_size; index++) {
    Py_ssize_t hash = hash_of_item(tuple->ob_item[index]);
    if (hash == UNKNOWN_HASH) return UNKNOWN_HASH;
    state = __builtin_rotateleft32(state + (hash * prime_2), 13) * prime_1;
  }
  return tuple->ob_hash = (Py_ssize_t)(state + (tuple->ob_size ^ length_mask));
}

Py_ssize_t hash_of_other(PyObject *object) {
  if (object->ob_type == &PyTuple_Type) return hash_of_tuple((PyTupleObject *)object);
  return object->ob_type->tp_hash == PyBaseObject_Type.tp_hash ? PyBaseObject_Type.tp_hash(object) : UNKNOWN_HASH;
}

EXPORT("PyObject_Hash") Py_ssize_t hash_object(PyObject *object) {
  if (is_small_integer(object)) return hash_of_small(compact_long_value(object));
  Py_ssize_t hash = object->ob_type == &PyTuple_Type ? hash_of_tuple((PyTupleObject *)object) : UNKNOWN_HASH;
  return hash != UNKNOWN_HASH ? hash : original_PyObject_Hash(object);
}

static inline Match match_items(PyObject *left, PyObject *right) {
  if (left == right) return SAME;
  if (is_small_integer(left) && is_small_integer(right)) return compact_long_value(left) == compact_long_value(right);
  bool are_strings = left->ob_type == &PyUnicode_Type && right->ob_type == &PyUnicode_Type;
  return are_strings ? same_text(left, right) : UNDECIDED;
}

Match match_objects(PyObject *key, PyObject *stored) {
  if (key->ob_type != &PyTuple_Type || stored->ob_type != &PyTuple_Type) return match_items(key, stored);
  const PyTupleObject *left = (PyTupleObject *)key;
  const PyTupleObject *right = (PyTupleObject *)stored;
  Match result = left->ob_size == right->ob_size ? SAME : UNDECIDED;
  PLAIN_LOOP for (Py_ssize_t index = 0; result == SAME && index < left->ob_size; index++) {
    result = match_items(left->ob_item[index], right->ob_item[index]);
  }
  return result;
}
