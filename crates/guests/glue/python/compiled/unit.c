// Makes and frees the `Unit` of a code object.

#include "unit.h"

#include <stdlib.h>
#include <string.h>

#include "api.h"
#include "instructions.h"
#include "request.h"

int update_instrumentation(PyCodeObject *code, void *interpreter) SYMBOL("_Py_Instrument");

// A longer function would be refused.
enum { MAX_CODE_UNITS = 8000 };

bool is_monitored;
int max_compiled_depth = 1000;

static bool has_any_tool(const uint8_t *events, size_t count) {
  uint8_t tools = 0;
  PLAIN_LOOP for (size_t index = 0; index < count; index++) tools |= events[index];
  return tools != 0;
}

bool has_monitors(const PyCodeObject *code) {
  return has_any_tool(python_runtime + GLOBAL_MONITORS_OFFSET, GLOBAL_EVENT_COUNT) ||
         (code->co_monitoring && has_any_tool(code->co_monitoring, LOCAL_EVENT_COUNT));
}

// The body of a module or class runs once, so only its loops can pay.
static bool is_worth_compiling(const PyCodeObject *code, const CodeUnit *bytecode) {
  if (code->co_flags & CO_OPTIMIZED) return true;
  FOR_EACH_INSTRUCTION(instruction, code, bytecode) {
    if (instruction.opcode == JUMP_BACKWARD) return true;
  }
  return false;
}

// Fills the sites of constants, and makes the interpreter offer its frames where functions and loops start.
static void prepare_instructions(PyCodeObject *code, const CodeUnit *bytecode, Unit *unit) {
  enum { AFTER_AWAIT_OR_YIELD_FROM = 2 };
  PyObject *const *common_constants = (PyObject *const *)(python_runtime + COMMON_CONSTANTS_OFFSET);
  FOR_EACH_INSTRUCTION(instruction, code, bytecode) {
    uint8_t *opcode = &code->co_code_adaptive[instruction.offset].opcode;
    uint32_t *site = &unit->sites[instruction.offset];
    switch (instruction.opcode) {
      case LOAD_CONST:
        *site = borrowed(code->co_consts->ob_item[instruction.argument]);
        break;
      case LOAD_COMMON_CONSTANT:
        *site = borrowed(common_constants[instruction.argument]);
        break;
      case RESUME:
        if (!(instruction.argument & AFTER_AWAIT_OR_YIELD_FROM)) *opcode = INSTRUMENTED_RESUME;
        break;
      case JUMP_BACKWARD:
        *opcode = INSTRUMENTED_JUMP_BACKWARD;
        break;
      default:
        break;
    }
  }
}

static uint32_t direct_arity(const PyCodeObject *code) {
  int unsuited = CO_VARARGS | CO_VARKEYWORDS | CO_GENERATOR | CO_COROUTINE | CO_ASYNC_GENERATOR;
  bool is_plain = (code->co_flags & (CO_OPTIMIZED | unsuited)) == CO_OPTIMIZED && !code->co_kwonlyargcount;
  return is_plain ? (uint32_t)code->co_argcount : NO_DIRECT_CALLS;
}

static Unit *new_unit(Frame *frame, const CodeUnit *bytecode) {
  PyCodeObject *code = code_of(frame);
  void *run = is_worth_compiling(code, bytecode) ? request_code(frame, bytecode, direct_arity(code)) : NULL;
  if (!run) return NULL;
  size_t site_bytes = code->ob_size * sizeof(uint32_t);
  Unit *unit = malloc(sizeof(Unit) + site_bytes);
  unit->run = run;
  unit->direct_arity = direct_arity(code);
  // No type or dict has a version with all bits set, so every cache starts by missing.
  memset(unit->sites, UINT8_MAX, site_bytes);
  prepare_instructions(code, bytecode, unit);
  return unit;
}

void compile_frame(Frame *frame) {
  PyCodeObject *code = code_of(frame);
  code->heat_or_unit = REFUSED;
  if (code->ob_size > MAX_CODE_UNITS || has_monitors(code)) return;
  // This removes what is left of any earlier monitoring.
  update_instrumentation(code, thread()->interp);
  PyObject *bytecode = PyCode_GetCode(code);
  Unit *unit = new_unit(frame, (const CodeUnit *)((PyBytesObject *)bytecode)->ob_sval);
  if (unit) code->heat_or_unit = (uintptr_t)unit;
  Py_DECREF(bytecode);
}

void original_code_dealloc(PyCodeObject *code);

EXPORT("code_dealloc") void free_code(PyCodeObject *code) {
  free(unit_of(code));
  code->heat_or_unit = 0;
  original_code_dealloc(code);
}

int original_func_set_code(PyFunctionObject *function, PyObject *code, void *context);

// The frame of a direct call borrows its code from its function, so it needs a reference before that changes.
EXPORT("func_set_code") int set_function_code(PyFunctionObject *function, PyObject *code, void *context) {
  for (Frame *frame = current_frame(); frame; frame = frame->previous) {
    if (code_of(frame) != function->func_code || is_counted(frame->f_executable)) continue;
    frame->f_executable = owned(frame->f_executable);
    // Compiled code leaves a frame with an object for CPython to pop, which releases that reference.
    if (!frame->frame_obj) make_frame_object(frame);
  }
  return original_func_set_code(function, code, context);
}
