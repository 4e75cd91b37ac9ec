//! Responses that are read while they arrive.

mod recorded;
mod server;

use std::io::Write;

use flate2::Compression;
use flate2::write::GzEncoder;
use serde_json::json;
use stepbox::ErrorKind::{Denied, Exception};
use stepbox::Language::{self, JavaScript, Python};
use stepbox::{Status, Workspace};

use self::server::{CHUNKED, PieceServer, chunk};
use crate::support::{EXECUTOR, Server, failure, result, session, source};

/// Each gives the first line, which it has read before the server sends more, and the rest.
const READERS: [(Language, &str); 2] = [
    (
        JavaScript,
        "const body = (await fetch('BASE/body')).body, decoder = new TextDecoder();
let text = '', first;
for await (const piece of body) {
  text += decoder.decode(piece, { stream: true });
  if (first || !text.includes('\\n')) continue;
  [first, text] = [text, ''];
  await fetch('BASE/next');
}
return [first, text];",
    ),
    (
        Python,
        "from urllib.request import urlopen
response = urlopen('BASE/body')
first = response.readline()
urlopen('BASE/next')
return [first.decode(), response.read().decode()]",
    ),
];

fn gzipped(first: &[u8], second: &[u8]) -> PieceServer {
    let mut encoder = GzEncoder::new(Vec::new(), Compression::fast());
    encoder.write_all(first).and_then(|()| encoder.flush()).unwrap();
    let start = std::mem::take(encoder.get_mut());
    encoder.write_all(second).unwrap();
    PieceServer::start("content-encoding: gzip\r\n", [start, encoder.finish().unwrap()])
}

