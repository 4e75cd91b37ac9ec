// `int(text)` and `str(number)` for plain decimal numbers of everyday sizes.

#include "../decimal.h"
#include "../new_objects.h"
#include "abi.h"

PyObject *original_PyLong_FromUnicodeObject(PyObject *string, int base);
PyObject *original_long_to_decimal_string(PyObject *integer);

EXPORT("PyLong_FromUnicodeObject") PyObject *read_integer(PyObject *string, int base) {
  if (base == 10 && is_ascii_string(string)) {
    bool is_negative = *ascii_characters(string) == '-';
    const uint8_t *first = ascii_characters(string) + is_negative;
    uint64_t magnitude = 0;
    Py_ssize_t count = read_digits(first, &magnitude) - first;
    if (count > 0 && count <= MOST_EXACT_DIGITS && is_negative + count == string_length(string)) {
      return new_long(is_negative ? -(int64_t)magnitude : (int64_t)magnitude);
    }
  }
  return original_PyLong_FromUnicodeObject(string, base);
}

EXPORT("long_to_decimal_string") PyObject *write_integer(PyObject *integer) {
  if (integer->ob_type != &PyLong_Type || long_digit_count(integer) > 2)
    return original_long_to_decimal_string(integer);
  uint8_t text[LONGEST_NUMBER_TEXT];
  return new_ascii_string(text, write_long(text, integer) - text);
}
