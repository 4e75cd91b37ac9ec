//! The host calls of components meet grants, the gate, stubs, secrets and the store as those of scripts do.

use serde_json::{Value, json};
use stepbox::{Decision, ErrorKind, Fix, Gate, Language, Question, Record, Rule, RunOptions, Step, Workspace};
use tempfile::TempDir;

use crate::alone::{column, command};
use crate::replay::edit;
use crate::support::{EXECUTOR, failure, folder, lies_in_clear, result};

const HOST: &str = include_str!("../cases/component/host.wat");
const SECRET: &str = "s3cret-Tok/en+9";

fn workspace() -> TempDir {
    folder(&[
        ("stepbox.toml", ""),
        ("f/t/host.wat", HOST),
        ("f/t/region.variable.yaml", "value: north"),
        ("f/t/token.variable.yaml", &format!("value: {SECRET}\nis_secret: true")),
        ("f/t/api.resource.yaml", "value: { token: '$var:f/t/token' }"),
    ])
}

/// Runs an export as code from outside the workspace.
async fn run(export: &str, args: Value, options: &RunOptions) -> Record {
    EXECUTOR.run(&Step::new(Language::Component, HOST).with_entrypoint(export), &args.to_string(), options).await
}

/// The record of an export that is run as the workspace's own code.
#[track_caller]
fn record(root: &TempDir, export_and_flags: &str, code: i32) -> Value {
    command(root, &format!("run f/t/host --json --entrypoint {export_and_flags}")).json(code)
}

#[tokio::test]
async fn a_component_from_outside_reads_and_sets_only_what_it_is_granted() {
    let root = workspace();
    let mut options = Workspace::open(&root).unwrap().run_options(None).unwrap();
    let region = json!({"path": "f/t/region"});
    for (export, args) in [
        ("variable", region.clone()),
        ("error-message", region.clone()),
        ("resource", json!({"path": "f/t/api"})),
        ("set-variable", json!({"path": "f/t/region", "value": "south", "secret": false})),
        ("set-resource", json!({"path": "f/t/api", "value": "1"})),
    ] {
        let record = run(export, args, &options).await;
        let error = failure(&record, ErrorKind::Denied, "--allow-var");
        assert!(matches!(error.fix.as_deref(), Some(Fix::AllowVariable { .. })), "{export}: {error:?}");
        assert!(!error.message.contains("then failed"), "{export}: {error:?}");
    }
    assert_eq!(result(&run("error-kind", region.clone(), &options).await), "denied");

    options.grants.allow_variables("f/t/region").unwrap();
    assert_eq!(result(&run("variable", region, &options).await), "north");
    failure(&run("variable", json!({"path": "f/t/token"}), &options).await, ErrorKind::Denied, "f/t/token");
}

