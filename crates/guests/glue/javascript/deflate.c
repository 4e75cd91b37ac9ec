#include "deflate.h"

#include <zlib.h>

typedef struct {
  z_stream stream;
  bool deflates;
} Codec;

static JSClassID codec_class;

// The most that a function has. Missing arguments read as undefined.
enum { PARAMETERS = 5 };
#define FUNCTION(name)                                                                                    \
  static JSValue name(JSContext *context, [[maybe_unused]] JSValueConst self, [[maybe_unused]] int count, \
                      JSValueConst *arguments)

// Runs no code of the step's, which could free a buffer that is in use.
static int to_int(JSValueConst value) {
  if (JS_VALUE_GET_TAG(value) == JS_TAG_INT) return JS_VALUE_GET_INT(value);
  return JS_IsNumber(value) ? (int)(int64_t)JS_VALUE_GET_FLOAT64(value) : 0;
}

static bool borrow(JSContext *context, JSValueConst array, uint8_t **bytes, size_t *length) {
  *bytes = JS_GetUint8Array(context, length, array);
  return *bytes || !JS_HasException(context);
}

static void *allocate(void *runtime, unsigned count, unsigned size) { return js_calloc_rt(runtime, count, size); }

static void release(void *runtime, void *address) { js_free_rt(runtime, address); }

static void free_codec(JSRuntime *runtime, JSValueConst handle) {
  Codec *codec = JS_GetOpaque(handle, codec_class);
  if (!codec) return;
  (codec->deflates ? deflateEnd : inflateEnd)(&codec->stream);
  js_free_rt(runtime, codec);
}

FUNCTION(open_codec) {
  JSValue handle = JS_NewObjectClass(context, codec_class);
  Codec *codec = JS_IsException(handle) ? NULL : js_mallocz(context, sizeof(Codec));
  if (!codec) {
    JS_FreeValue(context, handle);
    return JS_EXCEPTION;
  }
  JS_SetOpaque(handle, codec);
  codec->deflates = JS_ToBool(context, arguments[0]);
  codec->stream = (z_stream){.zalloc = allocate, .zfree = release, .opaque = JS_GetRuntime(context)};
  int window_bits = to_int(arguments[1]);
  int status = codec->deflates ? deflateInit2(&codec->stream, to_int(arguments[2]), Z_DEFLATED, window_bits,
                                              to_int(arguments[3]), to_int(arguments[4]))
                               : inflateInit2(&codec->stream, window_bits);
  if (status == Z_OK) return handle;
  JS_FreeValue(context, handle);
  return JS_ThrowRangeError(context, "zlib refuses these options");
}

FUNCTION(step) {
  Codec *codec = JS_GetOpaque2(context, arguments[0], codec_class);
  uint8_t *input = NULL;
  uint8_t *output = NULL;
  size_t given = 0;
  size_t room = 0;
  if (!codec || !borrow(context, arguments[2], &input, &given) || !borrow(context, arguments[3], &output, &room)) {
    return JS_EXCEPTION;
  }
  z_stream *stream = &codec->stream;
  stream->next_in = input;
  stream->avail_in = given;
  stream->next_out = output;
  stream->avail_out = room;
  int status = (codec->deflates ? deflate : inflate)(stream, to_int(arguments[1]));
  JSValue outcome[] = {JS_NewInt32(context, status), JS_NewUint32(context, given - stream->avail_in),
                       JS_NewUint32(context, room - stream->avail_out),
                       stream->msg ? JS_NewString(context, stream->msg) : JS_UNDEFINED};
  return JS_NewArrayFrom(context, sizeof(outcome) / sizeof(outcome[0]), outcome);
}

FUNCTION(set_dictionary) {
  Codec *codec = JS_GetOpaque2(context, arguments[0], codec_class);
  uint8_t *bytes = NULL;
  size_t length = 0;
  if (!codec || !borrow(context, arguments[1], &bytes, &length)) return JS_EXCEPTION;
  return JS_NewInt32(context,
                     (codec->deflates ? deflateSetDictionary : inflateSetDictionary)(&codec->stream, bytes, length));
}

FUNCTION(reset) {
  Codec *codec = JS_GetOpaque2(context, arguments[0], codec_class);
  if (!codec) return JS_EXCEPTION;
  return JS_NewInt32(context, (codec->deflates ? deflateReset : inflateReset)(&codec->stream));
}

FUNCTION(checksum) {
  uint8_t *bytes = NULL;
  size_t length = 0;
  if (!borrow(context, arguments[0], &bytes, &length)) return JS_EXCEPTION;
  uint32_t before = to_int(arguments[1]);
  return JS_NewUint32(context, length == 0 ? before : crc32_z(before, bytes, length));
}

JSValue new_zlib(JSContext *context) {
  static const JSClassDef CODEC = {.class_name = "Zlib", .finalizer = free_codec};
  static const JSCFunctionListEntry FUNCTIONS[] = {
      JS_CFUNC_DEF("open", PARAMETERS, open_codec),
      JS_CFUNC_DEF("step", PARAMETERS, step),
      JS_CFUNC_DEF("setDictionary", PARAMETERS, set_dictionary),
      JS_CFUNC_DEF("reset", PARAMETERS, reset),
      JS_CFUNC_DEF("crc32", PARAMETERS, checksum),
  };
  JSRuntime *runtime = JS_GetRuntime(context);
  JS_NewClass(runtime, JS_NewClassID(runtime, &codec_class), &CODEC);
  JSValue zlib = JS_NewObject(context);
  JS_SetPropertyFunctionList(context, zlib, FUNCTIONS, sizeof(FUNCTIONS) / sizeof(FUNCTIONS[0]));
  return zlib;
}
