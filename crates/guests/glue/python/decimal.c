#include "decimal.h"

#include <math.h>

#include "abi.h"

enum {
  FRACTION_BITS = 52,
  EXPONENT_BIAS = 1023,
  // The last power of ten that a double holds exactly.
  LARGEST_POWER = 22,
  // Errors of a few units then fit 63 bits.
  LARGEST_SHIFT = 57,
  // So many digits tell any double from its neighbours.
  ENOUGH_DIGITS = 17,
};

static const double POWERS_OF_TEN[LARGEST_POWER + 1] = {1e0,  1e1,  1e2,  1e3,  1e4,  1e5,  1e6,  1e7,
                                                        1e8,  1e9,  1e10, 1e11, 1e12, 1e13, 1e14, 1e15,
                                                        1e16, 1e17, 1e18, 1e19, 1e20, 1e21, 1e22};
static const uint64_t LEADING_BIT = 1ULL << FRACTION_BITS;

typedef union {
  double number;
  uint64_t bits;
} Double;

// A double times a power of ten, exactly: `whole + fraction / 2**shift`.
typedef struct {
  uint64_t whole;
  uint64_t fraction;
  int shift;
  // How far the next larger double is, in the units of `fraction`. It is odd.
  uint64_t spacing;
} Scaled;

static uint64_t significand_of(double number) { return ((Double){number}.bits % LEADING_BIT) | LEADING_BIT; }

// Of a number that is not negative.
static int binary_exponent(double number) { return (int)((Double){number}.bits >> FRACTION_BITS) - EXPONENT_BIAS; }

// Below a power of two, doubles are twice as dense.
static bool is_power_of_two(double number) { return significand_of(number) == LEADING_BIT; }

// For a number that is not negative. The product of doubles is near the truth, so the low 64 bits of the exact one
// are enough to correct it.
static bool scale(double number, int power, Scaled *scaled) {
  int shift = FRACTION_BITS - binary_exponent(number) - power;
  if (power < 0 || power > LARGEST_POWER || shift < 1 || shift > LARGEST_SHIFT) return false;
  double product = number * POWERS_OF_TEN[power];
  if (product >= 0x1p58) return false;
  uint64_t power_of_five = significand_of(POWERS_OF_TEN[power]);
  power_of_five >>= __builtin_ctzll(power_of_five);
  uint64_t estimate = (uint64_t)(int64_t)product;
  int64_t error = (int64_t)((significand_of(number) * power_of_five) - (estimate << shift));
  *scaled = (Scaled){estimate + (error >> shift), error & ((1ULL << shift) - 1), shift, power_of_five};
  return true;
}

bool decimal_to_double(Decimal decimal, double *number) {
  if (decimal.exponent < -LARGEST_POWER || decimal.exponent > LARGEST_POWER) return false;
  double digits = (double)(int64_t)decimal.digits;
  Double guess = {decimal.exponent < 0 ? digits / POWERS_OF_TEN[-decimal.exponent]
                                       : digits * POWERS_OF_TEN[decimal.exponent]};
  // Both operands were exact, so there was one rounding.
  bool is_nearest = decimal.digits <= 2 * LEADING_BIT;
  while (!is_nearest) {
    Scaled scaled;
    if (is_power_of_two(guess.number) || !scale(guess.number, -decimal.exponent, &scaled)) return false;
    int64_t error = (int64_t)(((scaled.whole - decimal.digits) << scaled.shift) + scaled.fraction);
    is_nearest = 2 * (uint64_t)(error < 0 ? -error : error) < scaled.spacing;
    if (!is_nearest) guess.bits += error < 0 ? 1 : -1;
  }
  *number = guess.number;
  return true;
}

// Of a number that is not 0.
static Decimal without_trailing_zeros(Decimal decimal) {
  if (decimal.digits % 100000000 == 0) decimal = (Decimal){decimal.digits / 100000000, decimal.exponent + 8};
  if (decimal.digits % 10000 == 0) decimal = (Decimal){decimal.digits / 10000, decimal.exponent + 4};
  while (decimal.digits % 10 == 0) decimal = (Decimal){decimal.digits / 10, decimal.exponent + 1};
  return decimal;
}

