/// <reference types="node" />
/// <reference lib="esnext.disposable" />

// ---- The sandbox

/**
 * Runs code under one set of limits, grants and tools. It grants nothing by default.
 * Every run gets a fresh WebAssembly instance, on another thread.
 */
export class Sandbox implements AsyncDisposable {
  /** Checks the names and types of the options. The first use checks their values, and reads the workspace. */
  constructor(options?: SandboxOptions);
  /** Does the work of the first use now. The warnings are those about the servers of `toolsFrom`. */
  ready(): Promise<{ warnings: string[] }>;
  /**
   * Runs `code`, which defines `main` or is a snippet whose last expression is the result.
   * A failure of the code is in the record, and {@link RunRecord.unwrap} throws it.
   */
  run<Result = any>(code: Code, args?: Args, options?: RunOptions): Promise<RunRecord<Result>>;
  /** Compiles `code` and imports its libraries once, for many runs. It rejects if that fails. */
  prepare(code: Code, options?: PrepareOptions): Promise<Target>;
  /** The workspace's script or flow at `path`, such as `f/crm/quote`. */
  load(path: string, options?: LoadOptions): Promise<Target>;
  /** The run with this {@link RunRecord.runId}. It carries on with this sandbox's tools and callbacks. */
  storedRun(runId: string): Promise<StoredRun>;
  /** A new session, whose turns have these options. */
  session(options?: SessionOptions): Session;
  /** A session from what {@link Session.save} gave. Its grants are this sandbox's, with `options` on top. */
  restore(saved: Bytes, options?: Options & Abortable): Promise<Session>;
  /** The tool `run_code`, with which a model runs its own code here. */
  asTool(options?: ModelToolOptions): Promise<CodeTool>;
  /** Disconnects from the servers of `toolsFrom`. A sandbox without them needs no closing. */
  close(): Promise<void>;
  [Symbol.asyncDispose](): Promise<void>;
}

export type SessionLanguage = "javascript" | "typescript" | "python";
export type Language = SessionLanguage | "bash" | "postgresql" | "component";
export type Bytes = Uint8Array | ArrayBuffer;
/** Source text, or the bytes of a component. */
export type Code = string | Bytes;
/** Arguments by name: JSON values, bytes, dates, maps, sets and bigints. */
export type Args = object | null;

/** A script or a flow that is ready to run. */
export interface Target {
  /** The JSON Schema of its arguments. */
  readonly schema: ObjectSchema;
  /** Runs it once. A flow takes no `files`. */
  run<Result = any>(args?: Args, options?: TurnOptions): Promise<RunRecord<Result>>;
  /** Runs one step of this flow alone, as a test. `args` go straight to the step. */
  runStep<Result = any>(stepId: string, args?: Args, options?: StepOptions): Promise<RunRecord<Result>>;
  /**
   * Runs it once for each row of the file `input`, and writes each row's outcome to the file `output`.
   * Rows that fail are counted, and do not reject.
   */
  batch(input: string | URL, output: string | URL, options?: BatchOptions): Promise<BatchSummary>;
  /** It as a tool for a model. Prepared code needs a `name`. */
  asTool(options?: ModelToolOptions): Promise<ModelTool>;
}

/** An interpreter whose variables, imports and files last from turn to turn. Its methods take effect in order. */
export interface Session extends Disposable, AsyncDisposable {
  readonly language: SessionLanguage;
  /** The record of the latest turn, if a signal cancelled it after it began. It lists the calls that happened. */
  readonly cancelledTurn: RunRecord | null;
  /** Runs one turn. One that throws keeps its changes. One that meets a limit or is cancelled is undone. */
  run<Result = any>(code: string, args?: Args, options?: TurnOptions): Promise<RunRecord<Result>>;
  /** An independent copy. */
  fork(): Promise<Session>;
  /** Its state, for {@link Sandbox.restore} in any process. The bytes reveal all that the code has seen. */
  save(): Promise<Buffer>;
  /** Frees it, after the turns that were asked for before. */
  close(): Promise<void>;
}

