#pragma once

#include "frames.h"

// Has the host compile the frame's code, of which `bytecode` is the `co_code`. Gives NULL if that is refused.
void *request_code(const Frame *frame, const CodeUnit *bytecode, uint32_t direct_arity);
