// `split` and `splitlines` for strings of ASCII alone, which look at a vector of characters at a time.

#include "../new_objects.h"
#include "abi.h"

enum { GATHERED_PARTS = 32 };

// The first parts wait here, so that a short list is made once and at its size.
typedef struct {
  PyObject *string;
  PyObject *list;
  size_t count;
  PyObject *first[GATHERED_PARTS];
} Parts;

PyObject *original_split(PyObject *string, PyObject *separator, Py_ssize_t most_splits);
PyObject *original_PyUnicode_Splitlines(PyObject *string, int keeps_ends);

static inline void start_parts(Parts *parts, PyObject *string) {
  parts->string = string;
  parts->list = NULL;
  parts->count = 0;
}

static inline PyObject *list_of(Parts *parts) {
  if (!parts->list) parts->list = new_list(parts->first, parts->count);
  return parts->list;
}

[[gnu::always_inline]] static inline void add_part(Parts *parts, const uint8_t *start, const uint8_t *end) {
  bool is_whole = end - start == string_length(parts->string);
  PyObject *part = is_whole ? Py_NewRef(parts->string) : new_ascii_string(start, end - start);
  if (parts->count < GATHERED_PARTS) {
    parts->first[parts->count++] = part;
  } else {
    append_to_list(list_of(parts), part);
  }
}

static inline v128_t lanes_within(v128_t bytes, uint8_t first, uint8_t last) {
  return wasm_u8x16_le(wasm_i8x16_sub(bytes, wasm_u8x16_splat(first)), wasm_u8x16_splat(last - first));
}

// The first character from `at` on that is within one of two ranges, or `end`.
static inline const uint8_t *find_within(const uint8_t *at, const uint8_t *end, const char ranges[static 4]) {
  PLAIN_LOOP for (;; at += VECTOR_BYTES) {
    v128_t bytes = wasm_v128_load(at);
    size_t lane =
        first_lane(wasm_v128_or(lanes_within(bytes, ranges[0], ranges[1]), lanes_within(bytes, ranges[2], ranges[3])));
    if (at + lane >= end) return end;
    if (lane < VECTOR_BYTES) return at + lane;
  }
}

static const char SPACES[] = "\t\r\x1c ";
static const char LINE_ENDS[] = "\n\r\x1c\x1e";

static inline bool is_space(uint8_t byte) {
  return (byte >= SPACES[0] && byte <= SPACES[1]) || (byte >= SPACES[2] && byte <= SPACES[3]);
}

static const uint8_t *find_text(const uint8_t *at, const uint8_t *end, const PyObject *text) {
  const uint8_t *characters = ascii_characters(text);
  for (; (at = find_byte(at, end, characters[0])) + string_length(text) <= end; at++) {
    if (same_bytes(at, characters, string_length(text))) return at;
  }
  return end;
}

// Without a separator it splits at white space. A negative `most_splits` means any number.
EXPORT("split") PyObject *split_string(PyObject *string, PyObject *separator, Py_ssize_t most_splits) {
  // A longer separator needs CPython's search, which is never quadratic.
  bool is_plain_separator = !separator || (is_ascii_string(separator) && string_length(separator) > 0 &&
                                           string_length(separator) <= VECTOR_BYTES);
  if (!is_ascii_string(string) || !is_plain_separator) return original_split(string, separator, most_splits);
  const uint8_t *at = ascii_characters(string);
  const uint8_t *end = at + string_length(string);
  Parts parts;
  start_parts(&parts, string);
  for (size_t splits_left = most_splits;; splits_left--) {
    const uint8_t *part_end = end;
    if (!separator) {
      // The NUL at the end stops this.
      PLAIN_LOOP while (is_space(*at)) at++;
      if (at == end) break;
      if (splits_left) part_end = find_within(at, end, SPACES);
    } else if (splits_left) {
      part_end = string_length(separator) == 1 ? find_byte(at, end, *ascii_characters(separator))
                                               : find_text(at, end, separator);
    }
    add_part(&parts, at, part_end);
    if (part_end == end) break;
    at = part_end + (separator ? string_length(separator) : 1);
  }
  return list_of(&parts);
}

EXPORT("PyUnicode_Splitlines") PyObject *split_lines(PyObject *string, int keeps_ends) {
  if (!is_ascii_string(string)) return original_PyUnicode_Splitlines(string, keeps_ends);
  const uint8_t *at = ascii_characters(string);
  const uint8_t *end = at + string_length(string);
  Parts parts;
  start_parts(&parts, string);
  while (at < end) {
    const uint8_t *line_end = find_within(at, end, LINE_ENDS);
    const uint8_t *next = line_end == end ? end : line_end + 1 + (line_end[0] == '\r' && line_end[1] == '\n');
    add_part(&parts, at, keeps_ends ? next : line_end);
    at = next;
  }
  return list_of(&parts);
}
