// A backtracking matcher. It is compiled twice: for text of one byte a character, and for any other.

#include "matcher.h"

#define FOR_EACH_WIDTH [[gnu::always_inline]] static inline

enum { MAX_CHOICES = 4096 };

// What to do when the match fails from here on, by the instruction that left it.
typedef struct {
  const Instruction *instruction;
  // Where that instruction went on from, or a mark's old value.
  const uint8_t *at;
  union {
    // The last place that a run may end at.
    const uint8_t *limit;
    int last_group;
  };
} Choice;

// No Python code runs during a match, so all can share it.
static Choice choices[MAX_CHOICES];

// Matches from `instruction` on, with the room from `base` on for its choices. Gives where the match ends, or NULL.
static const uint8_t *run_narrow(Matcher *matcher, const Instruction *instruction, const uint8_t *at, Choice *base);
static const uint8_t *run_wide(Matcher *matcher, const Instruction *instruction, const uint8_t *at, Choice *base);

FOR_EACH_WIDTH const uint8_t *run(Matcher *matcher, const Instruction *instruction, const uint8_t *at, Choice *base,
                                  uint32_t width) {
  return width == 1 ? run_narrow(matcher, instruction, at, base) : run_wide(matcher, instruction, at, base);
}

FOR_EACH_WIDTH bool may_be_next(const Matcher *matcher, uint8_t set, const uint8_t *at, uint32_t width) {
  return at < matcher->end ? may_have(matcher->sets + set, character_at(at, width)) : matcher->sets[set].has_end;
}

// `at` is before the end.
FOR_EACH_WIDTH bool takes(const Matcher *matcher, const Instruction *instruction, const uint8_t *at, uint32_t width) {
  uint32_t character = character_at(at, width);
  return character < SET_CHARACTERS ? may_have(matcher->sets + instruction->set, character)
                                    : item_matches(matcher->pattern->code + instruction->item, character);
}

// The place `count` characters on, or the end.
FOR_EACH_WIDTH const uint8_t *advanced(const Matcher *matcher, const uint8_t *at, uint32_t count, uint32_t width) {
  return count < characters_between(at, matcher->end, width) ? at + ((size_t)count * width) : matcher->end;
}

FOR_EACH_WIDTH const uint8_t *end_of_run(const Matcher *matcher, const Instruction *instruction, const uint8_t *at,
                                         uint32_t max, uint32_t width) {
  const uint8_t *limit = advanced(matcher, at, max, width);
  if (instruction->takes_all) return limit;
  PLAIN_LOOP for (;; at += width) {
    at = skip_until(rows_outside(matcher->sets + instruction->set), at, limit, width);
    if (width == 1 || at == limit || !takes(matcher, instruction, at, width)) return at;
  }
}

// The first place from `at` up to `limit` that a lazy run reaches and may end at, or NULL.
FOR_EACH_WIDTH const uint8_t *end_of_lazy_run(const Matcher *matcher, const Instruction *instruction, const uint8_t *at,
                                              const uint8_t *limit, uint32_t width) {
  Rows stops =
      rows_in_either(rows_in(matcher->sets + instruction->follower), rows_outside(matcher->sets + instruction->set));
  PLAIN_LOOP for (;; at += width) {
    at = skip_until(stops, at, limit, width);
    if (may_be_next(matcher, instruction->follower, at, width)) return at;
    if (at == limit || !takes(matcher, instruction, at, width)) return NULL;
  }
}

static inline bool is_word(uint32_t character, bool is_unicode) {
  if (character >= 128) return is_unicode && sre_category(SRE_CATEGORY_UNI_WORD, character);
  return (character | ' ') - 'a' < 26 || character - '0' < 10 || character == '_';
}

FOR_EACH_WIDTH bool is_at(const Matcher *matcher, uint32_t place, const uint8_t *at, uint32_t width) {
  bool is_first = at == matcher->beginning;
  bool is_last = at == matcher->end;
  switch (place) {
    case SRE_AT_BEGINNING:
    case SRE_AT_BEGINNING_STRING:
      return is_first;
    case SRE_AT_BEGINNING_LINE:
      return is_first || character_at(at - width, width) == '\n';
    case SRE_AT_END:
      return is_last || (at + width == matcher->end && character_at(at, width) == '\n');
    case SRE_AT_END_LINE:
      return is_last || character_at(at, width) == '\n';
    case SRE_AT_END_STRING:
      return is_last;
    default:
      bool is_unicode = place >= SRE_AT_UNI_BOUNDARY;
      bool is_boundary = (!is_first && is_word(character_at(at - width, width), is_unicode)) !=
                         (!is_last && is_word(character_at(at, width), is_unicode));
      return is_boundary == (place == SRE_AT_BOUNDARY || place == SRE_AT_UNI_BOUNDARY);
  }
}

static inline void set_mark(Matcher *matcher, uint32_t mark, const uint8_t *at) {
  matcher->marks[mark] = at;
  if (mark % 2) matcher->last_group = (int)(mark / 2) + 1;
}

// Each step forward gives the place to go on from, or NULL, and may leave one choice at `*top`.

FOR_EACH_WIDTH const uint8_t *take_run(Matcher *matcher, const Instruction *run, const uint8_t *at, Choice **top,
                                       uint32_t width) {
  const uint8_t *end = end_of_run(matcher, run, at, run->max, width);
  if (run->is_leading) matcher->resume_at = end;
  if (characters_between(at, end, width) < run->min) return NULL;
  if (run->operation == POSSESSIVE_RUN || (width == 1 ? run->keeps_narrow_text : run->keeps_any_text)) return end;
  const uint8_t *limit = at + ((size_t)run->min * width);
  PLAIN_LOOP for (; end > limit; end -= width) {
    if (!may_be_next(matcher, run->follower, end, width)) continue;
    *(*top)++ = (Choice){run, end, {limit}};
    break;
  }
  return end;
}

