// What the runtime uses of just-bash, which is not there when types are checked.

declare namespace Shell {
  /** A node of the syntax tree. */
  type Node = Record<string, any>;
  /** The interpreter's own class, which the package does not export. */
  type Interpreter = Record<string, any>;

  type Signal = import("../web/abort.js").AbortSignal;

  /** Bytes are held in strings, one in each character. */
  interface Result {
    stdout: string;
    stderr: string;
    exitCode: number;
    stdoutKind?: "text" | "bytes";
    stdoutEncoding?: "binary";
  }

  interface Context {
    fs: typeof import("./files.js").files;
    cwd: string;
    env: Map<string, string>;
    exportedEnv: Record<string, string>;
    exec(code: string, options: object): Promise<Result>;
    stdin: string;
    signal?: Signal;
  }

  type Program = (args: string[], context: Context) => Promise<Result>;
  /** Takes the place of one of just-bash's programs, which it may call. */
  type Wrapper = (args: string[], context: Context, original: Program) => Promise<Result>;

  interface Script {
    path: string;
    source: string;
    parameters: string[];
  }
}
