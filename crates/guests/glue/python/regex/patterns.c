// Gives each pattern its program, and has the methods of patterns use it. Any call that is not a plain one, with
// exactly a `str` or `bytes`, stays with sre.

#include <stdlib.h>

#include "abi.h"
#include "matches.h"

PyObject *original__sre_compile(PyObject *module, PyObject *const *arguments, Py_ssize_t count, PyObject *names);
Py_ssize_t original_sre_search(SreState *state, const SreCode *code);
PatternObject *resize_object(PatternObject *object, Py_ssize_t size) SYMBOL("_PyObject_GC_Resize");
void PyObject_GC_Track(void *object);

// Nothing else refers to the pattern yet, so it can move.
static PatternObject *with_room_after_code(PatternObject *pattern, size_t bytes) {
  PyObject_GC_UnTrack(pattern);
  pattern = resize_object(pattern, pattern->codesize + (Py_ssize_t)(bytes / sizeof(SreCode)) + 1);
  pattern->ob_size = pattern->codesize;
  PyObject_GC_Track(pattern);
  return pattern;
}

EXPORT("_sre_compile")
PyObject *compile_pattern(PyObject *module, PyObject *const *arguments, Py_ssize_t count, PyObject *names) {
  PatternObject *pattern = (PatternObject *)original__sre_compile(module, arguments, count, names);
  if (!pattern) return NULL;
  Draft *draft = malloc(sizeof(Draft));
  translate(draft, pattern);
  if (!draft->is_refused) analyse(draft);
  if (draft->is_refused) draft->header = (Program){};

  size_t instruction_bytes = draft->header.instruction_count * sizeof(Instruction);
  size_t set_bytes = draft->header.set_count * sizeof(CharacterSet);
  pattern = with_room_after_code(pattern, sizeof(Program) + instruction_bytes + set_bytes);
  Program *program = program_of(pattern);
  *program = draft->header;
  copy_bytes(instructions_of(program), draft->instructions, instruction_bytes);
  copy_bytes(sets_of(program), draft->sets, set_bytes);
  free(draft);
  return &pattern->ob_base;
}

// Every method that searches comes here, unless it is replaced below.
EXPORT("sre_search") Py_ssize_t search_for_sre(SreState *state, const SreCode *code) {
  const PatternObject *pattern = (const PatternObject *)((const uint8_t *)code - offsetof(PatternObject, code));
  if (!has_program(pattern) || !is_plain_text(pattern, state->string) || state->start > state->end) {
    return original_sre_search(state, code);
  }
  Matcher matcher = {.pattern = pattern,
                     .width = state->charsize,
                     .beginning = state->beginning,
                     .end = state->end,
                     .start = state->start,
                     .must_advance = state->must_advance,
                     .marks = state->mark};
  Outcome outcome = search(&matcher);
  if (outcome == UNDECIDED) return original_sre_search(state, code);
  if (outcome == NO_MATCH) return 0;
  state->start = matcher.start;
  state->ptr = matcher.match_end;
  state->lastmark = (2 * (int)pattern->groups) - 1;
  state->lastindex = matcher.last_group;
  return 1;
}

// Sets the matcher up for the arguments `string`, `pos` and `endpos`. Tells whether the call is a plain one.
[[gnu::always_inline]] static inline bool start_matcher(Matcher *matcher, const PatternObject *pattern,
                                                        PyObject *const *arguments, Py_ssize_t count,
                                                        const uint8_t **marks) {
  if (count < 1 || count > 3 || !has_program(pattern) || !is_plain_text(pattern, arguments[0])) return false;
  PyObject *text = arguments[0];
  // Bytes have their size where a string has its length.
  Py_ssize_t length = string_length(text);
  Py_ssize_t start = count > 1 ? small_index(arguments[1]) : 0;
  Py_ssize_t end = count > 2 ? small_index(arguments[2]) : length;
  if (start < 0 || start > end || end > length) return false;
  uint32_t width = pattern->isbytes ? 1 : string_kind(text);
  const uint8_t *characters = pattern->isbytes ? ((PyBytesObject *)text)->ob_sval : string_characters(text);
  *matcher = (Matcher){.pattern = pattern,
                       .width = width,
                       .beginning = characters,
                       .end = characters + ((size_t)end * width),
                       .start = characters + ((size_t)start * width),
                       .marks = marks};
  return true;
}

typedef enum { AT_START, WHOLE_TEXT, ANYWHERE } Placement;

// Gives a match or None, or NULL if sre has to.
static PyObject *find_match(PatternObject *pattern, PyObject *const *arguments, Py_ssize_t count, Placement placement) {
  const uint8_t *marks[2 * MAX_GROUPS];
  Matcher matcher;
  if (!start_matcher(&matcher, pattern, arguments, count, marks)) return NULL;
  const uint8_t *start = matcher.start;
  matcher.must_reach_end = placement == WHOLE_TEXT;
  Outcome outcome = placement == ANYWHERE ? search(&matcher) : match_at_start(&matcher);
  if (outcome == MATCH) return new_match(&matcher, arguments[0], start);
  return outcome == NO_MATCH ? &none_object : NULL;
}

