// Enters compiled code from C, and hands its frames to the interpreter.
#pragma once

#include "instructions.h"
#include "sampling.h"

// A compiled function sets only the fields of its frame that it needs itself.
static void complete_frame(JSStackFrame *frame) {
  const JSFunctionBytecode *function = function_of(frame);
  frame->var_refs = (JSVarRef **)(frame->var_buf + function->var_count + function->stack_size);
  frame->var_ref_count = function->var_ref_count;
  frame->cur_gc_obj = NULL;
}

EXPORT("rt_open_captures") void rt_open_captures(JSStackFrame *frame) {
  complete_frame(frame);
  for (int index = 0; index < frame->var_ref_count; index++) frame->var_refs[index] = NULL;
}

EXPORT("rt_free_variables") void rt_free_variables(JSStackFrame *frame) {
  const JSFunctionBytecode *function = function_of(frame);
  if (function->var_ref_count != 0) close_var_refs(realm->rt, frame);
  for (int index = 0; index < function->var_count; index++) JS_FreeValue(realm, frame->var_buf[index]);
}

EXPORT("rt_overflow") JSValue rt_overflow(void) { return JS_ThrowStackOverflow(realm); }

// Makes the frame as the interpreter would have it. `place` is the position, then a byte each for the depth of the
// stack and the `Exit`. `borrowed` has a bit for each value on the stack that lacks its own reference.
EXPORT("rt_leave") JSValue rt_leave(JSStackFrame *frame, uint32_t place, uint64_t borrowed) {
  const JSFunctionBytecode *function = function_of(frame);
  JSValue *stack = frame->var_buf + function->var_count;
  JSValue *top = stack + (uint8_t)(place >> 16);
  for (; borrowed; borrowed &= borrowed - 1) js_dup(stack[ctz64(borrowed)]);
  frame->cur_pc = function->byte_code_buf + (uint16_t)place;
  Exit exit = make_iterators(stack, top) ? EXIT_THROWN : place >> 24;
  // Not before the last allocation: the collector takes a coroutine with this set for one that is suspended.
  frame->cur_sp = top;
  return exit_value(exit);
}

// Lets the interpreter finish the call that compiled code has just left with `exit`.
EXPORT("rt_finish_call") NEVER_INLINE JSValue rt_finish_call(Exit exit) {
  // Such a call takes the stack of two, which must not end a recursion early.
  enum { DEEPEST_NESTING = 16 };
  static int nesting;
  if (exit == EXIT_FAILED) return JS_EXCEPTION;
  JSRuntime *runtime = realm->rt;
  Frame *frame = (Frame *)runtime->current_stack_frame;
  JSStackFrame *base = &frame->base;
  complete_frame(base);
  if (exit == EXIT_WRONG_GUESS) note_wrong_guess(base);
  if (++nesting > DEEPEST_NESTING) set_code(function_of(base), NULL);
  JSValue result = interpret(realm, base->cur_func, frame->this_value, new_target_of(frame), base->arg_count,
                             base->arg_buf, exit == EXIT_THROWN ? CALL_FLAG_UNWIND : CALL_FLAG_RESUME);
  nesting--;
  runtime->stack_limit = (uintptr_t)frame + FRAME_MARGIN;
  return result;
}

ALWAYS_INLINE void *free_frame_space(const JSRuntime *runtime) {
  return (void *)(runtime->stack_limit - FRAME_MARGIN);  // NOLINT(performance-no-int-to-ptr)
}

ALWAYS_INLINE JSValue run_code(JSStackFrame *frame, Code *code, JSValue *arguments, uint32_t entry) {
  JSRuntime *runtime = code->runtime;
  uintptr_t outer = runtime->c_stack_pointer;
  runtime->c_stack_pointer = js_get_stack_pointer();
  JSValue result = code->run(frame, code, arguments, entry);
  runtime->c_stack_pointer = outer;
  return result;
}

// The callee uses `arguments` in place, so there must be one for each of its parameters.
ALWAYS_INLINE JSValue call_in_place(Code *code, JSValueConst callee, JSValueConst self, JSValueConst new_target,
                                    int count, JSValue *arguments) {
  Frame *frame = free_frame_space(code->runtime);
  frame->base.cur_func = callee;
  frame->base.arg_buf = arguments;
  frame->base.arg_count = count;
  frame->base.is_constructor = !JS_IsUndefined(new_target);
  frame->this_value = self;
  frame->new_target = new_target;
  JSValue result = run_code(&frame->base, code, arguments, 0);
  return unlikely(JS_IsException(result)) ? rt_finish_call(JS_VALUE_GET_INT(result)) : result;
}

NEVER_INLINE static JSValue call_with_copies(JSValueConst callee, JSValueConst self, JSValueConst new_target, int count,
                                             JSValueConst *arguments) {
  JSRuntime *runtime = realm->rt;
  const JSFunctionBytecode *function = JS_VALUE_GET_OBJ(callee)->u.func.function_bytecode;
  int length = max_int(count, function->arg_count);
  if (js_check_stack_overflow(runtime, length * sizeof(JSValue))) return JS_ThrowStackOverflow(realm);
  JSValue *copies = free_frame_space(runtime);
  runtime->stack_limit += length * sizeof(JSValue);
  for (int index = 0; index < length; index++) copies[index] = index < count ? js_dup(arguments[index]) : JS_UNDEFINED;
  JSValue result = call_in_place(function->code, callee, self, new_target, count, copies);
  for (int index = 0; index < length; index++) JS_FreeValue(realm, copies[index]);
  runtime->stack_limit -= length * sizeof(JSValue);
  return result;
}

