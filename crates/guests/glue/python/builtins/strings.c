// What steps do most with strings, for those of ASCII alone.

#include "../new_objects.h"
#include "abi.h"

enum { FNV_MULTIPLIER = 1000003 };

extern struct {
  uint32_t prefix, suffix;
} hash_secret SYMBOL("_Py_HashSecret");

PyObject *original_PyUnicode_New(Py_ssize_t length, uint32_t largest_character);
PyObject *original_PyUnicode_Substring(PyObject *string, Py_ssize_t start, Py_ssize_t end);
PyObject *original_PyUnicode_Concat(PyObject *left, PyObject *right);
PyObject *original__PyUnicode_JoinArray(PyObject *separator, PyObject *const *parts, Py_ssize_t count);
PyObject *original_unicode_lower(PyObject *string, PyObject *unused);
PyObject *original_unicode_upper(PyObject *string, PyObject *unused);
Py_ssize_t original_unicode_hash(PyObject *string);

EXPORT("PyUnicode_New") PyObject *new_string(Py_ssize_t length, uint32_t largest_character) {
  if (length <= 0 || length > LARGEST_SMALL_BLOCK || largest_character >= 128) {
    return original_PyUnicode_New(length, largest_character);
  }
  return finish_ascii_string(allocate_ascii_string(length), length);
}

EXPORT("PyUnicode_Substring") PyObject *substring(PyObject *string, Py_ssize_t start, Py_ssize_t end) {
  bool is_part = start >= 0 && start <= end && end <= string_length(string) && end - start < string_length(string);
  if (!is_part || !is_compact_ascii(string)) return original_PyUnicode_Substring(string, start, end);
  return new_ascii_string(ascii_characters(string) + start, end - start);
}

static inline uint8_t *append_text(uint8_t *to, const PyObject *string) {
  copy_bytes(to, ascii_characters(string), string_length(string));
  return to + string_length(string);
}

EXPORT("PyUnicode_Concat") PyObject *concatenate_strings(PyObject *left, PyObject *right) {
  if (!is_ascii_string(left) || !is_ascii_string(right)) return original_PyUnicode_Concat(left, right);
  size_t length = (size_t)string_length(left) + string_length(right);
  // CPython gives the other string itself if one is empty.
  if (!string_length(left) || !string_length(right) || length > LONGEST_MADE_STRING) {
    return original_PyUnicode_Concat(left, right);
  }
  void *block = allocate_ascii_string(length);
  append_text(append_text(ascii_characters(block), left), right);
  return finish_ascii_string(block, length);
}

// `join` and f-strings. NULL for a separator means a space.
EXPORT("_PyUnicode_JoinArray") PyObject *join_strings(PyObject *separator, PyObject *const *parts, Py_ssize_t count) {
  bool is_plain = count > 1 && separator && is_ascii_string(separator);
  uint64_t length = is_plain ? (uint64_t)string_length(separator) * (count - 1) : 0;
  PLAIN_LOOP for (Py_ssize_t index = 0; is_plain && index < count; index++) {
    is_plain = is_ascii_string(parts[index]);
    if (is_plain) length += string_length(parts[index]);
  }
  if (!is_plain || length == 0 || length > LONGEST_MADE_STRING) {
    return original__PyUnicode_JoinArray(separator, parts, count);
  }
  void *block = allocate_ascii_string(length);
  uint8_t *to = ascii_characters(block);
  PLAIN_LOOP for (Py_ssize_t index = 0; index < count; index++) {
    if (index > 0 && string_length(separator) > 0) to = append_text(to, separator);
    to = append_text(to, parts[index]);
  }
  return finish_ascii_string(block, length);
}

// Changes the case of the 26 letters from `first_letter` on. It goes backwards, so that what is too much falls on the
// header, which is written last.
static inline PyObject *with_other_case(const PyObject *string, uint8_t first_letter) {
  Py_ssize_t length = string_length(string);
  if (length == 0) return empty_string();
  void *block = allocate_ascii_string(length);
  PLAIN_LOOP for (Py_ssize_t end = length; end > 0; end -= VECTOR_BYTES) {
    v128_t characters = wasm_v128_load(ascii_characters(string) + end - VECTOR_BYTES);
    v128_t is_letter = wasm_u8x16_lt(wasm_i8x16_sub(characters, wasm_u8x16_splat(first_letter)), wasm_u8x16_splat(26));
    v128_t changed = wasm_v128_xor(characters, wasm_v128_and(is_letter, wasm_u8x16_splat('a' - 'A')));
    wasm_v128_store(ascii_characters(block) + end - VECTOR_BYTES, changed);
  }
  return finish_ascii_string(block, length);
}

EXPORT("unicode_lower") PyObject *lower_case(PyObject *string, PyObject *unused) {
  return is_compact_ascii(string) ? with_other_case(string, 'A') : original_unicode_lower(string, unused);
}

EXPORT("unicode_upper") PyObject *upper_case(PyObject *string, PyObject *unused) {
  return is_compact_ascii(string) ? with_other_case(string, 'a') : original_unicode_upper(string, unused);
}

// The variant of FNV that this build of CPython has: words, and then the last one to four bytes.
EXPORT("unicode_hash") Py_ssize_t hash_string(PyObject *string) {
  PyASCIIObject *header = (PyASCIIObject *)string;
  if (header->hash != UNKNOWN_HASH) return header->hash;
  if (!is_compact_ascii(string) || header->length == 0) return original_unicode_hash(string);
  const uint8_t *at = ascii_characters(string);
  const uint8_t *end = at + header->length;
  uint32_t hash = hash_secret.prefix ^ (*at << 7);
  PLAIN_LOOP for (; end - at > 4; at += 4) hash = (hash * FNV_MULTIPLIER) ^ *(const uint32_t *)at;
  // No branch depends on the length, which is hard to predict. What is read after the end is not used.
  for (int index = 0; index < 4; index++) {
    uint32_t next = (hash * FNV_MULTIPLIER) ^ at[index];
    hash = index < end - at ? next : hash;
  }
  Py_ssize_t result = (Py_ssize_t)(hash ^ header->length ^ hash_secret.suffix);
  header->hash = result == UNKNOWN_HASH ? UNKNOWN_HASH - 1 : result;
  return header->hash;
}
