// Takes the next item of an array or narrow string without calling the built-in `next`.
#pragma once

#include "arrays.h"

// The state of `iterator`, if it is of that class and `method` is its own `next`.
ALWAYS_INLINE JSArrayIteratorData *built_in_iteration(JSValueConst iterator, JSClassID class_id, JSValueConst method,
                                                      typeof(js_array_iterator_next) *next) {
  const JSObject *object = object_of_class(iterator, class_id);
  const JSObject *function = object ? object_of_class(method, JS_CLASS_C_FUNCTION) : NULL;
  return function && function->u.cfunc.c_function.iterator_next == next ? object->u.array_iterator_data : NULL;
}

static JSValue JS_IteratorNext(JSContext *ctx, JSValueConst enum_obj, JSValueConst method, int argc, JSValueConst *argv,
                               int *pdone) {
  const JSValue *item = NULL;
  JSArrayIteratorData *state = built_in_iteration(enum_obj, JS_CLASS_ARRAY_ITERATOR, method, js_array_iterator_next);
  if (state) {
    if (state->kind == JS_ITERATOR_KIND_VALUE) item = fast_item(state->obj, state->idx);
  } else {
    state = built_in_iteration(enum_obj, JS_CLASS_STRING_ITERATOR, method, js_string_iterator_next);
    JSString *string = state ? narrow_string(state->obj) : NULL;
    if (string && state->idx < string->len) item = &single_characters[str8(string)[state->idx]];
  }
  if (!item) return original_JS_IteratorNext(ctx, enum_obj, method, argc, argv, pdone);
  state->idx++;
  *pdone = false;
  return js_dup(*item);
}
