//! A row's outcome as one line of JSON.

use std::borrow::Cow;

use serde::{Deserialize, Serialize};
use serde_json::value::RawValue;
use stepbox_rows::OutputRow;

use crate::batch::request::RowOutcome;
use crate::{Status, StepError, Warning};

pub(super) const OWN_KEYS: [&str; 6] = ["index", "status", "result", "error", "logs", "warnings"];

/// A row that has run, with what the output copies from the input.
pub(super) struct Finished {
    pub(super) index: u64,
    pub(super) outcome: RowOutcome,
    pub(super) kept: Vec<String>,
    /// For a table, all of the row.
    pub(super) cells: Option<String>,
}

/// What a resume reads of a line.
#[derive(Deserialize)]
pub(super) struct LineStatus {
    pub(super) index: u64,
    pub(super) status: Status,
    pub(super) error: Option<StepError>,
}

/// A line that was written for a table.
#[derive(Deserialize)]
pub(super) struct TableLine<'a> {
    status: Status,
    #[serde(borrow)]
    result: &'a RawValue,
    error: Option<StepError>,
    logs: Option<String>,
    #[serde(default)]
    warnings: Vec<Warning>,
    #[serde(borrow)]
    input: Option<&'a RawValue>,
}

pub(super) fn status_word(status: Status) -> &'static str {
    match status {
        Status::Ok => "ok",
        Status::Failed => "failed",
        Status::Skipped => "skipped",
        Status::Waiting => "waiting",
    }
}

fn error_text(error: &StepError) -> Cow<'_, str> {
    match &error.step_id {
        Some(id) => format!("in step {id}: {error}").into(),
        None => error.to_string().into(),
    }
}

fn warnings_text(warnings: &[Warning]) -> Option<String> {
    let messages = || warnings.iter().map(|warning| warning.message.as_str()).collect::<Vec<_>>().join("\n");
    (!warnings.is_empty()).then(messages)
}

impl TableLine<'_> {
    pub(super) fn row(&self) -> OutputRow<'_> {
        OutputRow {
            input: self.input.map(RawValue::get),
            result: self.result.get(),
            status: status_word(self.status),
            error: self.error.as_ref().map(error_text),
            logs: self.logs.as_deref(),
            warnings: warnings_text(&self.warnings),
        }
    }
}

impl Finished {
    /// A command's own output may be spread over lines. In JSON, a line break can only lie between tokens.
    pub(super) fn join_lines(&mut self) {
        let result = self.outcome.result.get();
        if memchr::memchr2(b'\n', b'\r', result.as_bytes()).is_some() {
            self.outcome.result = RawValue::from_string(result.replace(['\n', '\r'], "")).unwrap_or_default();
        }
    }

    pub(super) fn row(&self) -> OutputRow<'_> {
        let RowOutcome { status, result, error, logs, warnings, .. } = &self.outcome;
        OutputRow {
            input: self.cells.as_deref(),
            result: result.get(),
            status: status_word(*status),
            error: error.as_ref().map(error_text),
            logs: logs.as_deref(),
            warnings: warnings_text(warnings),
        }
    }

    /// Adds its line to `line`. `keep` has the names of the kept values.
    pub(super) fn write(&self, keep: &[String], line: &mut Vec<u8>) -> serde_json::Result<()> {
        fn field(line: &mut Vec<u8>, start: &str, value: &impl Serialize) -> serde_json::Result<()> {
            line.extend(start.as_bytes());
            serde_json::to_writer(line, value)
        }
        let outcome = &self.outcome;
        field(line, r#"{"index":"#, &self.index)?;
        field(line, r#","status":"#, &outcome.status)?;
        field(line, r#","result":"#, &outcome.result)?;
        field(line, r#","error":"#, &outcome.error)?;
        for (name, json) in keep.iter().zip(&self.kept) {
            field(line, ",", name)?;
            line.push(b':');
            line.extend(json.as_bytes());
        }
        if let Some(logs) = &outcome.logs {
            field(line, r#","logs":"#, logs)?;
        }
        if !outcome.warnings.is_empty() {
            field(line, r#","warnings":"#, &outcome.warnings)?;
        }
        if outcome.retries > 0 {
            field(line, r#","retries":"#, &outcome.retries)?;
        }
        if let Some(cells) = &self.cells {
            line.extend(br#","input":"#);
            line.extend(cells.as_bytes());
        }
        line.extend(b"}\n");
        Ok(())
    }
}
