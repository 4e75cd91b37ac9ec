// QuickJS's regular expressions, and the translation of their bytecode into steps.

#define lre_exec engine_exec
#include "libregexp.c"  // NOLINT(bugprone-suspicious-include)
#undef lre_exec

#include "atoms.h"

enum {
  ENDLESS = INT32_MAX,
  // A pattern that is not sticky starts with a loop that searches: a split, `any` and a jump.
  SEARCH_LOOP_BYTES = 11,
  // Larger patterns are left to the engine, as are those that come when all programs together have `MOST_STEPS`.
  LONGEST_CODE = UINT16_MAX,
  MOST_STEPS = 32 << 10,
};

typedef const uint8_t *Code;

static Program left_to_the_engine;
static uint32_t steps_in_use;

// A jump's distance is its last four bytes, and counts from its end.
static Code jump_target(Code jump) {
  Code end = after_instruction(jump);
  return end + (int32_t)get_u32(end - sizeof(int32_t));
}

static bool is_split(uint8_t op) { return op == REOP_split_goto_first || op == REOP_split_next_first; }

static bool is_back_reference(uint8_t op) { return op >= REOP_back_reference && op <= REOP_backward_back_reference_i; }

static Code run_of(Step *step, Code atom, bool is_greedy, uint32_t least, uint32_t most, Code end) {
  step->operation = is_greedy ? STEP_GREEDY_RUN : STEP_LAZY_RUN;
  step->source = atom;
  step->least = least;
  step->most = most;
  return end;
}

// If the code at `pc` repeats one character, makes `step` that run and returns the end of the code.
static Code read_run(Code pc, Step *step) {
  bool has_prefix = is_split(*pc) || *pc == REOP_set_i32;
  Code atom = has_prefix ? after_instruction(pc) : pc;
  if (!is_atom(*atom)) return NULL;
  Code next = after_instruction(atom);
  Code end = after_instruction(next);
  if (!has_prefix) {  // x+ is: x, split
    if (!is_split(*next) || jump_target(next) != atom) return NULL;
    return run_of(step, atom, *next == REOP_split_goto_first, 1, ENDLESS, end);
  }
  if (is_split(*pc)) {  // x* is: split, x, goto
    if (*next != REOP_goto || jump_target(next) != pc || jump_target(pc) != end) return NULL;
    return run_of(step, atom, *pc == REOP_split_next_first, 0, ENDLESS, end);
  }
  bool may_stop_early = *next == REOP_loop_split_goto_first || *next == REOP_loop_split_next_first;
  if ((*next != REOP_loop && !may_stop_early) || jump_target(next) != atom) return NULL;
  // x{n} is: set_i32, x, loop. x{m,n} ends in a loop_split with n - m. If m is 0, a split lies before it.
  uint32_t most = get_u32(pc + 2);
  uint32_t least = may_stop_early ? max_uint32(most - get_u32(next + 2), 1) : most;
  return run_of(step, atom, *next != REOP_loop_split_next_first, least, most, end);
}

