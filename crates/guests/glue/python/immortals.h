// Keeps a run from writing to the objects of an image only to count its references to them.
#pragma once

#include "cpython.h"

// Makes the items of the list `roots` immortal, and all that they refer to.
void make_immortal(PyObject *roots);
