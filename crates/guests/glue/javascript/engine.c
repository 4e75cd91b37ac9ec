// QuickJS itself, and the functions that need its private structures.

#include "engine.h"

#include "compiled/hooks.h"
#include "runtime/hooks.h"

// It calls the hooks.
#include "quickjs.c"  // NOLINT(bugprone-suspicious-include)
#include "runtime/runtime.h"

// These build on the runtime.
#include "compiled/compiled.h"
#include "declarations.h"

typedef JSValue Value;
#include "arguments.h"

enum {
  // A collection touches every object of the image, so it waits for this much of new ones.
  BYTES_BEFORE_COLLECTING = 4 << 20,
  // The stack grows down to address 0. This much is left for the frames that make no check.
  STACK_MARGIN = 64 << 10,
};

static JSContext *building_in;

void begin_phase(JSContext *context, uint64_t seed) {
  restart_counter(context);
  context->random_state = seed | 1;  // The generator is stuck at 0.
  JS_SetGCThreshold(context->rt, context->rt->malloc_state.malloc_size + BYTES_BEFORE_COLLECTING);
}

void limit_stack(JSRuntime *runtime) { runtime->stack_limit = STACK_MARGIN; }

void loosen_declarations(JSContext *context) {
  JSObject *global = JS_VALUE_GET_OBJ(context->global_obj);
  for (int index = 0; index < global->shape->prop_count; index++) {
    JSShapeProperty *property = &get_shape_prop(global->shape)[index];
    if (property->atom != JS_ATOM_NULL && (property->flags & JS_PROP_WRITABLE)) {
      js_update_property_flags(context, global, &property, property->flags | JS_PROP_CONFIGURABLE);
    }
  }
  JSValue declared = context->global_var_obj;
  JSObject *lexical = JS_VALUE_GET_OBJ(declared);
  if (lexical->shape->prop_count == 0) return;
  for (int index = 0; index < lexical->shape->prop_count; index++) {
    JSAtom name = get_shape_prop(lexical->shape)[index].atom;
    JSValue value = lexical->prop[index].u.value;
    // One whose initialiser threw has never had a value, and leaves an earlier one in place.
    if (name != JS_ATOM_NULL && !JS_IsUninitialized(value)) {
      JS_DefinePropertyValue(context, context->global_obj, name, js_dup(value), JS_PROP_C_W_E);
    }
  }
  context->global_var_obj = JS_NewObjectProto(context, JS_NULL);
  JS_FreeValue(context, declared);
}

void drop_jobs(JSRuntime *runtime) {
  while (!list_empty(&runtime->job_list)) {
    JSJobEntry *job = list_entry(runtime->job_list.next, JSJobEntry, link);
    runtime->job_list.next = job->link.next;
    job->link.next->prev = &runtime->job_list;
    for (int index = 0; index < job->argc; index++) JS_FreeValueRT(runtime, job->argv[index]);
    js_free_rt(runtime, job);
  }
}

JSValue own_field(JSValueConst object, JSAtom name) {
  JSProperty *property = NULL;
  JSObject *record = object_of_class(object, JS_CLASS_OBJECT);
  return record && find_own_property(&property, record, name) ? js_dup(property->u.value) : JS_UNDEFINED;
}

uint32_t count_items(JSValueConst array) { return JS_VALUE_GET_OBJ(array)->u.array.count; }

JSValue settled_value(JSContext *context, JSValueConst value) {
  const JSObject *promise = object_of_class(value, JS_CLASS_PROMISE);
  if (promise && promise->shape->prop_count == 0 &&
      object_value(promise->shape->proto) == context->class_proto[JS_CLASS_PROMISE]) {
    if (promise->u.promise_data->promise_state != JS_PROMISE_FULFILLED) return JS_UNINITIALIZED;
    value = promise->u.promise_data->promise_result;
  }
  for (JSObject *object = object_or_null(value); object; object = object->shape->proto) {
    if (object->class_id > JS_CLASS_ARRAY || find_own_property1(object, JS_ATOM_then) ||
        find_own_property1(object, JS_ATOM_Symbol_asyncIterator)) {
      return JS_UNINITIALIZED;
    }
  }
  return value;
}

JSValue build_arguments(JSContext *context, JSValueConst constants) {
  JSValue *items = NULL;
  uint32_t count = 0;
  if (!js_get_fast_array(context, constants, &items, &count)) return JS_ThrowTypeError(context, "not an array");
  building_in = context;
  return decode_arguments(items);
}

static Value make_integer(int64_t number) { return js_int64(number); }

static Value make_float(double number) { return js_float64(number); }

static Value make_text(const char *utf8, uint32_t length) { return string_of_utf8(building_in, utf8, length); }

static Value make_array(Value *items, uint32_t count) { return JS_NewArrayFrom(building_in, (int)count, items); }

// The template's shape lists the keys in the order of the text.
static Value make_object(Value template, Value *fields, uint32_t count) {
  _Static_assert(sizeof(JSProperty) == sizeof(Value), "plain properties are copied from an array of values");
  (void)count;
  JSShape *shape = js_dup_shape(JS_VALUE_GET_OBJ(template)->shape);
  return JS_NewObjectFromShape(building_in, shape, JS_CLASS_OBJECT, (JSProperty *)fields);
}
