//! The state machine, against a host with a fake clock and no Wasm.
//!
//! A step's source is one word that says what it does. Expressions are bare paths.

use std::collections::HashMap;
use std::sync::{Arc, Mutex};
use std::time::Duration;

use futures::FutureExt;
use futures::future::BoxFuture;
use serde_json::value::RawValue;
use serde_json::{Value, json};
use stepbox_flow::{
    Approval, Call, Definition, End, Halt, Host, Json, Notice, Outcome, Place, Runner, Settings, Suspend, Target,
    Toolbox, Verdict, Wait,
};
use stepbox_policy::{ErrorKind, StepError};

const HOUR: Duration = Duration::from_secs(3600);

#[derive(Default)]
struct Fake(Mutex<World>);

#[derive(Default)]
struct World {
    now: Duration,
    journal: HashMap<String, Outcome>,
    due: HashMap<String, Duration>,
    verdicts: HashMap<String, Verdict>,
    /// The key of each step that really ran.
    ran: Vec<String>,
    /// The keys at which a `flaky` step fails.
    failing: Vec<&'static str>,
    /// The host dies instead of running more steps than this.
    dies_after: Option<usize>,
    warnings: Vec<String>,
}

impl Fake {
    fn world(&self) -> std::sync::MutexGuard<'_, World> {
        self.0.lock().unwrap()
    }

    /// `None` if the run has parked.
    fn pass(&self, flow: &Value, input: Value) -> Option<Result<End, StepError>> {
        let (flow, problems) = Definition::parse("f/test", &json!({ "value": flow }));
        assert_eq!(problems, []);
        let settings = Settings { max_steps: 1000, ..Settings::default() };
        match Runner::new(self, &settings).run(&flow, Json::of(&input)).now_or_never().expect("the host never blocks") {
            Ok(end) => Some(Ok(end)),
            Err(Halt::Aborted(error)) => Some(Err(error)),
            Err(Halt::Parked) => None,
        }
    }

    fn result(&self, flow: &Value, input: Value) -> Option<Value> {
        self.pass(flow, input).map(|end| serde_json::from_str(end.unwrap().result.raw().get()).unwrap())
    }
}

impl Host for Fake {
    fn flow(&self, path: &str) -> Result<Arc<Definition>, StepError> {
        let calls_itself = json!({"value": {"modules": [{"id": "again", "value": {"type": "flow", "path": path}}]}});
        Ok(Arc::new(Definition::parse(path, &calls_itself).0))
    }

    fn stand_in(&self, _: &Call<'_>) -> Result<Option<Outcome>, Halt> {
        Ok(None)
    }

    fn agent<'f>(&'f self, _: &'f Call<'f>, _: &'f dyn Toolbox) -> BoxFuture<'f, Result<Outcome, Halt>> {
        unreachable!("no flow here has an agent")
    }

    async fn run(&self, call: &Call<'_>) -> Result<Outcome, Halt> {
        let (mut world, key) = (self.world(), &call.place.key);
        if let Some(outcome) = world.journal.get(key) {
            return Ok(outcome.clone());
        }
        if world.dies_after.is_some_and(|most| world.ran.len() >= most) {
            return Err(Halt::Aborted(StepError::new(ErrorKind::Host, "killed")));
        }
        let Target::Inline { content, .. } = &call.place.module.step().unwrap().target else { unreachable!() };
        let fails = content == "throw" || (content == "flaky" && world.failing.contains(&key.as_str()));
        let outcome =
            if fails { Err(StepError::new(ErrorKind::Exception, "broken")) } else { Ok(call.args.get("x").unwrap()) };
        world.ran.push(key.clone());
        Ok(world.journal.entry(key.clone()).or_insert(outcome).clone())
    }

    fn cached(&self, _: &str, _: &Definition, _: &Json) -> Result<Option<Json>, Halt> {
        Ok(None)
    }

    fn cache(&self, _: &Definition, _: &Json, _: &Json, _: Duration) -> Result<(), Halt> {
        Ok(())
    }

    async fn evaluate(&self, key: &str, _: &Json) -> Result<Result<Box<RawValue>, StepError>, Halt> {
        Ok(Err(StepError::new(ErrorKind::Exception, format!("{key} needs a sandbox"))))
    }

    fn resolve(&self, value: &Json) -> Outcome {
        Ok(value.clone())
    }

