// Decodes JSON for a scanner of `_json` that has no hooks. No Python code runs meanwhile, so on anything malformed or
// rare it drops what it has made, and CPython's scanner starts afresh and gives its own result or error.

#include "abi.h"
#include "scalars.h"
#include "shapes.h"

enum {
  MAX_DEPTH = 64,
  FIRST_STACK_VALUES = 96,
  // A document beyond Latin-1 is copied, which must not be done for each of many values in one string.
  LAST_START_IN_WIDE_TEXT = 64,
};

// `PyScannerObject`.
typedef struct {
  PyObject ob_base;
  signed char strict;
  PyObject *object_hook, *object_pairs_hook, *parse_float, *parse_int;
} Scanner;

typedef struct {
  Document document;
  // The values that no list or dict holds yet.
  PyObject **stack, **top, **stack_end;
  Shape *root;
  // Each key that has no shape, so that the dicts share it. NULL until there is one.
  PyObject *other_keys;
  int depth;
} Decoder;

PyObject *original_scanner_call(Scanner *scanner, PyTupleObject *arguments, PyObject *keywords);
PyObject *PyDict_SetDefault(PyObject *dict, PyObject *key, PyObject *fallback);

// Each of these pushes one value and gives the place after it, or gives NULL. `owner` is the shape of the nearest key
// around the value.
static const uint8_t *read_array(Decoder *decoder, const uint8_t *at, Shape *owner);
static const uint8_t *read_object(Decoder *decoder, const uint8_t *at, Shape *owner);

static inline bool is_space(uint8_t byte) { return byte == ' ' || byte == '\n' || byte == '\r' || byte == '\t'; }

static inline const uint8_t *skip_space(const uint8_t *at) {
  if (*at > ' ') return at;
  if (*at == ' ' && at[1] > ' ') return at + 1;
  PLAIN_LOOP while (is_space(*at)) at += 1 + first_lane(wasm_i8x16_ne(wasm_v128_load(at + 1), wasm_u8x16_splat(' ')));
  return at;
}

[[gnu::noinline]] static void grow_stack(Decoder *decoder) {
  size_t count = decoder->top - decoder->stack;
  size_t capacity = count + (count / 2);
  decoder->stack = (PyObject **)resize_block((void *)decoder->stack, capacity * sizeof(PyObject *));
  decoder->top = decoder->stack + count;
  decoder->stack_end = decoder->stack + capacity;
}

static inline const uint8_t *read_word(const uint8_t *at, const char letters[static 4], PyObject *meaning,
                                       PyObject **value) {
  *value = meaning;
  return __builtin_memcmp(at, letters, 4) == 0 ? at + 4 : NULL;
}

[[gnu::always_inline]] static inline const uint8_t *read_value(Decoder *decoder, const uint8_t *at, Shape *owner) {
  // A list or dict takes the place of its first value, so this makes room for it too.
  if (__builtin_expect(decoder->top == decoder->stack_end, false)) grow_stack(decoder);
  PyObject **value = decoder->top;
  if (*at == '"') {
    at = read_string(&decoder->document, at + 1, value);
  } else if (*at <= '9') {
    at = read_number(at, value);
  } else if ((*at | ' ') == '{') {
    if (++decoder->depth > MAX_DEPTH) return NULL;
    const uint8_t *first = skip_space(at + 1);
    at = *at == '{' ? read_object(decoder, first, owner) : read_array(decoder, first, owner);
    decoder->depth--;
    return at;
  } else if (*at == 'f') {
    at = read_word(at + 1, "alse", &false_object, value);
  } else {
    at = *at == 't' ? read_word(at, "true", &true_object, value) : read_word(at, "null", &none_object, value);
  }
  if (at) decoder->top = value + 1;
  return at;
}

[[gnu::noinline]] static const uint8_t *read_single_value(Decoder *decoder, const uint8_t *at, Shape *owner) {
  return read_value(decoder, at, owner);
}

static const uint8_t *read_array(Decoder *decoder, const uint8_t *at, Shape *owner) {
  size_t count = 0;
  for (bool has_more = *at != ']'; has_more; count++) {
    at = read_value(decoder, at, owner);
    if (!at) return NULL;
    at = skip_space(at);
    has_more = *at == ',';
    if (has_more) at = skip_space(at + 1);
  }
  if (*at != ']') return NULL;
  PyObject **items = decoder->top - count;
  *items = new_list(items, count);
  decoder->top = items + 1;
  return at + 1;
}

// `at` is after a key. Gives the start of its value, or NULL.
static inline const uint8_t *skip_colon(const uint8_t *at) {
  at = skip_space(at);
  return *at == ':' ? skip_space(at + 1) : NULL;
}

