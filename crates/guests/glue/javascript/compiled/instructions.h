// Carries out the instructions that gain nothing from being compiled, without the cost of leaving to the interpreter.
#pragma once

#include "sites.h"

// Replaces the `count` values below `top` by `result`. After an exception, they stay.
static Exit replace_operands(JSValue *top, int count, JSValue result) {
  if (JS_IsException(result)) return EXIT_THROWN;
  for (JSValue *operand = top - count; operand < top; operand++) JS_FreeValue(realm, *operand);
  top[-count] = result;
  return 0;
}

static Exit thrown_if(bool has_failed) { return has_failed ? EXIT_THROWN : 0; }

// For a callee that takes a value over, whether it fails or not.
static JSValue take_operand(JSValue *operand) {
  JSValue value = *operand;
  *operand = JS_UNDEFINED;
  return value;
}

static Exit make_closure(JSStackFrame *frame, JSValue *top, uint32_t constant) {
  JSVarRef **outer = JS_VALUE_GET_OBJ(frame->cur_func)->u.func.var_refs;
  return replace_operands(top, 0, js_closure(realm, js_dup(function_of(frame)->cpool[constant]), outer, frame));
}

static Exit gather_array(JSValue *top, int count) {
  JSValue array = JS_NewArrayFrom(realm, count, top - count);
  if (!JS_IsException(array)) return replace_operands(top - count, 0, array);
  for (JSValue *item = top - count; item < top; item++) *item = JS_UNDEFINED;
  return EXIT_THROWN;
}

static Exit get_super_value(JSValue *top) {
  JSAtom name = JS_ValueToAtom(realm, top[-1]);
  if (name == JS_ATOM_NULL) return EXIT_THROWN;
  JSValue value = JS_GetPropertyInternal(realm, top[-2], name, top[-3], false);
  JS_FreeAtom(realm, name);
  return replace_operands(top, 3, value);
}

static Exit convert_key(JSValue *top) {
  int tag = JS_VALUE_GET_TAG(top[-1]);
  if (tag == JS_TAG_INT || tag == JS_TAG_STRING || tag == JS_TAG_SYMBOL) return 0;
  return replace_operands(top, 1, JS_ToPropertyKey(realm, top[-1]));
}

// The `prototype` of a class, if `instanceof` does nothing but look for that.
static const JSObject *plain_prototype(JSValueConst constructor) {
  JSObject *class = JS_IsObject(constructor) ? JS_VALUE_GET_OBJ(constructor) : NULL;
  if (!class || (class->class_id != JS_CLASS_BYTECODE_FUNCTION && class->class_id != JS_CLASS_C_FUNCTION)) return NULL;
  Found test, prototype;
  if (!look_up(class, JS_ATOM_Symbol_hasInstance, &test)) return NULL;
  // That one cannot be replaced.
  if (test.holder != JS_VALUE_GET_OBJ(realm->function_proto)) return NULL;
  if (!look_up(class, JS_ATOM_prototype, &prototype) || !prototype.holder || (prototype.flags & JS_PROP_TMASK))
    return NULL;
  return JS_IsObject(prototype.property->u.value) ? JS_VALUE_GET_OBJ(prototype.property->u.value) : NULL;
}

static Exit test_instance(JSValue *top) {
  const JSObject *prototype = plain_prototype(top[-1]);
  const JSObject *link = JS_IsObject(top[-2]) ? JS_VALUE_GET_OBJ(top[-2]) : NULL;
  while (prototype && link && link->class_id != JS_CLASS_PROXY) {
    link = link->shape->proto;
    if (!link || link == prototype) return replace_operands(top, 2, js_bool(link != NULL));
  }
  return thrown_if(js_operator_instanceof(realm, top));
}

static JSValue new_target_of(const Frame *frame) {
  return frame->base.is_constructor ? frame->new_target : JS_UNDEFINED;
}

static Exit push_special_object(const Frame *frame, JSValue *top, int kind) {
  JSObject *home = JS_VALUE_GET_OBJ(frame->base.cur_func)->u.func.home_object;
  switch (kind) {
    case OP_SPECIAL_OBJECT_ARGUMENTS:
      return replace_operands(top, 0, js_build_arguments(realm, frame->base.arg_count, frame->base.arg_buf));
    case OP_SPECIAL_OBJECT_THIS_FUNC:
      return replace_operands(top, 0, js_dup(frame->base.cur_func));
    case OP_SPECIAL_OBJECT_NEW_TARGET:
      return replace_operands(top, 0, js_dup(new_target_of(frame)));
    case OP_SPECIAL_OBJECT_HOME_OBJECT:
      return replace_operands(top, 0, home ? js_dup(object_value(home)) : JS_UNDEFINED);
    default:
      return EXIT_UNSUPPORTED;
  }
}

static Exit push_rest(const JSStackFrame *frame, JSValue *top, int first) {
  int count = max_int(frame->arg_count - first, 0);
  return replace_operands(top, 0, js_create_array(realm, count, count ? frame->arg_buf + first : NULL));
}

