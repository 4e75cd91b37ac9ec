// Encodes JSON for an encoder of `_json`. It writes plain data itself, and hands any other value to CPython's code.
//
// That code may run Python, which may change the data. So, as CPython does, this holds a reference to each list or
// dict that it is in, and reads its size anew for each item.

#include "../decimal.h"
#include "abi.h"
#include "handover.h"

enum { MOST_SORTED_KEYS = 32 };

extern PyObject *PyExc_TypeError, *PyExc_ValueError;
PyObject *original_encoder_call(Options *options, PyTupleObject *arguments, PyObject *keywords);
PyObject *py_encode_basestring_ascii(PyObject *module, PyObject *string);
void add_note(const char *format, ...) SYMBOL("_PyErr_FormatNote");
int PyDict_Next(PyObject *dict, Py_ssize_t *position, PyObject **key, PyObject **value);
PyObject *PyErr_Format(PyObject *type, const char *format, ...);
int PyList_Sort(PyObject *list);
PyObject *PyMapping_Items(PyObject *mapping);
int PyType_IsSubtype(PyTypeObject *type, PyTypeObject *base);

// Every function that writes gives the place after it, or NULL with an exception set.
static uint8_t *write_container(Encoder *encoder, uint8_t *to, PyObject *container);

static bool is_instance(const PyObject *value, PyTypeObject *type) { return PyType_IsSubtype(value->ob_type, type); }

static inline uint8_t *write_word(uint8_t *to, const char word[static 8], size_t length) {
  __builtin_memcpy(to, word, 8);
  return to + length;
}

static inline uint8_t *write_separator(uint8_t *to, Separator separator) {
  __builtin_memcpy(to, &separator.characters, sizeof(separator.characters));
  return to + separator.length;
}

[[gnu::noinline]] static uint8_t *write_line_start(Encoder *encoder, uint8_t *to, int level) {
  *to++ = '\n';
  while (level--) to = write_text(&encoder->output, to, encoder->options->indent);
  return to;
}

[[gnu::always_inline]] static inline uint8_t *write_value(Encoder *encoder, uint8_t *to, PyObject *value) {
  const PyTypeObject *type = value->ob_type;
  if (type == &PyUnicode_Type) return write_string(&encoder->output, to, value);
  to = reserve(&encoder->output, to, 0);
  if (type == &PyLong_Type && long_digit_count(value) <= 2) return write_long(to, value);
  if (type == &PyDict_Type || type == &PyList_Type) return write_container(encoder, to, value);
  if (value == &true_object) return write_word(to, "true   ", 4);
  if (value == &false_object) return write_word(to, "false  ", 5);
  if (value == &none_object) return write_word(to, "null   ", 4);
  if (type == &PyFloat_Type) {
    uint8_t *end = write_float(to, ((PyFloatObject *)value)->ob_fval);
    if (end) return end;
  }
  bool is_container = type == &PyTuple_Type || (type->tp_flags & Py_TPFLAGS_DICT_SUBCLASS);
  return is_container ? write_container(encoder, to, value) : write_by_cpython(encoder, to, value);
}

[[gnu::noinline]] static uint8_t *write_single_value(Encoder *encoder, uint8_t *to, PyObject *value) {
  return write_value(encoder, to, value);
}

static inline uint8_t *start_item(Encoder *encoder, uint8_t *to, bool is_first) {
  if (!is_first) to = write_separator(to, encoder->item_separator);
  return encoder->has_indent ? write_line_start(encoder, to, encoder->depth) : to;
}

// Of a list or tuple.
static inline uint8_t *write_items(Encoder *encoder, uint8_t *to, PyObject *sequence) {
  const PyListObject *list = (PyListObject *)sequence;
  bool is_list = sequence->ob_type == &PyList_Type;
  for (Py_ssize_t index = 0; index < list->ob_size; index++) {
    PyObject *item = (is_list ? list->ob_item : ((PyTupleObject *)sequence)->ob_item)[index];
    to = write_value(encoder, start_item(encoder, to, index == 0), item);
    if (!to) {
      add_note("when serializing %T item %zd", sequence, index);
      return NULL;
    }
  }
  return to;
}

