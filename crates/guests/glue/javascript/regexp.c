// QuickJS's regular expressions, with a faster matcher for one-byte text ahead of its own.
//
// The engine pushes a state for each character that a quantifier takes and each place that a search tries.
// This takes a whole run of characters at once. On any instruction that it does not know it gives up, and
// the engine goes on from the same place in the text.

#define lre_exec engine_exec
#include "libregexp.c"  // NOLINT(bugprone-suspicious-include)
#undef lre_exec

enum Outcome { GIVE_UP = -1, NO_MATCH, MATCH };
enum {
  MAX_DEPTH = 200,
  ENDLESS = INT32_MAX,
  // A pattern that is not sticky starts with a loop that searches: a split, `any` and a jump.
  SEARCH_LOOP_BYTES = 11,
};

typedef const uint8_t *Code;
typedef const uint8_t *Place;

// As the instruction `range` holds them: ascending pairs of inclusive bounds.
typedef struct __attribute__((packed)) {
  uint16_t count;
  struct __attribute__((packed)) {
    uint16_t low, high;
  } ranges[4];
} Set;

static const Set DOT = {3, {{0, '\t'}, {'\v', '\f'}, {'\r' + 1, 0xff}}};
static const Set ANY = {1, {{0, 0xff}}};
static const Set SPACE = {3, {{'\t', '\r'}, {' ', ' '}, {0xa0, 0xa0}}};
static const Set NOT_SPACE = {4, {{0, '\t' - 1}, {'\r' + 1, ' ' - 1}, {' ' + 1, 0x9f}, {0xa1, 0xff}}};
static const Set WORD = {4, {{'0', '9'}, {'A', 'Z'}, {'_', '_'}, {'a', 'z'}}};
static Set one_character = {1, {{0, 0}}};

// Static, since every address on the stack costs fuel to work out.
static Place text_start, text_end;
static Place *captures;
// What `read_quantifier` found.
static struct {
  uint32_t least, most;
  Code after;
} quantifier;

// For an instruction that takes one character, its set, with the next instruction in `next`.
static inline const Set *read_atom(Code pc, Code *next) {
  *next = pc + 1;
  switch (*pc) {
    case REOP_range:
      *next = pc + 3 + (sizeof(DOT.ranges[0]) * get_u16(pc + 1));
      return (const Set *)(pc + 1);
    case REOP_char:
      *next = pc + 3;
      one_character.ranges[0].low = one_character.ranges[0].high = get_u16(pc + 1);
      return &one_character;
    case REOP_dot:
      return &DOT;
    case REOP_any:
      return &ANY;
    case REOP_space:
      return &SPACE;
    case REOP_not_space:
      return &NOT_SPACE;
    default:
      return NULL;
  }
}

static inline bool holds(const Set *set, uint8_t character) {
  // By address, since a pattern's set may be longer than the type says.
  const uint8_t *first = (const uint8_t *)set->ranges;
  for (const uint8_t *range = first + (sizeof(set->ranges[0]) * set->count); range > first;) {
    range -= sizeof(set->ranges[0]);
    if (character >= get_u16(range)) return character <= get_u16(range + 2);
  }
  return false;
}

// The end of the characters from `at` to `limit` that are all inside `set`, or all outside it.
static inline Place end_of_run(const Set *set, bool inside, Place at, Place limit) {
  while (at < limit && holds(set, *at) == inside) at++;
  return at;
}

// A jump's distance is its last four bytes, and counts from its end.
static inline Code jump_target(Code end) { return end + (int32_t)get_u32(end - 4); }

static inline const Set *found(const Set *set, uint32_t least, uint32_t most, Code after) {
  quantifier.least = least;
  quantifier.most = most;
  quantifier.after = after;
  return set;
}

// The set, if the code at `pc` takes one character or greedily repeats one.
static const Set *read_quantifier(Code pc) {
  bool has_prefix = *pc == REOP_split_next_first || *pc == REOP_set_i32;
  Code atom = has_prefix ? pc + reopcode_info[*pc].size : pc;
  Code next = NULL;
  const Set *set = read_atom(atom, &next);
  if (!set) return NULL;
  Code end = next + reopcode_info[*next].size;

  if (!has_prefix) {  // x+ is: x, split_goto_first
    bool repeats = *next == REOP_split_goto_first && jump_target(end) == pc;
    return repeats ? found(set, 1, ENDLESS, end) : found(set, 1, 1, next);
  }
  if (*pc == REOP_split_next_first) {  // x* is: split_next_first, x, goto
    bool repeats = *next == REOP_goto && jump_target(end) == pc && jump_target(atom) == end;
    return repeats ? found(set, 0, ENDLESS, end) : NULL;
  }
  if ((*next != REOP_loop && *next != REOP_loop_split_goto_first) || jump_target(end) != atom) return NULL;
  uint32_t most = get_u32(pc + 2);
  if (*next == REOP_loop) return found(set, most, most, end);  // x{n} is: set_i32, x, loop
  // x{m,n} is: set_i32, x, loop_split_goto_first with n - m. If m is 0, a split lies before it.
  uint32_t least = most - get_u32(next + 2);
  return found(set, least ? least : 1, most, end);
}

