// Follows a program through a text, backtracking in the engine's order.

#include "text.h"

// When it runs out of room for its choices, the engine goes on from the same place in the text.
enum Outcome { GIVE_UP = -1, NO_MATCH, MATCH };
enum { MOST_CHOICES = 1024 };

// What to do after a failure.
typedef struct {
  enum {
    // Puts `at` back into `slot`.
    RESTORE_SLOT,
    RESUME,
    // Gives `step` a run that ends nearer to `limit` than `at`.
    SHORTEN_RUN,
    LENGTHEN_RUN,
    // The body of the look `step` has failed.
    LEAVE_LOOK,
  } kind;
  const Step *step;
  Place at;
  union {
    Place limit;
    Place *slot;
  };
} Choice;

// Of the looks that are open, the innermost has matched. Returns its choice, and the new top in `top`.
NEVER_INLINE static Choice close_look(Choice **top) {
  Choice *opening = *top - 1;
  while (opening->kind != LEAVE_LOOK) opening--;
  Choice look = *opening;
  // Nothing backtracks into a look, but a later failure still undoes its captures.
  Choice *kept = opening;
  for (const Choice *choice = opening + 1; choice < *top; choice++) {
    if (choice->kind == RESTORE_SLOT) *kept++ = *choice;
  }
  *top = kept;
  return look;
}

#define PUSH(...)                                      \
  do {                                                 \
    if (top == choices + MOST_CHOICES) return GIVE_UP; \
    *top++ = (Choice){__VA_ARGS__};                    \
  } while (0)

// With no choice left, nothing needs the old value.
#define SET_SLOT(index, value)                                                                \
  do {                                                                                        \
    if (top > choices) PUSH(.kind = RESTORE_SLOT, .at = slots[index], .slot = &slots[index]); \
    slots[index] = (value);                                                                   \
  } while (0)

// NOLINTBEGIN(performance-no-int-to-ptr): the engine's slots hold counters too.
ALWAYS_INLINE enum Outcome match(Text text, const Step *step, Place at, Place *slots, Choice *choices) {
  const int width = width_of(text);
  Choice *top = choices;
  Place limit = NULL;
  for (;;) {
    switch (step->operation) {
      case STEP_LITERAL:
        if (!holds_literal(text, step, at)) break;
        at += (size_t)step->least * width;
        step++;
        continue;
      case STEP_ONE:
        if (at == text.end || !takes(text, step, at)) break;
        at += width;
        step++;
        continue;
      case STEP_POSSESSIVE_RUN:
      case STEP_GREEDY_RUN: {
        Place start = at;
        at = end_of_run(text, step, at, at_most(text, at, step->most));
        if ((uint32_t)(at - start) / width < step->least) break;
        // The sets say nothing of wide characters.
        if (step->operation == STEP_POSSESSIVE_RUN && !text.is_wide) {
          step++;
          continue;
        }
        limit = start + ((size_t)step->least * width);
      shorten_run:
        while (at > limit && !may_begin(text, step + 1, at)) at -= width;
        if (at > limit) PUSH(.kind = SHORTEN_RUN, .step = step, .at = at, .limit = limit);
        step++;
        continue;
      }
      case STEP_LAZY_RUN: {
        Place start = at;
        limit = at_most(text, at, step->most);
        at = end_of_run(text, step, at, at_most(text, at, step->least));
        if ((uint32_t)(at - start) / width < step->least) break;
      lengthen_run:
        while (at < limit && !may_begin(text, step + 1, at) && takes(text, step, at)) at += width;
        if (at < limit && takes(text, step, at)) PUSH(.kind = LENGTHEN_RUN, .step = step, .at = at, .limit = limit);
        step++;
        continue;
      }
      case STEP_LOOP: {
        uintptr_t left = (uintptr_t)slots[step->slot] - 1;
        SET_SLOT(step->slot, (Place)left);
        if (left > step->least) {
          step = step->body;
          continue;
        }
        if (step->checks_advance && slots[step->slot + 1] == at && left != step->least) break;
        if (left == 0) {
          step++;
          continue;
        }
        [[fallthrough]];
      }
      case STEP_BRANCH:
        if (!may_begin(text, step->target, at)) {
          step = step->other;
          continue;
        }
        if (may_begin(text, step->other, at)) PUSH(.kind = RESUME, .step = step->other, .at = at);
        [[fallthrough]];
      case STEP_JUMP:
        step = step->target;
        continue;
      case STEP_SAVE_PLACE:
        SET_SLOT(step->slot, at);
        step++;
        continue;
      case STEP_CLEAR_SLOTS:
        for (uint32_t slot = step->slot; slot <= step->most; slot++) SET_SLOT(slot, NULL);
        step++;
        continue;
      case STEP_SET_COUNTER:
        SET_SLOT(step->slot, (Place)step->most);
        step++;
        continue;
      case STEP_CHECK_ADVANCE:
        if (slots[step++->slot] != at) continue;
        break;
      case STEP_TEXT_START:
      case STEP_LINE_START:
        if (at > text.start && (step->operation == STEP_TEXT_START || !is_line_break_at(text, at - width))) break;
        step++;
        continue;
      case STEP_TEXT_END:
      case STEP_LINE_END:
        if (at < text.end && (step->operation == STEP_TEXT_END || !is_line_break_at(text, at))) break;
        step++;
        continue;
      case STEP_WORD_BOUNDARY:
        if (is_word_boundary(text, at) != step++->is_negated) continue;
        break;
      case STEP_LOOK:
        PUSH(.kind = LEAVE_LOOK, .step = step, .at = at);
        step++;
        continue;
      case STEP_LOOK_END: {
        Choice *kept = top;
        Choice look = close_look(&kept);
        top = kept;
        if (look.step->is_negated) break;
        at = look.at;
        step = look.step->target;
        continue;
      }
      case STEP_BACK:
        if (at == text.start) break;
        at -= width;
        step++;
        continue;
      case STEP_MATCH:
        return MATCH;
    }
    for (;;) {
      if (top == choices) return NO_MATCH;
      top--;
      if (top->kind == RESTORE_SLOT) {
        *top->slot = top->at;
      } else if (top->kind != LEAVE_LOOK || top->step->is_negated) {
        break;
      }
    }
    step = top->kind == LEAVE_LOOK ? top->step->target : top->step;
    at = top->at;
    limit = top->limit;
    if (top->kind == SHORTEN_RUN) {
      at -= width;
      goto shorten_run;
    }
    if (top->kind == LENGTHEN_RUN) {
      at += width;
      goto lengthen_run;
    }
  }
}
// NOLINTEND(performance-no-int-to-ptr)