// Reads the rest of an object, from the quote of a key on, into the dict on top of the stack.
static const uint8_t *read_members_without_shape(Decoder *decoder, const uint8_t *at, Shape *owner) {
  PyObject *dict = decoder->top[-1];
  if (!decoder->other_keys) decoder->other_keys = PyDict_New();
  for (;; at = skip_space(at + 1)) {
    PyObject *written_key;
    at = *at == '"' ? read_string(&decoder->document, at + 1, &written_key) : NULL;
    if (!at) return NULL;
    PyObject *key = PyDict_SetDefault(decoder->other_keys, written_key, written_key);
    Py_DECREF(written_key);
    at = skip_colon(at);
    if (at) at = read_single_value(decoder, at, owner);
    if (!at) return NULL;
    PyObject *value = *--decoder->top;
    PyDict_SetItem(dict, key, value);
    Py_DECREF(value);
    at = skip_space(at);
    if (*at != ',') return *at == '}' ? at + 1 : NULL;
  }
}

static inline bool replace_values_by_dict(Decoder *decoder, Shape *shape) {
  PyObject **values = decoder->top - shape->key_count;
  PyObject *dict = new_dict_of_shape(shape, values);
  if (!dict) return false;
  *values = dict;
  decoder->top = values + 1;
  return true;
}

[[gnu::noinline]] static Shape *shape_after_unexpected_key(Shape *shape, const uint8_t *key) {
  const uint8_t *end = end_of_text(key, true);
  return *end == '"' ? shape_with_key(shape, key, end - key) : NULL;
}

static const uint8_t *read_object(Decoder *decoder, const uint8_t *at, Shape *owner) {
  Shape *shape = decoder->root;
  Shape *expected = owner->first_within;
  for (bool has_more = *at != '}'; has_more; expected = shape->children) {
    if (*at != '"') return NULL;
    if (!expected || !starts_with_key(at + 1, expected)) {
      expected = shape_after_unexpected_key(shape, at + 1);
      if (!expected)
        return replace_values_by_dict(decoder, shape) ? read_members_without_shape(decoder, at, shape) : NULL;
      if (shape == decoder->root) owner->first_within = expected;
    }
    shape = expected;
    at = skip_colon(at + string_length(shape->key) + 2);
    if (at) at = read_value(decoder, at, shape);
    if (!at) return NULL;
    at = skip_space(at);
    has_more = *at == ',';
    if (has_more) at = skip_space(at + 1);
  }
  return *at == '}' && replace_values_by_dict(decoder, shape) ? at + 1 : NULL;
}

// A copy with a byte for each character of a string beyond Latin-1.
static uint8_t *narrowed(const PyObject *string) {
  const uint8_t *wide = string_characters(string);
  size_t length = string_length(string);
  uint32_t kind = string_kind(string);
  uint8_t *bytes = allocate_block(length + 1);
  size_t at = 0;
  for (; at + VECTOR_BYTES <= length; at += VECTOR_BYTES)
    wasm_v128_store(bytes + at, load_narrowed(wide + (at * kind), kind));
  PLAIN_LOOP for (; at < length; at++) {
    uint32_t character = character_at(wide + (at * kind), kind);
    bytes[at] = character < UINT8_MAX ? character : UINT8_MAX;
  }
  bytes[length] = 0;
  return bytes;
}

// The value at `start` and the index after it as a tuple, or NULL.
static PyObject *decode(PyObject *string, Py_ssize_t start) {
  uint8_t *copy = string_kind(string) == 1 ? NULL : narrowed(string);
  const uint8_t *bytes = copy ? copy : string_characters(string);
  PyObject **stack = (PyObject **)allocate_block(FIRST_STACK_VALUES * sizeof(PyObject *));
  Decoder decoder = {{string, bytes}, stack, stack, stack + FIRST_STACK_VALUES, root_shape(), NULL, 0};
  const uint8_t *end = read_single_value(&decoder, bytes + start, decoder.root);
  PyTupleObject *result = end ? new_tuple(2) : NULL;
  if (result) {
    result->ob_item[0] = *--decoder.top;
    result->ob_item[1] = new_long(end - bytes);
  }
  while (decoder.top > decoder.stack) Py_DECREF(*--decoder.top);
  Py_XDECREF(decoder.other_keys);
  release_block((void *)decoder.stack);
  if (copy) release_block(copy);
  return (PyObject *)result;
}

static bool has_hooks(const Scanner *scanner) {
  return scanner->object_hook != &none_object || scanner->object_pairs_hook != &none_object ||
         scanner->parse_float != &PyFloat_Type.ob_base || scanner->parse_int != &PyLong_Type.ob_base;
}

EXPORT("scanner_call") PyObject *scan_json(Scanner *scanner, PyTupleObject *arguments, PyObject *keywords) {
  PyObject *result = NULL;
  if (!keywords && arguments->ob_size == 2 && !has_hooks(scanner)) {
    PyObject *string = arguments->ob_item[0];
    int32_t start = small_index(arguments->ob_item[1]);
    if (string->ob_type == &PyUnicode_Type && start >= 0 && start < string_length(string) &&
        (string_kind(string) == 1 || start <= LAST_START_IN_WIDE_TEXT)) {
      result = decode(string, start);
    }
  }
  return result ? result : original_scanner_call(scanner, arguments, keywords);
}
