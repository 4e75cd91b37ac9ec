// `JSON.parse` without a reviver, for a text that is well formed. QuickJS reads any other again, and words the error.
//
// Each `read_` function starts at the first character of what it reads. It returns the place after that, or NULL with
// nothing left for the caller to free.
#pragma once

#include "json_keys.h"
#include "json_strings.h"
#include "numbers.h"
#include "objects.h"

// An object or array gathers this many values on the stack, and is then made in one piece.
enum { MOST_GATHERED = 128 };

static const uint8_t *read_array(const JsonText *json, const uint8_t *at, JSValue *value, uint32_t depth);
static const uint8_t *read_object(const JsonText *json, const uint8_t *at, JSValue *value, uint32_t depth);

NEVER_INLINE static const uint8_t *skip_more_space(const uint8_t *at) {
  for (;; at += LANES) {
    v128_t bytes = wasm_v128_load(at);
    v128_t is_blank = wasm_v128_or(equal_to(bytes, ' '), equal_to(bytes, '\t'));
    v128_t is_break = wasm_v128_or(equal_to(bytes, '\n'), equal_to(bytes, '\r'));
    uint32_t others = lanes_of(wasm_v128_or(is_blank, is_break)) ^ ALL_LANES;
    if (others) return at + first_lane(others);
  }
}

ALWAYS_INLINE const uint8_t *skip_space(const uint8_t *at) {
  if (likely(*at > ' ')) return at;
  return *at == ' ' && at[1] > ' ' ? at + 1 : skip_more_space(at);
}

// One digit or more, or NULL.
static const uint8_t *skip_digits(const uint8_t *at) {
  if (!is_digit(*at)) return NULL;
  while (is_digit(*at)) at++;
  return at;
}

NEVER_INLINE static const uint8_t *read_long_number(const uint8_t *start, JSValue *value) {
  const uint8_t *at = skip_digits(start + (*start == '-'));
  if (at && *at == '.') at = skip_digits(at + 1);
  if (at && (*at == 'e' || *at == 'E')) at = skip_digits(at + 1 + (at[1] == '+' || at[1] == '-'));
  if (!at) return NULL;
  // `js_atod` is the faster, but does not weigh every digit of a longer text.
  JSATODTempMem scratch;
  const char *text = (const char *)start;
  *value = js_number(at - start <= LONGEST_NUMBER ? js_atod(text, NULL, 10, 0, &scratch) : strtod(text, NULL));
  return at;
}

ALWAYS_INLINE const uint8_t *read_number(const uint8_t *at, JSValue *value) {
  bool is_negative = *at == '-';
  const uint8_t *digits = at + is_negative;
  if (!is_digit(*digits) || (*digits == '0' && is_digit(digits[1]))) return NULL;
  const uint8_t *end = read_short_decimal(digits, is_negative, value);
  return end ? end : read_long_number(at, value);
}

// Takes the last four letters of a word.
ALWAYS_INLINE const uint8_t *read_word(const uint8_t *at, const char *letters, JSValue meaning, JSValue *value) {
  *value = meaning;
  return get_u32(at) == get_u32((const uint8_t *)letters) ? at + sizeof(uint32_t) : NULL;
}

ALWAYS_INLINE const uint8_t *read_value(const JsonText *json, const uint8_t *at, JSValue *value, uint32_t depth) {
  if (*at == '"') return read_string(json, at + 1, value);
  if (*at <= '9') return read_number(at, value);
  if (*at == '{') return read_object(json, at, value, depth + 1);
  if (*at == '[') return read_array(json, at, value, depth);
  if (*at == 't') return read_word(at, "true", JS_TRUE, value);
  if (*at == 'f') return read_word(at + 1, "alse", JS_FALSE, value);
  return read_word(at, "null", JS_NULL, value);
}

// One copy of `read_value` for the places that are not hot.
NEVER_INLINE static const uint8_t *read_any_value(const JsonText *json, const uint8_t *at, JSValue *value,
                                                  uint32_t depth) {
  return read_value(json, at, value, depth);
}

