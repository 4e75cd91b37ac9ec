// The compiled code and the objects of CPython 3.14.0's `_sre`, with its own names.
#pragma once

#include "../objects.h"

typedef uint32_t SreCode;

// The operations that the glue knows.
enum {
  SRE_FAILURE = 0,
  SRE_SUCCESS = 1,
  SRE_ANY = 2,
  SRE_ANY_ALL = 3,
  SRE_ASSERT = 4,
  SRE_ASSERT_NOT = 5,
  SRE_AT = 6,
  SRE_BRANCH = 7,
  SRE_IN = 13,
  SRE_INFO = 14,
  SRE_LITERAL = 16,
  SRE_MARK = 17,
  SRE_MAX_UNTIL = 18,
  SRE_NOT_LITERAL = 20,
  SRE_REPEAT = 23,
  SRE_REPEAT_ONE = 24,
  SRE_MIN_REPEAT_ONE = 26,
  SRE_ATOMIC_GROUP = 27,
  SRE_POSSESSIVE_REPEAT_ONE = 29,
  SRE_IN_IGNORE = 31,
  SRE_LITERAL_IGNORE = 32,
  SRE_NOT_LITERAL_IGNORE = 33,
  SRE_IN_UNI_IGNORE = 39,
  SRE_LITERAL_UNI_IGNORE = 40,
  SRE_NOT_LITERAL_UNI_IGNORE = 41,
};

// The operands of `SRE_AT`.
enum {
  SRE_AT_BEGINNING,
  SRE_AT_BEGINNING_LINE,
  SRE_AT_BEGINNING_STRING,
  SRE_AT_BOUNDARY,
  SRE_AT_NON_BOUNDARY,
  SRE_AT_END,
  SRE_AT_END_LINE,
  SRE_AT_END_STRING,
  SRE_AT_LOC_BOUNDARY,
  SRE_AT_LOC_NON_BOUNDARY,
  SRE_AT_UNI_BOUNDARY,
  SRE_AT_UNI_NON_BOUNDARY,
};

enum { SRE_MAXREPEAT = INT32_MAX, SRE_CATEGORY_UNI_WORD = 14, SRE_INFO_CHARSET = 4 };

// The code of every pattern that `re` compiles starts with this.
typedef struct {
  SreCode operation, skip, flags, min_length, max_length;
  SreCode charset[];
} SreInfo;

typedef struct {
  PyObject ob_base;
  Py_ssize_t ob_size;
  Py_ssize_t groups;
  PyObject *groupindex, *indexgroup, *pattern;
  int flags;
  PyObject *weakreflist;
  int isbytes;
  Py_ssize_t codesize;
  SreCode code[];
} PatternObject;

typedef struct {
  PyObject ob_base;
  Py_ssize_t ob_size;
  PyObject *string, *regs;
  PatternObject *pattern;
  Py_ssize_t pos, endpos, lastindex;
  // With the whole match, as in `mark`. A group that took no part has -1 there.
  Py_ssize_t groups;
  Py_ssize_t mark[];
} MatchObject;

// The start of `SRE_STATE`.
typedef struct {
  const uint8_t *ptr, *beginning, *start, *end;
  PyObject *string;
  uint8_t buffer[44];
  Py_ssize_t pos, endpos;
  int isbytes, charsize, match_all, must_advance, debug, lastmark, lastindex;
  const uint8_t **mark;
} SreState;

int sre_category(SreCode category, uint32_t character);
int sre_ucs4_charset(const SreCode *set, uint32_t character);
