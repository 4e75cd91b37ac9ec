//! The approval gate.

use std::sync::{Arc, Mutex};
use std::time::Duration;

use serde_json::{Value, json};
use stepbox::{Decision, ErrorKind, Gate, Language, Question, Rule, RunOptions};

use crate::agents::{ADD, Scene};
use crate::alone::command;
use crate::support::{EXECUTOR, Turn, WIRES, failure, folder, js, python, result, run_script, step, with_limits};

type Notes = Arc<Mutex<Vec<Value>>>;

fn read(notes: &Notes) -> Value {
    Value::Array(notes.lock().unwrap().clone())
}

/// A gate that asks about one kind of thing and is given `decisions` in turn, and the questions that it has put.
fn asking(kind: &'static str, decisions: Vec<Decision>) -> (Option<Gate>, Notes) {
    let questions = Notes::default();
    let asked = questions.clone();
    let gate = Gate::new(move |question: &Question| if question.kind == kind { Rule::Ask } else { Rule::Allow });
    let gate = gate.asking(move |question: Question| {
        let mut asked = asked.lock().unwrap();
        let decision = decisions.get(asked.len()).cloned();
        asked.push(serde_json::from_str(&serde_json::to_string(&question).unwrap()).unwrap());
        std::future::ready(decision)
    });
    (Some(gate), questions)
}

/// Adds the tool `pay`, and gives the amounts that it has paid.
fn add_pay(options: &mut RunOptions) -> Notes {
    let payments = Notes::default();
    let paid = payments.clone();
    let pay = move |args: Value| {
        paid.lock().unwrap().push(args["amount"].clone());
        std::future::ready(Ok::<_, String>(args["amount"].clone()))
    };
    let schema = json!({"type": "object", "properties": {"amount": {"type": "integer"}}, "required": ["amount"]});
    options.tools.add("pay", "", schema, pay).unwrap();
    payments
}

#[tokio::test]
async fn a_rule_allows_or_denies_without_asking() {
    let mut options = RunOptions::default();
    let payments = add_pay(&mut options);
    let rule = |question: &Question| match question.args.get().contains("900") {
        true => Rule::Deny("too much".to_owned()),
        false => Rule::Allow,
    };
    options.gate = Some(Gate::new(rule).asking(|_| std::future::ready(Some(Decision::Deny("asked".to_owned())))));
    assert_eq!(result(&js("return await tools.pay({ amount: 5 });", &options).await), json!(5));
    failure(&js("await tools.pay({ amount: 900 });", &options).await, ErrorKind::Denied, "too much");
    failure(&python("await tools.pay(amount=900)", &options).await, ErrorKind::Denied, "too much");
    assert_eq!(read(&payments), json!([5]));
}

