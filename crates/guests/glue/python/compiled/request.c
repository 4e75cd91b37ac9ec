// Describes a function for the compiler, whose `request.rs` reads it.
//
// The host keeps compiled code by its request. So a request holds no address on the heap, and only a few bits that
// depend on what the function has done so far.

#include "request.h"

#include <stdlib.h>
#include <string.h>

#include "api.h"
#include "compiling.h"
#include "dicts.h"
#include "instructions.h"
#include "intrinsics.h"
#include "numbers.h"
#include "unit.h"

enum { ADDRESS_COUNT = 18, HINT_BUILTIN = 128 };

typedef struct {
  bool uses_floats, uses_wide_integers, indexes_strings, indexes_tuples, compares_strings, is_initializer;
} Traits;

typedef struct __attribute__((packed)) {
  enum : uint32_t { OTHER, INTEGER, FLOAT, TEXT, NONE, BOOL } kind;
  int64_t bits;
} Literal;

// The bytecode follows the constants.
typedef struct __attribute__((packed)) {
  const void *addresses[ADDRESS_COUNT];
  Traits traits;
  uint32_t direct_arity, variable_count, stack_size, constant_count;
  Literal constants[];
} Request;

static Literal literal_of(PyObject *constant) {
  Number number = number_of(borrowed(constant), 0);
  if (number.kind == UNBOXED_INTEGER) return (Literal){INTEGER, number.bits};
  if (number.kind == UNBOXED_FLOAT) return (Literal){FLOAT, number.bits};
  if (constant->ob_type == &PyUnicode_Type) return (Literal){TEXT, 0};
  if (constant->ob_type == &PyBool_Type) return (Literal){BOOL, constant == &true_object};
  return (Literal){constant == &none_object ? NONE : OTHER, 0};
}

static void add_example(Traits *traits, const PyObject *value) {
  traits->uses_floats |= value->ob_type == &PyFloat_Type;
  traits->uses_wide_integers |= value->ob_type == &PyLong_Type && !is_compact_long(value);
}

// How the interpreter has specialised an instruction shows what it has met.
static void add_feedback(Traits *traits, enum Opcode specialised) {
  traits->uses_floats |= specialised == BINARY_OP_ADD_FLOAT || specialised == BINARY_OP_SUBTRACT_FLOAT ||
                         specialised == BINARY_OP_MULTIPLY_FLOAT || specialised == COMPARE_OP_FLOAT;
  traits->indexes_strings |= specialised == BINARY_OP_SUBSCR_STR_INT;
  traits->indexes_tuples |= specialised == BINARY_OP_SUBSCR_TUPLE_INT;
  traits->compares_strings |= specialised == COMPARE_OP_STR;
}

static Traits traits_of(const Frame *frame, const CodeUnit *bytecode) {
  const PyCodeObject *code = code_of(frame);
  // A function that is compiled before it has run has nothing to show.
  bool is_new = samples_until_hot == 0;
  Traits traits = {.indexes_strings = is_new, .indexes_tuples = is_new, .compares_strings = is_new};
  traits.is_initializer = PyUnicode_EqualToUTF8(code->co_name, "__init__");
  for (int index = 0; index < code->co_nlocalsplus; index++) {
    if (frame->localsplus[index] != NULL_WORD) add_example(&traits, object_of(frame->localsplus[index]));
  }
  FOR_EACH_INSTRUCTION(instruction, code, bytecode) {
    add_feedback(&traits, code->co_code_adaptive[instruction.offset].opcode);
    if (instruction.opcode == BINARY_OP) traits.uses_floats |= plain_operator(instruction.argument) == DIVIDE;
    if (instruction.opcode == LOAD_CONST) add_example(&traits, code->co_consts->ob_item[instruction.argument]);
    if (instruction.opcode == LOAD_GLOBAL) {
      PyObject **value = find_text(frame->f_globals, code->co_names->ob_item[instruction.argument >> 1]);
      if (value) add_example(&traits, *value);
    }
  }
  return traits;
}

// Says in the first cache entry of an instruction what its name probably stands for.
static void add_hints(const Frame *frame, CodeUnit *bytecode) {
  const PyCodeObject *code = code_of(frame);
  FOR_EACH_INSTRUCTION(instruction, code, bytecode) {
    if (instruction.opcode != LOAD_GLOBAL && instruction.opcode != LOAD_ATTR) continue;
    PyObject *name = code->co_names->ob_item[instruction.argument >> 1];
    uint8_t hint = intrinsic_hint(name, instruction.opcode == LOAD_ATTR);
    if (instruction.opcode == LOAD_GLOBAL && !find_text(frame->f_globals, name) && find_text(builtins(), name)) {
      hint |= HINT_BUILTIN;
    }
    bytecode[instruction.offset + 1].argument = hint;
  }
}

void *request_code(const Frame *frame, const CodeUnit *bytecode, uint32_t direct_arity) {
  const PyCodeObject *code = code_of(frame);
  size_t constant_count = code->co_consts->ob_size;
  size_t code_bytes = code->ob_size * sizeof(CodeUnit);
  size_t length = sizeof(Request) + (constant_count * sizeof(Literal)) + code_bytes;
  Request *request = malloc(length);
  *request = (Request){
      .addresses = {thread(), shared_long(0), ascii_string(0), &none_object, &true_object, &false_object, &PyLong_Type,
                    &PyFloat_Type, &PyUnicode_Type, &PyList_Type, &PyTuple_Type, &PyDict_Type, &PyFunction_Type,
                    &PyListIter_Type, &PyRangeIter_Type, intrinsics, &unboxed_result, &max_compiled_depth},
      .traits = traits_of(frame, bytecode),
      .direct_arity = direct_arity,
      .variable_count = code->co_nlocalsplus,
      .stack_size = code->co_stacksize,
      .constant_count = constant_count,
  };
  for (size_t index = 0; index < constant_count; index++) {
    request->constants[index] = literal_of(code->co_consts->ob_item[index]);
  }
  add_hints(frame, memcpy(request->constants + constant_count, bytecode, code_bytes));
  void *compiled = compile_function(request, length);
  free(request);
  return compiled;
}
