//! The flags of the approval gate, and its prompt in a terminal.

use std::fs::File;
use std::io::{self, Read, Write};
use std::os::unix::fs::OpenOptionsExt;
use std::time::Duration;

use anyhow::Result;
use clap::Args;
use stepbox::{Decision, Gate, Question};
use tokio::sync::Mutex;

use crate::output::{inert, plain};

const TERMINAL: &str = "/dev/tty";
const KEYBOARD_POLL: Duration = Duration::from_millis(30);

#[derive(Args, Clone)]
#[command(next_help_heading = "Approval gate")]
pub(crate) struct GateFlags {
    /// Ask before a run or tool call whose name matches, such as '*', 'tool:*' or 'step:f/crm/*'
    #[arg(long, value_name = "GLOB")]
    ask: Vec<String>,
    /// Refuse a run or tool call whose name matches
    #[arg(long, value_name = "GLOB")]
    refuse: Vec<String>,
    /// How long to wait for an answer before refusing
    #[arg(long, default_value = "5m", value_name = "DURATION", value_parser = stepbox_policy::parse_duration)]
    pub(crate) ask_timeout: Duration,
}

impl GateFlags {
    /// A gate with nobody to ask yet, if there are any rules.
    pub(crate) fn gate(&self) -> Result<Option<Gate>> {
        if self.ask.is_empty() && self.refuse.is_empty() {
            return Ok(None);
        }
        Ok(Some(Gate::from_globs(&self.ask, &self.refuse).map_err(plain)?.waiting(self.ask_timeout)))
    }

    pub(crate) fn in_terminal(&self) -> Result<Option<Gate>> {
        Ok(self.gate()?.map(|gate| gate.asking(prompt)))
    }
}

/// The next line, if one has been typed.
fn typed(keyboard: &mut File) -> io::Result<Option<String>> {
    let mut line = vec![0; 64 << 10];
    match keyboard.read(&mut line) {
        Err(error) if error.kind() == io::ErrorKind::WouldBlock => Ok(None),
        Ok(0) => Err(io::ErrorKind::UnexpectedEof.into()),
        length => Ok(Some(String::from_utf8_lossy(&line[..length?]).trim().to_owned())),
    }
}

/// Standard input may hold arguments, so the question goes to the terminal itself. Reading does
/// not block, so that a question that has timed out cannot take the answer to the next one.
async fn prompt(question: Question) -> Option<Decision> {
    static ONE_AT_A_TIME: Mutex<()> = Mutex::const_new(());
    let _turn = ONE_AT_A_TIME.lock().await;
    let mut screen = File::options().write(true).open(TERMINAL).ok()?;
    let mut keyboard = File::options().read(true).custom_flags(libc::O_NONBLOCK).open(TERMINAL).ok()?;
    // A late answer to an earlier question must not approve this one.
    while typed(&mut keyboard).ok()?.is_some() {}
    writeln!(screen, "{}", inert(&question.to_string())).ok()?;
    loop {
        write!(screen, "y to approve, n [REASON] to deny, or other arguments as a JSON object: ").ok()?;
        let line = loop {
            match typed(&mut keyboard).ok()? {
                Some(line) => break line,
                None => tokio::time::sleep(KEYBOARD_POLL).await,
            }
        };
        let (word, reason) = line.split_once(' ').unzip();
        match (word.unwrap_or(&line).to_lowercase().as_str(), reason, serde_json::from_str::<serde_json::Value>(&line))
        {
            ("y" | "yes", None, _) => return Some(Decision::Approve),
            ("n" | "no" | "", ..) => return Some(Decision::Deny(reason.unwrap_or("no reason was given").to_owned())),
            (.., Ok(args)) if args.is_object() => return Some(Decision::ApproveWith(args)),
            _ => {}
        }
    }
}
