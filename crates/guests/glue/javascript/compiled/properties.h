// What compiled code calls when its own way to a property, an element or a global does not apply.
//
// These borrow the object and the key. Those may belong to a variable that a getter assigns to, so they take their own
// reference before any code runs.
#pragma once

#include "sites.h"

// Compiled code can read the length of a typed array itself, for as long as the getter is the built-in one.
static void learn_typed_length(Site *site, JSObject *object, Found found) {
  const JSObject *getter = found.property->u.getset.getter;
  if (found.holder == object || getter->class_id != JS_CLASS_C_FUNCTION) return;
  if (getter->u.cfunc.c_function.getter != js_typed_array_get_length) return;
  site->other_shape_id = identify(object->shape);
  watch(site, object->shape->proto, found.holder);
}

EXPORT("rt_get_field") JSValue rt_get_field(Site *site, JSValueConst target) {
  JSObject *getter = NULL;
  Found found;
  if (JS_IsObject(target) && look_up(JS_VALUE_GET_OBJ(target), site->name, &found)) {
    if (!(found.flags & JS_PROP_TMASK)) return js_dup(*learn_data(site, JS_VALUE_GET_OBJ(target), found));
    if ((found.flags & JS_PROP_TMASK) == JS_PROP_GETSET) getter = found.property->u.getset.getter;
    if (getter && site->name == JS_ATOM_length) learn_typed_length(site, JS_VALUE_GET_OBJ(target), found);
  } else if (JS_VALUE_GET_TAG(target) == JS_TAG_STRING && site->name != JS_ATOM_length) {
    if (site->address != &UNKNOWN_VALUE) return js_dup(*site->address);
    learn_address(site, realm->class_proto[JS_CLASS_STRING]);
  }
  js_dup(target);
  JSValue value = getter ? JS_CallFree(realm, js_dup(object_value(getter)), target, 0, NULL)
                         : JS_GetPropertyInternal(realm, target, site->name, target, false);
  JS_FreeValue(realm, target);
  return value;
}

EXPORT("rt_get_global") JSValue rt_get_global(Site *site, bool must_exist) {
  learn_global(site);
  return JS_GetGlobalVar(realm, site->name, must_exist);
}

// Whether `Math`, or a function of it, is still that built-in. This runs no code.
EXPORT("rt_find_builtin") bool rt_find_builtin(Site *site, JSValueConst builtin) {
  if (builtin == builtins[BUILTIN_Math]) {
    learn_global(site);
  } else {
    learn_address(site, builtins[BUILTIN_Math]);
  }
  return *site->address == builtin;
}

ALWAYS_INLINE bool is_plainly_writable(int flags) {
  return (flags & (JS_PROP_TMASK | JS_PROP_WRITABLE | JS_PROP_LENGTH)) == JS_PROP_WRITABLE;
}

ALWAYS_INLINE bool can_grow(const JSObject *object) { return !object->is_exotic && object->extensible; }

ALWAYS_INLINE int add_field(Site *site, JSObject *object, JSValue value) {
  JSProperty *property = follow_transition(realm, object, site->name, JS_PROP_C_W_E);
  if (unlikely(!property)) property = add_property(realm, object, site->name, JS_PROP_C_W_E);
  if (unlikely(!property)) {
    JS_FreeValue(realm, value);
    return -1;
  }
  property->u.value = value;
  return 0;
}

NEVER_INLINE static int put_field_slowly(Site *site, JSValueConst target, JSValue value) {
  Found found;
  if (JS_IsObject(target) && look_up(JS_VALUE_GET_OBJ(target), site->name, &found)) {
    JSObject *object = JS_VALUE_GET_OBJ(target);
    if (found.holder == object && is_plainly_writable(found.flags)) {
      if (should_learn(site)) learn_own(site, object, found.property);
      set_value(realm, &found.property->u.value, value);
      return 0;
    }
    if (!found.holder && can_grow(object)) {
      site->other_shape_id = identify(object->shape);
      watch(site, object->shape->proto, NULL);
      return add_field(site, object, value);
    }
  }
  js_dup(target);
  int result = JS_SetPropertyInternal2(realm, target, site->name, value, target, JS_PROP_THROW_STRICT);
  JS_FreeValue(realm, target);
  return result;
}

