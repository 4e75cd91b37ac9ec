// Makes, fills and frees plain objects and arrays.
#pragma once

#include "shapes.h"
#include "strings.h"

ALWAYS_INLINE JSValue object_value(JSObject *object) { return JS_MKPTR(JS_TAG_OBJECT, object); }

// The object, if `value` is one of that class.
ALWAYS_INLINE JSObject *object_of_class(JSValueConst value, JSClassID class_id) {
  return JS_IsObject(value) && JS_VALUE_GET_OBJ(value)->class_id == class_id ? JS_VALUE_GET_OBJ(value) : NULL;
}

// Takes over the reference to `shape`. The caller sets the properties before anything else is allocated.
// `room` is for how many properties, and at least as many as the shape has room for.
ALWAYS_INLINE JSObject *allocate_roomy_object(JSRuntime *runtime, JSShape *shape, JSClassID class_id, size_t room) {
  size_t property_bytes = sizeof(JSProperty) * room;
  size_t bytes = sizeof(JSObject) + property_bytes;
  if (unlikely(runtime->malloc_state.malloc_size + bytes > runtime->malloc_gc_threshold)) js_trigger_gc(runtime, bytes);
  JSObject *object = allocate(runtime, sizeof(JSObject));
  JSProperty *properties = allocate(runtime, property_bytes);
  bool is_array = class_id == JS_CLASS_ARRAY;
  *object = (JSObject){.extensible = true,
                       .is_exotic = is_array,
                       .fast_array = is_array,
                       .class_id = class_id,
                       .shape = shape,
                       .prop = properties};
  JS_REF_COUNT(object) = 1;
  add_gc_object(runtime, &object->header, JS_GC_OBJ_TYPE_JS_OBJECT);
  return object;
}

ALWAYS_INLINE JSObject *allocate_object(JSRuntime *runtime, JSShape *shape, JSClassID class_id) {
  return allocate_roomy_object(runtime, shape, class_id, shape->prop_size);
}

// Takes over `fields`, which are one for each property of `shape`.
static JSValue new_object(JSRuntime *runtime, JSShape *shape, const JSValue *fields) {
  JSObject *object = allocate_object(runtime, js_dup_shape(shape), JS_CLASS_OBJECT);
  copy_words(object->prop, fields, sizeof(JSValue) * shape->prop_count);
  return object_value(object);
}

NEVER_INLINE JSValue JS_NewArray(JSContext *ctx) {
  JSObject *array = allocate_object(ctx->rt, js_dup_shape(ctx->array_shape), JS_CLASS_ARRAY);
  array->prop[0].u.value = js_int32(0);
  return object_value(array);
}

// Gives an empty array `count` items, which is at least one and few enough for a small block.
ALWAYS_INLINE void fill_small_array(JSRuntime *runtime, JSObject *array, const JSValue *items, uint32_t count) {
  array->u.array.u.values = allocate(runtime, sizeof(JSValue) * count);
  copy_words(array->u.array.u.values, items, sizeof(JSValue) * count);
  array->u.array.count = array->u.array.u1.size = count;
  array->prop[0].u.value = js_uint32(count);
}

NEVER_INLINE JSValue JS_NewArrayFrom(JSContext *ctx, int count, const JSValue *values) {
  if ((uint32_t)count - 1 >= LARGEST_SMALL / sizeof(JSValue)) return original_JS_NewArrayFrom(ctx, count, values);
  JSObject *array = allocate_object(ctx->rt, js_dup_shape(ctx->array_shape), JS_CLASS_ARRAY);
  fill_small_array(ctx->rt, array, values, count);
  return object_value(array);
}

NEVER_INLINE static JSValue JS_NewObjectFromShape(JSContext *ctx, JSShape *sh, JSClassID class_id, JSProperty *props) {
  if (class_id != JS_CLASS_OBJECT || !is_small_size(sizeof(JSProperty) * sh->prop_size)) {
    return original_JS_NewObjectFromShape(ctx, sh, class_id, props);
  }
  JSObject *object = allocate_object(ctx->rt, sh, JS_CLASS_OBJECT);
  if (props) copy_words(object->prop, props, sizeof(JSProperty) * sh->prop_count);
  return object_value(object);
}

