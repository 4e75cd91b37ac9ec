// Makes and frees the instances of plain classes.
#pragma once

#include "frames.h"

// As `PyType_GenericAlloc`, for a class that `object.__new__` makes instances of.
PyObject *new_instance(PyTypeObject *type);
