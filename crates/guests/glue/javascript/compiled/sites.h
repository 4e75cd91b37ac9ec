// Inline caches: each site remembers where objects of one shape have its property.
//
// A shape gets an id when a site first sees it, and loses it when it changes. What a site knows of prototypes and
// globals is not checked at all: any change to the shape of one of those empties all such sites.
#pragma once

#include "code.h"

#define NO_SHAPE UINT32_MAX

static const JSValue UNKNOWN_VALUE = JS_UNINITIALIZED;
static const JSValue ABSENT_VALUE = JS_UNDEFINED;

static uint32_t last_shape_id;
static Site end_of_inheriting;
static Site *first_inheriting = &end_of_inheriting;

static void empty_site(Site *site) {
  site->shape_id = site->other_shape_id = NO_SHAPE;
  site->address = &UNKNOWN_VALUE;
  site->misses = 0;
  site->next_inheriting = NULL;
}

static void name_site(Site *site, JSAtom name) {
  empty_site(site);
  site->name = name;
}

static void forget_inherited(void) {
  while (first_inheriting != &end_of_inheriting) {
    Site *site = first_inheriting;
    first_inheriting = site->next_inheriting;
    empty_site(site);
  }
}

static void before_reshaping(JSObject *object) {
  if (object->is_prototype) forget_inherited();
  // A shared shape is copied instead.
  if (JS_REF_COUNT(object->shape) == 1) object->shape->id = 0;
}

static uint32_t identify(JSShape *shape) {
  if (shape->id == 0 && last_shape_id < NO_SHAPE - 1) shape->id = ++last_shape_id;
  return shape->id ? shape->id : NO_SHAPE;
}

// Makes `site` rely on the shapes of `first` and its prototypes, as far as `last`.
static void watch(Site *site, JSObject *first, const JSObject *last) {
  for (JSObject *object = first; object; object = object == last ? NULL : object->shape->proto) {
    if (!object->is_prototype) object->is_prototype = true;
  }
  if (site->next_inheriting) return;
  site->next_inheriting = first_inheriting;
  first_inheriting = site;
}

// A site that sees many shapes does better to stay with one of them for a while.
ALWAYS_INLINE bool should_learn(Site *site) {
  enum { EAGER_MISSES = 4, PATIENCE = 64 };
  site->misses++;
  return site->misses <= EAGER_MISSES || site->misses % PATIENCE == 0;
}

// Whether a typed array might take `name` for a number, as it does "1.5", "-0", "Infinity" and "NaN".
static bool may_be_numeric(JSAtom name) {
  if (__JS_AtomIsTaggedInt(name)) return true;
  JSString *text = realm->rt->atom_array[name];
  int first = text->len > 0 ? string_get(text, 0) : 0;
  return is_digit(first) || first == '-' || first == 'I' || first == 'N';
}

// Whether the shape of `object` tells all about the names that are not numeric.
ALWAYS_INLINE bool is_told_by_shape(const JSObject *object) {
  return !object->is_exotic || object->fast_array || object->class_id == JS_CLASS_ARRAY ||
         object->class_id == JS_CLASS_STRING;
}

typedef struct {
  // NULL if no object in the chain has the property.
  JSObject *holder;
  JSProperty *property;
  int flags;
} Found;

// Fails if an exotic object has a say.
ALWAYS_INLINE bool look_up(JSObject *object, JSAtom name, Found *found) {
  for (; object; object = object->shape->proto) {
    JSProperty *property = NULL;
    const JSShapeProperty *declared = find_own_property(&property, object, name);
    if (declared) {
      *found = (Found){.holder = object, .property = property, .flags = declared->flags};
      return true;
    }
    if (object->is_exotic && (!is_told_by_shape(object) || may_be_numeric(name))) return false;
  }
  *found = (Found){0};
  return true;
}

static void learn_own(Site *site, JSObject *object, const JSProperty *property) {
  site->shape_id = identify(object->shape);
  site->own_mask = UINTPTR_MAX;
  site->offset = (uintptr_t)property - (uintptr_t)object->prop;
}

static void learn_inherited(Site *site, JSObject *object, const JSObject *holder, const JSValue *address) {
  // Exotic objects share shapes with plain ones. The shape of a proxy has no prototype.
  if (!object->shape->proto || may_be_numeric(site->name)) return;
  site->shape_id = identify(object->shape);
  site->own_mask = 0;
  site->offset = (uintptr_t)address;
  watch(site, object->shape->proto, holder);
}

// Gives the address of the value.
ALWAYS_INLINE const JSValue *learn_data(Site *site, JSObject *object, Found found) {
  const JSValue *address = found.holder ? &found.property->u.value : &ABSENT_VALUE;
  if (!should_learn(site)) return address;
  if (found.holder == object) {
    learn_own(site, object, found.property);
  } else {
    learn_inherited(site, object, found.holder, address);
  }
  return address;
}

NEVER_INLINE static const JSValue *search_data(Site *site, JSObject *object) {
  Found found;
  return look_up(object, site->name, &found) && !(found.flags & JS_PROP_TMASK) ? learn_data(site, object, found) : NULL;
}

// Where the value of the site's property is, or NULL if reading it may run code.
ALWAYS_INLINE const JSValue *find_data(Site *site, JSObject *object) {
  if (object->shape->id != site->shape_id) return search_data(site, object);
  // NOLINTNEXTLINE(performance-no-int-to-ptr)
  return (const JSValue *)(((uintptr_t)object->prop & site->own_mask) + site->offset);
}

// Sets the address of `site`, if `holder` itself has plain data of that name.
static bool learn_address(Site *site, JSValueConst holder) {
  JSObject *object = JS_VALUE_GET_OBJ(holder);
  JSProperty *property = NULL;
  const JSShapeProperty *declared = find_own_property(&property, object, site->name);
  watch(site, object, object);
  if (declared && !(declared->flags & JS_PROP_TMASK)) site->address = &property->u.value;
  return declared != NULL;
}

static void learn_global(Site *site) {
  if (!learn_address(site, realm->global_var_obj)) learn_address(site, realm->global_obj);
}
