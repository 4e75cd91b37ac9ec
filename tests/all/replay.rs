//! Recorded runs, run again.

use serde_json::{Value, json};
use tempfile::TempDir;

use crate::alone::{column, command, every_kind, files_in, record_a_failure};
use crate::support::{Server, folder};

const RACE_JS: &str = r"
export async function main(base) {
  const order = [];
  const note = (name) => () => order.push([name, Date.now(), performance.now()]);
  const nap = (ms) => new Promise((done) => setTimeout(done, ms));
  const calls = [0, 1, 2, 3, 4, 5].map((n) => fetch(`${base}/${n}`).then(note(`call ${n}`)));
  await Promise.all([...calls, ...[1, 2, 4, 8, 16].map((ms) => nap(ms).then(note(`timer ${ms}`)))]);
  return { order, random: [Math.random(), crypto.randomUUID()] };
}
";

const RACE_PY: &str = r#"
import asyncio, os, random, time, urllib.request, uuid

async def main(base):
    order = []
    async def note(name, work):
        await work
        order.append([name, time.time_ns(), time.monotonic_ns()])
    get = lambda n: urllib.request.urlopen(f"{base}/{n}").read()
    calls = [note(f"call {n}", asyncio.to_thread(get, n)) for n in range(6)]
    await asyncio.gather(*calls, *[note(f"timer {ms}", asyncio.sleep(ms / 1000)) for ms in (1, 2, 4, 8, 16)])
    return {"order": order, "random": [random.random(), str(uuid.uuid4()), os.urandom(8).hex()]}
"#;

const TWO_CALLS: &str = r#"
export async function main(base) {
  await fetch(`${base}/first`);
  const reply = await fetch(`${base}/second`, { method: "POST", body: "one" });
  return [reply.status, "old"];
}
"#;

const SECRET: &str = "s3cret-Tok/en+9";

const SPENDS_A_SECRET: &str = r#"
import * as wmill from "windmill-client";
export async function main(base: string, given: string) {
  const token = await wmill.getVariable("f/t/token");
  console.log("token", token);
  const request = { method: "POST", headers: { authorization: `Bearer ${token}` }, body: given };
  const echo = await (await fetch(`${base}/echo?key=${encodeURIComponent(token)}`, request)).json();
  return { echo: echo.body, is_whole: echo.body === token, length: token.length };
}
"#;

const SPENDING_FLOW: &str = r#"
value:
  modules:
    - id: spend
      value:
        type: script
        path: f/t/spend
        input_transforms:
          base: { type: javascript, expr: flow_input.base }
          given: { type: static, value: "$var:f/t/token" }
"#;

fn record(root: &TempDir, target: &str, server: &Server) -> Value {
    let Server { base, authority, .. } = server;
    command(root, &format!("run {target} -a base={base} --allow-private {authority} --record --json")).json(0)
}

#[track_caller]
pub(crate) fn edit(root: &TempDir, file: &str, old: &str, new: &str) {
    let path = root.path().join(file);
    let text = std::fs::read_to_string(&path).unwrap();
    assert!(text.contains(old), "{text}");
    std::fs::write(path, text.replace(old, new)).unwrap();
}

#[test]
fn a_replay_repeats_clocks_randomness_races_and_fuel_with_no_network() {
    let root = folder(&[("race.js", RACE_JS), ("race.py", RACE_PY)]);
    for file in ["race.js", "race.py"] {
        let server = Server::start();
        let runs = [record(&root, file, &server), record(&root, file, &server)];
        assert_ne!(runs[0]["result"]["random"], runs[1]["result"]["random"], "{file}");
        assert_ne!(runs[0]["result"]["order"], runs[1]["result"]["order"], "{file}");
        let connections = server.connections();
        for run in runs {
            let replay = command(&root, &format!("runs replay {} --json", run["run_id"].as_str().unwrap())).json(0);
            assert_eq!((&replay["result"], &replay["differences"]), (&run["result"], &json!([])), "{file}");
            assert_eq!(replay["usage"]["fuel"], run["usage"]["fuel"], "{file}");
            assert_eq!(column(&replay["calls"], "mode"), json!(vec!["replayed"; 6]), "{file}");
        }
        assert_eq!((server.connections(), server.requests().len()), (connections, 12), "{file}");
    }
}

#[test]
fn a_replay_and_a_saved_case_call_the_function_that_the_run_called() {
    let root = folder(&[("two.js", "export const main = () => 1, other = () => 2;")]);
    assert_eq!(command(&root, "run two.js --entrypoint other --record").json(0), 2);
    assert_eq!(command(&root, "runs replay last").json(0), 2);
    command(&root, "runs save last two.test.yaml").complains(0, "the case passes");
    let case = std::fs::read_to_string(root.path().join("two.test.yaml")).unwrap();
    assert!(case.contains("entrypoint: other") && case.contains("result: 2"), "{case}");
    command(&root, "test --json").json(0);
}

