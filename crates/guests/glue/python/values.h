#pragma once

#include "cpython.h"

// Decodes the arguments, given the list of their constants.
PyObject *build_arguments(PyObject *constants);
