//! `stepbox batch` on one machine, and the library's stream.

use std::io::{BufRead, BufReader, Write};
use std::net::{TcpListener, TcpStream};
use std::path::Path;
use std::process::{Child, Command, Stdio};
use std::sync::atomic::{AtomicU64, Ordering};
use std::time::{Duration, Instant};

use futures::{StreamExt, stream};
use serde_json::{Value, json};
use stepbox::{ErrorKind, Language, RunOptions, StepError, Target};
use tempfile::{NamedTempFile, TempDir};

use crate::support::{EXECUTOR, Output, failure, folder, repository, result, step, stepbox};

pub(crate) const DOUBLE: (&str, &str) =
    ("double.js", "export async function main(n, url = '') { if (url) await fetch(url); return 2 * n; }");
pub(crate) const INVERT: (&str, &str) = ("invert.py", "def main(n: int):\n    print('got', n)\n    return 100 // n\n");
pub(crate) const FLOW: (&str, &str) = (
    "sum.flow/flow.yaml",
    r#"
schema: { type: object, properties: { n: { type: integer } }, required: [n] }
value:
  modules:
    - id: next
      value:
        type: rawscript
        language: bun
        content: "export const main = (x: number) => x + 1"
        input_transforms: { x: { type: javascript, expr: flow_input.n } }
    - id: times
      value:
        type: rawscript
        language: bun
        content: "export const main = (n: number, by: number) => n * by"
        input_transforms: { n: { type: javascript, expr: results.next }, by: { type: static, value: 10 } }
"#,
);
const ORDER: (&str, &str) = ("order.ts", "export const main = (zip: string, unit_count: number) => [zip, unit_count];");
const TO_FILE: [&str; 5] = ["batch", "double.js", "rows.jsonl", "-o", "out.jsonl"];

/// Asks until `found` gives something. The deadline only keeps a broken test from hanging.
#[track_caller]
pub(crate) fn until<T>(mut found: impl FnMut() -> Option<T>) -> T {
    let deadline = Instant::now() + Duration::from_secs(180);
    loop {
        if let Some(found) = found() {
            return found;
        }
        assert!(Instant::now() < deadline, "what the test waits for did not happen");
        std::thread::sleep(Duration::from_millis(10));
    }
}

/// A process in the background. Dropping it is `kill -9`.
pub(crate) struct Running {
    child: Child,
    stdout: NamedTempFile,
    stderr: NamedTempFile,
}

impl Running {
    pub(crate) fn start(command: &mut Command) -> Self {
        let (stdout, stderr) = (NamedTempFile::new().unwrap(), NamedTempFile::new().unwrap());
        command.stdin(Stdio::null()).stdout(stdout.reopen().unwrap()).stderr(stderr.reopen().unwrap());
        Self { child: command.spawn().unwrap(), stdout, stderr }
    }

    pub(crate) fn stderr(&self) -> String {
        read(&self.stderr)
    }

    pub(crate) fn signal(&self, name: &str) {
        let kill = format!("kill -{name} {}", self.child.id());
        assert!(Command::new("sh").args(["-c", &kill]).status().unwrap().success());
    }

    /// Waits for its end, and calls `meanwhile` over and over.
    pub(crate) fn finish_while(mut self, mut meanwhile: impl FnMut()) -> Output {
        let status = until(|| {
            meanwhile();
            self.child.try_wait().unwrap()
        });
        Output { code: status.code().unwrap_or(-1), stdout: read(&self.stdout), stderr: self.stderr() }
    }

    pub(crate) fn finish(self) -> Output {
        self.finish_while(|| {})
    }
}

impl Drop for Running {
    fn drop(&mut self) {
        let _ = (self.child.kill(), self.child.wait());
        if std::thread::panicking() {
            eprintln!("process {} said:\n{}", self.child.id(), self.stderr());
        }
    }
}

/// A loopback HTTP server that answers only when the test does, and so holds a row where it is.
pub(crate) struct Gate {
    listener: TcpListener,
    pub(crate) authority: String,
}

