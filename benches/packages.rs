//! What packages cost, beside a step that imports nothing. `STEPBOX_PACKAGES` names a folder that holds them.
//!
//! Each figure is timed in turns with that step, so that a busy machine slows both alike.
#![expect(clippy::print_stdout, reason = "the table is the output")]

use std::path::Path;
use std::time::{Duration, Instant};

use stepbox::{Config, Executor, Language, RunOptions, Workspace};

const TURNS: usize = 21;
const TURN: Duration = Duration::from_millis(100);

fn read(name: &str) -> String {
    std::fs::read_to_string(Path::new(env!("CARGO_MANIFEST_DIR")).join(format!("package-steps/{name}.py"))).unwrap()
}

fn median(mut values: Vec<f64>) -> f64 {
    values.sort_by(f64::total_cmp);
    values[values.len() / 2]
}

/// The median time of `work` in microseconds.
fn time(work: &mut dyn FnMut()) -> f64 {
    let (turn, mut times) = (Instant::now(), Vec::new());
    while turn.elapsed() < TURN {
        let started = Instant::now();
        work();
        times.push(started.elapsed().as_secs_f64() * 1e6);
    }
    median(times)
}

fn compare(mut work: impl FnMut(), mut baseline: impl FnMut()) -> String {
    work();
    baseline();
    let pairs: Vec<_> = (0..TURNS).map(|_| (time(&mut work), time(&mut baseline))).collect();
    let own = median(pairs.iter().map(|(own, _)| *own).collect());
    format!("{own:.0} µs ({:.1}×)", median(pairs.iter().map(|(own, baseline)| own / baseline).collect()))
}

fn main() {
    let Some(folder) = std::env::var_os("STEPBOX_PACKAGES") else {
        return println!("set STEPBOX_PACKAGES to a folder with PyYAML, numpy, pydantic and pandas");
    };
    let workspace = Workspace::empty().with_packages([folder.into()]);
    let runtime = tokio::runtime::Builder::new_current_thread().enable_all().build().unwrap();
    let (executor, options) = (Executor::new(Config::default()).unwrap(), RunOptions::default());
    let step = |source: &str| workspace.outside_step(Language::Python, "step.py", source).unwrap().or_snippet();
    let check = |record: stepbox::Record| assert_eq!(record.into_result().unwrap().get(), "10");
    let (runtime, executor, options) = (&runtime, &executor, &options);

    let prepared = |source: String| {
        let prepared = runtime.block_on(executor.prepare(&step(&source), options)).unwrap();
        move || check(runtime.block_on(prepared.run("{}", options)))
    };
    // Reading, compiling and running a text that has not been seen before.
    let new_snippet = |source: String| {
        move || check(runtime.block_on(executor.run(&step(&format!("{source}# {:?}", Instant::now())), "{}", options)))
    };

    println!(
        "| Imports | A prepared run | A new snippet with the same code | One that only imports |\n|---|---:|---:|---:|"
    );
    for (label, file) in [
        ("Nothing", "nothing"),
        ("PyYAML", "with_yaml"),
        ("numpy", "with_numpy"),
        ("pydantic", "with_pydantic"),
        ("pandas", "with_pandas"),
    ] {
        let source = read(file);
        let imports = source.lines().filter(|line| line.contains("import ")).map(|line| format!("{line}\n"));
        let import_only = imports.collect::<String>() + &read("nothing");
        println!(
            "| {label} | {} | {} | {} |",
            compare(prepared(source.clone()), prepared(read("nothing"))),
            compare(new_snippet(source), new_snippet(read("nothing"))),
            compare(new_snippet(import_only), new_snippet(read("nothing"))),
        );
    }
}
