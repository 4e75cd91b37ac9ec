//! The tools that the server lists.

use serde_json::{Value, json};
use stepbox::{Access, Grants, Network, ObjectStorage, RunOptions, ToolSpec};

pub(crate) const RUN_CODE: &str = "run_code";

/// The others, each with its description, its parameters as `name` (required) or `name?`, and whether it runs steps.
const BUILT_IN: [(&str, &str, &[&str], bool); 12] = [
    ("end_session", "Ends a session of run_code, and frees its variables and files.", &["session"], false),
    (
        "read_output",
        "Reads on in a result or in logs that were cut, 12,000 characters at a time.",
        &["output_id", "part", "offset?"],
        false,
    ),
    (
        "validate",
        "Checks a flow, a script or the whole workspace without running it, and lists every problem with file and line.",
        &["path?"],
        false,
    ),
    ("test_run_script", "Runs a script of the workspace as a test.", &["path", "args?", "stubs?"], true),
    (
        "test_run_flow",
        "Starts a test run of a flow. If it waits, use runs_interactions and runs_answer with its run_id.",
        &["flow", "args?", "stubs?", "answers?", "skip_waits?", "strict?", "triggered?"],
        true,
    ),
    (
        "test_run_step",
        "Runs one step of a flow alone. `args` go straight to the step. Its other arguments come from the flow's own transforms, \
         evaluated on `from_run`, `flow_input`, `results` and `resume`.",
        &[
            "flow",
            "step_id",
            "args?",
            "from_run?",
            "iteration?",
            "flow_input?",
            "results?",
            "resume?",
            "error?",
            "source?",
            "stubs?",
            "answers?",
            "strict?",
        ],
        true,
    ),
    ("runs_list", "Lists the workspace's latest runs.", &[], false),
    (
        "runs_show",
        "Reads a run: its status, its result, and each step's arguments and result. With `step_id`, each try of that script in full.",
        &["run_id", "step_id?"],
        false,
    ),
    ("runs_interactions", "Lists what a run waits for, with the schema of each answer.", &["run_id"], false),
    (
        "runs_answer",
        "Gives a synthetic answer to an approval of a test run, or ends one of its sleeps, and carries the run on.",
        &["run_id", "interaction_id", "answer?", "deny?", "skip_waits?"],
        true,
    ),
    ("runs_resume", "Carries a test run on.", &["run_id", "from_failed?", "skip_waits?"], true),
    ("runs_cancel", "Ends a test run that is waiting.", &["run_id"], true),
];
/// The first of them, which need no workspace.
const ALWAYS_OFFERED: usize = 2;

pub(crate) fn is_built_in(name: &str) -> bool {
    name == RUN_CODE || BUILT_IN.iter().any(|(own, ..)| *own == name)
}

pub(crate) fn parameters_of(name: &str) -> &'static [&'static str] {
    BUILT_IN.iter().find(|(own, ..)| *own == name).map_or(&[], |(_, _, parameters, _)| parameters)
}

