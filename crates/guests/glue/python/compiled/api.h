// The functions and objects of CPython that only compiled code needs. Those with a `SYMBOL` are internal to it.
#pragma once

#include "frames.h"

enum : uint32_t {
  Py_TPFLAGS_INLINE_VALUES = 1 << 2,
  Py_TPFLAGS_MANAGED_WEAKREF = 1 << 3,
  Py_TPFLAGS_MANAGED_DICT = 1 << 4,
  Py_TPFLAGS_SEQUENCE = 1 << 5,
  Py_TPFLAGS_MAPPING = 1 << 6,
  Py_TPFLAGS_IMMUTABLETYPE = 1 << 8,
  Py_TPFLAGS_HEAPTYPE = 1 << 9,
  Py_TPFLAGS_METHOD_DESCRIPTOR = 1 << 17,
  Py_TPFLAGS_IS_ABSTRACT = 1 << 20,
  Py_TPFLAGS_TYPE_SUBCLASS = 1U << 31,
};

typedef struct {
  PyObject ob_base;
  PyMethodDef *m_ml;
  PyObject *m_self;
} PyCFunctionObject;

// The descriptor of a C method, or of a member such as a slot.
typedef struct {
  PyObject ob_base;
  PyTypeObject *d_type;
  PyObject *d_name, *d_qualname;
  void *definition;
} PyDescrObject;

enum { Py_T_OBJECT_EX = 16, Py_READONLY = 1 };

typedef struct {
  const char *name;
  int type;
  Py_ssize_t offset;
  int flags;
  const char *doc;
} PyMemberDef;

extern PyTypeObject PyBaseObject_Type, PyCFunction_Type, PyFunction_Type, PyListIter_Type, PyMemberDescr_Type,
    PyMethodDescr_Type, PyMethod_Type, PyModule_Type, PyProperty_Type, PyRangeIter_Type, PySlice_Type, PySuper_Type,
    PyType_Type;
extern PyObject *PyExc_AttributeError, *PyExc_StopIteration, *PyExc_SystemError, *PyExc_TypeError;

PyObject *PyCell_New(PyObject *value);
PyObject *PyCode_GetCode(PyCodeObject *code);
int PyDict_GetItemRef(PyObject *dict, PyObject *key, PyObject **value);
int PyDict_Update(PyObject *dict, PyObject *other);
void PyErr_Clear(void);
int PyErr_ExceptionMatches(PyObject *type);
PyObject *PyErr_Format(PyObject *type, const char *format, ...);
PyObject *PyErr_GetRaisedException(void);
PyObject *PyFunction_New(PyObject *code, PyObject *globals);
int PyObject_DelItem(PyObject *container, PyObject *key);
PyObject *PyObject_Call(PyObject *callable, PyObject *arguments, PyObject *keywords);
PyObject *PyObject_Format(PyObject *value, PyObject *specification);
PyObject *PyObject_GetAttr(PyObject *owner, PyObject *name);
PyObject *PyObject_GetItem(PyObject *container, PyObject *key);
PyObject *PyObject_GetIter(PyObject *iterable);
int PyObject_IsTrue(PyObject *value);
PyObject *PyObject_RichCompare(PyObject *left, PyObject *right, int comparison);
int PyObject_SetAttr(PyObject *owner, PyObject *name, PyObject *value);
int PyObject_SetItem(PyObject *container, PyObject *key, PyObject *value);
Py_ssize_t PyObject_Size(PyObject *container);
PyObject *PyObject_Vectorcall(PyObject *callable, PyObject *const *arguments, size_t count, PyObject *names);
PyObject *PyNumber_Invert(PyObject *value);
PyObject *PyNumber_Negative(PyObject *value);
int PySequence_Check(PyObject *value);
int PySequence_Contains(PyObject *container, PyObject *item);
PyObject *PySequence_Tuple(PyObject *iterable);
PyObject *PySet_New(PyObject *iterable);
PyObject *PySlice_New(PyObject *start, PyObject *stop, PyObject *step);
Thread *PyThreadState_Get(void);
int PyTraceBack_Here(PyObject *frame);
PyObject *PyTuple_New(Py_ssize_t length);
PyObject *PyType_GenericAlloc(PyTypeObject *type, Py_ssize_t items);
int PyType_IsSubtype(PyTypeObject *type, PyTypeObject *base);
void PyUnicode_Append(PyObject **left, PyObject *right);
PyObject *PyUnicode_Concat(PyObject *left, PyObject *right);
int PyUnicode_EqualToUTF8(PyObject *text, const char *utf8);
PyObject *PyUnicode_InternFromString(const char *text);

// It gives no reference, and gives the type a version unless they are used up.
PyObject *find_in_type(PyTypeObject *type, PyObject *name) SYMBOL("_PyType_Lookup");
PyObject *make_frame_object(Frame *frame) SYMBOL("_PyFrame_MakeAndSetFrameObject");
void pop_frame(Thread *thread, Frame *frame) SYMBOL("_PyEval_FrameClearAndPop");
