// What the patches of `build/quickjs_runtime.rs` call, and so what comes before `quickjs.c`.
#pragma once

#include "cutils.h"
#include "dtoa.h"
#include "quickjs.h"

struct JSString;

static double remainder_of(double left, double right);

// As `lre_exec`, and a match becomes the one that `RegExp.$1` reads.
static int search_and_note(JSContext *context, uint8_t **slots, struct JSString *bytecode, struct JSString *text,
                           int index);

// The `:line:column` of a frame in a stack trace.
static void put_position(DynBuf *text, int line, int column) {
  char position[sizeof(":-2147483648:-2147483648")];
  size_t length = 0;
  position[length++] = ':';
  length += i32toa(position + length, line);
  position[length++] = ':';
  length += i32toa(position + length, column);
  dbuf_put(text, (const uint8_t *)position, length);
}
