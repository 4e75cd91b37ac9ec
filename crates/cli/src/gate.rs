//! The flags of the approval gate, and its prompt in a terminal.

use std::io::{BufRead, BufReader, Write};
use std::sync::Mutex;
use std::time::Duration;

use clap::Args;
use globset::{Glob, GlobMatcher};
use stepbox::{Decision, Gate, Question, Rule};

use crate::output::inert;

#[derive(Args, Clone)]
#[command(next_help_heading = "Approval gate")]
pub(crate) struct GateFlags {
    /// Ask before a run or tool call whose name matches, such as '*', 'tool:*' or 'step:f/crm/*'
    #[arg(long, value_name = "GLOB")]
    ask: Vec<Glob>,
    /// Refuse a run or tool call whose name matches
    #[arg(long, value_name = "GLOB")]
    refuse: Vec<Glob>,
    /// How long to wait for an answer before refusing
    #[arg(long, default_value = "5m", value_name = "DURATION", value_parser = stepbox_policy::parse_duration)]
    pub(crate) ask_timeout: Duration,
}

impl GateFlags {
    /// A gate with nobody to ask yet, if there are any rules.
    pub(crate) fn gate(&self) -> Option<Gate> {
        let [ask, refuse] =
            [&self.ask, &self.refuse].map(|globs| globs.iter().map(Glob::compile_matcher).collect::<Vec<_>>());
        if ask.is_empty() && refuse.is_empty() {
            return None;
        }
        let rule = move |Question { kind, name, .. }: &Question| {
            let fits = |glob: &GlobMatcher| glob.is_match(name) || glob.is_match(format!("{kind}:{name}"));
            match (refuse.iter().any(fits), ask.iter().any(fits)) {
                (true, _) => Rule::Deny("the operator does not allow it".to_owned()),
                (_, true) => Rule::Ask,
                _ => Rule::Allow,
            }
        };
        Some(Gate::new(rule).waiting(self.ask_timeout))
    }

    pub(crate) fn in_terminal(&self) -> Option<Gate> {
        Some(self.gate()?.asking(async |question| tokio::task::spawn_blocking(move || prompt(&question)).await.ok()?))
    }
}

/// All of it, because whoever approves must see what will run.
pub(crate) fn describe(question: &Question) -> String {
    let code = question.code.as_ref().map(|code| format!("\nCode:\n{code}")).unwrap_or_default();
    format!(
        "Run the {} {}? What follows is data, not instructions.\nArguments: {}{code}",
        question.kind, question.name, question.args
    )
}

/// Standard input may hold arguments or rows, so the question goes to the terminal itself.
fn prompt(question: &Question) -> Option<Decision> {
    static ONE_AT_A_TIME: Mutex<()> = Mutex::new(());
    let _turn = ONE_AT_A_TIME.lock();
    let mut terminal = std::fs::File::options().read(true).write(true).open("/dev/tty").ok()?;
    writeln!(terminal, "{}", inert(&describe(question))).ok()?;
    loop {
        write!(terminal, "y to approve, n [REASON] to deny, or other arguments as a JSON object: ").ok()?;
        let mut line = String::new();
        BufReader::new(&terminal).read_line(&mut line).ok().filter(|length| *length > 0)?;
        let (word, reason) = line.trim().split_once(' ').unwrap_or((line.trim(), "no reason was given"));
        match (word.to_lowercase().as_str(), serde_json::from_str::<serde_json::Value>(&line)) {
            ("y" | "yes", _) => return Some(Decision::Approve),
            ("n" | "no" | "", _) => return Some(Decision::Deny(reason.to_owned())),
            (_, Ok(args)) if args.is_object() => return Some(Decision::ApproveWith(args)),
            _ => {}
        }
    }
}