#[tokio::test]
async fn the_first_piece_is_read_before_the_second_is_sent() {
    let plain = |headers| PieceServer::start(headers, [b"one\n".to_vec(), b"two\n".to_vec()]);
    let servers = [
        PieceServer::two_lines(),
        plain("content-length: 8\r\n"),
        plain("content-type: text/event-stream\r\n"),
        gzipped(b"one\n", b"two\n"),
    ];
    for server in servers {
        let mut options = server.allowed();
        options.limits.max_calls = 2;
        for (language, reader) in READERS {
            let record = server.run(language, reader, &options).await;
            assert_eq!(result(&record), json!(["one\n", "two\n"]));
            let [call, _] = &record.calls[..] else { panic!("{record:?}") };
            assert_eq!((call.status, call.result.get()), (Status::Ok, r#"{"status":200,"body_bytes":8}"#));
        }
    }
}

#[tokio::test]
#[ignore = "needs requests and httpx"]
async fn pythons_libraries_yield_lines_as_they_come_and_close_what_they_leave() {
    let code = "import httpx, requests
seen = []
def note(line):
    seen.append(line)
    if line == 'one':
        requests.get('BASE/next')
for line in requests.get('BASE/body', stream=True).iter_lines():
    note(line.decode())
with httpx.stream('GET', 'BASE/body') as response:
    for line in response.iter_lines():
        note(line)
async with httpx.AsyncClient() as client, client.stream('GET', 'BASE/body') as response:
    async for line in response.aiter_lines():
        note(line)
LEAVE
await httpx.AsyncClient().get('BASE/left')
return seen";
    for leave in [
        "kept = requests.get('BASE/body', stream=True)\nkept.close()",
        "with httpx.stream('GET', 'BASE/body') as kept: pass",
        "async with httpx.AsyncClient().stream('GET', 'BASE/body') as kept: pass",
    ] {
        let server = PieceServer::two_lines();
        let packages = std::env::var("STEPBOX_TEST_PACKAGES").unwrap() + "/python";
        let code = source(Python, &server.aim(&code.replace("LEAVE", leave)));
        let step = Workspace::empty().with_packages([packages.into()]).outside_step(Python, "a.py", code).unwrap();
        assert_eq!(result(&EXECUTOR.run(&step, "{}", &server.allowed()).await), json!(["one", "two"].repeat(3)));
    }
}

#[tokio::test]
async fn a_body_that_is_cut_off_fails_the_read_and_the_call() {
    for server in [
        PieceServer::start(CHUNKED, [chunk("one\n"), chunk("tw")]),
        PieceServer::start("content-length: 8\r\n", [b"one\n".to_vec(), b"tw".to_vec()]),
    ] {
        for (language, reader) in READERS {
            let record = server.run(language, reader, &server.allowed()).await;
            failure(&record, Exception, &format!("the request to http://{} failed", server.authority));
            let call = &record.calls[0];
            assert_eq!((call.status, call.result.get()), (Status::Failed, r#"{"status":200,"body_bytes":6}"#));
            assert_eq!(call.error.as_ref().unwrap().name, "ResponseError");
        }
    }
}

#[tokio::test]
async fn the_limits_hold_for_all_pieces_together_and_after_decompression() {
    let server = gzipped(b"one\n", &vec![b'x'; 3 << 20]);
    for (limit, flag) in [("max_body", "--max-body"), ("max_traffic", "--max-traffic")] {
        let mut options = server.allowed();
        options.limits.set(limit, "2MiB").unwrap();
        for (language, reader) in READERS {
            failure(&server.run(language, reader, &options).await, Denied, flag);
        }
    }
}

#[tokio::test]
async fn the_host_takes_no_more_of_a_body_than_the_step_reads() {
    let server = PieceServer::two_lines();
    let mut options = server.allowed();
    options.limits.set("max_traffic", "4MiB").unwrap();
    let code = "await fetch('BASE/flood');
await new Promise((done) => setTimeout(done, 500));
return (await fetch('BASE/other')).text();";
    assert_eq!(result(&server.run(JavaScript, code, &options).await), "ok");
}

#[tokio::test]
async fn a_timeout_is_for_a_read_that_waits_and_not_for_the_time_between_reads() {
    let server = PieceServer::two_lines();
    let start = "import time\nfrom urllib.request import urlopen\nresponse = urlopen('BASE/body', timeout=1)\n";
    let paused = format!("{start}time.sleep(1.5)\nurlopen('BASE/next')\nreturn response.read().decode()");
    assert_eq!(result(&server.run(Python, &paused, &server.allowed()).await), "one\ntwo\n");
    let stalled = server.run(Python, &format!("{start}response.read()"), &server.allowed()).await;
    assert_eq!(failure(&stalled, Exception, "did not answer within 1s").name, "TimeoutError");
}

#[tokio::test]
async fn leaving_a_body_closes_its_connection() {
    let start = "const controller = new AbortController();
const response = await fetch('BASE/body', { signal: controller.signal });";
    let name = ".then(() => 'read', (error) => error.name)";
    for (leave, expected) in [
        ("for await (const piece of response.body) break; const outcome = 'left';".to_owned(), "left"),
        ("await response.body.cancel(); const outcome = 'left';".to_owned(), "left"),
        (format!("controller.abort(); const outcome = response.text(){name};"), "AbortError"),
        (
            format!("const outcome = response.text(){name}; await fetch('BASE/other'); controller.abort();"),
            "AbortError",
        ),
    ] {
        let (server, code) =
            (PieceServer::two_lines(), format!("{start}{leave} await fetch('BASE/left'); return outcome;"));
        assert_eq!(result(&server.run(JavaScript, &code, &server.allowed()).await), expected, "{leave}");
    }
    for leave in ["with urlopen('BASE/body') as kept: kept.readline()", "urlopen('BASE/body').status"] {
        let server = PieceServer::two_lines();
        let code = format!("from urllib.request import urlopen\n{leave}\nreturn urlopen('BASE/left').status");
        assert_eq!(result(&server.run(Python, &code, &server.allowed()).await), 200, "{leave}");
    }
}

#[tokio::test]
async fn a_script_ends_although_a_read_is_waiting_and_so_does_its_connection() {
    let server = PieceServer::two_lines();
    let code = "const reader = (await fetch('BASE/body')).body.getReader();
await reader.read();
reader.read();
return (await fetch('BASE/other')).text();";
    assert_eq!(result(&server.run(JavaScript, code, &server.allowed()).await), "ok");
    result(&server.run(JavaScript, "await fetch('BASE/left');", &server.allowed()).await);
}

#[tokio::test]
async fn unread_responses_hold_up_no_call_and_beyond_their_limit_one_comes_whole() {
    let server = PieceServer::two_lines();
    let code = "const open = await Promise.all(Array.from({ length: 64 }, () => fetch('BASE/body')));
let hasCome = false;
const extra = fetch('BASE/body').finally(() => (hasCome = true));
await new Promise((done) => setTimeout(done, 1000));
const cameEarly = hasCome;
while (!hasCome) await fetch('BASE/next');
const texts = await Promise.all([...open, await extra].map((response) => response.text()));
return [cameEarly, texts.length, [...new Set(texts)]];";
    assert_eq!(result(&server.run(JavaScript, code, &server.allowed()).await), json!([false, 65, ["one\ntwo\n"]]));
}

#[tokio::test]
async fn a_bound_secret_that_is_split_between_pieces_does_not_reach_the_step() {
    let pieces = [b"one\nkey: tok-7Ga".to_vec(), b"nnet-42.".to_vec()];
    let server = PieceServer::start("content-length: 24\r\n", pieces);
    let mut options = server.allowed();
    options.variables.set_secret("f/a/key", "tok-7Gannet-42", &[&server.authority]).unwrap();
    for (language, reader) in READERS {
        let lines = result(&server.run(language, reader, &options).await);
        let rest = lines[1].as_str().unwrap();
        assert!(lines[0] == "one\n" && rest.starts_with("key: stepbox-secret-") && rest.ends_with('.'), "{lines}");
    }
}

#[tokio::test]
async fn a_later_turn_can_read_any_response_but_an_event_stream() {
    for (language, ask, read) in [
        (JavaScript, "globalThis.NAME = await fetch('BASE/PATH'); 0", "await NAME.text()"),
        (Python, "from urllib.request import urlopen\nNAME = urlopen('BASE/PATH')", "NAME.read().decode()"),
    ] {
        let events = format!("content-type: text/event-stream\r\n{CHUNKED}");
        let (server, session) = (PieceServer::start(&events, [chunk("one\n"), chunk("two\n")]), session(language));
        let (files, mut options) = (Server::start(), server.allowed());
        options.grants.network.allow_private(&files.authority).unwrap();
        // Outside a session, one of this size would be left open.
        let large = ask.replace("NAME", "large").replace("BASE/PATH", &format!("{}/bytes/3000000", files.base));
        result(&session.run(&large, "{}", &options).await);
        let ask = |name, path| server.aim(&ask.replace("NAME", name).replace("PATH", path));
        result(&session.run(&ask("early", "body"), "{}", &options).await);
        // The new response has the number that the old one had.
        let late = format!("{}\n{}", ask("late", "body"), read.replace("NAME", "early"));
        failure(&session.run(&late, "{}", &options).await, Exception, "still arriving when its turn ended");
        assert_eq!(result(&session.run(&read.replace("NAME", "large"), "{}", &options).await), "x".repeat(3_000_000));
    }
}
