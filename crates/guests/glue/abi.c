// What both interpreters need of the host ABI: replies, clocks, entropy and exit.
//
// An export named after a WASI function stands in for that import of the C library.
// WASI functions that nothing stands in for trap.

#include "abi.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>

enum { NANOSECONDS = 1000000000 };

struct List {
  void *address;
  size_t length;
};

struct Datetime {
  uint64_t seconds;
  uint32_t nanoseconds;
};

// No allocation fails: a refusal to grow the memory is a trap.
char *abi_receive_text(size_t length) {
  char *text = malloc(length + 1);
  abi_receive(text);
  text[length] = '\0';
  return text;
}

void reserve_heap(size_t bytes) {
  // Volatile, or the compiler drops the pair of calls.
  void *volatile block = malloc(bytes);
  free(block);
}

// Deeper frames may be overwritten, which only costs the answer.
__attribute__((noinline)) void call_below_stopped_frames(void (*function)(void)) {
  enum { SPARED_BYTES = 1 << 20 };
  char spared[SPARED_BYTES];
  // Or the compiler drops the array.
  [[maybe_unused]] char *volatile start = spared;
  function();
  start = NULL;
}

EXPORT("fail") _Noreturn void fail(const char *message) {
  abi_call(OP_ABORT, 0, 0, message, strlen(message));
  __builtin_trap();
}

EXPORT("wasi:clocks/monotonic-clock.now") uint64_t monotonic_now(void) {
  return abi_call_with_number(OP_CLOCK, RUN_CLOCK);
}

EXPORT("wasi:clocks/monotonic-clock.resolution") uint64_t monotonic_resolution(void) { return 1; }

EXPORT("wasi:clocks/wall-clock.now") void wall_now(struct Datetime *out) {
  uint64_t now = abi_call_with_number(OP_CLOCK, WALL_CLOCK);
  *out = (struct Datetime){now / NANOSECONDS, now % NANOSECONDS};
}

EXPORT("wasi:clocks/wall-clock.resolution") void wall_resolution(struct Datetime *out) {
  *out = (struct Datetime){0, 1};
}

// The C library sees no variables; the runtimes ask the host ABI for them when a step looks.
EXPORT("wasi:cli/environment.get-environment") void get_environment(struct List *out) { *out = (struct List){0}; }

EXPORT("getentropy") int getentropy(void *out, size_t length) {
  int64_t received = abi_call_with_number(OP_RANDOM, length);
  if (received < 0) {
    errno = (int)-received;
    return -1;
  }
  abi_receive(out);
  return 0;
}

// The C library asks for its stack canary through this import. It frees the list.
EXPORT("wasi:random/random.get-random-bytes") void get_random_bytes(uint64_t length, struct List *out) {
  *out = (struct List){malloc(length), length};
  getentropy(out->address, out->length);
}

EXPORT("_exit") _Noreturn void exit_sandbox(int code) {
  abi_call_with_number(OP_EXIT, code);
  __builtin_trap();
}
