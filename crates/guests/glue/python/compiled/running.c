// The interpreter offers a frame at each `RESUME` and `JUMP_BACKWARD` of compiled code, which have been turned into
// the forms that `sys.monitoring` uses. It then goes on from the instruction and stack that it finds in the frame.

#include "running.h"

#include "api.h"
#include "unwinding.h"

// A bit of the eval breaker that CPython uses only when it is built without the GIL.
enum { SAMPLE_DUE = 1 << 6 };

PyObject *interpret_frame(Thread *running, Frame *frame, int throws) SYMBOL("original__PyEval_EvalFrameDefault");
int handle_pending(Thread *running) SYMBOL("original__Py_HandlePending");
int report_event(Thread *running, int event, Frame *frame, CodeUnit *instruction)
    SYMBOL("original__Py_call_instrumentation");
CodeUnit *report_jump(CodeUnit *instruction, Thread *running, int event, Frame *frame, CodeUnit *source,
                      CodeUnit *target) SYMBOL("original__Py_call_instrumentation_jump");
int original_force_instrument_lock_held(PyCodeObject *code, void *interpreter);

PyObject *original_gen_iternext(PyGenObject *generator);
int stop_iteration_with(PyObject *value) SYMBOL("_PyGen_SetStopIterationValue");

HeldCall held_call;

void on_slice(void) { thread()->eval_breaker |= SAMPLE_DUE; }

// When everything is to be compiled, the interpreter takes a sample wherever it can.
static void sample_at_once_if_forced(void) {
  if (samples_until_hot == 0) on_slice();
}

EXPORT("_Py_HandlePending") int sample_and_handle_pending(Thread *running) {
  if (running->eval_breaker & SAMPLE_DUE) {
    running->eval_breaker &= ~SAMPLE_DUE;
    if (may_compile(running)) {
      warm(running->current_frame, CALLS_PER_SAMPLE);
      sample_at_once_if_forced();
    }
  }
  return running->eval_breaker & PENDING_EVENTS & ~SAMPLE_DUE ? handle_pending(running) : 0;
}

EXPORT("rt_handle_events") bool handle_events(void) {
  thread()->eval_breaker &= ~SAMPLE_DUE;
  return !(thread()->eval_breaker & PENDING_EVENTS) || handle_pending(thread()) == 0;
}

// CPython calls it for the running code when monitoring changes, and for any other when that next runs.
EXPORT("force_instrument_lock_held") int instrument(PyCodeObject *code, void *interpreter) {
  if (samples_until_hot != COMPILE_NEVER && has_monitors(code)) {
    is_monitored = true;
    max_compiled_depth = 0;
  }
  return original_force_instrument_lock_held(code, interpreter);
}

// Makes the frame ready to go on. Gives false if an exception leaves it instead.
static bool recover(Frame *frame) {
  Word result = take_held_result();
  if (result == FAILURE) return unwind(frame);
  *frame->stackpointer++ = result;
  frame->instr_ptr += held_call.instruction_length;
  return true;
}

static Unit *unit_to_enter(const Thread *running, const Frame *frame) {
  Unit *unit = unit_of(code_of(frame));
  return unit && may_compile(running) && has_room() ? unit : NULL;
}

// Runs the interpreter's current frame as far as compiled code can, and gives the instruction to go on with.
static CodeUnit *run_offered(Unit *unit, Frame *frame) {
  // Outside the code, no handler covers it.
  static CodeUnit reraise = {RERAISE, 1};
  bool goes_on = unit->run(unit, frame, 0) == STOPPED || recover(frame);
  sample_at_once_if_forced();
  if (goes_on) return frame->instr_ptr;
  push_exception(frame, true);
  return &reraise;
}

EXPORT("_Py_call_instrumentation") int on_resume(Thread *running, int event, Frame *frame, CodeUnit *instruction) {
  Unit *unit = unit_to_enter(running, frame);
  if (!unit) return code_of(frame)->co_monitoring ? report_event(running, event, frame, instruction) : 0;
  frame->instr_ptr = run_offered(unit, frame);
  return 0;
}

