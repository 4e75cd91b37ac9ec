// Iterators and unpacking. The fast paths here leave the end of an iteration to CPython.

#include "api.h"
#include "calls.h"
#include "numbers.h"
#include "running.h"

// Of a list, a tuple or an ASCII string.
typedef struct {
  PyObject ob_base;
  Py_ssize_t index;
  // NULL after the end.
  PyObject *sequence;
} SequenceIterator;

typedef struct {
  PyObject ob_base;
  int32_t next, step, left;
} RangeIterator;

// `enumerate` and `zip` use their result again if nothing else has kept it.
typedef struct {
  PyObject ob_base;
  Py_ssize_t index;
  PyObject *iterator;
  PyTupleObject *result;
} Enumeration;

typedef struct {
  PyObject ob_base;
  Py_ssize_t count;
  PyTupleObject *iterators, *result;
} Zip;

extern PyTypeObject PyRange_Type, PyTupleIter_Type;
PyObject *unicode_ascii_iter_next(PyObject *iterator);
PyObject *original_enum_next(Enumeration *enumeration);
PyObject *original_zip_next(Zip *zip);
int unpack_iterable(Thread *thread, PyObject *iterable, int before, int after, Word *end)
    SYMBOL("_PyEval_UnpackIterableStackRef");

enum { NO_STAR = -1 };

// The next item of a sequence, without a reference and without moving on. NULL for other iterators, and at the end.
static inline PyObject *peek(const PyObject *iterator) {
  const PyTypeObject *type = iterator->ob_type;
  bool is_text = type != &PyListIter_Type && type != &PyTupleIter_Type;
  if (is_text && type->tp_iternext != unicode_ascii_iter_next) return NULL;
  PyObject *sequence = ((const SequenceIterator *)iterator)->sequence;
  size_t index = ((const SequenceIterator *)iterator)->index;
  if (!sequence || index >= (size_t)length_of(sequence)) return NULL;
  if (is_text) return ascii_string(ascii_characters(sequence)[index]);
  return type == &PyListIter_Type ? ((PyListObject *)sequence)->ob_item[index]
                                  : ((PyTupleObject *)sequence)->ob_item[index];
}

// Takes the item that `peek` has found.
static inline PyObject *advance(PyObject *iterator, PyObject *item) {
  ((SequenceIterator *)iterator)->index++;
  return Py_NewRef(item);
}

// The collector may have stopped tracking it.
static inline bool is_reusable(const PyTupleObject *result) {
  return result->ob_base.ob_refcnt == 1 && ((const PyGC_Head *)result - 1)->next;
}

static inline PyObject *refill_pair(PyTupleObject *pair, PyObject *first, PyObject *second) {
  PyObject *old_first = pair->ob_item[0];
  PyObject *old_second = pair->ob_item[1];
  pair->ob_base.ob_refcnt = 2;
  pair->ob_hash = UNKNOWN_HASH;
  pair->ob_item[0] = first;
  pair->ob_item[1] = second;
  Py_DECREF(old_first);
  Py_DECREF(old_second);
  return &pair->ob_base;
}

// These two leave it to CPython to free an old item, which may run code that changes the sequences.
EXPORT("enum_next") PyObject *next_enumerated(Enumeration *enumeration) {
  PyObject *item = peek(enumeration->iterator);
  PyTupleObject *pair = enumeration->result;
  if (!item || enumeration->index == PTRDIFF_MAX || !is_reusable(pair) || pair->ob_item[1]->ob_refcnt == 1) {
    return original_enum_next(enumeration);
  }
  return refill_pair(pair, new_long(enumeration->index++), advance(enumeration->iterator, item));
}

EXPORT("zip_next") PyObject *next_zipped(Zip *zip) {
  if (zip->count != 2 || !is_reusable(zip->result)) return original_zip_next(zip);
  PyObject *const *iterators = zip->iterators->ob_item;
  PyObject *const *old = zip->result->ob_item;
  PyObject *first = peek(iterators[0]);
  PyObject *second = peek(iterators[1]);
  bool frees_nothing = old[0]->ob_refcnt > 1 + (old[0] == old[1]) && old[1]->ob_refcnt > 1;
  if (!first || !second || iterators[0] == iterators[1] || !frees_nothing) return original_zip_next(zip);
  return refill_pair(zip->result, advance(iterators[0], first), advance(iterators[1], second));
}

