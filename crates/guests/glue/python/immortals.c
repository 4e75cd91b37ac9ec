// Every page that a run writes to is copied back after it, and CPython never writes the count of an immortal object.

#include "immortals.h"

#include "objects.h"

// Far enough above `IMMORTAL_REFERENCES` that code which counts without looking cannot make it mortal again.
enum { FIRST_IMMORTAL_COUNT = 5 << 28 };

typedef int (*Visitor)(PyObject *object, void *context);
typedef int (*Traversal)(PyObject *object, Visitor visit, void *context);

extern PyTypeObject PyCode_Type;
PyObject *PyObject_GetAttrString(PyObject *object, const char *name);
int PyObject_IS_GC(PyObject *object);

// `pending` is a list of the objects whose references are yet to be followed.
static int visit(PyObject *object, void *pending) {
  if (object->ob_refcnt >= IMMORTAL_REFERENCES) return 0;
  object->ob_refcnt = FIRST_IMMORTAL_COUNT;
  return PyList_Append(pending, object);
}

void make_immortal(PyObject *roots) {
  PyListObject *all = (PyListObject *)roots;
  PyListObject *pending = (PyListObject *)PyList_New(0);
  for (Py_ssize_t index = 0; index < all->ob_size; index++) {
    visit(all->ob_item[index], pending);
    while (pending->ob_size > 0) {
      PyObject *object = pending->ob_item[--pending->ob_size];
      if (object->ob_type == &PyCode_Type) {
        // The collector does not look into code.
        visit(PyObject_GetAttrString(object, "co_consts"), pending);
      } else if (PyObject_IS_GC(object)) {
        ((Traversal)object->ob_type->tp_traverse)(object, visit, pending);
      }
    }
  }
  Py_DECREF(&pending->ob_base);
}