static Exit construct_super(const Frame *frame, JSValue *top) {
  if (!frame->base.is_constructor) return EXIT_UNSUPPORTED;
  JSValue super = JS_GetPrototype(realm, frame->base.cur_func);
  if (JS_IsException(super)) return EXIT_THROWN;
  JSValue made = JS_CallConstructor2(realm, super, frame->new_target, frame->base.arg_count, frame->base.arg_buf);
  JS_FreeValue(realm, super);
  return replace_operands(top, 0, made);
}

static Exit copy_properties(JSValue *top, int places) {
  JSValue target = top[-1 - (places & 3)];
  JSValue source = top[-1 - ((places >> 2) & 7)];
  return thrown_if(JS_CopyDataProperties(realm, target, source, top[-1 - ((places >> 5) & 7)], 0));
}

// The whole stack is in memory, up to `top`, and is as deep as before after an exception. Gives 0 or a reason to leave.
// Where an instruction only checks something, the interpreter is left to make the error.
EXPORT("rt_execute") Exit rt_execute(const uint8_t *instruction, JSValue *top) {
  JSStackFrame *frame = realm->rt->current_stack_frame;
  const uint8_t *operand = instruction + 1;
  switch (*instruction) {
    case OP_array_from:
      return gather_array(top, (uint16_t)get_u16(operand));
    case OP_fclosure8:
      return make_closure(frame, top, *operand);
    case OP_fclosure:
      return make_closure(frame, top, get_u32(operand));
    case OP_close_loc:
      close_lexical_var(realm, function_of(frame), frame, (uint16_t)get_u16(operand));
      return 0;
    case OP_regexp:
      return replace_operands(
          top, 2, js_regexp_constructor_internal(realm, JS_UNDEFINED, take_operand(top - 2), take_operand(top - 1)));
    case OP_apply:
      return replace_operands(top, 3, js_function_apply(realm, top[-3], 2, top - 2, (uint16_t)get_u16(operand)));
    // Compiled code runs these three only in a `Frame` of its own.
    case OP_special_object:
      return push_special_object((Frame *)frame, top, *operand);
    case OP_rest:
      return push_rest(frame, top, (uint16_t)get_u16(operand));
    case OP_init_ctor:
      return construct_super((Frame *)frame, top);
    case OP_check_ctor_return:
      if (!JS_IsObject(top[-1]) && !JS_IsUndefined(top[-1])) return EXIT_UNSUPPORTED;
      return replace_operands(top, 0, js_bool(JS_IsUndefined(top[-1])));
    case OP_get_super:
      return replace_operands(top, 1, JS_GetPrototype(realm, top[-1]));
    case OP_get_super_value:
      return get_super_value(top);
    case OP_check_brand: {
      int has_brand = JS_CheckBrand(realm, top[-2], top[-1]);
      return has_brand ? thrown_if(has_brand < 0) : EXIT_UNSUPPORTED;
    }
    case OP_add_brand:
      return JS_AddBrand(realm, top[-2], top[-1]) < 0 ? EXIT_THROWN : replace_operands(top, 2, JS_UNDEFINED);
    case OP_define_private_field:
      if (JS_DefinePrivateField(realm, top[-3], top[-2], take_operand(top - 1)) < 0) return EXIT_THROWN;
      return replace_operands(top, 2, JS_UNDEFINED);
    case OP_put_var:
      return thrown_if(JS_SetGlobalVar(realm, get_u32(operand), take_operand(top - 1), 0) < 0);
    case OP_set_name:
      return thrown_if(JS_DefineObjectName(realm, top[-1], get_u32(operand), JS_PROP_CONFIGURABLE) < 0);
    case OP_define_array_el:
      return thrown_if(JS_DefinePropertyValueValue(realm, top[-3], js_dup(top[-2]), take_operand(top - 1),
                                                   JS_PROP_C_W_E | JS_PROP_THROW) < 0);
    case OP_append:
      return js_append_enumerate(realm, top) ? EXIT_THROWN : replace_operands(top, 1, JS_UNDEFINED);
    case OP_copy_data_properties:
      return copy_properties(top, *operand);
    case OP_for_in_start:
      return thrown_if(js_for_in_start(realm, top));
    case OP_for_in_next:
      return thrown_if(js_for_in_next(realm, top));
    case OP_in:
      return thrown_if(js_operator_in(realm, top));
    case OP_instanceof:
      return test_instance(top);
    case OP_delete:
      return thrown_if(js_operator_delete(realm, top));
    case OP_typeof:
      return replace_operands(top, 1, JS_AtomToString(realm, js_operator_typeof(realm, top[-1])));
    case OP_typeof_is_undefined:
      return replace_operands(top, 1, js_bool(js_operator_typeof(realm, top[-1]) == JS_ATOM_undefined));
    case OP_typeof_is_function:
      return replace_operands(top, 1, js_bool(js_operator_typeof(realm, top[-1]) == JS_ATOM_function));
    case OP_to_object:
      return replace_operands(top, 1, JS_ToObject(realm, top[-1]));
    case OP_to_propkey:
      return convert_key(top);
    case OP_push_bigint_i32:
      return replace_operands(top, 0, __JS_NewShortBigInt(realm, get_i32(operand)));
    default:
      return EXIT_UNSUPPORTED;
  }
}
