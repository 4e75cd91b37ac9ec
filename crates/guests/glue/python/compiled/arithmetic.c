// The operators, for operands that have no inline path. Whatever may be an error is left to CPython.

#include <math.h>

#include "api.h"
#include "numbers.h"
#include "wide_integers.h"

// What the caller takes unboxed.
enum { ACCEPTS_INTEGER = 1, ACCEPTS_FLOAT = 2 };
enum { BINARY_OP_LENGTH = 6 };

extern PyObject *(*const binary_functions[])(PyObject *, PyObject *)SYMBOL("_PyEval_BinaryOps");

static const Number NO_NUMBER = {};

static inline Number integer(int64_t number) { return (Number){UNBOXED_INTEGER, number}; }

static inline Number real(double number) { return (Number){UNBOXED_FLOAT, bits_of(number)}; }

static inline bool is_exact_as_float(Number number) {
  const int64_t limit = 1LL << 53;
  return number.kind == UNBOXED_FLOAT || (number.bits >= -limit && number.bits <= limit);
}

static inline double as_float(Number number) {
  return number.kind == UNBOXED_FLOAT ? float_of(number.bits) : (double)number.bits;
}

// How many bits the number has beside its sign.
static inline int significant_bits(int64_t number) { return 63 - __builtin_clrsbll(number); }

static inline Number integer_power(int64_t base, int64_t exponent) {
  if (exponent < 0 || exponent > 62 || significant_bits(base) * exponent > 62) return NO_NUMBER;
  int64_t result = 1;
  PLAIN_LOOP for (; exponent; exponent >>= 1, base *= base) {
    if (exponent & 1) result *= base;
  }
  return integer(result);
}

static inline Number integer_operation(enum Operator operator_, int64_t left, int64_t right) {
  int64_t result = 0;
  switch (operator_) {
    case ADD:
      return __builtin_add_overflow(left, right, &result) ? NO_NUMBER : integer(result);
    case SUBTRACT:
      return __builtin_sub_overflow(left, right, &result) ? NO_NUMBER : integer(result);
    case MULTIPLY:
      return significant_bits(left) + significant_bits(right) > 62 ? NO_NUMBER : integer(left * right);
    case FLOOR_DIVIDE:
    case REMAINDER:
      if (right == 0 || right == -1) return NO_NUMBER;
      result = left % right;
      bool rounds_up = result != 0 && (result ^ right) < 0;
      return integer(operator_ == REMAINDER ? result + (rounds_up ? right : 0) : (left / right) - rounds_up);
    case AND:
      return integer(left & right);
    case OR:
      return integer(left | right);
    case XOR:
      return integer(left ^ right);
    case SHIFT_LEFT:
      return right < 0 || right > 63 - significant_bits(left) ? NO_NUMBER : integer((int64_t)((uint64_t)left << right));
    case SHIFT_RIGHT:
      return right < 0 ? NO_NUMBER : integer(left >> (right < 63 ? right : 63));
    case POWER:
      return integer_power(left, right);
    default:
      return NO_NUMBER;
  }
}

static inline Number float_operation(enum Operator operator_, double left, double right) {
  switch (operator_) {
    case ADD:
      return real(left + right);
    case SUBTRACT:
      return real(left - right);
    case MULTIPLY:
      return real(left * right);
    case DIVIDE:
      return right == 0 ? NO_NUMBER : real(left / right);
    case REMAINDER:
      return left > 0 && right > 0 && isfinite(left) ? real(fmod(left, right)) : NO_NUMBER;
    case POWER: {
      double result = (left > 0 || right == 2) && isfinite(left) && isfinite(right) ? pow(fabs(left), right) : NAN;
      return isnormal(result) ? real(result) : NO_NUMBER;
    }
    default:
      return NO_NUMBER;
  }
}

// `variable += text` grows the string in place if only the variable has it. Otherwise a loop would copy it each time.
static Word concatenate(Word left, Word right) {
  Frame *frame = current_frame();
  CodeUnit next = frame->instr_ptr[BINARY_OP_LENGTH];
  bool is_stored = next.opcode == STORE_FAST || next.opcode == STORE_FAST_LOAD_FAST;
  Word *variable = &frame->localsplus[next.opcode == STORE_FAST ? next.argument : next.argument >> 4];
  PyObject *result = NULL;
  if (is_stored && object_of(*variable) == object_of(left) && object_of(left) != object_of(right)) {
    result = take(*variable);
    *variable = NULL_WORD;
    release(left);
    PyUnicode_Append(&result, object_of(right));
  } else {
    result = PyUnicode_Concat(object_of(left), object_of(right));
    release(left);
  }
  release(right);
  return word_or_failure(result);
}

static inline Word number_result(Number result, uint32_t accepted) {
  unboxed_result = result.bits;
  bool is_accepted = accepted & (result.kind == UNBOXED_INTEGER ? ACCEPTS_INTEGER : ACCEPTS_FLOAT);
  return is_accepted ? result.kind : box(result.kind, result.bits);
}

