// Moves numbers between objects and their unboxed form.
#pragma once

#include "words.h"

// The argument of `BINARY_OP`. The same operators follow in the forms that work in place.
enum Operator {
  ADD,
  AND,
  FLOOR_DIVIDE,
  SHIFT_LEFT,
  MATRIX_MULTIPLY,
  MULTIPLY,
  REMAINDER,
  OR,
  POWER,
  SHIFT_RIGHT,
  SUBTRACT,
  DIVIDE,
  XOR,
  OPERATOR_COUNT,
};

static inline enum Operator plain_operator(uint32_t code) {
  return code < OPERATOR_COUNT ? code : code - OPERATOR_COUNT;
}

typedef struct {
  // `UNBOXED_INTEGER`, `UNBOXED_FLOAT`, or 0 for anything else.
  Word kind;
  int64_t bits;
} Number;

// The bits of the unboxed number that a helper has just returned.
extern __attribute__((visibility("hidden"))) int64_t unboxed_result;

enum { DIGIT_MASK = (1 << LONG_DIGIT_BITS) - 1 };

static inline double float_of(int64_t bits) { return __builtin_bit_cast(double, bits); }

static inline int64_t bits_of(double number) { return __builtin_bit_cast(int64_t, number); }

static inline uint32_t digit_count(const PyObject *integer) {
  return ((const PyLongObject *)integer)->lv_tag >> LONG_TAG_BITS;
}

static inline const uint32_t *digits_of(const PyObject *integer) { return ((const PyLongObject *)integer)->ob_digit; }

static inline bool is_negative(const PyObject *integer) {
  return (((const PyLongObject *)integer)->lv_tag & LONG_SIGN_MASK) == LONG_NEGATIVE;
}

// The value of an unboxed number, a `float`, or an `int` whose magnitude is under 2 to the 63rd.
static inline Number number_of(Word word, int64_t bits) {
  if (is_unboxed(word)) return (Number){word, bits};
  const PyObject *object = object_of(word);
  if (object->ob_type == &PyLong_Type) {
    if (is_compact_long(object)) return (Number){UNBOXED_INTEGER, compact_long_value(object)};
    const uint32_t *digits = digits_of(object);
    int64_t magnitude = digits[0] | ((int64_t)digits[1] << LONG_DIGIT_BITS);
    if (digit_count(object) > 2) {
      if (digit_count(object) > 3 || digits[2] >> (63 - (2 * LONG_DIGIT_BITS))) return (Number){};
      magnitude |= (int64_t)digits[2] << (2 * LONG_DIGIT_BITS);
    }
    return (Number){UNBOXED_INTEGER, is_negative(object) ? -magnitude : magnitude};
  }
  if (object->ob_type == &PyFloat_Type) return (Number){UNBOXED_FLOAT, bits_of(((PyFloatObject *)object)->ob_fval)};
  return (Number){};
}

// The word as an object.
Word box(Word word, int64_t bits);

// The object with a reference, as `take` gives it.
static inline PyObject *take_boxed(Word word, int64_t bits) {
  return is_unboxed(word) ? object_of(box(word, bits)) : take(word);
}

// Stores a value in the place of an object, or in the object itself if that is a number with no other reference.
void store_value(PyObject **place, Word word, int64_t bits);
