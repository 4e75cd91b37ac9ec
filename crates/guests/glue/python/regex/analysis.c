// Finds out which characters may come next at each instruction, and what follows from that for choices and searches.

#include <ctype.h>
#include <stdlib.h>

#include "program.h"

static bool is_run(const Instruction *instruction) {
  return instruction->operation >= GREEDY_RUN && instruction->operation <= POSSESSIVE_RUN;
}

static bool add_taken_characters(CharacterSet *set, const Draft *draft, const Instruction *instruction) {
  if (instruction->operation == ONE_OF || is_run(instruction)) return add_set(set, &draft->sets[instruction->set]);
  CharacterSet literal = {};
  if (instruction->operation == LITERAL) add_character(&literal, instruction->value);
  return add_set(set, &literal);
}

// Adds what may be next for a match from the instruction on. `next` is its place in the sets of all instructions.
static bool add_next_characters(CharacterSet *next, const Draft *draft, const Instruction *instruction) {
  CharacterSet own = {.has_end = true};
  switch (instruction->operation) {
    case LITERAL:
    case ONE_OF:
      return add_taken_characters(next, draft, instruction);
    case GREEDY_RUN:
    case LAZY_RUN:
    case POSSESSIVE_RUN:
      return (int)add_taken_characters(next, draft, instruction) | (instruction->min == 0 && add_set(next, next + 1));
    case TRY_NEXT:
    case TRY_TARGET:
      return (int)add_set(next, next + 1) | add_set(next, next + instruction->target);
    case JUMP:
    case ASSERT:
    case ASSERT_NOT:
      return add_set(next, next + instruction->target);
    case AT:
      if (instruction->value < SRE_AT_END || instruction->value > SRE_AT_END_STRING) return add_set(next, next + 1);
      add_character(&own, '\n');
      return add_set(next, &own);
    case END_OF_PART:
    case END_OF_PATTERN:
      own.may_have_wide = true;
      __builtin_memset(own.rows, UINT8_MAX, sizeof(own.rows));
      return add_set(next, &own);
    default:
      return add_set(next, next + 1);
  }
}

static void guard_choice(Draft *draft, Instruction *instruction, const CharacterSet *next) {
  if (is_run(instruction)) {
    instruction->follower = index_of_set(draft, next + 1);
    instruction->keeps_narrow_text = !may_share_character(&draft->sets[instruction->set], next + 1, false);
    instruction->keeps_any_text = !may_share_character(&draft->sets[instruction->set], next + 1, true);
  } else if (instruction->operation == TRY_NEXT || instruction->operation == TRY_TARGET) {
    bool tries_next = instruction->operation == TRY_NEXT;
    instruction->set = index_of_set(draft, next + (tries_next ? 1 : instruction->target));
    instruction->follower = index_of_set(draft, next + (tries_next ? instruction->target : 1));
  }
}

static void study_start(Draft *draft) {
  Instruction *first = draft->instructions;
  for (; !first->is_optional && (first->operation == MARK || first->operation == AT); first++) {
    bool is_beginning = first->value == SRE_AT_BEGINNING || first->value == SRE_AT_BEGINNING_STRING;
    draft->header.is_anchored |= first->operation == AT && is_beginning;
  }
  first->is_leading = is_run(first) && !first->is_optional && first->max == SRE_MAXREPEAT;
}

// sre's search for a prefix is never quadratic, which is worth more if that is long.
static void find_prefix(Draft *draft) {
  enum { LONGEST_PREFIX = 64 };
  uint32_t prefix[LONGEST_PREFIX];
  uint32_t length = 0;
  for (const Instruction *at = draft->instructions; !at->is_optional && length < LONGEST_PREFIX; at++) {
    if (at->operation == LITERAL) {
      prefix[length++] = at->value;
    } else if (at->operation != MARK && at->operation != AT) {
      break;
    }
  }
  draft->is_refused |= length == LONGEST_PREFIX;
  draft->header.prefix_length = length;
  if (length == 0) return;
  draft->header.prefix_samples[0] = prefix[0];
  draft->header.prefix_samples[1] = prefix[length / 2];
  draft->header.prefix_samples[2] = prefix[length - 1];
}

// Only a sign is rare enough in most text to be worth a search of its own.
static void find_required_character(Draft *draft) {
  CharacterSet before = {};
  for (const Instruction *at = draft->instructions; at->operation != END_OF_PATTERN; at++) {
    if (at->operation == LITERAL && !at->is_optional && at->value < 128 && ispunct((int)at->value)) {
      draft->header.required_character = (int16_t)at->value;
      draft->header.set_before_required = index_of_set(draft, &before);
      return;
    }
    add_taken_characters(&before, draft, at);
  }
}

void analyse(Draft *draft) {
  size_t count = draft->header.instruction_count;
  CharacterSet *next = calloc(count, sizeof(CharacterSet));
  for (bool has_grown = true; has_grown;) {
    has_grown = false;
    for (size_t index = count; index--;) {
      has_grown |= add_next_characters(next + index, draft, draft->instructions + index);
    }
  }
  for (size_t index = 0; index < count; index++) guard_choice(draft, draft->instructions + index, next + index);
  draft->header.first_set = index_of_set(draft, next);
  free(next);
  study_start(draft);
  draft->header.required_character = NO_REQUIRED_CHARACTER;
  find_prefix(draft);
  if (draft->header.prefix_length == 0) find_required_character(draft);
}