// For a key that is not exactly a `str`.
[[gnu::noinline]] static uint8_t *write_other_key(Encoder *encoder, uint8_t *to, PyObject *key) {
  if (is_instance(key, &PyUnicode_Type)) return write_string(&encoder->output, to, key);
  if (key != &none_object && !is_instance(key, &PyLong_Type) && !is_instance(key, &PyFloat_Type)) {
    PyErr_Format(PyExc_TypeError, "keys must be str, int, float, bool or None, not %.100s", key->ob_type->tp_name);
    return NULL;
  }
  *to = '"';
  to = write_single_value(encoder, to + 1, key);
  if (to) *to++ = '"';
  return to;
}

[[gnu::always_inline]] static inline uint8_t *write_member(Encoder *encoder, uint8_t *to, PyObject *dict, PyObject *key,
                                                           PyObject *value) {
  to = key->ob_type == &PyUnicode_Type ? write_string(&encoder->output, to, key) : write_other_key(encoder, to, key);
  if (!to) return NULL;
  Py_NewRef(key);
  to = write_value(encoder, write_separator(to, encoder->key_separator), value);
  if (!to) add_note("when serializing %T item %R", dict, key);
  Py_DECREF(key);
  return to;
}

// Of exactly a `dict`, in its own order.
static inline uint8_t *write_members(Encoder *encoder, uint8_t *to, PyObject *dict) {
  Py_ssize_t position = 0;
  for (bool is_first = true; to; is_first = false) {
    const PyDictKeysObject *keys = ((PyDictObject *)dict)->ma_keys;
    PyDictUnicodeEntry member = {};
    if (keys->dk_kind == DICT_KEYS_UNICODE) {
      if (position >= keys->dk_nentries) break;
      member = unicode_entries(keys)[position];
    }
    if (member.me_value) {
      position++;
    } else {
      // Copies, so that the usual way keeps its variables in registers.
      Py_ssize_t next_position = position;
      PyDictUnicodeEntry next;
      if (!PyDict_Next(dict, &next_position, &next.me_key, &next.me_value)) break;
      position = next_position;
      member = next;
    }
    to = write_member(encoder, start_item(encoder, to, is_first), dict, member.me_key, member.me_value);
  }
  return to;
}

// Of a subclass, or in the order of the keys.
[[gnu::noinline]] static uint8_t *write_listed_members(Encoder *encoder, uint8_t *to, PyObject *dict) {
  PyListObject *members = (PyListObject *)PyMapping_Items(dict);
  if (!members) return NULL;
  if (encoder->options->sort_keys && PyList_Sort(&members->ob_base) < 0) to = NULL;
  for (Py_ssize_t index = 0; to && index < members->ob_size; index++) {
    PyTupleObject *pair = (PyTupleObject *)members->ob_item[index];
    if (is_instance(&pair->ob_base, &PyTuple_Type) && pair->ob_size == 2) {
      to = write_member(encoder, start_item(encoder, to, index == 0), dict, pair->ob_item[0], pair->ob_item[1]);
    } else {
      to = NULL;
      PyErr_Format(PyExc_ValueError, "items must return 2-tuples");
    }
  }
  Py_DECREF(&members->ob_base);
  return to;
}

// Of exactly a `dict` with a few keys that are exactly a `str`, in their order.
[[gnu::noinline]] static uint8_t *write_sorted_members(Encoder *encoder, uint8_t *to, PyObject *dict) {
  const PyDictKeysObject *keys = ((PyDictObject *)dict)->ma_keys;
  PyDictUnicodeEntry sorted[MOST_SORTED_KEYS];
  size_t count = 0;
  for (Py_ssize_t index = 0; index < keys->dk_nentries; index++) {
    PyDictUnicodeEntry member = unicode_entries(keys)[index];
    if (!member.me_value) continue;
    size_t place = count++;
    for (; place > 0 && PyObject_RichCompareBool(member.me_key, sorted[place - 1].me_key, Py_LT); place--) {
      sorted[place] = sorted[place - 1];
    }
    sorted[place] = (PyDictUnicodeEntry){Py_NewRef(member.me_key), Py_NewRef(member.me_value)};
  }
  for (size_t index = 0; to && index < count; index++) {
    to = write_member(encoder, start_item(encoder, to, index == 0), dict, sorted[index].me_key, sorted[index].me_value);
  }
  while (count--) {
    Py_DECREF(sorted[count].me_value);
    Py_DECREF(sorted[count].me_key);
  }
  return to;
}

