// Makes basic objects without a call. None of these fails: a refusal to grow the memory is a trap.
#pragma once

#include "bytes.h"
#include "heap.h"
#include "interpreter_state.h"

enum {
  NEW_ASCII_STRING_STATE = (1 << STRING_KIND_SHIFT) | STRING_COMPACT | STRING_ASCII,
  // For a longer one, `malloc` might fail.
  LONGEST_MADE_STRING = 1 << 30,
};

void count_and_schedule_collection(PyObject *object) SYMBOL("_PyObject_GC_Link");

static inline PyObject *take_free_object(FreeList *list, PyTypeObject *type, size_t bytes) {
  PyObject *object = list->first;
  if (object) {
    list->first = *(PyObject **)object;
    list->size--;
  } else {
    object = allocate_block(bytes);
  }
  *object = (PyObject){1, type};
  return object;
}

static inline PyObject *new_float(double number) {
  PyObject *object = take_free_object(free_floats(), &PyFloat_Type, sizeof(PyFloatObject));
  ((PyFloatObject *)object)->ob_fval = number;
  return object;
}

static inline PyObject *new_long(int64_t number) {
  if (number >= SMALLEST_SHARED_LONG && number <= LARGEST_SHARED_LONG) return shared_long((int32_t)number);
  uint64_t magnitude = number < 0 ? -(uint64_t)number : (uint64_t)number;
  if (magnitude >> LONG_DIGIT_BITS) return PyLong_FromLongLong(number);
  PyLongObject *object = (PyLongObject *)take_free_object(free_longs(), &PyLong_Type, sizeof(PyLongObject));
  object->lv_tag = (1 << LONG_TAG_BITS) | (number < 0 ? LONG_NEGATIVE : LONG_POSITIVE);
  object->ob_digit[0] = (uint32_t)magnitude;
  return &object->ob_base;
}

// Makes a string of a block that has `length` ASCII characters in their place, and room for one more.
static inline PyObject *finish_ascii_string(void *block, size_t length) {
  PyASCIIObject *string = block;
  *string = (PyASCIIObject){{1, &PyUnicode_Type}, (Py_ssize_t)length, UNKNOWN_HASH, NEW_ASCII_STRING_STATE};
  ascii_characters(&string->ob_base)[length] = 0;
  return &string->ob_base;
}

static inline void *allocate_ascii_string(size_t length) { return allocate_block(sizeof(PyASCIIObject) + length + 1); }

// It may read a vector that starts before `characters`, which no block or data is too low in the memory for.
[[gnu::always_inline]] static inline PyObject *new_ascii_string(const uint8_t *characters, size_t length) {
  if (length < 2) return length ? ascii_string(characters[0]) : empty_string();
  void *block = allocate_ascii_string(length);
  uint8_t *copy = ascii_characters(block);
  if (length <= VECTOR_BYTES) {
    // What is too much falls on the header, which is written next.
    copy_vector(copy + length - VECTOR_BYTES, characters + length - VECTOR_BYTES);
  } else {
    copy_bytes(copy, characters, length);
  }
  return finish_ascii_string(block, length);
}

// Makes an object at `address`, which has room for a `PyGC_Head` before it, and has the collector track it.
static inline void *start_tracking(void *address, PyTypeObject *type) {
  PyGC_Head *head = (PyGC_Head *)address - 1;
  PyObject *object = address;
  *object = (PyObject){1, type};
  Collector *state = collector();
  if (__builtin_expect(state->young_count < state->young_threshold, true)) {
    state->young_count++;
    state->heap_size++;
  } else {
    count_and_schedule_collection(object);
  }
  PyGC_Head *last = (PyGC_Head *)state->young.previous;  // NOLINT(performance-no-int-to-ptr): it has no flags.
  last->next = (last->next & GC_LINK_FLAGS) | (uintptr_t)head;
  *head = (PyGC_Head){(uintptr_t)&state->young | (state->visited_space ^ 1), (uintptr_t)last};
  state->young.previous = (uintptr_t)head;
  return object;
}

static inline void untrack(void *object) {
  // NOLINTBEGIN(performance-no-int-to-ptr): the links have flags.
  PyGC_Head *head = (PyGC_Head *)object - 1;
  if (!head->next) return;
  PyGC_Head *previous = (PyGC_Head *)(head->previous & ~(uintptr_t)GC_LINK_FLAGS);
  PyGC_Head *next = (PyGC_Head *)(head->next & ~(uintptr_t)GC_LINK_FLAGS);
  previous->next = (previous->next & GC_LINK_FLAGS) | (uintptr_t)next;
  next->previous = (next->previous & GC_LINK_FLAGS) | (uintptr_t)previous;
  *head = (PyGC_Head){0, head->previous & GC_FINALIZED};
  // NOLINTEND(performance-no-int-to-ptr)
}

// An object that the collector tracks. The caller fills it before any Python code runs.
static inline void *new_tracked_object(PyTypeObject *type, size_t bytes) {
  return start_tracking((PyGC_Head *)allocate_block(sizeof(PyGC_Head) + bytes) + 1, type);
}

// It takes over the references.
static inline PyObject *new_list(PyObject *const *items, size_t count) {
  PyListObject *list = new_tracked_object(&PyList_Type, sizeof(PyListObject));
  list->ob_size = list->allocated = (Py_ssize_t)count;
  list->ob_item = count ? (PyObject **)allocate_block(count * sizeof(PyObject *)) : NULL;
  copy_bytes((void *)list->ob_item, (const void *)items, count * sizeof(PyObject *));
  return &list->ob_base;
}

// It takes over the reference.
static inline void append_to_list(PyObject *list, PyObject *item) {
  PyListObject *parts = (PyListObject *)list;
  if (parts->ob_size < parts->allocated) {
    parts->ob_item[parts->ob_size++] = item;
  } else {
    PyList_Append(list, item);
    Py_DECREF(item);
  }
}

// The caller fills its items, of which there is at least one.
static inline PyTupleObject *new_tuple(size_t count) {
  PyTupleObject *tuple = new_tracked_object(&PyTuple_Type, sizeof(PyTupleObject) + (count * sizeof(PyObject *)));
  tuple->ob_size = (Py_ssize_t)count;
  tuple->ob_hash = UNKNOWN_HASH;
  return tuple;
}

// A dict with the keys of `template` and these values, whose references it takes over. The template has at least one
// key, only strings for keys, and none that was deleted.
static inline PyObject *new_dict_like(const PyObject *template, PyObject *const *values) {
  const PyDictKeysObject *model = ((const PyDictObject *)template)->ma_keys;
  const PyDictUnicodeEntry *model_entries = unicode_entries(model);
  Py_ssize_t count = ((const PyDictObject *)template)->ma_used;
  size_t bytes = (const uint8_t *)(model_entries + count + model->dk_usable) - (const uint8_t *)model;
  PyDictKeysObject *keys = allocate_block(bytes);
  copy_bytes(keys, model, bytes);
  PyDictUnicodeEntry *entries = unicode_entries(keys);
  PLAIN_LOOP for (Py_ssize_t index = 0; index < count; index++) {
    Py_NewRef(model_entries[index].me_key);
    entries[index].me_value = values[index];
  }
  PyDictObject *dict = new_tracked_object(&PyDict_Type, sizeof(PyDictObject));
  dict->ma_used = count;
  dict->ma_watcher_tag = 0;
  dict->ma_keys = keys;
  dict->ma_values = NULL;
  return &dict->ob_base;
}
