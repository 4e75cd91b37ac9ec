// Passes frames between the interpreter and compiled code.
#pragma once

#include "unit.h"

// The result of a call during which monitoring began. The call seems to fail, so that its frame leaves compiled code.
typedef struct {
  Word result;
  // In code units.
  uint32_t instruction_length;
} HeldCall;

extern __attribute__((visibility("hidden"))) HeldCall held_call;

enum { CALL_LENGTH = 4, UNPACKING_CALL_LENGTH = 1 };

// Ends a call that compiled code has made.
static inline Word deliver(Word result, uint32_t instruction_length) {
  if (LIKELY(!is_monitored) || result == FAILURE) return result;
  held_call = (HeldCall){result, instruction_length};
  return FAILURE;
}

// Undoes `deliver`. Gives `FAILURE` after a real one.
static inline Word take_held_result(void) {
  Word result = held_call.result;
  held_call.result = FAILURE;
  return result;
}

// Whether one more frame may run as compiled code.
static inline bool has_room(void) {
  const Thread *state = thread();
  return state->py_recursion_remaining > 0 &&
         state->py_recursion_limit - state->py_recursion_remaining < max_compiled_depth &&
         (uintptr_t)__builtin_frame_address(0) > state->c_stack_soft_limit;
}

// Runs a frame that is not yet the current one until it returns or yields. It replaces `_PyEval_EvalFrameDefault`.
PyObject *evaluate(Thread *running, Frame *frame, int throws);

// Runs the collector and signal handlers that are due.
bool handle_events(void);
