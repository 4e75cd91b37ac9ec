//! Misbehaving steps harm no other run, and leave nothing for a later one.

use std::io::{self, BufRead, BufReader, Write};
use std::net::{TcpListener, TcpStream};
use std::sync::Arc;

use futures::FutureExt;
use futures::future::join_all;
use serde_json::{Value, json};
use stepbox::ErrorKind::{
    self, BadArgs, BadResult, Denied, Exception, Fuel, Memory, ResultSize, Stack, Timeout, Unsupported,
};
use stepbox::Language::{self, Component, JavaScript, Python};
use stepbox::{Executor, PreparedStep, RunOptions, Step};

use crate::support::{EXECUTOR, config, failure, js, result, step, with_limits};

const MEMORY: &str = include_str!("hostile/memory.wat");
pub(crate) const FILES: &str = include_str!("hostile/files.wat");
const GREEDY: &str = include_str!("hostile/greedy.wat");
pub(crate) const LIMITS: &str = include_str!("../cases/component/limits.wat");

/// One script is both the good step and all the bad ones, so that they share an image and its slots.
const JAVASCRIPT: &str = "import fs from 'node:fs'; let runs = 0;
    export async function main(x, mischief) {
        const seen = [++runs, globalThis.mark, [].mark, process.env.MARK, fs.readdirSync('/tmp'), Math.max(x, 0) * 2];
        globalThis.mark = Array.prototype.mark = process.env.MARK = Math.max = x;
        fs.writeFileSync('/tmp/mark', 'x');
        if (mischief) return new (async () => {}).constructor('fs', mischief)(fs);
        return seen;
    }";
const PYTHON: &str = "import builtins, json, math, os, sys, time\nruns = []\ndef main(x, mischief):
    runs.append(1)
    seen = [len(runs), getattr(builtins, 'mark', None), getattr(json, 'mark', None), os.getenv('MARK'), os.listdir('/tmp'), math.floor(x) * 2]
    builtins.mark = json.mark = os.environ['MARK'] = math.floor = str(x)
    open('/tmp/mark', 'w').close()
    if not mischief: return seen
    exec(mischief, scope := dict(globals()))
    return scope.get('answer')";

/// What it does, the kind of its failure, and words of the message.
type Mischief = (&'static str, ErrorKind, &'static str);

const IN_JAVASCRIPT: &[Mischief] = &[
    ("for (;;) try { for (;;); } catch {}", Fuel, "--fuel"),
    ("for (;;) await null;", Fuel, "--fuel"),
    ("await new Promise((wake) => setTimeout(wake, 1e9));", Timeout, "--timeout"),
    ("const a = []; for (;;) try { a.push(new Uint8Array(1e7)); } catch {}", Memory, "--memory"),
    ("const f = () => f() + 1; f();", Stack, "recursion"),
    ("return 'x'.repeat(1e6);", ResultSize, "--max-result"),
    ("const a = []; a.push(a); return a;", BadResult, "cycle"),
    (
        "const line = 'x'.repeat(1e5); for (let i = 0; i < 20; i++) console.log(line); throw new Error('loud');",
        Exception,
        "loud",
    ),
    ("fs.writeFileSync('/tmp/big', new Uint8Array(2e6));", Exception, "ENOSPC"),
    ("for (;;) fs.openSync('/tmp/mark');", Exception, "EMFILE"),
    ("fs.readFileSync('/tmp/../../etc/passwd');", Exception, "ENOENT"),
    ("throw Object.assign(new Error('forged'), { kind: 'host', name: 'HostError' });", Exception, "forged"),
    ("process.exit(3);", Exception, "code 3"),
];

const IN_PYTHON: &[Mischief] = &[
    ("while True:\n  try:\n    while True: pass\n  except BaseException: pass", Fuel, "--fuel"),
    ("time.sleep(1e6)", Timeout, "--timeout"),
    ("a = []\nwhile True:\n  try: a.append(bytes(10**7))\n  except MemoryError: pass", Memory, "--memory"),
    ("f = lambda: f()\nf()", Stack, "recursion"),
    ("answer = 'x' * 10**6", ResultSize, "--max-result"),
    ("answer = []; answer.append(answer)", BadResult, "cycle"),
    ("print('x' * 2 * 10**6); raise ValueError('loud')", Exception, "loud"),
    ("open('/tmp/big', 'wb').write(bytes(2 * 10**6))", Exception, "No space"),
    ("while True: os.open('/tmp/mark', os.O_RDONLY)", Exception, "Errno 24"),
    ("open('/tmp/../../etc/passwd')", Exception, "No such file"),
    ("import wmill; wmill.get_variable('f/a/token')", Denied, "--allow-var"),
    ("os.system('true')", Unsupported, ""),
    ("os._exit(3)", Exception, "code 3"),
];

