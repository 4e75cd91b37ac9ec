// Python code sees Linux's error numbers, since scripts write them out and match their messages.
// C code, whether CPython's or a package's, keeps WASI's in `errno`.

#include "../interpreter_state.h"
#include "abi.h"
#include "error_table.h"

enum { ERROR_COUNT = sizeof(LINUX_ERRORS) / sizeof(LINUX_ERRORS[0]) };
enum { LINUX_ESHUTDOWN = 108 };

extern PyObject *PyExc_BrokenPipeError, *PyExc_InterruptedError;

void PyDict_Clear(PyObject *dict);
PyObject *PyDict_Copy(PyObject *dict);
int PyDict_Next(PyObject *dict, Py_ssize_t *position, PyObject **key, PyObject **value);
void PyErr_Clear(void);
int PyErr_ExceptionMatches(PyObject *type);
void PyErr_SetObject(PyObject *type, PyObject *value);
int PyLong_AsInt(PyObject *integer);
int PyModule_Add(PyObject *module, const char *name, PyObject *value);
PyObject *PyObject_CallFunction(PyObject *callable, const char *format, ...);
PyObject *PyUnicode_FromFormat(const char *format, ...);
PyObject *PyUnicode_FromString(const char *text);
void original__PyExc_InitState(void *status, void *interpreter);

static int linux_number(int wasi_number) {
  if (wasi_number == ENOTCAPABLE) wasi_number = EACCES;
  for (int index = 0; wasi_number && index < ERROR_COUNT; index++) {
    if (LINUX_ERRORS[index].wasi_number == wasi_number) return LINUX_ERRORS[index].number;
  }
  return wasi_number;
}

static PyObject *message_for(int number) {
  for (int index = 0; index < ERROR_COUNT; index++) {
    if (LINUX_ERRORS[index].number == number) return PyUnicode_FromString(LINUX_ERRORS[index].message);
  }
  return number ? PyUnicode_FromFormat("Unknown error %d", number) : PyUnicode_FromString("Success");
}

// Every exception for `errno` is made here.
EXPORT("PyErr_SetFromErrnoWithFilenameObjects")
PyObject *raise_for_errno(PyObject *type, PyObject *file, PyObject *other_file) {
  int number = linux_number(errno);
  PyObject *message = number ? message_for(number) : PyUnicode_FromString("Error");
  const char *parameters = other_file ? "iNOiO" : file ? "iNO" : "iN";
  // The 0 stands for Windows's number.
  PyObject *error = PyObject_CallFunction(type, parameters, number, message, file, 0, other_file);
  if (error) {
    PyErr_SetObject((PyObject *)error->ob_type, error);
    Py_DECREF(error);
  }
  return NULL;
}

EXPORT("os_strerror") PyObject *describe_error([[maybe_unused]] PyObject *module, PyObject *argument) {
  int number = PyLong_AsInt(argument);
  return PyErr_Occurred() ? NULL : message_for(number);
}

// Fills the module `errno`. Its numbers are small enough to be immortal.
EXPORT("errno_exec") int fill_errno_module(PyObject *module) {
  PyObject *names = PyDict_New();
  for (const LinuxError *error = LINUX_ERRORS; error < LINUX_ERRORS + ERROR_COUNT; error++) {
    PyObject *name = PyUnicode_FromString(error->name);
    PyDict_SetItem(names, shared_long(error->number), name);
    Py_DECREF(name);
    PyModule_Add(module, error->name, shared_long(error->number));
  }
  return PyModule_Add(module, "errorcode", names);
}

// Renumbers the table by which `OSError(2, …)` becomes a `FileNotFoundError`.
EXPORT("_PyExc_InitState") void set_up_exceptions(void *status, void *interpreter) {
  original__PyExc_InitState(status, interpreter);
  PyObject *classes = error_classes();
  PyObject *by_wasi_number = PyDict_Copy(classes);
  PyDict_Clear(classes);
  PyObject *number = NULL;
  PyObject *class = NULL;
  for (Py_ssize_t position = 0; PyDict_Next(by_wasi_number, &position, &number, &class);) {
    PyDict_SetItem(classes, shared_long(linux_number(PyLong_AsInt(number))), class);
  }
  PyDict_SetItem(classes, shared_long(LINUX_ESHUTDOWN), PyExc_BrokenPipeError);
  Py_DECREF(by_wasi_number);
}

// Whether `io` should try again. The original looks for WASI's EINTR, which is Linux's EFBIG.
EXPORT("_PyIO_trap_eintr") int clear_interruption(void) {
  if (!PyErr_ExceptionMatches(PyExc_InterruptedError)) return false;
  PyErr_Clear();
  return true;
}
