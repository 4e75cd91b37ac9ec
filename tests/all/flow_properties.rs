//! Seeded properties of flows.

use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering};

use rand::rngs::ChaCha8Rng;
use rand::seq::IndexedRandom;
use rand::{RngExt, SeedableRng};
use serde_json::{Value, json};
use stepbox::{Event, Flow, Record, RunOptions, Store, Workspace};
use tokio::sync::Notify;

use crate::support::{EXECUTOR, folder, result};

const KEYS: [&str; 9] = ["a", "b", "0", "1", "length", "constructor", "__proto__", "map", "é x"];

fn flow(value: Value) -> Flow {
    let root = folder(&[("f/t.flow/flow.json", &json!({ "value": value }).to_string())]);
    Workspace::open(&root).unwrap().flow("f/t").unwrap()
}

fn script(id: &str, body: &str, x: &str) -> Value {
    let (content, x) =
        (format!("export async function main(x) {{ {body} }}"), json!({"type": "javascript", "expr": x}));
    json!({"id": id, "value": {"type": "rawscript", "language": "bun", "content": content, "input_transforms": {"x": x}}})
}

fn any_json(random: &mut ChaCha8Rng, depth: usize) -> Value {
    match random.random_range(if depth == 0 { 0..1 } else { 0..5 }) {
        0 => {
            [json!(null), json!(false), json!(0), json!(-1.5), json!(""), json!("t😀")].choose(random).unwrap().clone()
        }
        1 | 2 => (0..random.random_range(0..3)).map(|_| any_json(random, depth - 1)).collect(),
        _ => (0..random.random_range(0..6))
            .map(|_| (*KEYS.choose(random).unwrap(), any_json(random, depth - 1)))
            .collect(),
    }
}

fn any_links(random: &mut ChaCha8Rng) -> String {
    let link = |random: &mut ChaCha8Rng| {
        let (key, dot) = (
            *KEYS[..if random.random_bool(0.7) { 4 } else { KEYS.len() }].choose(random).unwrap(),
            if random.random_bool(0.2) { "?." } else { "" },
        );
        match key.parse::<usize>() {
            Ok(index) => format!("{dot}[{index}]"),
            Err(_) if key.is_ascii() && random.random() => format!("{}{key}", if dot.is_empty() { "." } else { dot }),
            Err(_) => format!("{dot}[{}]", json!(key)),
        }
    };
    (0..random.random_range(0..4)).map(|_| link(random)).collect()
}

/// `None` if the expression threw.
fn argument(record: &Record) -> Option<Value> {
    record.error.is_none().then(|| serde_json::from_str::<Value>(record.steps[1].args.get()).unwrap()["x"].clone())
}

#[tokio::test]
async fn a_bare_path_gives_what_the_sandbox_gives() {
    let (mut random, mut answered_alone) = (ChaCha8Rng::seed_from_u64(4), 0);
    for _ in 0..1500 {
        let (data, root) = (
            any_json(&mut random, 3),
            *["results.a", "flow_input.data", "previous_result"].choose(&mut random).unwrap(),
        );
        let path = format!("{root}{}", any_links(&mut random));
        let run = async |expression: &str| {
            let mocked =
                json!({"id": "a", "value": {"type": "identity"}, "mock": {"enabled": true, "return_value": data}});
            let mut options = RunOptions::default();
            options.test.get_or_insert_default().stubs.add("b", serde_json::value::RawValue::NULL);
            let flow = flow(json!({"modules": [mocked, script("b", "", expression)]}));
            EXECUTOR.run_flow(&flow, &json!({ "data": data }).to_string(), &options).await
        };
        let (bare, computed) = (run(&path).await, run(&format!("(0, {path})")).await);
        answered_alone += usize::from(bare.usage.fuel == 0);
        // A broken link in a path into `results` is null, where JavaScript throws.
        let is_broken = computed.error.as_ref().is_some_and(|error| error.name == "TypeError");
        let expected = argument(&computed).or((root == "results.a" && is_broken).then_some(Value::Null));
        assert_eq!(argument(&bare), expected, "{path} of {data}");
        if computed.error.is_none() && !path.contains("?.") {
            assert_eq!(bare.warnings.is_empty(), computed.warnings.is_empty(), "{path} of {data}");
        }
    }
    assert!(answered_alone > 700, "only {answered_alone} paths needed no sandbox");
}

#[tokio::test]
async fn a_flow_that_is_dropped_after_any_step_resumes_to_the_same_end() {
    let roll = script(
        "roll",
        "await new Promise((done) => setTimeout(done, 1)); return [x, Math.random()]",
        "flow_input.iter.value",
    );
    let mut picky =
        script("picky", "if (Math.random() < 0.5) throw new Error('no'); return x", "[results.roll, Math.random()]");
    (picky["retry"], picky["continue_on_error"]) = (json!({"constant": {"attempts": 1}}), true.into());
    for parallel in [false, true] {
        let items = json!({"type": "static", "value": [1, 2, 3]});
        let each = json!({"id": "each", "value": {"type": "forloopflow", "parallel": parallel, "iterator": items, "modules": [roll, picky]}});
        let flow = flow(
            json!({"modules": [each, script("z", "await new Promise((done) => setTimeout(done, 1)); return x", "results.each")]}),
        );
        let (state, mut options) = (folder(&[]), RunOptions::default());
        let store = Store::open(&state).unwrap();
        (options.seed, options.store) = (Some(8), Some(store.clone()));
        let whole = EXECUTOR.run_flow(&flow, "{}", &options).await;
        let tries = |id: &str| ["roll", "picky", "z"].map(|step| store.run(id).unwrap().tries(step).unwrap().len());

        for last in 1..whole.steps.len() {
            let (ended, stop) = (AtomicUsize::new(0), Arc::new(Notify::new()));
            let (mut dying, signal) = (options.clone(), stop.clone());
            dying.events = Some(Arc::new(move |event| {
                if matches!(event, Event::StepEnded { .. }) && ended.fetch_add(1, Ordering::SeqCst) + 1 == last {
                    signal.notify_one();
                }
            }));
            tokio::select! { biased; () = stop.notified() => {}, _ = EXECUTOR.run_flow(&flow, "{}", &dying) => continue }
            let resumed = EXECUTOR.resume(&store.run("last").unwrap(), &options).await.unwrap();
            assert_eq!(result(&resumed), result(&whole), "dropped after {last} steps");
            assert_eq!(tries(resumed.run_id.as_deref().unwrap()), tries(whole.run_id.as_deref().unwrap()));
        }
    }
}
