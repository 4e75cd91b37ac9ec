// Installs everything that a step finds on `globalThis`.

import { giveBytesAs } from "./core/values.js";
import { Intl } from "./intl/intl.js";
import { localeMethods } from "./intl/methods.js";
import { Buffer } from "./support/buffer.js";
import { Bun } from "./support/bun.js";
import { Deno } from "./support/deno.js";
import { defineHidden } from "./support/missing.js";
import { process } from "./support/process.js";
import { tools } from "./support/tools.js";
import { AbortController, AbortSignal } from "./web/abort.js";
import { Blob, File } from "./web/blob.js";
import { structuredClone } from "./web/clone.js";
import { CompressionStream, DecompressionStream } from "./web/compression.js";
import { console } from "./web/console.js";
import { Crypto, crypto, CryptoKey, SubtleCrypto } from "./web/crypto.js";
import { TextDecoder, TextEncoder } from "./web/encoding.js";
import { CustomEvent, Event, EventTarget } from "./web/events.js";
import { fetch } from "./web/fetch.js";
import { FormData } from "./web/form-data.js";
import { Headers } from "./web/headers.js";
import { performance } from "./web/performance.js";
import { Request } from "./web/request.js";
import { Response } from "./web/response.js";
import { streamClasses } from "./web/streams.js";
import { TextDecoderStream, TextEncoderStream } from "./web/text-streams.js";
import { timers } from "./web/timers.js";
import { URL, URLSearchParams } from "./web/url.js";
import { WebSocket } from "./web/websocket.js";

defineHidden(globalThis, {
  ...streamClasses,
  ...timers,
  AbortController,
  AbortSignal,
  Blob,
  Buffer,
  Bun,
  CompressionStream,
  console,
  Crypto,
  crypto,
  CryptoKey,
  CustomEvent,
  DecompressionStream,
  Deno,
  Event,
  EventTarget,
  fetch,
  File,
  FormData,
  global: globalThis,
  Headers,
  Intl,
  performance,
  process,
  Request,
  Response,
  self: globalThis,
  structuredClone,
  SubtleCrypto,
  TextDecoder,
  TextDecoderStream,
  TextEncoder,
  TextEncoderStream,
  tools,
  URL,
  URLSearchParams,
  WebSocket,
});

giveBytesAs((bytes) => Buffer.from(bytes.buffer));
for (const [prototype, methods] of localeMethods) defineHidden(prototype, methods);
