// Reads and writes numbers of up to 15 digits without big integers.
//
// Such a number's digits and its power of ten are both exact doubles, so one division rounds correctly. No two of them
// round to the same double, so one that reads back as a double is also its shortest text.
#pragma once

#include "strings.h"

enum { EXACT_DIGITS = 15, LONGEST_NUMBER = 32 };

static const double POWERS_OF_TEN[EXACT_DIGITS + 1] = {1e0, 1e1, 1e2,  1e3,  1e4,  1e5,  1e6,  1e7,
                                                       1e8, 1e9, 1e10, 1e11, 1e12, 1e13, 1e14, 1e15};

ALWAYS_INLINE const uint8_t *read_digits(const uint8_t *at, uint64_t *number) {
  for (uint32_t digit; (digit = *at - '0') <= 9; at++) *number = (*number * 10) + digit;
  return at;
}

// Reads digits and perhaps a fraction from `start`, which is a digit. Returns their end, or NULL if the number has too
// many, an exponent, or a point with no digit after it.
ALWAYS_INLINE const uint8_t *read_short_decimal(const uint8_t *start, bool is_negative, JSValue *value) {
  uint64_t digits = 0;
  const uint8_t *at = read_digits(start, &digits);
  ptrdiff_t count = at - start;
  ptrdiff_t decimals = 0;
  if (*at == '.') {
    const uint8_t *fraction = at + 1;
    at = read_digits(fraction, &digits);
    decimals = at - fraction;
    if (decimals == 0) return NULL;
  }
  if (count + decimals > EXACT_DIGITS || (*at | ('a' ^ 'A')) == 'e') return NULL;
  if (decimals == 0 && !is_negative) {
    *value = js_int64((int64_t)digits);
  } else {
    double magnitude = (double)(int64_t)digits / POWERS_OF_TEN[decimals];
    *value = js_number(is_negative ? -magnitude : magnitude);
  }
  return at;
}

// `Number`, `parseFloat` and `parseInt`.
static JSValue js_atof(JSContext *ctx, const char *str, const char **pp, int radix, int flags) {
  enum { PLAIN_FLAGS = ATOD_ACCEPT_BIN_OCT | ATOD_INT_ONLY | ATOD_ACCEPT_PREFIX_AFTER_SIGN };
  const uint8_t *start = (const uint8_t *)str + (*str == '-');
  bool has_no_prefix = is_digit(*start) && (*start != '0' || start[1] == '.' || start[1] == '\0');
  if (has_no_prefix && (radix == 0 || radix == 10) && !(flags & ~PLAIN_FLAGS)) {
    JSValue value = JS_UNDEFINED;
    const uint8_t *end = read_short_decimal(start, *str == '-', &value);
    if (end && !((flags & ATOD_INT_ONLY) && memchr(start, '.', end - start))) {
      if (pp) *pp = (const char *)end;
      return value;
    }
  }
  return original_js_atof(ctx, str, pp, radix, flags);
}

// Writes `number` backwards from `end`, and returns its start.
ALWAYS_INLINE uint8_t *write_digits_before(uint8_t *end, uint64_t number) {
  do *--end = '0' + (number % 10);
  while (number /= 10);
  return end;
}

ALWAYS_INLINE uint8_t *write_integer(uint8_t *at, int32_t number) {
  uint32_t magnitude = number;
  if (number < 0) {
    *at++ = '-';
    magnitude = -magnitude;
  }
  uint8_t *end = at + 1;
  for (uint64_t bound = 10; magnitude >= bound; bound *= 10) end++;
  write_digits_before(end, magnitude);
  return end;
}

// Writes `digits`, of which the last `decimals` follow a point. There is room for `LONGEST_NUMBER` bytes at `at`.
static uint8_t *write_decimal(uint8_t *at, bool is_negative, uint64_t digits, int decimals) {
  uint8_t text[LONGEST_NUMBER];
  uint8_t *end = text + sizeof(text);
  uint8_t *start = end;
  for (int place = 0; place < decimals; place++, digits /= 10) *--start = '0' + (digits % 10);
  if (decimals > 0) *--start = '.';
  start = write_digits_before(start, digits);
  if (is_negative) *--start = '-';
  memcpy(at, start, end - start);
  return at + (end - start);
}

// As `String(number)`, with room for `LONGEST_NUMBER` bytes.
static uint8_t *write_float(uint8_t *at, double number) {
  const double SMALLEST_WITHOUT_EXPONENT = 1e-6;
  double magnitude = fabs(number);
  if (magnitude >= SMALLEST_WITHOUT_EXPONENT && magnitude < POWERS_OF_TEN[EXACT_DIGITS]) {
    int decimals = EXACT_DIGITS;
    while (magnitude >= POWERS_OF_TEN[EXACT_DIGITS - decimals]) decimals--;
    double scaled = __builtin_rint(magnitude * POWERS_OF_TEN[decimals]);
    if (scaled / POWERS_OF_TEN[decimals] == magnitude) {
      uint64_t digits = (int64_t)scaled;
      for (; decimals >= 4 && digits % 10000 == 0; decimals -= 4) digits /= 10000;
      for (; decimals > 0 && digits % 10 == 0; decimals--) digits /= 10;
      return write_decimal(at, number < 0, digits, decimals);
    }
  }
  JSDTOATempMem scratch;
  return at + js_dtoa((char *)at, number, 10, 0, JS_DTOA_FORMAT_FREE, &scratch);
}

// As `number.toFixed(decimals)`, or NULL if the exact product does not fit 64 bits.
static uint8_t *write_fixed(uint8_t *at, double number, int decimals) {
  enum { FRACTION_BITS = 52, EXPONENT_MASK = 0x7ff, EXPONENT_OF_INTEGERS = 1023 + FRACTION_BITS, MOST_DECIMALS = 3 };
  uint64_t bits = float64_as_uint64(number);
  int shift = EXPONENT_OF_INTEGERS - (int)((bits >> FRACTION_BITS) & EXPONENT_MASK);
  if (decimals > MOST_DECIMALS || shift < 1 || shift > 63) return NULL;
  uint64_t one = 1;
  uint64_t mantissa = (bits & ((one << FRACTION_BITS) - 1)) | (one << FRACTION_BITS);
  uint64_t scaled = mantissa * (uint32_t)POWERS_OF_TEN[decimals];
  return write_decimal(at, number < 0, (scaled + (one << (shift - 1))) >> shift, decimals);
}

static JSValue js_dtoa2(JSContext *ctx, double d, int radix, int n_digits, int flags) {
  uint8_t text[LONGEST_NUMBER];
  uint8_t *end = NULL;
  if (radix == 10 && flags == JS_DTOA_FORMAT_FREE) end = write_float(text, d);
  if (radix == 10 && flags == JS_DTOA_FORMAT_FRAC) end = write_fixed(text, d, n_digits);
  if (!end) return original_js_dtoa2(ctx, d, radix, n_digits, flags);
  return js_new_string8_len(ctx, (const char *)text, end - text);
}

// As `fmod`, which works out a bit at a time.
static double remainder_of(double left, double right) {
  uint64_t dividend = left > 0 && left < 0x1p63 ? (uint64_t)left : 0;
  uint64_t divisor = right > 0 && right < 0x1p63 ? (uint64_t)right : 0;
  bool are_whole = dividend && divisor && (double)dividend == left && (double)divisor == right;
  return are_whole ? (double)(dividend % divisor) : fmod(left, right);
}