OUT_OF_LINE static Word general_binary(Word left, int64_t left_bits, Word right, int64_t right_bits, uint32_t code) {
  if (plain_operator(code) == ADD && is_object_of(left, &PyUnicode_Type) && is_object_of(right, &PyUnicode_Type)) {
    return concatenate(left, right);
  }
  Word wide = wide_operation(plain_operator(code), left, left_bits, right, right_bits);
  if (wide != FAILURE) return wide;
  PyObject *first = take_boxed(left, left_bits);
  PyObject *second = take_boxed(right, right_bits);
  return drop_operands(binary_functions[code](first, second), first, second);
}

EXPORT("rt_binary")
Word binary(Word left, int64_t left_bits, Word right, int64_t right_bits, uint32_t code, uint32_t accepted) {
  enum Operator operator_ = plain_operator(code);
  Number first = number_of(left, left_bits);
  Number second = number_of(right, right_bits);
  Number result = NO_NUMBER;
  if (first.kind == UNBOXED_INTEGER && second.kind == UNBOXED_INTEGER && operator_ != DIVIDE) {
    result = integer_operation(operator_, first.bits, second.bits);
  } else if (first.kind && second.kind && is_exact_as_float(first) && is_exact_as_float(second)) {
    result = float_operation(operator_, as_float(first), as_float(second));
  }
  if (!result.kind) return general_binary(left, left_bits, right, right_bits, code);
  release(left);
  release(right);
  return number_result(result, accepted);
}

EXPORT("rt_negate") Word negate(Word word, int64_t bits) {
  PyObject *value = take_boxed(word, bits);
  PyObject *result = PyNumber_Negative(value);
  Py_DECREF(value);
  return word_or_failure(result);
}

EXPORT("rt_invert") bool invert(Word *operands, [[maybe_unused]] uint32_t argument) {
  PyObject *result = PyNumber_Invert(object_of(operands[0]));
  release(operands[0]);
  return leave_result(operands, result);
}

EXPORT("rt_is_true") int is_true(Word word, int64_t bits) {
  if (is_unboxed(word)) return word == UNBOXED_INTEGER ? bits != 0 : float_of(bits) != 0;
  const PyTypeObject *type = type_of(word);
  int truth = 0;
  if (type == &PyLong_Type) {
    truth = digit_count(object_of(word)) != 0;
  } else if (type == &PyList_Type || type == &PyUnicode_Type || type == &PyDict_Type || type == &PyTuple_Type) {
    truth = length_of(object_of(word)) != 0;
  } else {
    word = owned(word);
    truth = PyObject_IsTrue(object_of(word));
  }
  release(word);
  return truth;
}

EXPORT("rt_compare")
Word compare_objects(Word left, int64_t left_bits, Word right, int64_t right_bits, int comparison) {
  PyObject *first = take_boxed(left, left_bits);
  PyObject *second = take_boxed(right, right_bits);
  PyObject *result = PyObject_RichCompare(first, second, comparison);
  Py_DECREF(second);
  Py_DECREF(first);
  return word_or_failure(result);
}

// Of two numbers that are neither less, equal nor greater, one is a NaN.
static inline bool holds(int comparison, bool is_less, bool is_equal, bool is_greater) {
  uint32_t true_ones = is_equal ? (1 << Py_LE) | (1 << Py_EQ) | (1 << Py_GE) : 1 << Py_NE;
  if (is_less) true_ones |= (1 << Py_LT) | (1 << Py_LE);
  if (is_greater) true_ones |= (1 << Py_GT) | (1 << Py_GE);
  return (true_ones >> comparison) & 1;
}

EXPORT("rt_test_comparison")
int test_comparison(Word left, int64_t left_bits, Word right, int64_t right_bits, int comparison) {
  Number first = number_of(left, left_bits);
  Number second = number_of(right, right_bits);
  bool truth = false;
  if (first.kind == UNBOXED_INTEGER && second.kind == UNBOXED_INTEGER) {
    truth = holds(comparison, first.bits < second.bits, first.bits == second.bits, second.bits < first.bits);
  } else if (first.kind && second.kind && is_exact_as_float(first) && is_exact_as_float(second)) {
    double x = as_float(first);
    double y = as_float(second);
    truth = holds(comparison, x < y, x == y, y < x);
  } else if (is_object_of(left, &PyUnicode_Type) && is_object_of(right, &PyUnicode_Type)) {
    // It takes a string to be equal to itself, which holds.
    truth = PyObject_RichCompareBool(object_of(left), object_of(right), comparison);
  } else {
    Word result = compare_objects(left, left_bits, right, right_bits, comparison);
    if (result == FAILURE) return -1;
    return type_of(result) == &PyBool_Type ? result == bool_word(true) : is_true(result, 0);
  }
  release(right);
  release(left);
  return truth;
}
