// `for-of` and array patterns.
//
// The interpreter has an iterator and its `next` method on the stack. For a plain array, compiled code has the array
// and a cursor there instead, and makes the iterator only if the interpreter or the step's own code gets to see it.
#pragma once

#include "sites.h"

// A cursor is an index with this tag, which `next` cannot have.
enum { CURSOR_TAG = JS_TAG_UNINITIALIZED };

ALWAYS_INLINE bool is_cursor(JSValueConst value) { return JS_VALUE_GET_TAG(value) == CURSOR_TAG; }

ALWAYS_INLINE bool is_data(Found found, JSValueConst expected) {
  return found.holder && !(found.flags & JS_PROP_TMASK) && found.property->u.value == expected;
}

// Whether `array` is iterated by the built-in functions. If so, `site` has
// the places of those two functions, which compiled code compares with them.
static bool iterates_plainly(Site *site, JSObject *array) {
  JSObject *iterators = JS_VALUE_GET_OBJ(realm->class_proto[JS_CLASS_ARRAY_ITERATOR]);
  Found values, next;
  if (!look_up(array, JS_ATOM_Symbol_iterator, &values) || values.holder == array) return false;
  if (!look_up(iterators, JS_ATOM_next, &next) || !is_data(values, builtins[BUILTIN_values])) return false;
  if (!is_data(next, builtins[BUILTIN_next])) return false;
  learn_inherited(site, array, values.holder, &values.property->u.value);
  watch(site, iterators, next.holder);
  site->address = &next.property->u.value;
  return true;
}

// Until it is emptied, `site` then has a shape id that says so.
static bool needs_no_closing(Site *site) {
  JSObject *iterators = JS_VALUE_GET_OBJ(realm->class_proto[JS_CLASS_ARRAY_ITERATOR]);
  Found found;
  if (!look_up(iterators, JS_ATOM_return, &found) || found.holder) return false;
  watch(site, iterators, NULL);
  site->shape_id = 0;
  return true;
}

// Replaces an array and its cursor. This and the other functions with a status are negative after an exception.
static int make_iterator(JSValue *iteration) {
  JSValue iterator = js_create_array_iterator(realm, iteration[0], 0, NULL, JS_ITERATOR_KIND_VALUE);
  bool has_failed = JS_IsException(iterator);
  if (!has_failed) JS_VALUE_GET_OBJ(iterator)->u.array_iterator_data->idx = JS_VALUE_GET_INT(iteration[1]);
  set_value(realm, &iteration[0], has_failed ? JS_UNDEFINED : iterator);
  iteration[1] = js_dup(builtins[BUILTIN_next]);
  return has_failed ? -1 : 0;
}

static int make_iterators(JSValue *stack, const JSValue *top) {
  int status = 0;
  for (JSValue *iteration = stack; iteration + 2 < top; iteration++) {
    if (is_cursor(iteration[1]) && iteration[2] == JS_NewCatchOffset(realm, 0)) status |= make_iterator(iteration);
  }
  return status;
}

EXPORT("rt_start_iteration") int rt_start_iteration(Site *site, JSValue *iteration) {
  // Generators take the iterator apart, for `yield*` and `return`.
  JSObject *array = object_of_class(iteration[0], JS_CLASS_ARRAY);
  if (array && !(function_of(realm->rt->current_stack_frame)->func_kind & JS_FUNC_GENERATOR) &&
      iterates_plainly(site, array)) {
    iteration[1] = JS_MKVAL(CURSOR_TAG, 0);
    return 0;
  }
  return js_for_of_start(realm, iteration + 1, false);
}

// The next value, or `JS_UNINITIALIZED` at the end. The two places at `top` are free.
EXPORT("rt_next_value") JSValue rt_next_value(JSValue *iteration, JSValue *top) {
  if (is_cursor(iteration[1])) {
    JSValue length = JS_VALUE_GET_OBJ(iteration[0])->prop[0].u.value;
    if (length <= (uint32_t)iteration[1]) {
      set_value(realm, &iteration[0], JS_UNDEFINED);
      iteration[1] = JS_UNDEFINED;
      return JS_UNINITIALIZED;
    }
    if (make_iterator(iteration)) return JS_EXCEPTION;
  } else if (iteration[1] == builtins[BUILTIN_next] && object_of_class(iteration[0], JS_CLASS_ARRAY_ITERATOR)) {
    JSArrayIteratorData *state = JS_VALUE_GET_OBJ(iteration[0])->u.array_iterator_data;
    const JSObject *array = object_of_class(state->obj, JS_CLASS_ARRAY);
    if (array && state->kind == JS_ITERATOR_KIND_VALUE && state->idx < array->u.array.count) {
      return js_dup(array->u.array.u.values[state->idx++]);
    }
  }
  if (js_for_of_next(realm, top, iteration - top)) return JS_EXCEPTION;
  return top[1] == JS_TRUE ? JS_UNINITIALIZED : top[0];
}

// Leaves only the iterator on the stack after an exception, and nothing otherwise.
EXPORT("rt_close_iteration") int rt_close_iteration(Site *site, JSValue *iteration) {
  bool needs_closing = !JS_IsUndefined(iteration[0]);
  int status = 0;
  if (is_cursor(iteration[1])) {
    needs_closing = !needs_no_closing(site);
    if (needs_closing) status = make_iterator(iteration);
  }
  JS_FreeValue(realm, iteration[1]);
  if (status || (needs_closing && JS_IteratorClose(realm, iteration[0], false))) return -1;
  JS_FreeValue(realm, iteration[0]);
  return 0;
}
