//! Starts a server as a child process that does not outlive us.

use std::ffi::OsString;
use std::path::Path;
use std::process::Stdio;

use rmcp::transport::TokioChildProcess;
use tokio::io::AsyncWriteExt;
use tokio::process::{Child, Command};

use super::config::Program;

/// What the official SDKs pass on.
const INHERITED_VARIABLES: [&str; 6] = ["HOME", "LOGNAME", "PATH", "SHELL", "TERM", "USER"];

/// A line kills the group at once. The end of input first gives the server time to end by itself.
const WATCHDOG_SCRIPT: &str = "trap '' TERM; read -r line || { sleep 2; kill -s TERM 0; sleep 2; }; kill -s KILL 0";

/// A shell that leads the server's process group, and ends that group when its pipe from us closes.
///
/// No destructor runs when we are killed, a hung server does not notice that its input has closed, and a
/// parent-death signal would miss the real server behind a launcher such as `npx`.
pub(super) struct Watchdog(Child);

impl Watchdog {
    /// `None` on a system without a shell.
    fn start() -> Option<Self> {
        let mut shell = Command::new("/bin/sh");
        shell.args(["-c", WATCHDOG_SCRIPT]).env_clear().envs(inherited_variables()).process_group(0);
        shell.stdin(Stdio::piped()).stdout(Stdio::null()).stderr(Stdio::null()).spawn().ok().map(Self)
    }

    fn process_group(&self) -> Option<i32> {
        self.0.id()?.try_into().ok()
    }

    pub(super) async fn kill_group(mut self) {
        // Both fail only if the group has ended already.
        if let Some(input) = &mut self.0.stdin {
            let _ = input.write_all(b"\n").await;
        }
        let _ = self.0.wait().await;
    }
}

/// The child gets pipes for its input and output, and shares our standard error.
pub(super) fn spawn(
    program: &Program,
    max_message_bytes: usize,
) -> Result<(TokioChildProcess, Option<Watchdog>), String> {
    let mut command = Command::new(&program.command);
    command.args(&program.args).env_clear().envs(inherited_variables()).envs(program.env.iter().cloned());
    if let Some(cwd) = &program.cwd {
        // Spawning would report this as a missing command.
        if !Path::new(cwd).is_dir() {
            return Err(format!("its `cwd`, {cwd}, is not a folder"));
        }
        command.current_dir(cwd);
    }
    let watchdog = Watchdog::start();
    let group = watchdog.as_ref().and_then(Watchdog::process_group);
    if let Some(group) = group {
        command.process_group(group);
    }
    let builder = TokioChildProcess::builder(command).max_line_length(max_message_bytes);
    match builder.process_tree_cleanup(group.is_none()).spawn() {
        Ok((transport, _)) => Ok((transport, watchdog)),
        Err(error) => Err(format!("cannot run `{}`: {error}", program.command)),
    }
}

fn inherited_variables() -> impl Iterator<Item = (&'static str, OsString)> {
    let set = INHERITED_VARIABLES.into_iter().filter_map(|name| Some((name, std::env::var_os(name)?)));
    // Such a value is an exported shell function.
    set.filter(|(_, value)| !value.as_encoded_bytes().starts_with(b"()"))
}
