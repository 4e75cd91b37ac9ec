// zlib's streams for the runtime. They live in the sandbox's memory, so its fuel and memory limits hold for them.
#pragma once

#include "quickjs.h"

// The object that `js/natives.d.ts` calls `Zlib`.
JSValue new_zlib(JSContext *context);
