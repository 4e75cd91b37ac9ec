//! Streamed responses in the store, in a replay and in a saved case.

use serde_json::{Value, json};
use stepbox::Language;
use tempfile::TempDir;

use super::READERS;
use super::server::{CHUNKED, PieceServer, chunk, last_chunk};
use crate::alone::command;
use crate::replay::edit;
use crate::support::{Server, folder, lies_in_clear, source};

fn workspace(server: &PieceServer, language: Language, body: &str, settings: &str) -> TempDir {
    let file = if language == Language::Python { "f/a/read.py" } else { "f/a/read.js" };
    folder(&[("stepbox.toml", settings), (file, &source(language, &server.aim(body)))])
}

fn record(root: &TempDir, server: &PieceServer, code: i32) -> Value {
    command(root, &format!("run f/a/read --record --json --allow-private {}", server.authority)).json(code)
}

#[test]
fn a_replay_gets_the_same_pieces_and_failures_with_no_server() {
    // The second piece starts inside a character.
    let (first, second) = "one\né\n".as_bytes().split_at(5);
    for (last, code) in [(last_chunk(second), 0), (chunk(second), 1)] {
        let server = PieceServer::start(CHUNKED, [chunk(first), last]);
        for (language, reader) in READERS {
            let root = workspace(&server, language, reader, "");
            let run = record(&root, &server, code);
            let replay = command(&root, "runs replay last --json").json(code);
            assert_eq!((&replay["result"], &replay["differences"]), (&run["result"], &json!([])));
            for field in ["result", "error"] {
                assert_eq!(replay["calls"][0][field], run["calls"][0][field]);
            }
        }
        assert_eq!(server.bodies(), 2);
    }
}

#[test]
fn edited_code_that_drops_a_request_still_reads_on_in_the_right_response() {
    let (one, other) = (PieceServer::two_lines(), PieceServer::start(CHUNKED, [chunk("1"), last_chunk("2")]));
    let read = "const response = await fetch('BASE/body'); await fetch('BASE/next'); text = await response.text();";
    let dropped = format!("{{ {} }}", other.aim(read));
    let root = workspace(&one, Language::JavaScript, &format!("let text; {dropped} {read} return text;"), "");
    let allowed = format!("--allow-private {} --allow-private {}", one.authority, other.authority);
    command(&root, &format!("run f/a/read --record {allowed}")).json(0);
    edit(&root, "f/a/read.js", &dropped, "");
    assert_eq!(command(&root, "runs replay last --json").json(1)["result"], "one\ntwo\n");
}

const READ_ALL: &str = "from urllib.request import urlopen
response = urlopen('BASE/body')
urlopen('BASE/next')
return len(response.read())";

#[test]
fn a_saved_case_has_a_stub_with_the_whole_body_or_its_failure() {
    for (last, code, stub) in [(last_chunk("second"), 0, "first second"), (chunk("sec"), 1, "throw")] {
        let server = PieceServer::start(CHUNKED, [chunk("first "), last]);
        let root = workspace(&server, Language::Python, READ_ALL, "");
        record(&root, &server, code);
        command(&root, "runs save last read.test.yaml");
        let case = std::fs::read_to_string(root.path().join("read.test.yaml")).unwrap();
        assert!(case.contains(stub), "{case}");
        if code == 0 {
            command(&root, "test read.test.yaml --json").json(0);
        }
        assert_eq!(server.bodies(), 1);
    }
}

#[test]
fn a_known_secret_that_is_split_between_pieces_is_not_stored_in_the_clear() {
    let server = PieceServer::start(CHUNKED, [chunk("pw-7Gannet"), last_chunk("-Puffin-42")]);
    let settings = "[variables]\n'f/a/pw' = { value = 'pw-7Gannet-Puffin-42', secret = true }\n";
    let code = format!("import wmill\nwmill.get_variable('f/a/pw')\n{READ_ALL}");
    let root = workspace(&server, Language::Python, &code, settings);
    assert_eq!(record(&root, &server, 0)["result"], 20);
    assert_eq!(command(&root, "runs replay last --json").json(0)["result"], 20);
    command(&root, "runs save last read.test.yaml");
    assert!(!std::fs::read_to_string(root.path().join("read.test.yaml")).unwrap().contains("Gannet"));
    assert!(!lies_in_clear(&root.path().join(".state"), "Gannet"));
}

#[test]
fn node_http_asks_for_compression_only_in_a_run_without_secrets_and_a_case_keeps_the_encoding() {
    let secret = "[variables]\n'f/a/pw' = { value = 'pw-7Gannet-Puffin-42', secret = true }\n";
    for (settings, asked) in [("", "gzip"), (secret, "identity")] {
        let server = Server::start();
        let code = "import { get } from 'node:http';
export const main = () => new Promise((resolve) => {
  const headers = { 'accept-encoding': 'gzip' };
  get('BASE/gzip', { headers }, (it) => it.resume().on('end', () => resolve(it.headers['content-encoding'])));
});";
        let root = folder(&[("stepbox.toml", settings), ("f/a/get.js", &code.replace("BASE", &server.base))]);
        let run = command(&root, &format!("run f/a/get --record --allow-private {}", server.authority));
        assert_eq!(run.json(0), "gzip");
        assert_eq!(server.requests()[0]["headers"]["accept-encoding"], asked);
        command(&root, "runs save last get.test.yaml");
        let case = std::fs::read_to_string(root.path().join("get.test.yaml")).unwrap();
        assert!(case.contains("result: gzip"), "{case}");
    }
}
