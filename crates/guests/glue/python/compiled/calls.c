// The calls that compiled code cannot make directly. The operands are the callable, its receiver or `NULL_WORD`, and
// the arguments.

#include "calls.h"

#include "api.h"
#include "functions.h"
#include "instances.h"

typedef struct {
  PyObject ob_base;
  PyObject *im_func, *im_self;
} PyMethodObject;

enum { METH_KEYWORDS = 2, METH_NOARGS = 4, METH_O = 8 };
// Tells a callee that it may use the word before its arguments.
static const size_t ARGUMENTS_OFFSET = (size_t)1 << 31;

PyObject *function_vectorcall(PyObject *, PyObject *const *, size_t, PyObject *) SYMBOL("_PyFunction_Vectorcall");
int check_star_arguments(Thread *thread, PyObject *callable, PyObject *arguments) SYMBOL("_Py_Check_ArgsIterable");

static inline bool is_plain_function(const PyObject *callable) {
  return callable->ob_type == &PyFunction_Type && ((PyFunctionObject *)callable)->vectorcall == function_vectorcall;
}

static PyObject *find_initializer(PyTypeObject *type) {
  static PyObject *name;
  bool is_plain = type->tp_new == PyBaseObject_Type.tp_new && type->tp_alloc == PyType_GenericAlloc &&
                  (type->tp_flags & (Py_TPFLAGS_HEAPTYPE | Py_TPFLAGS_IS_ABSTRACT)) == Py_TPFLAGS_HEAPTYPE &&
                  !type->tp_vectorcall;
  if (!is_plain) return NULL;
  if (!name) name = PyUnicode_InternFromString("__init__");
  PyObject *initializer = find_in_type(type, name);
  return initializer && is_plain_function(initializer) ? initializer : NULL;
}

static inline PyObject *initializer_of(PyTypeObject *type, CallSite *site) {
  if (type->ob_base.ob_type->tp_call != PyType_Type.tp_call) return NULL;
  if (LIKELY(site->type_version == type->tp_version_tag)) return site->initializer;
  PyObject *initializer = find_initializer(type);
  if (type->tp_version_tag) *site = (CallSite){type->tp_version_tag, initializer};
  return initializer;
}

static inline Word instantiate(Word *operands, uint32_t count, PyTupleObject *names, PyObject *initializer) {
  Word function = new_word(initializer);
  PyObject *instance = new_instance((PyTypeObject *)object_of(operands[0]));
  release(operands[0]);
  operands[1] = borrowed(instance);
  Word result = call_function(function, operands + 1, count + 1, names);
  if (LIKELY(result == borrowed(&none_object))) return word_of(instance);
  if (result != FAILURE) {
    PyErr_Format(PyExc_TypeError, "__init__() should return None, not '%.200s'", type_of(result)->tp_name);
    release(result);
  }
  Py_DECREF(instance);
  return FAILURE;
}

// Calls C's function itself for the common conventions, as the interpreter's specialised calls do.
static inline PyObject *call_objects(PyObject *callable, PyObject **arguments, uint32_t count, PyTupleObject *names) {
  const PyMethodDef *method = NULL;
  PyObject *self = NULL;
  uint32_t first = 0;
  if (callable->ob_type == &PyCFunction_Type) {
    method = ((PyCFunctionObject *)callable)->m_ml;
    self = ((PyCFunctionObject *)callable)->m_self;
  } else if (callable->ob_type == &PyMethodDescr_Type && count > count_of(names) &&
             arguments[0]->ob_type == ((PyDescrObject *)callable)->d_type) {
    method = ((PyDescrObject *)callable)->definition;
    self = arguments[first++];
  }
  int convention = method ? method->ml_flags : 0;
  void *function = method ? method->ml_meth : NULL;
  uint32_t positional = count - first - count_of(names);
  if (convention == (METH_FASTCALL | METH_KEYWORDS)) {
    return ((Vectorcall)function)(self, arguments + first, positional, (PyObject *)names);
  }
  if (!names && convention == METH_FASTCALL) return method->ml_meth(self, arguments + first, (Py_ssize_t)positional);
  if (!names && ((convention == METH_O && positional == 1) || (convention == METH_NOARGS && positional == 0))) {
    return ((PyObject * (*)(PyObject *, PyObject *)) function)(self, positional ? arguments[first] : NULL);
  }
  return PyObject_Vectorcall(callable, arguments, (count - count_of(names)) | ARGUMENTS_OFFSET, (PyObject *)names);
}

