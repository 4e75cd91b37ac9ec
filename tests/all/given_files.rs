//! Files and bytes that a caller hands in and gets back.

use serde_json::{Value, json};
use stepbox::Language::{JavaScript, Python};
use stepbox::{ErrorKind, Record, RunOptions, Store, Target, Tool};

use crate::support::{EXECUTOR, failure, folder, in_memory, python, result, session, snippet, with_limits};

fn listed(record: &Record) -> Value {
    json!(record.files)
}

#[tokio::test]
async fn a_run_gets_its_files_and_gives_back_what_it_made_or_changed() {
    let mut options = RunOptions::default();
    for (name, content) in [("in/a.csv", "1,2"), ("same.txt", "same"), ("notes.txt", "a")] {
        options.files.add(name, content).unwrap();
    }
    let python = "open('same.txt', 'w').write('same')\nopen('chart.png', 'wb').write(b'\\xff\\0')\n\
        unclosed = open('notes.txt', 'a')\nunclosed.write('b')\nopen('in/a.csv').read()";
    let javascript = "const fs = require('fs'); fs.writeFileSync('same.txt', 'same');\n\
        fs.writeFileSync('chart.png', Buffer.from([255, 0])); fs.appendFileSync('notes.txt', 'b');\n\
        fs.readFileSync('in/a.csv', 'utf8')";
    for (language, code) in [(Python, python), (JavaScript, javascript)] {
        for record in [snippet(language, code, "{}", &options).await, session(language).run(code, "{}", &options).await]
        {
            assert_eq!(result(&record), json!("1,2"));
            let chart = json!({"path": "chart.png", "size": 2, "media_type": "image/png"});
            assert_eq!(listed(&record), json!([chart, {"path": "notes.txt", "size": 2, "media_type": "text/plain"}]));
            assert_eq!((record.files[0].content(), record.files[1].content()), (&[255, 0][..], &b"ab"[..]));
        }
    }
}

#[tokio::test]
async fn files_keep_to_the_limit_and_a_flow_refuses_them() {
    let mut options = with_limits(&[("max_tmp", "64KiB")]);
    options.files.add("a", vec![0; 40_000]).unwrap();
    let record = python("open('b', 'wb', buffering=0).write(bytes(40_000))", &options).await;
    failure(&record, ErrorKind::Exception, "No space left");
    let session = session(Python);
    result(&session.run("import os; os.rename('a', 'b')", "{}", &options).await);
    failure(&session.run("1", "{}", &options).await, ErrorKind::BadArgs, "do not fit");

    let flow = in_memory(&[("f/a.flow/flow.yaml", "value: {modules: []}")]).flow("f/a").unwrap();
    failure(&Target::Flow(flow).run(&EXECUTOR, "{}", &options).await, ErrorKind::BadArgs, "a flow takes no `files`");
    options.files.add("c", vec![0; 40_000]).unwrap();
    failure(&python("return 1", &options).await, ErrorKind::BadArgs, "the limit is 64KiB");
}

#[tokio::test]
async fn masking_keeps_the_length_of_a_binary_file_and_is_warned_of() {
    let mut options = RunOptions::default();
    options.variables.set_secret("f/a/pin", "4711", &[]).unwrap();
    let record = python("open('a.db', 'wb').write(b'\\0order 4711\\xff')", &options).await;
    assert_eq!(record.files[0].content(), b"\0order ****\xff");
    assert!(record.warnings[0].message.contains("masked in the file a.db"), "{:?}", record.warnings);
}

#[tokio::test]
async fn a_stored_run_replays_with_its_files() {
    let (root, mut options) = (folder(&[]), RunOptions::default());
    let store = Store::open(root.path()).unwrap();
    options.store = Some(store.clone());
    options.files.add("a.bin", [0xff, 1]).unwrap();
    let record = snippet(Python, "list(open('a.bin', 'rb').read())", "{}", &options).await;
    let run = store.run(&record.run_id.unwrap()).unwrap();
    let replay = EXECUTOR.replay(&run, None, &RunOptions::default()).await.unwrap();
    assert_eq!((result(&replay.record), replay.differences), (json!([255, 1]), Vec::new()));
}

#[tokio::test]
async fn an_integer_reaches_a_tool_exactly_or_not_at_all() {
    let mut options = RunOptions::default();
    options.tools.add("echo", "", json!({}), async |args| Ok::<_, String>(args["n"].clone())).unwrap();
    let exact = snippet(Python, "await tools.echo(n=[2**64 - 1, 10**20, '1' * 30])", "{}", &options).await;
    assert_eq!(result(&exact), json!([u64::MAX, 1e20, "1".repeat(30)]));
    let error = snippet(Python, "await tools.echo(a='x', n=[2**70 + 1])", "{}", &options).await.error.unwrap();
    assert!(error.message.contains("the integer 1180591620717411303425 exactly"), "{error}");
}

#[tokio::test]
async fn bytes_cross_in_arguments_results_and_tool_calls() {
    let mut options = RunOptions::default();
    let schema = json!({"properties": {"data": {"type": "string", "contentEncoding": "base64"}}});
    let echo = async |args: Value| Ok::<_, String>(args["data"].clone());
    options.tools.insert(Tool::new("echo", "", schema.clone(), echo).unwrap().with_tagged_bytes());
    options.tools.add("as_text", "", schema, echo).unwrap();
    for (language, code) in [
        (Python, "[{'a': (await tools.echo(data=data))[::-1]}, await tools.as_text(data=bytearray(data))]"),
        (Python, "async def main(data: bytes):\n  return [{'a': data[::-1]}, await tools.as_text(data=data)]"),
        (JavaScript, "[{ a: (await tools.echo({ data })).reverse() }, await tools.as_text({ data: data.buffer })]"),
    ] {
        let record = snippet(language, code, r#"{"data": {"$bytes": "AP8="}}"#, &options).await;
        assert_eq!(result(&record), json!([{"a": "/wA="}, "AP8="]), "{code}");
        assert_eq!(record.result_with_bytes().unwrap().get(), r#"[{"a":{"$bytes":"/wA="}},"AP8="]"#);
    }
}
