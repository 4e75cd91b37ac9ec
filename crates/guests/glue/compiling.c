// The end of a slice of fuel, which is also when hot functions are sampled.

#include "compiling.h"

uint32_t samples_until_hot = COMPILE_NEVER;

// Takes the next slice, or ends the run.
IMPORT("abi", "next_slice") void abi_next_slice(void);

// The fuel charges that the linker adds call this.
EXPORT("refuel") void refuel(void) {
  abi_next_slice();
  if (samples_until_hot != COMPILE_NEVER) on_slice();
}