// The interpreter also handles events after a call of C.
static inline Word after_native_call(PyObject *result) {
  if (!result) return FAILURE;
  if (LIKELY(!(thread()->eval_breaker & PENDING_EVENTS)) || handle_events()) return word_of(result);
  Py_DECREF(result);
  return FAILURE;
}

// The compiler allows fewer arguments than `counted` has bits.
static inline Word call_native(Word callable, Word *arguments, uint32_t count, PyTupleObject *names) {
  uint32_t counted = 0;
  PLAIN_LOOP for (uint32_t index = 0; index < count; index++) {
    counted = (counted << 1) | is_counted(arguments[index]);
    arguments[index] &= ~UNCOUNTED;
  }
  PyObject *result = call_objects(object_of(callable), (PyObject **)arguments, count, names);
  PLAIN_LOOP for (Word *last = arguments + count - 1; counted; counted >>= 1, last--) {
    if (counted & 1) release(*last);
  }
  release(callable);
  return after_native_call(result);
}

__attribute__((always_inline)) static inline Word call_any(Word *operands, uint32_t count, PyTupleObject *names,
                                                           CallSite *site) {
  PyObject *callable = object_of(operands[0]);
  if (operands[1] == NULL_WORD && callable->ob_type == &PyMethod_Type) {
    Word method = operands[0];
    operands[1] = new_word(((PyMethodObject *)callable)->im_self);
    callable = ((PyMethodObject *)callable)->im_func;
    operands[0] = new_word(callable);
    release(method);
  }
  uint32_t receivers = operands[1] != NULL_WORD;
  Word *arguments = operands + 2 - receivers;
  if (is_plain_function(callable)) return call_function(operands[0], arguments, count + receivers, names);
  if (!receivers && callable->ob_type->tp_flags & Py_TPFLAGS_TYPE_SUBCLASS) {
    PyObject *initializer = initializer_of((PyTypeObject *)callable, site);
    if (initializer) return instantiate(operands, count, names, initializer);
  }
  return call_native(operands[0], arguments, count + receivers, names);
}

EXPORT("rt_call") Word call(Word *operands, uint32_t count, CallSite *site) {
  return deliver(call_any(operands, count, NULL, site), CALL_LENGTH);
}

// A tuple after the arguments names the last of them.
EXPORT("rt_call_with_keywords") Word call_with_keywords(Word *operands, uint32_t count, CallSite *site) {
  Word names = operands[2 + count];
  Word result = call_any(operands, count, (PyTupleObject *)object_of(names), site);
  release(names);
  return deliver(result, CALL_LENGTH);
}

// The arguments are an iterable, and a dict or `NULL_WORD`.
EXPORT("rt_call_with_unpacking") Word call_with_unpacking(Word *operands) {
  PyObject *callable = object_of(operands[0]);
  if (type_of(operands[2]) != &PyTuple_Type) {
    PyObject *iterable = object_of(operands[2]);
    PyObject *tuple = check_star_arguments(thread(), callable, iterable) < 0 ? NULL : PySequence_Tuple(iterable);
    if (!tuple) {
      release_all(operands, 4);
      return FAILURE;
    }
    release(operands[2]);
    operands[2] = word_of(tuple);
  }
  if (is_plain_function(callable)) {
    PyObject *keywords = operands[3] == NULL_WORD ? NULL : take(operands[3]);
    return deliver(call_function_unpacking(operands[0], (PyTupleObject *)take(operands[2]), keywords),
                   UNPACKING_CALL_LENGTH);
  }
  PyObject *result = PyObject_Call(callable, object_of(operands[2]), object_of(operands[3]));
  release_all(operands, 4);
  return deliver(after_native_call(result), UNPACKING_CALL_LENGTH);
}
