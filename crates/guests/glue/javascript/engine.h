// What the glue needs of QuickJS beyond its public API.
#pragma once

#include "quickjs.h"

// Gives `Math.random` its seed, and puts off the next collection.
void begin_phase(JSContext *context, uint64_t seed);

// Makes running out of C stack a RangeError.
void limit_stack(JSRuntime *runtime);

// Makes all that earlier scripts have declared a plain global, so that the next script may declare it again.
void loosen_declarations(JSContext *context);

// Forgets the promise jobs that have not run.
void drop_jobs(JSRuntime *runtime);

// Decodes the arguments, given the array of their constants.
JSValue build_arguments(JSContext *context, JSValueConst constants);
