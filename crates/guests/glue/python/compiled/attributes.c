// Attributes and methods, where an instruction's site does not fit the object. They fill the site for the next time.

#include "dicts.h"
#include "functions.h"
#include "shapes.h"

// A property has its getter there, and a module its dict.
typedef struct {
  PyObject ob_base;
  PyObject *first;
} Holder;

// A method of a context manager, with the messages for its absence.
typedef struct {
  PyObject *name;
  const char *error, *suggestion;
} SpecialMethod;

extern const SpecialMethod special_methods[] SYMBOL("_Py_SpecialMethods");
int find_special_method(PyObject *name, Word *method_and_owner) SYMBOL("_PyObject_LookupSpecialMethod");
bool has_other_protocol(PyObject *owner, uint32_t index) SYMBOL("_PyEval_SpecialMethodCanSuggest");

// It gives 1 for a function that wants the owner as its first argument.
int find_method(PyObject *owner, PyObject *name, PyObject **method) SYMBOL("_PyObject_GetMethod");
PyObject *find_in_super(PyObject *class, PyObject *self, PyObject *name, int *is_method) SYMBOL("_PySuper_Lookup");

static inline bool has_shape(const PyObject *owner, const AttributeSite *site) {
  return ((const uint8_t *)owner)[site->valid_offset];
}

static inline PyObject **field_of(PyObject *owner, const AttributeSite *site) {
  return (PyObject **)((uint8_t *)owner + site->field_offset);
}

static inline bool is_field(const Attribute *attribute) {
  return attribute->kind == INLINE_VALUE || attribute->kind == SLOT;
}

// It gives no reference, and NULL if the value takes more work to find.
static inline PyObject *plain_value(PyObject *owner, const Attribute *attribute) {
  const AttributeSite *site = &attribute->site;
  if (!has_shape(owner, site)) return NULL;
  if (is_field(attribute)) return *field_of(owner, site);
  if (attribute->kind == CLASS_VALUE) return site->found;
  if (attribute->kind == TUPLE_FIELD) {
    const PyTupleObject *tuple = (PyTupleObject *)owner;
    return site->field_offset < (uint32_t)tuple->ob_size ? tuple->ob_item[site->field_offset] : NULL;
  }
  PyObject **place = attribute->kind == MODULE_VALUE ? find_text(((Holder *)owner)->first, attribute->name) : NULL;
  return place ? *place : NULL;
}

OUT_OF_LINE static Word load_by_code(Word owner, const Attribute *attribute, PyObject *name) {
  owner = owned(owner);
  PyObject *getter = attribute->kind == PROPERTY ? ((Holder *)attribute->site.found)->first : NULL;
  if (getter && getter->ob_type == &PyFunction_Type) return call_function(new_word(getter), &owner, 1, NULL);
  PyObject *value = PyObject_GetAttr(object_of(owner), name);
  release(owner);
  return word_or_failure(value);
}

EXPORT("rt_load_attribute") Word load_attribute(Word owner, AttributeSite *site, uint32_t name) {
  const Attribute *attribute = find_attribute(type_of(owner), name_at(name));
  if (is_field(attribute)) *site = attribute->site;
  PyObject *value = plain_value(object_of(owner), attribute);
  return value ? read_from(owner, value) : load_by_code(owner, attribute, name_at(name));
}

OUT_OF_LINE static Word load_any_method(Word *receiver, PyObject *name) {
  PyObject *method = NULL;
  if (!find_method(object_of(*receiver), name, &method)) {
    release(*receiver);
    *receiver = NULL_WORD;
  }
  return word_or_failure(method);
}

// The owner in `receiver` is secure. It is replaced by `NULL_WORD` unless the result wants it as its first argument.
EXPORT("rt_load_method") Word load_method(Word *receiver, AttributeSite *site, uint32_t name) {
  Word owner = *receiver;
  const Attribute *attribute = find_attribute(type_of(owner), name_at(name));
  if (attribute->kind == METHOD && has_shape(object_of(owner), &attribute->site)) {
    *site = attribute->site;
    return borrowed(site->found);
  }
  PyObject *value = plain_value(object_of(owner), attribute);
  if (!value) return load_any_method(receiver, name_at(name));
  *receiver = NULL_WORD;
  return read_from(owner, value);
}

