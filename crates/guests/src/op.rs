//! The operations of the host ABI. `glue/abi.h` describes how they are called.

macro_rules! operations {
    ($($(#[$doc:meta])* $variant:ident = $name:literal,)*) => {
        /// One immediate operation of the host ABI. `a`, `b` and `data` are the parameters of `call`.
        #[derive(Clone, Copy, Debug, PartialEq, Eq)]
        pub enum Op {
            $($(#[$doc])* $variant,)*
        }

        impl Op {
            /// Every operation with its name, in the order of their numbers.
            pub const ALL: &[(Op, &str)] = &[$((Op::$variant, $name),)*];
        }
    };
}

operations! {
    /// The number of the operation named `data`. Runtimes learn all other numbers this way.
    Lookup = "lookup",
    /// Replies with the input of the current phase.
    Input = "input",
    /// Replies with the input of a run, which is an object, or else with the array of constants of its encoding.
    Arguments = "arguments",
    /// Replies with the instructions of that encoding.
    Instructions = "instructions",
    /// Delivers the phase's result: JSON text when running.
    Succeed = "succeed",
    /// Reports a failure: `{kind, name, message, stack, extra}`.
    Fail = "fail",
    /// Adds the warning `data` to the record.
    Warn = "warn",
    /// Ends the sandbox at once with the exit code `a`.
    Exit = "exit",
    /// Ends the sandbox at once, with `data` as the message of its error.
    Abort = "abort",
    /// Nanoseconds on the wall clock (`a` = 0) or since the run or its session began (`a` = 1).
    Clock = "clock",
    /// Replies with `a` random bytes.
    Random = "random",
    /// Replies with the environment as a JSON object.
    Environment = "environment",
    /// How many calls so far have read or changed something that differs from run to run.
    AmbientUses = "ambient_uses",
    /// Replies with the module that `data`, `referrer NUL specifier`, names.
    Resolve = "resolve",
    /// Replies with the code of the module `data`: JavaScript source or Python bytecode.
    Module = "module",
    /// Makes the JavaScript modules that are loaded from now on wait for the run to begin.
    DeferModules = "defer_modules",
    /// Keeps `data` as the second operand of the next operation that takes one.
    Attach = "attach",
    /// Replies to the JSON query `data` at once. Queries are pure: they reach nothing outside.
    /// If one is refused, `answer` replies with the reason.
    Query = "query",
    /// Starts a timer of `a` nanoseconds and returns its id.
    Timer = "timer",
    /// Starts the JSON request `data`, with the attachment as its body, and returns its id.
    Start = "start",
    /// Abandons the timer or request `a`.
    Cancel = "cancel",
    /// Replies with the JSON answer to the request that `wait` returned last.
    Answer = "answer",
    /// Replies with the body of that answer.
    AnswerBody = "answer_body",
    /// Opens the path `data` with the WASI libc flags `a`, relative to the directory `b`.
    Open = "open",
    /// Closes the file `a`.
    Close = "close",
    /// Opens the file `a` again under another number. The two share their position.
    Duplicate = "duplicate",
    /// Replies with up to `b` bytes of the file `a`.
    Read = "read",
    /// Writes `data` to the file `a`. Files 1 and 2 are the logs.
    Write = "write",
    /// Moves the file in the low half of `a` to the offset `b`; the high half is `whence`.
    Seek = "seek",
    /// Sets the length of the file `a` to `b`.
    Truncate = "truncate",
    /// Replies with a WASI libc `struct stat` for the path `data`, following links if `a` is 1.
    Stat = "stat",
    /// Replies with a `struct stat` for the file `a`.
    FileStat = "file_stat",
    /// Replies with the next `struct dirent` of the directory `a`, or nothing at its end.
    ReadDirectory = "read_directory",
    /// Replies with the target of the link `data`.
    ReadLink = "read_link",
    /// Creates the directory `data`.
    MakeDirectory = "make_directory",
    /// Removes the file `data`, or the empty directory if `a` is not 0.
    Remove = "remove",
    /// Moves the attached path, relative to the directory `a`, to the path `data`.
    Rename = "rename",
    /// Makes `data` the working directory.
    ChangeDirectory = "change_directory",
    /// Replies with the working directory.
    WorkingDirectory = "working_directory",
    /// Replies with the code of a session's turn, as JSON.
    Cell = "cell",
    /// How many files are open for writing.
    OpenForWriting = "open_for_writing",
}

impl Op {
    /// The operation that a guest calls by this number.
    pub fn from_number(number: u32) -> Option<Self> {
        Self::ALL.get(number as usize).map(|(op, _)| *op)
    }

    /// The operation that guests know by this name.
    pub fn from_name(name: &str) -> Option<Self> {
        Self::ALL.iter().find(|(_, known)| *known == name).map(|(op, _)| *op)
    }
}
