//! Saved sessions are stored data, which later releases open, and untrusted input.

use rand::rngs::ChaCha8Rng;
use rand::{RngExt, SeedableRng};
use serde_json::json;
use stepbox::Language::{JavaScript, Python};
use stepbox::{Access, ErrorKind, Executor, Mount, RunOptions, Workspace};

use crate::support::{EXECUTOR, Sent, Server, config, failure, folder, repository, result, session, turn, with_limits};

const HASH_BYTES: usize = 32;

fn edited(saved: &[u8], edit: impl FnOnce(&mut Vec<u8>)) -> Vec<u8> {
    let mut content = saved[..saved.len() - HASH_BYTES].to_vec();
    edit(&mut content);
    [&content, &blake3::hash(&content).as_bytes()[..]].concat()
}

/// Where the state of the sandbox begins.
fn end_of_history(saved: &[u8]) -> usize {
    saved.split_inclusive(|byte| *byte == b'\n').take(2).map(<[u8]>::len).sum()
}

/// What another interpreter can use of `saved`.
fn history_only(saved: &[u8]) -> Vec<u8> {
    edited(saved, |content| content.truncate(end_of_history(saved)))
}

#[tokio::test]
async fn another_executor_with_another_cache_restores_the_memory_itself() {
    let mut config = config();
    config.cache_dir = None;
    let (other, options) = (Executor::new(config).unwrap(), RunOptions::default());
    let session = session(JavaScript);
    let start = "function* count() { let n = 0; for (;;) yield n++; }\nconst numbers = count(); numbers.next();\n\
        const lazy = () => require('path').sep";
    turn(&session, start).await;
    let restored = other.restore(&session.save().await.unwrap(), &options).await.unwrap();
    let record = restored.run("[numbers.next().value, lazy()]", "{}", &options).await;
    assert_eq!((result(&record), record.warnings.len()), (json!([1, "/"]), 0));
}

#[tokio::test]
async fn streams_and_their_codecs_go_on_in_later_turns() {
    let (session, options) = (session(JavaScript), RunOptions::default());
    let start = "const gzip = require('zlib').createGzip(); gzip.write('one ');\n\
        const web = new CompressionStream('deflate'), writer = web.writable.getWriter();\n\
        await writer.write(Buffer.from('uno '))";
    turn(&session, start).await;
    // The runtime keeps its own, whatever a turn declares.
    turn(&session, "class Promise {}; gzip.write('two '); await writer.write(Buffer.from('dos'))").await;
    let finish = "const { buffer, text } = require('stream/consumers'); await writer.close();\n\
        [String(require('zlib').gunzipSync(await buffer(gzip.end('three')))),\n\
        await text(web.readable.pipeThrough(new DecompressionStream('deflate')))]";
    let restored = EXECUTOR.restore(&session.save().await.unwrap(), &options).await.unwrap();
    for session in [restored, session] {
        assert_eq!(turn(&session, finish).await, json!(["one two three", "uno dos"]));
    }
}

#[tokio::test]
async fn another_interpreter_replays_the_turns_and_repeats_no_effect() {
    let python = [
        "import random, time, asyncio\nrows = open('in.txt').read()",
        "seen = [rows, random.random(), time.time(), *await asyncio.gather(tools.send(), tools.send())]\ntime.sleep(0.01)",
        "open('/data/log', 'a').write('x')\nseen.append(open('/data/log').read()); 1 / 0",
        "open('out.txt', 'w').write('made')",
        "[seen, open('out.txt').read()]",
    ];
    let javascript = [
        "const fs = require('fs'), rows = fs.readFileSync('in.txt', 'utf8')",
        "const seen = [rows, Math.random(), Date.now(), ...(await Promise.all([tools.send(), tools.send()]))]",
        "fs.appendFileSync('/data/log', 'x'); seen.push(fs.readFileSync('/data/log', 'utf8')); null.a",
        "fs.writeFileSync('out.txt', 'made')",
        "[seen, fs.readFileSync('out.txt', 'utf8')]",
    ];
    for (language, [turns @ .., read]) in [(Python, python), (JavaScript, javascript)] {
        let (root, session, (sent, mut options)) = (folder(&[]), session(language), Sent::options());
        options.grants.mounts.push(Mount::new(root.path(), "/data", Access::ReadWrite).unwrap());
        options.files.add("in.txt", "a,b").unwrap();
        for code in turns {
            session.run(code, "{\n}", &options).await;
        }
        let (saved, expected) = (history_only(&session.save().await.unwrap()), turn(&session, read).await);
        for options in [options, RunOptions::default()] {
            let restored = EXECUTOR.restore(&saved, &options).await.unwrap();
            let record = restored.run(read, "{}", &RunOptions::default()).await;
            assert_eq!(result(&record), expected);
            assert!(record.warnings[0].message.ends_with("no call was made again"), "{:?}", record.warnings);
            let again = EXECUTOR.restore(&history_only(&restored.save().await.unwrap()), &options).await.unwrap();
            assert_eq!(turn(&again, read).await, expected);
        }
        assert_eq!((sent.count(), std::fs::read_to_string(root.path().join("log")).unwrap().as_str()), (2, "x"));
    }
}