// Sets an attribute that the instance does not have yet. A `__dict__` would have to count it, so then it gives false.
static inline bool add_field(PyObject *owner, const AttributeSite *site, Word value, int64_t bits) {
  PyObject **field = field_of(owner, site);
  if (site->valid_offset >= sizeof(PyObject)) {
    if (preheader_of(owner)->dict) return false;
    InlineValues *values = inline_values(owner);
    ((uint8_t *)(values->values + values->capacity))[values->size++] = field - values->values;
  }
  *field = take_boxed(value, bits);
  return true;
}

OUT_OF_LINE static bool store_any_attribute(PyObject *owner, PyObject *name, PyObject *value) {
  int status = PyObject_SetAttr(owner, name, value);
  Py_DECREF(owner);
  Py_DECREF(value);
  return status == 0;
}

EXPORT("rt_store_attribute")
bool store_attribute(Word value, int64_t bits, Word owner, AttributeSite *site, uint32_t name) {
  PyObject *object = object_of(owner);
  if (site->type_version != object->ob_type->tp_version_tag) {
    const Attribute *attribute = find_attribute(object->ob_type, name_at(name));
    if (is_field(attribute) && attribute->is_writable) *site = attribute->site;
  }
  bool is_done = site->type_version == object->ob_type->tp_version_tag && has_shape(object, site);
  if (is_done && *field_of(object, site)) {
    store_value(field_of(object, site), value, bits);
  } else if (!is_done || !add_field(object, site, value, bits)) {
    return store_any_attribute(take(owner), name_at(name), take_boxed(value, bits));
  }
  release(owner);
  return true;
}

// The operands are what `super` names, the class and `self`.
EXPORT("rt_load_super_attribute") bool load_super_attribute(Word *operands, uint32_t argument) {
  enum { WANTS_METHOD = 1, HAS_ARGUMENTS = 2 };
  PyObject *name = name_at(argument >> 2);
  PyObject *arguments[] = {object_of(operands[1]), object_of(operands[2])};
  PyObject *value = NULL;
  int is_method = false;
  if (object_of(operands[0]) == &PySuper_Type.ob_base && arguments[0]->ob_type->tp_flags & Py_TPFLAGS_TYPE_SUBCLASS) {
    bool may_be_method = argument & WANTS_METHOD && arguments[1]->ob_type->tp_getattro == PyBaseObject_Type.tp_getattro;
    value = find_in_super(arguments[0], arguments[1], name, may_be_method ? &is_method : NULL);
  } else {
    PyObject *proxy = PyObject_Vectorcall(object_of(operands[0]), arguments, argument & HAS_ARGUMENTS, NULL);
    value = proxy ? PyObject_GetAttr(proxy, name) : NULL;
    Py_XDECREF(proxy);
  }
  bool keeps_self = value && is_method;
  release_all(operands, keeps_self ? 2 : 3);
  operands[1] = keeps_self ? operands[2] : NULL_WORD;
  return leave_result(operands, value);
}

// `__enter__` and the like. The owner is replaced by the method and its receiver.
EXPORT("rt_load_special") bool load_special(Word *operands, uint32_t index) {
  operands[1] = operands[0];
  operands[0] = NULL_WORD;
  int found = find_special_method(special_methods[index].name, operands);
  if (found > 0) return true;
  if (found == 0) {
    PyObject *owner = object_of(operands[1]);
    const SpecialMethod *method = &special_methods[index];
    PyErr_Format(PyExc_TypeError, has_other_protocol(owner, index) ? method->suggestion : method->error, owner);
  }
  release_all(operands, 2);
  return false;
}
