// How CPython 3.14.0 lays out its basic objects in 32-bit Wasm, with its own names for their fields.
// `check_layouts` compares them with the interpreter when it starts.
#pragma once

#include "cpython.h"

// Gives a declaration the symbol of CPython's that C reserves the spelling of.
#define SYMBOL(name) __asm__(name)

enum {
  // A count of references at or above this is never changed.
  IMMORTAL_REFERENCES = 1 << 30,
  // The hash of a string or tuple before it is first asked for.
  UNKNOWN_HASH = -1,
  Py_TPFLAGS_HAVE_GC = 1 << 14,
  Py_TPFLAGS_DICT_SUBCLASS = 1 << 29,
};

typedef struct PyTypeObject PyTypeObject;

struct PyObject {
  Py_ssize_t ob_refcnt;
  PyTypeObject *ob_type;
};

// Pointers that the glue does not call are `void *`.
struct PyTypeObject {
  PyObject ob_base;
  Py_ssize_t ob_size;
  const char *tp_name;
  Py_ssize_t tp_basicsize, tp_itemsize;
  void (*tp_dealloc)(PyObject *);
  Py_ssize_t tp_vectorcall_offset;
  void *tp_getattr, *tp_setattr, *tp_as_async, *tp_repr, *tp_as_number, *tp_as_sequence, *tp_as_mapping;
  Py_ssize_t (*tp_hash)(PyObject *);
  void *tp_call, *tp_str, *tp_getattro, *tp_setattro, *tp_as_buffer;
  uint32_t tp_flags;
  const char *tp_doc;
  void *tp_traverse, *tp_clear, *tp_richcompare;
  Py_ssize_t tp_weaklistoffset;
  PyObject *(*tp_iter)(PyObject *);
  PyObject *(*tp_iternext)(PyObject *);
  PyMethodDef *tp_methods;
  void *tp_members, *tp_getset;
  PyTypeObject *tp_base;
  PyObject *tp_dict;
  void *tp_descr_get, *tp_descr_set;
  Py_ssize_t tp_dictoffset;
  void *tp_init, *tp_alloc, *tp_new;
  void (*tp_free)(void *);
  void *tp_is_gc;
  PyObject *tp_bases, *tp_mro, *tp_cache;
  void *tp_subclasses;
  PyObject *tp_weaklist;
  void *tp_del;
  uint32_t tp_version_tag;
  void *tp_finalize, *tp_vectorcall;
};

// The low bits of `lv_tag`. The number of digits lies above them.
enum { LONG_POSITIVE = 0, LONG_ZERO = 1, LONG_NEGATIVE = 2, LONG_SIGN_MASK = 3, LONG_TAG_BITS = 3 };
enum { LONG_DIGIT_BITS = 30, SMALLEST_SHARED_LONG = -5, LARGEST_SHARED_LONG = 256 };

typedef struct {
  PyObject ob_base;
  uint32_t lv_tag;
  uint32_t ob_digit[1];
} PyLongObject;

typedef struct {
  PyObject ob_base;
  double ob_fval;
} PyFloatObject;

typedef struct {
  PyObject ob_base;
  Py_ssize_t ob_size;
  PyObject **ob_item;
  Py_ssize_t allocated;
} PyListObject;

typedef struct {
  PyObject ob_base;
  Py_ssize_t ob_size;
  Py_ssize_t ob_hash;
  PyObject *ob_item[];
} PyTupleObject;

typedef struct {
  PyObject ob_base;
  Py_ssize_t ob_size;
  Py_ssize_t ob_shash;
  uint8_t ob_sval[];
} PyBytesObject;

// The bits of a string's `state`. Its kind is the number of bytes in a character.
enum { STRING_INTERNED = 3, STRING_KIND_SHIFT = 2, STRING_KIND_MASK = 7, STRING_COMPACT = 32, STRING_ASCII = 64 };

// The start of every string. The characters of a compact ASCII string follow it, with a NUL after them.
typedef struct {
  PyObject ob_base;
  Py_ssize_t length;
  Py_ssize_t hash;
  uint32_t state;
} PyASCIIObject;

// The characters of any other compact string follow this. An instance of a subclass has their address there.
typedef struct {
  PyASCIIObject base;
  Py_ssize_t utf8_length;
  char *utf8;
} PyCompactUnicodeObject;

enum { DICT_KEYS_GENERAL, DICT_KEYS_UNICODE, DICT_KEYS_SPLIT };

// The entries follow the indices.
typedef struct {
  Py_ssize_t dk_refcnt;
  uint8_t dk_log2_size;
  uint8_t dk_log2_index_bytes;
  uint8_t dk_kind;
  uint32_t dk_version;
  Py_ssize_t dk_usable;
  Py_ssize_t dk_nentries;
  int8_t dk_indices[];
} PyDictKeysObject;

