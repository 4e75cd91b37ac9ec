// The instructions that build and fill containers and strings. Each takes its operands from the frame's stack.

#include "api.h"
#include "words.h"

PyObject *dict_from_items(PyObject *const *keys, Py_ssize_t key_step, PyObject *const *values, Py_ssize_t value_step,
                          Py_ssize_t count) SYMBOL("_PyDict_FromItems");
int merge_dicts(PyObject *dict, PyObject *other, int on_duplicate) SYMBOL("_PyDict_MergeEx");
int set_dict_item_taking(PyObject *dict, PyObject *key, PyObject *value) SYMBOL("_PyDict_SetItem_Take2");
void explain_keywords_error(Thread *thread, PyObject *callable, PyObject *keywords) SYMBOL("_PyEval_FormatKwargsError");
PyObject *extend_list_by(PyObject *list, PyObject *iterable) SYMBOL("_PyList_Extend");
int add_to_set_taking(PyObject *set, PyObject *item) SYMBOL("_PySet_AddTakeRef");
int update_set_by(PyObject *set, PyObject *iterable) SYMBOL("_PySet_Update");
PyObject *join_strings(PyObject *separator, PyObject *const *items, Py_ssize_t count) SYMBOL("_PyUnicode_JoinArray");
extern PyObject *(*const conversions[])(PyObject *)SYMBOL("_PyEval_ConversionFuncs");

// Turns the words into the addresses of objects that each have a reference.
static inline PyObject **take_all(Word *words, uint32_t count) {
  PLAIN_LOOP for (uint32_t index = 0; index < count; index++) words[index] = (Word)(uintptr_t)take(words[index]);
  return (PyObject **)words;
}

static inline void drop_all(PyObject **objects, uint32_t count) {
  PLAIN_LOOP while (count) Py_DECREF(objects[--count]);
}

EXPORT("rt_build_tuple") bool build_tuple(Word *operands, uint32_t count) {
  if (!count) return leave_result(operands, PyTuple_New(0));
  PyTupleObject *tuple = new_tuple(count);
  PLAIN_LOOP for (uint32_t index = 0; index < count; index++) tuple->ob_item[index] = take(operands[index]);
  return leave_result(operands, &tuple->ob_base);
}

EXPORT("rt_build_list") bool build_list(Word *operands, uint32_t count) {
  return leave_result(operands, new_list(take_all(operands, count), count));
}

EXPORT("rt_build_set") bool build_set(Word *operands, uint32_t count) {
  PyObject *set = PySet_New(NULL);
  int status = 0;
  for (uint32_t index = 0; index < count; index++) {
    if (status == 0) {
      status = add_to_set_taking(set, take(operands[index]));
    } else {
      release(operands[index]);
    }
  }
  if (status == 0) return leave_result(operands, set);
  Py_DECREF(set);
  return false;
}

EXPORT("rt_build_dict") bool build_dict(Word *operands, uint32_t count) {
  PyObject **items = take_all(operands, 2 * count);
  PyObject *dict = dict_from_items(items, 2, items + 1, 2, (Py_ssize_t)count);
  drop_all(items, 2 * count);
  return leave_result(operands, dict);
}

EXPORT("rt_build_slice") bool build_slice(Word *operands, uint32_t count) {
  PyObject *step = count == 3 ? object_of(operands[2]) : NULL;
  PyObject *slice = PySlice_New(object_of(operands[0]), object_of(operands[1]), step);
  release_all(operands, count);
  return leave_result(operands, slice);
}

EXPORT("rt_build_string") bool build_string(Word *operands, uint32_t count) {
  PyObject **parts = take_all(operands, count);
  PyObject *string = join_strings(empty_string(), parts, (Py_ssize_t)count);
  drop_all(parts, count);
  return leave_result(operands, string);
}

// The container of the next helpers lies `depth` below their operands.
static inline PyObject *container_at(const Word *operands, uint32_t depth) { return object_of(*(operands - depth)); }

EXPORT("rt_extend_list") bool extend_list(Word *operands, uint32_t depth) {
  PyObject *iterable = object_of(operands[0]);
  bool is_done = extend_list_by(container_at(operands, depth), iterable) != NULL;
  if (!is_done && PyErr_ExceptionMatches(PyExc_TypeError) && !iterable->ob_type->tp_iter &&
      !PySequence_Check(iterable)) {
    PyErr_Clear();
    PyErr_Format(PyExc_TypeError, "Value after * must be an iterable, not %.200s", iterable->ob_type->tp_name);
  }
  release(operands[0]);
  return is_done;
}

EXPORT("rt_add_to_set") bool add_to_set(Word *operands, uint32_t depth) {
  return add_to_set_taking(container_at(operands, depth), take(operands[0])) == 0;
}

EXPORT("rt_update_set") bool update_set(Word *operands, uint32_t depth) {
  int status = update_set_by(container_at(operands, depth), object_of(operands[0]));
  release(operands[0]);
  return status == 0;
}

EXPORT("rt_add_to_dict") bool add_to_dict(Word *operands, uint32_t depth) {
  return set_dict_item_taking(container_at(operands, depth), take(operands[0]), take(operands[1])) == 0;
}

EXPORT("rt_update_dict") bool update_dict(Word *operands, uint32_t depth) {
  int status = PyDict_Update(container_at(operands, depth), object_of(operands[0]));
  if (status < 0 && PyErr_ExceptionMatches(PyExc_AttributeError)) {
    PyErr_Format(PyExc_TypeError, "'%.200s' object is not a mapping", type_of(operands[0])->tp_name);
  }
  release(operands[0]);
  return status == 0;
}

// The `**keywords` of a call. Below their dict lie the callable, `NULL_WORD` and the other arguments.
EXPORT("rt_merge_keywords") bool merge_keywords(Word *operands, uint32_t depth) {
  enum { RAISE_KEY_ERROR = 2 };
  int status = merge_dicts(container_at(operands, depth), object_of(operands[0]), RAISE_KEY_ERROR);
  if (status < 0) explain_keywords_error(thread(), container_at(operands, depth + 3), object_of(operands[0]));
  release(operands[0]);
  return status == 0;
}

// `!s`, `!r` or `!a` in an f-string.
EXPORT("rt_convert") bool convert(Word *operands, uint32_t conversion) {
  PyObject *text = conversions[conversion](object_of(operands[0]));
  release(operands[0]);
  return leave_result(operands, text);
}

EXPORT("rt_format") bool format_plainly(Word *operands, [[maybe_unused]] uint32_t argument) {
  if (type_of(operands[0]) == &PyUnicode_Type) return true;
  PyObject *text = PyObject_Format(object_of(operands[0]), NULL);
  release(operands[0]);
  return leave_result(operands, text);
}

EXPORT("rt_format_with_spec") bool format_with_spec(Word *operands, [[maybe_unused]] uint32_t argument) {
  PyObject *text = PyObject_Format(object_of(operands[0]), object_of(operands[1]));
  release_all(operands, 2);
  return leave_result(operands, text);
}