FOR_EACH_WIDTH const uint8_t *take_lazy_run(Matcher *matcher, const Instruction *run, const uint8_t *at, Choice **top,
                                            uint32_t width) {
  const uint8_t *end = run->min ? end_of_run(matcher, run, at, run->min, width) : at;
  if (characters_between(at, end, width) < run->min) return NULL;
  const uint8_t *limit = advanced(matcher, at, run->max, width);
  end = end_of_lazy_run(matcher, run, end, limit, width);
  if (end) *(*top)++ = (Choice){run, end, {limit}};
  return end;
}

FOR_EACH_WIDTH const uint8_t *take_part(Matcher *matcher, const Instruction *part, const uint8_t *at, Choice *top,
                                        uint32_t width) {
  bool has_room = characters_between(matcher->beginning, at, width) >= part->value;
  const uint8_t *end = has_room ? run(matcher, part + 1, at - ((size_t)part->value * width), top, width) : NULL;
  if (part->operation == ATOMIC) return end;
  return (end != NULL) == (part->operation == ASSERT) ? at : NULL;
}

// Takes the next way that the choice has. Gives the instruction to go on at from `choice->at`, or NULL if it has none.
FOR_EACH_WIDTH const Instruction *take_other_way(Matcher *matcher, Choice *choice, uint32_t width) {
  const Instruction *instruction = choice->instruction;
  const uint8_t *at = choice->at;
  switch (instruction->operation) {
    case TRY_NEXT:
      return instruction + instruction->target;
    case TRY_TARGET:
      return instruction + 1;
    case OPTIONAL_MARK:
      matcher->marks[instruction->value] = at;
      matcher->last_group = choice->last_group;
      return NULL;
    case GREEDY_RUN:
      PLAIN_LOOP do {
        if (at == choice->limit) return NULL;
        at -= width;
      }
      while (!may_be_next(matcher, instruction->follower, at, width));
      choice->at = at;
      return instruction + 1;
    default:
      if (at == choice->limit || !takes(matcher, instruction, at, width)) return NULL;
      choice->at = end_of_lazy_run(matcher, instruction, at + width, choice->limit, width);
      return choice->at ? instruction + 1 : NULL;
  }
}

FOR_EACH_WIDTH const uint8_t *run_instructions(Matcher *matcher, const Instruction *next, const uint8_t *at,
                                               Choice *base, uint32_t width) {
  const uint8_t *end = matcher->end;
  for (Choice *top = base;;) {
    if (top == choices + MAX_CHOICES) {
      matcher->is_undecided = true;
      return NULL;
    }
    const Instruction *instruction = next++;
    switch (instruction->operation) {
      case LITERAL:
        at = at < end && character_at(at, width) == instruction->value ? at + width : NULL;
        break;
      case ONE_OF:
        at = at < end && takes(matcher, instruction, at, width) ? at + width : NULL;
        break;
      case GREEDY_RUN:
      case POSSESSIVE_RUN:
        at = take_run(matcher, instruction, at, &top, width);
        break;
      case LAZY_RUN:
        at = take_lazy_run(matcher, instruction, at, &top, width);
        break;
      case TRY_NEXT:
      case TRY_TARGET:
        bool may_take_first = may_be_next(matcher, instruction->set, at, width);
        if (may_take_first && may_be_next(matcher, instruction->follower, at, width)) {
          *top++ = (Choice){instruction, at, {}};
        }
        if (may_take_first == (instruction->operation == TRY_TARGET)) next = instruction + instruction->target;
        continue;
      case JUMP:
        next = instruction + instruction->target;
        continue;
      case OPTIONAL_MARK:
        *top++ = (Choice){instruction, matcher->marks[instruction->value], .last_group = matcher->last_group};
        [[fallthrough]];
      case MARK:
        set_mark(matcher, instruction->value, at);
        continue;
      case AT:
        if (is_at(matcher, instruction->value, at, width)) continue;
        at = NULL;
        break;
      case ASSERT:
      case ASSERT_NOT:
      case ATOMIC:
        at = take_part(matcher, instruction, at, top, width);
        if (matcher->is_undecided) return NULL;
        next = instruction + instruction->target;
        break;
      case END_OF_PART:
        return at;
      case END_OF_PATTERN:
        if (!(matcher->must_reach_end && at != end) && !(matcher->must_advance && at == matcher->start)) return at;
        at = NULL;
        break;
    }
    while (!at) {
      if (top == base) return NULL;
      next = take_other_way(matcher, --top, width);
      if (!next) continue;
      at = top->at;
      // A run may have yet more ways.
      if (top->instruction->operation <= LAZY_RUN) top++;
    }
  }
}

static const uint8_t *run_narrow(Matcher *matcher, const Instruction *instruction, const uint8_t *at, Choice *base) {
  return run_instructions(matcher, instruction, at, base, 1);
}

static const uint8_t *run_wide(Matcher *matcher, const Instruction *instruction, const uint8_t *at, Choice *base) {
  uint32_t width = matcher->width;
  __builtin_assume(width != 1);
  return run_instructions(matcher, instruction, at, base, width);
}

const uint8_t *attempt_match(Matcher *matcher, const uint8_t *at) {
  return run(matcher, instructions_of(program_of(matcher->pattern)), at, choices, matcher->width);
}