#define MATCHING_METHOD(name, placement)                                                                            \
  PyObject *original__sre_SRE_Pattern_##name(PatternObject *, PyTypeObject *, PyObject *const *, Py_ssize_t,        \
                                             PyObject *);                                                           \
  EXPORT("_sre_SRE_Pattern_" #name)                                                                                 \
  PyObject *name##_method(PatternObject *pattern, PyTypeObject *type, PyObject *const *arguments, Py_ssize_t count, \
                          PyObject *names) {                                                                        \
    PyObject *result = names ? NULL : find_match(pattern, arguments, count, placement);                             \
    return result ? result : original__sre_SRE_Pattern_##name(pattern, type, arguments, count, names);              \
  }

MATCHING_METHOD(match, AT_START)
MATCHING_METHOD(fullmatch, WHOLE_TEXT)
MATCHING_METHOD(search, ANYWHERE)

static void move_past_match(Matcher *matcher) {
  matcher->must_advance = matcher->match_end == matcher->start;
  matcher->start = matcher->match_end;
}

static inline PyObject *text_of_group(const Matcher *matcher, PyObject *text, Py_ssize_t group) {
  const uint8_t **marks = matcher->marks + (2 * group);
  return marks[1] ? text_between(matcher, text, marks[0], marks[1])
                  : text_between(matcher, text, matcher->beginning, matcher->beginning);
}

static inline PyObject *item_of_findall(const Matcher *matcher, PyObject *text) {
  Py_ssize_t groups = matcher->pattern->groups;
  if (groups == 0) return text_between(matcher, text, matcher->start, matcher->match_end);
  if (groups == 1) return text_of_group(matcher, text, 0);
  PyTupleObject *tuple = new_tuple(groups);
  for (Py_ssize_t group = 0; group < groups; group++) tuple->ob_item[group] = text_of_group(matcher, text, group);
  return &tuple->ob_base;
}

PyObject *original__sre_SRE_Pattern_findall(PatternObject *pattern, PyObject *const *arguments, Py_ssize_t count,
                                            PyObject *names);

EXPORT("_sre_SRE_Pattern_findall")
PyObject *findall_method(PatternObject *pattern, PyObject *const *arguments, Py_ssize_t count, PyObject *names) {
  const uint8_t *marks[2 * MAX_GROUPS];
  Matcher matcher;
  if (!names && start_matcher(&matcher, pattern, arguments, count, marks)) {
    PyObject *list = new_list(NULL, 0);
    Outcome outcome;
    for (; (outcome = search(&matcher)) == MATCH; move_past_match(&matcher)) {
      append_to_list(list, item_of_findall(&matcher, arguments[0]));
    }
    if (outcome == NO_MATCH) return list;
    Py_DECREF(list);
  }
  return original__sre_SRE_Pattern_findall(pattern, arguments, count, names);
}

PyObject *original_pattern_subx(void *module_state, PatternObject *pattern, PyObject *replacement, PyObject *text,
                                Py_ssize_t limit, Py_ssize_t gives_count);
PyObject *PyUnicode_Join(PyObject *separator, PyObject *parts);

static bool is_literal_replacement(const PyObject *replacement) {
  if (replacement->ob_type != &PyUnicode_Type || string_kind(replacement) != 1) return false;
  const uint8_t *end = (uint8_t *)string_characters(replacement) + string_length(replacement);
  return find_byte(string_characters(replacement), end, '\\') == end;
}

// Replaces every match in a string. Gives NULL if sre has to. It is not inlined, since its variables would then take
// up the stack while sre calls a function of the step's, which may recurse.
[[gnu::noinline]] static PyObject *replace_all(const PatternObject *pattern, PyObject *text, PyObject *replacement) {
  const uint8_t *marks[2 * MAX_GROUPS];
  Matcher matcher;
  if (!start_matcher(&matcher, pattern, &text, 1, marks)) return NULL;
  Outcome outcome = search(&matcher);
  if (outcome == NO_MATCH) return Py_NewRef(text);
  PyObject *parts = new_list(NULL, 0);
  const uint8_t *copied = matcher.beginning;
  for (; outcome == MATCH; outcome = search(&matcher)) {
    append_to_list(parts, text_between(&matcher, text, copied, matcher.start));
    copied = matcher.match_end;
    move_past_match(&matcher);
  }
  append_to_list(parts, text_between(&matcher, text, copied, matcher.end));
  PyObject *result = outcome == NO_MATCH ? PyUnicode_Join(replacement, parts) : NULL;
  Py_DECREF(parts);
  return result;
}

// `sub` and `subn`.
EXPORT("pattern_subx")
PyObject *substitute(void *module_state, PatternObject *pattern, PyObject *replacement, PyObject *text,
                     Py_ssize_t limit, Py_ssize_t gives_count) {
  bool is_plain = !limit && !gives_count && !pattern->isbytes && is_literal_replacement(replacement);
  PyObject *result = is_plain ? replace_all(pattern, text, replacement) : NULL;
  return result ? result : original_pattern_subx(module_state, pattern, replacement, text, limit, gives_count);
}