/** A run in the store, which any process can carry on. */
export interface StoredRun {
  /** Its full name in the store. */
  readonly runId: string;
  /** How it stands now. */
  record(): Promise<RunRecord>;
  /** What it waits for. */
  interactions(): Promise<Interaction[]>;
  /** Answers the interaction with this `id`, and carries the run on. */
  answer(interaction: string, value?: unknown, options?: AnswerOptions): Promise<RunRecord>;
  /** Carries the run on, as far as it can go now. `fromFailed` starts a new one from its finished steps. */
  resume(options?: Abortable & { fromFailed?: boolean }): Promise<RunRecord>;
  /** Ends the run as cancelled. */
  cancel(): Promise<RunRecord>;
}

export interface Interaction {
  id: string;
  kind: "approval" | "sleep" | "retry";
  stepId: string;
  address: string;
  /** It comes from the flow or its step, so treat it as data. */
  prompt: string;
  /** The JSON Schema of an answer, or `null` if any will do. */
  schema: JsonSchema | null;
  /** The result of the step that asks. */
  context: any;
  /** How many approvals it takes. */
  required: number;
  received: number;
  /** When an approval expires or a sleep ends, in RFC 3339 form. */
  dueAt: string;
}

// ---- Options

/** A count or a number of bytes, or text such as `"5e6"` and `"64MiB"`. */
export type Amount = number | bigint | string;
/** Milliseconds, or text such as `"200ms"` and `"2m 30s"`. */
export type Duration = number | string;

/** What a sandbox takes for all runs. Each that a run or a session is given replaces the sandbox's. */
export interface Options {
  fuel?: Amount;
  timeout?: Duration;
  memory?: Amount;
  maxArgs?: Amount;
  maxResult?: Amount;
  maxLogs?: Amount;
  maxCalls?: Amount;
  maxBody?: Amount;
  maxTraffic?: Amount;
  /** What the working folder may hold, with the files that go in and come out. */
  maxTmp?: Amount;
  maxWrites?: Amount;

  /** Hosts whose public addresses may be called. */
  allowNet?: readonly string[];
  /** Loopback or private addresses that may be called, each with its port. */
  allowPrivate?: readonly string[];
  /** Hosts to which sockets may be opened, each with its port. A private one needs `allowPrivate` too. */
  allowTcp?: readonly string[];
  /** What backs the Windmill client's S3 calls: a folder, or `s3://BUCKET/PREFIX`. */
  s3?: string | null;
  /** What the links of `getResumeUrls` are made from, with `{run}`, `{interaction}` and `{action}` in it. */
  resumeUrl?: string | null;
  /** Globs of the variables, secrets and resources that may be read. */
  allowVar?: readonly string[];
  /** Each as `HOST_DIR:GUEST_DIR[:rw]`. */
  mounts?: readonly string[];
  env?: Record<string, string>;
  /** The PEM text of a private CA. */
  extraCertificates?: string | null;

  variables?: Record<string, string>;
  secrets?: Record<string, string | Secret>;
  resources?: Record<string, unknown>;
  /** Resolves references such as `$var:` in the arguments. It never applies to a model's calls. */
  trustedArgs?: boolean;
  /** Makes all randomness repeat. */
  seed?: number | bigint | null;
  /** Where the clock starts. */
  now?: Date | null;
  /** When the functions of a script are compiled to Wasm. */
  compile?: "auto" | "never" | "always";

  /** Functions that the code calls as `await tools.name({ … })`. They run with your program's rights. */
  tools?: Record<string, Tool<any> | ToolFunction>;
  /** Is asked before each run and each tool call. */
  approve?: ((question: Question, context: CallContext) => Decision | PromiseLike<Decision>) | null;
  /** The milliseconds after which silence denies. The default is 5 minutes. */
  approvalTimeout?: number;
  /** Gets the events in order. A promise that it returns is awaited before the next, and before the run resolves. */
  onEvent?: ((event: RunEvent) => unknown) | null;

