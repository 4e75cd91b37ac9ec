// What the glue needs of QuickJS beyond its public API.
#pragma once

#include "quickjs.h"

// Whether the source that is being parsed is a module of our runtime, and not the step's.
extern bool is_parsing_runtime;

// The runtime's only context.
JSContext *new_context(JSRuntime *runtime);

// Gives `Math.random` its seed, and puts off the next collection.
void begin_phase(JSContext *context, uint64_t seed);

// Notes the built-ins that compiled code knows, before any script can replace them.
void prepare_compiling(JSContext *context);

// Makes running out of C stack a RangeError.
void limit_stack(JSRuntime *runtime);

// Makes all that earlier scripts have declared a plain global, so that the next script may declare it again.
void loosen_declarations(JSContext *context);

// Forgets the promise jobs that have not run.
void drop_jobs(JSRuntime *runtime);

// As `JS_NewStringLen`.
JSValue string_of_utf8(JSContext *context, const char *utf8, size_t length);

// Decodes the arguments, given the array of their constants.
JSValue build_arguments(JSContext *context, JSValueConst constants);

// As `JSON.parse`, of a text with a NUL after it.
JSValue parse_utf8_json(JSContext *context, const char *text, size_t length);

// What a parsed object has under `name`, or undefined.
JSValue own_field(JSValueConst object, JSAtom name);

// The length of an array without holes.
uint32_t count_items(JSValueConst array);

// What awaiting `value` gives, if that takes no waiting and runs no code. Otherwise it is uninitialized. It is
// borrowed.
JSValue settled_value(JSContext *context, JSValueConst value);

// Whether the modules that wait for the run to begin would do nothing but declare functions, classes and literals.
bool waiting_modules_only_declare(JSContext *context);

// Arranges the heap so that a run writes to few of its pages.
void make_room_for_runs(JSRuntime *runtime);

// The JSON of a step's result, or undefined if that is more than plain data.
JSValue plain_result_json(JSContext *context, JSValueConst value);
