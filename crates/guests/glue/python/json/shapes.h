// The sequences of keys that JSON objects have had, as a tree. Objects with the same keys are copies of one dict, so
// no key of theirs is made, hashed or inserted. The tree outlasts a document, for the sake of many small ones.
#pragma once

#include "../bytes.h"
#include "../objects.h"

typedef struct Shape {
  // The last key, which is ASCII and needs no escape. The root has none.
  PyObject *key;
  size_t key_count;
  struct Shape *parent;
  // The shapes with one more key, the latest used first.
  struct Shape *children;
  struct Shape *sibling;
  // The shape after the first key of the latest object within this key's value.
  struct Shape *first_within;
  // A dict of these keys, once an object has ended here.
  PyObject *template;
} Shape;

// The shape without keys. It first forgets all others if there is no room for more, so none may be in use.
Shape *root_shape(void);

// The shape with one more key. Gives NULL if the object seems to be a table of data, or there is no room.
Shape *shape_with_key(Shape *shape, const uint8_t *key, size_t length);

// A dict of the shape's keys and these values, whose references it takes over. NULL if a key occurs twice.
PyObject *new_dict_of_shape(Shape *shape, PyObject *const *values);

// Whether `text`, which ends in a NUL, starts with the shape's last key and a quote.
static inline bool starts_with_key(const uint8_t *text, const Shape *shape) {
  size_t length = string_length(shape->key);
  return same_bytes(text, ascii_characters(shape->key), length) && text[length] == '"';
}
