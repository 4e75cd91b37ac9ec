// The methods of regular expressions that are as they were made, without the look-ups and result objects between them.
#pragma once

#include "last_match.h"
#include "regexps.h"
#include "string_methods.h"

// Patterns with more captures and registers are left to QuickJS's methods.
enum { MOST_SLOTS = 64 };

typedef struct {
  JSContext *context;
  JSString *bytecode;
  JSString *text;
  int flags;
  int captures;
  // Of the latest match.
  uint32_t start, end;
  uint8_t *slots[MOST_SLOTS];
} Search;

// Returns whether the fast methods serve these two. They serve no pattern that has one of `refused_flags`.
ALWAYS_INLINE bool begin_search(Search *search, JSContext *context, const JSObject *regexp, JSValueConst text,
                                int refused_flags) {
  if (!regexp || !flat_string(text)) return false;
  const uint8_t *bytecode = str8(regexp->u.regexp.bytecode);
  search->context = context;
  search->bytecode = regexp->u.regexp.bytecode;
  search->text = flat_string(text);
  search->flags = flags_of(regexp);
  search->captures = lre_get_capture_count(bytecode);
  return !(search->flags & refused_flags) && lre_get_alloc_count(bytecode) <= MOST_SLOTS;
}

ALWAYS_INLINE uint32_t index_of_slot(const Search *search, int slot) {
  return (search->slots[slot] - str8(search->text)) >> search->text->is_wide_char;
}

// Returns whether there is a match from `index` on, or a negative number after an exception.
static int search_from(Search *search, uint32_t index) {
  JSString *text = search->text;
  if (index > text->len) return false;
  int found = search_and_note(search->context, search->slots, search->bytecode, text, (int)index);
  // There is no interrupt handler, and the bytecode is the engine's own.
  if (found < 0) JS_ThrowOutOfMemory(search->context);
  if (found <= 0) return found;
  search->start = index_of_slot(search, 0);
  search->end = index_of_slot(search, 1);
  return true;
}

// Searches as `exec` does, from `lastIndex` if the flags say so.
ALWAYS_INLINE int search_once(Search *search, JSObject *regexp) {
  if (!(search->flags & (LRE_FLAG_GLOBAL | LRE_FLAG_STICKY))) return search_from(search, 0);
  JSValue *last_index = &regexp->prop[0].u.value;
  int found = search_from(search, JS_VALUE_GET_INT(*last_index));
  if (found >= 0) *last_index = js_uint32(found ? search->end : 0);
  return found;
}

static uint32_t index_after(const Search *search, uint32_t index) {
  return string_advance_index(search->text, index, search->flags & (LRE_FLAG_UNICODE | LRE_FLAG_UNICODE_SETS));
}

ALWAYS_INLINE int search_on(Search *search) {
  return search_from(search, search->end > search->start ? search->end : index_after(search, search->end));
}

static JSValue captured(const Search *search, int capture) {
  int slot = 2 * capture;
  if (!search->slots[slot] || !search->slots[slot + 1]) return JS_UNDEFINED;
  return substring(search->context, search->text, index_of_slot(search, slot), index_of_slot(search, slot + 1));
}

// A capture is short or a slice, so making it cannot fail.
static void list_captures(const Search *search, JSValue *captures) {
  for (int capture = 0; capture < search->captures; capture++) captures[capture] = captured(search, capture);
}

static JSValue js_regexp_exec(JSContext *ctx, JSValueConst this_val, int argc, JSValueConst *argv) {
  Search search;
  JSObject *regexp = bare_regexp(ctx, this_val);
  if (!begin_search(&search, ctx, regexp, argv[0], LRE_FLAG_INDICES | LRE_FLAG_NAMED_GROUPS)) {
    return original_js_regexp_exec(ctx, this_val, argc, argv);
  }
  int found = search_once(&search, regexp);
  if (found <= 0) return found ? JS_EXCEPTION : JS_NULL;
  JSValue captures[MOST_SLOTS / 2];
  list_captures(&search, captures);
  JSObject *result = allocate_object(ctx->rt, js_dup_shape(ctx->regexp_result_shape), JS_CLASS_ARRAY);
  fill_small_array(ctx->rt, result, captures, search.captures);
  // After `length`, the shape has `index`, `input` and `groups`.
  result->prop[1].u.value = js_uint32(search.start);
  result->prop[2].u.value = js_dup(argv[0]);
  result->prop[3].u.value = JS_UNDEFINED;
  return object_value(result);
}

static JSValue js_regexp_test(JSContext *ctx, JSValueConst this_val, int argc, JSValueConst *argv) {
  Search search;
  JSObject *regexp = standard_regexp(ctx, this_val);
  if (!begin_search(&search, ctx, regexp, argv[0], 0)) return original_js_regexp_test(ctx, this_val, argc, argv);
  int found = search_once(&search, regexp);
  return found < 0 ? JS_EXCEPTION : js_bool(found);
}

// `list`, unless `status` is that of an exception.
static JSValue list_unless_failed(JSContext *context, JSValue list, int status) {
  if (status >= 0) return list;
  JS_FreeValue(context, list);
  return JS_EXCEPTION;
}

