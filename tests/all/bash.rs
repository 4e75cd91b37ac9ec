//! Bash steps. The scripts of `tests/bash` are compared with what Bash gave for them.

use std::path::PathBuf;
use std::time::{Duration, UNIX_EPOCH};

use serde_json::{Value, json};
use stepbox::ErrorKind::{BadArgs, BadResult, Denied, Exception, Fuel, Syntax, Timeout, Unsupported};
use stepbox::{Access, Fix, Language, Mount, Record, RunOptions, Step, Workspace};
use tempfile::TempDir;

use crate::support::{EXECUTOR, Output, Server, failure, folder, repository, result, shows, stepbox, with_limits};

fn packages() -> PathBuf {
    PathBuf::from(std::env::var_os("STEPBOX_TEST_PACKAGES").unwrap()).join("node_modules")
}

fn script(source: &str) -> Step {
    Workspace::empty().with_packages([packages()]).outside_step(Language::Bash, "step.sh", source).unwrap()
}

async fn run_with(source: &str, args: &str, options: &RunOptions) -> Record {
    EXECUTOR.run(&script(source), args, options).await
}

async fn run(source: &str) -> Record {
    run_with(source, "{}", &with_limits(&[("timeout", "120s")])).await
}

fn command(root: &TempDir, args: &[&str]) -> Output {
    Output::of(Output::command(root).env("STEPBOX_PACKAGES", packages()).args(args), b"")
}

fn warns(record: &Record, words: &str) -> bool {
    record.warnings.iter().any(|warning| warning.message.contains(words))
}

