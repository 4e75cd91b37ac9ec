//! Stubs that answer as the outside answered a recorded run.

use base64::Engine;
use base64::prelude::BASE64_STANDARD;
use indexmap::{IndexMap, IndexSet};
use serde_json::{Map, Value, json};

use super::recorded_jobs::RecordedJobs;
use crate::engine::Entry;
use crate::host::RecordedCall;
use crate::overrides::without_indices;
use crate::testkit::recorded_mounts::is_at_or_under;
use crate::{Mode, StepError, StoreError, StoredRun};

pub(super) struct RecordedStubs {
    pub(super) stubs: Map<String, Value>,
    /// The step that is saved opened a socket, for which there is no stub.
    pub(super) needs_server: bool,
    /// Any step of the run did.
    pub(super) run_has_sockets: bool,
}

pub(super) fn parsed(json: &str) -> Value {
    serde_json::from_str(json).unwrap_or_default()
}

fn thrown(error: &StepError) -> Value {
    json!({"throw": {"name": error.name, "message": error.message}})
}

/// The key and the value with which a stub gives `bytes`.
fn content(bytes: &[u8]) -> (&'static str, String) {
    str::from_utf8(bytes).map_or_else(|_| ("base64", BASE64_STANDARD.encode(bytes)), |text| ("body", text.to_owned()))
}

/// The name of a stub for `call`, and its answer.
fn stub_for(call: &RecordedCall, jobs: &RecordedJobs) -> Option<(String, Value)> {
    let text = |key: &str| call.field(key);
    let name = match text("kind").as_str() {
        "http" => format!("{} {}", text("method"), text("url")),
        "tool" => format!("tool:{}", text("name")),
        "run_script" => format!("path:{}", text("path")),
        "run_flow" => format!("path:{}", text("path")),
        "client" => format!("wmill.{}", text("name")),
        "s3" => format!("{} s3:///{}", text("action"), text("key").trim_matches('/')),
        _ => return None,
    };
    if let Some(answer) = jobs.answer_for(call) {
        return Some((name, answer));
    }
    let answer = match call.reply.as_ref()? {
        Err(error) => thrown(error),
        Ok((_, body)) if text("kind") == "s3" && text("action") == "read" => Value::from_iter([content(&body.bytes())]),
        Ok((value, _)) if text("kind") != "http" => json!({ "result": parsed(value.get()) }),
        Ok((head, body)) => {
            let (head, (key, body)) = (parsed(head.get()), content(&body.bytes()));
            // Other headers hold cookies and tokens that nobody has marked as secret.
            let telling = ["content-encoding", "content-type", "link", "location", "retry-after", "x-should-retry"];
            let pairs = head["headers"]
                .as_array()
                .into_iter()
                .flatten()
                .filter_map(|pair| Some((pair[0].as_str()?, pair[1].clone())));
            let headers: Value = pairs.filter(|(name, _)| telling.contains(name)).collect();
            // Only where writing it out again changes nothing but spaces, as it would a large integer.
            let squeezed = |text: &str| text.split_whitespace().collect::<String>();
            let json =
                serde_json::from_str::<Value>(&body).ok().filter(|json| squeezed(&json.to_string()) == squeezed(&body));
            match json.filter(|_| key == "body") {
                Some(json) => json!({"status": head["status"], "headers": headers, "json": json}),
                None => json!({"status": head["status"], "headers": headers, key: body}),
            }
        }
    };
    Some((name, answer))
}

/// Orders keys as a case runs them, with parallel parts in turn. `ranks` holds names by first sight.
fn turn_of(key: &str, ranks: &mut IndexSet<String>) -> Vec<(usize, usize)> {
    let mut outer = String::new();
    let place = |part: &str| {
        let (name, index) = part.strip_suffix(']').and_then(|part| part.split_once('[')).unwrap_or((part, "0"));
        outer.extend([name, "/"]);
        (ranks.insert_full(outer.clone()).0, index.parse().unwrap_or(0))
    };
    key.split('/').map(place).collect()
}

/// For the scripts at or under `address`. One under it that opened a socket is stubbed whole, since the bytes of a
/// login hold its password and fit no other.
pub(super) fn recorded_stubs(run: &StoredRun, address: &str) -> Result<RecordedStubs, StoreError> {
    let (mut needs_server, mut run_has_sockets, jobs) = (false, false, RecordedJobs::of(run)?);
    let (mut found, mut ranks, mut has_files) = (Vec::new(), IndexSet::new(), false);
    run.each_entry(|key, Entry { address: own, mode, kind, record, recording, .. }| {
        has_files |= recording.has_files();
        let has_sockets = record.calls.iter().any(|call| call.kind == "tcp") || recording.has_connections();
        run_has_sockets |= has_sockets;
        if is_at_or_under(&own, address) {
            needs_server |= has_sockets && own == address;
            // Of the steps that ran elsewhere, a case is about the one that is saved and those that failed.
            let ran_elsewhere = matches!(mode, Mode::Imported | Mode::TakenOver);
            let is_under_test = ran_elsewhere && (own == address || (mode == Mode::Imported && record.error.is_some()));
            let is_stubbed =
                (mode != Mode::Real && kind != Entry::TURN && !is_under_test) || (has_sockets && own != address);
            let stood_in = is_stubbed.then(|| {
                let answer =
                    record.error.as_ref().map_or_else(|| json!({ "result": parsed(record.result.get()) }), thrown);
                // Its other iterations may have to run.
                let name = if ran_elsewhere || has_sockets { own.clone() } else { without_indices(&own) };
                (format!("step:{name}"), answer)
            });
            let stubs = stood_in.map_or_else(
                || recording.into_whole_calls().iter().filter_map(|call| stub_for(call, &jobs)).collect(),
                |it| vec![it],
            );
            found.push((turn_of(key, &mut ranks), stubs));
        }
    })?;
    if has_files {
        return Err(StoreError::Refused("the run was given files, which a case cannot hold; mount them".to_owned()));
    }
    found.sort_by(|(left, _), (right, _)| left.cmp(right));
    let mut answers: IndexMap<String, Vec<Value>> = IndexMap::new();
    for (name, answer) in found.into_iter().flat_map(|(_, stubs)| stubs) {
        answers.entry(name).or_default().push(answer);
    }
    let stub = |mut answers: Vec<Value>| {
        if answers.iter().all(|answer| *answer == answers[0]) {
            answers.swap_remove(0)
        } else {
            json!({ "sequence": answers })
        }
    };
    Ok(RecordedStubs {
        stubs: answers.into_iter().map(|(name, answers)| (name, stub(answers))).collect(),
        needs_server,
        run_has_sockets,
    })
}
