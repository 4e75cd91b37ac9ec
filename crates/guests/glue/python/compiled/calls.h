#pragma once

#include "frames.h"

// What calling the class with this version does.
typedef struct {
  uint32_t type_version;
  // NULL unless it only allocates an object and calls this function.
  PyObject *initializer;
} CallSite;

// The operands are the callable, its receiver or `NULL_WORD`, and `count` arguments.
Word call(Word *operands, uint32_t count, CallSite *site);