    async fn sleep(&self, place: &Place<'_>, why: Wait, duration: Duration) -> Result<(), Halt> {
        let World { now, due, .. } = &mut *self.world();
        if *due.entry(format!("{} {why:?}", place.key)).or_insert(*now + duration) <= *now {
            Ok(())
        } else {
            Err(Halt::Parked)
        }
    }

    fn approval(&self, place: &Place<'_>, _: &Suspend, _: &Json) -> Result<Verdict, Halt> {
        self.world().verdicts.get(&place.address).cloned().ok_or(Halt::Parked)
    }

    fn chance(&self, _: &str) -> f64 {
        0.0
    }

    fn notice(&self, notice: Notice<'_>) -> Result<(), Halt> {
        if let Notice::Missing { message, .. } = notice {
            self.world().warnings.push(message.to_owned());
        }
        Ok(())
    }
}

fn path(expr: &str) -> Value {
    json!({"type": "javascript", "expr": expr})
}

/// A step that returns `x`, with these options.
fn step(id: &str, word: &str, x: &str, mut options: Value) -> Value {
    options["id"] = id.into();
    options["value"] =
        json!({"type": "rawscript", "language": "bun", "content": word, "input_transforms": {"x": path(x)}});
    options
}

fn echo(id: &str, x: &str) -> Value {
    step(id, "echo", x, json!({}))
}

fn each(modules: Value, mut settings: Value) -> Value {
    (settings["type"], settings["iterator"], settings["modules"]) =
        ("forloopflow".into(), path("flow_input.items"), modules);
    json!({"id": "each", "value": settings})
}

fn approved(answer: Value) -> Verdict {
    Verdict::Approved(Approval { answers: vec![Json::of(&answer)], approvers: vec!["rep".to_owned()] })
}

const ITEM: &str = "flow_input.iter.value";

#[test]
fn a_retry_waits_out_its_backoff_and_not_a_moment_less() {
    let retry = json!({"retry": {"exponential": {"attempts": 2, "seconds": 60}}});
    let (host, flow) = (Fake::default(), json!({"modules": [step("a", "flaky", "flow_input.n", retry)]}));
    host.world().failing = vec!["a", "a#2"];
    let minute = Duration::from_secs(60);
    for (now, tries) in [(Duration::ZERO, 1), (minute - Duration::from_nanos(1), 1), (minute, 2), (HOUR, 2)] {
        host.world().now = now;
        assert_eq!((host.result(&flow, json!({"n": 7})), host.world().ran.len()), (None, tries), "at {now:?}");
    }
    host.world().now = HOUR + minute;
    assert_eq!(host.result(&flow, json!({"n": 7})), Some(json!(7)));
}

#[test]
fn a_week_of_sleep_comes_after_its_step() {
    let flow =
        json!({"modules": [step("a", "echo", "flow_input.n", json!({"sleep": 604_800})), echo("b", "results.a")]});
    let host = Fake::default();
    assert_eq!(host.result(&flow, json!({"n": 1})), None);
    host.world().now = 7 * 24 * HOUR;
    assert_eq!(host.result(&flow, json!({"n": 1})), Some(json!(1)));
    assert_eq!(host.world().ran, ["a", "b"]);
}

#[test]
fn a_retried_loop_starts_again_from_its_first_item() {
    let mut looped = each(json!([step("b", "flaky", ITEM, json!({}))]), json!({}));
    looped["retry"] = json!({"constant": {"attempts": 2}});
    let host = Fake::default();
    host.world().failing = vec!["each[1]/b", "each#2[2]/b"];
    assert_eq!(host.result(&json!({"modules": [looped]}), json!({"items": [5, 6, 7]})), Some(json!([5, 6, 7])));
    let items: String = host.world().ran.iter().map(|key| &key[key.len() - 4..key.len() - 3]).collect();
    assert_eq!(items, "01012012");
}

#[test]
fn an_answer_reaches_only_the_next_step_and_a_wrong_path_is_named() {
    let ask = step("ask", "echo", "flow_input", json!({"suspend": {"required_events": 1}}));
    let flow = json!({"modules": [ask, echo("right", "resume.yes"), echo("wrong", "results.ask.yes"), echo("z", "results.right")]});
    let host = Fake::default();
    assert_eq!(host.result(&flow, json!({"n": 1})), None);
    host.world().verdicts.insert("ask".to_owned(), approved(json!({"yes": true})));
    assert_eq!(host.result(&flow, json!({"n": 1})), Some(json!(true)));
    let warnings = &host.world().warnings;
    assert!(
        warnings.len() == 1 && warnings[0].contains("results.ask has no key `yes`; its keys are n"),
        "{warnings:?}"
    );
}

