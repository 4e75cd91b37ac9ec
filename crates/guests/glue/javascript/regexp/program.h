// What the engine's bytecode is translated to.
//
// The engine pushes a state for each character that a quantifier takes, each alternative and each place that a search
// tries. Here a repeated character is one step, and every step knows which characters it could start with, so that
// most of those states are never made.
#pragma once

#include "search.h"
#include "sets.h"

enum Operation : uint8_t {
  // `least` narrow characters as they stand in `literal`.
  STEP_LITERAL,
  STEP_ONE,
  // Between `least` and `most` characters of `set`. A possessive run never gains by giving one back.
  STEP_GREEDY_RUN,
  STEP_POSSESSIVE_RUN,
  STEP_LAZY_RUN,
  // Goes to `target`, and to `other` if that fails.
  STEP_BRANCH,
  STEP_JUMP,
  // The slots are the engine's: both ends of each capture, and then its registers.
  STEP_SAVE_PLACE,
  STEP_CLEAR_SLOTS,
  STEP_SET_COUNTER,
  // Lowers its counter. While that is above `least` it goes to `body`, and until it is 0 it is a branch.
  STEP_LOOP,
  STEP_CHECK_ADVANCE,
  STEP_TEXT_START,
  STEP_LINE_START,
  STEP_TEXT_END,
  STEP_LINE_END,
  STEP_WORD_BOUNDARY,
  // `target` follows the assertion.
  STEP_LOOK,
  STEP_LOOK_END,
  STEP_BACK,
  STEP_MATCH,
};

typedef struct Step {
  enum Operation operation;
  // For a boundary or a look.
  bool is_negated;
  // For a loop, whose next slot then holds the place at which the round began.
  bool checks_advance;
  // Whether a match can go on from this step at the end of the text.
  bool may_end;
  uint32_t slot;
  uint32_t least, most;
  const struct Step *target, *other, *body;
  // The engine's instruction, which answers for wide characters.
  const uint8_t *source;
  // Before the end, a match can go on from this step only before one of these, or before a wide character.
  Set first;
  union {
    Set set;
    uint8_t literal[LANES];
  };
} Step;

struct Program {
  // It is 0 if the pattern is left to the engine.
  uint32_t length;
  int captures;
  bool is_unicode;
  // It can match only where the search starts.
  bool is_anchored;
  // The run with no upper bound that every match begins with, if there is one.
  const Step *leading_run;
  Step steps[];
};

Program *translate(const uint8_t *bytecode);

// Whether the engine's instruction at `source` takes a wide character, in a pattern without Unicode's rules.
bool takes_wide_character(const uint8_t *source, uint32_t character);

// QuickJS's own matcher.
int engine_exec(uint8_t **capture, const uint8_t *bc_buf, const uint8_t *cbuf, int cindex, int clen, int cbuf_type,
                void *opaque);