static JSValue js_regexp_Symbol_match(JSContext *ctx, JSValueConst this_val, int argc, JSValueConst *argv) {
  Search search;
  JSObject *regexp = standard_regexp(ctx, this_val);
  if (!begin_search(&search, ctx, regexp, argv[0], 0))
    return original_js_regexp_Symbol_match(ctx, this_val, argc, argv);
  if (!(search.flags & LRE_FLAG_GLOBAL)) return js_regexp_exec(ctx, this_val, 1, argv);
  regexp->prop[0].u.value = js_int32(0);
  int status = search_from(&search, 0);
  JSValue matches = status > 0 ? JS_NewArray(ctx) : JS_NULL;
  while (status > 0) {
    status = append_item(ctx, matches, substring(ctx, search.text, search.start, search.end));
    if (status > 0) status = search_on(&search);
  }
  return list_unless_failed(ctx, matches, status);
}

// What a function or a template with `$` makes of the latest match.
static JSValue replacement_of(const Search *search, JSValueConst replacer) {
  JSContext *context = search->context;
  JSValue text = string_value(search->text);
  JSValue start = js_uint32(search->start);
  JSValue captures[(MOST_SLOTS / 2) + 2];
  int count = search->captures;
  list_captures(search, captures);
  if (JS_IsString(replacer)) {
    JSValue list = JS_NewArrayFrom(context, count, captures);
    JSValueConst arguments[] = {captures[0], text, start, list, JS_UNDEFINED, replacer};
    JSValue replacement = js_string___GetSubstitution(context, JS_UNDEFINED, countof(arguments), arguments);
    JS_FreeValue(context, list);
    return replacement;
  }
  captures[count] = start;
  captures[count + 1] = text;
  JSValue replacement = JS_Call(context, replacer, JS_UNDEFINED, count + 2, captures);
  for (int capture = 0; capture < count; capture++) JS_FreeValue(context, captures[capture]);
  return JS_ToStringFree(context, replacement);
}

// Starts at a first match. QuickJS finds all before it calls a function, but nothing that a function does changes them.
static JSValue replace_matches(Search *search, JSValueConst replacer) {
  JSString *plain = flat_string(replacer);
  if (plain && string_indexof_char(plain, '$', 0) >= 0) plain = NULL;
  StringBuffer buffer;
  // The room is a guess, and a long text may shrink to little.
  enum { MOST_GUESSED = 400 };
  int status = string_buffer_init(search->context, &buffer, min_int(search->text->len + LANES, MOST_GUESSED)) ? -1 : 1;
  uint32_t copied = 0;
  while (status > 0) {
    string_buffer_concat(&buffer, search->text, copied, search->start);
    copied = search->end;
    if (plain ? string_buffer_concat(&buffer, plain, 0, plain->len)
              : string_buffer_concat_value_free(&buffer, replacement_of(search, replacer))) {
      status = -1;
    } else {
      status = search->flags & LRE_FLAG_GLOBAL ? search_on(search) : 0;
    }
  }
  if (status < 0 || string_buffer_concat(&buffer, search->text, copied, search->text->len)) {
    string_buffer_free(&buffer);
    return JS_EXCEPTION;
  }
  return string_buffer_end(&buffer);
}

static JSValue js_regexp_Symbol_replace(JSContext *ctx, JSValueConst this_val, int argc, JSValueConst *argv) {
  Search search;
  JSObject *regexp = flat_string(argv[1]) || JS_IsFunction(ctx, argv[1]) ? standard_regexp(ctx, this_val) : NULL;
  if (!begin_search(&search, ctx, regexp, argv[0], LRE_FLAG_NAMED_GROUPS)) {
    return original_js_regexp_Symbol_replace(ctx, this_val, argc, argv);
  }
  bool is_global = search.flags & LRE_FLAG_GLOBAL;
  if (is_global) regexp->prop[0].u.value = js_int32(0);
  int found = is_global ? search_from(&search, 0) : search_once(&search, regexp);
  if (found <= 0) return found ? JS_EXCEPTION : js_dup(argv[0]);
  // A function may compile the object anew.
  JSValue bytecode = js_dup(string_value(search.bytecode));
  JSValue replaced = replace_matches(&search, argv[1]);
  JS_FreeValue(ctx, bytecode);
  return replaced;
}

static JSValue js_regexp_Symbol_split(JSContext *ctx, JSValueConst this_val, int argc, JSValueConst *argv) {
  Search search;
  bool is_plain = JS_IsUndefined(argv[1]) && is_own_species(ctx, ctx->regexp_ctor);
  const JSObject *regexp = is_plain ? standard_regexp(ctx, this_val) : NULL;
  if (!begin_search(&search, ctx, regexp, argv[0], LRE_FLAG_STICKY) || search.text->len == 0) {
    return original_js_regexp_Symbol_split(ctx, this_val, argc, argv);
  }
  JSValue parts = JS_NewArray(ctx);
  uint32_t length = search.text->len;
  uint32_t part_start = 0;
  int status = search_from(&search, 0);
  while (status > 0 && search.start < length) {
    if (search.end == part_start) {
      status = search_from(&search, index_after(&search, part_start));
      continue;
    }
    status = append_item(ctx, parts, substring(ctx, search.text, part_start, search.start));
    for (int capture = 1; status > 0 && capture < search.captures; capture++) {
      status = append_item(ctx, parts, captured(&search, capture));
    }
    part_start = search.end;
    if (status > 0) status = search_from(&search, part_start);
  }
  if (status >= 0) status = append_item(ctx, parts, substring(ctx, search.text, part_start, length));
  return list_unless_failed(ctx, parts, status);
}
