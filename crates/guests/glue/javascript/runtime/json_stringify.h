// `JSON.stringify` for plain data. It runs none of the step's code and changes nothing, so when it meets a getter, a
// `toJSON`, a cycle or any other class than Object and Array, QuickJS can start again from the top.
#pragma once

#include "json_output.h"
#include "numbers.h"
#include "objects.h"

enum { LONGEST_GAP = 10, CHECKED_SHAPES = 16, DEEPEST_WRITTEN = 256 };

typedef struct {
  JsonOutput output;
  // What each level is indented by.
  const uint8_t *gap;
  uint32_t gap_length;
  // For the result of a step, in which undefined is null. The rules for instances of classes are left to the runtime.
  bool is_result;
  // Those of objects and arrays that are written straight from their shape.
  const JSShape *plain_shapes[CHECKED_SHAPES];
} JsonWriter;

static uint8_t *write_container(JsonWriter *writer, uint8_t *at, JSObject *object, uint32_t depth);

NEVER_INLINE static uint8_t *write_indent(JsonWriter *writer, uint8_t *at, uint32_t depth) {
  if (!reserve(&writer->output, &at, (depth * writer->gap_length) + LANES + 1)) return NULL;
  *at++ = '\n';
  v128_t gap = wasm_v128_load(writer->gap);
  for (; depth > 0; depth--, at += writer->gap_length) wasm_v128_store(at, gap);
  return at;
}

// A bracket or comma, and the new line after it.
ALWAYS_INLINE uint8_t *write_opening(JsonWriter *writer, uint8_t *at, uint8_t sign, uint32_t depth) {
  if (!reserve(&writer->output, &at, 1)) return NULL;
  *at++ = sign;
  return writer->gap_length ? write_indent(writer, at, depth) : at;
}

ALWAYS_INLINE uint8_t *write_closing(JsonWriter *writer, uint8_t *at, const char *brackets, bool is_empty,
                                     uint32_t depth) {
  if (at && !is_empty && writer->gap_length) at = write_indent(writer, at, depth);
  if (!at || !reserve(&writer->output, &at, 2)) return NULL;
  if (is_empty) *at++ = brackets[0];
  *at++ = brackets[1];
  return at;
}

ALWAYS_INLINE uint8_t *write_word(uint8_t *at, const char *word) {
  __builtin_memcpy(at, word, __builtin_strlen(word));
  return at + __builtin_strlen(word);
}

NEVER_INLINE static uint8_t *write_rope(JsonWriter *writer, uint8_t *at, JSValueConst rope) {
  JSValue flat = JS_ToString(writer->output.context, rope);
  if (JS_IsException(flat)) return NULL;
  at = write_string(&writer->output, at, JS_VALUE_GET_STRING(flat));
  JS_FreeValue(writer->output.context, flat);
  return at;
}

// What has no JSON is written as null, as it is in an array.
ALWAYS_INLINE uint8_t *write_value(JsonWriter *writer, uint8_t *at, JSValueConst value, uint32_t depth) {
  int tag = JS_VALUE_GET_TAG(value);
  if (tag == JS_TAG_STRING) return write_string(&writer->output, at, JS_VALUE_GET_STRING(value));
  if (tag == JS_TAG_OBJECT) return write_container(writer, at, JS_VALUE_GET_OBJ(value), depth);
  if (!reserve(&writer->output, &at, LONGEST_NUMBER)) return NULL;
  if (tag == JS_TAG_INT) return write_integer(at, JS_VALUE_GET_INT(value));
  if (tag == JS_TAG_BOOL) return JS_VALUE_GET_BOOL(value) ? write_word(at, "true") : write_word(at, "false");
  if (JS_TAG_IS_FLOAT64(tag) && isfinite(JS_VALUE_GET_FLOAT64(value))) {
    return write_float(at, JS_VALUE_GET_FLOAT64(value));
  }
  if (tag == JS_TAG_STRING_ROPE) return write_rope(writer, at, value);
  return JS_IsBigInt(value) ? NULL : write_word(at, "null");
}

NEVER_INLINE static uint8_t *write_any_value(JsonWriter *writer, uint8_t *at, JSValueConst value, uint32_t depth) {
  return write_value(writer, at, value, depth);
}

ALWAYS_INLINE bool is_left_out(const JsonWriter *writer, JSValueConst value) {
  return JS_IsSymbol(value) || (JS_IsUndefined(value) && !writer->is_result);
}

// All of a field but its value.
ALWAYS_INLINE uint8_t *write_key(JsonWriter *writer, uint8_t *at, JSString *key, bool is_first, uint32_t depth) {
  at = write_opening(writer, at, is_first ? '{' : ',', depth);
  if (at) at = write_string(&writer->output, at, key);
  if (!at) return NULL;
  *at++ = ':';
  if (writer->gap_length) *at++ = ' ';
  return at;
}

ALWAYS_INLINE uint8_t *write_array(JsonWriter *writer, uint8_t *at, const JSObject *array, uint32_t depth) {
  uint32_t count = array->u.array.count;
  bool has_holes = !array->fast_array || array->prop[0].u.value != js_uint32(count);
  if (has_holes) return NULL;
  for (uint32_t index = 0; index < count; index++) {
    at = write_opening(writer, at, index == 0 ? '[' : ',', depth + 1);
    if (at) at = write_value(writer, at, array->u.array.u.values[index], depth + 1);
    if (!at) return NULL;
  }
  return write_closing(writer, at, "[]", count == 0, depth);
}

