#include "output.h"

#include "abi.h"

enum { FIRST_BLOCK_BYTES = LARGEST_SMALL_BLOCK, LARGEST_DOUBLED_BLOCK = 256 << 10 };

uint8_t *start_output(Output *output, bool escapes_beyond_ascii) {
  uint8_t *block = allocate_block(FIRST_BLOCK_BYTES);
  *output = (Output){block, block + FIRST_BLOCK_BYTES - SPARE_OUTPUT_BYTES, escapes_beyond_ascii, true};
  return block + sizeof(PyASCIIObject);
}

uint8_t *grow_output(Output *output, uint8_t *to, size_t bytes) {
  size_t used = to - output->block;
  size_t capacity = used + bytes + (used <= LARGEST_DOUBLED_BLOCK ? used : used / 8);
  output->block = resize_block(output->block, capacity + SPARE_OUTPUT_BYTES);
  if (!output->block) fail("the JSON text is too long");
  output->limit = output->block + capacity;
  return output->block + used;
}

PyObject *finish_output(Output *output, const uint8_t *end) {
  const uint8_t *text = output->block + sizeof(PyASCIIObject);
  ptrdiff_t length = end - text;
  if (output->is_ascii && length > 1) {
    return finish_ascii_string(resize_block(output->block, end + 1 - output->block), length);
  }
  PyObject *string = PyUnicode_DecodeUTF8((const char *)text, length, "surrogatepass");
  release_block(output->block);
  return string;
}

static inline uint8_t *write_utf8(Output *output, uint8_t *to, uint32_t character) {
  if (character < 0x80) {
    *to = (uint8_t)character;
    return to + 1;
  }
  output->is_ascii = false;
  if (character < 0x800) {
    *to++ = 0xC0 | (character >> 6);
  } else {
    if (character >= 0x10000) *to++ = 0xF0 | (character >> 18);
    *to++ = (character >= 0x10000 ? 0x80 : 0xE0) | ((character >> 12) & 0x3F);
    *to++ = 0x80 | ((character >> 6) & 0x3F);
  }
  *to = 0x80 | (character & 0x3F);
  return to + 1;
}

uint8_t *write_text(Output *output, uint8_t *to, const PyObject *string) {
  size_t length = string_length(string);
  if (is_compact_ascii(string)) {
    to = reserve(output, to, length);
    copy_bytes(to, ascii_characters(string), length);
    return reserve(output, to + length, 0);
  }
  for (size_t index = 0; index < length; index++) {
    to = write_utf8(output, reserve(output, to, 0), string_character(string, index));
  }
  return reserve(output, to, 0);
}

static uint8_t *write_unicode_escape(uint8_t *to, uint32_t unit) {
  *to++ = '\\';
  *to++ = 'u';
  for (int shift = 12; shift >= 0; shift -= 4) *to++ = "0123456789abcdef"[(unit >> shift) % 16];
  return to;
}

static uint8_t *write_character(Output *output, uint8_t *to, uint32_t character) {
  static const char LETTERS[128] = {['"'] = '"',  ['\\'] = '\\', ['\b'] = 'b', ['\f'] = 'f',
                                    ['\n'] = 'n', ['\r'] = 'r',  ['\t'] = 't'};
  if (character < sizeof(LETTERS) && LETTERS[character]) {
    to[0] = '\\';
    to[1] = LETTERS[character];
    return to + 2;
  }
  if (character >= ' ' && (character <= '~' || !output->escapes_beyond_ascii)) return write_utf8(output, to, character);
  if (character < 0x10000) return write_unicode_escape(to, character);
  to = write_unicode_escape(to, 0xD800 + ((character - 0x10000) >> 10));
  return write_unicode_escape(to, 0xDC00 + (character % 1024));
}

// As `copy_plain_text`, for `length` characters of more than a byte. It may stop early.
static inline size_t narrow_plain_text(uint8_t *to, const uint8_t *from, size_t length, uint32_t kind) {
  size_t count = 0;
  // A lone space between words of another script is not worth a vector.
  size_t plain = length >= VECTOR_BYTES && character_at(from + kind, kind) < 128 && character_at(from, kind) < 128
                     ? VECTOR_BYTES
                     : 0;
  PLAIN_LOOP for (; plain == VECTOR_BYTES && count + VECTOR_BYTES <= length; count += plain) {
    v128_t bytes = load_narrowed(from + (count * kind), kind);
    wasm_v128_store(to + count, bytes);
    plain = first_lane(lanes_not_plain(bytes));
  }
  return count;
}

uint8_t *write_escaped(Output *output, uint8_t *to, const PyObject *string, size_t index) {
  const uint8_t *characters = string_characters(string);
  size_t length = string_length(string);
  uint32_t kind = string_kind(string);
  while (index < length) {
    to = reserve(output, to, length - index);
    uint32_t character = character_at(characters + (index++ * kind), kind);
    if (character >= 128 && !output->escapes_beyond_ascii) {
      to = write_utf8(output, to, character);
      if (kind > 1) continue;
    } else {
      to = write_character(output, to, character);
    }
    size_t copied = kind == 1 ? copy_plain_text(to, characters + index)
                              : narrow_plain_text(to, characters + (index * kind), length - index, kind);
    to += copied;
    index += copied;
  }
  return to;
}