// Left alone, an array grows to 1, 2, 3, 4, 6, 9 and 13 items, and is copied each time.
static int expand_fast_array(JSContext *ctx, JSObject *p, uint32_t new_len) {
  enum { LEAST_ROOM = 4, LONGEST_DOUBLED = 16 };
  uint32_t room = p->u.array.u1.size;
  bool grows_by_one = new_len == room + 1;
  if (grows_by_one && room <= LONGEST_DOUBLED) new_len = max_uint32(2 * room, LEAST_ROOM);
  return original_expand_fast_array(ctx, p, new_len);
}

// Adds `item` to an array that only the caller knows. The result is negative after an exception.
ALWAYS_INLINE int append_item(JSContext *context, JSValueConst array, JSValue item) {
  JSObject *object = JS_VALUE_GET_OBJ(array);
  uint32_t count = object->u.array.count;
  if (count == object->u.array.u1.size || JS_IsException(item)) {
    return JS_IsException(item) ? -1 : add_fast_array_element(context, object, item, JS_PROP_THROW);
  }
  object->u.array.u.values[count] = item;
  object->u.array.count = count + 1;
  object->prop[0].u.value = js_uint32(count + 1);
  return true;
}

ALWAYS_INLINE bool defines_plainly(int flags) { return (flags & ~JS_PROP_THROW) == JS_PROP_C_W_E; }

// The array, if defining this index only appends to it.
ALWAYS_INLINE JSObject *appended_array(JSValueConst target, int64_t index, int flags) {
  JSObject *array = object_of_class(target, JS_CLASS_ARRAY);
  bool appends = array && array->fast_array && array->extensible && index == array->u.array.count;
  return appends && defines_plainly(flags) ? array : NULL;
}

NEVER_INLINE int JS_DefinePropertyValue(JSContext *ctx, JSValueConst this_obj, JSAtom prop, JSValue val, int flags) {
  JSObject *object = object_of_class(this_obj, JS_CLASS_OBJECT);
  if (object && object->extensible && defines_plainly(flags)) {
    JSProperty *property = follow_transition(ctx, object, prop, JS_PROP_C_W_E);
    if (property) {
      property->u.value = val;
      return true;
    }
  }
  return original_JS_DefinePropertyValue(ctx, this_obj, prop, val, flags);
}

// The built-ins fill the arrays that they return through these two.
NEVER_INLINE int JS_DefinePropertyValueValue(JSContext *ctx, JSValueConst this_obj, JSValue prop, JSValue val,
                                             int flags) {
  bool is_index = JS_VALUE_GET_TAG(prop) == JS_TAG_INT;
  JSObject *array = is_index ? appended_array(this_obj, JS_VALUE_GET_INT(prop), flags) : NULL;
  if (!array) return original_JS_DefinePropertyValueValue(ctx, this_obj, prop, val, flags);
  JSValue length = array->prop[0].u.value;
  bool is_within_length =
      JS_VALUE_GET_TAG(length) == JS_TAG_INT && array->u.array.count < (uint32_t)JS_VALUE_GET_INT(length);
  if (!is_within_length || array->u.array.count == array->u.array.u1.size)
    return add_fast_array_element(ctx, array, val, flags);
  array->u.array.u.values[array->u.array.count++] = val;
  return true;
}

static int JS_DefinePropertyValueInt64Const(JSContext *ctx, JSValueConst this_obj, int64_t idx, JSValueConst val,
                                            int flags) {
  return JS_DefinePropertyValueValue(ctx, this_obj, js_int64(idx), js_dup(val), flags);
}