#[test]
fn edited_code_shows_the_first_call_that_differs_and_the_results() {
    let (root, server) = (folder(&[("two.js", TWO_CALLS)]), Server::start());
    record(&root, "two.js", &server);
    edit(&root, "two.js", r#""one""#, r#""two""#);
    edit(&root, "two.js", "old", "new");
    let differences = command(&root, "runs replay last --json").json(1)["differences"].take();
    assert_eq!(column(&differences, "what"), json!(["call 2", "result"]));
    assert_eq!(differences[0]["recorded"]["body"], "one");
    assert_eq!(differences[0]["replayed"]["body"], "two");
    assert_eq!(differences[1]["replayed"], json!([200, "new"]));
    command(&root, "runs replay last").complains(1, "-  \"body\": \"one\",\n+  \"body\": \"two\",");
    assert_eq!(command(&root, "runs replay last --recorded").json(0), json!([200, "old"]));
    assert_eq!(server.requests().len(), 2);
}

#[test]
fn a_call_that_was_not_recorded_fails_although_the_run_had_the_grant() {
    let (root, server) = (folder(&[("two.js", TWO_CALLS)]), Server::start());
    record(&root, "two.js", &server);
    edit(&root, "two.js", "second", "third");
    command(&root, "runs replay last").complains(1, "this call is not in the recording");
    assert_eq!(server.requests().len(), 2);
}

#[test]
fn a_call_that_is_no_longer_made_is_a_difference() {
    let (root, server) = (folder(&[("two.js", TWO_CALLS)]), Server::start());
    record(&root, "two.js", &server);
    edit(&root, "two.js", "const reply", r#"return [200, "old"]; const reply"#);
    let differences = command(&root, "runs replay last --json").json(1)["differences"].take();
    assert_eq!((column(&differences, "what"), &differences[0]["replayed"]), (json!(["call 2"]), &Value::Null));
}

#[test]
fn a_failed_flow_fails_again_and_its_fix_shows_at_the_step() {
    let root = every_kind(&[]);
    record_a_failure(&root);
    let replay = command(&root, "runs replay last --json").json(1);
    assert_eq!((&replay["error"]["name"], &replay["differences"]), (&json!("ZeroDivisionError"), &json!([])));
    assert_eq!(replay["steps"][0]["mode"], "replayed");

    edit(&root, "f/t/main.flow/flow.yaml", "1000 // x", "1000 // x if x else -1");
    let replay = command(&root, "runs replay last --json").json(1);
    let first = &replay["differences"][0];
    assert_eq!((&first["step"], &first["replayed"]), (&json!("each[2]/invert"), &json!(-1)));
    assert_eq!(replay["status"], "ok");
    assert_eq!(command(&root, "runs list --json").json(0).as_array().unwrap().len(), 1);
}

#[test]
fn a_step_that_no_longer_runs_is_a_difference() {
    let root = every_kind(&[]);
    assert_eq!(command(&root, "run f/t/main").json(0), 206);
    edit(&root, "f/t/main.flow/flow.yaml", "- id: both\n", "- id: both\n      skip_if: { expr: 'true' }\n");
    let replay = command(&root, "runs replay last --json").json(1);
    assert_eq!(replay["result"], 206);
    assert!(column(&replay["differences"], "step").as_array().unwrap().contains(&json!("both[0]/left")), "{replay}");
}

#[test]
fn a_known_secret_is_in_nothing_that_is_stored_or_shown_and_still_replays() {
    let variable = format!("value: {SECRET}\nis_secret: true");
    let root = folder(&[
        ("stepbox.toml", ""),
        ("f/t/token.variable.yaml", &variable),
        ("f/t/spend.ts", SPENDS_A_SECRET),
        ("f/t/main.flow/flow.yaml", SPENDING_FLOW),
    ]);
    let server = Server::start();
    let run = record(&root, "f/t/main", &server);
    assert_eq!(server.requests()[0]["body"], SECRET);
    assert_eq!(run["result"], json!({"echo": "***", "is_whole": true, "length": SECRET.len()}));
    assert_eq!(command(&root, "runs replay last").json(0), run["result"]);

    let mut texts: Vec<_> =
        files_in(&root.path().join(".state")).values().map(|file| String::from_utf8_lossy(file).into_owned()).collect();
    assert!(texts.iter().any(|text| text.contains("/echo?key=")), "the recording cannot be read as text");
    for line in [
        "runs replay last",
        "runs show last --json",
        "runs show last --step spend",
        "runs show last --html run.html",
        "runs save last",
        "runs save last --step spend",
    ] {
        let output = command(&root, line);
        assert_eq!(output.code, 0, "{line}: {output:#?}");
        texts.extend([output.stdout, output.stderr]);
    }
    texts.push(std::fs::read_to_string(root.path().join("run.html")).unwrap());
    // The start of the secret is also the start of its form in a URL.
    assert!(texts.iter().all(|text| !text.contains(&SECRET[..10])));
}

#[test]
fn a_step_that_timed_out_in_its_sleep_does_so_again() {
    let root = folder(&[("slow.js", "export const main = () => new Promise((done) => setTimeout(done, 3600_000))")]);
    command(&root, "run slow.js --record --timeout 200ms").complains(1, "--timeout");
    let replay = command(&root, "runs replay last --json").json(1);
    assert_eq!((&replay["error"]["kind"], &replay["differences"]), (&json!("timeout"), &json!([])));
}
