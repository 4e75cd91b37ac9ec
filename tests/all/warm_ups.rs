//! Library work that would be the same in every run of a Python step is done while the step is prepared.

use std::path::PathBuf;

use serde_json::{Value, json};
use stepbox::{Language, RunOptions, Step, Workspace};

use crate::support::{EXECUTOR, folder, repository, result, run_script};

/// The top level, the expression that `main` returns, its value, and a fuel ceiling. Each ceiling is a fraction of what
/// the step would use if it did all of its work in the run.
fn steps() -> Vec<(&'static str, &'static str, Value, u64)> {
    vec![
        ("from dataclasses import dataclass\n@dataclass\nclass A:\n  x: int", "A(1).x", json!(1), 50_000),
        ("from typing import NamedTuple\nclass A(NamedTuple):\n  x: int", "A(1).x", json!(1), 50_000),
        ("import enum\nclass A(enum.Enum):\n  X = enum.auto()", "A.X.value", json!(1), 50_000),
        ("from datetime import datetime", "datetime.strptime('2025-03-04', '%Y-%m-%d').day", json!(4), 60_000),
        ("import time", "time.strptime('4 Mar 2025', '%d %b %Y').tm_mon", json!(3), 200_000),
        ("from zoneinfo import ZoneInfo", "ZoneInfo('Europe/Paris').key", json!("Europe/Paris"), 50_000),
        ("from collections import Counter", "Counter('aba').most_common(1)", json!([["a", 2]]), 200_000),
        ("from string import Template", "Template('$a').substitute(a=1)", json!("1"), 50_000),
        ("from urllib.parse import unquote", "unquote('a%20b')", json!("a b"), 100_000),
        ("import re", r"re.sub(r'(\w)@(\w)', r'\2\1', 'a@b')", json!("ba"), 40_000),
        ("import re\nCODE = r'[a-z]+-\\d'", "bool(re.match(CODE, 'A-1', re.I))", json!(true), 100_000),
        ("", "len('é'.encode('cp850'))", json!(1), 50_000),
    ]
}

#[tokio::test]
async fn typical_steps_give_their_results_within_their_fuel() {
    for (top_level, expression, expected, ceiling) in steps() {
        let step = Step::new(Language::Python, format!("{top_level}\ndef main():\n  return {expression}\n"));
        let record = EXECUTOR.run(&step, "{}", &RunOptions::default()).await;
        assert_eq!(result(&record), expected);
        assert!(record.usage.fuel <= ceiling, "{expression} used {}", record.usage.fuel);
    }
}

#[tokio::test]
async fn what_was_declared_ahead_is_fresh_in_every_run() {
    let source = "SEEN = []\nclass Count:\n  runs = 0\ndef main():\n  SEEN.append(1)\n  Count.runs += 1\n  \
                  return [SEEN, Count.runs]";
    let options = RunOptions::default();
    let prepared = EXECUTOR.prepare(&Step::new(Language::Python, source), &options).await.unwrap();
    for _ in 0..2 {
        assert_eq!(result(&prepared.run("{}", &options).await), json!([[1], 1]));
    }
}

#[tokio::test]
async fn a_script_of_the_workspace_is_imported_ahead_only_if_it_has_nothing_but_declarations() {
    let root = folder(&[
        ("f/lib/base.py", "from dataclasses import dataclass\n@dataclass\nclass Base:\n  x: int"),
        ("f/lib/noisy.py", "from f.lib.base import Base\nclass Noisy(Base): pass\nprint('loading')"),
        ("f/app/quiet.py", "from f.lib.base import Base\ndef main(): return Base(1).x"),
        ("f/app/loud.py", "from f.lib import noisy\ndef main(): return len(vars(type)['__subclasses__'](noisy.Base))"),
    ]);
    let quiet = run_script(&root, "f/app/quiet", |_| ()).await;
    assert!(result(&quiet) == 1 && quiet.usage.fuel <= 50_000, "{:?}", quiet.usage);
    let loud = run_script(&root, "f/app/loud", |_| ()).await;
    assert_eq!((result(&loud), loud.logs.as_str()), (json!(1), "loading\n"));
}

#[tokio::test]
#[ignore = "needs the packages of tests/packages installed"]
async fn a_model_of_pydantic_is_built_ahead() {
    let packages = PathBuf::from(std::env::var_os("STEPBOX_TEST_PACKAGES").unwrap()).join("python");
    let source = std::fs::read_to_string(repository("benches/package-steps/with_pydantic.py")).unwrap();
    let workspace = Workspace::empty().with_packages([packages]);
    let step = workspace.outside_step(Language::Python, "step.py", source).unwrap();
    let record = EXECUTOR.run(&step, "{}", &RunOptions::default()).await;
    assert!(result(&record) == 10 && record.usage.fuel <= 100_000, "{:?}", record.usage);
}
