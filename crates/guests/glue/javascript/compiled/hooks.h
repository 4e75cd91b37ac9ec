// What the patches in `build/quickjs_compiled.rs` make QuickJS call. This comes before `quickjs.c`.
#pragma once

#include "quickjs.h"

struct JSFunctionBytecode;
struct JSStackFrame;

// With one of these as its flags, the interpreter takes over the frame that compiled code has left.
enum { CALL_FLAG_RESUME = 1 << 8, CALL_FLAG_UNWIND = 1 << 9 };

static void forget_inherited(void);
static void before_reshaping(JSObject *object);
static void restart_counter(JSContext *context);
static inline void note_indexed(struct JSFunctionBytecode *function, JSValueConst target);
static inline bool after_jump(JSContext *context, struct JSFunctionBytecode *function, struct JSStackFrame *frame,
                              uint8_t **pc, JSValue **top);
