#include "sets.h"

uint32_t unicode_lower(uint32_t character) SYMBOL("_PyUnicode_ToLowercase");

size_t item_length(const SreCode *item) {
  switch (item[0]) {
    case SRE_FAILURE:
    case SRE_ANY:
    case SRE_ANY_ALL:
      return 1;
    case SRE_LITERAL:
    case SRE_NOT_LITERAL:
    case SRE_LITERAL_IGNORE:
    case SRE_NOT_LITERAL_IGNORE:
    case SRE_LITERAL_UNI_IGNORE:
    case SRE_NOT_LITERAL_UNI_IGNORE:
      return 2;
    case SRE_IN:
    case SRE_IN_IGNORE:
    case SRE_IN_UNI_IGNORE:
      return 1 + item[1];
    default:
      return 0;
  }
}

static uint32_t as_item_compares(SreCode operation, uint32_t character) {
  if (operation < SRE_IN_IGNORE) return character;
  if (operation >= SRE_IN_UNI_IGNORE && character >= 128) return unicode_lower(character);
  return character - 'A' < 26 ? character + ('a' - 'A') : character;
}

bool item_matches(const SreCode *item, uint32_t character) {
  character = as_item_compares(item[0], character);
  switch (item[0]) {
    case SRE_FAILURE:
      return false;
    case SRE_ANY:
      return character != '\n';
    case SRE_ANY_ALL:
      return true;
    case SRE_LITERAL:
    case SRE_LITERAL_IGNORE:
    case SRE_LITERAL_UNI_IGNORE:
      return character == item[1];
    case SRE_NOT_LITERAL:
    case SRE_NOT_LITERAL_IGNORE:
    case SRE_NOT_LITERAL_UNI_IGNORE:
      return character != item[1];
    default:
      return sre_ucs4_charset(item + 2, character);
  }
}

void add_character(CharacterSet *set, uint32_t character) {
  if (character < SET_CHARACTERS) {
    set->rows[row_of(character)] |= 1 << bit_of(character);
  } else {
    set->may_have_wide = true;
  }
}

CharacterSet set_of_item(const SreCode *item) {
  CharacterSet set = {.may_have_wide = true};
  for (uint32_t character = 0; character < SET_CHARACTERS; character++) {
    if (item_matches(item, character)) add_character(&set, character);
  }
  return set;
}

bool add_set(CharacterSet *set, const CharacterSet *more) {
  bool has_grown = more->may_have_wide > set->may_have_wide || more->has_end > set->has_end;
  set->may_have_wide |= more->may_have_wide;
  set->has_end |= more->has_end;
  for (size_t row = 0; row < sizeof(set->rows); row += VECTOR_BYTES) {
    v128_t old_rows = wasm_v128_load(set->rows + row);
    v128_t new_rows = wasm_v128_load(more->rows + row);
    has_grown |= wasm_v128_any_true(wasm_v128_andnot(new_rows, old_rows));
    wasm_v128_store(set->rows + row, wasm_v128_or(old_rows, new_rows));
  }
  return has_grown;
}

bool may_share_character(const CharacterSet *left, const CharacterSet *right, bool counts_wide) {
  bool may_share = counts_wide && left->may_have_wide && right->may_have_wide;
  for (size_t row = 0; row < sizeof(left->rows); row += VECTOR_BYTES) {
    may_share |= wasm_v128_any_true(wasm_v128_and(wasm_v128_load(left->rows + row), wasm_v128_load(right->rows + row)));
  }
  return may_share;
}
