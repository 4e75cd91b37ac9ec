//! Parsing, compiling and importing are bounded by their own work, and a bad moment leaves nothing behind.
#![cfg(target_os = "linux")]

use std::time::Duration;

use tempfile::TempDir;

use crate::alone::command;
use crate::support::{Output, Process, folder, measure, repository};

/// TypeScript whose parser reads a long name twice as often for each level, in little stack and memory.
fn slow_to_parse(levels: usize) -> String {
    let (open, name, close) = ("a<(b = ".repeat(levels), "x".repeat(500_000), ")".repeat(levels));
    format!("export const main = () => 42;\nfunction unused() {{ return {open}{name}{close}; }}\n")
}

fn start(root: &TempDir, line: &str) -> Process {
    Process::start(Output::command(root).args(line.split_whitespace()))
}

#[test]
fn a_parse_that_is_stalled_is_not_refused() {
    // Source with few tokens may be parsed with no helper.
    let root = folder(&[("step.ts", &format!("{}[{}];", slow_to_parse(11), "0, ".repeat(20_000)))]);
    let process = start(&root, "schema step.ts --json");
    // A source may be parsed once for its imports, which forgives a failure, and once more.
    process.stall_helpers(2, Duration::from_secs(6));
    assert_eq!(process.finish().0.json(0)["type"], "object");
}

#[test]
fn source_that_is_too_slow_to_parse_is_refused_for_its_cpu_time() {
    let output = command(&folder(&[("step.ts", &slow_to_parse(30))]), "run step.ts");
    output.complains(1, "CPU time");
    assert!(output.stderr.contains("(syntax)") && !output.stderr.contains("nests too deeply"), "{output:#?}");
}

#[test]
fn source_that_is_too_deep_to_parse_is_refused_for_its_depth() {
    let source = format!("export const main = () => {}{};", "[".repeat(500_000), "]".repeat(500_000));
    let output = command(&folder(&[("step.js", &source)]), "run step.js");
    output.complains(1, "nests too deeply");
    assert!(!output.stderr.contains("CPU time"), "{output:#?}");
}

#[test]
#[ignore = "stalls a process for over two minutes"]
fn a_compilation_that_is_stalled_is_not_refused() {
    let add = std::fs::read_to_string(repository("guest-examples/components/add.wat")).unwrap();
    let function = format!("(func (param i32) {})", "(if (local.get 0) (then (call 0 (local.get 0))))".repeat(500));
    let (component, _) = add.rsplit_once(')').unwrap();
    let root = folder(&[("add.wat", &format!("{component} (core module {}))", function.repeat(100)))]);
    let mut command = Output::command(&root);
    command.env("STEPBOX_CACHE_DIR", root.path().join("cache")).args(["run", "add.wat", "-a", "a=19", "-a", "b=23"]);
    let process = Process::start(&mut command);
    process.stall_helpers(1, Duration::from_secs(125));
    assert_eq!(process.finish().0.json(0), 42);
}

const IMPORT: &str = "run step.js --packages node_modules --json";

/// A step with a package that no cache has seen, which runs `setup` and then counts to `count` when it is imported.
fn with_package(setup: &str, count: u64) -> TempDir {
    let root = folder(&[
        ("step.js", "import { total } from 'table';\nexport const main = () => total;"),
        ("node_modules/table/package.json", r#"{"name": "table", "type": "module", "main": "index.js"}"#),
    ]);
    let source = format!(
        "export const origin = {:?};\n{setup}\nexport let total = 0;\nwhile (total < {count}) total++;\n",
        root.path()
    );
    std::fs::write(root.path().join("node_modules/table/index.js"), source).unwrap();
    root
}

#[track_caller]
fn fuel(output: &Output) -> u64 {
    output.json(0)["usage"]["fuel"].as_u64().unwrap()
}

#[test]
fn an_import_that_ran_out_of_memory_while_preparing_is_tried_again() {
    let [undisturbed, disturbed] = [(); 2].map(|()| with_package("new ArrayBuffer(300 << 20);", 1_000_000));
    let roomy = format!("{IMPORT} --memory 1GiB");
    assert_eq!(command(&disturbed, IMPORT).json(1)["error"]["kind"], "memory");
    let (expected, used) = (fuel(&command(&undisturbed, &roomy)), fuel(&command(&disturbed, &roomy)));
    assert!(used < 2 * expected, "{used} against {expected}");
}

#[test]
#[ignore = "stalls a process for over 30 s"]
fn an_import_that_was_stalled_while_preparing_is_tried_again() {
    // The interpreter is compiled first, so that nearly all of the measured time goes on the import.
    assert_eq!(command(&with_package("", 1), IMPORT).json(0)["result"], 1);
    let [undisturbed, disturbed] = [(); 2].map(|()| with_package("", 30_000_000));
    let (output, cost) = measure(Output::command(&undisturbed).args(IMPORT.split(' ')));

    // Preparing may take as long as the run's timeout, if that is over 30 s.
    let process = start(&disturbed, &format!("{IMPORT} --timeout 30s"));
    process.wait_until(|process| process.cpu() > cost.cpu / 4);
    process.stall(Duration::from_secs(31));
    assert_eq!(process.finish().0.json(0)["result"], 30_000_000);

    let (expected, used) = (fuel(&output), fuel(&command(&disturbed, IMPORT)));
    assert!(used < 2 * expected, "{used} against {expected}");
}