// For a function that has just been made.
static void js_function_set_properties(JSContext *ctx, JSValue func_obj, JSAtom name, int len) {
  JSObject *function = JS_VALUE_GET_OBJ(func_obj);
  if (function->shape->prop_count > 0) {
    original_js_function_set_properties(ctx, func_obj, name, len);
    return;
  }
  add_property(ctx, function, JS_ATOM_length, JS_PROP_CONFIGURABLE)->u.value = js_int32(len);
  add_property(ctx, function, JS_ATOM_name, JS_PROP_CONFIGURABLE)->u.value = JS_AtomToString(ctx, name);
}

static int js_get_length64(JSContext *ctx, int64_t *pres, JSValueConst obj) {
  const JSObject *array = object_of_class(obj, JS_CLASS_ARRAY);
  if (!array || JS_VALUE_GET_TAG(array->prop[0].u.value) != JS_TAG_INT) return original_js_get_length64(ctx, pres, obj);
  *pres = JS_VALUE_GET_INT(array->prop[0].u.value);
  return 0;
}

// Whether `constructor[Symbol.species]` is still the built-in getter, which gives the constructor itself.
static bool is_own_species(JSContext *context, JSValueConst constructor) {
  JSProperty *property = NULL;
  const JSShapeProperty *declared = find_own_property(&property, JS_VALUE_GET_OBJ(constructor), JS_ATOM_Symbol_species);
  if (!declared || (declared->flags & JS_PROP_TMASK) != JS_PROP_GETSET || !property->u.getset.getter) return false;
  return JS_IsCFunction(context, object_value(property->u.getset.getter),
                        (JSCFunctionType){.getter = js_get_this}.generic, 0);
}

ALWAYS_INLINE bool is_plainly_freed(const JSObject *object) {
  _Static_assert(JS_CLASS_OBJECT == 1 && JS_CLASS_ARRAY == 2, "these two classes come first");
  return object->class_id <= JS_CLASS_ARRAY && !object->first_weak_ref;
}

// In the order of `free_object`, which finalization registries can see.
NEVER_INLINE static void free_plain_object(JSRuntime *runtime, JSObject *object) {
  object->free_mark = true;
  JSShape *shape = object->shape;
  const JSShapeProperty *declared = get_shape_prop(shape);
  JSProperty *property = object->prop;
  for (const JSProperty *end = property + shape->prop_count; property < end; property++, declared++) {
    if (unlikely(declared->flags & JS_PROP_TMASK)) {
      free_property(runtime, property, declared->flags);
    } else {
      JS_FreeValueRT(runtime, property->u.value);
    }
  }
  release(runtime, object->prop);
  js_free_shape(runtime, shape);
  JSValue *items = object->u.array.u.values;
  if (object->class_id == JS_CLASS_ARRAY && items) {
    for (uint32_t index = 0; index < object->u.array.count; index++) JS_FreeValueRT(runtime, items[index]);
    release(runtime, items);
  }
  remove_gc_object(&object->header);
  release(runtime, object);
}

static void free_object(JSRuntime *rt, JSObject *p) {
  if (is_plainly_freed(p) && rt->gc_phase == JS_GC_PHASE_DECREF) {
    free_plain_object(rt, p);
  } else {
    original_free_object(rt, p);
  }
}

NEVER_INLINE static void js_free_value_rt(JSRuntime *rt, JSValue v) {
  if (JS_VALUE_GET_TAG(v) == JS_TAG_STRING) {
    js_free_string0(rt, JS_VALUE_GET_STRING(v));
  } else if (JS_IsObject(v) && rt->gc_phase == JS_GC_PHASE_NONE && is_plainly_freed(JS_VALUE_GET_OBJ(v))) {
    // Only what it refers to has to wait in the queue.
    rt->gc_phase = JS_GC_PHASE_DECREF;
    free_plain_object(rt, JS_VALUE_GET_OBJ(v));
    if (!list_empty(&rt->gc_zero_ref_count_list)) free_zero_refcount(rt);
    rt->gc_phase = JS_GC_PHASE_NONE;
  } else {
    original_js_free_value_rt(rt, v);
  }
}
