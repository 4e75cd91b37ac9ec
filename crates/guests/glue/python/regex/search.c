#include "search.h"

static inline void prepare(Matcher *matcher) {
  matcher->sets = sets_of(program_of(matcher->pattern));
  matcher->resume_at = NULL;
  matcher->is_undecided = false;
  matcher->last_group = -1;
  // A group has taken part if it has ended.
  PLAIN_LOOP for (Py_ssize_t group = 0; group < matcher->pattern->groups; group++) matcher->marks[(2 * group) + 1] =
      NULL;
}

static inline Outcome attempt(Matcher *matcher, const uint8_t *at) {
  // As in sre. To find out by backtracking that the text is too short can take exponential time.
  const SreInfo *info = (const SreInfo *)matcher->pattern->code;
  if (characters_between(at, matcher->end, matcher->width) < info->min_length) return NO_MATCH;
  matcher->match_end = attempt_match(matcher, at);
  if (!matcher->match_end) return matcher->is_undecided ? UNDECIDED : NO_MATCH;
  matcher->start = at;
  return MATCH;
}

Outcome match_at_start(Matcher *matcher) {
  prepare(matcher);
  return attempt(matcher, matcher->start);
}

// The first place from `at` on with a character that a match may start with, or the end.
[[gnu::always_inline]] static inline const uint8_t *find_first_character(const CharacterSet *first, const uint8_t *at,
                                                                         const uint8_t *end, uint32_t width) {
  PLAIN_LOOP for (;; at += width) {
    at = skip_until(rows_in(first), at, end, width);
    if (width == 1 || at == end || may_have(first, character_at(at, width))) return at;
  }
}

// All bytes of a character are true if it is this one. One that is too wide is taken for another, which does no harm.
[[gnu::always_inline]] static inline v128_t lanes_with(const uint8_t *at, uint32_t character, uint32_t width) {
  v128_t characters = wasm_v128_load(at);
  if (width == 1) return lanes_equal_to(characters, (uint8_t)character);
  return width == 2 ? wasm_i16x8_eq(characters, wasm_u16x8_splat((uint16_t)character))
                    : wasm_i32x4_eq(characters, wasm_u32x4_splat(character));
}

// The first place from `at` on that has the samples of the prefix, or the end.
[[gnu::always_inline]] static inline const uint8_t *find_prefix(const Program *program, const uint8_t *at,
                                                                const uint8_t *end, uint32_t width) {
  size_t middle = (size_t)(program->prefix_length / 2) * width;
  size_t last = (size_t)(program->prefix_length - 1) * width;
  const uint32_t *samples = program->prefix_samples;
  PLAIN_LOOP for (; at + last < end; at += VECTOR_BYTES) {
    v128_t has_ends = wasm_v128_and(lanes_with(at, samples[0], width), lanes_with(at + last, samples[2], width));
    size_t lane = first_lane(wasm_v128_and(has_ends, lanes_with(at + middle, samples[1], width)));
    if (lane < VECTOR_BYTES) return at + lane + last < end ? at + lane : end;
  }
  return end;
}

static inline const uint8_t *find_candidate(const Matcher *matcher, const Program *program, const uint8_t *at) {
  const CharacterSet *first = matcher->sets + program->first_set;
  const uint8_t *end = matcher->end;
  uint32_t width = matcher->width;
  if (program->prefix_length == 0) {
    return width == 1 ? find_first_character(first, at, end, 1) : find_first_character(first, at, end, width);
  }
  if (width == 1) return find_prefix(program, at, end, 1);
  return width == 2 ? find_prefix(program, at, end, 2) : find_prefix(program, at, end, 4);
}

// sre's search skips what is not in the set of its `SreInfo`, which ignores a flag that holds for a group only.
static inline bool would_sre_try(const Matcher *matcher, const uint8_t *at) {
  const SreInfo *info = (const SreInfo *)matcher->pattern->code;
  if (!(info->flags & SRE_INFO_CHARSET)) return true;
  uint32_t character = character_at(at, matcher->width);
  return character - ' ' < 128 - ' ' || sre_ucs4_charset(info->charset, character);
}

Outcome search(Matcher *matcher) {
  const Program *program = program_of(matcher->pattern);
  if (program->is_anchored) return match_at_start(matcher);
  prepare(matcher);
  const CharacterSet *first = matcher->sets + program->first_set;
  const uint8_t *end = matcher->end;
  // The next place of the required character.
  const uint8_t *required = matcher->width == 1 && program->required_character != NO_REQUIRED_CHARACTER ? NULL : end;
  for (const uint8_t *at = matcher->start; at <= end;) {
    if (required < at) {
      required = find_byte(at, end, (uint8_t)program->required_character);
      if (required == end) break;
      const uint8_t *earliest = required;
      while (earliest > at && may_have(matcher->sets + program->set_before_required, earliest[-1])) earliest--;
      at = earliest;
    }
    at = find_candidate(matcher, program, at);
    if (at == end && (!first->has_end || program->prefix_length > 0)) break;
    Outcome outcome = would_sre_try(matcher, at) ? attempt(matcher, at) : NO_MATCH;
    if (outcome != NO_MATCH) return outcome;
    at = matcher->resume_at > at ? matcher->resume_at : at + matcher->width;
  }
  return NO_MATCH;
}
