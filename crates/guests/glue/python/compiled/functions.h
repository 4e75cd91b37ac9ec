// Calls functions that are written in Python. `names` are those of the last arguments, or NULL.
#pragma once

#include "running.h"

static inline uint32_t count_of(const PyTupleObject *names) { return names ? names->ob_size : 0; }

static inline Word call_directly(Unit *unit, Word function, Word *arguments) {
  Word result = unit->run(unit, arguments, function);
  return LIKELY(result != FAILURE) ? result : take_held_result();
}

// For arguments that are not simply one for each parameter, or a function that cannot be called directly.
Word call_function_generally(Word function, Word *arguments, uint32_t count, PyTupleObject *names);

// It takes over all the words.
static inline Word call_function(Word function, Word *arguments, uint32_t count, PyTupleObject *names) {
  Unit *unit = unit_of(((PyFunctionObject *)object_of(function))->func_code);
  bool is_direct = unit && unit->direct_arity == count && !names && !is_monitored;
  return is_direct ? call_directly(unit, function, arguments)
                   : call_function_generally(function, arguments, count, names);
}

// It takes over the references, so that only the frame keeps the arguments. `keywords` may be NULL.
Word call_function_unpacking(Word function, PyTupleObject *arguments, PyObject *keywords);
