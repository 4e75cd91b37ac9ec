// Single results that musl, or a hash of 32 bits, would make differ from those on Linux.

#include <math.h>
#include <time.h>

#include "../objects.h"
#include "abi.h"

enum { HASH_BITS = 61, MANTISSA_BITS = 53 };

double original_fma(double left, double right, double addend);
struct tm *original_gmtime_r(const time_t *time, struct tm *out);
int original_random_seed(PyObject *generator, PyObject *seed);
PyObject *PyLong_FromUnsignedLongLong(unsigned long long number);

// glibc's name for the zone, which HTTP's dates need.
EXPORT("gmtime_r") struct tm *to_universal_time(const time_t *time, struct tm *out) {
  if (!original_gmtime_r(time, out)) return NULL;
  out->__tm_zone = "GMT";
  return out;
}

// musl loses the sign of a product that underflows to zero.
EXPORT("fma") double multiply_and_add(double left, double right, double addend) {
  return addend == 0 && left != 0 && right != 0 ? left * right : original_fma(left, right, addend);
}

// `hash(number)` in a 64-bit CPython, which is the number modulo 2⁶¹ − 1. Doubling then rotates the bits.
static int64_t wide_hash(double number) {
  const uint64_t modulus = (1ULL << HASH_BITS) - 1;
  int exponent = 0;
  uint64_t mantissa = (uint64_t)ldexp(frexp(fabs(number), &exponent), MANTISSA_BITS);
  int shift = (((exponent - MANTISSA_BITS) % HASH_BITS) + HASH_BITS) % HASH_BITS;
  int64_t magnitude = (int64_t)(((mantissa << shift) & modulus) | (mantissa >> (HASH_BITS - shift)));
  if (number >= 0) return magnitude;
  return magnitude == 1 ? -2 : -magnitude;
}

// `random.seed` takes the hash of a float.
EXPORT("random_seed") int seed_generator(PyObject *generator, PyObject *seed) {
  bool is_float = seed && seed->ob_type == &PyFloat_Type;
  if (!is_float || !isfinite(((PyFloatObject *)seed)->ob_fval)) return original_random_seed(generator, seed);
  PyObject *hash = PyLong_FromUnsignedLongLong((uint64_t)wide_hash(((PyFloatObject *)seed)->ob_fval));
  int status = original_random_seed(generator, hash);
  Py_DECREF(hash);
  return status;
}
