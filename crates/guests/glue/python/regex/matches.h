// The objects that a match gives: `re.Match`, and parts of the text.
#pragma once

#include "../new_objects.h"
#include "search.h"

// `pos` is where the caller had the matcher start.
PyObject *new_match(const Matcher *matcher, PyObject *text, const uint8_t *pos);

// Whether it is exactly the type of text that the pattern is for.
static inline bool is_plain_text(const PatternObject *pattern, const PyObject *text) {
  return pattern->isbytes >= 0 && text->ob_type == (pattern->isbytes ? &PyBytes_Type : &PyUnicode_Type);
}

// Of exactly a `str` or `bytes`, from one index to another that is not before it.
PyObject *part_of_text(PyObject *text, size_t start, size_t end);

static inline PyObject *text_between(const Matcher *matcher, PyObject *text, const uint8_t *start, const uint8_t *end) {
  return part_of_text(text, characters_between(matcher->beginning, start, matcher->width),
                      characters_between(matcher->beginning, end, matcher->width));
}