// The decimal with the fewest digits that reads as `number`, and of those the nearest. At most one of 15 digits does,
// so any shorter one is that one without its zeros.
static bool shortest_decimal(double number, Decimal *decimal) {
  // 1233 / 4096 is about the logarithm of 2.
  int power = ENOUGH_DIGITS - 1 - ((binary_exponent(number) * 1233) >> 12);
  Scaled scaled;
  if (!scale(number, power, &scaled)) return false;
  if (scaled.whole >= (uint64_t)POWERS_OF_TEN[ENOUGH_DIGITS] && !scale(number, --power, &scaled)) return false;
#pragma clang loop unroll(full)
  for (int dropped = 2; dropped >= 0; dropped--) {
    uint64_t unit = (uint64_t)POWERS_OF_TEN[dropped];
    uint64_t below = ((scaled.whole % unit) << scaled.shift) + scaled.fraction;
    uint64_t above = (unit << scaled.shift) - below;
    if (below != 0 && is_power_of_two(number)) return false;
    if (2 * (below < above ? below : above) > scaled.spacing) continue;
    *decimal = without_trailing_zeros((Decimal){(scaled.whole / unit) + (above < below), dropped - power});
    return below != above;
  }
  return false;
}

// Rounds half to even. It does not give 0.
static bool rounded_decimal(double number, int places, Decimal *decimal) {
  Scaled scaled;
  if (!scale(number, places, &scaled)) return false;
  uint64_t digits = scaled.whole + (scaled.fraction + (scaled.whole % 2) > 1ULL << (scaled.shift - 1));
  if (digits) *decimal = without_trailing_zeros((Decimal){digits, -places});
  return digits != 0;
}

static int count_digits(uint64_t number) {
  int count = 1;
  PLAIN_LOOP for (; number >= 10000; number /= 10000) count += 4;
  return count + (number >= 10) + (number >= 100) + (number >= 1000);
}

// Writes the last `count` digits, with zeros before them if need be. Gives the number without them.
static uint64_t write_last_digits(uint8_t *to, int count, uint64_t number) {
  PLAIN_LOOP for (; count > 0; number /= 10) to[--count] = '0' + (number % 10);
  return number;
}

static inline uint8_t *write_digits(uint8_t *to, uint64_t number) {
  int count = count_digits(number);
  write_last_digits(to, count, number);
  return to + count;
}

uint8_t *write_long(uint8_t *to, const PyObject *integer) {
  *to = '-';
  return write_digits(to + is_negative_long(integer), long_magnitude(integer));
}

uint8_t *write_float(uint8_t *to, double number) {
  Decimal decimal = {};
  double magnitude = fabs(number);
  // Beyond these, `repr` writes an exponent.
  if (number != 0 && !(magnitude >= 1e-4 && magnitude < 1e16 && shortest_decimal(magnitude, &decimal))) return NULL;
  if (signbit(number)) *to++ = '-';
  PLAIN_LOOP for (; decimal.exponent >= 0; decimal.exponent--) decimal.digits *= 10;
  int places = -decimal.exponent;
  int whole_count = count_digits(decimal.digits) - places;
  if (whole_count < 1) whole_count = 1;
  write_last_digits(to, whole_count, write_last_digits(to + whole_count + 1, places, decimal.digits));
  to[whole_count] = '.';
  return to + whole_count + 1 + places;
}

// CPython gets the digits for `repr`, `round` and every format from `_Py_dg_dtoa`, and frees them before it asks again.

enum { SHORTEST_MODE = 0, PLACES_MODE = 3 };

static char lent_digits[LONGEST_NUMBER_TEXT];

char *original__Py_dg_dtoa(double number, int mode, int places, int *point, int *is_negative, char **end);
void original__Py_dg_freedtoa(char *digits);

EXPORT("_Py_dg_dtoa") char *lend_digits(double number, int mode, int places, int *point, int *is_negative, char **end) {
  Decimal decimal;
  bool is_known = mode == SHORTEST_MODE ? shortest_decimal(fabs(number), &decimal)
                                        : mode == PLACES_MODE && rounded_decimal(fabs(number), places, &decimal);
  if (!is_known) return original__Py_dg_dtoa(number, mode, places, point, is_negative, end);
  char *digits_end = (char *)write_digits((uint8_t *)lent_digits, decimal.digits);
  *digits_end = 0;
  *point = (int)(digits_end - lent_digits) + decimal.exponent;
  *is_negative = number < 0;
  if (end) *end = digits_end;
  return lent_digits;
}

EXPORT("_Py_dg_freedtoa") void take_back_digits(char *digits) {
  if (digits != lent_digits) original__Py_dg_freedtoa(digits);
}
