//! `runs resume --from-failed`: a new run from the finished steps of one that failed.

use serde_json::{Value, json};
use stepbox::{Mode, ResumeRequest, Service, Store, Workspace};
use tempfile::TempDir;

use crate::agents::{ADD, Scene};
use crate::support::{EXECUTOR, Output, Server, Turn, WIRES, folder, lies_in_clear, stepbox};

const BROKEN: &str = "export const main = (x) => { if (String(x).includes('bad')) throw Error('broken'); return x };";
const MENDED: &str = "export const main = (x) => `mended ${x}`;";

/// A workspace whose script `send` has an effect that can be counted, and whose script `fragile` fails for `bad`.
pub(crate) struct Shop {
    pub(crate) root: TempDir,
    pub(crate) server: Server,
}

/// A module that gives the value of `expression` to one of those scripts.
pub(crate) fn call(id: &str, script: &str, expression: &str) -> Value {
    let inputs = json!({"x": {"type": "javascript", "expr": expression}});
    json!({"id": id, "value": {"type": "script", "path": format!("f/a/{script}"), "input_transforms": inputs}})
}

pub(crate) fn with(mut module: Value, name: &str, option: Value) -> Value {
    module[name] = option;
    module
}

pub(crate) fn each(items: &str, body: &[Value]) -> Value {
    let iterator = json!({"type": "javascript", "expr": items});
    json!({"id": "each", "value": {"type": "forloopflow", "iterator": iterator, "modules": body}})
}

impl Shop {
    pub(crate) fn new(flow: &Value) -> Self {
        let server = Server::start();
        let send = format!("export const main = async (x) => (await fetch(`{}/${{x}}`), x);", server.base);
        let root = folder(&[("wmill.yaml", ""), ("f/a/send.js", &send), ("f/a/fragile.js", BROKEN)]);
        let shop = Self { root, server };
        shop.set_flow(flow);
        shop
    }

    /// With a run that has failed.
    fn failed(flow: &Value) -> Self {
        let shop = Self::new(flow);
        shop.run(&[]).complains(1, "broken");
        shop
    }

    pub(crate) fn write(&self, file: &str, text: &str) {
        std::fs::write(self.root.path().join(file), text).unwrap();
    }

    pub(crate) fn set_flow(&self, flow: &Value) {
        let value = if flow.is_array() { json!({ "modules": flow }) } else { flow.clone() };
        self.write("f/a/x.flow.json", &json!({ "value": value }).to_string());
    }

    pub(crate) fn mend(&self) {
        self.write("f/a/fragile.js", MENDED);
    }

    pub(crate) fn command(&self, args: &[&str]) -> Output {
        stepbox(&self.root, args)
    }

    fn run(&self, flags: &[&str]) -> Output {
        self.command(&[&["run", "f/a/x", "--allow-private", &self.server.authority], flags].concat())
    }

    pub(crate) fn resume(&self, flags: &[&str]) -> Output {
        self.command(&[&["runs", "resume", "last", "--from-failed"], flags].concat())
    }

    /// What `send` was given, in order.
    pub(crate) fn sent(&self) -> Vec<String> {
        self.server.requests().iter().map(|request| request["path"].as_str().unwrap()[1..].to_owned()).collect()
    }
}

pub(crate) fn modes(record: &Value) -> Vec<String> {
    let line = |step: &Value| format!("{} {}", step["address"], step["mode"]).replace('"', "");
    record["steps"].as_array().unwrap().iter().map(line).collect()
}

fn three_steps() -> Value {
    json!([call("a", "send", "'first'"), call("b", "fragile", "results.a + ' bad'"), call("c", "send", "'last'")])
}

