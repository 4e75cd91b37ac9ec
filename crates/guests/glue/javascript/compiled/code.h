// The data that compiled code shares with its runtime. `crates/compiler/src/javascript` describes the design.
#pragma once

#include "../runtime/objects.h"
#include "compiling.h"

// The built-ins that compiled code knows by name, after the variable of `find_builtins` that has each.
// clang-format off
#define BUILTINS(X) \
  X(global, Math) X(math, min) X(math, max) X(math, abs) X(math, floor) X(math, ceil) X(math, trunc) X(math, sqrt) \
  X(math, imul) X(math, pow) X(math, round) X(math, sin) X(math, cos) X(math, exp) X(math, log) \
  X(arrays, push) X(arrays, values) X(iterators, next) X(strings, charCodeAt)
// clang-format on
#define BUILTIN_INDEX(owner, name) BUILTIN_##name,
enum { BUILTINS(BUILTIN_INDEX) BUILTIN_COUNT };

// What one instruction remembers: a constant, or where it last found a property.
typedef struct Site {
  // For an object with this shape, the value is at `(object->prop & own_mask) + offset`.
  uint32_t shape_id;
  uintptr_t own_mask;
  uintptr_t offset;
  // A shape for which the instruction has another short way: adding the property, or the length of a typed array.
  uint32_t other_shape_id;
  union {
    JSValue constant;
    struct {
      // Of a global or a method of strings. Until it is known, this points to `JS_UNINITIALIZED`.
      const JSValue *address;
      // For a private field, its symbol. Where objects are made, how many properties they will have.
      uintptr_t detail;
    };
  };
  JSAtom name;
  uint32_t misses;
  // Links the sites that rely on prototypes or globals staying as they are.
  struct Site *next_inheriting;
} Site;

// The frame of a call that compiled code has begun. Its variables, stack and variable references follow.
typedef struct {
  JSStackFrame base;
  JSValue this_value;
  JSValue new_target;  // Set only if `base.is_constructor` is.
} Frame;

typedef struct Code Code;

// `entry` is 0 for a new `Frame`, or else one more than the position at which to go on in the interpreter's frame.
typedef JSValue Run(JSStackFrame *frame, Code *code, JSValue *arguments, uint32_t entry);

// It lasts until the run ends, as the Wasm function does.
struct Code {
  Run *run;
  // Compiled code calls it directly if it has at least this many arguments.
  uint32_t direct_arguments;
  JSRuntime *runtime;
  uint8_t *bytecode;
  const JSValue *characters;
  bool writes_arguments;
  bool guesses;
  uint32_t wrong_guesses;
  // For each position in the bytecode, whether entering there has been declined.
  bool *is_declined;
  JSValue builtins[BUILTIN_COUNT];
  Site sites[];
};

// Why compiled code has not finished a call. It returns this in a value with the tag of an exception.
typedef enum {
  EXIT_FAILED,  // The frame is gone, and this is `JS_EXCEPTION` itself.
  EXIT_THROWN,
  EXIT_UNSUPPORTED,
  EXIT_WRONG_GUESS,
  EXIT_NO_ENTRY,
  EXIT_WRONG_ENTRY,
} Exit;

// Compiled code cannot move the C stack pointer. So its frames grow from the other end of the C stack, and push the
// stack limit ahead of them by this much, which is left for the C functions that make no check.
enum { FRAME_MARGIN = 63 << 10 };

// The runtime has one context.
static JSContext *realm;
static JSValue builtins[BUILTIN_COUNT];
static JSAtom builtin_names[BUILTIN_COUNT];
// What a call takes of the stack besides its values. It is as in the interpreter, so recursion goes about as deep.
static uint32_t frame_overhead;

ALWAYS_INLINE JSFunctionBytecode *function_of(const JSStackFrame *frame) {
  return JS_VALUE_GET_OBJ(frame->cur_func)->u.func.function_bytecode;
}

ALWAYS_INLINE JSValue exit_value(Exit exit) { return JS_MKVAL(JS_TAG_EXCEPTION, exit); }

static void find_builtins(JSContext *context) {
  JSValue global = context->global_obj;
  JSValue math = JS_GetProperty(context, global, JS_ATOM_Math);
  JSValue arrays = context->class_proto[JS_CLASS_ARRAY];
  JSValue iterators = context->class_proto[JS_CLASS_ARRAY_ITERATOR];
  JSValue strings = context->class_proto[JS_CLASS_STRING];
#define FIND_BUILTIN(owner, name)                             \
  builtin_names[BUILTIN_##name] = JS_NewAtom(context, #name); \
  builtins[BUILTIN_##name] = JS_GetProperty(context, owner, builtin_names[BUILTIN_##name]);
  BUILTINS(FIND_BUILTIN)
}