#[tokio::test]
async fn the_gate_decides_on_a_components_tool_calls_and_its_refusal_is_the_steps_error() {
    let mut options = RunOptions::default();
    for name in ["pay", "refund", "note"] {
        options.tools.add(name, "", json!({}), async |args| Ok::<_, String>(args)).unwrap();
    }
    let rule = |question: &Question| match question.name.as_str() {
        "pay" => Rule::Ask,
        "refund" => Rule::Deny("no refunds".to_owned()),
        _ => Rule::Allow,
    };
    let lower = |_| std::future::ready(Some(Decision::ApproveWith(json!({"amount": 5}))));
    options.gate = Some(Gate::new(rule).asking(lower));
    let paid = run("call", json!({"name": "pay", "args": r#"{"amount": 900}"#}), &options).await;
    assert_eq!(result(&paid), r#"{"amount":5}"#);

    for (export, args, own) in [
        ("call-and-trap", json!({"name": "refund"}), "unreachable"),
        ("call-and-fail", json!({"name": "refund"}), "no luck"),
        ("call-two-and-trap", json!({"first": "refund", "second": "note"}), "unreachable"),
    ] {
        let record = run(export, args, &options).await;
        assert!(failure(&record, ErrorKind::Denied, "no refunds").message.contains(own), "{export}: {record:?}");
    }
}

#[test]
fn stubs_answer_a_component_and_its_calls_are_listed() {
    let root = workspace();
    for (flags, expected, kind) in [
        (r#"call --args {"name":"stock","args":"{}"} --stub stock=60"#, "60", "tool"),
        (r#"variable -a path=f/t/region --stub wmill.getVariable="west""#, "west", "wmill"),
        (r#"resource -a path=f/t/api --stub wmill.get_resource=[1]"#, "[1]", "wmill"),
        (r#"swap-state --args {"value":"2"} --stub wmill.get_state=1"#, "1", "wmill"),
    ] {
        let record = record(&root, &format!("{flags} --test"), 0);
        assert_eq!((&record["result"], &record["warnings"]), (&json!(expected), &json!([])), "{flags}");
        assert_eq!((&record["calls"][0]["kind"], &record["calls"][0]["mode"]), (&json!(kind), &json!("stubbed")));
    }
    let wrong = record(&root, "variable -a path=f/t/region --test --stub wmill.get_variable=1", 1);
    assert!(wrong["error"]["message"].as_str().unwrap().contains("a string"), "{wrong}");
}

#[test]
fn a_secret_that_a_component_reads_or_sets_is_masked_and_sealed() {
    let root = workspace();
    for (flags, secret) in [
        ("variable -a path=f/t/token", SECRET),
        ("resource -a path=f/t/api", SECRET),
        ("set-variable -a path=f/t/pin -a value=made-up-4711 -a secret=true", "made-up-4711"),
    ] {
        let record = record(&root, &format!("{flags} --record"), 0);
        assert!(record["result"].as_str().unwrap().contains("***") && !record.to_string().contains(secret), "{record}");
    }
    assert!(!lies_in_clear(&root.path().join(".state"), SECRET));
}

#[test]
fn a_replay_answers_a_component_from_the_call_log() {
    let root = workspace();
    let recorded = record(&root, "variable -a path=f/t/region --record", 0);
    edit(&root, "f/t/region.variable.yaml", "north", "south");
    let replay = command(&root, "runs replay last --json").json(0);
    assert_eq!((&replay["result"], &replay["differences"]), (&json!("north"), &json!([])));
    assert_eq!(column(&replay["calls"], "mode"), json!(["replayed"]));
    assert_eq!(replay["usage"]["fuel"], recorded["usage"]["fuel"]);
}

#[test]
fn a_components_state_outlives_a_stored_run() {
    let root = workspace();
    let swap = |value: &str| record(&root, &format!(r#"swap-state --args {{"value":"{value}"}} --record"#), 0);
    assert_eq!(swap("[1]")["result"], "null");
    assert_eq!(swap("[2]")["result"], "[1]");
}

#[test]
fn a_flow_may_spell_a_components_parameter_with_underscores() {
    let component = r#"(component
      (core module $code (func (export "same") (param i32) (result i32) (local.get 0)))
      (core instance $code (instantiate $code))
      (func (export "main") (param "unit-cents" u32) (result u32) (canon lift (core func $code "same"))))"#;
    let flow = |name: &str| {
        let inputs = format!("{{{name}: {{type: static, value: 7}}}}");
        format!("value: {{modules: [{{id: a, value: {{type: script, path: f/t/same, input_transforms: {inputs}}}}}]}}")
    };
    let root = folder(&[
        ("stepbox.toml", ""),
        ("f/t/same.wat", component),
        ("f/t/right.flow/flow.yaml", &flow("unit_cents")),
        ("f/t/wrong.flow/flow.yaml", &flow("unit_cent")),
    ]);
    assert_eq!(command(&root, "run f/t/right").json(0), 7);
    assert_eq!(command(&root, "validate f/t/right --json").json(0)["errors"], 0);
    assert_eq!(command(&root, "validate f/t/wrong --json").json(1)["errors"], 2);
}
