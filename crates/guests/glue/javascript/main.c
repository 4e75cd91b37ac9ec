// Starts QuickJS and gives it the host ABI, a module loader, a job loop and a rejection hook.

#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "abi.h"
#include "compiling.h"
#include "deflate.h"
#include "engine.h"
#include "run.h"

enum { SPARE_HEAP = 1 << 20 };
// Not phases of the host: the runtime is entered again after it has halted a run, or to end a planned one.
enum { PHASE_HALTED = -1, PHASE_RETURNED = -2, PHASE_THREW = -3 };

static const char RUNTIME_SCHEME[] = "stepbox:";

static JSContext *the_context;
static JSValue entry_point;
static JSValue rejection_hook;
// Whether the run has called the host or rejected a promise, after which the runtime may have something to see to.
static bool has_used_runtime;

// Functions for the runtime; `js/natives.d.ts` describes them. Missing arguments read as undefined.

enum { NATIVE_PARAMETERS = 4 };
#define NATIVE(name)                                                                           \
  static JSValue name([[maybe_unused]] JSContext *context, [[maybe_unused]] JSValueConst self, \
                      [[maybe_unused]] int count, [[maybe_unused]] JSValueConst *arguments)

static int64_t to_integer(JSValueConst value) {
  if (JS_VALUE_GET_TAG(value) == JS_TAG_INT) return JS_VALUE_GET_INT(value);
  // Wasm's conversion saturates.
  return JS_IsNumber(value) ? (int64_t)JS_VALUE_GET_FLOAT64(value) : 0;
}

static bool is_bytes(JSValueConst value) { return JS_GetTypedArrayType(value) == JS_TYPED_ARRAY_UINT8; }

NATIVE(native_call) {
  has_used_runtime = true;
  JSValueConst data = arguments[3];
  const void *address = NULL;
  const char *text = NULL;
  size_t length = 0;
  if (!JS_IsUndefined(data)) {
    if (is_bytes(data)) {
      address = JS_GetUint8Array(context, &length, data);
    } else {
      address = text = JS_ToCStringLen(context, &length, data);
    }
    if (!address && JS_HasException(context)) return JS_EXCEPTION;
  }
  int op = (int)to_integer(arguments[0]);
  int64_t result = abi_call(op, to_integer(arguments[1]), to_integer(arguments[2]), address, length);
  if (text) JS_FreeCString(context, text);
  return JS_NewInt64(context, result);
}

NATIVE(native_ask) {
  JSValue result = native_call(context, self, count, arguments);
  if (JS_VALUE_GET_TAG(result) != JS_TAG_INT || JS_VALUE_GET_INT(result) < 0) return result;
  size_t length = JS_VALUE_GET_INT(result);
  char *text = abi_receive_text(length);
  JSValue reply = string_of_utf8(context, text, length);
  free(text);
  return reply;
}

NATIVE(native_fill) {
  size_t length = 0;
  uint8_t *target = JS_GetUint8Array(context, &length, arguments[0]);
  if (!target && JS_HasException(context)) return JS_EXCEPTION;
  abi_receive(target);
  return JS_UNDEFINED;
}

NATIVE(native_wait) { return JS_NewInt64(context, abi_wait(to_integer(arguments[0]))); }

NATIVE(native_run_jobs) {
  JSContext *of_job = NULL;
  int ran = 0;
  do {
    ran = JS_ExecutePendingJob(JS_GetRuntime(context), &of_job);
  } while (ran > 0);
  return ran < 0 ? JS_EXCEPTION : JS_UNDEFINED;
}

NATIVE(native_evaluate) {
  size_t length = 0;
  const char *source = JS_ToCStringLen(context, &length, arguments[0]);
  const char *name = JS_ToCString(context, arguments[1]);
  int flags = JS_EVAL_TYPE_GLOBAL | (JS_ToBool(context, arguments[2]) ? JS_EVAL_FLAG_ASYNC : 0);
  JSValue result = source && name ? JS_Eval(context, source, length, name, flags) : JS_EXCEPTION;
  JS_FreeCString(context, source);
  JS_FreeCString(context, name);
  return result;
}

NATIVE(native_input) { return read_arguments(context, arguments[0]); }

NATIVE(native_only_declares) { return JS_NewBool(context, waiting_modules_only_declare(context)); }

NATIVE(native_plan) {
  plan_run(context, arguments[0], arguments[1], arguments[2]);
  return JS_UNDEFINED;
}

NATIVE(native_plain_json) { return plain_result_json(context, arguments[0]); }

NATIVE(native_loosen) {
  loosen_declarations(context);
  return JS_UNDEFINED;
}

NATIVE(native_halt) {
  JSValue error = JS_NewError(context);
  JS_SetUncatchableError(context, error);
  return JS_Throw(context, error);
}

static void track_rejection(JSContext *context, JSValueConst promise, JSValueConst reason, bool handled,
                            [[maybe_unused]] void *opaque) {
  has_used_runtime = true;
  JSValueConst arguments[] = {promise, reason, JS_NewInt32(context, handled)};
  JS_FreeValue(context, JS_Call(context, rejection_hook, JS_UNDEFINED, 3, arguments));
}

NATIVE(native_register) {
  entry_point = JS_DupValue(context, arguments[0]);
  rejection_hook = JS_DupValue(context, arguments[1]);
  JS_SetHostPromiseRejectionTracker(JS_GetRuntime(context), track_rejection, NULL);
  return JS_UNDEFINED;
}

