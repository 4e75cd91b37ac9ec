// Makes Python's values for `arguments.h`.

#include "values.h"

#include "new_objects.h"

typedef PyObject *Value;
#include "arguments.h"

PyObject *build_arguments(PyObject *constants) { return decode_arguments(((PyListObject *)constants)->ob_item); }

static Value make_integer(int64_t number) { return new_long(number); }

static Value make_float(double number) { return new_float(number); }

static Value make_text(const char *utf8, uint32_t length) {
  const uint8_t *bytes = (const uint8_t *)utf8;
  return is_ascii(bytes, length) ? new_ascii_string(bytes, length)
                                 : PyUnicode_DecodeUTF8(utf8, (Py_ssize_t)length, NULL);
}

static Value make_array(Value *items, uint32_t count) { return new_list(items, count); }

static Value make_object(Value template, Value *fields, uint32_t count) {
  return count ? new_dict_like(template, fields) : PyDict_New();
}