#[test]
fn finished_steps_do_not_run_again_and_the_old_run_stays() {
    let shop = Shop::failed(&three_steps());
    let old = shop.command(&["runs", "show", "last", "--json"]).json(0);
    shop.mend();
    let new = shop.resume(&["--json"]).json(0);
    assert_eq!(modes(&new), ["a taken_over", "b real", "c real"]);
    assert_eq!((&new["steps"][1]["result"], &new["warnings"]), (&json!("mended first bad"), &json!([])));
    assert_eq!(shop.sent(), ["first", "last"]);

    let id = old["run_id"].as_str().unwrap();
    assert_eq!(shop.command(&["runs", "show", id, "--json"]).json(0), old);
    assert_eq!(shop.command(&["runs", "list", "--json"]).json(0)[0]["resumed_from"], id);
    shop.command(&["runs", "replay", "last"]).complains(0, "the same as the recording");
    assert_eq!(shop.command(&["step", "f/a/x", "b", "--from", "last"]).json(0), "mended first bad");
    shop.command(&["runs", "save", "last"]).complains(0, "the case passes");
    shop.command(&["runs", "resume", id, "--from-failed"]).complains(0, "before this one");
}

#[test]
fn only_the_run_of_a_flow_that_has_failed_can_be_gone_on_from() {
    let shop = Shop::new(&json!([with(call("a", "send", "1"), "suspend", json!({"required_events": 1}))]));
    shop.run(&[]).complains(3, "is waiting");
    shop.resume(&[]).complains(2, "has not failed, but is waiting");
    shop.command(&["runs", "resume", "last", "--timeout", "5s"]).complains(2, "--timeout needs --from-failed");
    shop.command(&["runs", "answer", "last", "a", "--approver", "x"]).json(0);
    shop.resume(&[]).complains(2, "its status is ok");
    shop.command(&["run", "f/a/fragile", "-a", "x=bad", "--record"]).complains(1, "broken");
    shop.resume(&[]).complains(2, "the run of a script");
}

#[test]
fn a_loop_goes_on_at_the_iteration_that_failed_through_any_number_of_resumes() {
    for parallel in [false, true] {
        let body = [call("a", "send", "flow_input.iter.index"), call("b", "fragile", "flow_input.iter.value")];
        let mut flow = json!([each("['x', 'bad', 'z']", &body)]);
        flow[0]["value"]["parallel"] = parallel.into();
        let shop = Shop::failed(&flow);
        shop.resume(&[]).complains(1, "broken");
        shop.mend();
        let last = if parallel { "z" } else { "mended z" };
        let resumed = shop.resume(&[]);
        assert_eq!(resumed.json(0), json!(["x", "mended bad", last]));
        resumed.complains(0, "step each/b: its code has changed");
        let mut sent = shop.sent();
        sent.sort();
        assert_eq!(sent, ["0", "1", "2"]);
    }
}

#[test]
fn steps_inside_branches_and_nested_flows_are_taken_over() {
    let nested = json!({"id": "sub", "value": {"type": "flow", "path": "f/a/inner"}});
    let branches = json!([{"modules": [call("one", "send", "'branch'")]}, {"modules": [nested]}]);
    let shop =
        Shop::new(&json!([{"id": "all", "value": {"type": "branchall", "parallel": false, "branches": branches}}]));
    shop.write("f/a/inner.flow.json", &json!({"value": {"modules": three_steps()}}).to_string());
    shop.run(&[]).complains(1, "broken");
    shop.mend();
    assert_eq!(shop.resume(&[]).json(0), json!(["branch", "last"]));
    assert_eq!(shop.sent(), ["branch", "first", "last"]);
}

