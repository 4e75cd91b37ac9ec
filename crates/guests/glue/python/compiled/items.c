// Subscripts, for operands that have no inline path.

#include "dicts.h"
#include "slices.h"

typedef struct {
  void *mp_length, *mp_subscript, *mp_ass_subscript;
} PyMappingMethods;

int grow_list(PyObject *list, PyObject *item) SYMBOL("_PyList_AppendTakeRefListResize");

// Also true of a subclass that reads and writes its items as a dict does, such as `defaultdict`.
static inline bool has_dict_items(const PyTypeObject *type) {
  if (LIKELY(type == &PyDict_Type)) return true;
  const PyMappingMethods *own = type->tp_as_mapping;
  const PyMappingMethods *dict = PyDict_Type.tp_as_mapping;
  return own && own->mp_subscript == dict->mp_subscript && own->mp_ass_subscript == dict->mp_ass_subscript;
}

// The position that an integer names in a list, tuple, string or bytes, or a negative number.
static inline Py_ssize_t position_in(const PyObject *sequence, Word key, int64_t bits) {
  Number index = number_of(key, bits);
  Py_ssize_t length = length_of(sequence);
  int64_t position = index.bits < 0 ? index.bits + length : index.bits;
  return index.kind == UNBOXED_INTEGER && position >= 0 && position < length ? (Py_ssize_t)position : -1;
}

// It gives no reference, and NULL if the item takes more work to find.
static inline PyObject *find_item(PyObject *container, Word key, int64_t bits) {
  const PyTypeObject *type = container->ob_type;
  if (has_dict_items(type)) {
    Lookup lookup = look_up(container, key, bits);
    return lookup.is_certain && lookup.place ? *lookup.place : NULL;
  }
  bool is_ascii = type == &PyUnicode_Type && is_compact_ascii(container);
  if (!is_ascii && type != &PyList_Type && type != &PyTuple_Type && type != &PyBytes_Type) return NULL;
  Py_ssize_t position = position_in(container, key, bits);
  if (position < 0) return NULL;
  if (is_ascii) return ascii_string(ascii_characters(container)[position]);
  if (type == &PyBytes_Type) return shared_long(((PyBytesObject *)container)->ob_sval[position]);
  return items_of(container)[position];
}

OUT_OF_LINE static Word load_any_item(PyObject *container, PyObject *key) {
  PyObject *item = plain_slice(container, key);
  return drop_operands(item ? item : PyObject_GetItem(container, key), container, key);
}

EXPORT("rt_load_item") Word load_item(Word container, Word key, int64_t bits) {
  PyObject *item = find_item(object_of(container), key, bits);
  if (!item) return load_any_item(take(container), take_boxed(key, bits));
  if (!is_counted(key)) return read_from(container, item);
  Word result = new_word(item);
  release(container);
  release(key);
  return result;
}

static inline PyObject **find_place(PyObject *container, Word key, int64_t bits) {
  if (container->ob_type == &PyList_Type) {
    Py_ssize_t position = position_in(container, key, bits);
    return position < 0 ? NULL : items_of(container) + position;
  }
  if (!has_dict_items(container->ob_type) || ((PyDictObject *)container)->ma_watcher_tag & DICT_WATCHERS) return NULL;
  Lookup lookup = look_up(container, key, bits);
  return lookup.is_certain ? lookup.place : NULL;
}

OUT_OF_LINE static bool store_any_item(PyObject *container, PyObject *key, PyObject *value) {
  bool is_dict = container->ob_type == &PyDict_Type;
  int status = is_dict ? PyDict_SetItem(container, key, value) : PyObject_SetItem(container, key, value);
  Py_DECREF(key);
  Py_DECREF(container);
  Py_DECREF(value);
  return status == 0;
}

EXPORT("rt_store_item") bool store_item(Word value, int64_t value_bits, Word container, Word key, int64_t key_bits) {
  PyObject **place = find_place(object_of(container), key, key_bits);
  if (!place) return store_any_item(take(container), take_boxed(key, key_bits), take_boxed(value, value_bits));
  store_value(place, value, value_bits);
  release(key);
  release(container);
  return true;
}

EXPORT("rt_delete_item") bool delete_item(Word *operands, [[maybe_unused]] uint32_t argument) {
  int status = PyObject_DelItem(object_of(operands[0]), object_of(operands[1]));
  release_all(operands, 2);
  return status == 0;
}

OUT_OF_LINE static Word get_any_from_dict(PyObject *dict, PyObject *key, PyObject *fallback) {
  PyObject *value = NULL;
  if (PyDict_GetItemRef(dict, key, &value) == 0) value = Py_NewRef(fallback);
  Py_DECREF(fallback);
  Py_DECREF(key);
  Py_DECREF(dict);
  return word_or_failure(value);
}

// `dict.get`.
EXPORT("rt_get_from_dict") Word get_from_dict(Word dict, Word key, int64_t bits, Word fallback) {
  Lookup lookup = look_up(object_of(dict), key, bits);
  if (!lookup.is_certain) return get_any_from_dict(take(dict), take_boxed(key, bits), take(fallback));
  if (!is_counted(dict) && !is_counted(key) && !is_counted(fallback))
    return lookup.place ? borrowed(*lookup.place) : fallback;
  Word value = new_word(lookup.place ? *lookup.place : object_of(fallback));
  release(fallback);
  release(key);
  release(dict);
  return value;
}

// It cannot fail, since a refusal to grow the memory is a trap.
EXPORT("rt_grow_and_append") void grow_and_append(PyObject *list, PyObject *item) { grow_list(list, item); }
