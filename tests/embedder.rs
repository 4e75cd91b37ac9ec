//! The `main.rs` of a crate outside this workspace, which `.ci/run install` builds.

use stepbox::{Config, Executor, Language, RunOptions, Step, StepError};

const COMPONENT: &str = r#"(component
  (core module $code (func (export "add") (param i32 i32) (result i32) (i32.add (local.get 0) (local.get 1))))
  (core instance $code (instantiate $code))
  (func (export "main") (param "a" s32) (param "b" s32) (result s32) (canon lift (core func $code "add"))))"#;

#[tokio::main]
async fn main() -> Result<(), StepError> {
    let (executor, mut outcomes) = (Executor::new(Config::default())?, Vec::new());
    for (language, source) in [
        (Language::Component, COMPONENT),
        (Language::JavaScript, "export const main = (a, b) => a + b"),
        (Language::Python, "def main(a, b): return a + b"),
    ] {
        let record = executor.run(&Step::new(language, source), r#"{"a": 19, "b": 23}"#, &RunOptions::default()).await;
        outcomes.push(record.into_result().map_or_else(|error| error.kind.to_string(), |result| result.to_string()));
    }
    println!("{}", outcomes.join(" "));
    Ok(())
}