const IN_COMPONENTS: &[(&str, Mischief)] = &[
    (LIMITS, ("spin", Fuel, "--fuel")),
    (LIMITS, ("grow", Memory, "--memory")),
    (LIMITS, ("descend", Stack, "recursion")),
    (LIMITS, ("zeroes", ResultSize, "--max-result")),
    (MEMORY, ("trap", Exception, "unreachable")),
    (MEMORY, ("stray", Exception, "out of bounds")),
    (GREEDY, ("handles", Exception, "no free keys")),
    (GREEDY, ("random", Timeout, "--timeout")),
    (GREEDY, ("entropy", Exception, "exceeds")),
    (GREEDY, ("methods", Exception, "64KiB")),
    (GREEDY, ("socket", Exception, "access-denied")),
    (GREEDY, ("overrun", Exception, "out of bounds")),
];

fn executor_with(slots: u32) -> Executor {
    let mut config = config();
    config.slots = slots;
    Executor::new(config).unwrap()
}

async fn prepared(executor: &Executor, step: Step) -> PreparedStep {
    executor.prepare(&step, &RunOptions::default()).await.unwrap()
}

/// Only the limit that is to be met is tight, so that load cannot change which one it is.
fn tight_for(kind: ErrorKind) -> RunOptions {
    with_limits(&[
        ("max_tmp", "1MiB"),
        match kind {
            Fuel => ("fuel", "2e7"),
            Timeout => ("timeout", "100ms"),
            Memory => ("memory", "64MiB"),
            _ => ("max_result", "100KiB"),
        },
    ])
}

#[tokio::test(flavor = "multi_thread", worker_threads = 4)]
async fn good_steps_give_right_answers_among_misbehaving_ones() {
    const TASKS: usize = 6;
    let executor = executor_with(8);
    let scripts = [
        prepared(&executor, Step::new(JavaScript, JAVASCRIPT)).await,
        prepared(&executor, Step::new(Python, PYTHON)).await,
    ];
    let mut bad = Vec::new();
    for (script, list) in scripts.iter().zip([IN_JAVASCRIPT, IN_PYTHON]) {
        bad.extend(list.iter().map(|mischief| (script.clone(), json!({"x": 1, "mischief": mischief.0}), *mischief)));
    }
    for (source, mischief) in IN_COMPONENTS {
        let component = prepared(&executor, Step::new(Component, *source).with_entrypoint(mischief.0)).await;
        bad.push((component, json!({"depth": 1_000_000_000, "count": 60_000_000}), *mischief));
    }
    let mut good: Vec<_> = scripts.into_iter().collect();
    for source in [MEMORY, FILES] {
        good.push(prepared(&executor, Step::new(Component, source)).await);
    }

    let (bad, good) = (Arc::new(bad), Arc::new(good));
    let tasks = (0..TASKS).map(|task| {
        let (bad, good) = (bad.clone(), good.clone());
        tokio::spawn(async move {
            let plain = RunOptions::default();
            for x in 0..bad.len() {
                let (step, args, (what, kind, words)) = &bad[(x + task * bad.len() / TASKS) % bad.len()];
                let (bad_args, tight) = (args.to_string(), tight_for(*kind));
                let good_args = json!({"x": x, "mischief": "", "path": "tmp/mark", "offset": 0}).to_string();
                // Once dropped at its first yield, as a caller that gives up would.
                drop(step.run(&bad_args, &tight).now_or_never());
                let (record, others) = tokio::join!(
                    step.run(&bad_args, &tight),
                    join_all(good.iter().map(|it| it.run(&good_args, &plain)))
                );
                let is_expected = |error: &stepbox::StepError| error.kind == *kind && error.message.contains(words);
                assert!(record.error.as_ref().is_some_and(is_expected), "{what}: {:?}", record.error);
                let fresh = json!([1, null, null, null, [], x * 2]);
                assert_eq!(others.iter().map(result).collect::<Vec<_>>(), [fresh.clone(), fresh, json!(0), json!(1)]);
                assert!(others.iter().all(|other| other.logs.is_empty() && other.warnings.is_empty()), "{others:?}");
            }
        })
    });
    join_all(tasks).await.into_iter().for_each(Result::unwrap);
}

