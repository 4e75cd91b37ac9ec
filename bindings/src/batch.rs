//! A target, run once for each row of a file.

use std::collections::BTreeMap;
use std::ops::RangeInclusive;
use std::path::PathBuf;

use anyhow::{Context, Result, ensure};
use serde::Deserialize;
use serde_json::Number;
use serde_json::value::RawValue;
use stepbox::{BatchFiles, BatchRequest, RunOptions, Service, Target};

use crate::request::{Output, Request};

const MOST_JOBS: u32 = 10_000;
const MOST_RETRIES: u32 = 100;

/// Writes an option's name as the package's user does.
type Spelling = fn(&str) -> String;

/// Counts are any JSON number, so that the error for a wrong one can name its option.
#[derive(Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
struct Payload {
    /// Both paths are absolute, so neither is the `-` of a standard stream.
    input: PathBuf,
    output: PathBuf,

    sheet: Option<String>,
    /// The parameter for each column.
    map: BTreeMap<String, String>,
    encoding: Option<String>,
    decimal_comma: bool,
    decimal_point: bool,
    date_format: Option<String>,
    keep: Vec<String>,
    limit: Option<Number>,
    jobs: Option<Number>,
    resume: bool,
    force: bool,
    retry_failed: bool,
    keep_going: bool,

    args: Option<Box<RawValue>>,
    retries: Option<Number>,
    rate: Option<f64>,
    logs: bool,
    step: Option<String>,
    flow_input: Option<Box<RawValue>>,
    results: BTreeMap<String, Box<RawValue>>,
}

impl Payload {
    fn check_combination(&self, spell: Spelling) -> Result<()> {
        let conflicts = [
            ("resume", "force", self.resume && self.force),
            ("decimal_comma", "decimal_point", self.decimal_comma && self.decimal_point),
        ];
        for (one, other, has_both) in conflicts {
            ensure!(!has_both, "give {} or {}, not both", spell(one), spell(other));
        }
        let needs = [
            ("retry_failed", "resume", self.retry_failed && !self.resume),
            ("flow_input", "step", self.flow_input.is_some() && self.step.is_none()),
            ("results", "step", !self.results.is_empty() && self.step.is_none()),
        ];
        for (option, needed, is_alone) in needs {
            ensure!(!is_alone, "{} needs {}", spell(option), spell(needed));
        }
        Ok(())
    }

    fn files(&self, spell: Spelling) -> Result<BatchFiles> {
        let mut files = BatchFiles::new(self.input.clone());
        files.output = Some(self.output.clone());
        files.sheet.clone_from(&self.sheet);
        files.map = self.map.clone().into_iter().collect();
        files.encoding.clone_from(&self.encoding);
        files.decimal_comma = self.decimal_comma;
        files.decimal_point = self.decimal_point;
        files.date_format.clone_from(&self.date_format);
        files.keep.clone_from(&self.keep);
        if let Some(limit) = &self.limit {
            let wrong = || format!("{} is a whole number from 0 on, not {limit}", spell("limit"));
            files.limit = Some(limit.as_u64().with_context(wrong)?);
        }
        if let Some(jobs) = &self.jobs {
            files.jobs = Some(count(&spell("jobs"), jobs, 1..=MOST_JOBS)?);
        }
        files.resume = self.resume;
        files.force = self.force;
        files.retry_failed = self.retry_failed;
        files.keep_going = self.keep_going;
        Ok(files)
    }

    fn into_request(self, target: &Target, options: &RunOptions, spell: Spelling) -> Result<BatchRequest> {
        // A sandbox may have it for its other runs, and a batch would ignore it without a word.
        ensure!(!options.flow.triggered, "a batch runs no preprocessor, so {} must be off", spell("triggered"));
        let mut request = BatchRequest::new(target.clone());
        if let Some(retries) = &self.retries {
            request.retries = count(&spell("retries"), retries, 0..=MOST_RETRIES)?;
        }
        if let Some(rate) = self.rate {
            ensure!(rate > 0.0, "{} is a number of attempts a second above 0, not {rate}", spell("rate"));
            request.rate = Some(rate);
        }
        request.args = self.args;
        request.wants_logs = self.logs;
        request.step = self.step;
        request.flow_input = self.flow_input;
        request.results = self.results.into_iter().collect();
        // A batch takes these from its request, and not from the service's options.
        request.seed = options.seed;
        request.now = options.now;
        request.compile = options.compile;
        request.strict = options.flow.strict;
        Ok(request)
    }
}

fn count(name: &str, given: &Number, range: RangeInclusive<u32>) -> Result<u32> {
    let count = given.as_u64().and_then(|count| u32::try_from(count).ok()).filter(|count| range.contains(count));
    count.with_context(|| format!("{name} is a whole number from {} to {}, not {given}", range.start(), range.end()))
}

pub(crate) async fn perform(
    service: Service<'_>,
    options: &RunOptions,
    spell: Spelling,
    request: &Request<'_>,
) -> Result<Output> {
    let target = &request.subject()?.runnable()?.target;
    let given: Payload = serde_json::from_str(request.payload)?;
    given.check_combination(spell)?;
    let files = given.files(spell)?;
    let batch = given.into_request(target, options, spell)?;
    Output::of(&service.batch_file(&batch, &files).await?)
}