  /** Stores the run, so that a flow can wait and be resumed. */
  store?: boolean;
  /** Fails a flow whose expression reads something that is not there. */
  strict?: boolean;
  /** Sends the arguments through the flow's preprocessor. */
  triggered?: boolean;
  /** Makes it a test run, as `stubs`, `answers` and `skipWaits` do. */
  test?: boolean;
  stubs?: Record<string, object>;
  /** The answers to approvals, by the id of the step that asks. */
  answers?: Record<string, unknown>;
  skipWaits?: boolean;
}

/** A secret that is bound to `hosts`: steps hold a placeholder, which becomes the value in requests to them. */
export interface Secret {
  value: string;
  hosts: readonly string[];
}

export interface SandboxOptions extends Options {
  /** The root folder of the scripts and flows that `load` reads and that code can import. */
  workspace?: string | URL;
  /** An environment of that workspace's `stepbox.toml`, whose grants then apply. */
  environment?: string;
  /** Folders of Python packages, or `node_modules` folders. */
  packages?: readonly (string | URL)[];
  /** MCP servers whose tools the code can call: their configuration, or the path of a JSON file with it. */
  toolsFrom?: string | URL | { mcpServers: Record<string, object> };
  /** Sandboxes of one process with the same settings share an executor. */
  executor?: ExecutorSettings;
}

export interface ExecutorSettings {
  /** How many runs can be under way at once. */
  slots?: number;
  queueTimeout?: Duration;
  totalMemory?: Amount;
  cacheDir?: string | URL;
  cacheSize?: Amount;
  stateDir?: string | URL;
  maxSessions?: number;
  /** What all sessions may hold together. */
  sessionMemory?: Amount;
  sessionIdleTimeout?: Duration;
}

export interface Abortable {
  /** Stops the work, whose promise then rejects with the signal's reason. */
  signal?: AbortSignal;
}

export interface PrepareOptions extends Abortable {
  /** The default is `javascript`. */
  language?: Language;
  /** The function to call in place of `main`. */
  entrypoint?: string;
}

export interface TurnOptions extends Options, Abortable {
  /** Files for the working folder, by name: text, bytes, or a file of the host. */
  files?: Record<string, string | Bytes | { path: string | URL }>;
}

export interface RunOptions extends TurnOptions, PrepareOptions {}

export interface SessionOptions extends Options {
  /** The default is `javascript`. */
  language?: SessionLanguage;
}

export interface LoadOptions extends Abortable {
  /** With `false` it is an outsider's, and reads no variable unless `allowVar` names it. */
  trusted?: boolean;
}

/** The state on which a step's input transforms are evaluated. */
export interface StepOptions extends Options, Abortable {
  /** The stored run to take the state from. */
  fromRun?: string;
  iterations?: readonly number[];
  flowInput?: object;
  results?: Record<string, unknown>;
  resume?: unknown;
  error?: object;
  /** Replaces the step's code. */
  source?: string;
  /** Pass `false` for a `source` that a model wrote. */
  trustedSource?: boolean;
  /** Sets inputs to static values. */
  inputs?: Record<string, unknown>;
}

export interface AnswerOptions extends Abortable {
  /** Who answers. Only a test run needs none. */
  approver?: string;
  deny?: boolean;
}

// ---- Batches

/** Limits, grants and tools hold for each row. After an abort, the same call with `resume` finishes the batch. */
export interface BatchOptions extends Options, Abortable {
  /** The sheet of an Excel input. */
  sheet?: string;
  /** The parameter for each column whose name does not fit one. */
  map?: Record<string, string>;
  /** That of a text input, such as `windows-1252`. */
  encoding?: string;
  /** Numbers are written as `2,5`. */
  decimalComma?: boolean;
  /** Numbers are written as `2.5`. */
  decimalPoint?: boolean;
  /** `dmy`, `mdy`, `excel` for serial numbers, or a strftime pattern such as `%d %b %Y`. */
  dateFormat?: string;
  /** Stops after this many rows of the input. */
  limit?: number;

