// Builds a step's arguments from the instructions that `sandbox/src/interpreter/argument_encoding.rs` writes.
//
// The file that includes this defines `Value` first, and then the functions that are declared here.
// Each takes over the values that it is given. None fails: a refusal to grow the memory is a trap.
#pragma once

#include <stdlib.h>
#include <string.h>

#include "abi.h"

static Value make_integer(int64_t number);
static Value make_float(double number);
static Value make_text(const char *utf8, uint32_t length);
static Value make_array(Value *items, uint32_t count);
// `template` is an object with the same keys.
static Value make_object(Value template, Value *fields, uint32_t count);

enum Instruction { PUSH_INTEGER, PUSH_FLOAT, PUSH_CONSTANT, PUSH_TEXT, BUILD_ARRAY, BUILD_OBJECT };

// Reads an operand at `at`, which need not be aligned, and moves past it.
#define TAKE(type, at)                  \
  ({                                    \
    type operand;                       \
    memcpy(&operand, at, sizeof(type)); \
    (at) += sizeof(type);               \
    operand;                            \
  })

// The constants that are pushed are null, false and true, which have no reference count in either language.
static Value decode_arguments(const Value *constants) {
  size_t length = abi_call_with_number(OP_INSTRUCTIONS, 0);
  if (length == 0) fail("the arguments were decoded twice");
  char *instructions = abi_receive_text(length);
  const char *at = instructions;
  Value *stack = (Value *)malloc(TAKE(uint32_t, at) * sizeof(Value));
  Value *top = stack;
  Value value;
  do {
    switch (TAKE(uint8_t, at)) {
      case PUSH_INTEGER:
        value = make_integer(TAKE(int64_t, at));
        break;
      case PUSH_FLOAT:
        value = make_float(TAKE(double, at));
        break;
      case PUSH_CONSTANT:
        value = constants[TAKE(uint32_t, at)];
        break;
      case PUSH_TEXT: {
        uint32_t bytes = TAKE(uint32_t, at);
        value = make_text(at, bytes);
        at += bytes;
        break;
      }
      case BUILD_ARRAY: {
        uint32_t count = TAKE(uint32_t, at);
        top -= count;
        value = make_array(top, count);
        break;
      }
      default: {
        uint32_t count = TAKE(uint32_t, at);
        top -= count;
        value = make_object(constants[TAKE(uint32_t, at)], top, count);
      }
    }
    *top++ = value;
  } while (at < instructions + length);
  free((void *)stack);
  free(instructions);
  return value;
}