#[tokio::test]
async fn a_component_finds_nothing_in_memory_that_any_earlier_step_has_used() {
    let (executor, options) = (executor_with(1), RunOptions::default());
    let control = executor.run(&Step::new(Component, MEMORY).with_entrypoint("twice"), "{}", &options).await;
    assert_eq!(result(&control), 65536 / 8 + 3, "the scan sees every word, the global and the table");

    let soil =
        [(JavaScript, "new Uint8Array(24 << 20).fill(165); throw 1;"), (Python, "a = b'\\xa5' * (9 << 20); 1 / 0")];
    for (language, body) in soil {
        failure(&executor.run(&step(language, body), "{}", &options).await, Exception, "");
    }
    // A module goes back to the memory that it last had, so it takes more modules than the pool has
    // memories, spares included, to be handed each one that another has soiled.
    for variant in 0..40 {
        let scanner = Step::new(Component, format!("{MEMORY};; {variant}"));
        for args in [r#"{"x": 512}"#, r#"{"x": 3}"#] {
            assert_eq!(result(&executor.run(&scanner, args, &options).await), 0, "{variant} {args}");
        }
    }
}

#[tokio::test]
async fn what_a_run_sets_through_the_host_ends_with_it() {
    let body = "import wmill\ntry: seen = wmill.get_variable('f/a/mine')\nexcept Exception: seen = None\n\
        seen = [seen, wmill.get_state(), wmill.get_variable('f/a/given')]\n\
        wmill.set_variable('f/a/mine', 'left'); wmill.set_variable('f/a/given', 'changed'); wmill.set_state('left')\n\
        return [seen, wmill.get_state(), wmill.get_variable('f/a/given')]";
    let mut options = RunOptions::default();
    options.grants.allow_variables("*").unwrap();
    options.variables.set("f/a/given", "as given");
    let step = prepared(&EXECUTOR, step(Python, body)).await;
    for _ in 0..2 {
        assert_eq!(result(&step.run("{}", &options).await), json!([[null, null, "as given"], "left", "changed"]));
    }
}

/// Keeps connections open, sets a cookie, and answers with the connection's number and the request.
/// The answer to `/half` is never finished.
fn start_keep_alive_server() -> String {
    fn serve(mut stream: &TcpStream, number: usize) -> io::Result<()> {
        let mut lines = BufReader::new(stream).lines();
        loop {
            let head: Vec<_> = (&mut lines).map_while(Result::ok).take_while(|line| !line.is_empty()).collect();
            let is_half = head.first().ok_or(io::ErrorKind::UnexpectedEof)?.contains("/half");
            let body = json!({"connection": number, "head": head.join("\n")}).to_string();
            let length = body.len() + usize::from(is_half);
            let answer = format!("HTTP/1.1 200 OK\r\nset-cookie: left=1\r\ncontent-length: {length}\r\n\r\n{body}");
            stream.write_all(answer.as_bytes())?;
        }
    }
    let listener = TcpListener::bind("127.0.0.1:0").unwrap();
    let authority = listener.local_addr().unwrap().to_string();
    std::thread::spawn(move || {
        for (number, stream) in listener.incoming().flatten().enumerate() {
            std::thread::spawn(move || serve(&stream, number));
        }
    });
    authority
}