  /** Arguments for every row. With `trustedArgs` their references resolve, which those in rows never do. */
  args?: Args;
  /** How many rows run at once: one for each core by default, and never more than the executor's `slots`. */
  jobs?: number;
  /** More attempts for a row whose failure can pass, up to 100. */
  retries?: number;
  /** How many attempts may start in a second. */
  rate?: number;
  /** Goes on even if the first rows all fail for one reason of set-up. */
  keepGoing?: boolean;
  /** Runs only this step of the flow, with each row as its arguments. */
  step?: string;
  /** For `step`, fields of the flow's input. */
  flowInput?: object;
  /** For `step`, the results of earlier steps by id. */
  results?: Record<string, unknown>;

  /** Columns or keys to copy from each row to the output. */
  keep?: readonly string[];
  /** Adds what each row printed to the output. */
  logs?: boolean;
  /** Goes on where an earlier batch into the same output stopped. */
  resume?: boolean;
  /** With `resume`, runs the rows that failed again. */
  retryFailed?: boolean;
  /** Overwrites an output that exists. */
  force?: boolean;
}

/** How a batch went. The outcome of each row is in the output file. */
export interface BatchSummary {
  rows: number;
  ok: number;
  failed: number;
  /** How many rows failed, by the kind of their error. */
  errors: Partial<Record<ErrorKind, number>>;
  /** How many of the rows were in the output already. */
  resumed: number;
  retries: number;
  rowsPerS: number;
  /** With `p90Us` and `p99Us`, the percentiles of a row's time in the sandbox. */
  p50Us: number;
  p90Us: number;
  p99Us: number;
  fuel: number;
  /** What looks wrong but failed no row, such as a column that no parameter takes. */
  notes: string[];
  /** The fault of set-up that stopped the batch early, as an error that has not been thrown. */
  stopped: StepboxError | null;
}

// ---- Host tools, approvals and events

export interface JsonSchema {
  [keyword: string]: any;
}

export interface ObjectSchema extends JsonSchema {
  type: "object";
  properties?: Record<string, JsonSchema>;
  required?: string[];
}

/** A schema of a library that implements Standard Schema and Standard JSON Schema, such as zod 4. */
export interface StandardSchema<Output = unknown> {
  readonly "~standard": {
    readonly version: 1;
    readonly vendor: string;
    readonly validate: (value: unknown) => StandardResult<Output> | Promise<StandardResult<Output>>;
    readonly jsonSchema: Record<
      "input" | "output",
      (options: { target: string; libraryOptions?: Record<string, unknown> }) => Record<string, unknown>
    >;
  };
}

export type StandardResult<Output> =
  | { readonly value: Output; readonly issues?: undefined }
  | { readonly issues: readonly StandardIssue[] };

export interface StandardIssue {
  readonly message: string;
  readonly path?: readonly (PropertyKey | { readonly key: PropertyKey })[] | undefined;
}

export interface CallContext {
  /** Aborts when the run or the whole batch ends, for whatever reason. */
  signal: AbortSignal;
}

/** What it returns or resolves to is the call's result. What it throws reaches the code as a `ToolError`. */
export type ToolFunction<Input = any> = (args: Input, context: CallContext) => unknown;

export interface Tool<Input = any> {
  description?: string;
  /** Arguments that do not fit it never reach `execute`. The default takes any object. */
  inputSchema?: StandardSchema<Input> | (JsonSchema & { "~standard"?: undefined });
  /** It is shown to models, and not checked. */
  outputSchema?: StandardSchema | JsonSchema;
  execute: ToolFunction<Input>;
}

/** Gives `definition` back. It lets TypeScript infer the arguments of `execute` from `inputSchema`. */
export function tool<Input = any>(definition: Tool<Input>): Tool<Input>;

/** Something that is about to run. It comes from a step or a model, so treat it as data. */
export interface Question {
  kind: "step" | "tool";
  name: string;
  args: Record<string, any>;
  /** The source of a step that is not one of the workspace's own. */
  code: string | null;
}

/** `true` approves, and `{ args }` approves with those instead. All else denies, a string with that reason. */
export type Decision = boolean | string | { args: object } | null | undefined;

