// The part of CPython's C API that the glue uses. The interpreter comes without headers.
#pragma once

#include <stddef.h>
#include <stdint.h>

typedef struct PyObject PyObject;
typedef ptrdiff_t Py_ssize_t;
typedef PyObject *(*PyCFunctionFast)(PyObject *self, PyObject *const *arguments, Py_ssize_t count);

enum { METH_FASTCALL = 0x80 };
enum { Py_LT, Py_LE, Py_EQ, Py_NE, Py_GT, Py_GE };

typedef struct {
  const char *ml_name;
  PyCFunctionFast ml_meth;
  int ml_flags;
  const char *ml_doc;
} PyMethodDef;

void Py_InitializeEx(int install_signal_handlers);
char *PyBytes_AsString(PyObject *bytes);
int PyBytes_AsStringAndSize(PyObject *bytes, char **address, Py_ssize_t *length);
PyObject *PyBytes_FromStringAndSize(const char *address, Py_ssize_t length);
PyObject *PyCFunction_NewEx(PyMethodDef *definition, PyObject *self, PyObject *module);
PyObject *PyDict_GetItemString(PyObject *dict, const char *key);
PyObject *PyDict_New(void);
int PyDict_SetItem(PyObject *dict, PyObject *key, PyObject *value);
PyObject *PyErr_Occurred(void);
void PyErr_Print(void);
PyObject *PyFloat_FromDouble(double number);
int PyGILState_Ensure(void);
int PyList_Append(PyObject *list, PyObject *item);
PyObject *PyList_New(Py_ssize_t length);
long long PyLong_AsLongLong(PyObject *integer);
PyObject *PyLong_FromLongLong(long long number);
PyObject *PyObject_CallOneArg(PyObject *callable, PyObject *argument);
void PyObject_GC_Del(void *object);
void PyObject_GC_UnTrack(void *object);
int PyObject_RichCompareBool(PyObject *left, PyObject *right, int operation);
int PyRun_SimpleStringFlags(const char *source, void *flags);
PyObject *PySys_GetObject(const char *name);
int PySys_SetObject(const char *name, PyObject *value);
PyObject *PyUnicode_DecodeUTF8(const char *utf8, Py_ssize_t length, const char *errors);
PyObject *PyUnicode_FromOrdinal(int character);
PyObject *PyUnicode_New(Py_ssize_t length, uint32_t largest_character);
PyObject *PyUnicode_Substring(PyObject *string, Py_ssize_t start, Py_ssize_t end);
PyObject *Py_BuildValue(const char *format, ...);
