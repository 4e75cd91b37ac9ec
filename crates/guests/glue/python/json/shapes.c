#include "shapes.h"

#include "../new_objects.h"

enum { MAX_SHAPES = 1024, MAX_KEYS = 128, MAX_CHILDREN = 48, LONGEST_KEY = 64 };

PyObject *find_in_hashtable(void *table, PyObject *key) SYMBOL("_Py_hashtable_get");
PyObject *PyDict_GetItem(PyObject *dict, PyObject *key);

static struct {
  size_t count;
  Shape root;
  Shape shapes[MAX_SHAPES];
} tree;

Shape *root_shape(void) {
  if (tree.count == MAX_SHAPES) {
    for (Shape *shape = tree.shapes; shape < tree.shapes + MAX_SHAPES; shape++) {
      Py_DECREF(shape->key);
      Py_XDECREF(shape->template);
    }
    tree.count = 0;
    tree.root = (Shape){};
  }
  return &tree.root;
}

static bool ends_in_key(const Shape *shape, const uint8_t *key, size_t length) {
  return (size_t)string_length(shape->key) == length && same_bytes(key, ascii_characters(shape->key), length);
}

// If code names the key, this is the very string that it will look up, so no characters are compared then.
static PyObject *new_key(const uint8_t *characters, size_t length) {
  PyObject *key = new_ascii_string(characters, length);
  PyObject *interned = find_in_hashtable(static_strings(), key);
  if (!interned) interned = PyDict_GetItem(interned_strings(), key);
  if (!interned) return key;
  Py_DECREF(key);
  return Py_NewRef(interned);
}

static Shape *put_first(Shape *parent, Shape *child) {
  child->sibling = parent->children;
  parent->children = child;
  return child;
}

Shape *shape_with_key(Shape *shape, const uint8_t *key, size_t length) {
  size_t child_count = 0;
  for (Shape **link = &shape->children; *link; link = &(*link)->sibling) {
    Shape *child = *link;
    bool is_found = ends_in_key(child, key, length);
    // The child that was unused for longest gives way.
    if (is_found || ++child_count == MAX_CHILDREN) {
      *link = child->sibling;
      if (is_found) return put_first(shape, child);
      break;
    }
  }
  if (tree.count == MAX_SHAPES || shape->key_count == MAX_KEYS || length > LONGEST_KEY) return NULL;
  Shape *child = &tree.shapes[tree.count++];
  *child = (Shape){.key = new_key(key, length), .key_count = shape->key_count + 1, .parent = shape};
  return put_first(shape, child);
}

static PyObject *new_template(const Shape *shape) {
  if (!shape->key) return PyDict_New();
  PyObject *template = new_template(shape->parent);
  PyDict_SetItem(template, shape->key, &none_object);
  return template;
}

PyObject *new_dict_of_shape(Shape *shape, PyObject *const *values) {
  if (!shape->template) {
    if (!shape->key) return PyDict_New();
    shape->template = new_template(shape);
    // Or `gc.get_objects` would hand it out.
    PyObject_GC_UnTrack(shape->template);
  }
  bool has_key_twice = (size_t)((PyDictObject *)shape->template)->ma_used != shape->key_count;
  return has_key_twice ? NULL : new_dict_like(shape->template, values);
}