// The first place from `at` on that is worth a try.
ALWAYS_INLINE Place next_candidate(Text text, const Program *program, Place at) {
  Place first = next_beginning(text, program->steps, at);
  const Step *run = program->leading_run;
  if (text.is_wide || !run || run->operation != STEP_POSSESSIVE_RUN) return first;
  // A match has what follows the run, such as the `@` of an address, so it begins in the run that ends there or later.
  at = next_beginning(text, run + 1, first);
  if (at == text.end && !run[1].may_end) return at;
  while (at > first && takes(text, run, at - 1)) at--;
  return at;
}

// Leaves the place of the last try in `from`.
ALWAYS_INLINE enum Outcome search(Text text, const Program *program, Place *from, Place *slots) {
  Choice choices[MOST_CHOICES];
  for (Place at = *from;;) {
    if (!program->is_anchored) at = next_candidate(text, program, at);
    if (at == text.end && !program->steps->may_end) return NO_MATCH;
    // The first capture is the match itself, which is always set.
    for (int capture = 1; capture < program->captures; capture++)
      __builtin_memset((void *)&slots[2 * capture], 0, 2 * sizeof(Place));
    *from = at;
    enum Outcome outcome = match(text, program->steps, at, slots, choices);
    if (outcome != NO_MATCH || program->is_anchored || at == text.end) return outcome;
    // A later start inside an endless run could only try what has just failed.
    Place run_end = program->leading_run ? end_of_run(text, program->leading_run, at, text.end) : at;
    at = run_end > at ? run_end : at + width_of(text);
  }
}

NEVER_INLINE static enum Outcome search_wide(Place start, Place end, const Program *program, Place *from,
                                             Place *slots) {
  return search((Text){start, end, true}, program, from, slots);
}

int search_with(Program **program, uint8_t **slots, const uint8_t *bytecode, const uint8_t *text, int index, int length,
                bool is_wide, void *context) {
  if (!*program) *program = translate(bytecode);
  Place from = text + (index << is_wide);
  Place end = text + (length << is_wide);
  enum Outcome outcome = GIVE_UP;
  if ((*program)->length > 0 && !is_wide) {
    outcome = search((Text){text, end, false}, *program, &from, (Place *)slots);
  } else if ((*program)->length > 0 && !(*program)->is_unicode) {
    outcome = search_wide(text, end, *program, &from, (Place *)slots);
  }
  if (outcome != GIVE_UP) return outcome;
  return engine_exec(slots, bytecode, text, (int)(from - text) >> is_wide, length, is_wide, context);
}
