//! The flow that a job ran, as far as that can be told.

use std::collections::BTreeMap;

use serde_json::{Value, json};
use stepbox_policy::json::parse_bounded;

use super::job::Job;
use super::jobs::Jobs;
use crate::Flow;

/// Windmill stores the bodies of a deployed flow apart, and an older server gives only their numbers.
fn lacks_bodies(value: &Value) -> bool {
    match value {
        Value::Array(items) => items.iter().any(lacks_bodies),
        Value::Object(fields) => {
            let is_apart = |node: &str, list: &str| !value[node].is_null() && value[list].get(0).is_none();
            is_apart("modules_node", "modules")
                || is_apart("default_node", "default")
                || fields.values().any(lacks_bodies)
        }
        _ => false,
    }
}

/// Each flow is as its job's `raw_flow` has it, or else as in `own`, which is the workspace's flow.
/// `None` if neither has the flow of `root`, which is to be called `path`.
pub(super) fn outline(root: &Job, jobs: &Jobs, path: &str, own: Option<&Flow>) -> Option<Flow> {
    let mut documents = BTreeMap::new();
    if let Some(own) = own {
        let all = own.definitions().filter_map(|flow| Some((flow.path.clone(), own.document(&flow.path)?.clone())));
        documents.extend(all);
    }
    let nested = jobs.under(root).into_iter().filter(|job| job.is_kind("flow"));
    let nested = nested.filter_map(|job| Some((job.script_path.as_deref()?, job.raw_flow.as_ref()?)));
    let raw_flows: BTreeMap<_, _> = nested.chain(root.raw_flow.as_ref().map(|raw| (path, raw))).collect();
    for (path, raw) in raw_flows {
        let Some(value) = parse_bounded(raw.get().as_bytes()).filter(|it| it["modules"].is_array()) else { continue };
        if !documents.contains_key(path) || !lacks_bodies(&value) {
            documents.insert(path.to_owned(), json!({ "value": value }));
        }
    }
    documents.contains_key(path).then(|| Flow::outline(path, documents))
}
