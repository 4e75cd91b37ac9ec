#include "run.h"

#include <string.h>

#include "abi.h"
#include "engine.h"

enum {
  // A function with more is called by the runtime.
  MOST_PARAMETERS = 32,
  // Longer arguments take less fuel when the host has encoded them.
  LONGEST_PARSED_ARGUMENTS = 512,
};

static struct {
  bool is_made;
  JSValue entry;
  JSValue ticks;
  JSPropertyEnum *parameters;
  uint32_t count;
} plan;

JSValue read_arguments(JSContext *context, JSValueConst revive) {
  size_t length = abi_call_with_number(OP_INPUT, 0);
  if (length > LONGEST_PARSED_ARGUMENTS) length = abi_call_with_number(OP_ARGUMENTS, 0);
  char *text = js_malloc(context, length + 1);
  if (!text) return JS_EXCEPTION;
  abi_receive(text);
  text[length] = '\0';
  JSValue named = parse_utf8_json(context, text, length);
  if (text[0] == '[' && !JS_IsException(named)) {
    JSValue constants = named;
    named = build_arguments(context, constants);
    JS_FreeValue(context, constants);
  }
  // The key is `BYTES_KEY` of `js/core/values.js`.
  bool holds_bytes = !JS_IsUndefined(revive) && !JS_IsException(named) && strstr(text, "$bytes");
  js_free(context, text);
  if (!holds_bytes) return named;
  JSValue revived = JS_Call(context, revive, JS_UNDEFINED, 1, &named);
  JS_FreeValue(context, named);
  return revived;
}

void plan_run(JSContext *context, JSValueConst entry, JSValueConst sample, JSValueConst ticks) {
  size_t length = 0;
  const char *text = JS_ToCStringLen(context, &length, sample);
  // This also teaches the parser the keys.
  JSValue named = parse_utf8_json(context, text, length);
  JS_FreeCString(context, text);
  int status = JS_GetOwnPropertyNames(context, &plan.parameters, &plan.count, named, JS_GPN_STRING_MASK);
  JS_FreeValue(context, named);
  plan.is_made = status == 0 && plan.count <= MOST_PARAMETERS;
  plan.entry = JS_DupValue(context, entry);
  plan.ticks = JS_DupValue(context, ticks);
}

bool has_plan(void) { return plan.is_made; }

// It frees nothing, since the sandbox is about to be dropped.
JSValue call_as_planned(JSContext *context) {
  JSValue named = read_arguments(context, JS_UNDEFINED);
  if (JS_IsException(named)) return named;
  JSValue arguments[MOST_PARAMETERS];
  for (uint32_t index = 0; index < plan.count; index++)
    arguments[index] = own_field(named, plan.parameters[index].atom);
  return JS_Call(context, plan.entry, JS_UNDEFINED, (int)plan.count, arguments);
}

bool deliver_plainly(JSContext *context, JSValueConst value) {
  if (JS_IsJobPending(JS_GetRuntime(context)) || count_items(plan.ticks) > 0) return false;
  JSValueConst settled = settled_value(context, value);
  JSValue json = JS_IsUninitialized(settled) ? JS_UNDEFINED : plain_result_json(context, settled);
  if (JS_IsUndefined(json)) return false;
  size_t length = 0;
  const char *text = JS_ToCStringLen(context, &length, json);
  abi_call(OP_SUCCEED, 0, 0, text, length);
  return true;
}