NEVER_INLINE static const uint8_t *discard(const JsonText *json, const JSValue *values, uint32_t count) {
  for (uint32_t index = 0; index < count; index++) JS_FreeValue(json->context, values[index]);
  return NULL;
}

// Moves `count` items to the end of `array`, which is undefined at first.
static bool move_items(JSContext *context, JSValue *array, const JSValue *items, uint32_t count) {
  if (JS_IsUndefined(*array)) {
    *array = JS_NewArrayFrom(context, (int)count, items);
    return !JS_IsException(*array);
  }
  bool has_room = true;
  for (uint32_t index = 0; index < count; index++) has_room &= append_item(context, *array, items[index]) >= 0;
  return has_room;
}

static const uint8_t *read_array(const JsonText *json, const uint8_t *at, JSValue *value, uint32_t depth) {
  if (js_check_stack_overflow(json->context->rt, 0)) return NULL;
  JSValue items[MOST_GATHERED];
  uint32_t count = 0;
  *value = JS_UNDEFINED;
  at = skip_space(at + 1);
  if (*at != ']') {
    while ((at = read_value(json, at, &items[count], depth))) {
      count++;
      at = skip_space(at);
      if (*at != ',') break;
      at = skip_space(at + 1);
      if (unlikely(count == MOST_GATHERED)) {
        if (!move_items(json->context, value, items, count)) return discard(json, value, 1);
        count = 0;
      }
    }
  }
  if (!move_items(json->context, value, items, count) || !at || *at != ']') return discard(json, value, 1);
  return at + 1;
}

// Reads a key and its colon.
static const uint8_t *read_key(const JsonText *json, const uint8_t *at, JSAtom *name) {
  JSValue string = JS_UNDEFINED;
  at = *at == '"' ? read_string(json, at + 1, &string) : NULL;
  if (!at) return NULL;
  at = skip_space(at);
  if (*at != ':') return discard(json, &string, 1);
  *name = JS_NewAtomStr(json->context, JS_VALUE_GET_STRING(string));
  return *name == JS_ATOM_NULL ? NULL : at + 1;
}

// Adds the key at `at` to the tree, if it is well formed and there is room.
NEVER_INLINE static Key *learn_key(const JsonText *json, const uint8_t *at, Key *parent) {
  JSAtom name = JS_ATOM_NULL;
  const uint8_t *end = read_key(json, at, &name);
  if (!end) return NULL;
  bool is_ambiguous = json->encoding == NARROWED && memchr(at, WIDE_MARK, end - at);
  Key *key = is_ambiguous ? NULL : add_key(json->context, parent, name, at, end - at);
  JS_FreeAtom(json->context, name);
  return key;
}

// Makes an object of the `count` keys up to `last` one by one, and notes its shape for the next time.
NEVER_INLINE static JSValue define_fields(JSContext *context, Key *last, const JSValue *fields, uint32_t count) {
  JSAtom names[MOST_GATHERED];
  const Key *key = last;
  for (uint32_t index = count; index > 0; key = key->parent) names[--index] = key->name;
  JSValue object = JS_NewObject(context);
  for (uint32_t index = 0; index < count; index++) {
    JS_DefinePropertyValue(context, object, names[index], fields[index], JS_PROP_C_W_E);
  }
  JSShape *shape = JS_VALUE_GET_OBJ(object)->shape;
  bool has_distinct_keys = (uint32_t)shape->prop_count == count;
  if (shape->is_hashed && has_distinct_keys) last->shape = js_dup_shape(shape);
  return object;
}

ALWAYS_INLINE JSValue object_of_fields(JSContext *context, Key *last, const JSValue *fields, uint32_t count) {
  return last->shape ? new_object(context->rt, last->shape, fields) : define_fields(context, last, fields, count);
}

