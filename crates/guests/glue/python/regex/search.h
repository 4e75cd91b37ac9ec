// Finds the places that are worth an attempt to match.
#pragma once

#include "matcher.h"

typedef enum {
  NO_MATCH,
  MATCH,
  // There were too many places to backtrack to. Nothing has changed, and sre can be asked.
  UNDECIDED,
} Outcome;

// For both, the pattern has a program, and `start` is not after `end`.
Outcome match_at_start(Matcher *matcher);
Outcome search(Matcher *matcher);

static inline bool has_program(const PatternObject *pattern) { return program_of(pattern)->instruction_count > 0; }
