// Remembers which shape follows when a property is added.
//
// QuickJS keeps only the shapes that objects have now. The steps on the way to `{a, b, c}` are gone by the time that
// the next such object is built, so each one clones a shape, grows it and frees it.
#pragma once

#include "heap.h"

enum { TRANSITION_BITS = 8, LONGEST_REMEMBERED_SHAPE = 32 };

typedef struct {
  // Both are counted references, which also keeps them from being changed in place.
  JSShape *from, *to;
  JSAtom name;
  uint16_t flags;
  // Of the last transition that missed here. Only one that comes twice is kept, which spares the keys of dictionaries.
  uint16_t candidate;
} Transition;

static Transition transitions[1 << TRANSITION_BITS];

ALWAYS_INLINE uint32_t transition_hash(const JSShape *from, JSAtom name) { return (from->hash + name) * 0x9e3779b1U; }

ALWAYS_INLINE Transition *transition_slot(const JSShape *from, JSAtom name) {
  return &transitions[transition_hash(from, name) >> (32 - TRANSITION_BITS)];
}

static void forget_transition(JSRuntime *runtime, Transition *transition) {
  Transition old = *transition;
  if (!old.from) return;
  *transition = (Transition){0};
  js_free_shape(runtime, old.from);
  js_free_shape(runtime, old.to);
}

// Shapes keep their prototypes alive.
void JS_RunGC(JSRuntime *rt) {
  for (size_t index = 0; index < countof(transitions); index++) forget_transition(rt, &transitions[index]);
  original_JS_RunGC(rt);
}

// The place for the value, or NULL if the transition is not known. If it is, the object had no such property.
ALWAYS_INLINE JSProperty *follow_transition(JSContext *context, JSObject *object, JSAtom name, int flags) {
  JSShape *from = object->shape;
  const Transition *transition = transition_slot(from, name);
  if (transition->from != from || transition->name != name || transition->flags != flags) return NULL;
  if (unlikely(object->is_prototype)) return NULL;
  JSShape *to = transition->to;
  if (to->prop_size != from->prop_size) {
    object->prop = js_realloc_rt(context->rt, object->prop, sizeof(JSProperty) * to->prop_size);
  }
  object->shape = js_dup_shape(to);
  JS_REF_COUNT(from)--;
  return &object->prop[from->prop_count];
}

NEVER_INLINE static JSProperty *learn_transition(JSContext *context, JSObject *object, JSAtom name, int flags) {
  JSShape *from = object->shape;
  if (!from->is_hashed || from->prop_count >= LONGEST_REMEMBERED_SHAPE || object->is_prototype) {
    return original_add_property(context, object, name, flags);
  }
  Transition *transition = transition_slot(from, name);
  uint16_t candidate = transition_hash(from, name) >> TRANSITION_BITS;
  if (transition->candidate != candidate) {
    transition->candidate = candidate;
    return original_add_property(context, object, name, flags);
  }
  forget_transition(context->rt, transition);
  js_dup_shape(from);
  JSProperty *property = original_add_property(context, object, name, flags);
  *transition = (Transition){.from = from, .to = js_dup_shape(object->shape), .name = name, .flags = flags};
  return property;
}

NEVER_INLINE static JSProperty *add_property(JSContext *ctx, JSObject *p, JSAtom prop, int prop_flags) {
  JSProperty *property = follow_transition(ctx, p, prop, prop_flags);
  return property ? property : learn_transition(ctx, p, prop, prop_flags);
}

// Whether `name` is a string that is listed in the order of insertion: neither a symbol nor anything like an index.
ALWAYS_INLINE bool is_plain_name(const JSRuntime *runtime, JSAtom name) {
  if (__JS_AtomIsTaggedInt(name)) return false;
  JSString *text = runtime->atom_array[name];
  if (text->atom_type != JS_ATOM_TYPE_STRING) return false;
  enum { DIGITS_BEYOND_TAGGED = 10 };
  return text->len != DIGITS_BEYOND_TAGGED || !is_digit(string_get(text, 0));
}

// Whether all properties are as an assignment makes them and have plain names, so that the shape is the list of keys.
static bool lists_its_keys(const JSRuntime *runtime, JSShape *shape) {
  const JSShapeProperty *properties = get_shape_prop(shape);
  for (int index = 0; index < shape->prop_count; index++) {
    if (properties[index].flags != JS_PROP_C_W_E || !is_plain_name(runtime, properties[index].atom)) return false;
  }
  return true;
}
