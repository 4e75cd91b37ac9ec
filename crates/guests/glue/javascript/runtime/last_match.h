// `RegExp.$1` and its kin. A match notes only what it takes to search again, since few steps read them.
#pragma once

#include "regexps.h"
#include "string_methods.h"

static struct {
  JSString *bytecode, *text;
  int searched_from;
} last_match;

ALWAYS_INLINE void hold_string(JSContext *context, JSString **holder, JSString *string) {
  JSString *before = *holder;
  if (before == string) return;
  *holder = JS_VALUE_GET_STRING(js_dup(string_value(string)));
  if (before) JS_FreeValue(context, string_value(before));
}

static int search_and_note(JSContext *context, uint8_t **slots, JSString *bytecode, JSString *text, int index) {
  int found = lre_exec(slots, str8(bytecode), str8(text), index, text->len, text->is_wide_char, context);
  if (found == 1 && !(get_u16(str8(bytecode)) & FLAG_OF_RUNTIME)) {
    hold_string(context, &last_match.bytecode, bytecode);
    hold_string(context, &last_match.text, text);
    last_match.searched_from = index;
  }
  return found;
}

// The numbers from 0 to 9 are captures.
enum { LAST_CAPTURE = 10, LEFT_CONTEXT, RIGHT_CONTEXT, WHOLE_INPUT };

static JSValue part_of_match(JSContext *context, uint8_t *const *slots, int part) {
  JSString *text = last_match.text;
  const uint8_t *start = str8(text);
  const uint8_t *end = start + ((size_t)text->len << text->is_wide_char);
  int captures = lre_get_capture_count(str8(last_match.bytecode));
  if (part == LEFT_CONTEXT) {
    end = slots[0];
  } else if (part == RIGHT_CONTEXT) {
    start = slots[1];
  } else if (part != WHOLE_INPUT) {
    int capture = part == LAST_CAPTURE ? max_int(captures - 1, 1) : part;
    int slot = 2 * capture;
    if (capture >= captures || !slots[slot] || !slots[slot + 1]) return js_empty_string(context->rt);
    start = slots[slot];
    end = slots[slot + 1];
  }
  return substring(context, text, (start - str8(text)) >> text->is_wide_char, (end - str8(text)) >> text->is_wide_char);
}

static JSValue get_last_match(JSContext *context, [[maybe_unused]] JSValueConst self, int part) {
  if (!last_match.text) return js_empty_string(context->rt);
  uint8_t **slots = (uint8_t **)js_malloc(context, sizeof(*slots) * lre_get_alloc_count(str8(last_match.bytecode)));
  if (!slots) return JS_EXCEPTION;
  int found = search_and_note(context, slots, last_match.bytecode, last_match.text, last_match.searched_from);
  JSValue value = found == 1 ? part_of_match(context, slots, part) : JS_ThrowOutOfMemory(context);
  js_free(context, (void *)slots);
  return value;
}

// Older code assigns to them, which has no effect on a search.
static JSValue ignore_assignment([[maybe_unused]] JSContext *context, [[maybe_unused]] JSValueConst self,
                                 [[maybe_unused]] JSValueConst value, [[maybe_unused]] int part) {
  return JS_UNDEFINED;
}

static void define_last_match(JSContext *context) {
#define PART(name, part) JS_CGETSET_MAGIC_DEF(name, get_last_match, ignore_assignment, part)
  static const JSCFunctionListEntry PARTS[] = {
      PART("input", WHOLE_INPUT),
      PART("$_", WHOLE_INPUT),
      PART("lastMatch", 0),
      PART("$&", 0),
      PART("lastParen", LAST_CAPTURE),
      PART("$+", LAST_CAPTURE),
      PART("leftContext", LEFT_CONTEXT),
      PART("$`", LEFT_CONTEXT),
      PART("rightContext", RIGHT_CONTEXT),
      PART("$'", RIGHT_CONTEXT),
      PART("$1", 1),
      PART("$2", 2),
      PART("$3", 3),
      PART("$4", 4),
      PART("$5", 5),
      PART("$6", 6),
      PART("$7", 7),
      PART("$8", 8),
      PART("$9", 9),
  };
#undef PART
  JS_SetPropertyFunctionList(context, context->regexp_ctor, PARTS, countof(PARTS));
}
