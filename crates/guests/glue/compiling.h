// What both interpreters need to find hot functions and have them compiled.
#pragma once

#include <stddef.h>
#include <stdint.h>

#include "abi.h"

#define COMPILE_NEVER UINT32_MAX

// A function is compiled once it has been running at the end of this many slices of fuel. With 0, it is compiled
// when it is first entered. Each phase sets it.
extern uint32_t samples_until_hot;

// Each language defines it. It is called at the end of a slice, from anywhere in the C code, as a signal handler is.
// So it may only set a flag, and must have no loop, make no indirect call and use no C stack.
void on_slice(void);

// Has the host compile `request`. Gives a function that lasts until the run ends, or NULL if it is refused.
IMPORT("abi", "compile") void *compile_function(const void *request, size_t length);
