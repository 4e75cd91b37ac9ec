// How CPython 3.14.0 lays out code, frames and its thread, with its own names for their fields.
#pragma once

#include "../interpreter_state.h"

// A `_PyStackRef`: the address of an object, with `UNCOUNTED` set if it has no reference to release. That is always so
// for an immortal object.
typedef uint32_t Word;

enum : Word {
  UNCOUNTED = 1,
  NULL_WORD = UNCOUNTED,
  // CPython marks the offset of an instruction with these bits.
  TAGGED_INTEGER = 3,
};

typedef struct {
  uint8_t opcode;
  uint8_t argument;
} CodeUnit;

enum Opcode {
  CACHE = 0,
  GET_ITER = 16,
  RETURN_VALUE = 35,
  BINARY_OP = 44,
  EXTENDED_ARG = 69,
  JUMP_BACKWARD = 75,
  LOAD_ATTR = 80,
  LOAD_COMMON_CONSTANT = 81,
  LOAD_CONST = 82,
  LOAD_GLOBAL = 92,
  RERAISE = 105,
  STORE_FAST = 112,
  STORE_FAST_LOAD_FAST = 113,
  YIELD_VALUE = 120,
  RESUME = 128,
  BINARY_OP_ADD_FLOAT = 129,
  BINARY_OP_MULTIPLY_FLOAT = 133,
  BINARY_OP_SUBSCR_STR_INT = 139,
  BINARY_OP_SUBSCR_TUPLE_INT = 140,
  BINARY_OP_SUBTRACT_FLOAT = 141,
  COMPARE_OP_FLOAT = 166,
  COMPARE_OP_STR = 168,
  INSTRUMENTED_RESUME = 245,
  INSTRUMENTED_JUMP_BACKWARD = 253,
};

enum {
  CO_OPTIMIZED = 1,
  CO_VARARGS = 4,
  CO_VARKEYWORDS = 8,
  CO_GENERATOR = 0x20,
  CO_COROUTINE = 0x80,
  CO_ASYNC_GENERATOR = 0x200,
};

// For each event of `sys.monitoring`, a bit for each tool that watches it.
enum { LOCAL_EVENT_COUNT = 11, GLOBAL_EVENT_COUNT = 16 };

typedef struct {
  PyObject ob_base;
  // In code units.
  Py_ssize_t ob_size;
  PyTupleObject *co_consts, *co_names;
  PyBytesObject *co_exceptiontable;
  int co_flags, co_argcount, co_posonlyargcount, co_kwonlyargcount, co_stacksize, co_firstlineno;
  int co_nlocalsplus, co_framesize, co_nlocals, co_ncellvars, co_nfreevars;
  uint32_t co_version;
  PyObject *co_localsplusnames, *co_localspluskinds, *co_filename, *co_name, *co_qualname, *co_linetable;
  PyObject *co_weakreflist;
  // This is `co_executors`, which starts as 0 and only CPython's own JIT would use. See `unit.h`.
  uintptr_t heat_or_unit;
  void *co_cached;
  uintptr_t co_instrumentation_version;
  // It starts with the tools that watch this code's own events.
  uint8_t *co_monitoring;
  Py_ssize_t co_unique_id;
  int co_firsttraceable;
  void *co_extra;
  CodeUnit co_code_adaptive[];
} PyCodeObject;

typedef PyObject *(*Vectorcall)(PyObject *callable, PyObject *const *arguments, size_t count, PyObject *names);

typedef struct {
  PyObject ob_base;
  PyObject *func_globals, *func_builtins, *func_name, *func_qualname;
  PyCodeObject *func_code;
  PyTupleObject *func_defaults;
  PyObject *func_kwdefaults;
  PyTupleObject *func_closure;
  PyObject *func_doc, *func_dict, *func_weakreflist, *func_module, *func_annotations, *func_annotate, *func_typeparams;
  Vectorcall vectorcall;
} PyFunctionObject;

enum { FRAME_OWNED_BY_GENERATOR = 1 };

typedef struct Frame {
  Word f_executable;
  struct Frame *previous;
  Word f_funcobj;
  PyObject *f_globals, *f_builtins, *f_locals, *frame_obj;
  CodeUnit *instr_ptr;
  Word *stackpointer;
  uint16_t return_offset;
  uint8_t owner, visited;
  // The variables, and then the operand stack.
  Word localsplus[];
} Frame;

typedef struct HandledException {
  PyObject *exc_value;
  struct HandledException *previous_item;
} HandledException;

enum { FRAME_SUSPENDED = -2, FRAME_EXECUTING = 0 };

// Also a coroutine or an asynchronous generator. Its frame follows it.
typedef struct {
  PyObject ob_base;
  PyObject *gi_weakreflist, *gi_name, *gi_qualname;
  HandledException gi_exc_state;
  PyObject *gi_origin_or_finalizer;
  int8_t gi_hooks_inited, gi_closed, gi_running_async, gi_frame_state;
} PyGenObject;

// The low byte of `eval_breaker` has a bit for each kind of pending event.
enum { PENDING_EVENTS = 0xff };

typedef struct {
  void *prev, *next, *interp;
  uintptr_t eval_breaker;
  int status, holds_gil, whence, state;
  int py_recursion_remaining, py_recursion_limit, recursion_headroom, tracing, what_event;
  Frame *current_frame;
  void *c_profilefunc, *c_tracefunc, *c_profileobj, *c_traceobj;
  PyObject *current_exception;
  HandledException *exc_info;
  uint8_t from_dict_to_datastack_chunk[68];
  Word *datastack_top, *datastack_limit;
  uint8_t from_exc_state_to_c_stack_top[556];
  uintptr_t c_stack_soft_limit;
} Thread;

// Offsets in `_PyRuntime`.
enum {
  BUILTINS_OFFSET = INTERPRETER_OFFSET + 3888,
  COMMON_CONSTANTS_OFFSET = INTERPRETER_OFFSET + 113812,
  GLOBAL_MONITORS_OFFSET = INTERPRETER_OFFSET + 113864,
  MAIN_THREAD_OFFSET = INTERPRETER_OFFSET + 114720,
};

static inline Thread *thread(void) { return (Thread *)(python_runtime + MAIN_THREAD_OFFSET); }

static inline PyObject *builtins(void) { return *(PyObject **)(python_runtime + BUILTINS_OFFSET); }

static inline PyObject *object_of(Word word) {
  return (PyObject *)(uintptr_t)(word & ~UNCOUNTED);  // NOLINT(performance-no-int-to-ptr)
}

static inline PyCodeObject *code_of(const Frame *frame) { return (PyCodeObject *)object_of(frame->f_executable); }

static inline Word *stack_base(Frame *frame) { return frame->localsplus + code_of(frame)->co_nlocalsplus; }

static inline Frame *current_frame(void) { return thread()->current_frame; }

// An entry of the running code's `co_names`.
static inline PyObject *name_at(uint32_t index) { return code_of(current_frame())->co_names->ob_item[index]; }
