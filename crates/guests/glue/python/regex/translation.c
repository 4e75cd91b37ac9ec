// Translates sre's code, which `_sre` has validated, into instructions.
//
// It refuses what needs more state than a position to backtrack to, or where sre has ways of its own: references to
// groups, locales, repeats of what can be empty, possessive groups, and groups within assertions or atomic groups.

#include "program.h"

enum { MAX_NESTING = 40 };

typedef struct {
  Draft *draft;
  const SreCode *code;
  int nesting;
  // How many assertions and atomic groups are around the place.
  int part_nesting;
} Translator;

// Translates up to `end`, and tells whether that may match without taking a character.
static bool translate_sequence(Translator *translator, const SreCode *code, const SreCode *end);

static Instruction *next_instruction(const Translator *translator) {
  return translator->draft->instructions + translator->draft->header.instruction_count;
}

static Instruction *emit(const Translator *translator, Operation operation, uint32_t value) {
  Draft *draft = translator->draft;
  Instruction *instruction = next_instruction(translator);
  *instruction = (Instruction){.operation = operation, .is_optional = translator->nesting > 1, .value = value};
  if (draft->header.instruction_count < MAX_INSTRUCTIONS - 1) {
    draft->header.instruction_count++;
  } else {
    draft->is_refused = true;
  }
  return instruction;
}

static void aim(Instruction *instruction, const Instruction *target) {
  instruction->target = (int16_t)(target - instruction);
}

// To make a set takes 256 tests, so an earlier instruction with the same item is looked for.
static void give_set(const Translator *translator, Instruction *instruction, const SreCode *item) {
  instruction->item = (uint16_t)(item - translator->code);
  for (const Instruction *earlier = instruction; earlier-- > translator->draft->instructions;) {
    const SreCode *other = translator->code + earlier->item;
    if (earlier->item && same_bytes((const uint8_t *)item, (const uint8_t *)other, item_length(item) * sizeof(*item))) {
      instruction->set = earlier->set;
      return;
    }
  }
  CharacterSet set = set_of_item(item);
  instruction->set = index_of_set(translator->draft, &set);
}

// `operation skip min max item SUCCESS`
static void translate_run(Translator *translator, const SreCode *code, Operation operation) {
  const SreCode *item = code + 4;
  if (item_length(item) == 0 || item + item_length(item) != code + code[1]) {
    translator->draft->is_refused = true;
    return;
  }
  Instruction *run = emit(translator, code[2] == code[3] ? POSSESSIVE_RUN : operation, code[2]);
  run->max = code[3];
  run->takes_all = item[0] == SRE_ANY_ALL;
  give_set(translator, run, item);
}

// `BRANCH`, then `skip sequence JUMP offset` for each alternative, and 0. Gives the code after it.
static const SreCode *translate_branch(Translator *translator, const SreCode *code, bool *may_be_empty) {
  // Until the end is known, each jump to it is aimed at the one before.
  Instruction *last_jump = NULL;
  *may_be_empty = false;
  for (code++; code[0] && !translator->draft->is_refused; code += code[0]) {
    Instruction *choice = code[code[0]] ? emit(translator, TRY_NEXT, 0) : NULL;
    *may_be_empty |= translate_sequence(translator, code + 1, code + code[0] - 2);
    if (!choice) continue;
    Instruction *jump = emit(translator, JUMP, 0);
    if (last_jump) aim(jump, last_jump);
    last_jump = jump;
    aim(choice, next_instruction(translator));
  }
  while (last_jump && !translator->draft->is_refused) {
    Instruction *jump = last_jump;
    last_jump = jump->target ? jump + jump->target : NULL;
    aim(jump, next_instruction(translator));
  }
  return code + 1;
}

// Writes `count` copies of the body, each of which may be skipped with those after it.
static void translate_optional_copies(Translator *translator, const SreCode *body, const SreCode *end, uint32_t count,
                                      Operation choice) {
  Instruction *first = next_instruction(translator);
  for (uint32_t copy = 0; copy < count && !translator->draft->is_refused; copy++) {
    emit(translator, choice, 0);
    if (translate_sequence(translator, body, end) && count > 1) translator->draft->is_refused = true;
  }
  if (count == 0 || translator->draft->is_refused) return;
  Instruction *after = next_instruction(translator);
  for (Instruction *copy = first; copy < after; copy += (after - first) / count) aim(copy, after);
}