pub(crate) struct Call(TcpStream);

impl Gate {
    pub(crate) fn new() -> Self {
        let listener = TcpListener::bind("127.0.0.1:0").unwrap();
        listener.set_nonblocking(true).unwrap();
        Self { authority: listener.local_addr().unwrap().to_string(), listener }
    }

    pub(crate) fn poll(&self) -> Option<Call> {
        let (stream, _) = self.listener.accept().ok()?;
        stream.set_nonblocking(false).unwrap();
        BufReader::new(&stream).lines().map_while(Result::ok).find(String::is_empty)?;
        Some(Call(stream))
    }

    pub(crate) fn call(&self) -> Call {
        until(|| self.poll())
    }

    pub(crate) fn answer_any(&self) {
        if let Some(call) = self.poll() {
            call.answer();
        }
    }

    /// `count` rows for [`DOUBLE`], of which those that `calls` picks come here.
    pub(crate) fn rows(&self, count: u64, calls: impl Fn(u64) -> bool) -> String {
        let url = format!("http://{}/", self.authority);
        (0..count)
            .map(|n| json!({ "n": n, "url": if calls(n) { url.as_str() } else { "" } }).to_string() + "\n")
            .collect()
    }
}

impl Call {
    pub(crate) fn answer(mut self) {
        let _ = self.0.write_all(b"HTTP/1.1 200 OK\r\nconnection: close\r\ncontent-length: 0\r\n\r\n");
    }
}

pub(crate) fn read(path: impl AsRef<Path>) -> String {
    std::fs::read_to_string(path).unwrap_or_default()
}

pub(crate) fn numbers(count: u64) -> String {
    (0..count).map(|n| json!({ "n": n }).to_string() + "\n").collect()
}

/// The whole output of [`DOUBLE`] for `count` rows.
pub(crate) fn doubled(count: u64) -> String {
    (0..count)
        .map(|n| json!({ "index": n, "status": "ok", "result": 2 * n, "error": null }).to_string() + "\n")
        .collect()
}

#[track_caller]
pub(crate) fn lines(output: &Output, code: i32) -> Vec<Value> {
    assert_eq!(output.code, code, "{}", output.stderr);
    let lines: Vec<Value> = output.stdout.lines().map(|line| serde_json::from_str(line).unwrap()).collect();
    assert!(lines.iter().enumerate().all(|(index, line)| line["index"] == index), "{output:#?}");
    lines
}

#[track_caller]
pub(crate) fn results(output: &Output, code: i32) -> Value {
    lines(output, code).iter().map(|line| line["result"].clone()).collect()
}

#[track_caller]
pub(crate) fn fails(line: &Value, kind: &str, words: &str) {
    let has_words = line["error"]["message"].as_str().is_some_and(|message| message.contains(words));
    assert!(line["status"] == "failed" && line["error"]["kind"] == kind && has_words, "expected {words:?}: {line}");
}

#[track_caller]
pub(crate) fn summary(output: &Output) -> Value {
    let line = output.stderr.lines().find(|line| line.starts_with('{')).unwrap_or_else(|| panic!("{output:#?}"));
    serde_json::from_str(line).unwrap()
}

pub(crate) fn piped(root: &TempDir, args: &[&str], input: impl AsRef<[u8]>) -> Output {
    Output::of(Output::command(root).arg("batch").args(args).arg("-"), input.as_ref())
}

#[test]
fn every_kind_of_target_runs_once_for_each_row() {
    let root = folder(&[("wmill.yaml", ""), DOUBLE, FLOW, ("f/a/invert.py", INVERT.1)]);
    let run = |args: &[&str], rows: &str| results(&piped(&root, args, rows), 0);
    assert_eq!(run(&["double.js"], "{\"n\": 1}\n{\"n\": 2}\n"), json!([2, 4]));
    assert_eq!(run(&["f/a/invert"], "n\n1\n2\n"), json!([100, 50]));
    assert_eq!(run(&["sum.flow"], "n\n1\n2\n"), json!([20, 30]));
    assert_eq!(run(&["sum.flow", "--step", "times"], "n,by\n1,\n2,7\n"), json!([10, 14]));
    assert_eq!(run(&["sum.flow", "--step", "times", "--result", "next=5"], "by\n2\n3\n"), json!([10, 15]));
    let component = repository("guest-examples/components/add.wat");
    assert_eq!(run(&[component.to_str().unwrap()], "a,b\n1,2\n19,23\n"), json!([3, 42]));
    piped(&root, &["double.js", "--step", "times"], "").complains(2, "--step needs a flow");
}