static inline bool is_word_at(Place at) { return at >= text_start && at < text_end && holds(&WORD, *at); }

static inline bool assertion_holds(uint8_t op, Place at) {
  switch (op) {
    case REOP_line_start:
      return at == text_start;
    case REOP_line_start_m:
      return at == text_start || !holds(&DOT, at[-1]);
    case REOP_line_end:
      return at == text_end;
    case REOP_line_end_m:
      return at == text_end || !holds(&DOT, *at);
    default:
      return (is_word_at(at - 1) != is_word_at(at)) == (op == REOP_word_boundary);
  }
}

static enum Outcome match(Code pc, Place at, int depth) {
  if (depth > MAX_DEPTH) return GIVE_UP;
  for (;;) {
    enum Outcome outcome = NO_MATCH;
    switch (*pc) {
      case REOP_char:
      case REOP_dot:
      case REOP_any:
      case REOP_space:
      case REOP_not_space:
      case REOP_range:
      case REOP_set_i32:
      case REOP_split_next_first: {
        const Set *set = read_quantifier(pc);
        if (set) {
          uint32_t left = text_end - at;
          if (left < quantifier.least) return NO_MATCH;
          Place shortest = at + quantifier.least;
          at = end_of_run(set, true, at, at + min_uint32(left, quantifier.most));
          if (at < shortest) return NO_MATCH;
          for (pc = quantifier.after; at > shortest; at--) {
            // Where a `char` follows, only its places are worth a try. The text ends in a NUL, or goes on.
            if (*pc == REOP_char && *at != pc[1]) continue;
            outcome = match(pc, at, depth + 1);
            if (outcome != NO_MATCH) return outcome;
          }
          break;
        }
        if (*pc != REOP_split_next_first) return GIVE_UP;
        [[fallthrough]];
      }
      case REOP_split_goto_first: {
        Code next = pc + reopcode_info[REOP_split_goto_first].size;
        Code target = jump_target(next);
        bool jumps_first = *pc == REOP_split_goto_first;
        outcome = match(jumps_first ? target : next, at, depth + 1);
        if (outcome != NO_MATCH) return outcome;
        pc = jumps_first ? next : target;
        break;
      }
      case REOP_line_start:
      case REOP_line_start_m:
      case REOP_line_end:
      case REOP_line_end_m:
      case REOP_word_boundary:
      case REOP_not_word_boundary:
        if (!assertion_holds(*pc++, at)) return NO_MATCH;
        break;
      case REOP_goto:
        pc = jump_target(pc + reopcode_info[REOP_goto].size);
        break;
      case REOP_save_start:
      case REOP_save_end: {
        Place *slot = &captures[(2 * pc[1]) + (*pc == REOP_save_end)];
        Place before = *slot;
        *slot = at;
        outcome = match(pc + reopcode_info[REOP_save_start].size, at, depth + 1);
        if (outcome == NO_MATCH) *slot = before;
        return outcome;
      }
      case REOP_save_reset:  // It has nothing to do unless the captures are set.
        for (int slot = 2 * pc[1]; slot <= (2 * pc[2]) + 1; slot++) {
          if (captures[slot]) return GIVE_UP;
        }
        pc += reopcode_info[REOP_save_reset].size;
        break;
      case REOP_match:
        return MATCH;
      default:
        return GIVE_UP;
    }
  }
}

// After a failure at `at`, the next place at which a pattern that begins with `first` could match.
static Place next_start(Code first, Place at) {
  Place next = at + 1;
  const Set *set = read_quantifier(first);
  if (!set) return next;
  if (quantifier.most == ENDLESS) {
    // A later start inside an endless run could only try what has just failed.
    Place end = end_of_run(set, true, at, text_end);
    if (end > next) next = end;
  }
  return quantifier.least ? end_of_run(set, false, next, text_end) : next;
}

int lre_exec(uint8_t **slots, Code code, Place text, int index, int length, int is_wide, void *context) {
  if (is_wide) return engine_exec(slots, code, text, index, length, is_wide, context);
  text_start = text;
  text_end = text + length;
  captures = (Place *)slots;
  for (int slot = 0; slot < 2 * code[RE_HEADER_CAPTURE_COUNT]; slot++) captures[slot] = NULL;

  bool is_sticky = lre_get_flags(code) & LRE_FLAG_STICKY;
  Code pattern = code + RE_HEADER_LEN + (is_sticky ? 0 : SEARCH_LOOP_BYTES);
  Code first = pattern;
  while (*first == REOP_save_start) first += reopcode_info[REOP_save_start].size;
  bool is_anchored = is_sticky || *first == REOP_line_start;
  for (Place at = text + index;; at = next_start(first, at)) {
    enum Outcome outcome = match(pattern, at, 1);
    if (outcome == GIVE_UP) return engine_exec(slots, code, text, (int)(at - text), length, is_wide, context);
    if (outcome == MATCH || is_anchored || at >= text_end) return outcome;
  }
}
