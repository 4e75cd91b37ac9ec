// What the runtime uses of the packages that `build/packages.rs` adds to it.

declare module "stepbox:packages/web-streams-polyfill.js" {
  interface Source {
    type?: "bytes";
    autoAllocateChunkSize?: number;
    start?(controller: any): unknown;
    pull?(controller: any): unknown;
    cancel?(reason: any): unknown;
  }

  interface Sink {
    start?(controller: any): unknown;
    write?(chunk: any, controller: any): unknown;
    close?(): unknown;
    abort?(reason: any): unknown;
  }

  interface Transformer {
    transform?(chunk: any, controller: any): unknown;
    flush?(controller: any): unknown;
  }

  interface Strategy {
    highWaterMark?: number;
    size?(chunk: any): number;
  }

  interface Reader {
    readonly closed: Promise<void>;
    read(): Promise<{ value: any; done: boolean }>;
    cancel(reason?: unknown): Promise<void>;
    releaseLock(): void;
  }

  interface Writer {
    readonly closed: Promise<void>;
    readonly ready: Promise<void>;
    write(chunk: unknown): Promise<void>;
    close(): Promise<void>;
    abort(reason?: unknown): Promise<void>;
    releaseLock(): void;
  }

  export class ReadableStream {
    constructor(source?: Source, strategy?: Strategy);
    static from(chunks: Iterable<unknown> | AsyncIterable<unknown>): ReadableStream;
    readonly locked: boolean;
    cancel(reason?: unknown): Promise<void>;
    getReader(): Reader;
    pipeThrough(pair: { readable: ReadableStream; writable: WritableStream }, options?: object): ReadableStream;
    pipeTo(destination: WritableStream, options?: object): Promise<void>;
    tee(): [ReadableStream, ReadableStream];
    values(options?: { preventCancel?: boolean }): AsyncIterableIterator<any>;
    [Symbol.asyncIterator](): AsyncIterableIterator<any>;
  }

  export class WritableStream {
    constructor(sink?: Sink, strategy?: Strategy);
    readonly locked: boolean;
    abort(reason?: unknown): Promise<void>;
    close(): Promise<void>;
    getWriter(): Writer;
  }

  export class TransformStream {
    constructor(transformer?: Transformer, writableStrategy?: Strategy, readableStrategy?: Strategy);
    readonly readable: ReadableStream;
    readonly writable: WritableStream;
  }
}

/** `build/intrinsics.rs` makes this one. */
declare module "stepbox:core/intrinsics.js" {}
