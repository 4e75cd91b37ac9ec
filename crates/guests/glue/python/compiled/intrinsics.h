// The builtins and methods whose work compiled code does inline.
#pragma once

#include "frames.h"

// In the order of the compiler's `Intrinsic`.
enum { ABS, TO_FLOAT, TO_INT, ISINSTANCE, LEN, MAX, MIN, ORD, RANGE, SQRT, APPEND, GET, INTRINSIC_COUNT };

// The real callables, which are immortal.
extern __attribute__((visibility("hidden"))) Word intrinsics[INTRINSIC_COUNT];

// Comes before any code can rebind a builtin.
void find_intrinsics(void);

// One more than the number of the intrinsic that a global or an attribute of this name may be, or else 0.
uint8_t intrinsic_hint(PyObject *name, bool is_attribute);