// All but the set and the targets. Returns the code that follows.
static Code read_step(Code pc, Step *step, uint32_t first_register) {
  // In parts, since clearing the whole would be a call of `memset`.
  __builtin_memset(step, 0, offsetof(Step, first));
  step->first = full_set();
  step->may_end = true;
  step->source = pc;
  Code end = read_run(pc, step);
  if (end) return end;
  switch (*pc) {
    case REOP_split_goto_first:
    case REOP_split_next_first:
      step->operation = STEP_BRANCH;
      break;
    case REOP_goto:
      step->operation = STEP_JUMP;
      break;
    case REOP_save_start:
    case REOP_save_end:
      step->operation = STEP_SAVE_PLACE;
      step->slot = (2 * pc[1]) + (*pc == REOP_save_end);
      break;
    case REOP_save_reset:
      step->operation = STEP_CLEAR_SLOTS;
      step->slot = 2 * pc[1];
      step->most = (2 * pc[2]) + 1;
      break;
    case REOP_set_i32:
      step->operation = STEP_SET_COUNTER;
      step->slot = first_register + pc[1];
      step->most = get_u32(pc + 2);
      break;
    case REOP_loop ... REOP_loop_check_adv_split_next_first:
      step->operation = STEP_LOOP;
      step->slot = first_register + pc[1];
      step->least = *pc == REOP_loop ? 0 : get_u32(pc + 2);
      step->checks_advance = *pc >= REOP_loop_check_adv_split_goto_first;
      break;
    case REOP_set_char_pos:
    case REOP_check_advance:
      step->operation = *pc == REOP_set_char_pos ? STEP_SAVE_PLACE : STEP_CHECK_ADVANCE;
      step->slot = first_register + pc[1];
      break;
    case REOP_line_start:
    case REOP_line_start_m:
      step->operation = *pc == REOP_line_start ? STEP_TEXT_START : STEP_LINE_START;
      break;
    case REOP_line_end:
    case REOP_line_end_m:
      step->operation = *pc == REOP_line_end ? STEP_TEXT_END : STEP_LINE_END;
      break;
    case REOP_word_boundary ... REOP_not_word_boundary_i:
      // The variants that ignore case differ only for wide characters under Unicode's rules.
      step->operation = STEP_WORD_BOUNDARY;
      step->is_negated = *pc >= REOP_not_word_boundary;
      break;
    case REOP_lookahead:
    case REOP_negative_lookahead:
      step->operation = STEP_LOOK;
      step->is_negated = *pc == REOP_negative_lookahead;
      break;
    case REOP_lookahead_match:
    case REOP_negative_lookahead_match:
      step->operation = STEP_LOOK_END;
      break;
    case REOP_prev:
      step->operation = STEP_BACK;
      break;
    case REOP_match:
      step->operation = STEP_MATCH;
      break;
    default:
      step->operation = STEP_ONE;
  }
  return after_instruction(pc);
}

// The code of a pattern. `entries` has a number for each of its bytes: 0 unless a jump leads there, and then the index
// of the step that begins there, once that is known. No jump leads into the middle of a run.
typedef struct {
  Code start, end;
  uint16_t *entries;
} Listing;

static bool has_target(uint8_t op) {
  return (op >= REOP_goto && op <= REOP_split_next_first) || op == REOP_lookahead || op == REOP_negative_lookahead ||
         (op >= REOP_loop && op <= REOP_loop_check_adv_split_next_first);
}

// Returns the number of instructions, or 0 if one has no step.
static uint32_t mark_entries(Listing listing) {
  uint32_t count = 0;
  for (Code pc = listing.start; pc < listing.end; pc = after_instruction(pc), count++) {
    if (*pc == REOP_char) continue;
    if (is_back_reference(*pc)) return 0;
    if (has_target(*pc)) listing.entries[jump_target(pc) - listing.start] = UINT16_MAX;
  }
  return count;
}

static bool is_narrow_character(Code pc) { return *pc == REOP_char && get_u16(pc + 1) <= UINT8_MAX; }

// Makes `step`, which takes the character at `pc`, take those after it too. Returns the code that follows.
static Code read_literal(Listing listing, Code pc, Step *step) {
  step->operation = STEP_LITERAL;
  step->first = step->set;
  step->may_end = false;
  do {
    step->literal[step->least++] = pc[1];
    pc += reopcode_info[REOP_char].size;
  } while (step->least < LANES && is_narrow_character(pc) && !listing.entries[pc - listing.start]);
  return pc;
}

static void read_steps(Listing listing, Program *program) {
  for (Code pc = listing.start; pc < listing.end;) {
    listing.entries[pc - listing.start] = program->length;
    Step *step = &program->steps[program->length++];
    pc = read_step(pc, step, 2 * program->captures);
    if (is_atom(*step->source)) step->set = set_of_atom(step->source, program->is_unicode);
    if (step->operation == STEP_ONE && is_narrow_character(step->source))
      pc = read_literal(listing, step->source, step);
  }
}

