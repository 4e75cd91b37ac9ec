//! What lasts from turn to turn, what is undone, and what bounds it.

use std::time::Duration;

use rand::rngs::ChaCha8Rng;
use rand::{RngExt, SeedableRng};
use serde_json::json;
use stepbox::Language::{JavaScript, Python, TypeScript};
use stepbox::{Access, ErrorKind, Executor, Gate, Mount, Rule, RunOptions, Status, Workspace};

use crate::support::{
    BOTH, EXECUTOR, Sent, config, failure, folder, in_memory, result, session, step, turn, with_limits,
};

#[tokio::test]
async fn python_keeps_everything_between_turns() {
    let session = session(Python);
    for (code, expected) in [
        ("import re\nclass Point:\n    def __init__(self, x): self.x = x\np = Point(3)", json!(null)),
        ("def count():\n    yield from range(9)\nnumbers = count()\nnext(numbers)", json!(0)),
        ("log = open('log.txt', 'w+')\nlog.write('one ')", json!(4)),
        (
            "log.write('two')\nlog.seek(0)\n[log.read(), next(numbers), p.x, re.escape('.')]",
            json!(["one two", 1, 3, "\\."]),
        ),
        (
            "import asyncio\nqueue = asyncio.Queue()\ntask = asyncio.create_task(queue.get())\nawait asyncio.sleep(0)",
            json!(null),
        ),
        ("queue.put_nowait(5)\nawait task", json!(5)),
        (
            "import os, tempfile\nos.mkdir('sub'); os.chdir('sub'); gone = tempfile.TemporaryFile(); gone.write(b'x')",
            json!(1),
        ),
        ("gone.seek(0)\n[os.getcwd(), gone.read().decode()]", json!(["/tmp/sub", "x"])),
        ("import sqlite3\ndb = sqlite3.connect('a.db')\ndb.execute('create table t(a)').execute('begin'); 0", json!(0)),
        ("db.execute('insert into t values (1)'); db.in_transaction", json!(true)),
        ("import time\nthen = time.monotonic(); time.sleep(0.02)", json!(null)),
        ("time.monotonic() - then >= 0.02", json!(true)),
        ("if p.x:\n    return 'early'\n'late'", json!("early")),
    ] {
        assert_eq!(turn(&session, code).await, expected, "{code}");
    }
    assert_eq!(result(&session.run("a + args['a']", r#"{"a": 2}"#, &RunOptions::default()).await), json!(4));
}

#[tokio::test]
async fn javascript_keeps_everything_and_can_declare_a_name_again() {
    let session = session(JavaScript);
    for (code, expected) in [
        ("const a = 1; let b = 2; var c = 3; class D {}; function sum() { return a + b + c; }", json!(null)),
        ("let a = 10; const c = 30; var b = 20; class D { e = 1 }\nsum() + new D().e", json!(61)),
        ("function* count() { yield 1; yield 2; }\nconst numbers = count(); numbers.next().value", json!(1)),
        ("const { x, y: [z] } = await Promise.resolve({ x: 1, y: [2] });", json!(null)),
        (
            "import { join } from 'node:path'; const fs = require('fs'); const log = fs.openSync('log', 'w');",
            json!(null),
        ),
        ("import { basename } from 'node:path'; fs.writeSync(log, 'hi')", json!(2)),
        (
            "[x, z, numbers.next().value, join('a', basename('b/c')), fs.readFileSync('log', 'utf8')]",
            json!([1, 2, 2, "a/c", "hi"]),
        ),
        ("const join = 5; let fired = false; setTimeout(() => (fired = true), 5); join", json!(5)),
        ("let closed = false; try { if (fired) return 'early'; } finally { closed = true; }\n'late'", json!("early")),
        ("export const kept = closed; process.exit(0); kept = 0", json!(null)),
        ("kept", json!(true)),
    ] {
        assert_eq!(turn(&session, code).await, expected, "{code}");
    }
}

#[tokio::test]
async fn typescript_keeps_imports_that_only_a_later_turn_uses() {
    let mut options = RunOptions::default();
    options.workspace = Some(in_memory(&[("f/lib.ts", "export let count = 0; export const bump = () => ++count;")]));
    let session = session(TypeScript);
    result(&session.run("import { count, bump } from './f/lib'; enum Kind { A = 5 }", "{}", &options).await);
    assert_eq!(result(&session.run("bump(); const n: number = count; n + Kind.A", "{}", &options).await), json!(6));
    result(&session.run("type T = 1;\nfunction fail(x: any) {\n  x.foo();\n}", "{}", &options).await);
    let record = session.run("fail({})", "{}", &options).await;
    assert!(failure(&record, ErrorKind::Exception, "x.foo is").stack.as_ref().unwrap().contains("turn-3.ts:3:5"));
}

#[tokio::test]
async fn python_imports_from_the_workspace_and_its_packages_in_any_turn() {
    let root = folder(&[("f/a/one.py", "n = 1"), ("f/a/two.py", "n = 2"), ("site/third.py", "n = 3")]);
    let workspace = Workspace::open(&root).unwrap().with_packages([root.path().join("site")]);
    let (session, options) = (session(Python), workspace.run_options(None).unwrap());
    for code in ["x = 0", "from f.a import one", "from f.a import two", "import third"] {
        result(&session.run(code, "{}", &options).await);
    }
    assert_eq!(turn(&session, "one.n + two.n + third.n").await, json!(6));
}

#[tokio::test]
async fn a_turn_that_throws_keeps_its_changes_and_one_that_meets_a_limit_is_undone() {
    let (sent, mut options) = Sent::options();
    options.limits =
        with_limits(&[("fuel", "2e9"), ("timeout", "1s"), ("max_result", "1KiB"), ("max_calls", "2")]).limits;
    options.limits.memory = 64 << 20;
    options.limits.max_tmp = 1 << 20;
    let python = [
        "x = 2; open('a', 'w').write('2'); await tools.send()\n",
        "while True: pass",
        "import time; time.sleep(60)",
        "big = bytearray(100_000_000)",
        "'x' * 2000",
        "def f(): f()\nf()",
        "while True: await tools.send()",
        "open('b', 'wb').write(bytes(2_000_000))",
    ];
    let javascript = [
        "x = 2; require('fs').writeFileSync('a', '2'); await tools.send();\n",
        "for (;;);",
        "await new Promise((done) => setTimeout(done, 6e4))",
        "const big = new Uint8Array(1e8)",
        "'x'.repeat(2000)",
        "function f() { f() } f()",
        "for (;;) await tools.send()",
        "require('fs').writeFileSync('b', new Uint8Array(2e6))",
    ];
    for (language, [change, endings @ ..], throw, state) in [
        (Python, python, "x = 1; open('a', 'w').write('1'); 1 / 0", "[x, open('a').read()]"),
        (
            JavaScript,
            javascript,
            "var x = 1; require('fs').writeFileSync('a', '1'); null.a",
            "[x, `${require('fs').readFileSync('a')}`]",
        ),
    ] {
        let session = session(language);
        let record = session.run(throw, "{}", &options).await;
        assert_eq!((record.status, record.undone, record.files.len()), (Status::Failed, false, 1));
        for ending in endings {
            let before = sent.count();
            let record = session.run(&format!("{change}{ending}"), "{}", &options).await;
            assert!(record.undone && record.files.is_empty(), "{ending}: {record:?}");
            assert_eq!(
                record.calls.iter().filter(|call| call.status == Status::Ok).count() as u64,
                sent.count() - before
            );
            assert_eq!(turn(&session, state).await, json!([1, "1"]), "{ending}");
        }
    }
}

#[tokio::test]
async fn a_cancelled_turn_is_undone_and_its_calls_are_told() {
    let (sent, options) = Sent::options();
    let session = session(Python);
    turn(&session, "x = 1").await;
    let endless = session.run("x = 2\nawait tools.send(text='a')\nprint('sent')\nwhile True: pass", "{}", &options);
    let until_sent = async {
        while sent.count() == 0 {
            tokio::time::sleep(Duration::from_millis(5)).await;
        }
    };
    tokio::select! { record = endless => panic!("{record:?}"), () = until_sent => {} }
    let cancelled = session.cancelled_turn().unwrap();
    failure(&cancelled, ErrorKind::Cancelled, "cancelled");
    assert_eq!((cancelled.undone, cancelled.calls[0].name.as_str()), (true, "send"));
    let record = session.run("x", "{}", &options).await;
    assert_eq!(result(&record), json!(1));
    assert!(record.warnings[0].message.contains("tool send"), "{:?}", record.warnings);
    assert!(session.cancelled_turn().is_none());
}

/// Small turns are done again from their logs, and large ones are kept as checkpoints. No mix may lose or repeat one.
#[tokio::test]
async fn any_mix_of_turns_undoing_forks_and_restoring_keeps_the_state() {
    let mut config = config();
    config.slots = 2;
    let (executor, mut random) = (Executor::new(config).unwrap(), ChaCha8Rng::seed_from_u64(13));
    let (sent, options) = Sent::options();
    let mut tight = options.clone();
    tight.limits.fuel = 5_000_000;
    for (language, start, draw, grow, spin, read) in [
        (
            Python,
            "import random, time\nseen = []",
            "seen.append([random.random(), time.time(), await tools.send()]); seen[-1]",
            "pad = [str(i) for i in range(50_000)]",
            "seen.clear()\nwhile True: pass",
            "seen",
        ),
        (
            JavaScript,
            "const seen = []",
            "seen.push([Math.random(), Date.now(), await tools.send()]); seen.at(-1)",
            "var pad = Array.from({ length: 1e5 }, (_, i) => `${i}`)",
            "seen.length = 0; for (;;);",
            "seen",
        ),
    ] {
        let (first, sent_before, mut draws) = (executor.session(language).unwrap(), sent.count(), 0);
        turn(&first, start).await;
        let mut sessions = vec![(first, Vec::new())];
        for _ in 0..150 {
            let chosen = random.random_range(0..sessions.len());
            let (session, seen) = &mut sessions[chosen];
            match random.random_range(0..20) {
                0 => drop(turn(session, grow).await),
                1 | 2 => assert!(session.run(spin, "{}", &tight).await.undone),
                3 => *session = executor.restore(&session.save().await.unwrap(), &options).await.unwrap(),
                4 => {
                    let fork = (session.fork().await.unwrap(), seen.clone());
                    sessions.push(fork);
                }
                _ => {
                    seen.push(result(&session.run(draw, "{}", &options).await));
                    draws += 1;
                }
            }
        }
        for (session, seen) in &sessions {
            assert_eq!(turn(session, read).await, json!(seen));
        }
        assert_eq!(sent.count() - sent_before, draws);
    }
}

#[tokio::test]
async fn a_fork_has_randomness_of_its_own_even_under_a_fixed_seed() {
    let mut options = RunOptions::default();
    options.seed = Some(1);
    for (language, draw) in [
        (Python, "import random, uuid\n[random.random(), uuid.uuid4().hex]"),
        (JavaScript, "[Math.random(), crypto.randomUUID()]"),
    ] {
        let draws = async || {
            let parent = session(language);
            result(&parent.run(draw, "{}", &options).await);
            let mut draws = Vec::new();
            for session in [parent.fork().await.unwrap(), parent.fork().await.unwrap(), parent] {
                draws.extend(result(&session.run(draw, "{}", &options).await).as_array().unwrap().clone());
            }
            draws
        };
        let all = draws().await;
        assert!(all.iter().all(|draw| all.iter().filter(|other| *other == draw).count() == 1), "{all:?}");
        assert_eq!(all, draws().await);
    }
    let seeded = session(Python);
    turn(&seeded, "import random; random.seed(42)").await;
    assert_eq!(turn(&seeded.fork().await.unwrap(), "random.random()").await, json!(0.6394267984578837));
}

#[tokio::test]
async fn idle_sessions_hold_no_slot_and_are_bounded_in_number_memory_and_age() {
    let mut config = config();
    (config.slots, config.max_sessions, config.session_memory) = (1, 50, 16 << 20);
    let (executor, options) = (Executor::new(config.clone()).unwrap(), RunOptions::default());
    let sessions: Vec<_> = (0..50).map(|_| executor.session(JavaScript).unwrap()).collect();
    for (session, number) in sessions.iter().zip(0..) {
        turn(session, &format!("const n = {number}")).await;
    }
    assert_eq!(result(&executor.run(&step(JavaScript, "return 1"), "{}", &options).await), json!(1));
    assert!(executor.session(Python).err().unwrap().message.contains("max_sessions"));
    assert_eq!(sessions[0].fork().await.err().unwrap().kind, ErrorKind::Busy);

    let hoard = "const hoard = new Uint8Array(1e7).fill(1)";
    turn(&sessions[1], hoard).await;
    let record = sessions[2].run(hoard, "{}", &options).await;
    assert!(record.undone, "{:?}", failure(&record, ErrorKind::Busy, "session_memory"));
    sessions[1].close();
    failure(&sessions[1].run("n", "{}", &options).await, ErrorKind::BadArgs, "it was closed");
    assert_eq!(turn(&sessions[2], &format!("{hoard}; n")).await, json!(2));
    assert!(executor.session(Python).is_ok());

    (config.max_sessions, config.session_idle_timeout) = (1, Duration::from_millis(200));
    let executor = Executor::new(config).unwrap();
    let old = executor.session(JavaScript).unwrap();
    tokio::time::sleep(Duration::from_millis(250)).await;
    assert!(executor.session(JavaScript).is_ok());
    failure(&old.run("1", "{}", &options).await, ErrorKind::BadArgs, "not used for 200ms");
}

#[tokio::test]
async fn sessions_share_nothing_with_each_other() {
    for (language, mark, look) in [
        (
            Python,
            "import json; json.mark = 1; open('a', 'w')",
            "import json, os\n[hasattr(json, 'mark'), os.path.exists('a')]",
        ),
        (
            JavaScript,
            "JSON.mark = 1; require('fs').writeFileSync('a', '')",
            "['mark' in JSON, require('fs').existsSync('a')]",
        ),
    ] {
        let (one, other) = (session(language), session(language));
        turn(&one, "1").await;
        let fork = one.fork().await.unwrap();
        turn(&one, mark).await;
        assert_eq!(turn(&one, look).await, json!([true, true]));
        one.close();
        for session in [other, fork] {
            assert_eq!(turn(&session, look).await, json!([false, false]));
        }
    }
}

#[tokio::test]
async fn each_turn_has_its_own_grants_and_passes_the_gate() {
    let root = folder(&[("a.txt", "abcdef")]);
    let mut mounted = RunOptions::default();
    mounted.grants.mounts.push(Mount::new(root.path(), "/data", Access::ReadOnly).unwrap());
    let session = session(Python);
    result(&session.run("f = open('/data/a.txt', 'rb', buffering=0); f.read(2)", "{}", &mounted).await);
    assert_eq!(result(&session.run("f.read(2).decode()", "{}", &mounted).await), json!("cd"));
    failure(&session.run("f.read(2)", "{}", &RunOptions::default()).await, ErrorKind::Exception, "Bad file descriptor");

    let mut gated = RunOptions::default();
    let refuses = |code: &str| code.contains("drop");
    gated.gate = Some(Gate::new(move |question| match question.code.as_deref().is_some_and(refuses) {
        true => Rule::Deny(format!("not {}", question.name)),
        false => Rule::Allow,
    }));
    failure(&session.run("drop = 1", "{}", &gated).await, ErrorKind::Denied, "not code.py");
    assert_eq!(turn(&session, "'dro' + 'p' in globals()").await, json!(false));
}

#[tokio::test]
async fn a_secret_stays_masked_in_later_turns_forks_and_restored_sessions() {
    let mut options = RunOptions::default();
    options.workspace = Some(in_memory(&[("f/a/key.variable.yaml", "value: hunter2-hunter2\nis_secret: true")]));
    options.grants.allow_variables("f/a/*").unwrap();
    options.variables.set_secret("f/b/other", "never-given-out", &[]).unwrap();
    let session = session(Python);
    result(&session.run("import wmill; key = wmill.get_variable('f/a/key')", "{}", &options).await);
    let saved = session.save().await.unwrap();
    assert!(!String::from_utf8_lossy(&saved).contains("never-given-out"));
    let plain = RunOptions::default();
    for session in [session.fork().await.unwrap(), EXECUTOR.restore(&saved, &plain).await.unwrap(), session] {
        let record = session.run("print(key); open('k', 'w').write(key)\n[key, key.encode()]", "{}", &plain).await;
        assert_eq!(result(&record), json!(["***", "Kioq"]));
        assert_eq!((record.logs.as_str(), record.files[0].content()), ("***\n", &b"***"[..]));
        failure(&session.run("wmill.get_variable('f/a/key')", "{}", &plain).await, ErrorKind::Denied, "may not use");
    }
}

#[tokio::test]
async fn a_main_is_not_called_for_a_turn_and_that_is_said() {
    for (language, code) in BOTH.into_iter().zip(["function main() { return 1 }", "def main(): return 1"]) {
        let session = session(language);
        let record = session.run(code, "{}", &RunOptions::default()).await;
        assert!(result(&record).is_null() && record.warnings[0].message.contains("has not run"));
        assert_eq!(turn(&session, "main()").await, json!(1));
    }
}
