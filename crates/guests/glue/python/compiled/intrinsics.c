#include "intrinsics.h"

#include <string.h>

#include "api.h"
#include "words.h"

typedef struct {
  uint8_t base[20];
  const char *m_name;
} PyModuleDef;

PyObject *PyImport_GetModuleDict(void);
PyModuleDef *PyModule_GetDef(PyObject *module);
PyObject *PyModule_GetDict(PyObject *module);
PyObject *PyType_GetDict(PyTypeObject *type);

static const char *const NAMES[INTRINSIC_COUNT] = {"abs", "float", "int",   "isinstance", "len",    "max",
                                                   "min", "ord",   "range", "sqrt",       "append", "get"};

Word intrinsics[INTRINSIC_COUNT];

static void keep(int intrinsic, PyObject *callable) {
  // What CPython gives an object that it makes immortal.
  enum { INITIAL_IMMORTAL_REFERENCES = 5 << 28 };
  if (callable->ob_refcnt < IMMORTAL_REFERENCES) callable->ob_refcnt = INITIAL_IMMORTAL_REFERENCES;
  intrinsics[intrinsic] = borrowed(callable);
}

static void keep_method(int intrinsic, PyTypeObject *type) {
  PyObject *methods = PyType_GetDict(type);
  keep(intrinsic, PyDict_GetItemString(methods, NAMES[intrinsic]));
  Py_DECREF(methods);
}

void find_intrinsics(void) {
  for (int intrinsic = 0; intrinsic < SQRT; intrinsic++) {
    keep(intrinsic, PyDict_GetItemString(builtins(), NAMES[intrinsic]));
  }
  keep_method(APPEND, &PyList_Type);
  keep_method(GET, &PyDict_Type);
}

static bool is_math_module(PyObject *module) {
  const PyModuleDef *definition = module && module->ob_type == &PyModule_Type ? PyModule_GetDef(module) : NULL;
  return definition && strcmp(definition->m_name, "math") == 0;
}

// `math` is imported only when it is used, and a step may have changed it by then.
static void find_square_root(void) {
  PyObject *module = PyDict_GetItemString(PyImport_GetModuleDict(), "math");
  PyObject *found = is_math_module(module) ? PyDict_GetItemString(PyModule_GetDict(module), NAMES[SQRT]) : NULL;
  if (!found || found->ob_type != &PyCFunction_Type) return;
  const PyCFunctionObject *function = (const PyCFunctionObject *)found;
  if (function->m_self == module && strcmp(function->m_ml->ml_name, NAMES[SQRT]) == 0) keep(SQRT, found);
}

uint8_t intrinsic_hint(PyObject *name, bool is_attribute) {
  if (!is_compact_ascii(name)) return 0;
  const char *text = (const char *)ascii_characters(name);
  for (int intrinsic = is_attribute ? SQRT : 0; intrinsic < (is_attribute ? INTRINSIC_COUNT : APPEND); intrinsic++) {
    if (text[0] != NAMES[intrinsic][0] || strcmp(text, NAMES[intrinsic]) != 0) continue;
    if (intrinsic == SQRT && !intrinsics[SQRT]) find_square_root();
    return intrinsic + 1;
  }
  return 0;
}
