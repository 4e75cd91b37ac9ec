//! The command's contract: flags, output and exit codes.

use serde_json::json;

use crate::support::{Output, folder, stepbox};

const ECHO: (&str, &str) = (
    "echo.py",
    "def main(text: str, count: int = 1, flag: bool = False, free=None):\n    print('log')\n    return [text, count, flag, free]\n",
);

#[test]
fn stdout_holds_the_result_alone_or_one_record() {
    let root = folder(&[ECHO]);
    let plain = stepbox(&root, &["run", "echo.py", "-a", "text=hi"]);
    assert_eq!((plain.stdout.as_str(), plain.stderr.ends_with("log\n")), ("[\"hi\",1,false,null]\n", true));

    let mut record = stepbox(&root, &["run", "echo.py", "-a", "text=hi", "--json"]).json(0);
    assert!(["fuel", "peak_memory_bytes", "duration_us"].iter().all(|cost| record["usage"][cost].as_u64() > Some(0)));
    record["usage"] = json!(null);
    for (field, value) in json!({
        "status": "ok", "result": ["hi", 1, false, null], "error": null, "logs": "log\n", "logs_truncated": false,
        "warnings": [], "calls": [], "steps": [], "run_id": null,
    })
    .as_object()
    .unwrap()
    {
        assert_eq!(record.get(field), Some(value), "{field}");
    }
}

#[test]
fn overrides_are_converted_by_the_schema_and_beat_args() {
    let root = folder(&[ECHO]);
    let run = |args: &[&str]| stepbox(&root, &[&["run", "echo.py"], args].concat());
    assert_eq!(
        run(&["--args", r#"{"text":"a","count":2}"#, "-a", "text=007", "-a", "flag=True", "-a", "free=[1]"]).json(0),
        json!(["007", 2, true, [1]])
    );
    assert_eq!(run(&["-a", "count=007", "-a", "free=a=b"]).json(0), json!([null, 7, false, "a=b"]));
    assert!(
        run(&["-a", "count=123456789012345678901234567890123456789012"])
            .stdout
            .contains("123456789012345678901234567890123456789012")
    );
    run(&["-a", "count=many"]).complains(2, "`many` is not an integer");
    run(&["-a", "cuont=1"]).complains(2, "did you mean `count`?");
    run(&["--args", r#"{"other": 1}"#]).complains(0, "warning: there is no parameter `other`");
    run(&["--args", "[1]"]).complains(2, "must be a JSON object");
}

#[test]
fn sources_and_arguments_are_read_however_they_were_saved() {
    let root = folder(&[]);
    let utf16 = |text: &str| {
        format!("\u{feff}{}", text.replace('\n', "\r\n")).encode_utf16().flat_map(u16::to_le_bytes).collect::<Vec<_>>()
    };
    std::fs::write(root.path().join("mon étape.py"), utf16(ECHO.1)).unwrap();
    std::fs::write(root.path().join("args.json"), utf16("{\n\"text\": \"é\"}\n")).unwrap();
    assert_eq!(stepbox(&root, &["run", "mon étape.py", "--args", "@args.json"]).json(0)[0], "é");
    let piped = Output::of(
        Output::command(&root).args(["run", "mon étape.py", "--args", "-"]),
        "\u{feff}{\"text\": \"é\"}".as_bytes(),
    );
    assert_eq!(piped.json(0)[0], "é");
}

#[test]
fn failures_have_their_exit_codes_and_name_the_fix() {
    let root = folder(&[
        ("bad.ts", "export function main() {\n  const x: = 1;\n}"),
        ("job.go", ""),
        ("none.py", "def other(): return 5"),
        ("loop.js", "for (;;); export function main() {}"),
    ]);
    stepbox(&root, &["run", "bad.ts"]).complains(1, "bad.ts:2:12");
    let unsupported = stepbox(&root, &["run", "job.go", "--json"]).json(1);
    assert!(
        unsupported["error"]["kind"] == "unsupported"
            && unsupported["error"]["message"].as_str().unwrap().contains("not run go")
    );
    stepbox(&root, &["run", "none.py"]).complains(1, "--entrypoint: other");
    assert_eq!(stepbox(&root, &["run", "none.py", "--entrypoint", "other"]).json(0), 5);
    assert_eq!(stepbox(&root, &["run", "none.py", "--args", r#"{"_ENTRYPOINT_OVERRIDE": "other"}"#]).json(0), 5);
    stepbox(&root, &["run", "missing.py"]).complains(2, "missing.py does not exist");
    stepbox(&root, &["run", "loop.js", "--memory", "lots"]).complains(2, "--memory: `lots` is not a size");
    stepbox(&root, &["run", "loop.js", "--allow-net", "127.0.0.1:80"]).complains(2, "--allow-private 127.0.0.1:80");
}

#[test]
fn flags_beat_variables_which_beat_the_settings_file() {
    let root =
        folder(&[("stepbox.toml", "[limits]\nfuel = 1000000\n"), ("loop.js", "export function main() { for (;;); }")]);
    let fuel = |variable: Option<&str>, flags: &[&str]| {
        let mut command = Output::command(&root);
        Output::of(
            command.args(["run", "loop.js", "--json"]).args(flags).envs(variable.map(|fuel| ("STEPBOX_FUEL", fuel))),
            b"",
        )
        .json(1)["usage"]["fuel"]
            .clone()
    };
    assert_eq!(
        [fuel(None, &[]), fuel(Some("2e6"), &[]), fuel(Some("2e6"), &["--fuel", "3e6"])],
        [1_000_000, 2_000_000, 3_000_000]
    );
}

#[test]
fn a_steps_text_cannot_steer_the_terminal() {
    let root = folder(&[(
        "step.js",
        "export function main() { console.log('\\x1b]0;title\\x07'); throw new Error('\\x1b[2J'); }",
    )]);
    let output = stepbox(&root, &["run", "step.js"]);
    assert!(output.stderr.contains("title") && !output.stderr.contains('\x1b'), "{output:?}");
}

#[test]
fn schema_and_bench_print_their_json() {
    let root = folder(&[ECHO]);
    assert_eq!(stepbox(&root, &["schema", "echo.py"]).json(0)["required"], json!(["text"]));
    let figures =
        stepbox(&root, &["bench", "echo.py", "-a", "text=a", "--duration", "20ms", "--jobs", "2", "--json"]).json(0);
    assert_eq!(figures["result"], json!(["a", 1, false, null]));
    assert!(
        ["runs", "runs_per_s", "p50_us", "p99_us", "fuel"].iter().all(|figure| figures[figure].as_f64() > Some(0.0))
    );
}

#[test]
fn policy_check_answers_by_its_exit_code() {
    let root = folder(&[("stepbox.toml", "[environments.live]\nallow_net = ['*.example.com']\n")]);
    let check = |args: &[&str]| stepbox(&root, &[&["policy", "check"], args].concat());
    assert!(check(&["https://api.example.com"]).stdout.ends_with("--allow-net api.example.com\n"));
    let codes = [
        &["https://api.example.com"][..],
        &["https://api.example.com", "--environment", "live"],
        &["http://10.0.0.1", "--allow-net", "*"],
        &["nonsense"],
    ];
    assert_eq!(codes.map(|args| check(args).code), [1, 0, 1, 2]);
}
