// The state of the encoder, and how it hands a value over to CPython's.
#pragma once

#include "output.h"

enum { MAX_DEPTH = 64 };

// `PyEncoderObject`.
typedef struct {
  PyObject ob_base;
  PyObject *markers, *default_function, *string_function, *indent, *key_separator, *item_separator;
  bool sort_keys, skip_keys;
  int allow_nan;
  void *builtin_string_function;
} Options;

// Up to four ASCII characters, which are written as one word.
typedef struct {
  uint32_t characters;
  size_t length;
} Separator;

typedef struct {
  Output output;
  Options *options;
  Separator key_separator, item_separator;
  bool has_indent;
  // CPython's list of what starts a line and what comes between two items, for each level. NULL until it is needed.
  PyListObject *indents;
  int depth;
  // The lists and dicts around the value, of which the first `marked_depth` are in CPython's markers of cycles.
  int marked_depth;
  PyObject *containers[MAX_DEPTH];
} Encoder;

// Gives the place after the value, or NULL with an exception set.
uint8_t *write_by_cpython(Encoder *encoder, uint8_t *to, PyObject *value);

// Takes the innermost marked container out of the markers.
void unmark_container(Encoder *encoder);