#[test]
fn changed_arguments_stop_the_run_until_the_step_is_kept_or_run_again() {
    for (flag, sent, given) in
        [("--keep", vec!["first", "last"], "first"), ("--rerun", vec!["first", "new", "last"], "new")]
    {
        let (shop, mut flow) = (Shop::failed(&three_steps()), three_steps());
        flow[0] = call("a", "send", "'new'");
        shop.set_flow(&flow);
        shop.mend();
        shop.resume(&[]).complains(1, "arguments have changed since: x. Resume with --keep a");
        shop.resume(&[flag, "nothing"]).complains(2, "has no step `nothing`");
        let record = shop.resume(&[flag, "a", "--json"]).json(0);
        assert_eq!(record["steps"][1]["result"], format!("mended {given} bad"));
        assert_eq!(record["warnings"].to_string().contains("arguments have changed: x"), flag == "--keep");
        assert_eq!(shop.sent(), sent);
    }
}

#[test]
fn an_expression_that_reads_the_clock_or_chance_keeps_its_value() {
    let body = [call("a", "send", "flow_input.iter.value + Date.now()"), call("b", "fragile", "'bad'")];
    let shop = Shop::failed(&json!([each("[Math.random()]", &body)]));
    shop.mend();
    assert_eq!(shop.resume(&[]).json(0), json!(["mended bad"]));
    assert_eq!(shop.sent().len(), 1);
}

#[test]
fn a_flow_may_gain_steps_but_not_lose_a_finished_one_unnoticed() {
    let (shop, mut flow) = (Shop::failed(&three_steps()), three_steps());
    shop.mend();
    shop.set_flow(&json!([call("renamed", "send", "'first'")]));
    shop.resume(&[]).complains(2, "no longer has them in the same place: a.");
    flow.as_array_mut().unwrap().insert(0, call("new", "send", "'new'"));
    shop.set_flow(&flow);
    assert_eq!(modes(&shop.resume(&["--json"]).json(0)), ["new real", "a taken_over", "b real", "c real"]);
    assert_eq!(shop.sent(), ["first", "new", "last"]);

    let (shop, mut flow) = (Shop::failed(&three_steps()), three_steps());
    flow[0]["skip_if"] = json!({"expr": "true"});
    shop.set_flow(&flow);
    shop.mend();
    shop.resume(&[]).complains(0, "took another way: a");

    let inline = json!({"type": "rawscript", "language": "bun", "content": "export const main = () => 1"});
    let shop = Shop::failed(&json!([{"id": "each", "value": inline}, call("b", "fragile", "'bad'")]));
    shop.set_flow(&json!([each("[1]", &[call("a", "send", "1")])]));
    shop.resume(&[]).complains(0, "step each: its code has changed");
}

#[test]
fn a_failure_that_the_flow_went_on_from_stands_and_the_one_that_ended_it_gets_all_its_tries() {
    let retry = json!({"constant": {"attempts": 1, "seconds": 0}});
    let passed = with(with(call("a", "fragile", "'bad'"), "continue_on_error", true.into()), "retry", retry.clone());
    let mut skipping = each("['bad', 'good']", &[call("b", "fragile", "flow_input.iter.value")]);
    skipping["value"]["skip_failures"] = true.into();
    let last = with(call("c", "fragile", "`bad ${results.a.error.message} ${results.each[1]}`"), "retry", retry);
    let handler = call("failure", "send", "error.step_id");
    let shop = Shop::failed(&json!({"modules": [passed, skipping, last], "failure_module": handler}));
    assert_eq!(shop.sent(), ["b", "c"]);

    let again = shop.resume(&["--json"]).json(1);
    let expected = ["a taken_over", "each real", "each[0]/b taken_over", "each[0]/failure taken_over"];
    assert_eq!(modes(&again), [&expected[..], &["each[1]/b taken_over", "c real", "failure real"]].concat());
    assert_eq!(again["steps"][5]["attempts"], 2);
    shop.mend();
    let resumed = shop.resume(&[]);
    assert_eq!(resumed.json(0), "mended bad broken good");
    resumed.complains(0, "which went on, so that failure was taken over; --rerun a");
    assert_eq!(shop.sent(), ["b", "c", "c"]);
}

