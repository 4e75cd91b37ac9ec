// Finds the handler of an exception in compiled code, as the interpreter does for its own.
#pragma once

#include "frames.h"

// Adds the frame to the traceback and moves it to its handler. If there is none, it empties its stack and gives false.
bool unwind(Frame *frame);

// Moves the raised exception to the frame's stack, after the offset of the frame's instruction if that is wanted.
void push_exception(Frame *frame, bool wants_offset);