// A call of `range` whose result a loop takes at once. It gives the iterator, which is its own iterator.
EXPORT("rt_call_range") Word call_range(Word *operands, uint32_t count, CallSite *site) {
  bool is_plain = object_of(operands[0]) == &PyRange_Type.ob_base && operands[1] == NULL_WORD && count - 1 < 3;
  PLAIN_LOOP for (uint32_t index = 0; is_plain && index < count; index++) {
    is_plain = type_of(operands[2 + index]) == &PyLong_Type && is_compact_long(object_of(operands[2 + index]));
  }
  if (!is_plain || current_frame()->instr_ptr[CALL_LENGTH].opcode != GET_ITER) return call(operands, count, site);
  int32_t start = count > 1 ? compact_long_value(object_of(operands[2])) : 0;
  int32_t stop = compact_long_value(object_of(operands[count > 1 ? 3 : 2]));
  int32_t step = count > 2 ? compact_long_value(object_of(operands[4])) : 1;
  if (step == 0) return call(operands, count, site);
  int32_t span = step > 0 ? stop - start : start - stop;
  RangeIterator *iterator = allocate_block(sizeof(RangeIterator));
  *iterator =
      (RangeIterator){{1, &PyRangeIter_Type}, start, step, span > 0 ? 1 + ((span - 1) / __builtin_abs(step)) : 0};
  release_all(operands + 2, count);
  return (Word)(uintptr_t)iterator;
}

EXPORT("rt_get_iterator") Word get_iterator(Word word) {
  if (type_of(word) == &PyRangeIter_Type) return owned(word);
  PyObject *iterable = take(word);
  PyObject *iterator = PyObject_GetIter(iterable);
  Py_DECREF(iterable);
  return word_or_failure(iterator);
}

OUT_OF_LINE static Word refuse_to_iterate(const PyTypeObject *type) {
  PyErr_Format(PyExc_TypeError, "'%.100s' object is not an iterator", type->tp_name);
  return FAILURE;
}

// Gives `NULL_WORD` at the end.
EXPORT("rt_next") Word next_item(PyObject *iterator) {
  PyObject *item = peek(iterator);
  if (item) return word_of(advance(iterator, item));
  const PyTypeObject *type = iterator->ob_type;
  if (UNLIKELY(!type->tp_iternext)) return refuse_to_iterate(type);
  item = type->tp_iternext(iterator);
  if (item) return word_of(item);
  if (!thread()->current_exception) return NULL_WORD;
  if (!PyErr_ExceptionMatches(PyExc_StopIteration)) return FAILURE;
  PyErr_Clear();
  return NULL_WORD;
}

// The items replace the sequence, with the first one on top.
EXPORT("rt_unpack") bool unpack(Word *operands, uint32_t count) {
  Word sequence = operands[0];
  PyObject **items = items_of(object_of(sequence));
  bool is_done = items && length_of(object_of(sequence)) == (Py_ssize_t)count;
  if (is_done) {
    PLAIN_LOOP for (uint32_t index = 0; index < count; index++) operands[count - 1 - index] = new_word(items[index]);
  } else {
    sequence = owned(sequence);
    is_done = unpack_iterable(thread(), object_of(sequence), (int)count, NO_STAR, operands + count);
  }
  release(sequence);
  return is_done;
}

// The low byte of `counts` is the number of names before the star.
EXPORT("rt_unpack_starred") bool unpack_starred(Word *operands, uint32_t counts) {
  Word sequence = operands[0];
  int before = (int)(counts & UINT8_MAX);
  int after = (int)(counts >> 8);
  bool is_done = unpack_iterable(thread(), object_of(sequence), before, after, operands + before + 1 + after);
  release(sequence);
  return is_done;
}