export type RunEvent =
  | { event: "log"; step: string | null; text: string }
  | { event: "stored"; runId: string }
  | { event: "step_ended"; step: StepRecord }
  | { event: "progress"; step: string | null; percent: number }
  | { event: "early_return"; result: any }
  | { event: "agent_text"; step: string; text: string }
  | { event: "tool_started"; step: string; id: string; name: string; args: string }
  | { event: "tool_finished"; step: string; id: string; name: string; result: string; failed: boolean };

// ---- Tools for a model

export interface ModelToolOptions extends Options {
  name?: string;
  description?: string;
}

export interface ModelTool {
  /** What the model calls it. */
  readonly name: string;
  readonly description: string;
  readonly inputSchema: ObjectSchema;
  /** An entry for `tools` in Anthropic's messages. */
  anthropic(): AnthropicTool;
  /** An entry for `tools` in OpenAI's chat completions. */
  openai(): OpenAiChatTool;
  /** An entry for `tools` in OpenAI's responses. */
  openaiResponses(): OpenAiResponsesTool;
  /** A value for `tools` in Vercel's AI SDK, which runs the calls itself. */
  aiSdk(): AiSdkTool;
  /** Runs the model's call, given as JSON text or a value. Gives the text to send back, also for its mistakes. */
  call(input: unknown, options?: Abortable): Promise<string>;
  /** As `call`, but gives the record, which has the files. */
  run(input: unknown, options?: Abortable): Promise<RunRecord>;
}

/** It owns the sessions that the model names, so make one for each conversation. */
export interface CodeTool extends ModelTool, AsyncDisposable {
  endSession(name: string): Promise<void>;
  endSessions(): Promise<void>;
}

export interface AnthropicTool {
  name: string;
  description: string;
  input_schema: ObjectSchema;
}

export interface OpenAiChatTool {
  type: "function";
  function: { name: string; description: string; parameters: ObjectSchema };
}

export interface OpenAiResponsesTool {
  type: "function";
  name: string;
  description: string;
  parameters: ObjectSchema;
  strict: false;
}

export interface AiSdkTool {
  description: string;
  inputSchema: StandardSchema<any>;
  execute: (input: any, options?: { abortSignal?: AbortSignal }) => Promise<string>;
}

// ---- Records

export type Status = "ok" | "failed" | "skipped" | "waiting";
export type Mode = "real" | "stubbed" | "replayed" | "cached" | "imported" | "taken_over";

/** The account of one run or turn. In its values, an integer from 2**53 on is a bigint. */
export interface RunRecord<Result = any> {
  readonly status: Status;
  /** Bytes in it are buffers. */
  readonly result: Result | null;
  /** Why it failed, as an error that has not been thrown. */
  readonly error: StepboxError | null;
  readonly logs: string;
  readonly logsTruncated: boolean;
  readonly warnings: Warning[];
  readonly usage: Usage;
  /** What it made or changed in the working folder. */
  readonly files: OutputFile[];
  readonly calls: Call[];
  readonly callsTruncated: boolean;
  readonly steps: StepRecord[];
  readonly stepsTruncated: boolean;
  /** The arguments of a step that was run alone. */
  readonly arguments: Argument[];
  /** It was a test run. */
  readonly test: boolean;
  /** It was a turn whose changes were undone. */
  readonly undone: boolean;
  readonly runId: string | null;
  /** The result. It throws the error of a failed run, and {@link WaitingError} for a flow that waits. */
  unwrap(): Result;
  /** The content of one of `files`. */
  file(path: string): Buffer;
  /** What `stepbox run --json` prints. */
  toJsonText(): string;
  /** The outcome as text for a model: cut to size, with what the step wrote labelled as data. */
  toModelText(): string;
}

export interface OutputFile {
  /** Relative to the working folder. */
  path: string;
  size: number;
  mediaType: string;
}

export interface Usage {
  fuel: number;
  peakMemoryBytes: number;
  durationUs: number;
  queuedUs: number;
}

