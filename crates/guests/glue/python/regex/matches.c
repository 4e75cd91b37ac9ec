#include "matches.h"

#include "abi.h"

// The start of `_sremodulestate`.
typedef struct {
  PyTypeObject *pattern_type, *match_type;
} ModuleState;

int original_sre_exec(PyObject *module);
PyObject *match_group(MatchObject *match, PyTupleObject *indices);
PyObject *original_match_getitem(MatchObject *match, PyObject *index);
void *PyType_GetModuleState(PyTypeObject *type);
void *PyModule_GetState(PyObject *module);
PyObject *PyDescr_NewMethod(PyTypeObject *type, PyMethodDef *definition);
int PyDict_SetItemString(PyObject *dict, const char *key, PyObject *value);
void PyType_Modified(PyTypeObject *type);
PyObject *new_tuple_from(PyObject *const *items, Py_ssize_t count) SYMBOL("_PyTuple_FromArray");

PyObject *part_of_text(PyObject *text, size_t start, size_t end) {
  if (end - start == (size_t)string_length(text)) return Py_NewRef(text);
  if (text->ob_type == &PyBytes_Type) {
    return PyBytes_FromStringAndSize((char *)((PyBytesObject *)text)->ob_sval + start, (Py_ssize_t)(end - start));
  }
  if (is_compact_ascii(text)) return new_ascii_string(ascii_characters(text) + start, end - start);
  return PyUnicode_Substring(text, (Py_ssize_t)start, (Py_ssize_t)end);
}

static Py_ssize_t index_at(const Matcher *matcher, const uint8_t *at) {
  return (Py_ssize_t)characters_between(matcher->beginning, at, matcher->width);
}

PyObject *new_match(const Matcher *matcher, PyObject *text, const uint8_t *pos) {
  PatternObject *pattern = (PatternObject *)matcher->pattern;
  PyTypeObject *type = ((ModuleState *)PyType_GetModuleState(pattern->ob_base.ob_type))->match_type;
  Py_ssize_t mark_count = 2 * (pattern->groups + 1);
  MatchObject *match = new_tracked_object(type, sizeof(MatchObject) + (mark_count * sizeof(Py_ssize_t)));
  Py_NewRef(&type->ob_base);
  match->ob_size = mark_count;
  match->string = Py_NewRef(text);
  match->regs = NULL;
  match->pattern = (PatternObject *)Py_NewRef(&pattern->ob_base);
  match->pos = index_at(matcher, pos);
  match->endpos = index_at(matcher, matcher->end);
  match->lastindex = matcher->last_group;
  match->groups = pattern->groups + 1;
  match->mark[0] = index_at(matcher, matcher->start);
  match->mark[1] = index_at(matcher, matcher->match_end);
  PLAIN_LOOP for (Py_ssize_t mark = 2; mark < mark_count; mark += 2) {
    const uint8_t **ends = matcher->marks + mark - 2;
    match->mark[mark] = ends[1] ? index_at(matcher, ends[0]) : -1;
    match->mark[mark + 1] = ends[1] ? index_at(matcher, ends[1]) : -1;
  }
  return &match->ob_base;
}

EXPORT("match_getitem") PyObject *get_group(MatchObject *match, PyObject *index) {
  int32_t group = small_index(index);
  if (group < 0 || group >= match->groups || !is_plain_text(match->pattern, match->string)) {
    return original_match_getitem(match, index);
  }
  const Py_ssize_t *ends = match->mark + ((size_t)2 * group);
  return ends[0] < 0 ? &none_object : part_of_text(match->string, ends[0], ends[1]);
}

// CPython's `group` takes its arguments as a tuple, which costs more than the rest of it.
static PyObject *group_method(PyObject *self, PyObject *const *arguments, Py_ssize_t count) {
  MatchObject *match = (MatchObject *)self;
  if (count < 2) return get_group(match, count ? arguments[0] : shared_long(0));
  PyObject *indices = new_tuple_from(arguments, count);
  PyObject *groups = match_group(match, (PyTupleObject *)indices);
  Py_DECREF(indices);
  return groups;
}

EXPORT("sre_exec") int start_module(PyObject *module) {
  static PyMethodDef group = {"group", group_method, METH_FASTCALL, NULL};
  if (original_sre_exec(module) < 0) return -1;
  PyTypeObject *type = ((ModuleState *)PyModule_GetState(module))->match_type;
  // It is the first of the methods.
  group.ml_doc = type->tp_methods[0].ml_doc;
  PyObject *descriptor = PyDescr_NewMethod(type, &group);
  PyDict_SetItemString(type->tp_dict, group.ml_name, descriptor);
  Py_DECREF(descriptor);
  PyType_Modified(type);
  return 0;
}