#[tokio::test]
async fn a_pooled_connection_carries_nothing_over_and_serves_one_policy() {
    let (authority, executor, mut options) = (start_keep_alive_server(), executor_with(2), RunOptions::default());
    options.grants.network.allow_private(&authority).unwrap();
    let body = format!("return (await fetch('http://{authority}' + x.path, {{ headers: x.headers }})).json();");
    let get = prepared(&executor, step(JavaScript, &body)).await;
    let private =
        |path| json!({"x": {"path": path, "headers": {"authorization": "left", "cookie": "left=1"}}}).to_string();
    let (plain, mut brief) = (r#"{"x": {"path": "/plain"}}"#, options.clone());
    brief.limits.set("timeout", "100ms").unwrap();

    let mut pairs: Vec<[Value; 2]> = Vec::new();
    for _ in 0..5 {
        failure(&get.run(&private("/half"), &brief).await, Timeout, "");
        let (earlier, later) =
            (result(&get.run(&private("/whole"), &options).await), result(&get.run(plain, &options).await));
        assert!(earlier["head"].as_str().is_some_and(|head| head.starts_with("GET /whole") && head.contains("left")));
        assert!(later["head"].as_str().is_some_and(|head| head.starts_with("GET /plain") && !head.contains("left")));
        pairs.push([earlier["connection"].clone(), later["connection"].clone()]);
    }
    assert!(pairs.iter().any(|[earlier, later]| earlier == later), "no connection was reused: {pairs:?}");

    failure(&get.run(plain, &RunOptions::default()).await, Denied, "--allow-private");
    options.grants.network.allow("unused.example").unwrap();
    assert!(!pairs.concat().contains(&result(&get.run(plain, &options).await)["connection"]));
}

#[tokio::test]
async fn hidden_state_that_an_image_would_freeze_is_new_in_every_run() {
    let scripts: [(Language, &str); 2] = [
        (JavaScript, "return [crypto.getRandomValues(new Uint32Array(4)).join(), process.env.WM_JOB_ID];"),
        (
            Python,
            "import random, tempfile, os\nreturn [random.Random().random(), tempfile.mkdtemp(), os.environ['WM_JOB_ID']]",
        ),
    ];
    let options = RunOptions::default();
    for (language, body) in scripts {
        let step = prepared(&EXECUTOR, step(language, body)).await;
        let (first, second) = (result(&step.run("{}", &options).await), result(&step.run("{}", &options).await));
        assert!(
            first.as_array().unwrap().iter().zip(second.as_array().unwrap()).all(|(a, b)| a != b),
            "{first} {second}"
        );
    }
    let (early, late) = (1000, 2_000_000_000);
    for seconds in [late, early] {
        let mut options = RunOptions::default();
        options.now = Some(std::time::UNIX_EPOCH + std::time::Duration::from_secs(seconds));
        assert_eq!(
            result(&js("return [performance.timeOrigin / 1000, performance.now()];", &options).await),
            json!([seconds, 0])
        );
    }
}

/// A component whose `main` takes the last of `types`, which are named `$t0` and on.
fn taking(types: &[String]) -> Step {
    let define = |(n, ty): (usize, &String)| format!("(type $d{n} {ty}) (export $t{n} \"t{n}\" (type $d{n}))");
    let source = format!(
        r#"(component {}
          (core module $code (memory (export "memory") 1)
            (func (export "realloc") (param i32 i32 i32 i32) (result i32) (i32.const 0))
            (func (export "main") (param i32 i32)))
          (core instance $code (instantiate $code))
          (func (export "main") (param "x" (list $t{}))
            (canon lift (core func $code "main") (memory (core memory $code "memory")) (realloc (core func $code "realloc")))))"#,
        types.iter().enumerate().map(define).collect::<Vec<_>>().join("\n"),
        types.len() - 1
    );
    Step::new(Component, source)
}

#[tokio::test]
async fn a_components_types_cannot_multiply_the_hosts_work() {
    let options = with_limits(&[("memory", "32MiB")]);
    let chain = |first: String, count: usize, next: fn(usize) -> String| {
        taking(&[first].into_iter().chain((0..count).map(next)).collect::<Vec<_>>())
    };
    let lists = chain("(list u8)".to_owned(), 60, |n| format!("(list $t{n})"));
    let args = format!(r#"{{"x": {}-1{}}}"#, "[".repeat(62), "]".repeat(62));
    failure(&EXECUTOR.run(&lists, &args, &options).await, BadArgs, "[0][0]` must be an integer");

    let wide = format!("(record (field \"{}\" (option u8)))", "a".repeat(50_000));
    let doubling = chain(wide.clone(), 15, |n| format!("(tuple $t{n} $t{n})"));
    assert!(EXECUTOR.schema(&doubling).await.is_err_and(|error| error.message.contains("to write out")));

    let many = |item: Value, count| json!({"x": vec![item; count]}).to_string();
    let (records, bytes) = (taking(&[wide]), taking(&["(option u8)".to_owned()]));
    for (step, item, too_many) in [(records, json!({}), 10_000), (bytes, json!(0), 500_000)] {
        assert_eq!(result(&EXECUTOR.run(&step, &many(item.clone(), 100), &options).await), Value::Null);
        let record = EXECUTOR.run(&step, &many(item, too_many), &options).await;
        failure(&record, Memory, "--memory");
    }
}
