//! The command's contract: flags, output and exit codes.

use serde_json::json;

use crate::support::{Output, folder, repository, stepbox};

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

fn commands() -> Vec<String> {
    let help = stepbox(folder(&[]), &["--help"]).stdout;
    let listed = help.split("\n\n").find_map(|part| part.strip_prefix("Commands:\n")).unwrap();
    let names =
        listed.lines().filter(|line| !line.starts_with("   ")).filter_map(|line| line.split_whitespace().next());
    names.filter(|name| *name != "help").map(str::to_owned).collect()
}

#[test]
fn the_version_is_the_crates() {
    assert_eq!(stepbox(folder(&[]), &["--version"]).stdout, format!("stepbox {}\n", env!("CARGO_PKG_VERSION")));
}

#[test]
fn every_command_is_in_the_manual_and_has_an_example_in_its_help() {
    let (root, page) = (folder(&[]), std::fs::read_to_string(repository("docs/cli.md")).unwrap());
    assert!(commands().len() > 10);
    for command in commands() {
        assert!(page.contains(&format!("`{command}")), "docs/cli.md lacks {command}");
        let help = stepbox(&root, &[&command, "--help"]).stdout;
        assert!(command == "licenses" || help.contains(&format!("\n  stepbox {command}")), "{help}");
        // An unknown flag is refused before the `--help` after it is seen, and nothing runs.
        for example in help.lines().filter_map(|line| line.strip_prefix("  stepbox ")?.split(" > ").next()) {
            let mut shell = std::process::Command::new("sh");
            shell.args(["-c", &format!("\"$0\" {example} --help"), env!("CARGO_BIN_EXE_stepbox")]).current_dir(&root);
            let output = Output::of(&mut shell, b"");
            assert!(output.code == 0 && output.stdout.contains("Usage:"), "{example}: {output:?}");
        }
    }
}

#[test]
fn completions_know_the_commands_and_flags() {
    let root = folder(&[]);
    for shell in ["zsh", "fish", "elvish", "powershell"] {
        assert!(stepbox(&root, &["completions", shell]).stdout.contains("allow-private"), "{shell}");
    }
    std::fs::write(root.path().join("completions"), stepbox(&root, &["completions", "bash"]).stdout).unwrap();
    let press_tab = ". ./completions; COMP_WORDS=(stepbox run --allow-n) COMP_CWORD=2; _stepbox stepbox --allow-n run; echo $COMPREPLY";
    let mut bash = std::process::Command::new("bash");
    assert_eq!(Output::of(bash.args(["-c", press_tab]).current_dir(&root), b"").stdout, "--allow-net\n");
}

#[test]
fn no_color_turns_colour_off() {
    let root = folder(&[]);
    let has_colour = |variables: &[&str], arg: &str| {
        let output = Output::of(Output::command(&root).envs(variables.iter().map(|name| (name, "1"))).arg(arg), b"");
        (output.stdout + &output.stderr).contains('\x1b')
    };
    // The first variable stands in for a terminal.
    for arg in ["--help", "--wrong"] {
        assert!(has_colour(&["CLICOLOR_FORCE"], arg));
        assert!(!has_colour(&["CLICOLOR_FORCE", "NO_COLOR"], arg) && !has_colour(&[], arg));
    }
}

#[test]
fn init_makes_a_workspace_in_which_its_hints_work() {
    let outer = folder(&[]);
    let (made, root) = (stepbox(&outer, &["init", "my shop"]), outer.path().join("my shop"));
    let hints: Vec<_> = made.stderr.lines().filter_map(|line| line.strip_prefix("  stepbox ")).collect();
    assert_eq!(hints.len(), 3, "{made:?}");
    for hint in hints {
        let output = stepbox(&root, &hint.split(' ').collect::<Vec<_>>());
        assert!(
            output.code == 0 && ["13.50 EUR", "2 passed"].iter().any(|end| output.stdout.contains(end)),
            "{output:?}"
        );
    }
    stepbox(&root, &["validate"]).complains(0, "0 errors, 0 warnings");
}

#[test]
fn init_writes_nothing_if_a_file_is_in_the_way() {
    let root = folder(&[("f/shop/total.py", "mine")]);
    stepbox(&root, &["init"]).complains(2, "total.py exists");
    assert!(!root.path().join("stepbox.toml").exists());
}

#[test]
fn the_notices_are_printed_and_are_for_the_interpreters_that_are_built_in() {
    let notices = stepbox(folder(&[]), &["licenses"]).stdout;
    for file in ["NOTICE.md", "LICENSE"] {
        assert!(notices.contains(std::fs::read_to_string(repository(file)).unwrap().trim()), "{file}");
    }
    let manifest = std::fs::read_to_string(repository("crates/guests/Cargo.toml")).unwrap();
    let carriers: Vec<_> = manifest.lines().filter(|line| line.contains(" = \"=")).collect();
    assert_eq!(carriers.len(), 3);
    for carrier in carriers {
        assert!(
            notices.contains(&carrier.replace(" = \"=", " ").replace('"', "")),
            "NOTICE.md is older than {carrier}"
        );
    }
}
