//! What a flow adds to its steps: ten `add` steps in a row and a loop of a thousand, beside the same runs with no flow.

use std::path::Path;
use std::time::Instant;

use criterion::Criterion;
use serde_json::{Value, json};
use stepbox::{Config, Executor, Language, RunOptions, Step, Store, Workspace};

const CHAIN: usize = 10;
const LOOP: usize = 1000;
const PAIRS: usize = 31;

fn add_module(id: &str, path: &str, a: &str) -> Value {
    let inputs = json!({ "a": { "type": "javascript", "expr": a }, "b": { "type": "static", "value": 1 } });
    json!({ "id": id, "value": { "type": "script", "path": path, "input_transforms": inputs } })
}

fn write(root: &Path, file: &str, content: &str) {
    std::fs::create_dir_all(root.join(file).parent().unwrap()).unwrap();
    std::fs::write(root.join(file), content).unwrap();
}

fn write_workspace(root: &Path, language: Language, source: &str) {
    let previous = |index| if index == 0 { "flow_input.start".to_owned() } else { format!("results.s{}", index - 1) };
    let chain: Vec<_> = (0..CHAIN).map(|index| add_module(&format!("s{index}"), "f/a/add", &previous(index))).collect();
    let each = json!({ "id": "each", "value": {
        "type": "forloopflow",
        "iterator": { "type": "javascript", "expr": "flow_input.items" },
        "modules": [add_module("s", "f/a/add", "flow_input.iter.value")],
    } });
    write(root, &format!("f/a/add.{}", language.extension()), source);
    write(root, "f/a/chain.flow/flow.json", &json!({ "value": { "modules": chain } }).to_string());
    write(root, "f/a/loop.flow/flow.json", &json!({ "value": { "modules": [each] } }).to_string());
}

/// They take turns, so that a drift in the machine's speed touches both alike.
#[expect(clippy::print_stdout, reason = "a benchmark's report")]
fn print_ratio(name: &str, flow: impl Fn(), steps: impl Fn()) {
    let seconds = |work: &dyn Fn()| {
        let started = Instant::now();
        work();
        started.elapsed().as_secs_f64()
    };
    let mut ratios: Vec<_> = (0..PAIRS).map(|_| seconds(&flow) / seconds(&steps)).collect();
    ratios.sort_by(f64::total_cmp);
    println!("{name}: {:.2} times its steps alone, the median of {PAIRS} pairs", ratios[PAIRS / 2]);
}

fn main() {
    let mut criterion = Criterion::default().sample_size(20).configure_from_args();
    let runtime = tokio::runtime::Builder::new_current_thread().enable_all().build().unwrap();
    let (executor, options) = (Executor::new(Config::default()).unwrap(), RunOptions::default());
    let sources = [
        (Language::JavaScript, include_str!("workloads/add.js")),
        (Language::Python, include_str!("workloads/add.py")),
    ];
    for (language, source) in sources {
        let root = tempfile::tempdir().unwrap();
        write_workspace(root.path(), language, source);
        let workspace = Workspace::open(root.path()).unwrap();
        let mut stored = options.clone();
        stored.store = Some(Store::open(root.path().join("state")).unwrap());
        let mut group = criterion.benchmark_group(format!("flows.{}", language.extension()));

        let step = runtime.block_on(executor.prepare(&Step::new(language, source), &options)).unwrap();
        let alone = |count| {
            runtime.block_on(async {
                for _ in 0..count {
                    step.run(r#"{"a":1,"b":1}"#, &options).await.into_result().unwrap();
                }
            });
        };

        let (items, sums) = (json!({ "items": Vec::from_iter(0..LOOP) }), json!(Vec::from_iter(1..=LOOP)));
        for (name, count, path, args, options, expected) in [
            (format!("chain of {CHAIN}"), CHAIN, "f/a/chain", &json!({ "start": 0 }), &options, &json!(CHAIN)),
            (format!("loop of {LOOP}"), LOOP, "f/a/loop", &items, &options, &sums),
            (format!("stored loop of {LOOP}"), LOOP, "f/a/loop", &items, &stored, &sums),
        ] {
            let (flow, args) = (workspace.flow(path).unwrap(), args.to_string());
            let run = || runtime.block_on(executor.run_flow(&flow, &args, options)).into_result().unwrap();
            assert_eq!(run().get(), expected.to_string(), "{name}");
            group.bench_function(&name, |bencher| bencher.iter(run));
            print_ratio(&name, || drop(run()), || alone(count));
        }
    }
    criterion.final_summary();
}