// The functions that store take over `value`, and are negative after an exception.
EXPORT("rt_put_field") int rt_put_field(Site *site, JSValueConst target, JSValue value) {
  JSObject *object = JS_VALUE_GET_OBJ(target);
  if (JS_IsObject(target) && object->shape->id == site->other_shape_id && can_grow(object)) {
    return add_field(site, object, value);
  }
  return put_field_slowly(site, target, value);
}

EXPORT("rt_define_field") int rt_define_field(Site *site, JSValueConst target, JSValue value) {
  return JS_DefinePropertyValue(realm, target, site->name, value, JS_PROP_C_W_E | JS_PROP_THROW);
}

// Where the value of a private field is, or NULL if `target` has none.
EXPORT("rt_find_private") JSProperty *rt_find_private(Site *site, JSValueConst target, JSValueConst symbol) {
  if (!JS_IsObject(target) || !JS_IsSymbol(symbol)) return NULL;
  JSObject *object = JS_VALUE_GET_OBJ(target);
  JSProperty *property = NULL;
  if (find_own_property(&property, object, js_symbol_to_atom(realm, symbol)) && should_learn(site)) {
    learn_own(site, object, property);
    site->detail = (uintptr_t)JS_VALUE_GET_PTR(symbol);
  }
  return property;
}

EXPORT("rt_get_element") JSValue rt_get_element(JSValueConst target, JSValueConst key) {
  if (JS_TAG_IS_FLOAT64(JS_VALUE_GET_TAG(key))) key = js_number(JS_VALUE_GET_FLOAT64(key));
  JSString *text = flat_string(target);
  if (text && key < text->len) return js_new_string_char(realm, string_get(text, JS_VALUE_GET_INT(key)));
  js_dup(target);
  JSValue value = JS_GetPropertyValue(realm, target, js_dup(key));
  JS_FreeValue(realm, target);
  return value;
}

// The array, if a store after its last item appends to it and meets no setter.
ALWAYS_INLINE JSObject *plain_array(JSValueConst value) {
  JSObject *array = object_of_class(value, JS_CLASS_ARRAY);
  bool is_plain = array && array->shape == realm->array_shape && array->extensible && array->fast_array;
  return is_plain && realm->std_array_prototype && array->prop[0].u.value == array->u.array.count ? array : NULL;
}

EXPORT("rt_put_element") int rt_put_element(JSValueConst target, JSValueConst key, JSValue value) {
  if (JS_TAG_IS_FLOAT64(JS_VALUE_GET_TAG(key))) key = js_number(JS_VALUE_GET_FLOAT64(key));
  const JSObject *array = plain_array(target);
  if (array && key == array->u.array.count) return append_item(realm, target, value);
  js_dup(target);
  int result = JS_SetPropertyValue(realm, target, js_dup(key), value, JS_PROP_THROW_STRICT);
  JS_FreeValue(realm, target);
  return result;
}

// The new length, or 0 if the real `push` has to do it. This borrows `item`.
EXPORT("rt_push") uint32_t rt_push(JSValueConst target, JSValueConst item) {
  JSObject *array = plain_array(target);
  if (!array) return 0;
  uint32_t count = array->u.array.count;
  if (count == array->u.array.u1.size && expand_fast_array(realm, array, count + 1)) {
    // The real one will fail again, and have its own frame in the error.
    JS_FreeValue(realm, JS_GetException(realm));
    return 0;
  }
  append_item(realm, target, js_dup(item));
  return array->u.array.count;
}
