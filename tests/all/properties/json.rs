//! JSON through every kind of step and back.

use rand::rngs::ChaCha8Rng;
use rand::{RngExt, SeedableRng};
use serde_json::{Value, json};
use stepbox::Language::{Component, JavaScript, Python, TypeScript};
use stepbox::{RunOptions, Step};

use super::{float, text};
use crate::support::{EXECUTOR, result, step};

fn value(random: &mut ChaCha8Rng, depth: u32) -> Value {
    match random.random_range(0..if depth == 0 { 5 } else { 8 }) {
        0 => Value::Null,
        1 => random.random::<bool>().into(),
        2 => (random.random::<i64>() >> random.random_range(10..64_u32)).into(),
        3 => float(random).into(),
        4 => text(random).into(),
        5 => (0..random.random_range(0..5)).map(|_| value(random, depth - 1)).collect(),
        _ => (0..random.random_range(0..5)).map(|_| (text(random), value(random, depth - 1))).collect(),
    }
}

/// As JavaScript sees it, with one type of number.
fn with_floats(value: Value) -> Value {
    match value {
        Value::Number(number) => number.as_f64().into(),
        Value::Array(items) => items.into_iter().map(with_floats).collect(),
        Value::Object(fields) => fields.into_iter().map(|(name, value)| (name, with_floats(value))).collect(),
        other => other,
    }
}

#[tokio::test]
async fn json_comes_back_from_every_kind_of_step_unchanged_and_in_order() {
    let (mut random, mut options) = (ChaCha8Rng::seed_from_u64(1), RunOptions::default());
    options.tools.add("echo", "", json!({}), async |args| Ok::<_, String>(args)).unwrap();
    for step in [
        step(JavaScript, "return { x };"),
        step(TypeScript, "return await tools.echo({ x });"),
        step(Python, "return {'x': x}"),
        step(Python, "return tools.echo.sync(x=x)"),
        Step::new(Component, include_str!("../../../guest-examples/components/echo-command.wat")),
    ] {
        let echo = EXECUTOR.prepare(&step, &options).await.unwrap();
        let has_integers = !matches!(step.language(), JavaScript | TypeScript);
        let written = |value: Value| if has_integers { value } else { with_floats(value) }.to_string();
        for _ in 0..300 {
            let args = json!({ "x": value(&mut random, 4) });
            assert_eq!(written(result(&echo.run(&args.to_string(), &options).await)), written(args));
        }
    }
}

#[tokio::test]
async fn where_the_languages_differ_each_keeps_its_own_rule() {
    let deepest = format!("{}{}", "[".repeat(99), "]".repeat(99));
    for (given, from_javascript, from_python) in [
        ("9007199254740993", "9007199254740992", "9007199254740993"),
        ("1.0", "1", "1.0"),
        ("-0.0", "0", "-0.0"),
        ("1e999", "null", "null"),
        (r#"{"b":1,"2":2}"#, r#"{"2":2,"b":1}"#, r#"{"b":1,"2":2}"#),
        (r#"{"a":1,"a":2}"#, r#"{"a":2}"#, r#"{"a":2}"#),
        (r#"{"__proto__":{"a":1}}"#, r#"{"__proto__":{"a":1}}"#, r#"{"__proto__":{"a":1}}"#),
        (deepest.as_str(), deepest.as_str(), deepest.as_str()),
    ] {
        for (language, expected) in [(JavaScript, from_javascript), (Python, from_python)] {
            let args = format!(r#"{{"x": {given}}}"#);
            let record = EXECUTOR.run(&step(language, "return x"), &args, &RunOptions::default()).await;
            assert_eq!(result(&record).to_string(), expected, "{language:?} {given}");
        }
    }
}