#[test]
fn a_refusal_is_not_retried_or_passed_over_but_the_handler_sees_it() {
    let options =
        json!({"suspend": {"required_events": 1}, "continue_on_error": true, "retry": {"constant": {"attempts": 3}}});
    let flow = json!({"modules": [step("ask", "echo", "flow_input", options), echo("z", "flow_input")], "failure_module": echo("failure", "error.name")});
    for (verdict, name) in
        [(Verdict::Refused("rep".to_owned()), "SuspendedDisapproved"), (Verdict::Expired, "SuspendedTimedOut")]
    {
        let host = Fake::default();
        host.world().verdicts.insert("ask".to_owned(), verdict);
        assert_eq!(host.result(&flow, json!({})), Some(json!(name)));
        assert_eq!(host.world().ran, ["ask", "failure"]);
    }
}

#[test]
fn a_parked_iteration_keeps_its_share_of_parallelism() {
    let body = json!([step("ask", "echo", ITEM, json!({"suspend": {"required_events": 1}}))]);
    let flow = json!({"modules": [each(body, json!({"parallel": true, "parallelism": 2}))]});
    let (host, input) = (Fake::default(), json!({"items": [5, 6, 7]}));
    for (started, next) in [(2, 1), (3, 2), (3, 0)] {
        assert_eq!((host.result(&flow, input.clone()), host.world().ran.len()), (None, started));
        host.world().verdicts.insert(format!("each[{next}]/ask"), approved(json!(null)));
    }
    assert_eq!(host.result(&flow, input), Some(json!([5, 6, 7])));
}

#[test]
fn a_stop_climbs_through_branches_to_the_nearest_loop() {
    let stop = step("b", "echo", ITEM, json!({"stop_after_if": {"expr": "result"}}));
    let branch = json!({"id": "pick", "value": {"type": "branchone", "branches": [], "default": [stop]}});
    let flow =
        json!({"modules": [each(json!([branch, echo("c", "results.b")]), json!({})), echo("z", "results.each")]});
    let host = Fake::default();
    assert_eq!(host.result(&flow, json!({"items": [0, 1, 2]})), Some(json!([0, 1])));
    assert_eq!(host.world().ran, ["each[0]/pick/b", "each[0]/c", "each[1]/pick/b", "z"]);
}

#[test]
fn endless_loops_and_flows_that_call_themselves_meet_a_limit() {
    let endless = json!({"id": "spin", "value": {"type": "whileloopflow", "modules": [echo("b", ITEM)]}});
    let recursive = json!({"id": "again", "continue_on_error": true, "value": {"type": "flow", "path": "f/test"}});
    for (module, words) in [(endless, "--max-steps"), (recursive, "calls itself")] {
        let error = Fake::default().pass(&json!({"modules": [module]}), json!({})).unwrap().unwrap_err();
        assert!(error.message.contains(words), "{error}");
    }
}

#[test]
fn a_run_that_is_killed_after_any_step_ends_as_one_that_was_not() {
    let flaky = step("b", "flaky", ITEM, json!({"retry": {"constant": {"attempts": 1}}}));
    let branches = json!([{"modules": [echo("left", "results.b")]}, {"skip_failure": true, "modules": [step("right", "throw", ITEM, json!({}))]}]);
    let both = json!({"id": "both", "value": {"type": "branchall", "branches": branches}});
    for parallel in [false, true] {
        let looped = each(json!([flaky, both]), json!({"parallel": parallel}));
        let flow =
            json!({"modules": [looped, echo("z", "results.each")], "failure_module": echo("failure", "error.step_id")});
        let start = |dies_after| Fake(World { failing: vec!["each[1]/b"], dies_after, ..World::default() }.into());
        let (whole, input) = (start(None), json!({"items": [5, 6, 7]}));
        assert_eq!(whole.result(&flow, input.clone()), Some(json!([[5, "right"], [6, "right"], [7, "right"]])));
        let all = whole.world().ran.clone();
        for steps in 0..all.len() {
            let host = start(Some(steps));
            assert!(host.pass(&flow, input.clone()).unwrap().is_err());
            host.world().dies_after = None;
            assert_eq!(
                (host.result(&flow, input.clone()), &host.world().ran),
                (whole.result(&flow, input.clone()), &all)
            );
        }
    }
}
