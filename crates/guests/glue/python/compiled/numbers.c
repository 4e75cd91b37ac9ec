#include "numbers.h"

// An `int64_t` takes up to three digits, and the smallest block for an `int` has room for them.
enum { WIDEST_LONG_BYTES = sizeof(PyLongObject) + (2 * sizeof(uint32_t)) };
static_assert((sizeof(PyLongObject) + CHUNK_HEADER_BYTES - 1) / CHUNK_ALIGNMENT ==
              (WIDEST_LONG_BYTES + CHUNK_HEADER_BYTES - 1) / CHUNK_ALIGNMENT);

int64_t unboxed_result;

static inline bool is_shared(int64_t number) { return number >= SMALLEST_SHARED_LONG && number <= LARGEST_SHARED_LONG; }

// For a number that is not 0.
static inline void write_integer(PyObject *object, int64_t number) {
  uint64_t magnitude = number < 0 ? -(uint64_t)number : (uint64_t)number;
  uint32_t count = 1 + (magnitude >> LONG_DIGIT_BITS != 0) + (magnitude >> (2 * LONG_DIGIT_BITS) != 0);
  ((PyLongObject *)object)->lv_tag = (count << LONG_TAG_BITS) | (number < 0 ? LONG_NEGATIVE : LONG_POSITIVE);
  uint32_t *digits = ((PyLongObject *)object)->ob_digit;
  digits[0] = magnitude & DIGIT_MASK;
  digits[1] = (magnitude >> LONG_DIGIT_BITS) & DIGIT_MASK;
  digits[2] = magnitude >> (2 * LONG_DIGIT_BITS);
}

// For an `int` with no other reference, and a number that is not shared.
EXPORT("rt_overwrite_integer") void overwrite_integer(PyObject *object, int64_t number) {
  write_integer(object, number);
}

EXPORT("rt_box") Word box(Word word, int64_t bits) {
  if (word == UNBOXED_FLOAT) return (Word)(uintptr_t)new_float(float_of(bits));
  if (word != UNBOXED_INTEGER) return word;
  if (is_shared(bits)) return borrowed(shared_long((int32_t)bits));
  PyObject *object = take_free_object(free_longs(), &PyLong_Type, WIDEST_LONG_BYTES);
  write_integer(object, bits);
  return (Word)(uintptr_t)object;
}

void store_value(PyObject **place, Word word, int64_t bits) {
  PyObject *old = *place;
  if (old->ob_refcnt == 1 && word == UNBOXED_FLOAT && old->ob_type == &PyFloat_Type) {
    ((PyFloatObject *)old)->ob_fval = float_of(bits);
  } else if (old->ob_refcnt == 1 && word == UNBOXED_INTEGER && old->ob_type == &PyLong_Type && !is_shared(bits)) {
    write_integer(old, bits);
  } else {
    replace_object(place, take_boxed(word, bits));
  }
}

EXPORT("rt_own") Word own(Word word) { return owned(word); }

// For a word with a reference.
EXPORT("rt_release") void release_counted(PyObject *object) {
  if (--object->ob_refcnt == 0) deallocate(object);
}
