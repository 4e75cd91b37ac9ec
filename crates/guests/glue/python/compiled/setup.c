#include "setup.h"

#include "api.h"
#include "intrinsics.h"
#include "shapes.h"
#include "unit.h"

// The numbers in the compiler's `layout.rs`.
#define AT(type, field, offset) static_assert(offsetof(type, field) == (offset))
AT(PyTypeObject, tp_version_tag, 192);
AT(PyListObject, ob_size, 8);
AT(PyListObject, allocated, 16);
AT(PyTupleObject, ob_size, 8);
AT(PyTupleObject, ob_item, 16);
AT(PyASCIIObject, length, 8);
AT(PyASCIIObject, state, 16);
AT(PyDictObject, ma_used, 8);
AT(PyDictObject, ma_keys, 24);
AT(PyDictKeysObject, dk_version, 8);
AT(PyFunctionObject, func_code, 24);
AT(PyCodeObject, heat_or_unit, 100);
AT(PyCodeObject, co_code_adaptive, 128);
AT(Frame, instr_ptr, 28);
AT(Frame, localsplus, 40);
AT(Thread, py_recursion_remaining, 32);
AT(Thread, current_frame, 52);
AT(Thread, datastack_top, 148);
AT(Thread, c_stack_soft_limit, 712);
AT(Unit, sites, 8);
AT(AttributeSite, key_count, 16);

PyObject *PyEval_GetBuiltins(void);
PyObject *PyRun_StringFlags(const char *source, int start, PyObject *globals, PyObject *locals, void *flags);
int Py_GetRecursionLimit(void);

static bool is_thread_as_assumed(void) {
  const Thread *state = thread();
  PyObject *const *common_constants = (PyObject *const *)(python_runtime + COMMON_CONSTANTS_OFFSET);
  return state == PyThreadState_Get() && state->py_recursion_limit == Py_GetRecursionLimit() &&
         state->datastack_top < state->datastack_limit && builtins() == PyEval_GetBuiltins() &&
         common_constants[2] == &PyTuple_Type.ob_base && (uintptr_t)state > REFUSED;
}

// A suspended generator has a function, its code and a frame, and this one's variable is an instance.
static bool are_frames_as_assumed(void) {
  enum { EXPRESSION = 258 };
  const char *source = "(lambda item: (item.__setattr__('a', 7), (yield)))(type('Item', (), {})())";
  PyObject *globals = PyDict_New();
  PyObject *generator = PyRun_StringFlags(source, EXPRESSION, globals, globals, NULL);
  generator->ob_type->tp_iternext(generator);
  Frame *frame = (Frame *)((PyGenObject *)generator + 1);
  const PyCodeObject *code = code_of(frame);
  PyObject *item = object_of(frame->localsplus[0]);
  const InlineValues *values = inline_values(item);
  bool is_as_assumed = ((PyGenObject *)generator)->gi_frame_state == FRAME_SUSPENDED && frame->f_globals == globals &&
                       ((PyFunctionObject *)object_of(frame->f_funcobj))->func_code == code &&
                       frame->instr_ptr[-1].opcode == YIELD_VALUE && code->co_argcount == 1 && !code->heat_or_unit &&
                       code->co_framesize * sizeof(Word) == sizeof(Frame) + ((1 + code->co_stacksize) * sizeof(Word)) &&
                       values->valid && values->size == 1 && values->values[0] == shared_long(7);
  Py_DECREF(generator);
  Py_DECREF(globals);
  return is_as_assumed;
}

void set_up_compiling(void) {
  if (!is_thread_as_assumed() || !are_frames_as_assumed()) {
    fail("this CPython does not lay out its frames as glue/python/compiled assumes");
  }
  find_intrinsics();
}
