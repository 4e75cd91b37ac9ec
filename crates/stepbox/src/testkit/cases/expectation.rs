//! What a case expects, and how a record falls short of it.

use indexmap::IndexMap;
use serde::{Deserialize, Serialize};
use serde_json::value::RawValue;
use serde_json::{Value, json};

use super::headers::{ExpectedHeaders, observed_headers};
use super::setup_failure::{complaint, is_setup_failure};
use crate::overrides::{even_null, fits};
use crate::testkit::diff::diff;
use crate::{Call, ErrorKind, Mode, Record, Status, StepError, StepRecord};

#[derive(Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub(super) struct Expectation {
    #[serde(skip_serializing_if = "Option::is_none")]
    status: Option<Status>,
    #[serde(deserialize_with = "even_null", skip_serializing_if = "Option::is_none")]
    result: Option<Value>,
    #[serde(skip_serializing_if = "Option::is_none")]
    result_contains: Option<Value>,
    #[serde(skip_serializing_if = "Option::is_none")]
    error: Option<ExpectedError>,
    #[serde(skip_serializing_if = "Option::is_none")]
    calls: Option<Vec<ExpectedCall>>,
    #[serde(skip_serializing_if = "IndexMap::is_empty")]
    steps: IndexMap<String, ExpectedStep>,
    #[serde(skip_serializing_if = "Option::is_none")]
    warnings: Option<Vec<String>>,
    #[serde(skip_serializing_if = "Option::is_none")]
    logs_contain: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    max_fuel: Option<u64>,
}

#[derive(Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
struct ExpectedError {
    #[serde(skip_serializing_if = "Option::is_none")]
    kind: Option<ErrorKind>,
    #[serde(skip_serializing_if = "Option::is_none")]
    name: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    message: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    step_id: Option<String>,
}

#[derive(Clone, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
struct ExpectedCall {
    name: String,
    #[serde(skip_serializing_if = "Option::is_none")]
    args: Option<Value>,
    #[serde(default, skip_serializing_if = "IndexMap::is_empty")]
    headers: ExpectedHeaders,
}

#[derive(Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
struct ExpectedStep {
    #[serde(skip_serializing_if = "Option::is_none")]
    status: Option<Status>,
    #[serde(skip_serializing_if = "Option::is_none")]
    mode: Option<Mode>,
    #[serde(skip_serializing_if = "Option::is_none")]
    attempts: Option<u32>,
    #[serde(skip_serializing_if = "Option::is_none")]
    args: Option<Value>,
    #[serde(deserialize_with = "even_null", skip_serializing_if = "Option::is_none")]
    result: Option<Value>,
}

fn parsed(json: &RawValue) -> Value {
    serde_json::from_str(json.get()).unwrap_or_default()
}

/// The order of keys does not count, and 1.0 is 1.
fn same(left: &Value, right: &Value) -> bool {
    match (left, right) {
        (Value::Number(left), Value::Number(right)) if left.is_f64() || right.is_f64() => {
            left.as_f64() == right.as_f64()
        }
        (Value::Array(left), Value::Array(right)) => {
            left.len() == right.len() && left.iter().zip(right).all(|(left, right)| same(left, right))
        }
        (Value::Object(left), Value::Object(right)) => {
            left.len() == right.len()
                && left.iter().all(|(key, left)| right.get(key).is_some_and(|right| same(left, right)))
        }
        _ => left == right,
    }
}

/// `actual` without the keys that `part` does not mention, at any depth.
fn narrowed(actual: &Value, part: &Value) -> Value {
    match (actual, part) {
        (Value::Object(actual), Value::Object(part)) => {
            part.iter().filter_map(|(key, part)| Some((key.clone(), narrowed(actual.get(key)?, part)))).collect()
        }
        (Value::Array(actual), Value::Array(parts)) => actual
            .iter()
            .enumerate()
            .map(|(index, item)| parts.get(index).map_or_else(|| item.clone(), |part| narrowed(item, part)))
            .collect(),
        _ => actual.clone(),
    }
}

