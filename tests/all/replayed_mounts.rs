//! Runs that changed their mounts, replayed and saved as cases.

use std::time::{Duration, SystemTime};

use serde_json::json;
use tempfile::TempDir;

use crate::alone::{command, files_in};
use crate::replay::edit;
use crate::support::folder;

const MOUNTS: &str = "--mount data/in:/in --mount data/out:/out:rw";

/// None of this can be done twice with the same result.
const FILER: &str = r#"
import os
from pathlib import Path

def main():
    before = sorted(os.listdir("/out"))
    os.mkdir("/out/done")
    with open("/out/done/loud.txt", "x") as file:
        file.write(Path("/in/quiet.txt").read_text().upper())
    os.rename("/out/order.txt", "/out/done/order.txt")
    os.remove("/out/lock")
    with open("/out/log.txt", "a") as file:
        file.write("two\n")
    Path("/out/next").write_text("new")
    os.replace("/out/next", "/out/state")
    texts = [Path("/out", name).read_text() for name in ("done/loud.txt", "done/order.txt", "log.txt", "state")]
    return [before, texts, list(Path("/in/raw.bin").read_bytes()), sorted(os.listdir("/out"))]
"#;

const WRITE_THEN_READ: &str = r#"
value:
  modules:
    - id: write
      value:
        type: rawscript
        language: bun
        content: "import fs from 'node:fs'; export const main = () => fs.writeFileSync('/out/note', 'first')"
    - id: read
      value: { type: rawscript, language: python3, content: "def main(): return open('/out/note').read()" }
"#;

fn with_data(more: &[(&str, &str)]) -> TempDir {
    let files = [
        ("stepbox.toml", ""),
        ("data/in/quiet.txt", "hello\n"),
        ("data/in/unread.txt", "nobody asked"),
        ("data/out/order.txt", "kettle"),
        ("data/out/lock", ""),
        ("data/out/log.txt", "one\n"),
        ("data/out/state", "old"),
    ];
    let root = folder(&[&files[..], more].concat());
    std::fs::write(root.path().join("data/in/raw.bin"), [0u8, 255]).unwrap();
    root
}

#[test]
fn a_run_that_changed_a_mount_replays_and_becomes_a_case_that_needs_no_folder() {
    let root = with_data(&[("filer.py", FILER)]);
    let data = root.path().join("data");
    let expected = json!([
        ["lock", "log.txt", "order.txt", "state"],
        ["HELLO\n", "kettle", "one\ntwo\n", "new"],
        [0, 255],
        ["done", "log.txt", "state"],
    ]);
    assert_eq!(command(&root, &format!("run filer.py --record {MOUNTS}")).json(0), expected);
    let after_run = files_in(&data);

    let replay = command(&root, "runs replay last --json").json(0);
    assert_eq!((&replay["result"], &replay["differences"]), (&expected, &json!([])));
    let saved = command(&root, "runs save last filer.test.yaml");
    saved.complains(0, "the case passes;");
    assert!(!saved.stderr.contains("warning"), "{saved:#?}");
    assert_eq!(files_in(&data), after_run);
    assert!(!std::fs::read_to_string(root.path().join("filer.test.yaml")).unwrap().contains("nobody asked"));

    std::fs::remove_dir_all(&data).unwrap();
    assert_eq!(command(&root, "test --json").json(0)["cases"][0]["record"]["result"], expected);
}

#[test]
fn a_later_step_of_a_replay_reads_what_an_earlier_one_wrote_and_the_folder_does_not() {
    let root = with_data(&[("f/t/main.flow/flow.yaml", WRITE_THEN_READ)]);
    assert_eq!(command(&root, &format!("run f/t/main {MOUNTS}")).json(0), "first");
    command(&root, "runs save last read.test.yaml --step read").complains(0, "the case passes;");
    assert_eq!(command(&root, "test --json").json(0)["cases"][0]["record"]["result"], "first");

    edit(&root, "f/t/main.flow/flow.yaml", "first", "second");
    assert_eq!(command(&root, "runs replay last --json").json(1)["result"], "second");
    assert_eq!(std::fs::read_to_string(root.path().join("data/out/note")).unwrap(), "first");
}

#[test]
fn a_replays_writes_keep_to_the_runs_access_and_limit() {
    let edited = "
import errno, os

def attempt(action):
    try: action()
    except OSError as error: return errno.errorcode[error.errno]

def main():
    file = open('/out/order.txt', 'r+b', buffering=0)
    os.pwrite(file.fileno(), b'TT', 2)
    refused = [lambda: open('/in/new', 'w'), lambda: file.truncate(10**12), lambda: file.write(b'x' * 70000)]
    return [open('/out/order.txt').read(), *map(attempt, refused)]
";
    let root = with_data(&[("step.py", "def main(): return 1")]);
    assert_eq!(command(&root, &format!("run step.py --record --max-writes 64KiB {MOUNTS}")).json(0), 1);
    let before = files_in(&root.path().join("data"));
    std::fs::write(root.path().join("step.py"), edited).unwrap();
    let replay = command(&root, "runs replay last --json").json(1);
    assert_eq!(replay["result"], json!(["keTTle", "EROFS", "ENOSPC", "ENOSPC"]));
    assert!(replay["warnings"].to_string().contains("passed their limit of 64KiB"), "{replay}");
    assert_eq!(files_in(&root.path().join("data")), before);
}

