// The references that compiled code and its helpers pass to each other.
//
// A helper takes over the words that it is given. One without a reference may be borrowed from an object that other
// code can change, so a helper owns all its operands before it runs any. It may return such a word too, where the
// compiler expects that. A helper that fails returns `FAILURE`, or -1 for a truth, with the exception set.
#pragma once

#include "../new_objects.h"
#include "abi.h"
#include "frames.h"

enum : Word {
  FAILURE = 0,
  // These stand for a new number, whose bits are passed beside the word.
  UNBOXED_INTEGER = 3,
  UNBOXED_FLOAT = 7,
};

#define LIKELY(condition) __builtin_expect(!!(condition), true)
#define UNLIKELY(condition) __builtin_expect(!!(condition), false)
// Keeps a rare path, and the C stack and registers that it needs, out of a helper's common one.
#define OUT_OF_LINE __attribute__((noinline))

static inline bool is_unboxed(Word word) { return (word & TAGGED_INTEGER) == TAGGED_INTEGER; }

static inline bool is_counted(Word word) { return !(word & UNCOUNTED); }

// Of a word that is no unboxed number.
static inline PyTypeObject *type_of(Word word) { return object_of(word)->ob_type; }

static inline bool is_object_of(Word word, const PyTypeObject *type) {
  return !is_unboxed(word) && type_of(word) == type;
}

static inline Word borrowed(const PyObject *object) { return (Word)(uintptr_t)object | UNCOUNTED; }

// It takes over the reference.
static inline Word word_of(PyObject *object) {
  return (Word)(uintptr_t)object | (object->ob_refcnt >= IMMORTAL_REFERENCES);
}

static inline Word word_or_failure(PyObject *object) { return object ? word_of(object) : FAILURE; }

static inline Word new_word(PyObject *object) {
  if (object->ob_refcnt >= IMMORTAL_REFERENCES) return borrowed(object);
  object->ob_refcnt++;
  return (Word)(uintptr_t)object;
}

static inline Word bool_word(bool truth) { return borrowed(truth ? &true_object : &false_object); }

static inline Word owned(Word word) { return is_counted(word) ? word : new_word(object_of(word)); }

// The object with a reference, for which the word's own is used if it has one.
static inline PyObject *take(Word word) { return is_counted(word) ? object_of(word) : Py_NewRef(object_of(word)); }

static inline void release(Word word) {
  if (is_counted(word) && --object_of(word)->ob_refcnt == 0) deallocate(object_of(word));
}

// From the last to the first, as the interpreter does.
static inline void release_all(const Word *words, uint32_t count) { PLAIN_LOOP while (count) release(words[--count]); }

// The result of reading `item` from `source`, which is released.
static inline Word read_from(Word source, PyObject *item) {
  if (!is_counted(source)) return borrowed(item);
  Word result = new_word(item);
  release(source);
  return result;
}

// Of a list, tuple, string, bytes or dict, which all have it in the same place.
static inline Py_ssize_t length_of(const PyObject *container) { return ((const PyListObject *)container)->ob_size; }

// The items of a list or tuple, or NULL.
static inline PyObject **items_of(PyObject *sequence) {
  if (sequence->ob_type == &PyTuple_Type) return ((PyTupleObject *)sequence)->ob_item;
  return sequence->ob_type == &PyList_Type ? ((PyListObject *)sequence)->ob_item : NULL;
}

// Ends a binary operation. The interpreter drops the left operand first, but after a failure the right one.
static inline Word drop_operands(PyObject *result, PyObject *left, PyObject *right) {
  Py_DECREF(result ? left : right);
  Py_DECREF(result ? right : left);
  return word_or_failure(result);
}

static inline void replace_object(PyObject **place, PyObject *object) {
  PyObject *old = *place;
  *place = object;
  Py_XDECREF(old);
}

// Ends a helper that leaves its one result in the place of its first operand.
static inline bool leave_result(Word *operands, PyObject *result) {
  if (result) operands[0] = word_of(result);
  return result != NULL;
}