// As `js_call_c_function`, which it spares the commonest calls.
NEVER_INLINE static JSValue call_builtin(JSValueConst callee, JSValueConst self, int count, JSValueConst *arguments) {
  const JSObject *builtin = JS_VALUE_GET_OBJ(callee);
  JSRuntime *runtime = realm->rt;
  JSStackFrame frame;
  if (unlikely((uintptr_t)&frame < runtime->stack_limit)) return JS_ThrowStackOverflow(realm);
  frame.prev_frame = runtime->current_stack_frame;
  frame.cur_func = callee;
  frame.is_strict_mode = frame.is_constructor = false;
  runtime->current_stack_frame = &frame;
  JSCFunctionType function = builtin->u.cfunc.c_function;
  JSValue result = builtin->u.cfunc.cproto == JS_CFUNC_generic
                       ? function.generic(realm, self, count, arguments)
                       : function.generic_magic(realm, self, count, arguments, builtin->u.cfunc.magic);
  runtime->current_stack_frame = frame.prev_frame;
  return result;
}

ALWAYS_INLINE JSValue call_c_function(JSValueConst callee, JSValueConst self, int count, JSValueConst *arguments,
                                      int flags) {
  const JSObject *builtin = JS_VALUE_GET_OBJ(callee);
  bool is_generic = builtin->u.cfunc.cproto == JS_CFUNC_generic || builtin->u.cfunc.cproto == JS_CFUNC_generic_magic;
  if (is_generic && count >= builtin->u.cfunc.length && !(flags & JS_CALL_FLAG_CONSTRUCTOR)) {
    return call_builtin(callee, self, count, arguments);
  }
  return js_call_c_function(realm, callee, self, count, arguments, flags);
}

// Every call that does not come straight from compiled code.
NEVER_INLINE static JSValue JS_CallInternal(JSContext *ctx, JSValueConst func_obj, JSValueConst this_obj,
                                            JSValueConst new_target, int argc, JSValueConst *argv, int flags) {
  // Beyond this, copies of the arguments would take much more of the stack than the interpreter does.
  enum { MOST_ARGUMENTS = 255 };
  JSObject *callee = JS_IsObject(func_obj) ? JS_VALUE_GET_OBJ(func_obj) : NULL;
  if (callee && callee->class_id == JS_CLASS_BYTECODE_FUNCTION) {
    JSFunctionBytecode *function = callee->u.func.function_bytecode;
    // Linking calls the body of a module as a plain function, though it is a coroutine.
    if (unlikely(ctx->interrupt_counter <= 0) && function->func_kind == JS_FUNC_NORMAL) take_sample(callee);
    Code *code = function->code;
    if (code && samples_until_hot != COMPILE_NEVER && argc <= MOST_ARGUMENTS) {
      bool needs_copies = argc < function->arg_count || (code->writes_arguments && (flags & JS_CALL_FLAG_COPY_ARGV));
      if (needs_copies) return call_with_copies(func_obj, this_obj, new_target, argc, argv);
      return call_in_place(code, func_obj, this_obj, new_target, argc, argv);
    }
  } else if (callee && callee->class_id == JS_CLASS_C_FUNCTION) {
    return call_c_function(func_obj, this_obj, argc, argv, flags);
  }
  return interpret(ctx, func_obj, this_obj, new_target, argc, argv, flags);
}

ALWAYS_INLINE bool may_enter(const JSFunctionBytecode *function, const uint8_t *pc) {
  return function->code && !function->code->is_declined[pc - function->byte_code_buf];
}

// Goes on in compiled code if that has a loop at `pc`. Unless it gives `EXIT_NO_ENTRY`, the frame says where that left.
NEVER_INLINE static Exit enter_loop(JSFunctionBytecode *function, JSStackFrame *frame, uint8_t *pc) {
  if (realm->interrupt_counter <= 0) {
    // Now and then a loop notes where it is, so that a run that is stopped in it has the right line.
    frame->cur_pc = pc + 1;
    take_sample(JS_VALUE_GET_OBJ(frame->cur_func));
  }
  if (!may_enter(function, pc) || samples_until_hot == COMPILE_NEVER) return EXIT_NO_ENTRY;
  Code *code = function->code;
  uint32_t position = pc - function->byte_code_buf;
  Exit exit = JS_VALUE_GET_INT(run_code(frame, code, frame->arg_buf, position + 1));
  if (exit == EXIT_NO_ENTRY) code->is_declined[position] = true;
  if (exit == EXIT_WRONG_GUESS || exit == EXIT_WRONG_ENTRY) note_wrong_guess(frame);
  return exit == EXIT_WRONG_ENTRY ? EXIT_NO_ENTRY : exit;
}

// Tells whether there is an exception.
ALWAYS_INLINE bool after_jump(JSContext *context, JSFunctionBytecode *function, JSStackFrame *frame, uint8_t **pc,
                              JSValue **top) {
  if (likely(--context->interrupt_counter > 0 && !may_enter(function, *pc))) return false;
  Exit exit = enter_loop(function, frame, *pc);
  if (exit == EXIT_NO_ENTRY) return false;
  *pc = frame->cur_pc;
  *top = frame->cur_sp;
  frame->cur_sp = NULL;
  return exit == EXIT_THROWN;
}
