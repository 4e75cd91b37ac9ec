// Compares bytes a vector at a time, and strings and numbers without asking their types.

#include "../bytes.h"
#include "../objects.h"
#include "abi.h"

typedef enum { LESS = -1, EQUAL, GREATER, UNKNOWN_ORDER } Order;

PyObject *PyObject_RichCompare(PyObject *left, PyObject *right, int operation);
int PyObject_IsTrue(PyObject *object);
int original_unsafe_tuple_compare(PyTupleObject *left, PyTupleObject *right, void *sort);

[[gnu::always_inline]] static inline int difference(const uint8_t *left, const uint8_t *right, size_t count) {
  PLAIN_LOOP for (size_t at = 0; at < count; at += VECTOR_BYTES) {
    uint32_t lanes = wasm_i8x16_bitmask(wasm_i8x16_ne(wasm_v128_load(left + at), wasm_v128_load(right + at)));
    if (!lanes) continue;
    at += __builtin_ctz(lanes);
    return at < count ? left[at] - right[at] : 0;
  }
  return 0;
}

EXPORT("memcmp") int compare_memory(const void *left, const void *right, size_t count) {
  return difference(left, right, count);
}

static inline Order order_of_integers(ptrdiff_t left, ptrdiff_t right) { return (left > right) - (left < right); }

[[gnu::always_inline]] static inline Order order_of(const PyObject *left, const PyObject *right) {
  const PyTypeObject *type = left->ob_type;
  if (type != right->ob_type) return UNKNOWN_ORDER;
  if (type == &PyLong_Type && is_compact_long(left) && is_compact_long(right)) {
    return order_of_integers(compact_long_value(left), compact_long_value(right));
  }
  if (type == &PyUnicode_Type && is_compact_ascii(left) && is_compact_ascii(right)) {
    Py_ssize_t shorter = string_length(left) < string_length(right) ? string_length(left) : string_length(right);
    int first_difference = difference(ascii_characters(left), ascii_characters(right), shorter);
    return order_of_integers(first_difference ? first_difference : string_length(left) - string_length(right), 0);
  }
  if (type != &PyFloat_Type) return UNKNOWN_ORDER;
  double left_number = ((const PyFloatObject *)left)->ob_fval;
  double right_number = ((const PyFloatObject *)right)->ob_fval;
  if (left_number < right_number) return LESS;
  if (left_number > right_number) return GREATER;
  return left_number == right_number ? EQUAL : UNKNOWN_ORDER;
}

// `in`, `index`, `min`, `max`, heaps, and the comparisons of lists and tuples all use it.
EXPORT("PyObject_RichCompareBool") int comparison_holds(PyObject *left, PyObject *right, int operation) {
  // For each operation, a bit for each of `LESS`, `EQUAL` and `GREATER` with which it holds.
  static const uint8_t HOLDS[] = {[Py_LT] = 0b001, [Py_LE] = 0b011, [Py_EQ] = 0b010,
                                  [Py_NE] = 0b101, [Py_GT] = 0b100, [Py_GE] = 0b110};
  if (left == right && (operation == Py_EQ || operation == Py_NE)) return operation == Py_EQ;
  Order order = left && right ? order_of(left, right) : UNKNOWN_ORDER;
  if (order != UNKNOWN_ORDER) return (HOLDS[operation] >> (order - LESS)) & 1;
  PyObject *result = PyObject_RichCompare(left, right, operation);
  if (!result) return -1;
  int truth = result->ob_type == &PyBool_Type ? result == &true_object : PyObject_IsTrue(result);
  Py_DECREF(result);
  return truth;
}

// Whether one key of a sort is less than another, where all are tuples.
EXPORT("unsafe_tuple_compare") int is_tuple_less(PyTupleObject *left, PyTupleObject *right, void *sort) {
  PLAIN_LOOP for (Py_ssize_t index = 0; index < left->ob_size && index < right->ob_size; index++) {
    if (left->ob_item[index] == right->ob_item[index]) continue;
    Order order = order_of(left->ob_item[index], right->ob_item[index]);
    if (order == UNKNOWN_ORDER) return original_unsafe_tuple_compare(left, right, sort);
    if (order != EQUAL) return order == LESS;
  }
  return left->ob_size < right->ob_size;
}
