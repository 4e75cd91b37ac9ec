// The calls that compiled code does not make directly.
//
// `lent` has a bit for each argument that the caller will not free. A callee may assign to its arguments, so these get
// a reference of their own for the time of the call.
#pragma once

#include "frames.h"

ALWAYS_INLINE void hold_lent(JSValue *arguments, uint64_t lent) {
  for (; lent; lent &= lent - 1) js_dup(arguments[ctz64(lent)]);
}

ALWAYS_INLINE void free_lent(JSValue *arguments, uint64_t lent) {
  for (; lent; lent &= lent - 1) JS_FreeValue(realm, arguments[ctz64(lent)]);
}

ALWAYS_INLINE JSValue call_closure(JSValueConst callee, JSValueConst self, JSValueConst new_target, int count,
                                   JSValue *arguments, uint64_t lent) {
  JSFunctionBytecode *function = JS_VALUE_GET_OBJ(callee)->u.func.function_bytecode;
  add_heat(JS_VALUE_GET_OBJ(callee), 1);
  Code *code = function->code;
  if (code && count < function->arg_count) return call_with_copies(callee, self, new_target, count, arguments);
  if (code && !code->writes_arguments) lent = 0;
  hold_lent(arguments, lent);
  int flags = JS_IsUndefined(new_target) ? 0 : JS_CALL_FLAG_CONSTRUCTOR;
  JSValue result = code ? call_in_place(code, callee, self, new_target, count, arguments)
                        : JS_CallInternal(realm, callee, self, new_target, count, arguments, flags);
  free_lent(arguments, lent);
  return result;
}

EXPORT("rt_call")
JSValue rt_call(JSValueConst callee, JSValueConst self, int count, JSValue *arguments, uint64_t lent) {
  if (object_of_class(callee, JS_CLASS_C_FUNCTION)) return call_c_function(callee, self, count, arguments, 0);
  if (object_of_class(callee, JS_CLASS_BYTECODE_FUNCTION)) {
    return call_closure(callee, self, JS_UNDEFINED, count, arguments, lent);
  }
  return JS_Call(realm, callee, self, count, arguments);
}

// With room for the properties that the site expects, or NULL if no other object has this prototype and no properties.
ALWAYS_INLINE JSObject *new_roomy_object(const Site *site, JSValueConst prototype) {
  JSShape *shape = find_hashed_shape_proto(realm->rt, JS_VALUE_GET_OBJ(prototype));
  if (!shape) return NULL;
  return allocate_roomy_object(realm->rt, js_dup_shape(shape), JS_CLASS_OBJECT,
                               max_uint32(shape->prop_size, site->detail));
}

EXPORT("rt_new_object") JSValue rt_new_object(const Site *site) {
  JSObject *object = new_roomy_object(site, realm->class_proto[JS_CLASS_OBJECT]);
  return object ? object_value(object) : JS_NewObject(realm);
}

// The object that a base class starts with, or NULL if finding its prototype may run code.
ALWAYS_INLINE JSObject *new_instance(Site *site, JSValueConst new_target) {
  const JSValue *prototype = JS_IsObject(new_target) ? find_data(site, JS_VALUE_GET_OBJ(new_target)) : NULL;
  if (!prototype || !JS_IsObject(*prototype)) return NULL;
  return new_roomy_object(site, *prototype);
}

EXPORT("rt_construct")
JSValue rt_construct(Site *site, JSValueConst callee, JSValueConst new_target, int count, JSValue *arguments,
                     uint64_t lent) {
  enum { MOST_ROOM = 16 };
  const JSObject *closure = object_of_class(callee, JS_CLASS_BYTECODE_FUNCTION);
  bool is_constructor = closure && closure->is_constructor;
  if (is_constructor && closure->u.func.function_bytecode->is_derived_class_constructor) {
    return call_closure(callee, JS_UNDEFINED, new_target, count, arguments, lent);
  }
  JSObject *instance = is_constructor ? new_instance(site, new_target) : NULL;
  if (!instance) return JS_CallConstructor2(realm, callee, new_target, count, arguments);
  JSValue result = call_closure(callee, object_value(instance), new_target, count, arguments, lent);
  if (JS_IsObject(result) || JS_IsException(result)) {
    JS_FreeValue(realm, object_value(instance));
    return result;
  }
  JS_FreeValue(realm, result);
  site->detail = min_int(instance->shape->prop_size, MOST_ROOM);
  return object_value(instance);
}