// For an object whose shape lists its keys.
ALWAYS_INLINE uint8_t *write_record(JsonWriter *writer, uint8_t *at, const JSObject *object, uint32_t depth) {
  const JSShapeProperty *declared = get_shape_prop(object->shape);
  const JSProperty *field = object->prop;
  bool is_empty = true;
  for (const JSProperty *end = field + object->shape->prop_count; field < end; field++, declared++) {
    if (unlikely(is_left_out(writer, field->u.value))) continue;
    at = write_key(writer, at, writer->output.context->rt->atom_array[declared->atom], is_empty, depth + 1);
    if (at) at = write_value(writer, at, field->u.value, depth + 1);
    if (!at) return NULL;
    is_empty = false;
  }
  return write_closing(writer, at, "{}", is_empty, depth);
}

// For an object with indices among its keys, or with properties that are deleted, frozen or hidden.
NEVER_INLINE static uint8_t *write_dictionary(JsonWriter *writer, uint8_t *at, JSObject *object, uint32_t depth) {
  JSContext *context = writer->output.context;
  JSPropertyEnum *keys = NULL;
  uint32_t count = 0;
  if (JS_GetOwnPropertyNamesInternal(context, &keys, &count, object, JS_GPN_STRING_MASK | JS_GPN_ENUM_ONLY))
    return NULL;
  bool is_empty = true;
  for (uint32_t index = 0; at && index < count; index++) {
    JSProperty *field = NULL;
    if (find_own_property(&field, object, keys[index].atom)->flags & JS_PROP_TMASK) {
      at = NULL;
    } else if (!is_left_out(writer, field->u.value)) {
      JSValue key = JS_AtomToString(context, keys[index].atom);
      at = write_key(writer, at, JS_VALUE_GET_STRING(key), is_empty, depth + 1);
      if (at) at = write_any_value(writer, at, field->u.value, depth + 1);
      JS_FreeValue(context, key);
      is_empty = false;
    }
  }
  js_free_prop_enum(context, keys, count);
  return write_closing(writer, at, "{}", is_empty, depth);
}

// Whether looking for `toJSON` finds nothing and runs no code.
static bool lacks_to_json(const JsonWriter *writer, JSObject *object) {
  const JSContext *context = writer->output.context;
  JSObject *prototype = object->shape->proto;
  if (writer->is_result && prototype) {
    const JSObject *plain = JS_VALUE_GET_OBJ(context->class_proto[JS_CLASS_OBJECT]);
    bool is_plain_array = object_value(prototype) == context->class_proto[JS_CLASS_ARRAY];
    if ((is_plain_array ? prototype->shape->proto : prototype) != plain) return false;
  }
  for (; object; object = object->shape->proto) {
    if (object->class_id > JS_CLASS_ARRAY || find_own_property1(object, JS_ATOM_toJSON)) return false;
  }
  return true;
}

// A shape has two places to choose from, or two shapes of one record might keep putting each other out.
ALWAYS_INLINE const JSShape **place_of_shape(JsonWriter *writer, const JSShape *shape) {
  uint32_t index = ((uintptr_t)shape / JS_ARENA_ALIGN) % CHECKED_SHAPES;
  const JSShape *holder = writer->plain_shapes[index];
  return &writer->plain_shapes[holder == shape || !holder ? index : index ^ 1];
}

static uint8_t *write_container(JsonWriter *writer, uint8_t *at, JSObject *object, uint32_t depth) {
  JSRuntime *runtime = writer->output.context->rt;
  // The mark is on the containers that are open.
  if (object->class_id > JS_CLASS_ARRAY || object->tmp_mark || depth > DEEPEST_WRITTEN) return NULL;
  const JSShape **checked = place_of_shape(writer, object->shape);
  bool is_array = object->class_id == JS_CLASS_ARRAY;
  if (*checked != object->shape) {
    if (!lacks_to_json(writer, object)) return NULL;
    if (lists_its_keys(runtime, object->shape) || object->shape == writer->output.context->array_shape) {
      *checked = object->shape;
    }
  }
  object->tmp_mark = true;
  if (is_array) {
    at = write_array(writer, at, object, depth);
  } else {
    at = *checked == object->shape ? write_record(writer, at, object, depth)
                                   : write_dictionary(writer, at, object, depth);
  }
  object->tmp_mark = false;
  return at;
}

// The JSON of `value`, or undefined if it is not plain.
static JSValue plain_json(JSContext *context, JSValueConst value, JsonWriter *writer) {
  if (is_left_out(writer, value)) return JS_UNDEFINED;
  uint8_t *at = begin_output(&writer->output, context);
  return end_output(&writer->output, write_any_value(writer, at, value, 0));
}

JSValue plain_result_json(JSContext *context, JSValueConst value) {
  return plain_json(context, value, &(JsonWriter){.is_result = true});
}

// Returns whether the third argument of `JSON.stringify` is of a plain kind.
static bool set_gap(JsonWriter *writer, JSValueConst space) {
  JSString *text = narrow_string(space);
  if (text) {
    writer->gap = str8(text);
    writer->gap_length = min_int(text->len, LONGEST_GAP);
  } else if (JS_VALUE_GET_TAG(space) == JS_TAG_INT) {
    static const uint8_t SPACES[LANES] = "          ";
    writer->gap = SPACES;
    writer->gap_length = min_int(max_int(JS_VALUE_GET_INT(space), 0), LONGEST_GAP);
  }
  return writer->gap || JS_IsUndefined(space) || JS_IsNull(space);
}

static JSValue js_json_stringify(JSContext *ctx, JSValueConst this_val, int argc, JSValueConst *argv) {
  JsonWriter writer = {0};
  JSValue json = !JS_IsObject(argv[1]) && set_gap(&writer, argv[2]) ? plain_json(ctx, argv[0], &writer) : JS_UNDEFINED;
  return JS_IsUndefined(json) ? original_js_json_stringify(ctx, this_val, argc, argv) : json;
}
