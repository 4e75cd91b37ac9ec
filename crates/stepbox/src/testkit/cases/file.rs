//! The files of saved cases. `docs/test-case.schema.json` describes the same keys for editors.

use std::collections::{BTreeMap, BTreeSet};
use std::time::SystemTime;

use serde::{Deserialize, Serialize};
use serde_json::{Map, Value};

use super::expectation::Expectation;
use super::mounts::CaseMount;
use crate::json::to_json;
use crate::overrides::even_null;
use crate::time::LATEST_START;
use crate::workspace::Document;
use crate::{Answer, RunOptions, StepInputs, Stubs, Test};

const MAX_CASES: usize = 10_000;
/// A case that sets no clock starts at 2025-01-01, and so gives the same result on any day.
const USUAL_START_SECONDS: u64 = 1_735_689_600;

#[derive(Clone, Default, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub(super) struct Case {
    pub(super) name: Option<String>,
    pub(super) flow: Option<String>,
    pub(super) script: Option<String>,
    pub(super) entrypoint: Option<String>,
    pub(super) step: Option<String>,
    pub(super) args: Map<String, Value>,
    pub(super) flow_input: Map<String, Value>,
    pub(super) results: Map<String, Value>,
    #[serde(deserialize_with = "even_null", skip_serializing_if = "Option::is_none")]
    pub(super) resume: Option<Value>,
    pub(super) error: Option<Value>,
    pub(super) variables: BTreeMap<String, String>,
    pub(super) resources: Map<String, Value>,
    /// References that stay text in `args` and `flow_input`.
    pub(super) literals: BTreeSet<String>,
    pub(super) stubs: Map<String, Value>,
    /// By where the steps see them.
    pub(super) mounts: BTreeMap<String, CaseMount>,
    pub(super) answers: Map<String, Value>,
    pub(super) denials: Vec<String>,
    pub(super) now: Option<String>,
    pub(super) seed: Option<u64>,
    pub(super) strict: bool,
    pub(super) triggered: bool,
    pub(super) expect: Expectation,
}

/// A case as it was found, or why it cannot be read.
pub(super) struct Found {
    pub(super) name: String,
    pub(super) pointer: String,
    pub(super) case: Result<Case, String>,
}

pub(super) fn is_case_file(file: &str) -> bool {
    [".test.yaml", ".test.yml", ".test.json"].iter().any(|ending| file.ends_with(ending))
}

/// A file is one case, or a list of `cases` beside the keys that they share.
pub(super) fn cases_in(document: &Document) -> Result<Vec<Found>, String> {
    let mut shared =
        document.value.as_object().cloned().ok_or("a case is a mapping, with `flow` or `script`, and `expect`")?;
    let Some(listed) = shared.shift_remove("cases") else {
        return Ok(vec![found(document, String::new(), shared, None)]);
    };
    let listed = listed
        .as_array()
        .filter(|listed| (1..=MAX_CASES).contains(&listed.len()) && listed.iter().all(Value::is_object));
    let listed = listed.ok_or_else(|| format!("`cases` is a list of 1 to {MAX_CASES} cases"))?;
    // Each case gets a copy.
    if to_json(&shared).get().len().saturating_mul(listed.len()) > 16 << 20 {
        return Err("the keys that the cases share may come to at most 16MiB over all cases; split the file".to_owned());
    }
    let merged = |(index, own): (usize, &Value)| {
        let mut all = shared.clone();
        for (key, value) in own.as_object().into_iter().flatten() {
            match (all.get_mut(key), value) {
                (Some(Value::Object(shared)), Value::Object(own)) if key != "expect" => shared.extend(own.clone()),
                _ => drop(all.insert(key.clone(), value.clone())),
            }
        }
        found(document, format!("/cases/{index}"), all, Some(index + 1))
    };
    Ok(listed.iter().enumerate().map(merged).collect())
}

