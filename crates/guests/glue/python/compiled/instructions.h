// Walks bytecode in the form of `co_code`, where no opcode is specialised and all cache entries are 0.
#pragma once

#include "frames.h"

typedef struct {
  // Of its opcode, in code units. It is the length of the code after the last instruction.
  Py_ssize_t offset;
  enum Opcode opcode;
  uint32_t argument;
} Instruction;

// The first instruction at `offset` or after it.
static inline Instruction instruction_from(const CodeUnit *bytecode, Py_ssize_t length, Py_ssize_t offset) {
  uint32_t argument = 0;
  for (; offset < length; offset++) {
    CodeUnit unit = bytecode[offset];
    if (unit.opcode == CACHE) continue;
    argument = (argument << 8) | unit.argument;
    if (unit.opcode != EXTENDED_ARG) return (Instruction){offset, unit.opcode, argument};
  }
  return (Instruction){length, CACHE, 0};
}

// NOLINTBEGIN(bugprone-macro-parentheses)
#define FOR_EACH_INSTRUCTION(name, code, bytecode)                                                       \
  for (Instruction name = instruction_from(bytecode, (code)->ob_size, 0); name.offset < (code)->ob_size; \
       name = instruction_from(bytecode, (code)->ob_size, name.offset + 1))
// NOLINTEND(bugprone-macro-parentheses)
