#include "wide_integers.h"

typedef unsigned __int128 Wide;

enum { HALF_BITS = 64, MAX_DIGITS = 5, TOP_DIGIT_BITS = 128 - ((MAX_DIGITS - 1) * LONG_DIGIT_BITS) };

typedef struct {
  bool exists;
  Wide value;
} Natural;

static inline Natural natural(Wide value) { return (Natural){true, value}; }

static inline Natural natural_of(Word word, int64_t bits) {
  if (word == UNBOXED_INTEGER) return (Natural){bits >= 0, (uint64_t)bits};
  if (!is_object_of(word, &PyLong_Type) || is_negative(object_of(word))) return (Natural){};
  const uint32_t *digits = digits_of(object_of(word));
  uint32_t count = digit_count(object_of(word));
  if (count > MAX_DIGITS || (count == MAX_DIGITS && digits[MAX_DIGITS - 1] >> TOP_DIGIT_BITS)) return (Natural){};
  Wide value = 0;
#pragma clang loop unroll(full)
  for (uint32_t index = 0; index < MAX_DIGITS; index++) {
    if (index < count) value |= (Wide)digits[index] << (index * LONG_DIGIT_BITS);
  }
  return natural(value);
}

static inline Word new_natural(Wide value) {
  if (value <= INT64_MAX) return box(UNBOXED_INTEGER, (int64_t)value);
  PyLongObject *object = allocate_block(sizeof(PyLongObject) + ((MAX_DIGITS - 1) * sizeof(uint32_t)));
  uint32_t *digits = object->ob_digit;
#pragma clang loop unroll(full)
  for (uint32_t index = 0; index < MAX_DIGITS; index++)
    digits[index] = (value >> (index * LONG_DIGIT_BITS)) & DIGIT_MASK;
  uint32_t count = digits[4] ? 5 : 3 + (digits[3] != 0);
  object->ob_base = (PyObject){1, &PyLong_Type};
  object->lv_tag = (count << LONG_TAG_BITS) | LONG_POSITIVE;
  return (Word)(uintptr_t)object;
}

// Wasm has no instruction for the upper half.
static inline Wide full_product(uint64_t left, uint64_t right) {
  uint64_t low = (left & UINT32_MAX) * (right & UINT32_MAX);
  uint64_t middle = ((left >> 32) * (right & UINT32_MAX)) + (low >> 32);
  uint64_t other_middle = ((left & UINT32_MAX) * (right >> 32)) + (middle & UINT32_MAX);
  uint64_t high = ((left >> 32) * (right >> 32)) + (middle >> 32) + (other_middle >> 32);
  return ((Wide)high << HALF_BITS) | (uint64_t)(left * right);
}

static inline Natural apply(enum Operator operator_, Wide left, Wide right) {
  bool is_narrow = left <= UINT64_MAX;
  switch (operator_) {
    case ADD:
      return (Natural){left + right >= left, left + right};
    case SUBTRACT:
      return (Natural){left >= right, left - right};
    case MULTIPLY:
      return (Natural){is_narrow && right <= UINT64_MAX, full_product(left, right)};
    case AND:
      return natural(left & right);
    case OR:
      return natural(left | right);
    case XOR:
      return natural(left ^ right);
    case SHIFT_LEFT:
      return is_narrow && right <= HALF_BITS ? natural(left << right) : (Natural){};
    case SHIFT_RIGHT:
      return natural(right < 128 ? left >> right : 0);
    case REMAINDER:
      if (right == 0) return (Natural){};
      if ((right & (right - 1)) == 0) return natural(left & (right - 1));
      return is_narrow && right <= UINT64_MAX ? natural((uint64_t)left % (uint64_t)right) : (Natural){};
    default:
      return (Natural){};
  }
}

Word wide_operation(enum Operator operator_, Word left, int64_t left_bits, Word right, int64_t right_bits) {
  Natural first = natural_of(left, left_bits);
  if (!first.exists) return FAILURE;
  Natural second = natural_of(right, right_bits);
  if (!second.exists) return FAILURE;
  Natural result = apply(operator_, first.value, second.value);
  if (!result.exists) return FAILURE;
  release(left);
  release(right);
  return new_natural(result.value);
}
