#include "layouts.h"

#include <malloc.h>

#include "abi.h"
#include "new_objects.h"

void *PyInterpreterState_Main(void);
Py_ssize_t Py_HashBuffer(const void *bytes, Py_ssize_t length);

static bool chunks_are_as_assumed(void) {
  void *block = allocate_elsewhere(LARGEST_SMALL_CHUNK);
  bool is_as_assumed = (uintptr_t)block % CHUNK_ALIGNMENT == 0 && (*chunk_header(block) & CHUNK_IN_USE) &&
                       malloc_usable_size(block) == (*chunk_header(block) & -CHUNK_ALIGNMENT) - CHUNK_HEADER_BYTES;
  free(block);
  return is_as_assumed;
}

static bool state_is_as_assumed(void) {
  PyObject *freed_float = PyFloat_FromDouble(1);
  PyObject *freed_long = PyLong_FromLongLong(LARGEST_SHARED_LONG + 1);
  Py_DECREF(freed_float);
  Py_DECREF(freed_long);
  if (free_floats()->first != freed_float || free_longs()->first != freed_long) return false;
  PyGC_Head *tracked = (PyGC_Head *)PyList_New(0) - 1;
  return collector()->young.previous == (uintptr_t)tracked &&
         tracked->next == ((uintptr_t)&collector()->young | (collector()->visited_space ^ 1)) &&
         PyInterpreterState_Main() == python_runtime + INTERPRETER_OFFSET && PyLong_FromLongLong(7) == shared_long(7) &&
         PyUnicode_FromOrdinal('a') == ascii_string('a') && PyUnicode_DecodeUTF8("", 0, NULL) == empty_string();
}

static bool objects_are_as_assumed(void) {
  PyObject *values[] = {new_long(-1000), new_float(0.5), new_ascii_string((const uint8_t *)"text", 4), &none_object};
  PyObject *list = new_list(values, 4);
  PyObject *template = Py_BuildValue("{sisi}", "a", 0, "b", 0);
  PyObject *dict = new_dict_like(template, (PyObject *[]){Py_NewRef(values[0]), list});
  PyObject *expected = Py_BuildValue("{sis[idsO]}", "a", -1000, "b", -1000, 0.5, "text", &none_object);
  return PyObject_RichCompareBool(dict, expected, Py_EQ) == 1;
}

static bool hashes_are_as_assumed(void) {
  static const char TEXT[] = "Seven and six";
  PyObject *string = PyUnicode_DecodeUTF8(TEXT, sizeof(TEXT) - 1, NULL);
  return PyUnicode_Type.tp_hash(string) == Py_HashBuffer(TEXT, sizeof(TEXT) - 1);
}

void check_layouts(void) {
  if (!chunks_are_as_assumed() || !state_is_as_assumed() || !objects_are_as_assumed() || !hashes_are_as_assumed()) {
    fail("this CPython does not lay out its data as glue/python assumes");
  }
}
