// The operators, for the operands that compiled code does not handle itself.
#pragma once

#include "code.h"

// For a value whose count has just dropped to zero.
EXPORT("rt_free") void rt_free(JSValue value) { js_free_value_rt(realm->rt, value); }

EXPORT("rt_is_truthy") bool rt_is_truthy(JSValueConst value) { return JS_ToBoolFree(realm, js_dup(value)); }

EXPORT("rt_is_identical") bool rt_is_identical(JSValueConst left, JSValueConst right) {
  return js_strict_eq(realm, left, right);
}

EXPORT("rt_remainder") double rt_remainder(double left, double right) { return remainder_of(left, right); }

EXPORT("rt_power") double rt_power(double base, double exponent) { return js_math_pow(base, exponent); }

// `function` is one of `Math` that takes and gives one number.
EXPORT("rt_math") double rt_math(JSValueConst function, double number) {
  return JS_VALUE_GET_OBJ(function)->u.cfunc.c_function.f_f(number);
}

// Takes over the operands below `top`, and leaves the result in the place of the first.
ALWAYS_INLINE int operate(OPCodeEnum opcode, JSValue *top) {
  switch (opcode) {
    case OP_add:
      return js_add_slow(realm, top);
    case OP_shl:
    case OP_sar:
    case OP_and:
    case OP_or:
    case OP_xor:
      return js_binary_logic_slow(realm, top, opcode);
    case OP_shr:
      return js_shr_slow(realm, top);
    case OP_lt:
    case OP_lte:
    case OP_gt:
    case OP_gte:
      return js_relational_slow(realm, top, opcode);
    case OP_eq:
      return js_eq_slow(realm, top, false);
    case OP_not:
      return js_not_slow(realm, top - 1);
    case OP_neg:
    case OP_plus:
    case OP_inc:
    case OP_dec:
      return js_unary_arith_slow(realm, top - 1, opcode);
    // Only its first half, which gives the old value.
    case OP_post_inc:
      top[-2] = JS_ToNumericFree(realm, top[-2]);
      return JS_IsException(top[-2]);
    default:
      return js_binary_arith_slow(realm, top, opcode);
  }
}

NEVER_INLINE static JSValue operate_on_copies(JSValue left, JSValue right, OPCodeEnum opcode) {
  JSValue operands[] = {left, right};
  return operate(opcode, operands + 2) ? JS_EXCEPTION : operands[0];
}

ALWAYS_INLINE int compare_strings(JSString *left, JSString *right) {
  if (left->len == 0 || right->len == 0) return js_string_compare(left, right);
  int difference = string_get(left, 0) - string_get(right, 0);
  return difference ? difference : js_string_compare(left, right);
}

ALWAYS_INLINE bool is_in_order(OPCodeEnum opcode, int difference) {
  _Static_assert(OP_lte == OP_lt + 1 && OP_gt == OP_lt + 2 && OP_gte == OP_lt + 3, "these four are together");
  if (difference == 0) return opcode == OP_lte || opcode == OP_gte;
  return (difference < 0) == (opcode <= OP_lte);
}

ALWAYS_INLINE bool is_narrow(const JSString *text) {
  return text && !text->is_wide_char && text->kind == JS_STRING_KIND_NORMAL;
}

// For `variable += addend`. If nothing else refers to its string, that grows in place. Gives 0 otherwise.
EXPORT("rt_append") JSValue rt_append(JSValue *variable, JSValueConst addend) {
  enum { LONGEST_GROWN = 1 << 20, LEAST_SPARE = 16 };
  JSString *text = flat_string(*variable), *tail = flat_string(addend);
  if (!is_narrow(text) || !is_narrow(tail) || JS_REF_COUNT(text) != 1 || text->atom_type) return 0;
  uint32_t length = text->len + tail->len;
  if (tail->len > JS_STRING_ROPE_SHORT_LEN || length > LONGEST_GROWN) return 0;
  size_t bytes = sizeof(JSString) + length + 1;
  if (js_arena_usable_size(realm->rt, text) < bytes) {
    text = js_realloc_rt(realm->rt, text, bytes + (length / 4) + LEAST_SPARE);
    if (!text) return 0;
    *variable = string_value(text);
  }
  memcpy(own_characters(text) + text->len, own_characters(tail), tail->len);
  own_characters(text)[length] = '\0';
  text->len = length;
  text->hash = 0;
  return js_dup(*variable);
}

// The two low bits of `borrowed` mark the operands that this does not take over. A unary operator ignores `right`.
EXPORT("rt_operate") JSValue rt_operate(JSValue left, JSValue right, OPCodeEnum opcode, uint32_t borrowed) {
  JSString *left_text = flat_string(left), *right_text = flat_string(right);
  if (left_text && right_text && opcode >= OP_lt && opcode <= OP_gte) {
    bool holds = is_in_order(opcode, compare_strings(left_text, right_text));
    if (!(borrowed & 1)) JS_FreeValue(realm, left);
    if (!(borrowed & 2)) JS_FreeValue(realm, right);
    return js_bool(holds);
  }
  if (borrowed & 1) js_dup(left);
  if (borrowed & 2) js_dup(right);
  if (opcode == OP_add && JS_IsString(left) && JS_IsString(right)) return JS_ConcatString(realm, left, right);
  return operate_on_copies(left, right, opcode);
}