fn found(document: &Document, pointer: String, mut keys: Map<String, Value>, number: Option<usize>) -> Found {
    keys.retain(|key, value| key == "resume" || !value.is_null());
    let stem = document.file.rsplit('/').next().and_then(|name| name.split(".test.").next()).unwrap_or_default();
    let unnamed = || number.map_or_else(|| stem.to_owned(), |number| format!("{stem} {number}"));
    let name = keys.get("name").and_then(Value::as_str).map_or_else(unnamed, str::to_owned);
    // Each key is tried alone, so that a message can name it.
    let misfit = |(key, value): (&String, &Value)| {
        let error = serde_json::from_value::<Case>(serde_json::json!({ key: value })).err()?;
        Some(format!("`{key}`: {error}"))
    };
    let case = match keys.iter().find_map(misfit) {
        Some(why) => Err(why),
        None => serde_json::from_value::<Case>(keys.into()).map_err(|error| error.to_string()).and_then(Case::checked),
    };
    Found { name, pointer, case }
}

impl Case {
    fn checked(self) -> Result<Self, String> {
        let has_state =
            !self.flow_input.is_empty() || !self.results.is_empty() || self.resume.is_some() || self.error.is_some();
        match (&self.flow, &self.script, &self.step) {
            (Some(_), Some(_), _) | (None, None, _) => Err("give either `flow` or `script`".to_owned()),
            (None, _, Some(_)) => Err("`step` goes with `flow`".to_owned()),
            (_, None, _) if self.entrypoint.is_some() => Err("`entrypoint` goes with `script`".to_owned()),
            (_, _, None) if has_state => {
                Err("`flow_input`, `results`, `resume` and `error` go with `step`; a whole flow takes `args`"
                    .to_owned())
            }
            _ => Ok(self),
        }
    }

    /// `base`, as this case changes it. A case cannot grant anything.
    pub(super) fn options(&self, base: &RunOptions) -> Result<RunOptions, String> {
        let now = match &self.now {
            Some(now) => {
                let seconds = now
                    .parse::<jiff::Timestamp>()
                    .ok()
                    .filter(|now| (0..LATEST_START.as_secs() as i64).contains(&now.as_second()));
                seconds
                    .ok_or("`now` is a time between 1970 and 2255, such as 2025-07-01T12:00:00Z")?
                    .as_duration()
                    .unsigned_abs()
            }
            None => std::time::Duration::from_secs(USUAL_START_SECONDS),
        };
        let approvals =
            self.answers.iter().map(|(id, value)| (id.clone(), Answer { value: to_json(value), ..Answer::default() }));
        let denials = self.denials.iter().map(|id| (id.clone(), Answer { deny: true, ..Answer::default() }));
        let test = Test {
            stubs: Stubs::from_value(&self.stubs.clone().into())?,
            skip_waits: true,
            is_case: true,
            answers: approvals.chain(denials).collect(),
            variables: self.variables.clone(),
            resources: self.resources.iter().map(|(path, value)| (path.clone(), to_json(value))).collect(),
            literals: self.literals.clone(),
            coverage: base.test.as_ref().and_then(|test| test.coverage.clone()),
        };
        let mut options = RunOptions { test: Some(test), store: None, events: None, ..base.clone() };
        (options.seed, options.now) = (Some(self.seed.unwrap_or(0)), Some(SystemTime::UNIX_EPOCH + now));
        (options.flow.strict, options.flow.triggered) = (self.strict || base.flow.strict, self.triggered);

        Ok(options)
    }

    pub(super) fn step_inputs(&self) -> StepInputs {
        StepInputs {
            flow_input: Some(to_json(&self.flow_input)),
            results: self.results.iter().map(|(id, result)| (id.clone(), to_json(result))).collect(),
            resume: self.resume.as_ref().map(to_json),
            error: self.error.as_ref().map(to_json),
            args: Some(to_json(&self.args)),
            ..StepInputs::default()
        }
    }
}

pub(super) fn to_yaml(value: &Value) -> Result<String, String> {
    serde_saphyr::to_string(value).map_err(|error| format!("cannot write YAML: {error}"))
}

