//! Generated programs give the same trace interpreted, compiled from the start, and compiled once they are hot.

use std::ops::Range;
use std::path::Path;

use stepbox::{Compile, Language, Record, Step};

use super::programs::{self, Generator};
use super::run;
use crate::support::with_limits;

/// `fuzz/run programs` sets this, as `FIRST..END`.
const SEEDS: &str = "STEPBOX_TEST_SEEDS";
const QUICK_SEEDS: Range<u64> = 0..20;

fn seeds() -> Range<u64> {
    let Ok(range) = std::env::var(SEEDS) else { return QUICK_SEEDS };
    let (first, end) = range.split_once("..").unwrap();
    first.parse().unwrap()..end.parse().unwrap()
}

fn trace(record: &Record) -> Vec<String> {
    match &record.error {
        Some(error) => vec![format!("{error:?}")],
        None => serde_json::from_str(record.result.get()).unwrap(),
    }
}

fn first_difference(expected: &[String], found: &[String]) -> Option<String> {
    let line = (0..expected.len().max(found.len())).find(|&line| expected.get(line) != found.get(line))?;
    Some(format!("interpreted: {:?}\ncompiled:    {:?}", expected.get(line), found.get(line)))
}

async fn compare(language: Language, generator: &Generator) {
    let options = with_limits(&[("fuel", "2e10"), ("timeout", "5m")]);
    let (mut forced, mut hot) = (0, 0);
    for seed in seeds() {
        let source = generator.program(seed);
        let keep = || {
            let file = Path::new(env!("CARGO_TARGET_TMPDIR")).join(format!("seed{seed}.{}", language.extension()));
            std::fs::write(&file, &source).unwrap();
            file.display().to_string()
        };
        let step = Step::new(language, source.clone());
        let interpreted = run(&step, "{}", Compile::Never, &options).await;
        assert!(interpreted.error.is_none(), "{} fails interpreted: {:?}", keep(), interpreted.error);

        for (compile, count) in [(Compile::Always, &mut forced), (Compile::Auto, &mut hot)] {
            let compiled = run(&step, "{}", compile, &options).await;
            if let Some(difference) = first_difference(&trace(&interpreted), &trace(&compiled)) {
                panic!("{} differs under {compile:?}\n{difference}", keep());
            }
            *count += usize::from(compiled.usage.fuel < interpreted.usage.fuel);
        }
    }
    // Only the fuel shows that anything was compiled.
    let all = seeds().count();
    assert!(forced.min(hot) * 2 >= all, "of {all} programs, {forced} saved fuel when forced, and {hot} when hot");
}

#[tokio::test]
async fn generated_javascript_gives_the_same_answers_compiled() {
    compare(Language::JavaScript, &programs::JAVASCRIPT).await;
}

#[tokio::test]
async fn generated_python_gives_the_same_answers_compiled() {
    compare(Language::Python, &programs::PYTHON).await;
}
