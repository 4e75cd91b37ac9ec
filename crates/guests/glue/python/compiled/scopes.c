// Globals, the names of modules and classes, cells and new functions.

#include "dicts.h"

void find_global(PyObject *globals, PyObject *builtins, PyObject *name, Word *value)
    SYMBOL("_PyEval_LoadGlobalStackRef");
PyObject *find_name(Thread *thread, Frame *frame, PyObject *name) SYMBOL("_PyEval_LoadName");
// It gives 0 if versions are used up.
uint32_t version_of_keys(void *interpreter, PyObject *dict) SYMBOL("_PyDict_GetKeysVersionForCurrentState");
void set_function_version(PyObject *function, uint32_t version) SYMBOL("_PyFunction_SetVersion");
extern const size_t function_attribute_offsets[] SYMBOL("_Py_FunctionAttributeOffsets");
extern const struct {
  PyObject *(*function)(Thread *thread, PyObject *value);
  const char *name;
} unary_intrinsics[] SYMBOL("_PyIntrinsics_UnaryFunctions");

typedef struct {
  uint32_t globals_version;
  PyObject **place;
  PyObject *builtins;
  uint32_t builtins_version;
} GlobalSite;

PyDictKeysObject *original_clone_combined_dict_keys(PyObject *dict);

// CPython gives a copy of a dict's keys the version of the original, but a site takes a version to stand for one dict.
EXPORT("clone_combined_dict_keys") PyDictKeysObject *clone_keys(PyObject *dict) {
  PyDictKeysObject *keys = original_clone_combined_dict_keys(dict);
  if (keys) keys->dk_version = 0;
  return keys;
}

// Fills the site if the name is where the compiler expects it.
static void remember_global(GlobalSite *site, const Frame *frame, PyObject *name, bool is_builtin) {
  PyObject *globals = frame->f_globals;
  if (globals->ob_type != &PyDict_Type || frame->f_builtins != builtins() || name->ob_type != &PyUnicode_Type) return;
  // Empty dicts share their keys, and so a version.
  if (!length_of(globals) || ((PyDictObject *)globals)->ma_keys->dk_kind != DICT_KEYS_UNICODE) return;
  if (is_builtin && find_text(globals, name)) return;
  PyObject *holder = is_builtin ? builtins() : globals;
  PyObject **place = find_text(holder, name);
  if (!place) return;
  uint32_t globals_version = version_of_keys(thread()->interp, globals);
  uint32_t holder_version = version_of_keys(thread()->interp, holder);
  if (globals_version && holder_version) *site = (GlobalSite){globals_version, place, holder, holder_version};
}

EXPORT("rt_load_global") Word load_global(GlobalSite *site, uint32_t name, bool is_builtin) {
  const Frame *frame = current_frame();
  remember_global(site, frame, name_at(name), is_builtin);
  Word value = NULL_WORD;
  find_global(frame->f_globals, frame->f_builtins, name_at(name), &value);
  return value == NULL_WORD ? FAILURE : value;
}

EXPORT("rt_store_global") bool store_global(Word *operands, uint32_t name) {
  PyObject *globals = current_frame()->f_globals;
  PyObject **place =
      ((PyDictObject *)globals)->ma_watcher_tag & DICT_WATCHERS ? NULL : find_text(globals, name_at(name));
  if (place) {
    replace_object(place, take(operands[0]));
    return true;
  }
  int status = PyDict_SetItem(globals, name_at(name), object_of(operands[0]));
  release(operands[0]);
  return status == 0;
}

EXPORT("rt_load_name") bool load_name(Word *operands, uint32_t name) {
  return leave_result(operands, find_name(thread(), current_frame(), name_at(name)));
}

EXPORT("rt_store_name") bool store_name(Word *operands, uint32_t name) {
  PyObject *names = current_frame()->f_locals;
  if (!names) PyErr_Format(PyExc_SystemError, "no locals found when storing %R", name_at(name));
  bool is_done = names && PyObject_SetItem(names, name_at(name), object_of(operands[0])) == 0;
  release(operands[0]);
  return is_done;
}

EXPORT("rt_make_cell") bool make_cell([[maybe_unused]] Word *operands, uint32_t index) {
  Word *variable = &current_frame()->localsplus[index];
  Word initial = *variable;
  *variable = word_of(PyCell_New(object_of(initial)));
  release(initial);
  return true;
}

EXPORT("rt_make_function") bool make_function(Word *operands, [[maybe_unused]] uint32_t argument) {
  PyObject *code = object_of(operands[0]);
  PyObject *function = PyFunction_New(code, current_frame()->f_globals);
  if (function) set_function_version(function, ((PyCodeObject *)code)->co_version);
  release(operands[0]);
  return leave_result(operands, function);
}

EXPORT("rt_set_function_attribute") bool set_function_attribute(Word *operands, uint32_t attribute) {
  *(PyObject **)((uint8_t *)object_of(operands[1]) + function_attribute_offsets[attribute]) = take(operands[0]);
  operands[0] = operands[1];
  return true;
}

// `CALL_INTRINSIC_1`, which stands for several rare operations.
EXPORT("rt_unary_intrinsic") bool unary_intrinsic(Word *operands, uint32_t index) {
  PyObject *result = unary_intrinsics[index].function(thread(), object_of(operands[0]));
  release(operands[0]);
  return leave_result(operands, result);
}
