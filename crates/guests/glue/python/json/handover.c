#include "handover.h"

typedef struct UnicodeWriter UnicodeWriter;

int encoder_listencode_obj(Options *options, UnicodeWriter *writer, PyObject *value, int depth, PyListObject *indents);
int PyDict_DelItem(PyObject *dict, PyObject *key);
PyObject *PyLong_FromVoidPtr(void *address);
UnicodeWriter *PyUnicodeWriter_Create(Py_ssize_t length);
void PyUnicodeWriter_Discard(UnicodeWriter *writer);
PyObject *PyUnicodeWriter_Finish(UnicodeWriter *writer);
PyObject *PyUnicode_Concat(PyObject *left, PyObject *right);

static void set_marker(const Encoder *encoder, PyObject *container, bool is_inside) {
  PyObject *markers = encoder->options->markers;
  if (markers == &none_object) return;
  PyObject *address = PyLong_FromVoidPtr(container);
  is_inside ? PyDict_SetItem(markers, address, container) : PyDict_DelItem(markers, address);
  Py_DECREF(address);
}

void unmark_container(Encoder *encoder) { set_marker(encoder, encoder->containers[--encoder->marked_depth], false); }

// CPython expects its list to reach the level at which it takes over.
static void extend_indents(Encoder *encoder) {
  PyObject *line_start = ascii_string('\n');
  if (!encoder->indents) encoder->indents = (PyListObject *)new_list(&line_start, 1);
  PyListObject *indents = encoder->indents;
  while (indents->ob_size <= (Py_ssize_t)2 * encoder->depth) {
    line_start = PyUnicode_Concat(indents->ob_item[indents->ob_size - 1], encoder->options->indent);
    append_to_list(&indents->ob_base, PyUnicode_Concat(encoder->options->item_separator, line_start));
    append_to_list(&indents->ob_base, line_start);
  }
}

uint8_t *write_by_cpython(Encoder *encoder, uint8_t *to, PyObject *value) {
  while (encoder->marked_depth < encoder->depth)
    set_marker(encoder, encoder->containers[encoder->marked_depth++], true);
  if (encoder->has_indent) extend_indents(encoder);
  UnicodeWriter *writer = PyUnicodeWriter_Create(0);
  int level = encoder->has_indent ? encoder->depth : 0;
  bool has_failed = encoder_listencode_obj(encoder->options, writer, Py_NewRef(value), level, encoder->indents) != 0;
  Py_DECREF(value);
  if (has_failed) {
    PyUnicodeWriter_Discard(writer);
    return NULL;
  }
  PyObject *text = PyUnicodeWriter_Finish(writer);
  to = write_text(&encoder->output, to, text);
  Py_DECREF(text);
  return to;
}