/// The last with this address, or else with this id.
fn step_named<'a>(record: &'a Record, name: &str) -> Option<&'a StepRecord> {
    let by_address = record.steps.iter().rfind(|step| step.address == name);
    by_address.or_else(|| record.steps.iter().rfind(|step| step.id == name))
}

/// The name of an HTTP call is its method and URL. Reading a variable or state is no call here.
fn as_expected(call: &Call) -> Option<(String, Value)> {
    let mut args = parsed(&call.args);
    match call.kind.as_str() {
        "http" => Some((
            format!("{} {}", args["method"].as_str().unwrap_or("*"), call.name),
            args.get_mut("body").map(Value::take).unwrap_or_default(),
        )),
        "s3" => Some((format!("{} s3:///{}", args["action"].as_str().unwrap_or("*"), call.name), Value::Null)),
        "tcp" => Some((format!("tcp://{}", call.name), Value::Null)),
        "tool" | "script" => Some((call.name.clone(), args)),
        _ => None,
    }
}

/// For each call of `record`, the index of the first in `expected` that fits its name and is not taken yet.
fn matched_calls(expected: &[ExpectedCall], record: &Record) -> Vec<Option<usize>> {
    let mut left: Vec<usize> = (0..expected.len()).collect();
    let mut matched = Vec::new();
    for (name, _) in record.calls.iter().filter_map(as_expected) {
        let place = left.iter().position(|index| fits(&expected[*index].name, &name));
        matched.push(place.map(|place| left.remove(place)));
    }
    matched
}

/// The calls of `record`, each in the terms of the expected one that it matches.
fn observed_calls(expected: &[ExpectedCall], record: &Record) -> Vec<ExpectedCall> {
    let matched = matched_calls(expected, record);
    let mut observed = Vec::new();
    for made in &record.calls {
        let Some((name, args)) = as_expected(made) else { continue };
        let call = match matched[observed.len()].map(|index| &expected[index]) {
            Some(call) => ExpectedCall {
                name: call.name.clone(),
                args: call.args.as_ref().map(|part| narrowed(&args, part)),
                headers: observed_headers(&call.headers, &made.headers),
            },
            None => ExpectedCall { name, args: Some(args).filter(|args| !args.is_null()), headers: IndexMap::new() },
        };
        observed.push(call);
    }
    observed
}

impl ExpectedError {
    /// Whether it says which error it is. Any step can fail with the kind `exception`.
    fn is_specific(&self) -> bool {
        self.kind.is_some_and(|kind| kind != ErrorKind::Exception)
            || self.name.is_some()
            || self.message.as_ref().is_some_and(|part| !part.is_empty())
    }

    fn observed(&self, error: &StepError) -> Self {
        let message = |part: &String| if error.message.contains(part) { part.clone() } else { error.message.clone() };
        Self {
            kind: self.kind.map(|_| error.kind),
            name: self.name.as_ref().map(|_| error.name.clone()),
            message: self.message.as_ref().map(message),
            step_id: self.step_id.as_ref().and(error.step_id.as_deref().map(str::to_owned)),
        }
    }
}

impl Expectation {
    pub(super) fn success() -> Self {
        Self { status: Some(Status::Ok), ..Self::default() }
    }

    pub(super) fn is_empty(&self) -> bool {
        let is_vacuous = |part: &Value| part.as_object().is_some_and(serde_json::Map::is_empty);
        let result_contains = self.result_contains.clone().filter(|part| !is_vacuous(part));
        let logs_contain = self.logs_contain.clone().filter(|part| !part.is_empty());
        Self { result_contains, logs_contain, ..self.clone() } == Self::default()
    }

    /// A case that expects no error expects success.
    fn wanted_status(&self) -> Status {
        self.status.unwrap_or(if self.error.is_some() { Status::Failed } else { Status::Ok })
    }