/// `text` with another `expect` for the case at `pointer`. The lines around it stay as they are.
pub(super) fn with_expectation(file: &str, text: &str, pointer: &str, expect: &Expectation) -> Result<String, String> {
    let document = Document::parse(file, text).map_err(|error| error.to_string())?;
    let (mut wanted, expect) = (document.value.clone(), serde_json::to_value(expect).unwrap_or_default());
    wanted
        .pointer_mut(pointer)
        .and_then(Value::as_object_mut)
        .ok_or("the file has changed")?
        .insert("expect".to_owned(), expect.clone());
    if file.ends_with(".json") {
        return Ok(format!("{wanted:#}\n"));
    }
    let lines: Vec<_> = text.lines().collect();
    let key_column = |line: &str| line.len() - line.trim_start_matches([' ', '-']).len();
    let is_key = |line: &&str| line[key_column(line)..].starts_with("expect:");
    let value_line = (document.line(&format!("{pointer}/expect")) as usize).min(lines.len());
    let cannot = || "its `expect` cannot be rewritten; give the case an `expect:` at the start of a line".to_owned();
    let start = lines[..value_line].iter().rposition(is_key).ok_or_else(cannot)?;
    let column = key_column(lines[start]);
    let is_inside = |line: &&&str| line.trim().is_empty() || line.len() - line.trim_start().len() > column;
    let inside: Vec<_> = lines[start + 1..].iter().take_while(is_inside).collect();
    let end = start + 1 + inside.iter().rposition(|line| !line.trim().is_empty()).map_or(0, |last| last + 1);

    let (head, yaml) = (format!("{}expect:", &lines[start][..column]), to_yaml(&expect)?);
    let block =
        yaml.lines().map(|line| if line.is_empty() { String::new() } else { format!("{:column$}  {line}", "") });
    let copy = |lines: &[&str]| lines.iter().map(|line| (*line).to_owned()).collect::<Vec<_>>();
    let ending = if text.contains("\r\n") { "\r\n" } else { "\n" };
    let edited =
        [copy(&lines[..start]), vec![head], block.collect(), copy(&lines[end..])].concat().join(ending) + ending;
    Document::parse(file, &edited).ok().filter(|again| again.value == wanted).map(|_| edited).ok_or_else(cannot)
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn an_update_touches_only_its_own_expectation() {
        let text = "# why\nflow: f/a\ncases:\n  - expect: {result: 1}\n    name: one # kept\n\n  - name: two\n    expect:\n      result: 2\n";
        let expect = serde_json::from_value(json!({"result": {"a": "no"}})).unwrap();
        let edited = with_expectation("a.test.yaml", text, "/cases/0", &expect).unwrap();
        assert!(edited.starts_with("# why\nflow: f/a\ncases:\n  - expect:\n      result:\n"), "{edited}");
        assert!(
            edited.ends_with("\n    name: one # kept\n\n  - name: two\n    expect:\n      result: 2\n"),
            "{edited}"
        );
    }

    #[test]
    fn the_published_schema_has_every_key_and_no_other() {
        let schema: Value = serde_json::from_str(include_str!("../../../../../docs/test-case.schema.json")).unwrap();
        let published = |definition: &str| {
            schema["$defs"][definition]["properties"].as_object().unwrap().keys().cloned().collect::<Vec<_>>()
        };
        // The complaint about an unknown key lists the known ones.
        let known = |error: serde_json::Error| {
            error.to_string().split('`').skip(3).step_by(2).map(str::to_owned).collect::<Vec<_>>()
        };
        let stray = || json!({"stray": 1});
        assert_eq!(known(serde_json::from_value::<Case>(stray()).err().unwrap()), published("case"));
        assert_eq!(known(serde_json::from_value::<Expectation>(stray()).err().unwrap()), published("expect"));
        assert_eq!(known(serde_json::from_value::<crate::overrides::Stub>(stray()).err().unwrap()), published("stub"));
    }
}