fn parameter(name: &str) -> Value {
    let (kind, about) = match name {
        "part" => {
            return json!({"type": "string", "enum": ["result", "logs", "record"], "description": "`record` has every step and call."});
        }
        "iteration" => {
            return json!({"type": "array", "items": {"type": "integer"}, "description": "The index of each loop around the step."});
        }
        "session" => ("string", "The name that run_code was given."),
        "args" => ("object", "The arguments by name."),
        "output_id" => ("string", "From the reply that was cut."),
        "offset" => ("integer", "The character to start at."),
        "path" => ("string", "A workspace path, such as f/crm/quote."),
        "flow" => ("string", "The flow's workspace path, such as f/crm/sale."),
        "stubs" => (
            "object",
            r#"Answers by step id, script path or "METHOD URL". Each is {"result": …}, {"throw": "message"}, {"sequence": […]} or, for HTTP, {"status": 200, "json": …}."#,
        ),
        "answers" => ("object", "Synthetic answers to approvals, by the id of the step that asks."),
        "triggered" => ("boolean", "Give `args` to the flow's preprocessor first, as a trigger does."),
        "skip_waits" => ("boolean", "Pass over sleeps and retry delays."),
        "from_failed" => ("boolean", "Start a new run from a failed one's finished steps, with the code as it is now."),
        "strict" => ("boolean", "Fail when an expression reads something that is not there."),
        "step_id" => ("string", "A step's id, or an address such as each[3]/b or subflow/b."),
        "from_run" => ("string", "Take the state from this run, or from the flow's `last`."),
        "flow_input" => ("object", "Fields of flow_input."),
        "results" => ("object", "Results of earlier steps, by id."),
        "resume" => ("object", "The answer to the approval before the step."),
        "error" => ("object", "For the step `failure`: the error to handle."),
        "source" => ("string", "Code to run in place of the step's own. Nothing is written."),
        "run_id" => ("string", "A run's id, or `last`."),
        "interaction_id" => ("string", "From runs_interactions, or the id of the step that asks."),
        "answer" => ("object", "It must fit the interaction's schema."),
        _ => ("boolean", "Refuse instead of approving."),
    };
    json!({"type": kind, "description": about})
}

/// One envelope fits success and failure.
fn output_schema() -> Value {
    json!({"type": "object", "required": ["status", "result", "error"], "properties": {
        "status": {"type": "string", "enum": ["ok", "failed", "skipped", "waiting"]},
        "result": {"description": "Any JSON. If it was cut, a string with the start of its text."},
        "result_truncated": {"type": "boolean"},
        "error": {"type": ["object", "null"]},
        "logs": {"type": "string"},
        "logs_truncated": {"type": "boolean"},
        "warnings": {"type": "array", "items": {"type": "object"}},
        "usage": {"type": "object"},
        "calls": {"type": "array", "items": {"type": "object"}},
        "steps": {"type": "array", "items": {"type": "object"}},
        "files": {"type": "array", "items": {"type": "object"}},
        "undone": {"type": "boolean", "description": "The session is as it was before this call."},
        "run_id": {"type": ["string", "null"]},
        "output_id": {"type": "string", "description": "Present if anything was cut."},
    }})
}

pub(crate) fn tools(options: &RunOptions, has_workspace: bool, run_code: &ToolSpec, offered: &[ToolSpec]) -> Value {
    let Grants { network, mounts, s3, .. } = &options.grants;
    let has_bucket = matches!(s3, Some(ObjectStorage::Bucket { .. }));
    let reaches_out = *network != Network::default() || has_bucket || !options.tools.describe().is_empty();
    let has_effects = reaches_out || s3.is_some() || mounts.iter().any(|mount| mount.access == Access::ReadWrite);
    let tool = |name: &str, about: &str, input: Value, runs: bool| {
        // Apart from run_code, whatever runs also writes to the store.
        let is_read_only = !runs || (name == RUN_CODE && !has_effects);
        let hints = json!({
            "readOnlyHint": is_read_only, "idempotentHint": !runs,
            "destructiveHint": runs && has_effects, "openWorldHint": runs && reaches_out,
        });
        json!({"name": name, "description": about, "inputSchema": input, "outputSchema": output_schema(), "annotations": hints})
    };
    let built_in = BUILT_IN.iter().take(if has_workspace { BUILT_IN.len() } else { ALWAYS_OFFERED }).map(
        |(name, about, parameters, runs)| {
            let properties: Value =
                parameters.iter().map(|name| name.trim_end_matches('?')).map(|name| (name, parameter(name))).collect();
            let required: Vec<_> = parameters.iter().filter(|name| !name.ends_with('?')).collect();
            tool(name, about, json!({"type": "object", "properties": properties, "required": required}), *runs)
        },
    );
    let of_spec = |spec: &ToolSpec| tool(&spec.name, &spec.description, spec.input_schema.clone(), true);
    [of_spec(run_code)].into_iter().chain(built_in).chain(offered.iter().map(of_spec)).collect()
}