static inline uint8_t *write_any_members(Encoder *encoder, uint8_t *to, PyObject *dict) {
  if (dict->ob_type != &PyDict_Type) return write_listed_members(encoder, to, dict);
  if (!encoder->options->sort_keys) return write_members(encoder, to, dict);
  const PyDictKeysObject *keys = ((PyDictObject *)dict)->ma_keys;
  bool has_few_strings = keys->dk_kind == DICT_KEYS_UNICODE && keys->dk_nentries <= MOST_SORTED_KEYS;
  return has_few_strings ? write_sorted_members(encoder, to, dict) : write_listed_members(encoder, to, dict);
}

static bool is_inside(const Encoder *encoder, const PyObject *container) {
  // A cycle is entered at an object that has a reference from outside it and one from within.
  if (container->ob_refcnt == 1) return false;
  PLAIN_LOOP for (int level = 0; level < encoder->depth; level++) {
    if (encoder->containers[level] == container) return true;
  }
  return false;
}

static uint8_t *write_container(Encoder *encoder, uint8_t *to, PyObject *container) {
  if (encoder->depth == MAX_DEPTH || is_inside(encoder, container)) return write_by_cpython(encoder, to, container);
  bool is_dict = container->ob_type->tp_flags & Py_TPFLAGS_DICT_SUBCLASS;
  *to++ = is_dict ? '{' : '[';
  // A dict has its size where a list or tuple does.
  if (((PyListObject *)container)->ob_size > 0) {
    encoder->containers[encoder->depth++] = Py_NewRef(container);
    to = is_dict ? write_any_members(encoder, to, container) : write_items(encoder, to, container);
    encoder->depth--;
    if (to && encoder->marked_depth > encoder->depth) unmark_container(encoder);
    Py_DECREF(container);
    if (!to) return NULL;
    to = reserve(&encoder->output, to, 0);
    // The `items` of a subclass may have given nothing.
    if (encoder->has_indent && to[-1] != '{') to = write_line_start(encoder, to, encoder->depth);
  }
  *to = is_dict ? '}' : ']';
  return to + 1;
}

static bool read_separator(const PyObject *string, Separator *separator) {
  separator->length = string_length(string);
  if (!is_compact_ascii(string) || separator->length > sizeof(separator->characters)) return false;
  __builtin_memcpy(&separator->characters, ascii_characters(string), sizeof(separator->characters));
  return true;
}

// Whether this file can write with these options.
static bool start_encoder(Encoder *encoder, Options *options) {
  encoder->options = options;
  encoder->has_indent = options->indent != &none_object;
  encoder->indents = NULL;
  encoder->depth = encoder->marked_depth = 0;
  return options->builtin_string_function && !options->skip_keys &&
         (options->markers == &none_object || ((PyDictObject *)options->markers)->ma_used == 0) &&
         (!encoder->has_indent || options->indent->ob_type == &PyUnicode_Type) &&
         read_separator(options->key_separator, &encoder->key_separator) &&
         read_separator(options->item_separator, &encoder->item_separator);
}

// The arguments are a value and the level of its indent. The result is a tuple of the text.
EXPORT("encoder_call") PyObject *encode_json(Options *options, PyTupleObject *arguments, PyObject *keywords) {
  Encoder encoder;
  if (keywords || arguments->ob_size != 2 || arguments->ob_item[1] != shared_long(0) ||
      !start_encoder(&encoder, options)) {
    return original_encoder_call(options, arguments, keywords);
  }
  uint8_t *start = start_output(&encoder.output, options->builtin_string_function == py_encode_basestring_ascii);
  uint8_t *end = write_single_value(&encoder, start, arguments->ob_item[0]);
  Py_XDECREF((PyObject *)encoder.indents);
  if (!end) {
    release_block(encoder.output.block);
    return NULL;
  }
  PyObject *text = finish_output(&encoder.output, end);
  PyTupleObject *result = new_tuple(1);
  result->ob_item[0] = text;
  return &result->ob_base;
}
