// A pattern as the glue's matcher runs it. `translation.c` makes it from sre's code, and `analysis.c` adds what lets
// the matcher skip work. It lies in the pattern's object, after sre's code.
#pragma once

#include "sets.h"

// A larger pattern is left to sre.
enum { MAX_INSTRUCTIONS = 2048, MAX_SETS = 255, MAX_GROUPS = 48 };

typedef enum : uint8_t {
  // Matches the character `value`.
  LITERAL,
  // Matches one character of `set`.
  ONE_OF,
  // Each matches from `min` to `max` characters of `set`, and then one of `follower` must be next.
  GREEDY_RUN,
  LAZY_RUN,
  POSSESSIVE_RUN,
  // Goes on if one of `set` is next. It goes to `target` if not, or if that fails and one of `follower` is next.
  TRY_NEXT,
  // The same, with the two ways changed.
  TRY_TARGET,
  JUMP,
  // Sets the mark `value`. Marks 0 and 1 are the start and end of group 1.
  MARK,
  // The same, where a match need not pass, so that it has to be undone on a failure.
  OPTIONAL_MARK,
  // Tests the position, by the `SRE_AT` code `value`.
  AT,
  // Each matches the instructions after it by themselves, from `value` characters back, and goes on at `target`.
  ASSERT,
  ASSERT_NOT,
  ATOMIC,
  // The end of such a part, and of the pattern.
  END_OF_PART,
  END_OF_PATTERN,
} Operation;

typedef struct {
  Operation operation;
  // Indices of the program's sets.
  uint8_t set, follower;
  // Of a greedy run: giving a character back cannot help, in text of one byte a character or in any.
  bool keeps_narrow_text : 1, keeps_any_text : 1;
  // Of a run without a limit that every attempt starts with. If one fails, so would another from within that run.
  bool is_leading : 1;
  // Of a run: its item matches any character.
  bool takes_all : 1;
  // Whether a match may pass it more or less than once.
  bool is_optional : 1;
  // The index in sre's code of the item that `set` is made from, which decides on wide characters.
  uint16_t item;
  // In instructions from this one.
  int16_t target;
  union {
    uint32_t value;
    uint32_t min;
  };
  uint32_t max;
} Instruction;

enum { NO_REQUIRED_CHARACTER = -1 };

// The instructions follow it, and the sets them. One without instructions stands for a pattern that is left to sre.
typedef struct {
  uint16_t instruction_count;
  uint8_t set_count;
  // What a match may start with.
  uint8_t first_set;
  // Every match starts with so many characters that are known, of which these are the first, a middle and the last.
  uint32_t prefix_length;
  uint32_t prefix_samples[3];
  // A character that every match has, and all those that may come before it there.
  int16_t required_character;
  uint8_t set_before_required;
  // Whether it matches only at the beginning of the text.
  bool is_anchored;
} Program;

// A program while it is made.
typedef struct {
  Program header;
  Instruction instructions[MAX_INSTRUCTIONS];
  CharacterSet sets[MAX_SETS];
  // The pattern is too large, or has something that the matcher lacks.
  bool is_refused;
} Draft;

void translate(Draft *draft, const PatternObject *pattern);
void analyse(Draft *draft);

// The index of an equal set, which is added if there is none.
static inline uint8_t index_of_set(Draft *draft, const CharacterSet *set) {
  uint8_t index = 0;
  while (index < draft->header.set_count && !same_bytes(draft->sets[index].rows, set->rows, sizeof(*set))) index++;
  if (index == MAX_SETS) {
    draft->is_refused = true;
    return 0;
  }
  if (index == draft->header.set_count) draft->sets[draft->header.set_count++] = *set;
  return index;
}

static inline Program *program_of(const PatternObject *pattern) {
  return (Program *)(pattern->code + pattern->codesize);
}

static inline Instruction *instructions_of(const Program *program) { return (Instruction *)(program + 1); }

static inline CharacterSet *sets_of(const Program *program) {
  return (CharacterSet *)(instructions_of(program) + program->instruction_count);
}