// `REPEAT skip min max body UNTIL`. The body is written out as often as it is counted. Tells whether it may be empty.
static bool translate_repeat(Translator *translator, const SreCode *code) {
  const SreCode *body = code + 4;
  const SreCode *end = code + 1 + code[1];
  uint32_t min = code[2];
  uint32_t max = code[3];
  bool is_greedy = *end == SRE_MAX_UNTIL;
  bool is_loop = max == SRE_MAXREPEAT;
  Operation skip = is_greedy ? TRY_NEXT : TRY_TARGET;

  Instruction *entry = is_loop && min == 0 ? emit(translator, skip, 0) : NULL;
  Instruction *last_copy = NULL;
  for (uint32_t copy = 0; copy < (entry ? 1 : min) && !translator->draft->is_refused; copy++) {
    last_copy = next_instruction(translator);
    if (translate_sequence(translator, body, end)) translator->draft->is_refused = true;
  }
  if (!is_loop) {
    translate_optional_copies(translator, body, end, max - min, skip);
  } else if (last_copy) {
    aim(emit(translator, is_greedy ? TRY_TARGET : TRY_NEXT, 0), last_copy);
  }
  if (entry) aim(entry, next_instruction(translator));
  return min == 0;
}

// The body ends in `SUCCESS`. Tells whether it may be empty.
static bool translate_part(Translator *translator, Instruction *start, const SreCode *body, const SreCode *end) {
  translator->part_nesting++;
  bool may_be_empty = translate_sequence(translator, body, end - 1);
  translator->part_nesting--;
  emit(translator, END_OF_PART, 0);
  aim(start, next_instruction(translator));
  return may_be_empty;
}

// Translates one operation, and gives the code after it.
static const SreCode *translate_operation(Translator *translator, const SreCode *code, bool *may_be_empty) {
  const SreCode *after_skip = code + 1 + code[1];
  *may_be_empty = true;
  switch (code[0]) {
    case SRE_MARK:
      translator->draft->is_refused |= translator->part_nesting > 0;
      emit(translator, translator->nesting > 1 ? OPTIONAL_MARK : MARK, code[1]);
      return code + 2;
    case SRE_AT:
      translator->draft->is_refused |= code[1] == SRE_AT_LOC_BOUNDARY || code[1] == SRE_AT_LOC_NON_BOUNDARY;
      emit(translator, AT, code[1]);
      return code + 2;
    case SRE_BRANCH:
      return translate_branch(translator, code, may_be_empty);
    case SRE_REPEAT:
      *may_be_empty = translate_repeat(translator, code);
      return after_skip + 1;
    case SRE_REPEAT_ONE:
    case SRE_MIN_REPEAT_ONE:
    case SRE_POSSESSIVE_REPEAT_ONE:
      translate_run(
          translator, code,
          code[0] == SRE_REPEAT_ONE ? GREEDY_RUN : (code[0] == SRE_MIN_REPEAT_ONE ? LAZY_RUN : POSSESSIVE_RUN));
      *may_be_empty = code[2] == 0;
      return after_skip;
    case SRE_ASSERT:
    case SRE_ASSERT_NOT:
      translate_part(translator, emit(translator, code[0] == SRE_ASSERT ? ASSERT : ASSERT_NOT, code[2]), code + 3,
                     after_skip);
      return after_skip;
    case SRE_ATOMIC_GROUP:
      *may_be_empty = translate_part(translator, emit(translator, ATOMIC, 0), code + 2, after_skip);
      return after_skip;
    case SRE_LITERAL:
      *may_be_empty = false;
      emit(translator, LITERAL, code[1]);
      return code + 2;
    default:
      *may_be_empty = false;
      translator->draft->is_refused |= item_length(code) == 0;
      if (!translator->draft->is_refused) give_set(translator, emit(translator, ONE_OF, 0), code);
      return code + item_length(code);
  }
}

static bool translate_sequence(Translator *translator, const SreCode *code, const SreCode *end) {
  bool may_be_empty = true;
  translator->draft->is_refused |= ++translator->nesting > MAX_NESTING;
  while (code < end && !translator->draft->is_refused) {
    bool may_operation_be_empty;
    code = translate_operation(translator, code, &may_operation_be_empty);
    may_be_empty &= may_operation_be_empty;
  }
  translator->nesting--;
  return may_be_empty;
}

void translate(Draft *draft, const PatternObject *pattern) {
  const SreInfo *info = (const SreInfo *)pattern->code;
  draft->header = (Program){};
  draft->is_refused = info->operation != SRE_INFO || pattern->codesize > UINT16_MAX || pattern->groups > MAX_GROUPS;
  if (draft->is_refused) return;
  Translator translator = {.draft = draft, .code = pattern->code};
  translate_sequence(&translator, pattern->code + 1 + info->skip, pattern->code + pattern->codesize - 1);
  emit(&translator, END_OF_PATTERN, 0);
}
