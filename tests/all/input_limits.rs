//! Input beyond the limits of `docs/limits.md` is refused by name, in little memory, and input at them is taken.
#![cfg(target_os = "linux")]

use std::fs::File;

use stepbox::{ErrorKind, Language, RunOptions, Step, Stubs};

use crate::faults::after;
use crate::support::{EXECUTOR, Output, failure, folder, result, stepbox};

const MIB: usize = 1 << 20;
const MEMORY_CAP: &str = "ulimit -v 1000000 && ulimit -t 60";
const ECHO: (&str, &str) = ("echo.js", "export const main = (x) => x;");
const NO_STEPS: &str = "value: {modules: []}\n";

fn capped(file: &str, text: &str, args: &[&str]) -> Output {
    after(MEMORY_CAP, &folder(&[ECHO, (file, text)]), args)
}

fn run_flow(text: &str) -> Output {
    capped("flow.yaml", text, &["run", "flow.yaml"])
}

fn nested(open: &str, inside: &str, close: &str, depth: usize) -> String {
    format!("{}{inside}{}", open.repeat(depth), close.repeat(depth))
}

fn padded(text: &str, size: usize) -> String {
    format!("{text}{}", " ".repeat(size - text.len()))
}

#[test]
fn a_source_may_have_one_mebibyte() {
    for (file, source) in [("a.py", "def main(): pass\n#"), ("a.ts", "export function main() {}\n//")] {
        assert_eq!(capped(file, &padded(source, MIB), &["schema", file]).json(0)["type"], "object");
        capped(file, &padded(source, MIB + 1), &["run", file]).complains(1, "may be at most 1MiB");
    }
    let root = folder(&[("a.js", "import './b.js'; export function main() {}"), ("b.js", &padded("", MIB + 1))]);
    after(MEMORY_CAP, &root, &["run", "a.js"]).complains(1, "b.js: a source file may be at most 1MiB");
}

#[test]
fn huge_and_endless_files_are_not_read_to_their_end() {
    let root = folder(&[ECHO]);
    for file in ["huge.py", "huge.wasm", "huge.yaml"] {
        File::create(root.path().join(file)).unwrap().set_len(4 << 30).unwrap();
        after(MEMORY_CAP, &root, &["run", file]).complains(2, "larger than 64MiB");
    }
    for flags in [&["--args", "@/dev/zero"][..], &["--test", "--stubs", "/dev/zero"], &["--ca-file", "/dev/zero"]] {
        after(MEMORY_CAP, &root, &[&["run", "echo.js"], flags].concat()).complains(2, "larger than");
    }
    after(&format!("{MEMORY_CAP} && exec < /dev/zero"), &root, &["run", "echo.js", "--args", "-"])
        .complains(2, "--max-args raises): it is larger than 64MiB");
}

#[test]
fn arguments_are_bounded_in_size_and_depth() {
    let run = |args: &str| capped("args.json", args, &["run", "echo.js", "--args", "@args.json"]);
    let deep = |depth| format!("{{\"x\": {}}}", nested("[", "", "]", depth));
    for depth in [101, 1_000_000] {
        run(&deep(depth)).complains(1, "depth limit of 100");
    }
    let root = folder(&[ECHO]);
    assert_eq!(stepbox(&root, &["run", "echo.js", "--args", &deep(99)]).stdout.trim(), nested("[", "", "]", 99));
    let names: Vec<_> = (0..1000).map(|name| format!("\"{name}\": 0")).collect();
    let unknown = stepbox(&root, &["run", "echo.js", "--args", &format!("{{{}}}", names.join(","))]);
    assert_eq!(unknown.stderr.matches("warning:").count(), 100);
    run(&format!("{{{}\"x\": 0}}", "\"\": 0,".repeat(100_000))).complains(2, "at most 100000 names");
    let long = format!("x={}", "x".repeat(2000));
    stepbox(&root, &["run", "echo.js", "-a", &long, "--max-args", "1KiB"]).complains(1, "raise it with --max-args");
}