// Reads the rest of an object without the tree, from a key on.
NEVER_INLINE static const uint8_t *read_dictionary(const JsonText *json, const uint8_t *at, const JSValue *object,
                                                   uint32_t depth) {
  JSAtom name = JS_ATOM_NULL;
  while ((at = read_key(json, at, &name))) {
    JSValue field = JS_UNDEFINED;
    at = read_any_value(json, skip_space(at), &field, depth);
    bool is_defined = at && JS_DefinePropertyValue(json->context, *object, name, field, JS_PROP_C_W_E) >= 0;
    JS_FreeAtom(json->context, name);
    if (!is_defined) break;
    at = skip_space(at);
    if (*at == '}') return at + 1;
    if (*at != ',') break;
    at = skip_space(at + 1);
  }
  return discard(json, object, 1);
}

static const uint8_t *read_object(const JsonText *json, const uint8_t *at, JSValue *value, uint32_t depth) {
  if (js_check_stack_overflow(json->context->rt, 0)) return NULL;
  JSValue fields[MOST_GATHERED];
  uint32_t count = 0;
  Key *last = root_key(json, depth);
  at = skip_space(at + 1);
  for (bool has_more = *at != '}'; has_more;) {
    Key *key = find_key(last, at);
    if (unlikely(!key) && count < MOST_GATHERED) key = learn_key(json, at, last);
    if (unlikely(!key)) {
      *value = object_of_fields(json->context, last, fields, count);
      return read_dictionary(json, at, value, depth);
    }
    at = read_value(json, skip_space(at + key->length), &fields[count], depth);
    if (!at) return discard(json, fields, count);
    count++;
    last = key;
    at = skip_space(at);
    has_more = *at == ',';
    if (has_more) at = skip_space(at + 1);
  }
  if (*at != '}') return discard(json, fields, count);
  *value = object_of_fields(json->context, last, fields, count);
  return at + 1;
}

static bool read_text(JsonText *json, JSValue *value) {
  static const uint32_t FIRST_CODED[] = {[LATIN_1] = UINT8_MAX + 1, [UTF_8] = INT8_MAX + 1, [NARROWED] = WIDE_MARK};
  json->first_coded = FIRST_CODED[json->encoding];
  renew_stale_keys(json->context->rt);
  const uint8_t *at = read_any_value(json, skip_space(json->text), value, 0);
  if (at && skip_space(at) != json->text + json->length) at = discard(json, value, 1);
  return at;
}

JSValue parse_utf8_json(JSContext *context, const char *text, size_t length) {
  JsonText json = {.context = context, .text = (const uint8_t *)text, .length = length};
  json.encoding = is_ascii(json.text, length) ? LATIN_1 : UTF_8;
  JSValue value = JS_UNDEFINED;
  return read_text(&json, &value) ? value : JS_ParseJSON(context, text, length, "<input>");
}

static bool parse_json(JSContext *context, JSString *source, JSValue *value) {
  JsonText json = {.context = context, .text = str8(source), .length = source->len};
  // No NUL ends a slice, so the parser would go on through all of its parent.
  if (!source->is_wide_char && source->kind != JS_STRING_KIND_SLICE) return read_text(&json, value);
  uint8_t *bytes = NULL;
  if (source->is_wide_char) {
    bytes = narrowed(context->rt, source);
    json.wide = str16(source);
    json.encoding = NARROWED;
  } else {
    bytes = (uint8_t *)js_strndup(context, (const char *)json.text, json.length);
  }
  json.text = bytes;
  bool is_read = bytes && read_text(&json, value);
  js_free(context, bytes);
  return is_read;
}

static JSValue js_json_parse(JSContext *ctx, JSValueConst this_val, int argc, JSValueConst *argv) {
  if (JS_IsString(argv[0]) && (argc < 2 || !JS_IsObject(argv[1]))) {
    JSValue source = JS_ToString(ctx, argv[0]);
    if (JS_IsException(source)) return source;
    JSValue value = JS_UNDEFINED;
    bool is_read = parse_json(ctx, JS_VALUE_GET_STRING(source), &value);
    JS_FreeValue(ctx, source);
    if (is_read) return value;
  }
  return original_js_json_parse(ctx, this_val, argc, argv);
}