#[tokio::test]
async fn a_run_is_approved_changed_or_denied() {
    let decisions = vec![
        Decision::Approve,
        Decision::ApproveWith(json!({"x": 7})),
        Decision::Deny("not today".to_owned()),
        Decision::ApproveWith(json!([7])),
    ];
    let (mut options, (gate, questions)) = (RunOptions::default(), asking("step", decisions));
    let payments = add_pay(&mut options);
    options.gate = gate;
    let pay = step(Language::JavaScript, "return await tools.pay({ amount: x });");
    for paid in [1, 7] {
        assert_eq!(result(&EXECUTOR.run(&pay, r#"{"x": 1}"#, &options).await), json!(paid));
    }
    for reason in ["not today", "not a JSON object"] {
        let record = EXECUTOR.run(&pay, r#"{"x": 1}"#, &options).await;
        assert_eq!((failure(&record, ErrorKind::Denied, reason).name.as_str(), record.usage.fuel), ("NotApproved", 0));
    }
    assert_eq!(read(&payments), json!([1, 7]));
    let questions = read(&questions);
    assert_eq!(questions[0]["args"], json!({"x": 1}));
    assert!(questions[0]["code"].as_str().unwrap().contains("tools.pay"));
}

#[tokio::test]
async fn each_call_is_asked_about_and_changed_arguments_must_fit_the_schema() {
    let decisions = vec![
        Decision::Approve,
        Decision::Deny("once is enough".to_owned()),
        Decision::ApproveWith(json!({"amount": 30})),
        Decision::ApproveWith(json!({"amount": "all"})),
    ];
    let (mut options, (gate, questions)) = (RunOptions::default(), asking("tool", decisions));
    let payments = add_pay(&mut options);
    options.gate = gate;
    let body = "for (const amount of [1, 2, 3, 4]) await tools.pay({ amount }).catch((e) => console.log(e.message));";
    let record = js(body, &options).await;
    assert_eq!(read(&payments), json!([1, 30]));
    assert!(record.logs.contains("once is enough") && record.logs.contains("want integer"), "{}", record.logs);
    assert_eq!(read(&questions)[1], json!({"kind": "tool", "name": "pay", "args": {"amount": 2}, "code": null}));
}

#[tokio::test]
async fn no_answer_is_a_denial() {
    let gate = Gate::new(|_| Rule::Ask);
    let gives_up = gate.clone().asking(|_| std::future::ready(None));
    let never_answers = gate.clone().asking(|_| std::future::pending()).waiting(Duration::from_millis(20));
    for gate in [gate, gives_up, never_answers] {
        let mut options = RunOptions::default();
        options.gate = Some(gate);
        let record = js("console.log('ran');", &options).await;
        failure(&record, ErrorKind::Denied, "none came");
        assert_eq!(record.logs, "");
    }
}

#[tokio::test]
async fn waiting_does_not_use_up_the_steps_time() {
    let mut options = with_limits(&[("timeout", "2s")]);
    let payments = add_pay(&mut options);
    let gate = Gate::new(|question: &Question| if question.kind == "tool" { Rule::Ask } else { Rule::Allow });
    options.gate = Some(gate.asking(|_| async {
        tokio::time::sleep(Duration::from_secs(3)).await;
        Some(Decision::Approve)
    }));
    let (in_js, in_python, endless) = tokio::join!(
        js("return await tools.pay({ amount: 1 });", &options),
        python("return tools.pay.sync(amount=1)", &options),
        js("await tools.pay({ amount: 1 }); await new Promise((done) => setTimeout(done, 60000));", &options),
    );
    assert_eq!((result(&in_js), result(&in_python), read(&payments)), (json!(1), json!(1), json!([1, 1, 1])));
    failure(&endless, ErrorKind::Timeout, "2s");
}

#[tokio::test]
async fn a_script_that_a_step_starts_is_a_tool_call_whose_secrets_are_masked() {
    let caller = "import wmill\ndef main():\n  return wmill.run_script_by_path('f/t/size', {'text': wmill.get_variable('f/t/key')})";
    let root = folder(&[
        ("f/t/caller.py", caller),
        ("f/t/size.py", "def main(text): return len(text)"),
        ("f/t/key.variable.yaml", "{value: open-sesame, is_secret: true}"),
    ]);
    let (gate, questions) = asking("tool", vec![Decision::Approve]);
    assert_eq!(result(&run_script(&root, "f/t/caller", |options| options.gate = gate).await), json!(11));
    assert_eq!(read(&questions), json!([{"kind": "tool", "name": "f/t/size", "args": {"text": "***"}, "code": null}]));
}

#[tokio::test]
async fn an_agents_calls_meet_the_gate_and_a_denial_is_a_result_for_the_model() {
    for wire in WIRES {
        let changed = Decision::ApproveWith(json!({"a": 10, "b": 20, "unit": "t"}));
        let (gate, questions) = asking("tool", vec![Decision::Approve, Decision::Deny("enough".to_owned()), changed]);
        let scene = Scene::new(wire, vec![Turn::calls(&[ADD, ADD, ADD]), Turn::says("Done.")]);
        let record = scene.run(|options| options.gate = gate).await;
        assert_eq!((&result(&record)["output"], record.logs.as_str()), (&json!("Done."), "1\n10\n"));
        let results = scene.model.results(1);
        assert_eq!((results[0].1.as_str(), results[2].1.as_str()), ("3 kg", "30 kg"));
        assert!(results[1].1.ends_with("did not run: enough"), "{results:?}");
        assert_eq!(read(&questions)[2], json!({"kind": "tool", "name": "add", "args": {"a": 1, "b": 2}, "code": null}));
    }
}

#[test]
fn a_refused_flow_asks_no_model_and_a_replay_keeps_a_refusal() {
    let scene = Scene::new(WIRES[0], vec![Turn::calls(&[ADD]), Turn::says("Done.")]);
    scene.command("run f/t/agent GRANT --refuse f/t/*").complains(1, "does not allow");
    scene.command("step f/t/agent agent GRANT --refuse step:f/t/agent/*").complains(1, "does not allow");
    assert!(scene.model.requests().is_empty());

    assert_eq!(scene.command("run f/t/agent GRANT --refuse tool:add --json").json(0)["logs"], "");
    assert!(scene.model.results(1)[0].1.contains("does not allow"));
    let replayed = scene.command("runs replay last --json").json(0);
    assert_eq!((&replayed["logs"], &replayed["differences"]), (&json!(""), &json!([])));
}

#[test]
fn a_run_that_began_behind_a_gate_is_not_carried_on_without_one() {
    let scene = Scene::with(WIRES[0], vec![Turn::calls(&[ADD]), Turn::says("Done.")], json!({}), |modules| {
        modules.insert(0, json!({"id": "first", "value": {"type": "identity"}, "suspend": {"required_events": 1}}));
    });
    scene.command("run f/t/agent GRANT --test --refuse tool:add --json").json(3);
    scene.command("runs answer last first --answer {}").complains(2, "--ask or --refuse");
    assert!(scene.model.requests().is_empty());

    assert_eq!(scene.command("runs resume last --refuse tool:add --json").json(0)["logs"], "");
    assert!(scene.model.results(1)[0].1.contains("does not allow"));
}

#[test]
fn refusing_beats_asking_and_other_names_pass() {
    let root = folder(&[("stepbox.toml", ""), ("f/t/one.js", "export const main = () => 1;")]);
    command(&root, "run f/t/one.js --ask * --refuse f/t/one").complains(1, "does not allow");
    assert_eq!(command(&root, "run f/t/one --refuse tool:* --refuse f/u/*").json(0), json!(1));
}
