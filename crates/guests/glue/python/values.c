// Makes Python's values for `arguments.h`. It fills lists and dicts in place, so it relies on their layouts.

#include "values.h"

typedef PyObject *Value;
#include "arguments.h"

struct ObjectHeader {
  uint32_t references;
  void *type;
};

struct List {
  struct ObjectHeader header;
  Py_ssize_t length;
  Value *items;
};

// The keys of a dict that has only strings for keys. The entries follow the indices.
struct DictKeys {
  Py_ssize_t references;
  uint8_t log2_size;
  uint8_t log2_index_bytes;
  uint8_t kind;
  uint32_t version;
  Py_ssize_t usable;
  Py_ssize_t entry_count;
  char indices[];
};

struct DictEntry {
  Value key;
  Value value;
};

struct Dict {
  struct ObjectHeader header;
  Py_ssize_t length;
  uint64_t watchers;
  struct DictKeys *keys;
};

PyObject *build_arguments(PyObject *constants) { return decode_arguments(((struct List *)constants)->items); }

static Value make_integer(int64_t number) { return PyLong_FromLongLong(number); }

static Value make_float(double number) { return PyFloat_FromDouble(number); }

static Value make_text(const char *utf8, uint32_t length) {
  return PyUnicode_DecodeUTF8(utf8, (Py_ssize_t)length, NULL);
}

static Value make_array(Value *items, uint32_t count) {
  Value list = PyList_New((Py_ssize_t)count);
  if (count) memcpy((void *)((struct List *)list)->items, (void *)items, count * sizeof(Value));
  return list;
}

// A copy has entries of its own, each a string and the immortal 0, which is overwritten.
static Value make_object(Value template, Value *fields, uint32_t count) {
  Value dict = PyDict_Copy(template);
  struct DictKeys *keys = ((struct Dict *)dict)->keys;
  struct DictEntry *entries = (struct DictEntry *)(keys->indices + ((size_t)1 << keys->log2_index_bytes));
#pragma clang loop unroll(disable)
  for (uint32_t index = 0; index < count; index++) entries[index].value = fields[index];
  return dict;
}

void check_layouts(void) {
  Value values[] = {make_integer(1), make_integer(2)};
  Value template = Py_BuildValue("{sisi}", "a", 0, "b", 0);
  Value list = make_array(values, 2);
  Value dict = make_object(template, values, 2);
  bool is_as_assumed = PyList_GetItem(list, 0) == values[0] && PyList_GetItem(list, 1) == values[1] &&
                       PyDict_GetItemString(dict, "a") == values[0] && PyDict_GetItemString(dict, "b") == values[1] &&
                       PyDict_GetItemString(template, "b") == make_integer(0);
  if (!is_as_assumed) fail("this CPython does not lay out lists and dicts as glue/python/values.c assumes");
}
