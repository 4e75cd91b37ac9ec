//! Fuel, time, memory and the stack, for code that is compiled.

use stepbox::{Compile, ErrorKind, Language, RunOptions, Step};

use super::run;
use crate::support::{BOTH, failure, repository, result, step, with_limits};

const COMPILING: [Compile; 2] = [Compile::Always, Compile::Auto];

#[tokio::test]
async fn a_compiled_loop_is_stopped_by_fuel_and_by_the_timeout() {
    let loops = [
        (Language::JavaScript, "for (;;);"),
        (Language::JavaScript, "for (let x = 0.5; ; ) x = -x;"),
        (Language::JavaScript, "const f = (n) => (n ? f(n - 1) + f(n - 1) : 0); f(80);"),
        (Language::Python, "while True: pass"),
        (Language::Python, "for i in range(2**62): x = i * 0.5"),
        (Language::Python, "f = lambda n: f(n - 1) + f(n - 1) if n else 0\nf(80)"),
    ];
    let little_fuel = with_limits(&[("fuel", "5e7")]);
    let little_time = with_limits(&[("fuel", "1e14"), ("timeout", "300ms")]);
    for (language, body) in loops {
        for compile in COMPILING {
            let step = step(language, body);
            failure(&run(&step, "{}", compile, &little_fuel).await, ErrorKind::Fuel, "");
            failure(&run(&step, "{}", compile, &little_time).await, ErrorKind::Timeout, "");
        }
    }
}

#[tokio::test]
async fn compiled_code_that_hoards_is_stopped_by_the_memory_limit() {
    let hoarders = [
        (Language::JavaScript, "for (let head = null; ; ) head = { head, pair: [0.5, head] };"),
        (Language::Python, "head, x = None, 0.5\nwhile True: head = [head, (x := x + 1, 1)]"),
    ];
    for (language, body) in hoarders {
        for compile in COMPILING {
            let record = run(&step(language, body), "{}", compile, &with_limits(&[("memory", "64MiB")])).await;
            failure(&record, ErrorKind::Memory, "");
        }
    }
}

#[tokio::test]
async fn recursion_goes_as_deep_compiled_and_ends_in_the_same_error() {
    let sources =
        [(Language::JavaScript, include_str!("recursion.js")), (Language::Python, include_str!("recursion.py"))];
    for (language, source) in sources {
        let step = Step::new(language, source);
        let depths = async |compile| -> Vec<(String, String, u64)> {
            serde_json::from_value(result(&run(&step, "{}", compile, &RunOptions::default()).await)).unwrap()
        };
        let interpreted = depths(Compile::Never).await;
        assert!(interpreted.iter().all(|(_, _, depth)| *depth > 100), "{interpreted:?}");
        for compile in COMPILING {
            for ((route, error, depth), compiled) in interpreted.iter().zip(depths(compile).await) {
                // Python counts the frames of direct calls. Elsewhere the depth depends on their sizes.
                let is_counted = language == Language::Python && ["plain", "wide"].contains(&route.as_str());
                let is_deep_enough = if is_counted { compiled.2 == *depth } else { compiled.2 >= *depth };
                assert!(compiled.1 == *error && is_deep_enough, "{route}: {error} at {depth}, but {compiled:?}");
            }
        }
    }
}

#[tokio::test]
async fn compiling_saves_fuel_and_the_same_amount_in_every_run() {
    let read = |file: String| std::fs::read_to_string(repository(&format!("benches/workloads/{file}"))).unwrap();
    for name in ["cpu", "floats", "fuzzy", "objects"] {
        for language in BOTH {
            let step = Step::new(language, read(format!("{name}.{}", language.extension())));
            let args = read(format!("{name}.args.json"));
            let fuel = async |compile| {
                let record = run(&step, &args, compile, &RunOptions::default()).await;
                result(&record);
                record.usage.fuel
            };
            let first = fuel(Compile::Auto).await;
            assert_eq!(first, fuel(Compile::Auto).await, "{name} in {language:?}");
            assert!(first < fuel(Compile::Never).await, "{name} in {language:?}");
        }
    }
}