    fn names(&self, error: &StepError) -> bool {
        let is_named = |expected: &ExpectedError| {
            expected.is_specific()
                && ExpectedError { step_id: expected.step_id.clone(), ..expected.observed(error) } == *expected
        };
        self.error.as_ref().is_some_and(is_named)
    }

    /// By `error`, or by a result that holds it.
    fn names_anywhere(&self, error: &StepError) -> bool {
        let of_steps = self.steps.values().map(|step| &step.result);
        let mut results = of_steps.chain([&self.result, &self.result_contains]).flatten();
        self.names(error)
            || results.any(|result| {
                result["error"]["name"].as_str() == Some(error.name.as_str())
                    || result["error"]["message"].as_str() == Some(error.message.as_str())
            })
    }

    /// An error of the run or of any step that is one of set-up, and that this does not name.
    pub(super) fn unnamed_setup_failure<'a>(&self, record: &'a Record) -> Option<&'a StepError> {
        let of_steps = record.steps.iter().filter_map(|step| step.error.as_ref());
        // A step is also cancelled when one beside it fails.
        let of_steps = of_steps.filter(|error| error.kind != ErrorKind::Cancelled);
        record.error.iter().chain(of_steps).find(|error| is_setup_failure(error) && !self.names_anywhere(error))
    }

    /// A failure of set-up in a run in which this expects something to fail.
    pub(super) fn mistaken_failure<'a>(&self, record: &'a Record) -> Option<&'a StepError> {
        let must_fail = self.wanted_status() == Status::Failed;
        if !must_fail && self.steps.values().all(|step| step.status != Some(Status::Failed)) {
            return None;
        }
        // A step may have caught a refusal, and thrown an error of its own.
        let is_vague =
            must_fail && record.error.is_some() && !self.error.as_ref().is_some_and(ExpectedError::is_specific);
        let mut of_calls = record.calls.iter().filter_map(|call| call.error.as_ref());
        let refusal = of_calls.find(|error| error.kind == ErrorKind::Denied && !self.names_anywhere(error));
        self.unnamed_setup_failure(record).or(refusal.filter(|_| is_vague))
    }

    /// Why `--update` must not write `record` into this.
    pub(super) fn update_refusal(&self, record: &Record) -> Option<String> {
        // Written into the case, a missing package would pass from then on.
        if let Some(error) = self.unnamed_setup_failure(record).or(self.mistaken_failure(record)) {
            return Some(complaint(error));
        }
        let expected = self.calls.as_deref()?;
        let matched = matched_calls(expected, record);
        let mut calls = expected.iter().enumerate();
        let (_, call) = calls.find(|(index, call)| !call.headers.is_empty() && !matched.contains(&Some(*index)))?;
        Some(format!("no call matches `{}`, whose `headers` would be lost; change or remove it yourself", call.name))
    }

    /// The expectation that says what this one says, about `record`. A fuel ceiling is a decision, so it stays.
    fn observed(&self, record: &Record) -> Self {
        let observe_step = |(name, expected): (&String, &ExpectedStep)| {
            let step = step_named(record, name)?;
            let observed = ExpectedStep {
                status: expected.status.map(|_| step.status),
                mode: expected.mode.map(|_| step.mode),
                attempts: expected.attempts.map(|_| step.attempts),
                args: expected.args.as_ref().map(|part| narrowed(&parsed(&step.args), part)),
                result: expected.result.as_ref().map(|part| narrowed(&parsed(&step.result), part)),
            };
            Some((name.clone(), observed))
        };
        let observe_warnings = |parts: &Vec<String>| {
            let found = |(index, warning): (usize, &crate::Warning)| {
                parts.get(index).filter(|part| warning.message.contains(*part)).unwrap_or(&warning.message).clone()
            };
            record.warnings.iter().enumerate().map(found).collect()
        };
        Self {
            status: self.status.map(|_| record.status),
            result: self.result.as_ref().map(|_| parsed(&record.result)),
            result_contains: self.result_contains.as_ref().map(|part| narrowed(&parsed(&record.result), part)),
            error: self.error.as_ref().zip(record.error.as_ref()).map(|(expected, error)| expected.observed(error)),
            calls: self.calls.as_deref().map(|expected| observed_calls(expected, record)),
            steps: self.steps.iter().filter_map(observe_step).collect(),
            warnings: self.warnings.as_ref().map(observe_warnings),
            logs_contain: self
                .logs_contain
                .as_ref()
                .map(|part| if record.logs.contains(part) { part.clone() } else { record.logs.clone() }),
            max_fuel: self.max_fuel,
        }
    }

    /// What `--update` writes. One that says nothing yet of the outcome gains that.
    pub(super) fn updated(&self, record: &Record) -> Self {
        let mut updated = self.observed(record);
        // What a case looks for and does not find is for a person to change.
        updated.logs_contain.clone_from(&self.logs_contain);
        // A header may hold a token, which must not reach a file.
        let expected = self.calls.as_deref().unwrap_or_default();
        for (new, index) in updated.calls.iter_mut().flatten().zip(matched_calls(expected, record)) {
            new.headers = index.map(|index| expected[index].headers.clone()).unwrap_or_default();
        }
        updated.steps = self
            .steps
            .iter()
            .map(|(name, old)| (name.clone(), updated.steps.get(name).unwrap_or(old).clone()))
            .collect();
        match &record.error {
            Some(error) if updated.error.is_none() => {
                let all = ExpectedError {
                    kind: Some(error.kind),
                    name: Some(String::new()),
                    message: Some(error.message.clone()),
                    step_id: None,
                };
                (updated.error, updated.result, updated.result_contains) = (Some(all.observed(error)), None, None);
            }
            None if record.status != Status::Waiting
                && updated.result.is_none()
                && updated.result_contains.is_none() =>
            {
                updated.result = Some(parsed(&record.result));
            }
            _ => {}
        }
        updated.status = updated.status.or(Some(record.status).filter(|status| *status != updated.wanted_status()));
        updated
    }

    /// One message for each expectation that `record` does not meet.
    pub(super) fn problems(&self, record: &Record) -> Vec<String> {
        let (wanted, word) =
            (self.wanted_status(), |status: Status| json!(status).as_str().unwrap_or_default().to_owned());
        if record.status != wanted
            && !(self.status.is_none() && wanted == Status::Ok && record.status == Status::Skipped)
        {
            let cause = match &record.error {
                Some(error) => {
                    format!(": {}{error}", error.step_id.as_ref().map(|id| format!("step {id}: ")).unwrap_or_default())
                }
                None if record.status == Status::Waiting => {
                    "; give the approval an entry under `answers` or `denials`".to_owned()
                }
                None => format!(", with the result {}", crate::json::abridged(&record.result, 300)),
            };
            return vec![format!("the status is {}, not {}{cause}", word(record.status), word(wanted))];
        }
        let [expected, observed] =
            [self, &self.observed(record)].map(|expectation| serde_json::to_value(expectation).unwrap_or_default());
        let differing = expected.as_object().into_iter().flatten().filter(|(key, value)| !same(value, &observed[key]));
        let mut problems: Vec<_> = differing
            .map(|(key, value)| format!("`{key}` differs (- expected, + actual):\n{}", diff(value, &observed[key])))
            .collect();
        let fuel = record.usage.fuel;
        problems.extend(
            self.max_fuel
                .filter(|most| fuel > *most)
                .map(|most| format!("it used {fuel} fuel, and `max_fuel` is {most}")),
        );
        problems.extend(
            (self.calls.is_some() && record.calls_truncated).then(|| "it made too many calls to compare".to_owned()),
        );
        problems
    }
}