#[tokio::test]
async fn a_replay_that_goes_another_way_says_so() {
    let with_package = |source: &str| {
        let (root, mut options) = (folder(&[("rates.py", source)]), RunOptions::default());
        options.workspace = Some(Workspace::empty().with_packages([root.path().to_owned()]));
        (root, options)
    };
    let (session, (_root, options)) = (session(Python), with_package("rate = 1"));
    result(&session.run("import rates\nrates.rate", "{}", &options).await);
    let (saved, (_root, options)) = (session.save().await.unwrap(), with_package("rate = 2"));
    let record = EXECUTOR.restore(&saved, &options).await.unwrap().run("1", "{}", &options).await;
    assert!(record.warnings[0].message.ends_with("check what they set: 1"), "{:?}", record.warnings);
    let error = EXECUTOR.restore(&saved, &RunOptions::default()).await.err().unwrap();
    assert!(error.message.contains("replaying turn 1 failed") && error.message.contains("rates"), "{error}");
}

#[tokio::test]
async fn a_replay_has_the_environment_and_names_a_turn_that_lacks_a_grant_or_a_recording() {
    let (root, mut options) = (folder(&[("large", &"a".repeat(17 << 20))]), RunOptions::default());
    options.grants.mounts.push(Mount::new(root.path(), "/data", Access::ReadOnly).unwrap());
    options.grants.env.insert("A".to_owned(), "1".to_owned());
    options.variables.set("f/a/b", "2");
    options.grants.allow_variables("f/a/b").unwrap();
    let session = session(Python);
    for code in [
        "import os, wmill\na = os.environ['A']",
        "try: b = wmill.get_variable('f/a/b')\nexcept Exception: b = None",
        "with open('/data/large', 'rb') as file:\n    while file.read(1 << 20): pass",
    ] {
        result(&session.run(code, "{}", &options).await);
    }
    let mut plain = RunOptions::default();
    plain.grants.mounts = options.grants.mounts;
    let restored = EXECUTOR.restore(&history_only(&session.save().await.unwrap()), &plain).await.unwrap();
    let record = restored.run("a", "{}", &plain).await;
    assert_eq!(result(&record), "1");
    assert!(record.warnings[0].message.ends_with("check what they set: 2, 3"), "{:?}", record.warnings);
}

