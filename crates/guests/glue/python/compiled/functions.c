#include "functions.h"

// A function with more parameters gets its frame from CPython, unless compiled code calls it with all of them.
enum { MAX_ARRANGED = 12 };

Frame *push_frame(Thread *thread, Word function, PyObject *locals, const Word *arguments, size_t positional,
                  PyTupleObject *names, Frame *previous) SYMBOL("_PyEvalFramePushAndInit");
Frame *push_frame_unpacking(Thread *thread, Word function, PyObject *locals, Py_ssize_t positional, PyObject *arguments,
                            PyObject *keywords, Frame *previous) SYMBOL("_PyEvalFramePushAndInit_Ex");
PyObject *call_from_c(Thread *running, PyFunctionObject *function, PyObject *locals, PyObject *const *arguments,
                      size_t count, PyTupleObject *names) SYMBOL("original__PyEval_Vector");

// A function that was made from the code of a module has no variables but its globals.
static inline PyObject *locals_for(Word function) {
  const PyFunctionObject *parts = (PyFunctionObject *)object_of(function);
  return parts->func_code->co_flags & CO_OPTIMIZED ? NULL : Py_NewRef(parts->func_globals);
}

static inline Word run_frame(Frame *frame) {
  return frame ? word_or_failure(evaluate(thread(), frame, false)) : FAILURE;
}

static Word call_through_frame(Word function, const Word *arguments, uint32_t count, PyTupleObject *names) {
  size_t positional = count - count_of(names);
  return run_frame(push_frame(thread(), function, locals_for(function), arguments, positional, names, current_frame()));
}

EXPORT("rt_call_without_room") Word call_without_room(Word function, const Word *arguments, uint32_t count) {
  return deliver(call_through_frame(function, arguments, count, NULL), CALL_LENGTH);
}

// Puts each argument or default in the place of its parameter. Gives the bits of the places that have a default, or -1
// if the call may be an error.
static inline int32_t arrange(Word *arranged, const PyFunctionObject *function, const Word *arguments, uint32_t count,
                              const PyTupleObject *names) {
  const PyCodeObject *code = function->func_code;
  PyObject *const *parameters = ((PyTupleObject *)code->co_localsplusnames)->ob_item;
  int positional = (int)(count - count_of(names));
  int first_default = code->co_argcount - (int)count_of(function->func_defaults);
  uint32_t placed = 0;
  int32_t defaults = 0;
  PLAIN_LOOP for (int place = 0; place < code->co_argcount; place++) {
    uint32_t source = place;
    if (place >= positional) {
      source = place < code->co_posonlyargcount ? count : (uint32_t)positional;
      PLAIN_LOOP while (source < count && names->ob_item[source - positional] != parameters[place]) source++;
    }
    if (source < count) {
      arranged[place] = arguments[source];
      placed++;
    } else if (place >= first_default) {
      arranged[place] = borrowed(function->func_defaults->ob_item[place - first_default]);
      defaults |= 1 << place;
    } else {
      return -1;
    }
  }
  return placed == count ? defaults : -1;
}

// Gives `NULL_WORD`, and has done nothing, if CPython must see to the arguments.
OUT_OF_LINE static Word call_arranged(Unit *unit, Word function, const Word *arguments, uint32_t count,
                                      PyTupleObject *names) {
  Word arranged[MAX_ARRANGED];
  int32_t defaults = arrange(arranged, (PyFunctionObject *)object_of(function), arguments, count, names);
  if (defaults < 0) return NULL_WORD;
  PLAIN_LOOP for (; defaults; defaults &= defaults - 1) {
    arranged[__builtin_ctz(defaults)] = owned(arranged[__builtin_ctz(defaults)]);
  }
  return call_directly(unit, function, arranged);
}

Word call_function_generally(Word function, Word *arguments, uint32_t count, PyTupleObject *names) {
  Unit *unit = unit_of(((PyFunctionObject *)object_of(function))->func_code);
  bool is_direct = unit && unit->direct_arity <= MAX_ARRANGED && !is_monitored;
  Word result = is_direct ? call_arranged(unit, function, arguments, count, names) : NULL_WORD;
  return result != NULL_WORD ? result : call_through_frame(function, arguments, count, names);
}

Word call_function_unpacking(Word function, PyTupleObject *arguments, PyObject *keywords) {
  return run_frame(push_frame_unpacking(thread(), function, locals_for(function), arguments->ob_size,
                                        &arguments->ob_base, keywords, current_frame()));
}

OUT_OF_LINE static PyObject *call_objects_directly(Unit *unit, PyObject *function, PyObject *const *arguments) {
  Word words[MAX_ARRANGED];
  PLAIN_LOOP for (uint32_t index = 0; index < unit->direct_arity; index++) words[index] = new_word(arguments[index]);
  return object_of(call_directly(unit, new_word(function), words));
}

// C calls a function through this: for the key of a sort, an operator's method or `map`.
EXPORT("_PyEval_Vector")
PyObject *call_for_c(Thread *running, PyFunctionObject *function, PyObject *locals, PyObject *const *arguments,
                     size_t count, PyTupleObject *names) {
  Unit *unit = unit_of(function->func_code);
  bool is_direct = unit && unit->direct_arity == count && count <= MAX_ARRANGED && !names && !locals &&
                   may_compile(running) && has_room();
  if (is_direct) return call_objects_directly(unit, &function->ob_base, arguments);
  return call_from_c(running, function, locals, arguments, count, names);
}