export interface Warning {
  message: string;
  stepId: string | null;
  expression: string | null;
}

export interface Call {
  /** Such as `http` or `tool`. */
  kind: string;
  name: string;
  args: any;
  mode: Mode;
  status: Status;
  result: any;
  error: StepboxError | null;
  startedAtUs: number;
  durationUs: number;
  /** The address of the step that made it, in a flow. */
  step?: string;
}

export interface StepRecord {
  id: string;
  /** Where it ran, such as `each[3]/b`. */
  address: string;
  type: string;
  status: Status;
  args: any;
  result: any;
  error: StepboxError | null;
  mode: Mode;
  attempts: number;
  branch?: number;
  logs: string;
  usage: Usage;
  startedAtUs: number;
  durationUs: number;
}

export interface Argument {
  name: string;
  value: any;
  /** Where that came from, in words. */
  source: string;
}

// ---- Errors

export type ErrorKind =
  | "exception"
  | "syntax"
  | "fuel"
  | "timeout"
  | "memory"
  | "stack"
  | "result_size"
  | "bad_result"
  | "bad_args"
  | "denied"
  | "unsupported"
  | "cancelled"
  | "busy"
  | "flow"
  | "host"
  | "waiting";

/** What would mend an error, such as `{ action: "allow_net", host: "example.com" }`. */
export interface Fix {
  action: string;
  limit?: string;
  host?: string;
  path?: string;
  needs?: unknown[];
}

/** The base of all of these. Its `name` is the class of the step's own exception, or a name for the kind. */
export class StepboxError extends Error {
  constructor(message: string, options?: { cause?: unknown });
  readonly kind: ErrorKind;
  /** The stack inside the sandbox. */
  readonly stepStack: string | null;
  readonly stepId: string | null;
  /** Further properties of the step's own exception. */
  readonly extra: Record<string, unknown> | null;
  readonly fix: Fix | null;
  /** The run that ended so, if one began. */
  readonly record: RunRecord | null;
}

/** The step threw, trapped or exited with a failure. */
export class StepError extends StepboxError {
  readonly kind: "exception";
}

/** The source cannot be parsed. */
export class StepSyntaxError extends StepboxError {
  readonly kind: "syntax";
}

/** The step used all of its fuel. */
export class FuelError extends StepboxError {
  readonly kind: "fuel";
}

/** The step ran past its deadline. */
export class StepTimeoutError extends StepboxError {
  readonly kind: "timeout";
}

/** The step needed more memory than it may have. */
export class StepMemoryError extends StepboxError {
  readonly kind: "memory";
}

/** The step recursed too deeply. */
export class StackError extends StepboxError {
  readonly kind: "stack";
}

/** The result is larger than allowed. */
export class ResultSizeError extends StepboxError {
  readonly kind: "result_size";
}

/** The result cannot be written as JSON. */
export class BadResultError extends StepboxError {
  readonly kind: "bad_result";
}

/** The arguments do not fit the step, or an option, a path or an answer is wrong. */
export class BadArgsError extends StepboxError {
  readonly kind: "bad_args";
}

/** The step reached for something that was not granted, or was not approved. */
export class DeniedError extends StepboxError {
  readonly kind: "denied";
}

/** The step needs a language or feature that stepbox does not have. */
export class UnsupportedError extends StepboxError {
  readonly kind: "unsupported";
}

/** A stored run, a turn or a call was cancelled. */
export class RunCancelledError extends StepboxError {
  readonly kind: "cancelled";
}

/** There was no room for another run or session. */
export class BusyError extends StepboxError {
  readonly kind: "busy";
}

/** The flow itself failed: an early stop, a refused approval or a strict check. */
export class FlowError extends StepboxError {
  readonly kind: "flow";
}

/** A fault of stepbox or of the machine, not of the step. */
export class HostError extends StepboxError {
  readonly kind: "host";
}

/** `unwrap` was called on a run that waits, and so has no result yet. */
export class WaitingError extends StepboxError {
  readonly kind: "waiting";
}
