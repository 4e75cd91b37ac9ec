#include "unwinding.h"

#include "api.h"
#include "words.h"

typedef struct {
  bool exists;
  bool wants_offset;
  uint32_t target;
  uint32_t depth;
} Handler;

// A number in an exception table has six bits in each byte, the highest first.
static uint32_t read_number(const uint8_t **cursor) {
  enum { DIGIT_BITS = 6, DIGIT_MASK = 63, CONTINUES = 64 };
  uint32_t number = 0;
  do {
    number = (number << DIGIT_BITS) | (**cursor & DIGIT_MASK);
  } while (*(*cursor)++ & CONTINUES);
  return number;
}

static Handler find_handler(const PyCodeObject *code, uint32_t offset) {
  const uint8_t *cursor = code->co_exceptiontable->ob_sval;
  const uint8_t *end = cursor + code->co_exceptiontable->ob_size;
  while (cursor < end) {
    uint32_t start = read_number(&cursor);
    uint32_t length = read_number(&cursor);
    uint32_t target = read_number(&cursor);
    uint32_t depth_and_flag = read_number(&cursor);
    if (offset - start < length) return (Handler){true, depth_and_flag & 1, target, depth_and_flag >> 1};
  }
  return (Handler){};
}

static uint32_t instruction_offset(const Frame *frame) { return frame->instr_ptr - code_of(frame)->co_code_adaptive; }

static void add_to_traceback(Frame *frame) {
  if (!thread()->current_exception) PyErr_Format(PyExc_SystemError, "error return without exception set");
  bool has_started = frame->owner == FRAME_OWNED_BY_GENERATOR ||
                     instruction_offset(frame) >= (uint32_t)code_of(frame)->co_firsttraceable;
  if (!has_started) return;
  PyObject *object = frame->frame_obj ? frame->frame_obj : make_frame_object(frame);
  if (object) PyTraceBack_Here(object);
}

void push_exception(Frame *frame, bool wants_offset) {
  if (wants_offset) *frame->stackpointer++ = (instruction_offset(frame) << 2) | TAGGED_INTEGER;
  *frame->stackpointer++ = word_of(PyErr_GetRaisedException());
}

bool unwind(Frame *frame) {
  add_to_traceback(frame);
  Handler handler = find_handler(code_of(frame), instruction_offset(frame));
  const Word *kept = stack_base(frame) + handler.depth;
  while (frame->stackpointer > kept) release(*--frame->stackpointer);
  if (!handler.exists) return false;
  push_exception(frame, handler.wants_offset);
  frame->instr_ptr = code_of(frame)->co_code_adaptive + handler.target;
  return true;
}
