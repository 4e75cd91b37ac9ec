// Looks strings up in dicts, and makes the dicts of displays that repeat their keys as copies of a template.

#include "../new_objects.h"
#include "../probing.h"
#include "abi.h"

enum { LOG2_DISPLAYS = 6, MOST_DISPLAY_KEYS = 32, LONGEST_DISPLAY_KEY = 64, MISSES_UNTIL_TEMPLATE = 3 };

static const uint32_t GOLDEN_MULTIPLIER = 0x9E3779B1;

// For the sequences of keys whose addresses hash to one place.
typedef struct {
  PyObject *template;
  // The latest sequence that was not the template's, and how often it has come again since.
  uint32_t missed_hash, misses;
} Display;

static Display displays[1 << LOG2_DISPLAYS];

PyObject *original__PyDict_FromItems(PyObject *const *keys, Py_ssize_t key_step, PyObject *const *values,
                                     Py_ssize_t value_step, Py_ssize_t count);

EXPORT("unicodekeys_lookup_unicode")
Py_ssize_t find_string(const PyDictKeysObject *keys, PyObject *key, Py_ssize_t hash) {
  return index_of_text(keys, key, hash);
}

// Gives NULL if the keys will not do for one.
static PyObject *new_template(PyObject *const *keys, Py_ssize_t key_step, Py_ssize_t count) {
  for (Py_ssize_t index = 0; index < count; index++) {
    const PyObject *key = keys[index * key_step];
    if (key->ob_type != &PyUnicode_Type || string_length(key) > LONGEST_DISPLAY_KEY) return NULL;
  }
  PyObject *none = &none_object;
  PyObject *template = original__PyDict_FromItems(keys, key_step, &none, 0, count);
  // Or `gc.get_objects` would hand it out.
  PyObject_GC_UnTrack(template);
  if (((PyDictObject *)template)->ma_used == count) return template;
  Py_DECREF(template);
  return NULL;
}

static inline bool has_keys(const PyObject *template, PyObject *const *keys, Py_ssize_t key_step, Py_ssize_t count) {
  if (!template || ((const PyDictObject *)template)->ma_used != count) return false;
  const PyDictUnicodeEntry *entries = unicode_entries(((const PyDictObject *)template)->ma_keys);
  PLAIN_LOOP for (Py_ssize_t index = 0; index < count; index++) {
    if (entries[index].me_key != keys[index * key_step]) return false;
  }
  return true;
}

EXPORT("_PyDict_FromItems")
PyObject *new_dict_of_items(PyObject *const *keys, Py_ssize_t key_step, PyObject *const *values, Py_ssize_t value_step,
                            Py_ssize_t count) {
  if (count == 0 || count > MOST_DISPLAY_KEYS)
    return original__PyDict_FromItems(keys, key_step, values, value_step, count);
  uint32_t hash = 0;
  PLAIN_LOOP for (Py_ssize_t index = 0; index < count; index++) {
    hash = (hash + (uintptr_t)keys[index * key_step]) * GOLDEN_MULTIPLIER;
  }
  Display *display = &displays[hash >> (32 - LOG2_DISPLAYS)];
  if (!has_keys(display->template, keys, key_step, count)) {
    display->misses = display->missed_hash == hash ? display->misses + 1 : 0;
    display->missed_hash = hash;
    PyObject *template = display->misses == MISSES_UNTIL_TEMPLATE ? new_template(keys, key_step, count) : NULL;
    if (!template) return original__PyDict_FromItems(keys, key_step, values, value_step, count);
    Py_XDECREF(display->template);
    display->template = template;
  }
  PyObject *fields[MOST_DISPLAY_KEYS];
  PLAIN_LOOP for (Py_ssize_t index = 0; index < count; index++) fields[index] = Py_NewRef(values[index * value_step]);
  return new_dict_like(display->template, fields);
}
