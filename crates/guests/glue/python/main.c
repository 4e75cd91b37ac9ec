// Starts CPython and gives it the host ABI as sys._abi_call, _abi_ask, _abi_wait and _abi_build.
// sys._free_monitor and _make_immortal help to make images. The boot script leaves its entry point in sys._enter.

#include <stdio.h>
#include <stdlib.h>

#include "abi.h"
#include "compiled/setup.h"
#include "compiling.h"
#include "holes.h"
#include "immortals.h"
#include "interpreter_state.h"
#include "layouts.h"
#include "objects.h"
#include "values.h"

enum { SPARE_HEAP = 2 << 20 };

static PyObject *entry_point;

#define NATIVE(name) \
  static PyObject *name([[maybe_unused]] PyObject *self, PyObject *const *arguments, [[maybe_unused]] Py_ssize_t count)

static int64_t number_at(PyObject *const *arguments, Py_ssize_t count, Py_ssize_t index) {
  return index < count ? PyLong_AsLongLong(arguments[index]) : 0;
}

// Calls the host ABI with (op, a=0, b=0, data=b""). The caller checks for a Python error.
static int64_t forward(PyObject *const *arguments, Py_ssize_t count) {
  int op = (int)number_at(arguments, count, 0);
  int64_t a = number_at(arguments, count, 1);
  int64_t b = number_at(arguments, count, 2);
  char *data = NULL;
  Py_ssize_t length = 0;
  if (count > 3) PyBytes_AsStringAndSize(arguments[3], &data, &length);
  return PyErr_Occurred() ? -1 : abi_call(op, a, b, data, length);
}

static PyObject *integer_or_error(int64_t number) { return PyErr_Occurred() ? NULL : PyLong_FromLongLong(number); }

NATIVE(native_call) { return integer_or_error(forward(arguments, count)); }

NATIVE(native_ask) {
  int64_t length = forward(arguments, count);
  if (length < 0) return integer_or_error(length);
  PyObject *bytes = PyBytes_FromStringAndSize(NULL, (Py_ssize_t)length);
  if (bytes) abi_receive(PyBytes_AsString(bytes));
  return bytes;
}

NATIVE(native_wait) { return integer_or_error(abi_wait(number_at(arguments, count, 0))); }

NATIVE(native_build) {
  return arguments[0]->ob_type == &PyList_Type ? build_arguments(arguments[0]) : Py_NewRef(arguments[0]);
}

NATIVE(native_make_immortal) {
  make_immortal(arguments[0]);
  return &none_object;
}

// The tool's name must be immortal.
NATIVE(native_free_monitor) {
  monitor_names()[number_at(arguments, count, 0)] = NULL;
  return &none_object;
}

static void boot(void) {
  static char *const SETTINGS[] = {"PYTHONHOME=/usr", "PYTHONHASHSEED=0", "PYTHONUTF8=1", "PYTHONUNBUFFERED=1",
                                   "PYTHONDONTWRITEBYTECODE=1"};
  static PyMethodDef natives[] = {
      {"_abi_call", native_call, METH_FASTCALL, NULL},
      {"_abi_ask", native_ask, METH_FASTCALL, NULL},
      {"_abi_wait", native_wait, METH_FASTCALL, NULL},
      {"_abi_build", native_build, METH_FASTCALL, NULL},
      {"_free_monitor", native_free_monitor, METH_FASTCALL, NULL},
      {"_make_immortal", native_make_immortal, METH_FASTCALL, NULL},
  };

  initialize_libraries();
  for (size_t index = 0; index < sizeof(SETTINGS) / sizeof(SETTINGS[0]); index++) putenv(SETTINGS[index]);
  // Nothing flushes what the C code of a package prints.
  (void)setvbuf(stdout, NULL, _IONBF, 0);
  Py_InitializeEx(0);
  check_layouts();
  set_up_compiling();
  for (size_t index = 0; index < sizeof(natives) / sizeof(natives[0]); index++) {
    PySys_SetObject(natives[index].ml_name, PyCFunction_NewEx(&natives[index], NULL, NULL));
  }
  char *script = abi_receive_text(abi_call_with_number(OP_INPUT, 0));
  PyRun_SimpleStringFlags(script, NULL);
  free(script);
  entry_point = PySys_GetObject("_enter");
}

static void locate(void) {
  // The run may have been asleep, without the lock.
  PyGILState_Ensure();
  PyObject_CallOneArg(entry_point, PyLong_FromLongLong(PHASE_LOCATE));
}

EXPORT("enter") void enter(enum Phase phase, [[maybe_unused]] uint64_t seed, uint32_t samples) {
  samples_until_hot = samples;
  if (phase == PHASE_BOOT) {
    boot();
    plug_small_holes();
    return;
  }
  if (phase == PHASE_LOCATE) {
    call_below_stopped_frames(locate);
    return;
  }
  if (!PyObject_CallOneArg(entry_point, PyLong_FromLongLong(phase))) PyErr_Print();
  if (phase == PHASE_RUN) return;
  reserve_heap(SPARE_HEAP);
  plug_small_holes();
}
