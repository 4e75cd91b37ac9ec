// Does ahead of the runs what each would otherwise do again, at the price of the pages that it writes.
#pragma once

#include "objects.h"

// QuickJS makes a built-in method when it is first read.
static void make_methods(JSContext *context, JSValueConst holder) {
  JSObject *object = JS_VALUE_GET_OBJ(holder);
  for (int index = 0; index < object->shape->prop_count; index++) {
    JSShapeProperty declared = get_shape_prop(object->shape)[index];
    if ((declared.flags & JS_PROP_TMASK) == JS_PROP_AUTOINIT)
      JS_FreeValue(context, JS_GetProperty(context, holder, declared.atom));
  }
}

// Not all of them, since a collection visits every object.
static void make_common_methods(JSContext *context) {
  static const char *const GLOBALS[] = {"Object", "Array", "String", "Number", "Math", "JSON", "Promise", "Date"};
  static const JSClassID CLASSES[] = {JS_CLASS_OBJECT,
                                      JS_CLASS_ARRAY,
                                      JS_CLASS_STRING,
                                      JS_CLASS_NUMBER,
                                      JS_CLASS_MAP,
                                      JS_CLASS_SET,
                                      JS_CLASS_PROMISE,
                                      JS_CLASS_DATE,
                                      JS_CLASS_ITERATOR,
                                      JS_CLASS_ARRAY_ITERATOR,
                                      JS_CLASS_STRING_ITERATOR,
                                      JS_CLASS_MAP_ITERATOR,
                                      JS_CLASS_SET_ITERATOR};
  for (size_t index = 0; index < countof(GLOBALS); index++) {
    JSValue global = JS_GetPropertyStr(context, context->global_obj, GLOBALS[index]);
    make_methods(context, global);
    JS_FreeValue(context, global);
  }
  for (size_t index = 0; index < countof(CLASSES); index++) make_methods(context, context->class_proto[CLASSES[index]]);
}

void make_room_for_runs(JSRuntime *runtime) {
  // Growing one of these tables writes to every atom or shape in it.
  enum { SPARE_ATOMS = 2048, SPARE_SHAPES = 256 };
  if (runtime->atom_count + SPARE_ATOMS > runtime->atom_count_resize)
    JS_ResizeAtomHash(runtime, 2 * runtime->atom_hash_size);
  if (2 * (runtime->shape_hash_count + SPARE_SHAPES) > runtime->shape_hash_size)
    resize_shape_hash(runtime, runtime->shape_hash_bits + 1);
  close_pages(runtime);
}
