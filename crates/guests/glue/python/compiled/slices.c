// Reads and assigns slices.

#include "slices.h"

#include "api.h"
#include "numbers.h"

typedef struct {
  PyObject ob_base;
  PyObject *start, *stop, *step;
} PySliceObject;

PyObject *build_slice_of(PyObject *start, PyObject *stop) SYMBOL("_PyBuildSlice_ConsumeRefs");
PyObject *PyList_GetSlice(PyObject *list, Py_ssize_t start, Py_ssize_t stop);

// The position that a bound names in a sequence, or a negative number unless it is `None` or a small integer.
static inline Py_ssize_t bound_in(Py_ssize_t length, const PyObject *bound, Py_ssize_t if_none) {
  if (bound == &none_object) return if_none;
  if (bound->ob_type != &PyLong_Type || !is_compact_long(bound)) return -1;
  Py_ssize_t position = compact_long_value(bound);
  if (position >= 0) return position < length ? position : length;
  return position + length > 0 ? position + length : 0;
}

// Gives NULL, with no exception, for other sequences and bounds.
static PyObject *slice_between(PyObject *sequence, const PyObject *first, const PyObject *last) {
  bool is_list = sequence->ob_type == &PyList_Type;
  if (!is_list && sequence->ob_type != &PyUnicode_Type) return NULL;
  Py_ssize_t length = length_of(sequence);
  Py_ssize_t start = bound_in(length, first, 0);
  Py_ssize_t stop = bound_in(length, last, length);
  if (start < 0 || stop < start) return NULL;
  return is_list ? PyList_GetSlice(sequence, start, stop) : PyUnicode_Substring(sequence, start, stop);
}

PyObject *plain_slice(PyObject *sequence, const PyObject *key) {
  const PySliceObject *slice = (const PySliceObject *)key;
  bool is_plain = key->ob_type == &PySlice_Type && slice->step == &none_object;
  return is_plain ? slice_between(sequence, slice->start, slice->stop) : NULL;
}

EXPORT("rt_load_slice") bool load_slice(Word *operands, [[maybe_unused]] uint32_t argument) {
  PyObject *result = slice_between(object_of(operands[0]), object_of(operands[1]), object_of(operands[2]));
  if (result) {
    release_all(operands, 3);
    return leave_result(operands, result);
  }
  PyObject *slice = build_slice_of(take(operands[1]), take(operands[2]));
  result = PyObject_GetItem(object_of(operands[0]), slice);
  Py_DECREF(slice);
  release(operands[0]);
  return leave_result(operands, result);
}

EXPORT("rt_store_slice") bool store_slice(Word *operands, [[maybe_unused]] uint32_t argument) {
  PyObject *slice = build_slice_of(take(operands[2]), take(operands[3]));
  int status = PyObject_SetItem(object_of(operands[1]), slice, object_of(operands[0]));
  Py_DECREF(slice);
  release_all(operands, 2);
  return status == 0;
}
