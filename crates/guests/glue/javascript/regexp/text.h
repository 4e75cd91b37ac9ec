// Reads the text that is searched. `is_wide` is a constant wherever these are inlined.
#pragma once

#include "libunicode.h"
#include "program.h"

typedef const uint8_t *Place;

typedef struct {
  Place start, end;
  bool is_wide;
} Text;

ALWAYS_INLINE int width_of(Text text) { return text.is_wide ? 2 : 1; }

ALWAYS_INLINE uint32_t character_at(Text text, Place at) { return text.is_wide ? *(const uint16_t *)at : *at; }

// `count` characters after `at`, or the end of the text.
ALWAYS_INLINE Place at_most(Text text, Place at, uint32_t count) {
  return count < (uint32_t)(text.end - at) / width_of(text) ? at + ((size_t)count * width_of(text)) : text.end;
}

// Whether a step that is not a literal takes the character at `at`, which is before the end.
ALWAYS_INLINE bool takes(Text text, const Step *step, Place at) {
  uint32_t character = character_at(text, at);
  return character > UINT8_MAX ? takes_wide_character(step->source, character) : set_holds(&step->set, character);
}

ALWAYS_INLINE bool may_begin(Text text, const Step *step, Place at) {
  if (at == text.end) return step->may_end;
  uint32_t character = character_at(text, at);
  return character > UINT8_MAX || set_holds(&step->first, character);
}

// The end of the characters up to `limit` that `step` takes.
ALWAYS_INLINE Place end_of_run(Text text, const Step *step, Place at, Place limit) {
  if (!text.is_wide) return end_of_span(&step->set, true, at, limit);
  while (at < limit && takes(text, step, at)) at += width_of(text);
  return at;
}

// The first place from `at` on at which `step` may begin, or the end of the text.
ALWAYS_INLINE Place next_beginning(Text text, const Step *step, Place at) {
  if (!text.is_wide) return end_of_span(&step->first, false, at, text.end);
  while (at < text.end && !may_begin(text, step, at)) at += width_of(text);
  return at;
}

ALWAYS_INLINE bool holds_literal(Text text, const Step *step, Place at) {
  if ((uint32_t)(text.end - at) < step->least * width_of(text)) return false;
  if (!text.is_wide) return first_lane(differing_lanes(at, step->literal) | (1U << LANES)) >= step->least;
  for (uint32_t index = 0; index < step->least; index++) {
    if (((const uint16_t *)at)[index] != step->literal[index]) return false;
  }
  return true;
}

ALWAYS_INLINE bool is_line_break_at(Text text, Place at) {
  enum { LINE_SEPARATOR = 0x2028, PARAGRAPH_SEPARATOR = 0x2029 };
  uint32_t character = character_at(text, at);
  return character == '\n' || character == '\r' || character == LINE_SEPARATOR || character == PARAGRAPH_SEPARATOR;
}

ALWAYS_INLINE bool is_word_at(Text text, Place at) {
  uint32_t character = character_at(text, at);
  return character <= UINT8_MAX && lre_is_word_byte(character);
}

ALWAYS_INLINE bool is_word_boundary(Text text, Place at) {
  return (at > text.start && is_word_at(text, at - width_of(text))) != (at < text.end && is_word_at(text, at));
}
