// The engine's instructions that take one character, as sets. It is included after `libregexp.c`.
#pragma once

#include "program.h"

enum { NARROW_CHARACTERS = UINT8_MAX + 1 };

// The narrow characters that are compared as others when case is ignored.
typedef struct {
  // Those that become their narrow counterpart: the upper case, or under Unicode's rules the lower.
  Set paired;
  // The rest, such as the micro sign.
  struct {
    uint8_t character;
    uint32_t form;
  } unpaired[4];
  int unpaired_count;
} Cases;

// Without Unicode's rules, and with them.
static Cases case_rules[2];
static Set spaces;
static Set line_breaks;

static void note_case(int character, bool is_unicode) {
  Cases *cases = &case_rules[is_unicode];
  int form = lre_canonicalize(character, is_unicode);
  if (form == character + (is_unicode ? 'a' - 'A' : 'A' - 'a')) {
    add_to_set(&cases->paired, character);
  } else if (form != character) {
    if (cases->unpaired_count == countof(cases->unpaired)) abort();
    cases->unpaired[cases->unpaired_count].character = character;
    cases->unpaired[cases->unpaired_count++].form = form;
  }
}

void prepare_regexp_tables(void) {
  for (int character = 0; character < NARROW_CHARACTERS; character++) {
    note_case(character, false);
    note_case(character, true);
    if (lre_is_space(character)) add_to_set(&spaces, character);
    if (is_line_terminator(character)) add_to_set(&line_breaks, character);
  }
}

static bool is_character(uint8_t op) { return op >= REOP_char && op <= REOP_char32_i; }

static bool is_range(uint8_t op) { return op >= REOP_range && op <= REOP_range32_i; }

static bool is_atom(uint8_t op) { return (op >= REOP_char && op <= REOP_not_space) || is_range(op); }

static bool ignores_case(uint8_t op) {
  return op == REOP_char_i || op == REOP_char32_i || op == REOP_range_i || op == REOP_range32_i;
}

// Ascending pairs of inclusive bounds. A single character is one pair.
typedef struct {
  const uint8_t *bounds;
  uint32_t count;
  // The bytes of a bound, and those from a pair's lower bound to its upper.
  uint32_t width, distance;
} Ranges;

static Ranges ranges_of(const uint8_t *source) {
  uint8_t op = *source;
  bool is_short = op == REOP_char || op == REOP_char_i || op == REOP_range || op == REOP_range_i;
  uint32_t width = is_short ? sizeof(uint16_t) : sizeof(uint32_t);
  if (is_character(op)) return (Ranges){.bounds = source + 1, .count = 1, .width = width};
  return (Ranges){.bounds = source + 3, .count = get_u16(source + 1), .width = width, .distance = width};
}

static uint32_t bound_of(Ranges ranges, uint32_t index, bool is_upper) {
  const uint8_t *bound = ranges.bounds + ((size_t)2 * ranges.width * index) + (is_upper ? ranges.distance : 0);
  return ranges.width == sizeof(uint16_t) ? get_u16(bound) : get_u32(bound);
}

static bool ranges_hold(Ranges ranges, uint32_t character) {
  for (uint32_t low = 0, high = ranges.count; low < high;) {
    uint32_t middle = (low + high) / 2;
    if (character < bound_of(ranges, middle, false)) {
      high = middle;
    } else if (character > bound_of(ranges, middle, true)) {
      low = middle + 1;
    } else {
      return true;
    }
  }
  return false;
}

static const uint8_t *after_instruction(const uint8_t *source) {
  if (!is_range(*source)) return source + reopcode_info[*source].size;
  Ranges ranges = ranges_of(source);
  return ranges.bounds + ((size_t)2 * ranges.width * ranges.count);
}

bool takes_wide_character(const uint8_t *source, uint32_t character) {
  switch (*source) {
    case REOP_dot:
      return !is_line_terminator(character);
    case REOP_any:
      return true;
    case REOP_space:
    case REOP_not_space:
      return (lre_is_space(character) != 0) == (*source == REOP_space);
    default:
      return ranges_hold(ranges_of(source), ignores_case(*source) ? lre_canonicalize(character, false) : character);
  }
}

// Adds the narrow characters from `low` to `high`, a row of 16 at a time.
static void add_range(Set *set, uint32_t low, uint32_t high) {
  v128_t columns = wasm_u8x16_const(0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15);
  high = min_uint32(high, UINT8_MAX);
  for (uint32_t row = low - (low % LANES); row <= high; row += LANES) {
    v128_t characters = columns | wasm_u8x16_splat(row);
    v128_t inside =
        wasm_u8x16_ge(characters, wasm_u8x16_splat(low)) & wasm_u8x16_le(characters, wasm_u8x16_splat(high));
    set->halves[byte_in_set(row) / LANES] |= inside & wasm_u8x16_splat(1 << bit_in_set(row));
  }
}

// The characters whose canonical form is in `ranges`, of which `exact` holds the narrow part.
static Set with_either_case(Set exact, Ranges ranges, bool is_unicode) {
  const Cases *cases = &case_rules[is_unicode];
  Set set;
  for (int half = 0; half < 2; half++) {
    // A letter's other case is two bits away in the same byte.
    v128_t members = exact.halves[half];
    v128_t by_other_case = is_unicode ? wasm_u8x16_shr(members, 2) : wasm_i8x16_shl(members, 2);
    set.halves[half] = wasm_v128_bitselect(by_other_case, members, cases->paired.halves[half]);
  }
  for (int index = 0; index < cases->unpaired_count; index++) {
    uint8_t character = cases->unpaired[index].character;
    set.bytes[byte_in_set(character)] &= ~(1 << bit_in_set(character));
    if (ranges_hold(ranges, cases->unpaired[index].form)) add_to_set(&set, character);
  }
  return set;
}

static Set set_of_atom(const uint8_t *source, bool is_unicode) {
  switch (*source) {
    case REOP_dot:
      return set_complement(line_breaks);
    case REOP_any:
      return full_set();
    case REOP_space:
      return spaces;
    case REOP_not_space:
      return set_complement(spaces);
    default:
      break;
  }
  Set set = {0};
  if (*source == REOP_char) {
    if (get_u16(source + 1) <= UINT8_MAX) add_to_set(&set, source[1]);
    return set;
  }
  Ranges ranges = ranges_of(source);
  for (uint32_t index = 0; index < ranges.count && bound_of(ranges, index, false) <= UINT8_MAX; index++) {
    add_range(&set, bound_of(ranges, index, false), bound_of(ranges, index, true));
  }
  return ignores_case(*source) ? with_either_case(set, ranges, is_unicode) : set;
}
