// Faster forms of QuickJS's own functions.
//
// `build/quickjs_runtime.rs` lists them. It renames each NAME in `quickjs.c` to `original_NAME`, so that QuickJS calls
// the definition here, which falls back on the original for all but the common case. Their parameters keep QuickJS's
// names. These are headers because they need its private structures, and gain from being inlined into it.
#pragma once

#include "arrays.h"
#include "image.h"
#include "iterators.h"
#include "json_parse.h"
#include "json_stringify.h"
#include "maps.h"
#include "object_methods.h"
#include "regexp_methods.h"

JSContext *new_context(JSRuntime *runtime) {
  make_single_characters(runtime);
  prepare_regexp_tables();
  JSContext *context = JS_NewContext(runtime);
  make_common_methods(context);
  remember_regexp_prototype(context);
  define_last_match(context);
  return context;
}