#[test]
fn a_flow_file_is_bounded_in_size_and_depth() {
    assert_eq!(run_flow(&padded(NO_STEPS, 8 * MIB)).code, 0);
    run_flow(&padded(NO_STEPS, 8 * MIB + 1)).complains(2, "may be at most 8MiB");
    let deep = |depth| format!("{NO_STEPS}x: {}", nested("[", "", "]", depth));
    assert_eq!(run_flow(&deep(63)).code, 0);
    for text in [deep(64), deep(1_000_000), "- ".repeat(1_000_000)] {
        run_flow(&text).complains(2, "a YAML file may nest at most 64 deep");
    }
    capped("flow.json", &nested("[", "", "]", 100_000), &["run", "flow.json"]).complains(2, "nest at most 127 deep");
    let json = |x: String| capped("flow.json", &format!(r#"{{"modules": [], "x": {x}}}"#), &["run", "flow.json"]);
    json(format!("[{}0]", r#"{"":"\\"},"#.repeat(800_000))).complains(2, "at most 250000 keys and values");
    assert_eq!(json(format!(r#""\"{}""#, ",".repeat(MIB))).code, 0);
    run_flow(&format!("{NO_STEPS}x: [{}]", "0,".repeat(250_000))).complains(2, "at most 250000 keys and values");
}

#[test]
fn a_long_key_over_many_values_costs_no_more_than_its_length() {
    assert_eq!(run_flow(&format!("{NO_STEPS}? {}\n: [{}]", "k".repeat(MIB), "0,".repeat(20_000))).code, 0);
}

#[test]
fn yaml_aliases_count_as_what_they_expand_to() {
    let level = |level| format!("a{level}: &a{level} [{}]\n", format!("*a{},", level - 1).repeat(9));
    let bomb = format!("a0: &a0 x\n{}", (1..30).map(level).collect::<String>());
    let too_many = "at most 250000 keys and values, with its aliases expanded";
    run_flow(&bomb).complains(2, too_many);
    capped("s.yaml", &bomb, &["run", "echo.js", "--test", "--stubs", "s.yaml"]).complains(2, too_many);
    let cases = capped("a.test.yaml", &bomb, &["test"]);
    assert!(cases.code == 2 && cases.stdout.contains(too_many), "{cases:?}");

    let repeated = |text: &str, times| format!("{NO_STEPS}a: &a {text}\nb: [{}]", "*a,".repeat(times));
    run_flow(&repeated(&"x".repeat(MIB), 5000)).complains(2, "at most 32MiB of text");
    assert_eq!(run_flow(&repeated("{constant: {attempts: 2}}", 500)).code, 0);
}

#[test]
fn the_keys_that_cases_share_count_once_for_each_case() {
    let cases = "- {expect: {status: ok}}\n".repeat(5000);
    let output = capped(
        "a.test.yaml",
        &format!("script: echo.js\nargs: {{x: {}}}\ncases:\n{cases}", "x".repeat(MIB)),
        &["test"],
    );
    assert!(output.code == 2 && output.stdout.contains("16MiB"), "{output:?}");
}

#[test]
fn a_flow_is_bounded_in_modules() {
    let modules = |count| format!("modules: [{}]", "{value: {type: identity}},".repeat(count));
    run_flow(&modules(10_001)).complains(2, "10000");
}

#[test]
fn the_settings_file_is_bounded_in_size_and_depth() {
    let run = |text: &str| capped("stepbox.toml", text, &["run", "echo.js"]);
    run(&padded("", MIB + 1)).complains(2, "stepbox.toml may be at most 1MiB");
    run(&format!("[resources]\nx = {}", nested("[", "", "]", 100_000))).complains(2, "stepbox.toml: line 2");
    run(&format!("[resources{}]", ".x".repeat(100_000))).complains(2, "stepbox.toml: line 1");
}

#[test]
fn deeply_nested_source_is_refused_by_name() {
    const DEPTH: usize = 250_000;
    for (file, source) in [
        ("a.js", format!("export const main = () => {};", nested("[", "", "]", 2 * DEPTH))),
        ("a.ts", format!("export function main(x: {}) {{}}", nested("A<", "B", ">", DEPTH))),
        ("a.py", format!("def main(): return {}", nested("(", "1", ")", 2 * DEPTH))),
    ] {
        let output = capped(file, &source, &["run", file, "--json"]);
        let error = output.json(1)["error"].take();
        assert!(error["kind"] == "syntax" && error["message"].as_str().unwrap().contains("nest"), "{file}: {error}");
    }
    let expression = nested("[", "", "]", 2 * DEPTH);
    let flow = format!("modules: [{{skip_if: {{expr: '{expression}'}}, value: {{type: identity}}}}]");
    run_flow(&flow).complains(1, "nests too deeply");
}

/// An embedder's thread has little stack, and an overflow there would end its process.
#[test]
fn nested_source_leaves_the_callers_stack_alone() {
    let check = async || {
        let run = async |language, source: String| {
            EXECUTOR.run(&Step::new(language, source), "{}", &RunOptions::default()).await
        };
        let list = |depth| nested("[", "1", "]", depth);
        let record = run(Language::TypeScript, format!("export const main = () => {}.flat(999)", list(300))).await;
        assert_eq!(result(&record)[0], 1);
        for depth in [5_000, 50_000] {
            let union = nested("(1 | ", "1", ")", depth);
            for (language, source) in [
                (Language::JavaScript, format!("export function main(x = {}) {{ throw 1 }}", list(depth))),
                (Language::TypeScript, format!("export function main(x: {union}) {{ throw 1 }}")),
                (Language::JavaScript, format!("export function main() {{ throw 1{} }}", "+1".repeat(depth))),
                (Language::Python, format!("def main(x = {}): raise KeyError", list(depth))),
                (Language::Python, format!("def main(x: {}): raise KeyError", nested("list[", "int", "]", depth))),
                (Language::Python, format!("def main(): raise KeyError({}1)", "-".repeat(depth))),
            ] {
                let kind = run(language, source).await.error.unwrap().kind;
                assert!(matches!(kind, ErrorKind::Exception | ErrorKind::Syntax | ErrorKind::Stack), "{kind}");
            }
        }
        let deepest = format!("a: {{result: {}}}", nested("[", "", "]", 62));
        Stubs::default().add_document("stubs.yaml", &deepest).unwrap();
        let component = format!("(component {})", nested("(component ", "", ")", 50_000));
        failure(&run(Language::Component, component).await, ErrorKind::Syntax, "nest");
    };
    let runtime = tokio::runtime::Builder::new_current_thread().enable_all().build().unwrap();
    let thread = std::thread::Builder::new().stack_size(MIB).spawn(move || runtime.block_on(check()));
    thread.unwrap().join().unwrap();
}