#[test]
fn a_loop_that_was_retried_is_taken_from_its_last_try() {
    let body = [call("a", "send", "flow_input.iter.index"), call("b", "fragile", "flow_input.iter.value")];
    let shop = Shop::failed(&json!([with(each("['x', 'bad']", &body), "retry", json!({"constant": {"attempts": 1}}))]));
    shop.mend();
    assert_eq!(shop.resume(&[]).json(0), json!(["x", "mended bad"]));
    assert_eq!(shop.sent(), ["0", "1", "0", "1"]);
}

#[test]
fn an_approval_that_was_given_stands_and_one_that_was_refused_is_asked_again() {
    let asker = with(call("a", "send", "'ask'"), "suspend", json!({"required_events": 1}));
    let flow = |asker: &Value| json!([asker, call("b", "fragile", "`${resume.word} ${approvers}`")]);
    let shop = Shop::new(&flow(&asker));
    let answer =
        |flags: &[&str]| shop.command(&[&["runs", "answer", "last", "a", "--approver", "ann"], flags].concat());
    shop.run(&[]).complains(3, "is waiting");
    answer(&["--deny"]).complains(1, "Disapproved by ann");
    shop.resume(&[]).complains(3, "a needs an approval");
    // The new run needs nothing more of the old one.
    assert_eq!(shop.command(&["runs", "prune", "--older-than", "0", "--json"]).json(0)["removed"], 1);
    answer(&["--answer", r#"{"word":"bad"}"#]).complains(1, "broken");
    let failed = shop.command(&["runs", "list", "--json"]).json(0)[0]["run_id"].as_str().unwrap().to_owned();
    shop.mend();
    assert_eq!(shop.resume(&[]).json(0), "mended bad ann");
    assert_eq!(shop.sent(), ["ask"]);

    let again = |flags: &[&str]| shop.command(&[&["runs", "resume", &failed, "--from-failed"], flags].concat());
    again(&["--rerun", "a"]).complains(3, "a needs an approval");
    shop.set_flow(&flow(&with(asker, "suspend", json!({"required_events": 2}))));
    again(&[]).complains(3, "(0 of 2)");
}

#[test]
fn a_sleep_that_is_over_is_not_slept_again_and_one_that_was_cancelled_is() {
    let flow =
        |seconds: f64| json!([with(call("a", "send", "1"), "sleep", seconds.into()), call("b", "fragile", "'bad'")]);
    let shop = Shop::failed(&flow(0.01));
    shop.set_flow(&flow(1000.0));
    shop.resume(&[]).complains(1, "broken");
    shop.run(&[]).complains(3, "is waiting");
    shop.command(&["runs", "cancel", "last", "--json"]).json(0);
    shop.resume(&[]).complains(3, "sleeps for");
    assert_eq!(shop.sent(), ["1", "1"]);
}

#[test]
fn what_finished_steps_set_is_still_there_and_secrets_stay_sealed() {
    let shop = Shop::new(&json!([call("a", "set", "'$var:f/a/token'"), call("b", "fragile", "results.a")]));
    shop.write("f/a/token.variable.yaml", "{value: bad-hunter2, is_secret: true}");
    let client = "import * as wmill from 'windmill-client';";
    let set = "await wmill.setVariable('f/a/made', 'made-' + 'secret', true); await wmill.setFlowUserState('k', 7)";
    shop.write("f/a/set.js", &format!("{client} export async function main(x) {{ {set}; return x }}"));
    shop.run(&[]).complains(1, "broken");
    let read = "[x, x.length, (await wmill.getVariable('f/a/made')).length, await wmill.getFlowUserState('k')]";
    shop.write("f/a/fragile.js", &format!("{client} export const main = async (x) => {read};"));
    shop.resume(&["--allow-var", "f/other/*"]).complains(2, "which the new run could not read");
    assert_eq!(shop.resume(&[]).json(0), json!(["***", 11, 11, 7]));
    for secret in ["bad-hunter2", "made-secret"] {
        assert!(!lies_in_clear(&shop.root.path().join(".state"), secret));
    }
}

#[test]
fn the_new_run_needs_the_gate_and_can_be_given_a_grant_that_was_missing() {
    let shop = Shop::new(&json!([call("a", "fragile", "'fine'"), call("b", "send", "results.a")]));
    shop.command(&["run", "f/a/x", "--refuse", "tool:*"]).complains(1, "denied");
    shop.resume(&[]).complains(2, "began behind an approval gate");
    shop.resume(&["--refuse", "step:f/a/x"]).complains(1, "denied");
    assert_eq!(shop.resume(&["--refuse", "tool:*", "--allow-private", &shop.server.authority]).json(0), "fine");
}

#[test]
fn a_test_stays_a_test_with_its_stubs_and_a_real_run_can_be_tried_as_one() {
    let shop = Shop::new(&three_steps());
    shop.run(&["--test", "--stub", r#"a="stub""#, "--stub", "c=3"]).complains(1, "broken");
    let record = shop.resume(&["--stub", "b=2", "--json"]).json(0);
    assert_eq!(modes(&record), ["a taken_over", "b stubbed", "c stubbed"]);
    assert_eq!((&record["test"], &record["warnings"], shop.sent().len()), (&json!(true), &json!([]), 0));

    shop.run(&[]).complains(1, "broken");
    shop.resume(&["--stub", "b=2"]).complains(2, "add --test");
    shop.write("mended.js", MENDED);
    assert_eq!(shop.resume(&["--test", "--source", "b=mended.js", "--stub", "c=3"]).json(0), 3);
    assert_eq!(shop.sent(), ["first"]);
}

#[tokio::test]
async fn an_agent_goes_on_at_the_turn_that_failed() {
    let script = vec![Turn::calls(&[ADD, ("fail", "{}")]), Turn::error(400, "no"), Turn::says("done")];
    let (scene, state) = (Scene::new(WIRES[0], script), folder(&[]));
    let store = Store::open(&state).unwrap();
    assert!(scene.run(|options| options.store = Some(store.clone())).await.error.is_some());
    let run = store.run("last").unwrap();
    let options = run.options().unwrap();
    let record = Service::new(&EXECUTOR, &options).resume_failed(&run, ResumeRequest::default()).await.unwrap();
    let record = serde_json::to_value(record).unwrap();
    let taken_over = ["agent/turn1 taken_over", "agent[0]/add taken_over", "agent[1]/fail taken_over"];
    assert_eq!(modes(&record), [&["agent real"], &taken_over[..], &["agent/turn2 real"]].concat());
    assert_eq!((&record["result"]["output"], scene.model.requests().len()), (&json!("done"), 3));
}

#[tokio::test]
async fn the_library_refuses_another_workspace_and_an_outsiders_code() {
    let shop = Shop::failed(&three_steps());
    shop.mend();
    let run = Store::open(shop.root.path().join(".state")).unwrap().run("last").unwrap();
    let (own, other) = (run.options().unwrap(), folder(&[]));
    let other = Workspace::open(&other).unwrap().run_options(None).unwrap();
    let refusal = Service::new(&EXECUTOR, &other).resume_failed(&run, ResumeRequest::default()).await.unwrap_err();
    assert!(refusal.to_string().contains("belongs to another workspace"), "{refusal}");

    let (service, mut request) = (Service::new(&EXECUTOR, &own), ResumeRequest::default());
    request.flow = Some(service.load_flow("f/a/x").await.unwrap().into_outsider());
    let refusal = service.resume_failed(&run, request).await.unwrap_err();
    assert!(refusal.to_string().contains("from outside the workspace"), "{refusal}");
    let record = service.resume_failed(&run, ResumeRequest::default()).await.unwrap();
    assert_eq!((record.steps[0].mode, record.result.get()), (Mode::TakenOver, r#""last""#));
}
