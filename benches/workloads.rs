//! One fresh run of each workload in each language, with the default limits.

use std::path::Path;

use criterion::Criterion;
use serde_json::Value;
use stepbox::{Config, Executor, Language, RunOptions, Step};

fn read(file: &str) -> String {
    std::fs::read_to_string(Path::new(env!("CARGO_MANIFEST_DIR")).join("workloads").join(file)).unwrap()
}

fn main() {
    let mut criterion = Criterion::default().configure_from_args();
    let runtime = tokio::runtime::Builder::new_current_thread().enable_all().build().unwrap();
    let (executor, options) = (Executor::new(Config::default()).unwrap(), RunOptions::default());
    for workload in ["add", "transform", "text", "relay", "cpu", "floats", "fuzzy", "objects"] {
        for language in [Language::JavaScript, Language::Python] {
            let name = format!("{workload}.{}", language.extension());
            let args = read(&format!("{workload}.args.json"));
            let step = runtime.block_on(executor.prepare(&Step::new(language, read(&name)), &options)).unwrap();
            let run = || runtime.block_on(step.run(&args, &options)).into_result().unwrap();

            let parse = |json: &str| serde_json::from_str::<Value>(json).unwrap();
            assert_eq!(parse(run().get()), parse(&read(&format!("{workload}.expected.json"))), "{name}");
            criterion.bench_function(&name, |bencher| bencher.iter(run));
        }
    }
    criterion.final_summary();
}
