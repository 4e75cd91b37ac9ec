#include "instances.h"

#include "shapes.h"
#include "words.h"

enum { HAS_PREHEADER = Py_TPFLAGS_MANAGED_DICT | Py_TPFLAGS_MANAGED_WEAKREF };

void subtype_dealloc(PyObject *instance);
void original_subtype_dealloc(PyObject *instance);

static inline size_t preheader_bytes(const PyTypeObject *type) {
  return type->tp_flags & HAS_PREHEADER ? sizeof(Preheader) : 0;
}

// A class gives each instance room for one attribute fewer than the last, until one spare is left.
static inline size_t reserve_values(PyDictKeysObject *keys) {
  if (keys->dk_usable > 1) keys->dk_usable--;
  return keys->dk_nentries + keys->dk_usable;
}

PyObject *new_instance(PyTypeObject *type) {
  if (type->tp_itemsize || !(type->tp_flags & Py_TPFLAGS_HAVE_GC)) return PyType_GenericAlloc(type, 0);
  bool has_values = type->tp_flags & Py_TPFLAGS_INLINE_VALUES;
  size_t capacity = has_values ? reserve_values(shared_keys(type)) : 0;
  size_t value_bytes = has_values ? sizeof(InlineValues) + (capacity * (sizeof(PyObject *) + 1)) : 0;
  size_t header_bytes = preheader_bytes(type) + sizeof(PyGC_Head);
  size_t bytes = header_bytes + type->tp_basicsize + value_bytes;
  uint8_t *block = allocate_block(bytes);
  zero_bytes(block, bytes);
  PyObject *instance = start_tracking(block + header_bytes, type);
  Py_NewRef(&type->ob_base);
  if (has_values) *inline_values(instance) = (InlineValues){.capacity = capacity, .embedded = true, .valid = true};
  return instance;
}

// Whether it has only slots and attributes of its own to drop.
static inline bool is_plain(PyObject *instance) {
  const PyTypeObject *type = instance->ob_type;
  if (type->tp_finalize || type->tp_del || !(type->tp_flags & Py_TPFLAGS_HAVE_GC)) return false;
  if (type->tp_dictoffset > 0 || type->tp_weaklistoffset > 0 || type->tp_itemsize) return false;
  if (preheader_bytes(type) && (preheader_of(instance)->dict || preheader_of(instance)->weak_references)) return false;
  PLAIN_LOOP for (; type != &PyBaseObject_Type; type = type->tp_base) {
    if (type->tp_dealloc != subtype_dealloc) return false;
  }
  return instance->ob_type->tp_free == PyObject_GC_Del;
}

EXPORT("subtype_dealloc") void free_instance(PyObject *instance) {
  if (!is_plain(instance)) {
    original_subtype_dealloc(instance);
    return;
  }
  PyTypeObject *type = instance->ob_type;
  untrack(instance);
  PLAIN_LOOP for (const PyTypeObject *base = type; base != &PyBaseObject_Type; base = base->tp_base) {
    const PyMemberDef *members = (const PyMemberDef *)((const uint8_t *)base + base->ob_base.ob_type->tp_basicsize);
    PLAIN_LOOP for (const PyMemberDef *member = members; member < members + base->ob_size; member++) {
      if (member->type != Py_T_OBJECT_EX || member->flags & Py_READONLY) continue;
      replace_object((PyObject **)((uint8_t *)instance + member->offset), NULL);
    }
  }
  if (type->tp_flags & Py_TPFLAGS_INLINE_VALUES && inline_values(instance)->valid) {
    const InlineValues *values = inline_values(instance);
    PLAIN_LOOP for (uint32_t index = 0; index < values->capacity; index++) Py_XDECREF(values->values[index]);
  }
  Collector *state = collector();
  state->young_count -= state->young_count > 0;
  state->heap_size--;
  release_block((uint8_t *)((PyGC_Head *)instance - 1) - preheader_bytes(type));
  Py_DECREF(&type->ob_base);
}
