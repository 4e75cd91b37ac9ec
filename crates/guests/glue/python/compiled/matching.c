// The instructions of `match` statements. The subject lies below their operands.

#include "api.h"
#include "words.h"

PyObject *values_for_keys(Thread *thread, PyObject *subject, PyObject *keys) SYMBOL("_PyEval_MatchKeys");
PyObject *attributes_for_class(Thread *thread, PyObject *subject, PyObject *type, Py_ssize_t positional,
                               PyObject *names) SYMBOL("_PyEval_MatchClass");

EXPORT("rt_subject_length") bool subject_length(Word *operands, [[maybe_unused]] uint32_t argument) {
  Py_ssize_t length = PyObject_Size(object_of(operands[-1]));
  return length >= 0 && leave_result(operands, new_long(length));
}

EXPORT("rt_match_sequence") bool match_sequence(Word *operands, [[maybe_unused]] uint32_t argument) {
  operands[0] = bool_word(type_of(operands[-1])->tp_flags & Py_TPFLAGS_SEQUENCE);
  return true;
}

EXPORT("rt_match_mapping") bool match_mapping(Word *operands, [[maybe_unused]] uint32_t argument) {
  operands[0] = bool_word(type_of(operands[-1])->tp_flags & Py_TPFLAGS_MAPPING);
  return true;
}

EXPORT("rt_match_keys") bool match_keys(Word *operands, [[maybe_unused]] uint32_t argument) {
  return leave_result(operands, values_for_keys(thread(), object_of(operands[-2]), object_of(operands[-1])));
}

// Here the subject is the first operand, and the class and the names of attributes follow.
EXPORT("rt_match_class") bool match_class(Word *operands, uint32_t positional) {
  PyObject *attributes = attributes_for_class(thread(), object_of(operands[0]), object_of(operands[1]),
                                              (Py_ssize_t)positional, object_of(operands[2]));
  release_all(operands, 3);
  return leave_result(operands, attributes || thread()->current_exception ? attributes : &none_object);
}
