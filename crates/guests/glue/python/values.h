#pragma once

#include "cpython.h"

// Decodes the arguments, given the list of their constants.
PyObject *build_arguments(PyObject *constants);

// Ends the sandbox unless CPython's lists and dicts are laid out as `values.c` takes them to be.
void check_layouts(void);
