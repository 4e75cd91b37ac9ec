// Frees objects as CPython does and in its order, but a string or number without a call.

#include "../new_objects.h"
#include "abi.h"

enum { MOST_FREE_NUMBERS = 100, MOST_FREE_LISTS = 80, MOST_FREE_KEYS = 80, MOST_FREE_TUPLES = 2000 };
enum { LONGEST_FREE_TUPLE = 20, LOG2_SIZE_OF_FREE_KEYS = 3 };

// As in CPython, a container is put off when the C stack runs short, and freed when there is room for its finaliser.
enum { LEAST_STACK_TO_FREE = 32 << 10, LEAST_STACK_TO_CATCH_UP = 48 << 10 };
// It is put off at this depth too, since Wasm's own stack cannot be seen and may end long before.
enum { MAX_DEPTH = 5000 };

static struct {
  int depth;
  bool has_put_off;
} freeing;

void *PyThreadState_Get(void);
void put_off(void *thread, PyObject *object) SYMBOL("_PyTrash_thread_deposit_object");
void free_what_was_put_off(void *thread) SYMBOL("_PyTrash_thread_destroy_chain");
void original_unicode_dealloc(PyObject *string);
void PyMem_Free(void *block);

// Whether the list had room for it.
static inline bool keep_for_reuse(FreeList *list, Py_ssize_t most, void *object) {
  if (list->size >= most) return false;
  *(PyObject **)object = list->first;
  list->first = object;
  list->size++;
  return true;
}

// Whether nothing but its own block belongs to the string.
static inline bool is_bare_string(const PyObject *string) {
  return (uint8_t)((const PyASCIIObject *)string)->state == NEW_ASCII_STRING_STATE;
}

[[gnu::always_inline]] static inline void free_container(PyObject *object) {
  // The C stack grows down to address 0.
  uintptr_t stack_left = (uintptr_t)__builtin_frame_address(0);
  if (__builtin_expect(freeing.depth == MAX_DEPTH || stack_left < LEAST_STACK_TO_FREE, false)) {
    put_off(PyThreadState_Get(), object);
    freeing.has_put_off = true;
    return;
  }
  freeing.depth++;
  object->ob_type->tp_dealloc(object);
  if (__builtin_expect(freeing.has_put_off, false) && stack_left >= LEAST_STACK_TO_CATCH_UP) {
    free_what_was_put_off(PyThreadState_Get());
    freeing.has_put_off = false;
  }
  freeing.depth--;
}

[[gnu::always_inline]] static inline void free_object(PyObject *object) {
  const PyTypeObject *type = object->ob_type;
  if ((type == &PyUnicode_Type && is_bare_string(object)) || (type == &PyLong_Type && !is_compact_long(object))) {
    release_block(object);
  } else if (type == &PyFloat_Type || type == &PyLong_Type) {
    FreeList *list = type == &PyFloat_Type ? free_floats() : free_longs();
    if (!keep_for_reuse(list, MOST_FREE_NUMBERS, object)) release_block(object);
  } else if (type->tp_flags & Py_TPFLAGS_HAVE_GC) {
    free_container(object);
  } else {
    type->tp_dealloc(object);
  }
}

EXPORT("_Py_Dealloc") void free_unreferenced(PyObject *object) { free_object(object); }

[[gnu::always_inline]] static inline void drop_item(PyObject *item) {
  if (!item || item->ob_refcnt >= IMMORTAL_REFERENCES) return;
  if (--item->ob_refcnt == 0) free_object(item);
}

EXPORT("unicode_dealloc") void free_string(PyObject *string) {
  if (string->ob_type == &PyUnicode_Type && is_bare_string(string)) {
    release_block(string);
  } else {
    original_unicode_dealloc(string);
  }
}

EXPORT("list_dealloc") void free_list(PyListObject *list) {
  untrack(list);
  if (list->ob_item) {
    PLAIN_LOOP for (Py_ssize_t index = list->ob_size; index-- > 0;) drop_item(list->ob_item[index]);
    if (!cache_block((void *)list->ob_item)) PyMem_Free((void *)list->ob_item);
    list->ob_item = NULL;
  }
  bool is_kept = list->ob_base.ob_type == &PyList_Type && keep_for_reuse(free_lists(), MOST_FREE_LISTS, list);
  if (!is_kept) PyObject_GC_Del(list);
}

EXPORT("tuple_dealloc") void free_tuple(PyTupleObject *tuple) {
  bool is_exact = tuple->ob_base.ob_type == &PyTuple_Type;
  Py_ssize_t length = tuple->ob_size;
  // The empty tuple is static.
  if (is_exact && length == 0) return;
  untrack(tuple);
  PLAIN_LOOP for (Py_ssize_t index = length; index-- > 0;) drop_item(tuple->ob_item[index]);
  if (is_exact && length <= LONGEST_FREE_TUPLE && keep_for_reuse(free_tuples(length), MOST_FREE_TUPLES, tuple)) return;
  tuple->ob_base.ob_type->tp_free(tuple);
}

EXPORT("dictkeys_decref") void drop_keys(PyDictKeysObject *keys) {
  // Immortal keys have a negative count.
  if (keys->dk_refcnt < 0) return;
  if (--keys->dk_refcnt > 0) return;
  // A general entry has a hash before its key and value.
  size_t hash_words = keys->dk_kind == DICT_KEYS_GENERAL;
  PyObject **words = (PyObject **)unicode_entries(keys) + hash_words;
  PLAIN_LOOP for (Py_ssize_t left = keys->dk_nentries; left > 0; left--, words += 2 + hash_words) {
    Py_XDECREF(words[0]);
    drop_item(words[1]);
  }
  bool is_reusable = keys->dk_log2_size == LOG2_SIZE_OF_FREE_KEYS && keys->dk_kind == DICT_KEYS_UNICODE;
  if (is_reusable && keep_for_reuse(free_dict_keys(), MOST_FREE_KEYS, keys)) return;
  if (!cache_block(keys)) PyMem_Free(keys);
}
