#pragma once

#include "frames.h"

// `sequence[key]` for a list or string and a slice without a step. Gives NULL, with no exception, for anything else.
PyObject *plain_slice(PyObject *sequence, const PyObject *key);