#[test]
fn a_saved_case_masks_a_secret_in_a_file_and_shows_what_then_differs() {
    let step = "import wmill\ndef main():\n  wmill.get_variable('f/t/token')\n  return len(open('/in/key').read())";
    let root = with_data(&[
        ("f/t/step.py", step),
        ("f/t/token.variable.yaml", "value: made-up-token\nis_secret: true"),
        ("data/in/key", "made-up-token!"),
    ]);
    assert_eq!(command(&root, &format!("run f/t/step --record {MOUNTS}")).json(0), 14);
    let saved = command(&root, "runs save last");
    saved.complains(0, "its result differs (- run, + case):\n-14\n+4");
    assert!(saved.stdout.contains("***!") && !saved.stdout.contains("made-up"), "{saved:#?}");
}

#[test]
fn a_mount_that_is_too_large_for_a_case_is_named() {
    let large = "x".repeat(2 << 20);
    let root = with_data(&[("step.py", "def main(): return len(open('/in/large').read())"), ("data/in/large", &large)]);
    assert_eq!(command(&root, &format!("run step.py --record {MOUNTS}")).json(0), large.len());
    command(&root, "runs save last step.test.yaml").complains(0, "--mount FOLDER:/in");
    assert_eq!([command(&root, "test").code, command(&root, "test --mount data/in:/in").code], [1, 0]);
}

#[test]
fn the_advice_for_a_large_writable_mount_says_that_its_writes_are_real() {
    let large = "x".repeat(2 << 20);
    let step = "def main(): return len(open('/out/large').read())";
    let root = with_data(&[("step.py", step), ("data/out/large", &large)]);
    assert_eq!(command(&root, &format!("run step.py --record {MOUNTS}")).json(0), large.len());
    command(&root, "runs save last").complains(0, "--mount FOLDER:/out:rw, whose writes really change FOLDER");
}

/// Records a run that ends with `code`, of a step with this `body`. The file `/out/n` holds `41`.
fn with_a_run(body: &str, code: i32) -> TempDir {
    let step = format!("import os\nfrom pathlib import Path\ndef main():\n  p = Path('/out/n')\n  {body}\n");
    let root = with_data(&[("step.py", &step), ("data/out/n", "41")]);
    assert_eq!(command(&root, &format!("run step.py --record {MOUNTS}")).code, code, "{body}");
    root
}

#[test]
fn a_file_whose_content_is_lost_is_named_and_its_case_does_not_pass() {
    let lost = "their earlier content is lost: /out/n";
    for (body, code, expected) in [
        ("n = len(p.read_text()); p.unlink(); return n", 0, "result: 2"),
        ("n = p.stat().st_size; p.unlink(); return n", 0, "result: 2"),
        ("n = int(p.read_text()) + 1; p.write_text(str(n)); return n", 0, "result: 42"),
        ("f = open(p, 'r+'); n = int(f.read()) + 1; f.seek(0); f.write(str(n)); f.close(); return n", 0, "result: 42"),
        ("text = p.read_text(); p.unlink(); assert not text, 'bad row'", 1, "bad row"),
    ] {
        let root = with_a_run(body, code);
        let replay = command(&root, "runs replay last --json").json(1);
        assert!(replay["warnings"].to_string().contains(lost), "{body}: {replay}");
        let saved = command(&root, "runs save last step.test.yaml");
        saved.complains(0, lost);
        assert!(!saved.stderr.contains("passes"), "{saved:#?}");
        let case = std::fs::read_to_string(root.path().join("step.test.yaml")).unwrap();
        assert!(case.contains(expected), "{body}: {case}");
        assert_eq!(command(&root, "test").code, 1, "{body}");
    }
}

#[test]
fn a_file_whose_size_alone_counts_is_named_and_the_runs_result_is_expected() {
    let saved = command(&with_a_run("return p.stat().st_size", 0), "runs save last");
    saved.complains(0, "saved empty, with the size 0: /out/n");
    assert!(saved.stdout.contains("result: 2") && !saved.stderr.contains("passes"), "{saved:#?}");
}

#[test]
fn a_case_holds_and_names_only_the_files_that_were_read() {
    let body = "open('/in/unread.txt').close(); f = open('/out/order.txt', 'r+b'); f.write(b'K'); f.close(); \
        return p.read_text()";
    let saved = command(&with_a_run(body, 0), "runs save last");
    saved.complains(0, "the content of these files: /out/n\n");
    assert!(!saved.stdout.contains("nobody asked") && !saved.stdout.contains("ettle"), "{saved:#?}");
    assert!(saved.stderr.contains("the case passes;") && !saved.stderr.contains("warning"), "{saved:#?}");
}

#[test]
fn a_file_that_was_added_after_the_run_is_named() {
    let root = with_a_run("return sum(len(file.read_bytes()) for file in Path('/in').iterdir())", 0);
    let later = root.path().join("data/in/later");
    std::fs::write(&later, "new").unwrap();
    // A file system's clock may be coarse.
    std::fs::File::open(later).unwrap().set_modified(SystemTime::now() + Duration::from_secs(60)).unwrap();
    let saved = command(&root, "runs save last");
    saved.complains(0, "made or changed after the run began: /in/later\n");
    assert!(saved.stdout.contains("result: 20"), "{saved:#?}");
}

#[test]
fn a_cases_file_must_lie_inside_its_mount() {
    for name in ["../outside", "a/../../outside", ""] {
        let case = json!({"script": "./one.js", "mounts": {"/in": {"files": {name: "x"}}}, "expect": {"result": 1}});
        let root = folder(&[("one.js", "export const main = () => 1"), ("one.test.json", &case.to_string())]);
        let problems = command(&root, "test --json").json(2)["cases"][0]["problems"].to_string();
        assert!(problems.contains("a path inside the mount"), "{name}: {problems}");
    }
}
