/** The functions that `glue/javascript/main.c` gives to `boot.js`. */
interface Natives {
  /** Calls the host ABI. Returns a number, the length of a reply, or a negated WASI error number. */
  call(op: number, a?: number, b?: number, data?: string | Uint8Array): number;
  /** Calls the host ABI and returns its reply as text, or a negated WASI error number. */
  ask(op: number, a?: number, b?: number, data?: string | Uint8Array): string | number;
  /** Copies the reply of the last `call` into `target`, which must have the reply's length. */
  fill(target: Uint8Array): void;
  /** Sleeps until the timer or request `id` is done, or any if `id` is 0. Returns its id, or 0. */
  wait(id: number): number;
  /** Runs promise jobs until there are none. */
  runJobs(): void;
  /** Evaluates a script whose stack frames are named `fileName`. One that may await gives a promise of `{ value }`. */
  evaluate(source: string, fileName: string, mayAwait?: boolean): any;
  /** Parses the arguments, and passes them through `revive` if their text names bytes. */
  input(revive?: (named: unknown) => unknown): Record<string, any>;
  /** Whether the modules that wait for the run to begin would only declare functions, classes and literals. */
  onlyDeclares(): boolean;
  /**
   * Has the glue call `entry` in the run, with the arguments that are the keys of the JSON object `sample`.
   * It enters the runtime only if more than plain data comes back, or work is left, such as any of `ticks`.
   */
  plan(entry: Function, sample: string, ticks: unknown[]): void;
  /** The JSON of a result, with null for undefined, or `undefined` if it is more than plain data. */
  plainJson(value: unknown): string | undefined;
  /** Lets the next script declare again what earlier ones have declared. */
  loosen(): void;
  /** Throws what nothing can catch. The runtime is then entered once more, to end the run. */
  halt(): never;
  zlib: Zlib;
}

/** zlib's own functions, with its numbers for options, flushes and statuses. A codec is freed with its last reference. */
interface Zlib {
  /** `deflateInit2` or `inflateInit2`. */
  open(deflates: boolean, windowBits: number, level?: number, memLevel?: number, strategy?: number): object;
  /** `deflate` or `inflate`. */
  step(
    codec: object,
    flush: number,
    input: Uint8Array,
    output: Uint8Array,
  ): [status: number, read: number, written: number, message: string | undefined];
  setDictionary(codec: object, dictionary: Uint8Array): number;
  reset(codec: object): number;
  crc32(data: Uint8Array, before: number): number;
}

type Boot = (
  call: Natives["call"],
  ask: Natives["ask"],
  fill: Natives["fill"],
  wait: Natives["wait"],
  runJobs: Natives["runJobs"],
  evaluate: Natives["evaluate"],
  input: Natives["input"],
  onlyDeclares: Natives["onlyDeclares"],
  plan: Natives["plan"],
  plainJson: Natives["plainJson"],
  loosen: Natives["loosen"],
  halt: Natives["halt"],
  register: (
    enter: (phase: number, value?: unknown) => void,
    trackRejection: (promise: Promise<unknown>, reason: unknown, handled: number) => void,
  ) => void,
  zlib: Zlib,
) => void;

/** Exists only while the runtime loads. */
declare var __natives: Natives | undefined;

declare module "stepbox:core/main.js" {
  export const enter: (phase: number, value?: unknown) => void;
  export const trackRejection: (promise: Promise<unknown>, reason: unknown, handled: number) => void;
}
