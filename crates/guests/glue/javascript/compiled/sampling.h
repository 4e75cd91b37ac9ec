// Decides which functions are compiled.
#pragma once

#include "request.h"

// A sample makes a function as much hotter as this many calls from compiled code.
enum { SAMPLE_HEAT = 64 };
#define NEVER_HOT UINT32_MAX

// Whether a slice has ended since the last sample.
static bool is_sample_due;

// The interpreter looks at its counter at every call and jump.
void on_slice(void) {
  is_sample_due = true;
  realm->interrupt_counter = 0;
}

static void restart_counter(JSContext *context) {
  context->interrupt_counter = is_sample_due || samples_until_hot == 0 ? 0 : JS_INTERRUPT_COUNTER_INIT;
}

static void set_code(JSFunctionBytecode *function, Code *code) {
  function->code = code;
  if (!code) function->heat = NEVER_HOT;
}

ALWAYS_INLINE void add_heat(JSObject *closure, uint32_t heat) {
  JSFunctionBytecode *function = closure->u.func.function_bytecode;
  if (function->code || function->heat == NEVER_HOT) return;
  function->heat += heat;
  // A long function has to be hotter: its request takes more fuel, and Cranelift more time.
  enum { BYTES_THAT_DOUBLE = 512 };
  uint32_t needed = samples_until_hot + (samples_until_hot * function->byte_code_len / BYTES_THAT_DOUBLE);
  if (function->heat / SAMPLE_HEAT >= needed) set_code(function, compile(closure, true));
}

// For when the counter has run out.
NEVER_INLINE static void take_sample(JSObject *closure) {
  if (samples_until_hot != COMPILE_NEVER && (is_sample_due || samples_until_hot == 0)) add_heat(closure, SAMPLE_HEAT);
  is_sample_due = false;
  restart_counter(realm);
}

static void note_wrong_guess(const JSStackFrame *frame) {
  JSObject *closure = JS_VALUE_GET_OBJ(frame->cur_func);
  JSFunctionBytecode *function = function_of(frame);
  // With compiling forced, short tests reach the other code too.
  uint32_t tolerated = samples_until_hot == 0 ? 0 : 20;
  Code *code = function->code;
  if (code && code->guesses && code->wrong_guesses++ == tolerated) set_code(function, compile(closure, false));
}
