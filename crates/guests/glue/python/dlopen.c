// Gives CPython the native modules of packages. Their code is linked in already; loading one only starts it.

#include <string.h>

#include "abi.h"

// `linker/src/directory.rs` writes these.
struct Symbol {
  const char *name;
  void *function;
};

struct NativeModule {
  const char *path;
  // Why it was not linked, or null.
  const char *refusal;
  // Runs the relocations and constructors of its package, and of those that the package needs.
  void (*start)(void);
  const struct Symbol *entry_points;
};

// Both lists end in a record of zeroes.
extern const struct NativeModule native_modules[];

static const char *last_error;

EXPORT("dlopen") const struct NativeModule *open_module(const char *path, [[maybe_unused]] int flags) {
  const struct NativeModule *module = native_modules;
  while (module->path && (!path || strcmp(module->path, path) != 0)) module++;
  last_error = module->path ? module->refusal : "only the native code of installed packages can be loaded";
  if (last_error) return NULL;
  module->start();
  return module;
}

EXPORT("dlsym") void *find_entry_point(const struct NativeModule *module, const char *name) {
  for (const struct Symbol *symbol = module->entry_points; symbol->name; symbol++) {
    if (strcmp(symbol->name, name) == 0) return symbol->function;
  }
  return NULL;
}

EXPORT("dlerror") const char *explain_failure(void) { return last_error; }
