//! Results go to standard output; everything else goes to standard error.

use std::borrow::Cow;
use std::io::{self, IsTerminal, Write};
use std::process::ExitCode;
use std::sync::atomic::{AtomicBool, Ordering};

use anyhow::{Context, Result};
use serde::Serialize;
use stepbox::{Event, Record, Status, StepError, Store};
use stepbox_views as views;

/// A step's last output did not end its line.
static MID_LINE: AtomicBool = AtomicBool::new(false);

/// A flow's `early_return` has been printed as its result.
static ANSWERED: AtomicBool = AtomicBool::new(false);

/// A step's text must not be able to move the cursor or retitle the terminal.
pub(crate) fn inert(text: &str) -> Cow<'_, str> {
    let is_control = |character: char| character.is_control() && !matches!(character, '\n' | '\t');
    if !text.contains(is_control) {
        return text.into();
    }
    let escape =
        |character: char| if is_control(character) { character.escape_default().to_string() } else { character.into() };
    text.replace("\r\n", "\n").chars().map(escape).collect()
}

/// If standard error is closed, there is nowhere left to say so.
fn to_stderr(text: &str) {
    let _ = io::stderr().write_all(inert(text).as_bytes());
    MID_LINE.store(!text.ends_with('\n'), Ordering::Relaxed);
}

fn end_line() {
    if MID_LINE.load(Ordering::Relaxed) {
        to_stderr("\n");
    }
}

pub(crate) fn diagnose(label: &str, message: &str) {
    end_line();
    to_stderr(&format!("{label}: {message}\n"));
}

/// Whole lines for a person, on standard error.
pub(crate) fn inform(text: &str) {
    end_line();
    to_stderr(&format!("{text}\n"));
}

/// For an error that is about the command line, where its class would say nothing.
pub(crate) fn plain(error: StepError) -> anyhow::Error {
    anyhow::Error::msg(error.message)
}

pub(crate) fn show_log(event: &Event<'_>) {
    match event {
        Event::Log { step: Some(step), text, .. } => text.lines().for_each(|line| inform(&format!("[{step}] {line}"))),
        Event::Log { text, .. } => to_stderr(text),
        _ => {}
    }
}

pub(crate) fn show_event(event: &Event<'_>) {
    match event {
        // A line for each iteration would bury the rest. One whose failure was shown also shows how it went on.
        Event::StepEnded { step, has_retry, .. }
            if !step.address.contains('[') || step.error.is_some() || step.attempts > 1 =>
        {
            inform(&views::progress(step, *has_retry))
        }
        Event::Progress { step: Some(step), percent, .. } => inform(&format!("[{step}] {percent}%")),
        Event::Progress { percent, .. } => inform(&format!("{percent}%")),
        Event::AgentText { text, .. } => to_stderr(text),
        Event::ToolStarted { step, name, args, .. } => {
            inform(&format!("[{step}] calls {name} {}", views::brief(args, 200)))
        }
        Event::EarlyReturn { result, .. } => ANSWERED.store(print(result.get()).is_ok(), Ordering::Relaxed),
        _ => show_log(event),
    }
}

/// A reader that has left, as `head` does, is no error.
pub(crate) fn print(text: &str) -> Result<()> {
    let text = if io::stdout().is_terminal() { inert(text) } else { text.into() };
    match writeln!(io::stdout().lock(), "{text}") {
        Err(error) if error.kind() == io::ErrorKind::BrokenPipe => Ok(()),
        written => written.context("cannot write to standard output"),
    }
}

/// Text for a person, which is made inert also in a pipe, since that often leads to a pager or a log.
pub(crate) fn show(text: &str) -> Result<()> {
    print(&inert(text))
}

pub(crate) fn print_json(value: &impl Serialize) -> Result<()> {
    print(&serde_json::to_string(value)?)
}

pub(crate) fn show_error(error: &StepError) {
    let place = error.step_id.as_ref().map(|id| format!(" in step {id}")).unwrap_or_default();
    diagnose(&format!("error{place} ({})", error.kind), &error.to_string());
    if let Some(stack) = &error.stack {
        let frames = stack.strip_prefix(&error.to_string()).unwrap_or(stack).trim_start_matches('\n');
        to_stderr(&if frames.is_empty() { String::new() } else { format!("{frames}\n") });
    }
}

/// Prints `record`, whose logs have been shown already unless `as_json`.
pub(crate) fn finish(record: &Record, as_json: bool) -> Result<ExitCode> {
    if as_json {
        print_json(record)?;
    } else {
        end_line();
        if record.logs_truncated {
            diagnose("warning", "the logs were cut; raise the limit with --max-logs");
        }
        record.warnings.iter().for_each(|warning| diagnose("warning", &warning.message));
        record.error.iter().for_each(show_error);
        let has_result = matches!(record.status, Status::Ok | Status::Skipped) || record.result.get() != "null";
        if has_result && !ANSWERED.load(Ordering::Relaxed) {
            print(record.result.get())?;
        }
    }
    Ok(exit_code(record))
}

pub(crate) fn exit_code(record: &Record) -> ExitCode {
    ExitCode::from(match record.status {
        Status::Ok | Status::Skipped => 0,
        Status::Waiting => 3,
        _ => 1,
    })
}

/// Prints `record`, and for a run that waits, the commands that carry it on.
pub(crate) fn finish_run(record: &Record, store: Option<&Store>, as_json: bool) -> Result<ExitCode> {
    if !as_json && record.test {
        inform(&views::test_summary(record));
    }
    // If the result cannot be printed, the way to it matters all the more.
    let code = finish(record, as_json);
    match store.zip(record.run_id.as_deref()) {
        Some((store, id)) if record.status == Status::Waiting => {
            let run = store.run(id)?;
            inform(&format!("run {id} is waiting\n{}", views::interactions(&run, &run.interactions()?)));
        }
        Some((_, id)) if !as_json => inform(&format!("run {id}: see it with `stepbox runs show {id}`")),
        _ => {}
    }
    code
}
