//! The host's work for a step is in proportion to its input, or ends at the step's deadline.
//!
//! These compare fuel, or the CPU time of two processes, which a busy machine does not disturb.
#![cfg(target_os = "linux")]

use std::time::Duration;

use serde_json::{Value, json};
use stepbox::{ErrorKind, RunOptions};
use tempfile::TempDir;

use crate::alone::command;
use crate::flows::{ECHO, echo};
use crate::support::{Output, client_script, failure, folder, measure, python, script_module};

fn cpu_of(root: &TempDir, line: &str) -> (Output, Duration) {
    let (output, cost) = measure(Output::command(root).args(line.split_whitespace()));
    // Shown if the test fails.
    eprintln!("{line}: {:?}", cost.cpu);
    (output, cost.cpu)
}

/// Nothing is granted, so the name is never looked up.
#[test]
fn a_huge_host_name_costs_no_more_for_not_being_ascii() {
    // Either label takes about 6,000 bytes as JSON.
    let step = "from urllib.request import Request, urlopen\n\
        def main(count, is_ascii):\n  \
          label = 'a' * 5940 if is_ascii else ''.join(chr(0x4e00 + n) for n in range(990))\n  \
          for _ in range(4):\n    \
            try: urlopen(Request('http://' + (label + '.') * count + 'invalid/', headers={'Host': 'a.invalid'}))\n    \
            except (OSError, ValueError): pass\n    \
            else: return 'answered'\n  \
          return 'refused'";
    let root = folder(&[("step.py", step)]);
    assert_eq!(command(&root, "run step.py -a count=1 -a is_ascii=true").json(0), "refused");
    let (output, baseline) = cpu_of(&root, "run step.py -a count=1300 -a is_ascii=true");
    assert_eq!(output.json(0), "refused");
    let (output, cpu) = cpu_of(&root, "run step.py -a count=1300 -a is_ascii=false");
    assert_eq!(output.json(0), "refused");
    assert!(cpu < 2 * baseline + Duration::from_secs(1), "{cpu:?} against {baseline:?}");
}

#[test]
fn masking_against_overlapping_secrets_ends_on_time() {
    // With many secrets, the searcher cannot use its shortcuts for a few.
    let step = client_script(
        "for (let n = 0; n < 50; n++) await wmill.setVariable(`f/a/other${n}`, `other-secret-${n}`, true);\n\
         await wmill.setVariable('f/a/short', 'aaaa', true);\n\
         await wmill.setVariable('f/a/long', x.repeat(4000) + 'b', true);\n\
         return 'a'.repeat(4e6);",
    );
    let root = folder(&[ECHO, ("stepbox.toml", ""), ("f/a/step.js", &step)]);
    assert_eq!(command(&root, "run f/a/echo -a x=1").json(0), 1);
    let (output, baseline) = cpu_of(&root, "run f/a/step -a x=c");
    assert_eq!(output.code, 0, "{}", output.stderr);
    let (output, cpu) = cpu_of(&root, "run f/a/step -a x=a --timeout 2s");
    assert!(output.code == 0 || output.stderr.contains("(timeout)"), "{}", output.stderr);
    assert!(!output.stdout.contains("aaaa"));
    assert!(cpu < 3 * baseline + Duration::from_secs(4), "{cpu:?} against {baseline:?}");
}

#[test]
fn indexing_a_result_in_a_loop_costs_fuel_in_proportion_to_the_loop() {
    let rows = "export const main = (x) => Array.from({ length: x }, (_, id) => ({ id, name: `row ${id}` }));";
    let flow = format!(
        "modules: [{{id: rows, value: {}}}, {{id: each, value: {{type: forloopflow, \
         iterator: {{type: javascript, expr: results.rows}}, modules: [{{value: {}}}]}}}}]",
        script_module("f/a/rows", "flow_input.count"),
        echo("results.rows[flow_input.iter.index]")
    );
    let root = folder(&[ECHO, ("f/a/rows.js", rows), ("f/a/x.flow.yaml", &flow)]);
    let [short, long] = [200, 2000].map(|count| {
        let record = command(&root, &format!("run f/a/x -a count={count} --json")).json(0);
        assert_eq!(record["result"][count - 1]["id"], count - 1);
        record["usage"]["fuel"].as_u64().unwrap()
    });
    assert!(long < 12 * short, "{long} against {short}");
}

#[test]
fn validating_takes_time_in_proportion_to_the_modules() {
    let [short, long] = [1000, 10_000].map(|count| {
        let module = |number: usize| {
            let read = if number == 0 { "1".to_owned() } else { format!("results.m{} + 1", number - 1) };
            let transforms = json!({"x": {"type": "javascript", "expr": read}});
            let value = json!({"type": "script", "path": "f/a/echo", "input_transforms": transforms});
            json!({"id": format!("m{number}"), "value": value})
        };
        let flow = json!({"value": {"modules": (0..count).map(module).collect::<Value>()}});
        let root = folder(&[ECHO, ("stepbox.toml", ""), ("f/a/x.flow.yaml", &format!("{flow:#}"))]);
        let (output, cpu) = cpu_of(&root, "validate f/a/x");
        assert_eq!(output.code, 0, "{output:#?}");
        cpu
    });
    assert!(long < 16 * short + Duration::from_millis(300), "{long:?} against {short:?}");
}

#[tokio::test]
async fn an_access_out_of_bounds_with_no_recursion_is_a_trap() {
    let body = "from dis import opmap\n\
        def one(): return 1\n\
        far = [opmap['EXTENDED_ARG'], 0x3f, opmap['EXTENDED_ARG'], 0, opmap['EXTENDED_ARG'], 0]\n\
        code = [opmap['RESUME'], 0, *far, opmap['LOAD_CONST'], 0, opmap['RETURN_VALUE'], 0]\n\
        one.__code__ = one.__code__.replace(co_code=bytes(code))\n\
        return one()";
    let record = python(body, &RunOptions::default()).await;
    let error = failure(&record, ErrorKind::Exception, "out of bounds");
    assert!(error.name == "Trap" && !error.message.contains("recursion"), "{error:#?}");
}
