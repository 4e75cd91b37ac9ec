// Exact conversions between doubles and decimals of everyday sizes, with 64-bit integers alone. Each says whether it
// could, and CPython's conversions with big integers do the rest.
#pragma once

#include "bytes.h"
#include "objects.h"

// `digits` times ten to the power of `exponent`.
typedef struct {
  uint64_t digits;
  int exponent;
} Decimal;

enum {
  LONGEST_NUMBER_TEXT = 32,
  // So many digits fit 63 bits.
  MOST_EXACT_DIGITS = 18,
};

static inline bool is_digit(uint8_t byte) { return (uint8_t)(byte - '0') < 10; }

// Appends digits to `value`, which wraps around if they are too many.
static inline const uint8_t *read_digits(const uint8_t *at, uint64_t *value) {
  PLAIN_LOOP for (; is_digit(*at); at++) *value = (*value * 10) + (*at - '0');
  return at;
}

// The nearest double, for at most `MOST_EXACT_DIGITS`.
bool decimal_to_double(Decimal decimal, double *number);

// Each of these writes at most `LONGEST_NUMBER_TEXT` bytes, and gives the place after them.

// For an integer with at most two of CPython's digits.
uint8_t *write_long(uint8_t *to, const PyObject *integer);
// As `repr` does, or gives NULL.
uint8_t *write_float(uint8_t *to, double number);
