// Finds where the instances of a type have an attribute, and remembers that by the type's version.
#pragma once

#include "api.h"

// The attributes of an instance, which follow its fixed fields. The type has their keys. After the values come the
// indices of those that are set, in the order of its `__dict__`.
typedef struct {
  uint8_t capacity, size, embedded;
  // It becomes 0 when the attributes move to a dict.
  uint8_t valid;
  PyObject *values[];
} InlineValues;

// It lies before the collector's links in an instance of a class with a `__dict__` or weak references.
typedef struct {
  PyObject *weak_references, *dict;
} Preheader;

static inline Preheader *preheader_of(PyObject *instance) { return (Preheader *)((PyGC_Head *)instance - 1) - 1; }

static inline InlineValues *inline_values(PyObject *instance) {
  return (InlineValues *)((uint8_t *)instance + instance->ob_type->tp_basicsize);
}

// Of a class with `Py_TPFLAGS_INLINE_VALUES`.
static inline PyDictKeysObject *shared_keys(const PyTypeObject *type) {
  enum { SHARED_KEYS_OFFSET = 440 };
  return *(PyDictKeysObject *const *)((const uint8_t *)type + SHARED_KEYS_OFFSET);
}

// All that compiled code needs to reach an attribute. Each instruction has one of its own.
typedef struct {
  uint32_t type_version;
  // The instance's byte at this offset must not be 0.
  uint32_t valid_offset;
  union {
    uint32_t field_offset;
    PyObject *found;
  };
  // For what was found in the type: no instance can hide it while the type has as many keys as this.
  const Py_ssize_t *key_count_address;
  Py_ssize_t key_count;
} AttributeSite;

typedef enum : uint8_t {
  // CPython must look it up each time.
  UNUSUAL,
  INLINE_VALUE,
  SLOT,
  METHOD,
  // An object in the type that is no descriptor.
  CLASS_VALUE,
  PROPERTY,
  // An item of a named tuple, at `field_offset`.
  TUPLE_FIELD,
  MODULE_VALUE,
} AttributeKind;

typedef struct {
  AttributeSite site;
  PyObject *name;
  AttributeKind kind;
  // Whether an `INLINE_VALUE` or `SLOT` is assigned by a plain store.
  bool is_writable;
} Attribute;

enum { KNOWN_ATTRIBUTE_COUNT = 128 };

extern __attribute__((visibility("hidden"))) Attribute known_attributes[KNOWN_ATTRIBUTE_COUNT];

void describe_attribute(Attribute *attribute, PyTypeObject *type, PyObject *name);

// The result lasts until other code runs.
static inline const Attribute *find_attribute(PyTypeObject *type, PyObject *name) {
  uint32_t version = type->tp_version_tag;
  Attribute *attribute = &known_attributes[((version * 7) + ((uintptr_t)name >> 4)) % KNOWN_ATTRIBUTE_COUNT];
  const AttributeSite *site = &attribute->site;
  if (site->type_version != version || attribute->name != name || *site->key_count_address != site->key_count) {
    describe_attribute(attribute, type, name);
  }
  return attribute;
}