EXPORT("_Py_call_instrumentation_jump")
CodeUnit *on_jump(CodeUnit *instruction, Thread *running, int event, Frame *frame, CodeUnit *source, CodeUnit *target) {
  Unit *unit = unit_to_enter(running, frame);
  if (!unit)
    return code_of(frame)->co_monitoring ? report_jump(instruction, running, event, frame, source, target) : target;
  frame->instr_ptr = target;
  CodeUnit *next = run_offered(unit, frame);
  // Compiled code cannot start at this loop, such as one that only a handler leads to. Each offer would waste fuel.
  if (next == target && !is_monitored) instruction->opcode = JUMP_BACKWARD;
  return next;
}

static PyObject *suspend(Frame *frame) {
  PyGenObject *generator = (PyGenObject *)frame - 1;
  generator->gi_frame_state = (int8_t)(FRAME_SUSPENDED + frame->instr_ptr->argument);
  thread()->exc_info = generator->gi_exc_state.previous_item;
  generator->gi_exc_state.previous_item = NULL;
  frame->instr_ptr++;
  frame->previous = NULL;
  return take(*--frame->stackpointer);
}

// Ends the current frame, which no interpreter is running, after its compiled code has.
[[gnu::always_inline]] static inline PyObject *finish(Frame *frame, Outcome outcome) {
  bool goes_on = outcome == STOPPED || recover(frame);
  thread()->py_recursion_remaining++;
  thread()->current_frame = frame->previous;
  PyObject *result = NULL;
  if (goes_on) {
    if (frame->instr_ptr->opcode == YIELD_VALUE) return suspend(frame);
    if (frame->instr_ptr->opcode != RETURN_VALUE) {
      sample_at_once_if_forced();
      return interpret_frame(thread(), frame, false);
    }
    result = take(*--frame->stackpointer);
  }
  pop_frame(thread(), frame);
  return result;
}

EXPORT("rt_finish_frame") Word finish_direct_call(Frame *frame, Outcome outcome) {
  return deliver(word_or_failure(finish(frame, outcome)), CALL_LENGTH);
}

[[gnu::always_inline]] static inline PyObject *run_compiled(Unit *unit, Frame *frame) {
  frame->previous = current_frame();
  thread()->current_frame = frame;
  thread()->py_recursion_remaining--;
  return finish(frame, unit->run(unit, frame, 0));
}

EXPORT("_PyEval_EvalFrameDefault") PyObject *evaluate(Thread *running, Frame *frame, int throws) {
  if (!may_compile(running) || throws) return interpret_frame(running, frame, throws);
  warm(frame, 1);
  Unit *unit = unit_of(code_of(frame));
  if (!unit || !has_room()) {
    sample_at_once_if_forced();
    return interpret_frame(running, frame, false);
  }
  return run_compiled(unit, frame);
}

// Resumes a compiled generator without the layers that `send` and `throw` need.
EXPORT("gen_iternext") PyObject *next_generated(PyGenObject *generator) {
  Frame *frame = (Frame *)(generator + 1);
  Unit *unit = generator->gi_frame_state == FRAME_SUSPENDED ? unit_to_enter(thread(), frame) : NULL;
  if (!unit) return original_gen_iternext(generator);
  *frame->stackpointer++ = borrowed(&none_object);
  generator->gi_frame_state = FRAME_EXECUTING;
  generator->gi_exc_state.previous_item = thread()->exc_info;
  thread()->exc_info = &generator->gi_exc_state;
  PyObject *result = run_compiled(unit, frame);
  if (!result || generator->gi_frame_state < FRAME_EXECUTING) return result;
  if (result != &none_object) stop_iteration_with(result);
  Py_DECREF(result);
  return NULL;
}
