// The runtime of compiled functions. This comes after `quickjs.c`.
#pragma once

#include "calls.h"
#include "operators.h"
#include "properties.h"

static JSValue read_stack_pointer([[maybe_unused]] JSContext *context, [[maybe_unused]] JSValueConst self,
                                  [[maybe_unused]] int count, [[maybe_unused]] JSValueConst *arguments) {
  return js_uint32(js_get_stack_pointer());
}

// Only the C compiler knows the size of the interpreter's own frame.
static uint32_t measure_interpreter_frame(JSContext *context) {
  JSValue probe = JS_NewCFunction(context, read_stack_pointer, "", 0);
  JSValue without = js_call_c_function(context, probe, JS_UNDEFINED, 0, NULL, 0);
  JSValue within = interpret(context, probe, JS_UNDEFINED, JS_UNDEFINED, 0, NULL, 0);
  JS_FreeValue(context, probe);
  return JS_VALUE_GET_INT(without) - JS_VALUE_GET_INT(within);
}

void prepare_compiling(JSContext *context) {
  realm = context;
  find_builtins(context);
  frame_overhead = max_uint32(measure_interpreter_frame(context), sizeof(Frame));
  // Sites mark the prototypes that they rely on. On these two, QuickJS gives the mark a meaning of its own.
  JS_VALUE_GET_OBJ(context->class_proto[JS_CLASS_ARRAY])->is_prototype = true;
  JS_VALUE_GET_OBJ(context->class_proto[JS_CLASS_OBJECT])->is_prototype = true;
}
