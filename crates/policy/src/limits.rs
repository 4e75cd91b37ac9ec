//! How much one run may use.

use std::time::Duration;

use serde::{Deserialize, Serialize};

use crate::{
    ErrorKind, Fix, InvalidSetting, StepError, format_duration, format_size, parse_count, parse_duration, parse_size,
};

/// How deeply arrays and objects may nest in arguments and results.
pub const MAX_JSON_DEPTH: usize = 100;

/// The limits of one sandbox run. Sizes are in bytes.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
#[non_exhaustive]
pub struct Limits {
    /// Computing. A unit is one or two Wasm instructions, or up to 8 bytes copied in bulk.
    pub fuel: u64,
    /// Wall-clock time, including sleeps and waits for the host.
    pub timeout: Duration,
    /// All of the step's linear memories together, including the interpreter's own.
    pub memory: u64,
    /// The arguments as JSON text.
    pub max_args: u64,
    /// The result as JSON text.
    pub max_result: u64,
    /// The logs that are kept. More is dropped, and the step goes on.
    pub max_logs: u64,
    /// HTTP requests, tool calls and other calls to the host.
    pub max_calls: u64,
    /// One request or response body, after decompression.
    pub max_body: u64,
    /// The requests and answers of all calls together.
    pub max_traffic: u64,
    /// What the private `/tmp` may hold at once.
    pub max_tmp: u64,
    /// What may be written to all writable mounts together.
    pub max_writes: u64,
}

impl Default for Limits {
    fn default() -> Self {
        Self {
            fuel: 100_000_000_000,
            timeout: Duration::from_secs(60),
            memory: 256 << 20,
            max_args: 64 << 20,
            max_result: 10 << 20,
            max_logs: 1 << 20,
            max_calls: 10_000,
            max_body: 32 << 20,
            max_traffic: 256 << 20,
            max_tmp: 64 << 20,
            max_writes: 256 << 20,
        }
    }
}

/// A limit that a run can meet.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[expect(missing_docs, reason = "each is named after its field in `Limits`")]
#[non_exhaustive]
pub enum Limit {
    Fuel,
    Timeout,
    Memory,
    Stack,
    Args,
    Result,
    Calls,
    Body,
    Object,
    Traffic,
    Tmp,
    Writes,
    /// The files that a run starts with, which count against `max_tmp`.
    Files,
}

impl Limits {
    /// Sets the field `name` from text such as `30s`, `64MiB` or `5e9`.
    pub fn set(&mut self, name: &str, text: &str) -> Result<(), InvalidSetting> {
        match name {
            "fuel" => self.fuel = parse_count(text)?,
            "timeout" => self.timeout = parse_duration(text)?,
            "memory" => self.memory = parse_size(text)?,
            "max_args" => self.max_args = parse_size(text)?,
            "max_result" => self.max_result = parse_size(text)?,
            "max_logs" => self.max_logs = parse_size(text)?,
            "max_calls" => self.max_calls = parse_count(text)?,
            "max_body" => self.max_body = parse_size(text)?,
            "max_traffic" => self.max_traffic = parse_size(text)?,
            "max_tmp" => self.max_tmp = parse_size(text)?,
            "max_writes" => self.max_writes = parse_size(text)?,
            _ => {
                return Err(InvalidSetting(format!(
                    "there is no limit `{name}`; there are fuel, timeout, memory, max_args, max_result, max_logs, \
                     max_calls, max_body, max_traffic, max_tmp and max_writes"
                )));
            }
        }
        Ok(())
    }

    /// The error for a run that met `limit`. It gives the value and the way to raise it.
    #[doc(hidden)] // For the other stepbox crates.
    pub fn exceeded(&self, limit: Limit) -> StepError {
        let size = format_size;
        let (kind, what, value, name) = match limit {
            Limit::Fuel => (ErrorKind::Fuel, "the step used all of its fuel", self.fuel.to_string(), "fuel"),
            Limit::Timeout => {
                (ErrorKind::Timeout, "the step ran out of time", format_duration(self.timeout), "timeout")
            }
            Limit::Memory => (ErrorKind::Memory, "the step ran out of memory", size(self.memory), "memory"),
            Limit::Stack => {
                let message = "the step ran out of stack, which has a fixed size; \
                               look for endless recursion, or turn deep recursion into a loop";
                return StepError::new(ErrorKind::Stack, message);
            }
            Limit::Args => (ErrorKind::BadArgs, "the arguments are too large", size(self.max_args), "max_args"),
            Limit::Result => (ErrorKind::ResultSize, "the result is too large", size(self.max_result), "max_result"),
            Limit::Calls => {
                (ErrorKind::Denied, "the step made too many calls", self.max_calls.to_string(), "max_calls")
            }
            Limit::Body => (ErrorKind::Denied, "an HTTP body is too large", size(self.max_body), "max_body"),
            Limit::Object => (ErrorKind::Denied, "an S3 object is too large", size(self.max_body), "max_body"),
            Limit::Traffic => {
                (ErrorKind::Denied, "the step's calls moved too much data", size(self.max_traffic), "max_traffic")
            }
            Limit::Tmp => (ErrorKind::Denied, "/tmp is full", size(self.max_tmp), "max_tmp"),
            Limit::Files => {
                (ErrorKind::BadArgs, "the files do not fit the working folder", size(self.max_tmp), "max_tmp")
            }
            Limit::Writes => (
                ErrorKind::Denied,
                "the step wrote too much to its mounts or to S3",
                size(self.max_writes),
                "max_writes",
            ),
        };
        StepError::new(kind, format!("{what} (the limit is {value})"))
            .with_fix(Fix::RaiseLimit { limit: name.to_owned() })
    }
}
