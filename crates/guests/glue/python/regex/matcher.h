// Matches a program against a text, with the same result as sre.
#pragma once

#include "program.h"

typedef struct {
  const PatternObject *pattern;
  // Bytes in a character.
  uint32_t width;
  // Assertions see the text from `beginning` on.
  const uint8_t *beginning, *end;
  // The caller says where to start. After a match, these are its ends.
  const uint8_t *start, *match_end;
  bool must_reach_end;
  // An empty match at `start` does not count.
  bool must_advance;
  // After a match: the group that ended last or -1, and the start and end of each group, or NULL.
  int last_group;
  const uint8_t **marks;

  // The rest is set by `search.c` and the matcher.
  const CharacterSet *sets;
  // No match starts before this.
  const uint8_t *resume_at;
  bool is_undecided;
} Matcher;

// Gives the end of the match that starts at `at`, or NULL. A failure leaves the optional marks as they were.
const uint8_t *attempt_match(Matcher *matcher, const uint8_t *at);

static inline size_t characters_between(const uint8_t *from, const uint8_t *to, uint32_t width) {
  return (size_t)(to - from) >> (width / 2);
}