#[tokio::test]
async fn a_bound_secret_is_not_saved_and_works_after_restoring_under_the_same_grant() {
    let server = Server::start();
    let mut options = server.allowed();
    options.variables.set_secret("f/a/token", "4711", &[&server.authority]).unwrap();
    options.variables.set_resource("f/a/api", json!({"token": "$var:f/a/token"}));
    let ungranted = options.clone();
    options.grants.allow_variables("f/a/api").unwrap();
    let session = session(Python);
    let start = "import wmill, urllib.request as r\nguesses = [4710, 4711]\napi = wmill.get_resource('f/a/api')";
    result(&session.run(start, "{}", &options).await);
    let saved = session.save().await.unwrap();
    assert!(!String::from_utf8_lossy(&saved).contains(r#""4711""#));
    for options in [options, ungranted] {
        let call = format!("r.urlopen(r.Request('{}/echo', headers=api)).status", server.base);
        result(&EXECUTOR.restore(&saved, &options).await.unwrap().run(&call, "{}", &options).await);
    }
    let is_real: Vec<_> = server.requests().iter().map(|request| request["headers"]["token"] == "4711").collect();
    assert_eq!(is_real, [true, false]);
}

#[tokio::test]
async fn a_restored_session_has_randomness_of_its_own_under_a_fixed_seed() {
    let (session, mut options) = (session(JavaScript), RunOptions::default());
    options.seed = Some(1);
    result(&session.run("1", "{}", &options).await);
    let restored = EXECUTOR.restore(&session.save().await.unwrap(), &options).await.unwrap();
    let draw = "Math.random()";
    assert_ne!(result(&session.run(draw, "{}", &options).await), result(&restored.run(draw, "{}", &options).await));
}

#[tokio::test]
async fn the_sessions_of_format_1_open() {
    for (name, code) in [
        ("python", "[next(numbers), seen, open('out.txt').read()]"),
        ("typescript", "[numbers.next().value, seen, fs.readFileSync('out.txt', 'utf8')]"),
    ] {
        let saved = std::fs::read(repository(&format!("tests/formats/sessions-1/{name}.session"))).unwrap();
        let restored = EXECUTOR.restore(&saved, &RunOptions::default()).await.unwrap();
        assert_eq!(turn(&restored, code).await, json!([1, ["a,b", 7, "sent", "mounted"], "made"]));
    }
}

#[tokio::test]
async fn damaged_bytes_are_refused_by_name() {
    let session = session(JavaScript);
    turn(&session, "const big = new Uint8Array(3e7)").await;
    let saved = session.save().await.unwrap();
    for (bytes, words) in [
        (&b""[..], "not a saved session"),
        (b"\x80\x04pickle", "not a saved session"),
        (b"stepbox session 2\n", "a later release"),
        (&saved[..saved.len() - 1], "damaged or cut short"),
        (&edited(&saved, |content| content[20] = b'}'), "malformed"),
    ] {
        let error = EXECUTOR.restore(bytes, &RunOptions::default()).await.err().unwrap();
        assert!(error.kind == ErrorKind::BadArgs && error.message.contains(words), "{error}");
    }
    let error = EXECUTOR.restore(&saved, &with_limits(&[("memory", "16MiB")])).await.err().unwrap();
    assert_eq!(error.kind, ErrorKind::Memory);
}

#[tokio::test]
async fn forged_bytes_get_no_grant_and_keep_to_the_limits() {
    let (root, mut granted) = (folder(&[("a.txt", "private")]), RunOptions::default());
    granted.grants.mounts.push(Mount::new(root.path(), "/data", Access::ReadOnly).unwrap());
    let session = session(JavaScript);
    result(&session.run("const fs = require('fs'), file = fs.openSync('/data/a.txt')", "{}", &granted).await);
    let (saved, options) = (session.save().await.unwrap(), with_limits(&[("fuel", "1e8")]));
    let read = "fs.readFileSync(file, 'utf8')";
    let restored = EXECUTOR.restore(&saved, &options).await.unwrap();
    failure(&restored.run(read, "{}", &options).await, ErrorKind::Exception, "EBADF");

    let (mut random, history) = (ChaCha8Rng::seed_from_u64(13), end_of_history(&saved));
    let mut opened = 0;
    for round in 0..200 {
        let forged = edited(&saved, |content| {
            let (end, changes) = if round % 2 == 0 { (history + 400, 1) } else { (content.len(), 200) };
            for _ in 0..changes {
                content[random.random_range(if changes == 1 { 18 } else { history + 400 }..end)] =
                    random.random_range(b' '..b'~');
            }
        });
        if let Ok(restored) = EXECUTOR.restore(&forged, &options).await {
            let record = restored.run(read, "{}", &options).await;
            assert!(!serde_json::to_string(&record).unwrap().contains("private"));
            opened += 1;
        }
    }
    assert!(opened > 20, "{opened}");
}