// An entry of `DICT_KEYS_UNICODE`. One that was deleted has no value.
typedef struct {
  PyObject *me_key;
  PyObject *me_value;
} PyDictUnicodeEntry;

typedef struct {
  PyObject ob_base;
  Py_ssize_t ma_used;
  uint64_t ma_watcher_tag;
  PyDictKeysObject *ma_keys;
  // Only a dict with `DICT_KEYS_SPLIT` has them.
  void *ma_values;
} PyDictObject;

extern PyTypeObject PyBool_Type, PyBytes_Type, PyDict_Type, PyFloat_Type, PyList_Type, PyLong_Type, PyTuple_Type,
    PyUnicode_Type;
extern PyObject none_object SYMBOL("_Py_NoneStruct");
extern PyObject true_object SYMBOL("_Py_TrueStruct");
extern PyObject false_object SYMBOL("_Py_FalseStruct");

void deallocate(PyObject *object) SYMBOL("_Py_Dealloc");

static inline PyObject *Py_NewRef(PyObject *object) {
  if (object->ob_refcnt < IMMORTAL_REFERENCES) object->ob_refcnt++;
  return object;
}

static inline void Py_DECREF(PyObject *object) {
  if (object->ob_refcnt >= IMMORTAL_REFERENCES) return;
  if (--object->ob_refcnt == 0) deallocate(object);
}

static inline void Py_XDECREF(PyObject *object) {
  if (object) Py_DECREF(object);
}

static inline uint32_t long_digit_count(const PyObject *integer) {
  return ((const PyLongObject *)integer)->lv_tag >> LONG_TAG_BITS;
}

static inline bool is_negative_long(const PyObject *integer) {
  return (((const PyLongObject *)integer)->lv_tag & LONG_SIGN_MASK) == LONG_NEGATIVE;
}

// Of an integer with at most two digits.
static inline uint64_t long_magnitude(const PyObject *integer) {
  const uint32_t *digits = (const uint32_t *)((const uint8_t *)integer + offsetof(PyLongObject, ob_digit));
  uint32_t count = long_digit_count(integer);
  return (count > 0 ? digits[0] : 0) | (count > 1 ? (uint64_t)digits[1] << LONG_DIGIT_BITS : 0);
}

// Whether the integer has at most one digit.
static inline bool is_compact_long(const PyObject *integer) {
  return ((const PyLongObject *)integer)->lv_tag < (2 << LONG_TAG_BITS);
}

static inline int32_t compact_long_value(const PyObject *integer) {
  const PyLongObject *parts = (const PyLongObject *)integer;
  return (1 - (int32_t)(parts->lv_tag & LONG_SIGN_MASK)) * (int32_t)parts->ob_digit[0];
}

// The value of an `int` of at most one digit. It is negative for any other object.
static inline int32_t small_index(const PyObject *object) {
  return object->ob_type == &PyLong_Type && is_compact_long(object) ? compact_long_value(object) : -1;
}

static inline Py_ssize_t string_length(const PyObject *string) { return ((const PyASCIIObject *)string)->length; }

static inline uint32_t string_kind(const PyObject *string) {
  return (((const PyASCIIObject *)string)->state >> STRING_KIND_SHIFT) & STRING_KIND_MASK;
}

static inline bool is_compact_ascii(const PyObject *string) {
  return (((const PyASCIIObject *)string)->state & (STRING_COMPACT | STRING_ASCII)) == (STRING_COMPACT | STRING_ASCII);
}

static inline bool is_ascii_string(const PyObject *object) {
  return object->ob_type == &PyUnicode_Type && is_compact_ascii(object);
}

// Of a string for which `is_compact_ascii` holds.
static inline uint8_t *ascii_characters(const PyObject *string) { return (uint8_t *)string + sizeof(PyASCIIObject); }

static inline void *string_characters(const PyObject *string) {
  if (is_compact_ascii(string)) return ascii_characters(string);
  void *after_header = (uint8_t *)string + sizeof(PyCompactUnicodeObject);
  return ((const PyASCIIObject *)string)->state & STRING_COMPACT ? after_header : *(void **)after_header;
}

// The character at `at`, in a string of this kind.
static inline uint32_t character_at(const uint8_t *at, uint32_t kind) {
  if (kind == 1) return *at;
  return kind == 2 ? *(const uint16_t *)at : *(const uint32_t *)at;
}

static inline uint32_t string_character(const PyObject *string, size_t index) {
  return character_at((uint8_t *)string_characters(string) + (index * string_kind(string)), string_kind(string));
}

static inline PyDictUnicodeEntry *unicode_entries(const PyDictKeysObject *keys) {
  return (PyDictUnicodeEntry *)(keys->dk_indices + ((size_t)1 << keys->dk_log2_index_bytes));
}
