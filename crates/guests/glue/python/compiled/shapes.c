#include "shapes.h"

// The descriptor of a named tuple's field.
typedef struct {
  PyObject ob_base;
  Py_ssize_t index;
} TupleGetter;

Py_ssize_t find_shared_key(PyDictKeysObject *keys, PyObject *name) SYMBOL("_PyDictKeys_StringLookupSplit");
PyObject *tuplegetter_descr_get(PyObject *getter, PyObject *owner, PyObject *type);

Attribute known_attributes[KNOWN_ATTRIBUTE_COUNT];

// For instances that cannot change shape: a byte of the address of their type that is not 0.
static uint32_t always_valid_offset(const PyTypeObject *type) {
  return offsetof(PyObject, ob_type) + (__builtin_ctz((uintptr_t)type) / 8);
}

static AttributeKind describe_data_descriptor(Attribute *attribute, PyTypeObject *type, PyObject *descriptor) {
  if (descriptor->ob_type == &PyProperty_Type) return PROPERTY;
  if (descriptor->ob_type->tp_descr_get == tuplegetter_descr_get && PyType_IsSubtype(type, &PyTuple_Type)) {
    attribute->site.field_offset = ((TupleGetter *)descriptor)->index;
    return TUPLE_FIELD;
  }
  if (descriptor->ob_type != &PyMemberDescr_Type) return UNUSUAL;
  const PyMemberDef *member = ((PyDescrObject *)descriptor)->definition;
  bool is_plain = member->type == Py_T_OBJECT_EX && !(member->flags & ~Py_READONLY);
  if (!is_plain || !PyType_IsSubtype(type, ((PyDescrObject *)descriptor)->d_type)) return UNUSUAL;
  attribute->site.field_offset = member->offset;
  attribute->is_writable &= !member->flags;
  return SLOT;
}

// It follows `PyObject_GenericGetAttr`.
static AttributeKind describe(Attribute *attribute, PyTypeObject *type, PyObject *found) {
  AttributeSite *site = &attribute->site;
  if (type == &PyModule_Type && !found) return MODULE_VALUE;
  if (type->tp_getattro != PyBaseObject_Type.tp_getattro) return UNUSUAL;
  // A class that can change could become a descriptor without a new version of `type`.
  if (found && !(found->ob_type->tp_flags & Py_TPFLAGS_IMMUTABLETYPE)) return UNUSUAL;
  if (found && found->ob_type->tp_descr_set) return describe_data_descriptor(attribute, type, found);
  if (type->tp_flags & Py_TPFLAGS_INLINE_VALUES) {
    PyDictKeysObject *keys = shared_keys(type);
    Py_ssize_t index = find_shared_key(keys, attribute->name);
    site->valid_offset = type->tp_basicsize + offsetof(InlineValues, valid);
    site->key_count_address = &keys->dk_nentries;
    site->key_count = keys->dk_nentries;
    if (index >= 0) {
      site->field_offset = type->tp_basicsize + offsetof(InlineValues, values) + (index * sizeof(PyObject *));
      return INLINE_VALUE;
    }
  } else if (type->tp_dictoffset || type->tp_flags & Py_TPFLAGS_MANAGED_DICT) {
    return UNUSUAL;
  }
  if (!found) return UNUSUAL;
  if (found->ob_type->tp_flags & Py_TPFLAGS_METHOD_DESCRIPTOR) return METHOD;
  return found->ob_type->tp_descr_get ? UNUSUAL : CLASS_VALUE;
}

void describe_attribute(Attribute *attribute, PyTypeObject *type, PyObject *name) {
  static const Py_ssize_t NO_KEYS = 0;
  // The names in code are immortal, unless the code object was put together by hand.
  bool is_lasting = name->ob_type == &PyUnicode_Type && name->ob_refcnt >= IMMORTAL_REFERENCES;
  PyObject *found = is_lasting ? find_in_type(type, name) : NULL;
  *attribute = (Attribute){
      .site = {.type_version = type->tp_version_tag,
               .valid_offset = always_valid_offset(type),
               .found = found,
               .key_count_address = &NO_KEYS},
      .name = is_lasting && type->tp_version_tag ? name : NULL,
      .is_writable = type->tp_setattro == PyBaseObject_Type.tp_setattro,
  };
  if (attribute->name) attribute->kind = describe(attribute, type, found);
}