// Every specifier resolves; one that names nothing resolves to a module that fails to load.
static char *resolve_module(JSContext *context, const char *referrer, const char *specifier,
                            [[maybe_unused]] void *opaque) {
  size_t referrer_bytes = strlen(referrer) + 1;
  size_t specifier_bytes = strlen(specifier) + 1;
  char *both = malloc(referrer_bytes + specifier_bytes);
  memcpy(both, referrer, referrer_bytes);
  memcpy(both + referrer_bytes, specifier, specifier_bytes);
  size_t length = abi_call(OP_RESOLVE, 0, 0, both, referrer_bytes + specifier_bytes - 1);
  free(both);
  char *name = js_mallocz(context, length + 1);
  if (name) abi_receive(name);
  return name;
}

static JSModuleDef *load_module(JSContext *context, const char *name, [[maybe_unused]] void *opaque) {
  int64_t length = abi_call(OP_MODULE, 0, 0, name, strlen(name));
  if (length < 0) {
    // The name of a missing module is the explanation.
    JS_ThrowTypeError(context, "%s", name);
    return NULL;
  }
  char *source = abi_receive_text(length);
  // The modules that it imports are loaded after it has been parsed.
  is_parsing_runtime = strncmp(name, RUNTIME_SCHEME, strlen(RUNTIME_SCHEME)) == 0;
  JSValue module = JS_Eval(context, source, length, name, JS_EVAL_TYPE_MODULE | JS_EVAL_FLAG_COMPILE_ONLY);
  is_parsing_runtime = false;
  free(source);
  return JS_IsException(module) ? NULL : JS_VALUE_GET_PTR(module);
}

static void boot(void) {
  // In the order of the boot script's parameters.
  static JSCFunction *const NATIVES[] = {native_call,     native_ask,        native_fill,   native_wait,
                                         native_run_jobs, native_evaluate,   native_input,  native_only_declares,
                                         native_plan,     native_plain_json, native_loosen, native_halt,
                                         native_register};
  enum { COUNT = sizeof(NATIVES) / sizeof(NATIVES[0]) };

  initialize_libraries();
  JSRuntime *runtime = JS_NewRuntime();
  limit_stack(runtime);
  JS_SetModuleLoaderFunc(runtime, resolve_module, load_module, NULL);
  JSContext *context = the_context = new_context(runtime);
  prepare_compiling(context);

  JSValue natives[COUNT + 1];
  for (int index = 0; index < COUNT; index++) {
    natives[index] = JS_NewCFunction(context, NATIVES[index], "", NATIVE_PARAMETERS);
  }
  natives[COUNT] = new_zlib(context);
  size_t length = abi_call_with_number(OP_INPUT, 0);
  char *source = abi_receive_text(length);
  JSValue script = JS_Eval(context, source, length, "stepbox:boot.js", JS_EVAL_TYPE_GLOBAL);
  free(source);
  JS_Call(context, script, JS_UNDEFINED, COUNT + 1, natives);
}

// The runtime catches what a step throws, so this is a fault of its own.
static void log_exception(JSContext *context, JSValueConst exception) {
  size_t length = 0;
  const char *text = JS_ToCStringLen(context, &length, exception);
  abi_call(OP_WRITE, STDERR_FILENO, 0, text, length);
}

static void call_runtime(int phase, JSValueConst value) {
  JSValueConst arguments[] = {JS_NewInt32(the_context, phase), value};
  if (!JS_IsException(JS_Call(the_context, entry_point, JS_UNDEFINED, 2, arguments))) return;
  JSValue exception = JS_GetException(the_context);
  if (!JS_IsUncatchableError(exception)) {
    log_exception(the_context, exception);
    return;
  }
  JS_FreeValue(the_context, exception);
  drop_jobs(JS_GetRuntime(the_context));
  arguments[0] = JS_NewInt32(the_context, PHASE_HALTED);
  JS_Call(the_context, entry_point, JS_UNDEFINED, 1, arguments);
}

static void locate(void) { call_runtime(PHASE_LOCATE, JS_UNDEFINED); }

static void run(void) {
  // A turn that threw may have left some.
  drop_jobs(JS_GetRuntime(the_context));
  if (!has_plan()) {
    call_runtime(PHASE_RUN, JS_UNDEFINED);
    return;
  }
  JSValue value = call_as_planned(the_context);
  if (JS_IsException(value)) {
    call_runtime(PHASE_THREW, JS_GetException(the_context));
  } else if (has_used_runtime || !deliver_plainly(the_context, value)) {
    call_runtime(PHASE_RETURNED, value);
  }
}

EXPORT("enter") void enter(enum Phase phase, uint64_t seed, uint32_t samples) {
  samples_until_hot = samples;
  if (phase == PHASE_BOOT) {
    boot();
    return;
  }
  begin_phase(the_context, seed);
  if (phase == PHASE_LOCATE) {
    call_below_stopped_frames(locate);
    return;
  }
  if (phase == PHASE_RUN) {
    run();
    return;
  }
  call_runtime(phase, JS_UNDEFINED);
  has_used_runtime = false;
  make_room_for_runs(JS_GetRuntime(the_context));
  reserve_heap(SPARE_HEAP);
}
