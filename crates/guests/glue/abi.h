// The host ABI, which is the only way out of an interpreter's sandbox. `compiling.h` has the rest of it.
// The build makes `operations.h` from `src/op.rs`.
#pragma once

#include <stddef.h>
#include <stdint.h>

#include "operations.h"

#define IMPORT(module, name) __attribute__((import_module(module), import_name(name)))
// The linker puts such a function in the place of any other of that name.
#define EXPORT(name) __attribute__((export_name(name)))

enum Phase { PHASE_BOOT, PHASE_PREPARE, PHASE_RUN, PHASE_PRELOAD, PHASE_LOCATE, PHASE_DECLARE };
enum Clock { WALL_CLOCK, RUN_CLOCK };

// Returns a number, the length of a reply, or a negated WASI error number.
IMPORT("abi", "call") int64_t abi_call(int op, int64_t a, int64_t b, const void *data, size_t length);

// Sleeps until the timer or request `id` is done, or any if it is 0. Returns its id, or 0.
IMPORT("abi", "wait") uint32_t abi_wait(uint32_t id);

// Runs the relocations and constructors of the interpreter's libraries.
IMPORT("link", "initialize") void initialize_libraries(void);

static inline int64_t abi_call_with_number(int op, int64_t a) { return abi_call(op, a, 0, NULL, 0); }

// Copies the reply to the last call to `address`. It is apart from the call, so that room can be made first.
IMPORT("abi", "reply") void abi_receive(void *address);

// The pending reply of `length` bytes with a NUL after it. The caller frees it.
char *abi_receive_text(size_t length);

// Leaves free heap in an image, so that a small run does not have to grow the memory.
void reserve_heap(size_t bytes);

// Calls `function` below the frames that a stopped run has left on the stack, so that it can read them.
void call_below_stopped_frames(void (*function)(void));

// Ends the sandbox, with `message` as the error of the step.
_Noreturn void fail(const char *message);