#[test]
fn each_row_has_a_fresh_sandbox_and_randomness_of_its_own() {
    let root = folder(&[("count.js", "let runs = 0;\nexport const main = (n) => [++runs, Math.random()];")]);
    let run = |jobs: &str| results(&piped(&root, &["count.js", "--seed", "7", "--jobs", jobs], numbers(50)), 0);
    let found = run("1");
    assert!(found.as_array().unwrap().iter().all(|row| row[0] == 1), "{found}");
    assert_ne!(found[0][1], found[1][1]);
    assert_eq!(found, run("4"));
}

#[test]
fn rows_are_read_however_they_were_saved() {
    let root = folder(&[ORDER]);
    let (first, second) = (r#"{"zip": "007", "unit_count": 1}"#, r#"{"zip": "é, \"x\"", "unit_count": 2.5}"#);
    let samples = [
        ("lines.jsonl", format!("{first}\n\n  \n{second}")),
        ("array.json", format!("[{first},{second}]")),
        ("pretty.json", format!("\n[\n{first},\n{second}\n]\n").replace('{', "{\n")),
        ("objects.json", format!("{first}\n{second}\n").replace('{', "{\n")),
        ("plain.csv", "zip,unit_count\n007,1\n\"é, \"\"x\"\"\",2.5\n".to_owned()),
        ("semicolons.csv", " Unit Count ;ZIP;\n1;007;\n;;\n\n2.5;\"é, \"\"x\"\"\";".to_owned()),
        ("title.csv", "Orders, July\n\nzip,note,unitCount\n007,\"a\nb\",1\n\"é, \"\"x\"\"\",,2.5\n".to_owned()),
        ("spaced.csv", "unit_count, zip\n1, 007\n2.5, \"é, \"\"x\"\"\"\n".to_owned()),
        ("tabs.tsv", "zip\tunit_count\n007\t1\né, \"x\"\t2.5\n".to_owned()),
    ];
    let expected = json!([["007", 1], ["é, \"x\"", 2.5]]);
    for (name, text) in samples {
        let windows = format!("\u{feff}{}", text.replace('\n', "\r\n"));
        let utf16 = |bytes: fn(u16) -> [u8; 2]| windows.encode_utf16().flat_map(bytes).collect::<Vec<_>>();
        for bytes in [utf16(u16::to_le_bytes), utf16(u16::to_be_bytes), windows.clone().into_bytes()] {
            std::fs::write(root.path().join(name), bytes).unwrap();
            assert_eq!(results(&stepbox(&root, &["batch", "order.ts", name]), 0), expected, "{name}");
        }
        assert_eq!(results(&piped(&root, &["order.ts"], text), 0), expected, "{name} on standard input");
    }
    for empty in ["", "[]", "zip,unit_count\n"] {
        assert_eq!(results(&piped(&root, &["order.ts"], empty), 0), json!([]));
    }
}

#[test]
fn cells_are_converted_by_the_schema_and_never_guessed() {
    let source = "def main(text: str, count: int, flag: bool = False, items: list = [], free=None):\n    \
        return [text, count, flag, items, free]\n";
    let root = folder(&[("cells.py", source)]);
    let rows = "text,count,flag,items,free\n007,007,TRUE,\"[1,2]\",12\n,-3,,,\na,1.5,,,\na,,,,\na,1,maybe,,\n";
    let output = piped(&root, &["cells.py"], rows);
    let found = lines(&output, 1);
    assert_eq!(found[0]["result"], json!(["007", 7, true, [1, 2], "12"]));
    assert_eq!(found[1]["result"], json!(["", -3, false, [], null]));
    fails(&found[2], "bad_args", "line 4: the column `count`: `1.5` is not an integer");
    fails(&found[3], "bad_args", "line 5: the column `count` is empty");
    fails(&found[4], "bad_args", "line 6: the column `flag`: `maybe` is not true or false");
    output.complains(1, "their cells stay text: free");
}

#[test]
fn what_is_ambiguous_needs_a_flag() {
    let source = "def main(name: str, price: float, count: int, paid: bool):\n    return [name, price, count, paid]\n";
    let root = folder(&[("sale.py", source)]);
    let rows = b"name;price;count;paid\nJos\xe9;2;3;yes\na;19,99;3;0\nb;1.234;3;1\nname;price;count;paid\n";
    let found = lines(&piped(&root, &["sale.py"], rows), 1);
    fails(&found[0], "bad_args", "line 2: the column `name` is not valid UTF-8; name the file's encoding");
    assert_eq!((&found[1]["result"][1], &found[2]["result"][1]), (&json!(19.99), &json!(1234)));
    fails(&found[3], "bad_args", "line 5: the row repeats the header");

    let found = lines(&piped(&root, &["sale.py"], "name,price,count,paid\nb,\u{2212}1.234,3,1\nc,1,1.000,no\n"), 1);
    assert_eq!(found[0]["result"], json!(["b", -1.234, 3, true]));
    fails(&found[1], "bad_args", "`1.000` is not an integer");

    let found = lines(&piped(&root, &["sale.py", "--encoding", "windows-1252", "--decimal-comma"], rows), 1);
    assert_eq!((&found[0]["result"][0], &found[1]["result"]), (&json!("José"), &json!(["a", 19.99, 3, false])));
    assert_eq!(found[2]["result"][1], 1234);
}

#[test]
fn a_header_that_does_not_fit_stops_the_batch_before_it_writes() {
    let root = folder(&[ORDER, ("rows.json", "// Orders\n[\n]\n")]);
    stepbox(&root, &["batch", "order.ts", "rows.json"]).complains(2, "it must begin with `[` or `{`");
    let run = |rows: &str| piped(&root, &["order.ts", "-o", "out.jsonl"], rows);
    run("zip,units\n1,2\n").complains(2, "line 1: no column is named for the parameter `unit_count`");
    run("Zip,ZIP,unit_count\n1,2,3\n").complains(2, "the columns 1 and 2 both stand for `zip`");
    run("PK\x03\x04").complains(2, "save it as CSV");
    assert!(!root.path().join("out.jsonl").exists());
}

#[test]
fn a_bad_row_names_its_line_and_the_others_go_on() {
    let root = folder(&[INVERT, ORDER]);
    let found = lines(&piped(&root, &["invert.py"], b"{\"n\": 1}\n\n{\"n\": \n[1]\n{\"n\": 0}\n\xff\n{\"n\": 2}\n"), 1);
    fails(&found[1], "bad_args", "line 3: the row is not JSON");
    fails(&found[2], "bad_args", "line 4: the row must be a JSON object");
    fails(&found[3], "exception", "by zero");
    fails(&found[4], "bad_args", "line 6: the row is not valid UTF-8");
    assert_eq!((found.len(), &found[0]["result"], &found[5]["result"]), (6, &json!(100), &json!(50)));

    let rows = "Title\r\n\r\nzip,unit_count\r\n\"a\r\nb\",x\r\n\r\na,1,5\r\nc,3\r\nd,\"4\r\ne,5\r\n";
    let found = lines(&piped(&root, &["order.ts"], rows), 1);
    fails(&found[0], "bad_args", "line 4: the column `unit_count`: `x` is not a number");
    fails(&found[1], "bad_args", "line 7: the row has 3 cells and the header has 2");
    assert_eq!(found[2]["result"], json!(["c", 3]));
    fails(&found[3], "bad_args", "line 9: a quote is not closed");

    let found = lines(&piped(&root, &["invert.py"], "[\n{\"n\": 1},\n{\"n\": 2"), 1);
    assert_eq!(found[0]["result"], 100);
    fails(&found[1], "bad_args", "line 3: the input ends inside this row");
}

#[test]
fn output_is_in_input_order_though_later_rows_end_first() {
    let gate = Gate::new();
    let root = folder(&[DOUBLE, ("rows.jsonl", &gate.rows(20, |n| n == 0 || n == 19))]);
    let args = ["batch", "double.js", "rows.jsonl", "--jobs", "2", "--allow-private", &gate.authority];
    let batch = Running::start(Output::command(&root).args(args));
    let (first, last) = (gate.call(), gate.call());
    last.answer();
    first.answer();
    assert_eq!(batch.finish().stdout, doubled(20));
}

#[test]
fn keep_logs_and_limit_shape_the_output() {
    let root = folder(&[INVERT]);
    let output = piped(&root, &["invert.py", "--keep", "id", "--logs", "--limit", "2"], "ID,n\n007,4\n008,x\n009,1\n");
    let found = lines(&output, 1);
    let first = json!({ "index": 0, "status": "ok", "result": 25, "error": null, "id": "007", "logs": "got 4\n" });
    assert_eq!((found.len(), &found[0], &found[1]["id"]), (2, &first, &json!("008")));

    let found = lines(&piped(&root, &["invert.py", "--keep", "id"], "[{\"n\": 1, \"id\": [1,\n2]}, {\"n\": 1}]"), 0);
    assert_eq!((&found[0]["id"], found[1].get("id"), found[0].get("logs")), (&json!([1, 2]), Some(&Value::Null), None));
    piped(&root, &["invert.py", "--keep", "id"], "n\n1\n").complains(2, "there is no column `id` to keep");
}

#[test]
fn the_summary_counts_errors_by_kind() {
    let (root, rows) = (folder(&[INVERT]), "n\n1\n0\nx\n0\n5\n");
    piped(&root, &["invert.py"], rows).complains(1, "5 rows: 2 ok, 3 failed (bad_args: 1, exception: 2)");
    let found = summary(&piped(&root, &["invert.py", "--json"], rows));
    assert_eq!(json!([found["rows"], found["ok"], found["failed"]]), json!([5, 2, 3]));
    assert_eq!(found["errors"], json!({ "bad_args": 1, "exception": 2 }));
    assert!(["rows_per_s", "p50_us", "p99_us", "fuel"].iter().all(|name| found[name].as_f64() > Some(0.0)), "{found}");
}

#[test]
fn an_output_is_overwritten_only_when_asked() {
    let root = folder(&[DOUBLE, ("rows.jsonl", &numbers(3)), ("out.jsonl", "precious\n")]);
    let run = |flags: &[&str]| stepbox(&root, &[&TO_FILE[..], flags].concat());
    run(&[]).complains(2, "--force");
    run(&["--resume"]).complains(2, "cannot resume");
    assert_eq!(read(root.path().join("out.jsonl")), "precious\n");
    assert_eq!((run(&["--force"]).code, read(root.path().join("out.jsonl"))), (0, doubled(3)));

    stepbox(&root, &["batch", "double.js", "rows.jsonl", "-o", "./rows.jsonl", "--force"])
        .complains(2, "the input too");
    assert_eq!(read(root.path().join("rows.jsonl")), numbers(3));
}

#[test]
fn resume_finishes_a_batch_that_was_interrupted_or_killed() {
    for (signal, code) in [("INT", 130), ("KILL", -1)] {
        let gate = Gate::new();
        let root = folder(&[DOUBLE, ("rows.jsonl", &gate.rows(400, |n| n == 200))]);
        let out = root.path().join("out.jsonl");
        let args = [&TO_FILE[..], &["--resume", "--json", "--allow-private", &gate.authority]].concat();

        let first = Running::start(Output::command(&root).args(&args));
        let _held = gate.call();
        until(|| read(&out).contains('\n').then_some(()));
        stepbox(&root, &args).complains(2, "another batch is writing to it");
        first.signal(signal);
        assert_eq!(first.finish().code, code);
        let written = read(&out).matches('\n').count();

        let second = Running::start(Output::command(&root).args(&args)).finish_while(|| gate.answer_any());
        assert_eq!((second.code, read(&out)), (0, doubled(400)), "{signal}");
        assert_eq!(summary(&second)["resumed"], written);
    }
}

#[test]
fn resume_drops_a_torn_line_and_remembers_failures() {
    let root = folder(&[DOUBLE, ("rows.jsonl", &(numbers(1) + "broken\n" + &numbers(8)))]);
    let (out, resume) = (root.path().join("out.jsonl"), [&TO_FILE[..], &["--resume"]].concat());
    assert_eq!(stepbox(&root, &TO_FILE).code, 1);
    let whole = read(&out);
    for length in [0, 5, whole.len() - 70, whole.len() - 1, whole.len()] {
        std::fs::write(&out, &whole[..length]).unwrap();
        stepbox(&root, &resume).complains(1, "9 ok, 1 failed");
        assert_eq!(read(&out), whole, "cut at {length}");
    }
}

#[test]
#[cfg(target_os = "linux")]
fn a_full_disk_is_an_error() {
    let root = folder(&[DOUBLE]);
    piped(&root, &["double.js", "-o", "/dev/full"], numbers(3)).complains(2, "cannot write to /dev/full");
}

#[test]
fn resume_refuses_when_anything_that_made_the_output_has_changed() {
    let importer = "import { by } from './by.js';\nexport const main = (n) => by * n;";
    let root = folder(&[("double.js", importer), ("by.js", "export const by = 2;"), ("rows.jsonl", &numbers(5))]);
    let resume = |flags: &[&str]| stepbox(&root, &[&TO_FILE[..], &["--resume"], flags].concat());
    assert_eq!(resume(&["--limit", "2"]).code, 0);
    for (file, content, why) in [
        ("rows.jsonl", numbers(5).replace('4', "9"), "the input has changed"),
        ("double.js", importer.replace('*', "+"), "the step has changed"),
        ("by.js", "export const by = 3;".to_owned(), "the step has changed"),
        (".out.jsonl.stepbox", String::new(), "is missing or damaged"),
        ("out.jsonl", doubled(1).repeat(2), "line 2 is not as the batch wrote it"),
    ] {
        let path = root.path().join(file);
        let before = read(&path);
        std::fs::write(&path, content).unwrap();
        resume(&[]).complains(2, why);
        std::fs::write(&path, before).unwrap();
    }
    resume(&["--logs"]).complains(2, "--logs");
    assert_eq!(read(root.path().join("out.jsonl")), doubled(2));
    assert_eq!((resume(&[]).code, read(root.path().join("out.jsonl"))), (0, doubled(5)));
}

#[test]
fn a_reference_in_a_row_stays_text() {
    let flow = "value:\n  modules:\n    - id: echo\n      value:\n        type: script\n        path: f/a/echo\n        \
        input_transforms: { text: { type: javascript, expr: flow_input.text } }\n";
    let root = folder(&[
        ("wmill.yaml", ""),
        ("f/a/region.variable.yaml", "value: eu\nis_secret: false\n"),
        ("f/a/echo.js", "export const main = (text) => text;"),
        ("f/a/pass.flow/flow.yaml", flow),
    ]);
    let row = r#"{"text": "$var:f/a/region"}"#;
    assert_eq!(stepbox(&root, &["run", "f/a/echo", "--args", row]).json(0), "eu");
    for target in [&["f/a/echo"][..], &["f/a/pass"], &["f/a/pass", "--step", "echo"]] {
        assert_eq!(results(&piped(&root, target, row), 0), json!(["$var:f/a/region"]), "{target:?}");
    }
}

#[test]
fn a_thousand_rows_wait_on_a_server_at_once() {
    // The usual soft limit of open files is too low for this end of the connections.
    let _ = Command::new("prlimit").args(["--pid", &std::process::id().to_string(), "--nofile=4096:"]).output();
    let gate = Gate::new();
    let root = folder(&[DOUBLE, ("rows.jsonl", &gate.rows(1000, |_| true))]);
    let args = ["batch", "double.js", "rows.jsonl", "--jobs", "1000", "--allow-private", &gate.authority];
    let command = Output::command(&root);
    let mut limited = Command::new("/bin/sh");
    limited
        .args(["-c", r#"ulimit -Sn 256 && exec "$@""#, "sh"])
        .arg(command.get_program())
        .args(args)
        .current_dir(&root);
    limited.env_clear().envs(command.get_envs().filter_map(|(name, value)| Some((name, value?))));
    let batch = Running::start(&mut limited);
    let waiting: Vec<_> = (0..1000).map(|_| gate.call()).collect();
    waiting.into_iter().rev().for_each(Call::answer);
    assert_eq!(batch.finish().stdout, doubled(1000));
}

#[tokio::test]
async fn the_library_streams_records_in_order() {
    let target = Target::Step(step(Language::JavaScript, "await new Promise((go) => setTimeout(go, x)); return x;"));
    let batch = EXECUTOR.batch(&target, &RunOptions::default()).await.unwrap();
    let unreadable = StepError::new(ErrorKind::BadArgs, "unreadable");
    let rows = [(7, Ok(json!({ "x": 50 }).to_string())), (8, Err(unreadable)), (9, Ok(json!({ "x": 0 }).to_string()))];
    let found: Vec<_> = batch.run(stream::iter(rows), 3).collect().await;
    assert_eq!(found.iter().map(|(index, _)| *index).collect::<Vec<_>>(), [7, 8, 9]);
    assert_eq!((result(&found[0].1), result(&found[2].1)), (json!(50), json!(0)));
    failure(&found[1].1, ErrorKind::BadArgs, "unreadable");
}

#[tokio::test]
async fn the_library_stops_reading_behind_a_slow_row() {
    let target =
        Target::Step(step(Language::JavaScript, "if (x === 0) await new Promise((go) => setTimeout(go, 500));"));
    let batch = EXECUTOR.batch(&target, &RunOptions::default()).await.unwrap();
    let taken = AtomicU64::new(0);
    // Rows that are errors cost nothing, so only the bound can hold them back.
    let rows = stream::iter(0..100_000_u64).map(|index| {
        taken.fetch_add(1, Ordering::Relaxed);
        let row = (index == 0).then(|| json!({ "x": 0 }).to_string());
        (index, row.ok_or_else(|| StepError::new(ErrorKind::BadArgs, "unreadable")))
    });
    let found: Vec<_> = batch.run(rows, 2).take(1).collect().await;
    assert_eq!(result(&found[0].1), Value::Null);
    assert!(taken.load(Ordering::Relaxed) < 10_000, "{taken:?}");
}

#[tokio::test]
async fn the_library_reads_few_large_rows_ahead_after_quick_ones() {
    const QUICK: u64 = 20_000;
    let target = Target::Step(step(Language::JavaScript, "return x.length;"));
    let batch = EXECUTOR.batch(&target, &RunOptions::default()).await.unwrap();
    let (large, taken) = (json!({"x": "a".repeat(300_000)}).to_string(), AtomicU64::new(0));
    let rows = stream::iter(0..QUICK + 1000).map(|index| {
        taken.fetch_add(1, Ordering::Relaxed);
        (index, (index >= QUICK).then(|| large.clone()).ok_or_else(|| StepError::new(ErrorKind::BadArgs, "unreadable")))
    });
    let found: Vec<_> = batch.run(rows, 2).skip(QUICK as usize).take(1).collect().await;
    assert_eq!(result(&found[0].1), 300_000);
    assert!(taken.load(Ordering::Relaxed) < QUICK + 100, "{taken:?}");
}
