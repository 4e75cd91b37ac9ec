// Reads, copies and fills plain arrays for the built-ins.
#pragma once

#include "objects.h"

// The item, if `value` is an array that has it among its fast ones.
ALWAYS_INLINE const JSValue *fast_item(JSValueConst value, uint64_t index) {
  const JSObject *array = object_of_class(value, JS_CLASS_ARRAY);
  return array && index < array->u.array.count ? &array->u.array.u.values[index] : NULL;
}

ALWAYS_INLINE int JS_TryGetPropertyInt64(JSContext *ctx, JSValueConst obj, int64_t idx, JSValue *pval) {
  const JSValue *item = fast_item(obj, idx);
  if (unlikely(!item)) return original_JS_TryGetPropertyInt64(ctx, obj, idx, pval);
  *pval = js_dup(*item);
  return true;
}

// Whether the arrays that the methods of `value` return are plain, and finding that out runs no code.
static bool has_plain_species(JSContext *context, JSValueConst value) {
  const JSObject *array = object_of_class(value, JS_CLASS_ARRAY);
  if (!array || array->shape != context->array_shape) return false;
  JSProperty *constructor = NULL;
  const JSShapeProperty *declared = find_own_property(&constructor, array->shape->proto, JS_ATOM_constructor);
  return declared && !(declared->flags & JS_PROP_TMASK) && constructor->u.value == context->array_ctor &&
         is_own_species(context, context->array_ctor);
}

// For `map`, `filter`, `slice` and their like, which then define the items in order.
static JSValue JS_ArraySpeciesCreate(JSContext *ctx, JSValueConst obj, JSValueConst len_val) {
  if (len_val > js_int32(INT32_MAX) || !has_plain_species(ctx, obj)) {
    return original_JS_ArraySpeciesCreate(ctx, obj, len_val);
  }
  JSValue result = JS_NewArray(ctx);
  JSObject *array = JS_VALUE_GET_OBJ(result);
  array->prop[0].u.value = len_val;
  // A sparse array may be far longer than the items that it has.
  uint32_t room = min_uint32(JS_VALUE_GET_INT(len_val), JS_VALUE_GET_OBJ(obj)->u.array.count);
  if (room > 0 && original_expand_fast_array(ctx, array, room)) {
    JS_FreeValue(ctx, result);
    return JS_EXCEPTION;
  }
  return result;
}

// The array, if it has every item up to its length and no other property.
ALWAYS_INLINE JSObject *dense_array(const JSContext *context, JSValueConst value) {
  JSObject *array = object_of_class(value, JS_CLASS_ARRAY);
  return array && array->shape == context->array_shape && array->prop[0].u.value == array->u.array.count ? array : NULL;
}

// A bound of `slice`, as an index up to `length`. Returns whether it is of a plain kind.
static bool read_bound(JSValueConst bound, int length, int *index) {
  if (JS_VALUE_GET_TAG(bound) != JS_TAG_INT) return JS_IsUndefined(bound);
  int number = JS_VALUE_GET_INT(bound);
  *index = number < 0 ? max_int(length + number, 0) : min_int(number, length);
  return true;
}

static JSValue js_array_slice(JSContext *ctx, JSValueConst this_val, int argc, JSValueConst *argv, int splice) {
  const JSObject *array = splice ? NULL : dense_array(ctx, this_val);
  int length = array ? (int)array->u.array.count : 0;
  int start = 0;
  int end = length;
  if (!array || !read_bound(argv[0], length, &start) || !read_bound(argv[1], length, &end) ||
      !has_plain_species(ctx, this_val)) {
    return original_js_array_slice(ctx, this_val, argc, argv, splice);
  }
  const JSValue *items = array->u.array.u.values;
  for (int index = start; index < end; index++) js_dup(items[index]);
  return start < end ? JS_NewArrayFrom(ctx, end - start, items + start) : JS_NewArray(ctx);
}

// `new Array(length).fill(value)`, and the filling of any whole array.
static JSValue js_array_fill(JSContext *ctx, JSValueConst this_val, int argc, JSValueConst *argv) {
  // A longer one grows by steps, so that it runs into the memory limit as any array does.
  enum { LONGEST_FILLED = 1 << 24 };
  JSObject *array = object_of_class(this_val, JS_CLASS_ARRAY);
  bool is_plain = array && array->shape == ctx->array_shape && array->fast_array && array->extensible;
  if (argc != 1 || !is_plain || !ctx->std_array_prototype || array->prop[0].u.value > js_int32(LONGEST_FILLED)) {
    return original_js_array_fill(ctx, this_val, argc, argv);
  }
  uint32_t length = JS_VALUE_GET_INT(array->prop[0].u.value);
  if (length > array->u.array.u1.size && original_expand_fast_array(ctx, array, length)) return JS_EXCEPTION;
  JSValue *items = array->u.array.u.values;
  JSValue value = argv[0];
  uint32_t index = 0;
  for (; index < array->u.array.count; index++) set_value(ctx, &items[index], js_dup(value));
  for (; index < length; index++) items[index] = js_dup(value);
  array->u.array.count = length;
  return js_dup(this_val);
}
