// Finds hot functions and has them compiled.
//
// A code object's `heat_or_unit` counts up as it runs, and then becomes the address of its `Unit` or `REFUSED`.
#pragma once

#include "compiling.h"
#include "words.h"

// How compiled code that was given a frame ends. The frame's instruction and stack say where.
typedef enum : uint32_t { FAILED, STOPPED } Outcome;

typedef struct Unit {
  // With no function, `operands` is a frame to go on with, and it returns an `Outcome`. Otherwise they are the
  // arguments of a direct call, and it returns as `rt_call` does.
  uint32_t (*run)(struct Unit *unit, void *operands, Word function);
  uint32_t direct_arity;
  // A word for each code unit, in which an instruction has its constant or its cache.
  uint32_t sites[];
} Unit;

enum : uint32_t {
  // The heap starts above this, after the C stack.
  REFUSED = 1 << 20,
  NO_DIRECT_CALLS = UINT32_MAX,
};

enum {
  // A function is also hot if compiled code or C calls it often.
  CALLS_PER_SAMPLE = 100,
  // A long function has to be hotter: its request takes more fuel, and Cranelift more time.
  CODE_UNITS_THAT_DOUBLE = 700,
};

// Set once a tracer, profiler or `sys.monitoring` may be watching, which only the interpreter reports to.
extern __attribute__((visibility("hidden"))) bool is_monitored;

// Deeper frames are interpreted, since the interpreter's calls take no native stack. It is 0 once `is_monitored` is
// set, so a direct call needs no check of its own for that.
extern __attribute__((visibility("hidden"))) int max_compiled_depth;

static inline Unit *unit_of(const PyCodeObject *code) {
  return code->heat_or_unit > REFUSED ? (Unit *)code->heat_or_unit : NULL;  // NOLINT(performance-no-int-to-ptr)
}

static inline bool may_compile(const Thread *running) {
  return samples_until_hot != COMPILE_NEVER && !is_monitored && running == thread();
}

// Whether any tool watches events in the code.
bool has_monitors(const PyCodeObject *code);

void compile_frame(Frame *frame);

// Adds to the heat of the frame's code, and has that compiled if it is then hot.
static inline void warm(Frame *frame, uint32_t heat) {
  PyCodeObject *code = code_of(frame);
  if (code->heat_or_unit >= REFUSED) return;
  heat += code->heat_or_unit;
  uint32_t heat_per_sample = CALLS_PER_SAMPLE * (1 + (code->ob_size / CODE_UNITS_THAT_DOUBLE));
  if (heat >= REFUSED || heat >= (uint64_t)samples_until_hot * heat_per_sample) {
    compile_frame(frame);
  } else {
    code->heat_or_unit = heat;
  }
}
