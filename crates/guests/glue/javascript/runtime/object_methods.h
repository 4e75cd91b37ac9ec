// Lists and copies the properties of a plain object straight from its shape.
#pragma once

#include "objects.h"

// The object, if its shape is the list of its keys.
static JSObject *plain_record(const JSContext *context, JSValueConst value) {
  JSObject *object = object_of_class(value, JS_CLASS_OBJECT);
  return object && lists_its_keys(context->rt, object->shape) ? object : NULL;
}

// `Object.keys`, `values` and `entries`.
static JSValue js_object_keys(JSContext *ctx, JSValueConst this_val, int argc, JSValueConst *argv, int kind) {
  JSObject *object = plain_record(ctx, argv[0]);
  if (!object) return original_js_object_keys(ctx, this_val, argc, argv, kind);
  int count = object->shape->prop_count;
  JSValue list = js_allocate_fast_array(ctx, count);
  if (JS_IsException(list)) return list;
  JSValue *items = JS_VALUE_GET_OBJ(list)->u.array.u.values;
  for (int index = 0; index < count; index++) {
    JSValue key = string_value(ctx->rt->atom_array[get_shape_prop(object->shape)[index].atom]);
    JSValue value = object->prop[index].u.value;
    if (kind == JS_ITERATOR_KIND_KEY_AND_VALUE) {
      items[index] = JS_NewArrayFrom(ctx, 2, (JSValue[]){js_dup(key), js_dup(value)});
    } else {
      items[index] = js_dup(kind == JS_ITERATOR_KIND_KEY ? key : value);
    }
  }
  return list;
}

// Whether an object may take `shape` in place of its own, which has no property.
static bool may_adopt(const JSObject *object, const JSShape *shape) {
  return object->shape->proto == shape->proto && object->extensible && !object->is_prototype && shape->is_hashed &&
         is_small_size(sizeof(JSProperty) * shape->prop_size);
}

// Whether assigning the keys of `shape` could meet a setter or a property that is read-only.
static bool inherits_a_key(JSShape *shape) {
  for (JSObject *prototype = shape->proto; prototype; prototype = prototype->shape->proto) {
    if (prototype->class_id != JS_CLASS_OBJECT) return true;
    for (int index = 0; index < shape->prop_count; index++) {
      if (find_own_property1(prototype, get_shape_prop(shape)[index].atom)) return true;
    }
  }
  return false;
}

// `{...source}`, and with `setprop` `Object.assign({}, source)`.
static int JS_CopyDataProperties(JSContext *ctx, JSValue target, JSValue source, JSValue excluded, bool setprop) {
  JSObject *to = object_of_class(target, JS_CLASS_OBJECT);
  JSObject *from = to && to->shape->prop_count == 0 && !JS_IsObject(excluded) ? plain_record(ctx, source) : NULL;
  if (!from || !may_adopt(to, from->shape) || (setprop && inherits_a_key(from->shape)))
    return original_JS_CopyDataProperties(ctx, target, source, excluded, setprop);
  JSShape *empty = to->shape;
  to->prop = js_realloc_rt(ctx->rt, to->prop, sizeof(JSProperty) * from->shape->prop_size);
  to->shape = js_dup_shape(from->shape);
  for (int index = 0; index < from->shape->prop_count; index++) {
    to->prop[index].u.value = js_dup(from->prop[index].u.value);
  }
  js_free_shape(ctx->rt, empty);
  return 0;
}
