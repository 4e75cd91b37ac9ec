#include "scalars.h"

PyObject *PyLong_FromString(const char *text, char **end, int base);
uint32_t bound_of_characters(PyObject *string, Py_ssize_t start, Py_ssize_t end) SYMBOL("_PyUnicode_FindMaxChar");
void copy_characters(PyObject *to, Py_ssize_t index, PyObject *from, Py_ssize_t start, Py_ssize_t count)
    SYMBOL("_PyUnicode_FastCopyCharacters");
double PyOS_string_to_double(const char *text, char **end, PyObject *overflow_error);

enum {
  // Far below the least limit that `sys.set_int_max_str_digits` takes.
  LONGEST_INTEGER = 100,
  MOST_EXPONENT_DIGITS = 4,
  UNICODE_ESCAPE_BYTES = 6,
};

// What the letter after a backslash stands for, or 0.
static uint8_t unescaped(uint8_t letter) {
  switch (letter) {
    case '"':
    case '\\':
    case '/':
      return letter;
    case 'b':
      return '\b';
    case 'f':
      return '\f';
    case 'n':
      return '\n';
    case 'r':
      return '\r';
    case 't':
      return '\t';
    default:
      return 0;
  }
}

// What the `\uXXXX` at `at` stands for, or -1 if there is none.
static int32_t unicode_escape(const uint8_t *at) {
  if (at[0] != '\\' || at[1] != 'u') return -1;
  int32_t unit = 0;
  PLAIN_LOOP for (size_t index = 2; index < UNICODE_ESCAPE_BYTES; index++) {
    uint8_t letter = (at[index] | ' ') - 'a';
    if (!is_digit(at[index]) && letter >= 6) return -1;
    unit = (unit * 16) + (is_digit(at[index]) ? at[index] - '0' : letter + 10);
  }
  return unit;
}

// Reads the escape at `*at`, which becomes NULL if there is none.
static inline uint32_t read_escape(const uint8_t **at) {
  const uint8_t *start = *at;
  uint8_t character = start[0] == '\\' ? unescaped(start[1]) : 0;
  if (character) {
    *at += 2;
    return character;
  }
  int32_t unit = unicode_escape(start);
  *at = unit < 0 ? NULL : start + UNICODE_ESCAPE_BYTES;
  if (unit >> 10 != 0xD800 >> 10) return unit;
  int32_t low = unicode_escape(*at);
  if (low >> 10 != 0xDC00 >> 10) return unit;
  *at += UNICODE_ESCAPE_BYTES;
  return 0x10000 + ((unit - 0xD800) << 10) + (low - 0xDC00);
}

static inline const uint8_t *end_of_unescaped_text(const uint8_t *at) {
  return *at == '\\' ? at : end_of_text(at, false);
}

// `at` is after the opening quote of text that is well formed, and `string` is large and wide enough for it.
static void write_characters(const Document *document, const uint8_t *at, PyObject *string) {
  uint32_t kind = string_kind(string);
  void *characters = string_characters(string);
  for (Py_ssize_t index = 0; at; index++) {
    Py_ssize_t count = end_of_unescaped_text(at) - at;
    if (kind == 1) {
      copy_bytes((uint8_t *)characters + index, at, count);
    } else if (count > 0) {
      copy_characters(string, index, document->string, at - document->bytes, count);
    }
    index += count;
    at += count;
    if (*at == '"') return;
    uint32_t character = read_escape(&at);
    if (kind == 1) ((uint8_t *)characters)[index] = (uint8_t)character;
    if (kind == 2) ((uint16_t *)characters)[index] = (uint16_t)character;
    if (kind == 4) ((uint32_t *)characters)[index] = character;
  }
}

const uint8_t *read_any_string(const Document *document, const uint8_t *at, PyObject **string) {
  const uint8_t *end = end_of_unescaped_text(at);
  if (*end == '"') {
    *string = PyUnicode_Substring(document->string, at - document->bytes, end - document->bytes);
    return end + 1;
  }
  Py_ssize_t length = 0;
  uint32_t largest = 0;
  for (const uint8_t *start = at;; length++) {
    length += end - start;
    if (!is_compact_ascii(document->string) && !is_ascii(start, end - start)) {
      uint32_t bound = bound_of_characters(document->string, start - document->bytes, end - document->bytes);
      if (bound > largest) largest = bound;
    }
    if (*end == '"') break;
    uint32_t character = read_escape(&end);
    if (!end) return NULL;
    if (character > largest) largest = character;
    start = end;
    end = end_of_unescaped_text(start);
  }
  if (length == 1) {
    *string = PyUnicode_FromOrdinal((int)largest);
  } else {
    *string = PyUnicode_New(length, largest);
    write_characters(document, at, *string);
  }
  return end + 1;
}

static PyObject *new_wide_long(const uint8_t *start, const uint8_t *end) {
  char text[LONGEST_INTEGER + 1];
  copy_bytes(text, start, end - start);
  text[end - start] = 0;
  return PyLong_FromString(text, NULL, 10);
}

const uint8_t *read_any_number(const uint8_t *at, PyObject **number) {
  const uint8_t *start = at;
  bool is_negative = *at == '-';
  at += is_negative;
  if (!is_digit(*at)) return NULL;
  uint64_t digits = 0;
  const uint8_t *whole_end = *at == '0' ? at + 1 : read_digits(at, &digits);
  size_t digit_count = *at == '0' ? 0 : whole_end - at;
  at = whole_end;

  int64_t exponent = 0;
  if (at[0] == '.' && is_digit(at[1])) {
    at = read_digits(at + 1, &digits);
    exponent = whole_end + 1 - at;
    digit_count -= exponent;
  }
  if ((*at | ' ') == 'e') {
    const uint8_t *first = at + (at[1] == '-' || at[1] == '+' ? 2 : 1);
    uint64_t written = 0;
    const uint8_t *end = read_digits(first, &written);
    if (end == first || end - first > MOST_EXPONENT_DIGITS) return NULL;
    exponent += at[1] == '-' ? -(int64_t)written : (int64_t)written;
    at = end;
  }

  bool is_exact = digit_count <= MOST_EXACT_DIGITS;
  double magnitude;
  if (at == whole_end) {
    if (at - start > LONGEST_INTEGER) return NULL;
    *number = is_exact ? new_long(is_negative ? -(int64_t)digits : (int64_t)digits) : new_wide_long(start, at);
  } else if (is_exact && decimal_to_double((Decimal){digits, (int)exponent}, &magnitude)) {
    *number = new_float(is_negative ? -magnitude : magnitude);
  } else {
    char *end;
    *number = new_float(PyOS_string_to_double((const char *)start, &end, NULL));
  }
  return at;
}
