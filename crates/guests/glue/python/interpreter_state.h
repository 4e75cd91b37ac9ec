// The parts of CPython 3.14.0's global state that the glue uses. There is one interpreter, at a fixed address.
#pragma once

#include "objects.h"

// The low bits of each link of a `PyGC_Head`.
enum { GC_LINK_FLAGS = 3, GC_FINALIZED = 1 };

// It lies before every object that the collector may track.
typedef struct {
  uintptr_t next;
  uintptr_t previous;
} PyGC_Head;

typedef struct {
  int enabled;
  int debug;
  PyGC_Head young;
  int young_threshold;
  int young_count;
  uint8_t older_generations_and_statistics[84];
  int collecting;
  PyObject *garbage, *callbacks;
  Py_ssize_t heap_size, work_to_do;
  int visited_space;
} Collector;

// Freed objects of one type, linked through their first word.
typedef struct {
  PyObject *first;
  Py_ssize_t size;
} FreeList;

// Offsets in `_PyRuntime`.
enum {
  STATIC_STRINGS_OFFSET = 9148,
  SHARED_LONGS_OFFSET = 9152,
  EMPTY_STRING_OFFSET = 19928,
  ASCII_STRINGS_OFFSET = 43920,
  ASCII_STRING_BYTES = 24,
  INTERPRETER_OFFSET = 51152,
  COLLECTOR_OFFSET = INTERPRETER_OFFSET + 3748,
  FREE_FLOATS_OFFSET = INTERPRETER_OFFSET + 5792,
  FREE_LONGS_OFFSET = INTERPRETER_OFFSET + 5800,
  FREE_TUPLES_OFFSET = INTERPRETER_OFFSET + 5808,
  FREE_LISTS_OFFSET = INTERPRETER_OFFSET + 5968,
  FREE_DICT_KEYS_OFFSET = INTERPRETER_OFFSET + 6000,
  ERROR_CLASSES_OFFSET = INTERPRETER_OFFSET + 41336,
  MONITOR_NAMES_OFFSET = INTERPRETER_OFFSET + 114500,
  INTERNED_STRINGS_OFFSET = INTERPRETER_OFFSET + 114564,
};

extern uint8_t python_runtime[] SYMBOL("_PyRuntime");

static inline Collector *collector(void) { return (Collector *)(python_runtime + COLLECTOR_OFFSET); }

static inline FreeList *free_floats(void) { return (FreeList *)(python_runtime + FREE_FLOATS_OFFSET); }

// Integers of at most one digit.
static inline FreeList *free_longs(void) { return (FreeList *)(python_runtime + FREE_LONGS_OFFSET); }

// A dict of the subclasses of `OSError`, by error number.
static inline PyObject *error_classes(void) { return *(PyObject **)(python_runtime + ERROR_CLASSES_OFFSET); }

// The name of each tool of `sys.monitoring`, or NULL if its number is free.
static inline PyObject **monitor_names(void) { return (PyObject **)(python_runtime + MONITOR_NAMES_OFFSET); }

static inline FreeList *free_tuples(Py_ssize_t length) {
  return (FreeList *)(python_runtime + FREE_TUPLES_OFFSET) + length - 1;
}

static inline FreeList *free_lists(void) { return (FreeList *)(python_runtime + FREE_LISTS_OFFSET); }

static inline FreeList *free_dict_keys(void) { return (FreeList *)(python_runtime + FREE_DICT_KEYS_OFFSET); }

// A `_Py_hashtable_t` of the interned strings that are static, and a dict of the others. Each maps a string to itself.
static inline void *static_strings(void) { return *(void **)(python_runtime + STATIC_STRINGS_OFFSET); }

static inline PyObject *interned_strings(void) { return *(PyObject **)(python_runtime + INTERNED_STRINGS_OFFSET); }

// The immortal integer for a number from `SMALLEST_SHARED_LONG` to `LARGEST_SHARED_LONG`.
static inline PyObject *shared_long(int32_t number) {
  return &((PyLongObject *)(python_runtime + SHARED_LONGS_OFFSET))[number - SMALLEST_SHARED_LONG].ob_base;
}

static inline PyObject *empty_string(void) { return (PyObject *)(python_runtime + EMPTY_STRING_OFFSET); }

// The immortal string of one ASCII character.
static inline PyObject *ascii_string(uint32_t character) {
  return (PyObject *)(python_runtime + ASCII_STRINGS_OFFSET + ((size_t)character * ASCII_STRING_BYTES));
}
