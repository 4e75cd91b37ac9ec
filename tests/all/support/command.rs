use std::io::Write;
use std::path::Path;
use std::process::{Command, Stdio};

use serde_json::Value;

#[derive(Debug)]
pub(crate) struct Output {
    pub(crate) code: i32,
    pub(crate) stdout: String,
    pub(crate) stderr: String,
}

/// Runs the command in `folder`, which also holds its store.
pub(crate) fn stepbox(folder: impl AsRef<Path>, args: &[&str]) -> Output {
    Output::of(Output::command(&folder).args(args), b"")
}

impl Output {
    pub(crate) fn command(folder: impl AsRef<Path>) -> Command {
        let mut command = Command::new(env!("CARGO_BIN_EXE_stepbox"));
        command.current_dir(&folder).env_clear().env("STEPBOX_CACHE_DIR", super::cache_dir());
        command.env("STEPBOX_STATE_DIR", folder.as_ref().join(".state"));
        command
    }

    pub(crate) fn of(command: &mut Command, stdin: &[u8]) -> Self {
        let mut child = command.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::piped()).spawn().unwrap();
        child.stdin.take().unwrap().write_all(stdin).unwrap();
        let output = child.wait_with_output().unwrap();
        let text = |bytes| String::from_utf8(bytes).unwrap();
        Self { code: output.status.code().unwrap_or(-1), stdout: text(output.stdout), stderr: text(output.stderr) }
    }

    #[track_caller]
    pub(crate) fn json(&self, code: i32) -> Value {
        assert_eq!(self.code, code, "{self:#?}");
        serde_json::from_str(&self.stdout).unwrap_or_else(|_| panic!("{self:#?}"))
    }

    #[track_caller]
    pub(crate) fn complains(&self, code: i32, words: &str) {
        assert!(self.code == code && self.stderr.contains(words), "expected exit {code} and {words:?}: {self:#?}");
    }
}