#[test]
fn without_the_package_a_step_names_the_fix_and_install_asks_for_it() {
    let root = folder(&[
        ("wmill.yaml", ""),
        ("f/a/greet.sh", "echo hello"),
        ("other/node_modules/just-bash/package.json", r#"{"version": "1.0.0"}"#),
    ]);
    stepbox(&root, &["run", "f/a/greet"]).complains(1, "just-bash@3.6.0, which is not installed; run `stepbox install");
    stepbox(&root, &["run", "f/a/greet", "--packages", "other"]).complains(1, "just-bash@3.6.0");
    assert!(stepbox(&root, &["install", "--dry-run"]).stdout.starts_with("just-bash@3.6.0 into"));

    let without_steps = folder(&[("wmill.yaml", ""), ("tools/release.sh", "echo hello")]);
    assert_eq!(stepbox(&without_steps, &["install", "--dry-run"]).stdout, "");
}

#[tokio::test]
async fn what_is_meant_for_another_place_is_refused_by_name() {
    let run = async |source: &str| EXECUTOR.run(&Step::new(Language::Bash, source), "{}", &RunOptions::default()).await;
    failure(
        &run("# shellcheck shell=bash\r\n# docker\r\nls").await,
        Unsupported,
        "step.sh:2: the annotation `# docker`",
    );
    failure(&run("# sandbox alpine:3\nls").await, Unsupported, "in a container");
    failure(&run("#ssh f/infra/host\nls").await, Unsupported, "on another machine");
    for harmless in ["# sandbox\nls", "# docker is not needed\nls", "ls\n# docker"] {
        failure(&run(harmless).await, Exception, "not installed");
    }
    let preprocessor = Step::new(Language::Bash, "ls").with_entrypoint("preprocessor");
    failure(&EXECUTOR.run(&preprocessor, "{}", &RunOptions::default()).await, Unsupported, "no `preprocessor`");
    for language in [Language::Bash, Language::PostgreSql] {
        let refusal = EXECUTOR.session(language).err().unwrap();
        assert!(refusal.kind == Unsupported && refusal.message.contains(&format!("{language:?}")), "{refusal:?}");
    }
}

#[tokio::test]
#[ignore = "needs real packages"]
async fn arguments_are_declared_and_passed_as_in_windmill() {
    let source = "a=\"$1\"\nb=\"${2}\" # note\nc=\"${3:-two words}\"\nd=\"$4\"\ne=\"$5\"\nf=\"$6\"\n\
        \x20indented=\"$7\"\nbare=$7\nafter_gap=\"$8\"\nprintf '%s|' \"$#\" \"$a\" \"$b\" \"$c\" \"$d\" \"$e\" \"$f\"";
    let args = r#"{"f": 12345678901234567890, "a": "é", "b": null, "d": {"2": [true, 1.50], "1": "x y"}}"#;
    let passed = result(&run_with(source, args, &RunOptions::default()).await);
    assert_eq!(passed, r#"6|é|null|two words|{"2":[true,1.50],"1":"x y"}||12345678901234567890|"#);

    let root = folder(&[("step.sh", source)]);
    let schema = command(&root, &["schema", "step.sh"]).json(0);
    assert_eq!(schema["required"], json!(["a", "b", "d", "e", "f"]));
    assert_eq!(schema["properties"]["c"], json!({"type": "string", "default": "two words"}));
    let from_flags = command(&root, &["run", "step.sh", "-a", "a=007", "--args", r#"{"b": [1]}"#]).json(0);
    assert_eq!(from_flags, "6|007|[1]|two words||||");
    failure(&run_with(source, r#"{"a": "x\u0000"}"#, &RunOptions::default()).await, BadArgs, "`a` holds a NUL");
}

#[tokio::test]
#[ignore = "needs real packages"]
async fn arguments_stay_data() {
    let step = script(
        "x=\"$1\"\nprintf %s \"$x\" > file\n\
         jq -n --arg a \"$x\" --rawfile b file --arg c \"$(X=\"$x\" bash -c 'printf %s. \"$X\"')\" \\\n\
         --arg d \"$(printf '%s\\0' \"$x\" | xargs -0 timeout 60 printf %s.)\" '[$a, $b, $c, $d]' > result.json",
    );
    let pieces = ["$(ls)", "`ls`", "'", "\"", "\\", "\n", " ", ";", "*", "$1", "${x}", "é", "✓", "%s", "-n", "--help"];
    let mut seed = 7_usize;
    for count in (1..6).cycle().take(40) {
        let mut pick = |_| {
            seed = seed.wrapping_mul(1_103_515_245).wrapping_add(12_345) % (1 << 31);
            pieces[(seed >> 16) % pieces.len()]
        };
        let text: String = (0..count).map(&mut pick).collect();
        let record = EXECUTOR.run(&step, &json!({"x": text}).to_string(), &RunOptions::default()).await;
        assert_eq!(result(&record), json!([text, text, format!("{text}."), format!("{text}.")]));
    }
}

#[tokio::test]
#[ignore = "needs real packages"]
async fn the_result_is_a_file_or_the_last_line() {
    for (source, expected) in [
        ("echo first; echo ' last '", r#""last""#),
        ("echo out; echo err >&2", r#""err""#),
        ("printf a; printf b", r#""ab""#),
        ("echo a; echo", r#""""#),
        ("", r#""""#),
        ("echo line; echo text > result.out; touch result.json", r#""text\n""#),
        ("echo x > result.out; echo '[12345678901234567890, {}]' > result.json; cd /", "[12345678901234567890,{}]"),
    ] {
        let record = run(source).await;
        assert_eq!(record.result.get(), expected, "{source}: {:?}", record.error);
    }
    failure(&run("echo '{' > result.json").await, BadResult, "result.json is not JSON");
}

#[tokio::test]
#[ignore = "needs real packages"]
async fn a_failure_has_its_line_and_its_log() {
    let record = run("echo 1 > result.json\necho trouble >&2\n(exit 3)\necho never").await;
    let error = failure(&record, Exception, "step.sh:3: the script exited with status 3; its log ends with:\ntrouble");
    assert_eq!((json!(error)["extra"]["exit_code"].as_u64(), &*record.logs), (Some(3), "trouble\n"));
    failure(&run("echo a\nif true; then\n  echo 'b\nfi").await, Syntax, "step.sh:3:");
    failure(&run("echo a\ncat <<END\nb\nEND \n").await, Syntax, "step.sh:2:1: the here-document has no line");

    let record = run("x=\"${1:-a}\"\r\ncat <<END\r\n$x\r\nEND\r\n").await;
    assert!(result(&record) == "a" && warns(&record, "CRLF"), "{record:#?}");
}

#[tokio::test]
#[ignore = "needs real packages"]
async fn what_is_missing_fails_the_step_wherever_it_is_used() {
    for (source, what) in [
        ("psql -c x || true", "the program `psql`"),
        ("x=$(ssh host 2>/dev/null | cat)", "the program `ssh`"),
        ("if /usr/bin/python3 -V; then :; fi", "the program `/usr/bin/python3`"),
        ("set +e; echo a | xargs docker", "the program `docker`"),
        ("timeout 60 bash -c 'git log' &", "the program `git`"),
        ("echo '#!/usr/bin/env perl' > p; chmod +x p; ./p || :", "the program `perl`"),
        ("echo a | bzip2 | wc -c", "the program `bzip2`"),
        ("sort --random-sort /dev/null | cat", "--random-sort"),
        ("jq -n 'try input_line_number' | cat", "`input_line_number/0` of jq"),
        ("curl --unix-socket s http://a.invalid || :", "`--unix-socket` of curl"),
        ("echo $((9007199254740993 + 2))", "arithmetic beyond 2^53"),
        ("n=9007199254740991; echo $(($n * $n))", "arithmetic beyond 2^53"),
        ("echo a | sed -n '/a/,/b/{//!p}'", "an empty pattern inside a range of sed"),
        ("echo a:b | awk -v RS=: 1", "`RS` of awk"),
        ("a=(x y); printf %s \"${a[@]^}\"", "the case of a whole array"),
        ("echo {1..20000} | wc -w", "brace expansion"),
        ("head -c 100000 /dev/zero | wc -c", "from a device"),
    ] {
        let record = run(&format!("echo before\n{source}\necho after")).await;
        assert!(failure(&record, Unsupported, what).message.starts_with("step.sh:2: "), "{record:#?}");
        assert_eq!(record.logs, "before\n", "{source}");
    }
    let probes = "command -v psql || which ssh || type git || hash docker || command -v jq";
    assert_eq!(result(&run(probes).await), "/usr/bin/jq");
}

#[test]
#[ignore = "needs real packages"]
fn validate_gives_the_line_of_what_is_missing() {
    let source = "# psql is used below\nmine() { :; }\nmine; command -v ssh && ssh host\n\
        if command -v git; then git log; fi\nx=$(\n  echo a |\n  cat\n  psql\n)\ntimeout -s KILL 5 env A=1 docker ps\n\
        curl --cert c \"$x\"\necho python3 | jq -R .";
    let flow = "value: {modules: [{id: a, value: {type: rawscript, language: bash, content: \"ls\\nwget x\"}}]}";
    let root = folder(&[("f/a/one.sh", source), ("f/a/two.sh", "echo a\nfi"), ("f/a/x.flow/flow.yaml", flow)]);
    let output = command(&root, &["validate", "."]);
    let expected = "\
        f/a/one.sh:8: warning: the program `psql` is not available in stepbox\n\
        f/a/one.sh:10: warning: the program `docker` is not available in stepbox\n\
        f/a/one.sh:11: warning: the option `--cert` of curl is not available in stepbox\n\
        f/a/two.sh:2: error: syntax error near unexpected token `fi'\n";
    assert!(output.code != 0 && output.stdout.starts_with(expected), "{output:#?}");
    assert!(output.stdout.contains("line 2 of the step's code: the program `wget`"), "{output:#?}");
}

#[tokio::test]
#[ignore = "needs real packages"]
async fn only_our_limits_stop_a_script_and_its_log_is_kept() {
    let beyond_just_bash = "f() { if (($1 > 0)); then f $(($1 - 1)); else echo deep; fi; }; f 150\n\
        awk 'BEGIN { for (i = 0; i < 100001; i++); print i }'";
    assert_eq!(run(beyond_just_bash).await.logs, "deep\n100001\n");
    for (limit, kind, endless) in
        [(("fuel", "500000000"), Fuel, "while :; do :; done"), (("timeout", "5s"), Timeout, "sleep 2h")]
    {
        let record = run_with(&format!("echo started; {endless}; echo ended"), "{}", &with_limits(&[limit])).await;
        failure(&record, kind, "");
        assert_eq!(record.logs, "started\n");
    }
    // Loading just-bash alone takes several times as much.
    let fuel = run("echo hello").await.usage.fuel;
    assert!(fuel < 20_000_000, "{fuel}");
}

#[tokio::test]
#[ignore = "needs real packages"]
async fn files_the_clock_and_the_environment_are_the_sandboxes() {
    let (root, mut options) = (folder(&[("in/a.txt", "given\n"), ("out/.keep", "")]), RunOptions::default());
    options.grants.mounts.push(Mount::new(root.path().join("in"), "/in", Access::ReadOnly).unwrap());
    options.grants.mounts.push(Mount::new(root.path().join("out"), "/out", Access::ReadWrite).unwrap());
    options.grants.env.insert("REGION".into(), "north".into());
    options.now = Some(UNIX_EPOCH + Duration::from_secs(1_700_000_000));
    let source = "tr a-z A-Z < /in/a.txt > made; cp made kept; mv made /out/b.txt\n\
        { echo x > /in/a.txt; } 2>/dev/null || echo read-only; test -e /etc/passwd || echo alone\n\
        date +%s; sleep 1; date -d '1 day ago' -Iseconds; echo $PWD $REGION $WM_WORKSPACE";
    let record = run_with(source, "{}", &options).await;
    assert!(record.logs.ends_with("read-only\nalone\n1700000000\n2023-11-13T22:13:21+00:00\n/tmp north stepbox\n"));
    assert_eq!(std::fs::read_to_string(root.path().join("out/b.txt")).unwrap(), "GIVEN\n");
    assert_eq!(json!(record.files)[0]["path"], "kept");
}

#[tokio::test]
#[ignore = "needs real packages"]
async fn curl_sends_what_the_real_one_sends() {
    let server = Server::start();
    let source = "url=\"$1\"\nprintf 'a\\nb\\n' > f.txt; exec 3>&1 >/dev/null\n\
        curl -sX PUT \"$url/one\" -H 'X-Key: k' -u me:pw --json '{\"é\":1}'\n\
        curl -sG \"$url/two\" --data-urlencode 'q=a b&c'\n\
        echo piped | curl -s -d @- -d @f.txt \"$url/three\"; curl -s -F file=@f.txt \"$url/four\"\n\
        exec >&3; curl -s -o /dev/null -w '%{http_code}\\n' \"$url/redirect?to=/bytes/2\"\n\
        curl -sL -w '\\n' \"$url/redirect?to=/bytes/2\"; curl -fsS \"$url/status/404\" || echo $?";
    let record = run_with(source, &json!({"url": server.base}).to_string(), &server.allowed()).await;
    assert_eq!(record.logs, "302\nxx\ncurl: (22) The requested URL returned error: 404\n22\n", "{record:#?}");
    let sent = server.requests();
    let (one, headers) = (&sent[0], &sent[0]["headers"]);
    assert_eq!([&one["method"], &one["body"]], ["PUT", r#"{"é":1}"#]);
    assert_eq!([&headers["x-key"], &headers["authorization"]], ["k", "Basic bWU6cHc="]);
    assert_eq!([&sent[1]["path"], &sent[2]["body"]], ["/two?q=a+b%26c", "piped&ab"]);
    let part = "name=\"file\"; filename=\"f.txt\"\r\nContent-Type: text/plain\r\n\r\na\nb\n\r\n--";
    assert!(sent[3]["body"].as_str().unwrap().contains(part), "{}", sent[3]);
}

#[tokio::test]
#[ignore = "needs real packages"]
async fn curl_gives_up_on_a_download_that_never_stalls() {
    let server = Server::start();
    let source = format!("curl -s -m 1.5 {0}/slow || echo $?; timeout 0.2 curl -s {0}/slow || echo $?", server.base);
    assert_eq!(run_with(&source, "{}", &server.allowed()).await.logs, "28\n124\n");
}

#[tokio::test]
#[ignore = "needs real packages"]
async fn a_refusal_keeps_its_kind_and_its_fix() {
    let server = Server::start();
    let fetch = format!("curl -s --retry 3 --retry-all-errors {}", server.base);
    for source in [fetch.clone(), format!("x=$({fetch} | jq .a); [ -n \"$x\" ] || exit 9")] {
        let record = run(&source).await;
        let error = failure(&record, Denied, "--allow-private");
        assert!(
            matches!(error.fix.as_deref(), Some(Fix::AllowPrivate { .. })) && record.calls.len() == 1,
            "{record:#?}"
        );
    }
    let record = run(&format!("{fetch} || echo $?")).await;
    assert!(result(&record) == "7" && warns(&record, "went on after curl was refused"), "{record:#?}");
    assert_eq!(server.connections(), 0);
}

#[test]
#[ignore = "needs real packages"]
fn a_flow_shares_files_masks_secrets_and_replays() {
    const TOKEN: &str = "tok-5f0c1d2e3a4b";
    let server = Server::start();
    let flow = json!({"value": {"same_worker": true, "modules": [
        {"id": "get", "value": {"type": "script", "path": "f/a/get", "input_transforms": {
            "url": {"type": "static", "value": server.base}, "token": {"type": "static", "value": "$var:f/a/token"},
        }}},
        {"id": "use", "value": {
            "type": "rawscript", "language": "bash",
            "content": "n=\"$1\"\necho $WM_FLOW_STEP_ID $(jq -r .method shared/answer) $((n + 1))",
            "input_transforms": {"n": {"type": "javascript", "expr": "results.get.n"}},
        }},
    ]}});
    let get = "url=\"$1\"\ntoken=\"$2\"\nset -x\ncurl -s -H \"Authorization: $token\" \"$url\" > ./shared/answer\n\
        echo $RANDOM $(date +%s%N); echo '{\"n\": 41}' > result.json";
    let variable = format!("{{value: {TOKEN}, is_secret: true}}");
    let root = folder(&[
        ("f/a/get.sh", get),
        ("f/a/x.flow/flow.yaml", &flow.to_string()),
        ("f/a/token.variable.yaml", &variable),
    ]);

    let live = command(&root, &["run", "f/a/x", "--json", "--allow-private", &server.authority]);
    assert_eq!(live.json(0)["result"], "use GET 42");
    assert!(live.stdout.contains("+ curl") && !shows(&live.stdout, TOKEN), "{live:#?}");
    assert_eq!(server.requests()[0]["headers"]["authorization"], TOKEN);
    assert_eq!(command(&root, &["runs", "replay", "last", "--json"]).json(0)["differences"], json!([]));
    let stub = format!(r#"GET {}/*={{"method": "stubbed"}}"#, server.base);
    assert_eq!(command(&root, &["run", "f/a/x", "--test", "--stub", &stub]).json(0), "use stubbed 42");
    assert_eq!(server.requests().len(), 1);
}

/// Runs each script of `tests/bash/NAME.txt`, which has `#### TITLE`, the script, `---- STATUS` and the output.
async fn compare_with_bash(name: &str) {
    let text = std::fs::read_to_string(repository(&format!("tests/bash/{name}.txt"))).unwrap();
    let cases: Vec<_> = text.split("#### ").skip(1).collect();
    assert!(!cases.is_empty());
    let mut differences = Vec::new();
    for case in cases {
        let (title, rest) = case.split_once('\n').unwrap();
        let (source, rest) = rest.split_once("---- ").unwrap();
        let (status, output) = rest.split_once('\n').unwrap();
        let record = run(source).await;
        let own_status =
            record.error.as_ref().map_or(Value::from(0), |error| json!(error)["extra"]["exit_code"].clone());
        if own_status.as_u64() != status.parse().ok() || record.logs != output {
            differences.push(format!("{title}: {:?}\n{}", record.error, record.logs));
        }
    }
    assert!(differences.is_empty(), "{}", differences.join("\n"));
}

#[tokio::test]
#[ignore = "needs real packages"]
async fn control_flow_is_as_in_bash() {
    compare_with_bash("control").await;
}

#[tokio::test]
#[ignore = "needs real packages"]
async fn words_expand_as_in_bash() {
    compare_with_bash("words").await;
}

#[tokio::test]
#[ignore = "needs real packages"]
async fn programs_answer_as_the_real_ones() {
    compare_with_bash("programs").await;
}

#[tokio::test]
#[ignore = "needs real packages"]
async fn jq_answers_as_the_real_one() {
    compare_with_bash("jq").await;
}