static void link_step(Listing listing, const Program *program, Step *step) {
  uint8_t op = *step->source;
  if (!has_target(op)) return;
  bool tries_next_first =
      op == REOP_split_next_first || op == REOP_loop_split_next_first || op == REOP_loop_check_adv_split_next_first;
  step->body = &program->steps[listing.entries[jump_target(step->source) - listing.start]];
  step->target = tries_next_first ? step + 1 : step->body;
  step->other = tries_next_first ? step->body : step + 1;
}

static void begin_like(Step *step, const Step *one, const Step *other) {
  step->first = set_union(one->first, other->first);
  step->may_end = one->may_end || other->may_end;
}

// Narrows what `step` can begin with, from what is known of those that follow it.
static void find_first_characters(Step *step) {
  switch (step->operation) {
    case STEP_ONE ... STEP_LAZY_RUN: {
      bool is_optional = step->operation != STEP_ONE && step->least == 0;
      step->first = is_optional ? set_union(step->set, step[1].first) : step->set;
      step->may_end = is_optional && step[1].may_end;
      if (step->operation == STEP_GREEDY_RUN && !sets_meet(step->set, step[1].first))
        step->operation = STEP_POSSESSIVE_RUN;
      break;
    }
    case STEP_BRANCH:
    case STEP_LOOP:
      begin_like(step, step->target, step->other);
      break;
    case STEP_JUMP:
    case STEP_LOOK:
      begin_like(step, step->target, step->target);
      break;
    case STEP_TEXT_END:
      step->first = (Set){0};
      break;
    case STEP_LINE_END:
      step->first = line_breaks;
      break;
    case STEP_LITERAL:
    case STEP_LOOK_END:
    case STEP_BACK:
    case STEP_MATCH:
      break;
    default:
      begin_like(step, step + 1, step + 1);
  }
}

static void analyse(Listing listing, Program *program) {
  Step *steps = program->steps;
  bool jumps_back = false;
  for (Step *step = steps + program->length; step-- > steps;) {
    link_step(listing, program, step);
    find_first_characters(step);
    jumps_back |= step->body && step->body <= step;
  }
  // A second round gives a jump backwards what the first has found for its target.
  for (Step *step = steps + program->length; jumps_back && step-- > steps;) find_first_characters(step);
  const Step *leading = steps;
  while (*leading->source == REOP_save_start) leading++;
  program->is_anchored |= leading->operation == STEP_TEXT_START;
  if (leading->most == ENDLESS && leading->operation <= STEP_LAZY_RUN) program->leading_run = leading;
}

Program *translate(const uint8_t *bytecode) {
  int flags = lre_get_flags(bytecode);
  Listing listing = {.start = bytecode + RE_HEADER_LEN + ((flags & LRE_FLAG_STICKY) ? 0 : SEARCH_LOOP_BYTES),
                     .end = bytecode + RE_HEADER_LEN + get_u32(bytecode + RE_HEADER_BYTECODE_LEN)};
  if (listing.end - listing.start > LONGEST_CODE || steps_in_use > MOST_STEPS) return &left_to_the_engine;
  listing.entries = calloc(listing.end - listing.start, sizeof(*listing.entries));
  uint32_t most_steps = mark_entries(listing);
  Program *program = &left_to_the_engine;
  if (most_steps > 0) {
    program = malloc(sizeof(Program) + (most_steps * sizeof(Step)));
    *program = (Program){.captures = lre_get_capture_count(bytecode),
                         .is_unicode = flags & (LRE_FLAG_UNICODE | LRE_FLAG_UNICODE_SETS),
                         .is_anchored = flags & LRE_FLAG_STICKY};
    read_steps(listing, program);
    // NOLINTNEXTLINE(bugprone-suspicious-realloc-usage): it only shrinks.
    program = realloc(program, sizeof(Program) + (program->length * sizeof(Step)));
    analyse(listing, program);
    steps_in_use += program->length;
  }
  free(listing.entries);
  return program;
}

void free_program(Program *program) {
  if (!program || program == &left_to_the_engine) return;
  steps_in_use -= program->length;
  free(program);
}
