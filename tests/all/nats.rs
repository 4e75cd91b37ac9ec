//! Batches on workers, through a NATS server that each test starts on loopback.

mod cluster;
mod options;
mod server;
mod storage;

use serde_json::json;

use self::server::{Nats, submit};
use crate::batch::{Call, DOUBLE, FLOW, Gate, INVERT, doubled, fails, lines, numbers, read, results, until};
use crate::support::{folder, repository, stepbox};

#[test]
#[ignore = "needs nats-server"]
fn workers_give_the_same_output_as_a_local_batch() {
    let nats = Nats::start(&[]);
    let _workers = [nats.worker(&["--jobs", "1"]), nats.worker(&["--jobs", "2"])];
    let rows: String = (0..400).map(|n| format!("r{n},{n},1,{n}\n")).collect();
    let root = folder(&[
        INVERT,
        FLOW,
        ("dice.ts", "import { roll } from './roll.ts';\nexport const main = (n: number) => [roll(n), Date.now()];"),
        ("native.py", "from probe import core\ndef main(n: int): return core.counts() + n"),
        ("roll.ts", "export const roll = (n: number) => n * Math.random();"),
        ("rows.csv", &format!("id,n,a,b\nbad,x,x,x\n{rows}")),
    ]);
    let component = repository("guest-examples/components/add.wat");
    crate::native::write_packages(&root.path().join("site"));
    for target in [
        &["invert.py", "--logs"][..],
        &["dice.ts", "--seed", "7", "--now", "2025-07-01T12:00:00Z"],
        &["native.py", "--packages", "site", "--limit", "20"],
        &["sum.flow", "--limit", "20"],
        &["sum.flow", "--step", "times", "--limit", "20"],
        &[component.to_str().unwrap()],
    ] {
        let args = [target, &["rows.csv", "--keep", "id"]].concat();
        let local = stepbox(&root, &[&["batch"], &args[..]].concat());
        assert_eq!(lines(&local, 1).last().unwrap()["status"], "ok", "{target:?}");
        let remote = nats.batch(&root, &args).finish();
        assert_eq!((remote.code, remote.stdout), (1, local.stdout), "{target:?}");
    }
}

#[test]
#[ignore = "needs nats-server"]
fn the_rows_of_a_killed_worker_go_to_another() {
    let (nats, gate) = (Nats::start(&[]), Gate::new());
    let root = folder(&[DOUBLE, ("rows.jsonl", &gate.rows(2000, |n| n == 1000))]);
    let flags = ["--allow-private", &gate.authority];
    let (doomed, batch) = (nats.worker(&flags), nats.batch(&root, &["double.js", "rows.jsonl"]));
    let _held = gate.call();
    drop(doomed);
    let _heir = nats.worker(&flags);
    gate.call().answer();
    let output = batch.finish();
    assert_eq!((output.code, output.stdout), (0, doubled(2000)));
}

#[test]
#[ignore = "needs nats-server"]
fn a_batch_outlives_a_restart_of_the_server() {
    let (mut nats, gate) = (Nats::start(&[]), Gate::new());
    let root = folder(&[DOUBLE, ("rows.jsonl", &gate.rows(2000, |n| n == 1000))]);
    let _worker = nats.worker(&["--jobs", "1", "--allow-private", &gate.authority]);
    let batch = nats.batch(&root, &["double.js", "rows.jsonl"]);
    let held = gate.call();
    nats.process = None;
    held.answer();
    nats.revive();
    let output = batch.finish_while(|| gate.answer_any());
    assert_eq!((output.code, output.stdout), (0, doubled(2000)));
}

#[test]
#[ignore = "needs nats-server"]
fn a_batch_outlives_a_server_that_comes_back_empty() {
    let (mut nats, gate) = (Nats::start(&[]), Gate::new());
    let root = folder(&[DOUBLE, ("rows.jsonl", &gate.rows(2000, |n| n == 1000))]);
    let _worker = nats.worker(&["--jobs", "1", "--allow-private", &gate.authority]);
    let batch = nats.batch(&root, &["double.js", "rows.jsonl"]);
    let held = gate.call();
    nats.process = None;
    std::fs::remove_dir_all(nats.home.path().join("jetstream")).unwrap();
    nats.revive();
    held.answer();
    let output = batch.finish_while(|| gate.answer_any());
    assert_eq!((output.code, output.stdout), (0, doubled(2000)));
}

#[test]
#[ignore = "needs nats-server"]
fn a_batch_waits_for_a_worker_and_a_dead_workers_rows_still_run_side_by_side() {
    let (nats, gate) = (Nats::start(&[]), Gate::new());
    let root = folder(&[DOUBLE, ("rows.jsonl", &gate.rows(8, |_| true))]);
    let batch = nats.batch(&root, &["double.js", "rows.jsonl"]);
    until(|| batch.stderr().contains("waiting for a worker").then_some(()));
    let flags = ["--jobs", "8", "--allow-private", &gate.authority];
    let doomed = nats.worker(&flags);
    let _held: Vec<_> = (0..8).map(|_| gate.call()).collect();
    drop(doomed);
    let _heir = nats.worker(&flags);
    let waiting: Vec<_> = (0..8).map(|_| gate.call()).collect();
    waiting.into_iter().for_each(Call::answer);
    assert_eq!(batch.finish().stdout, doubled(8));
}

#[test]
#[ignore = "needs nats-server"]
fn a_killed_batch_is_resumed() {
    let (nats, gate) = (Nats::start(&[]), Gate::new());
    let root = folder(&[DOUBLE, ("rows.jsonl", &gate.rows(2000, |n| n == 1000))]);
    let (out, args) = (root.path().join("out.jsonl"), ["double.js", "rows.jsonl", "-o", "out.jsonl", "--resume"]);
    let _worker = nats.worker(&["--allow-private", &gate.authority]);
    let first = nats.batch(&root, &args);
    let held = gate.call();
    until(|| read(&out).contains('\n').then_some(()));
    drop(first);
    held.answer();
    nats.batch(&root, &args).finish_while(|| gate.answer_any()).complains(0, "of them from before");
    assert_eq!(read(&out), doubled(2000));
}

#[test]
#[ignore = "needs nats-server"]
fn a_row_that_kills_workers_ends_as_an_error_and_spares_the_others() {
    let (nats, gate) = (Nats::start(&[]), Gate::new());
    let root = folder(&[DOUBLE, ("rows.jsonl", &gate.rows(1000, |n| n == 900))]);
    let flags = ["--jobs", "2", "--allow-private", &gate.authority];
    let (mut worker, mut deaths) = (Some(nats.worker(&flags)), 0);
    let output = nats.batch(&root, &["double.js", "rows.jsonl"]).finish_while(|| {
        if let Some(_held) = gate.poll() {
            drop(worker.take());
            deaths += 1;
            // One death for the chunk that held the row, and three for the row alone.
            assert!(deaths <= 4, "the row keeps coming back");
            worker = Some(nats.worker(&flags));
        }
    });
    let found = lines(&output, 1);
    fails(&found[900], "host", "workers died or lost touch with this row");
    assert_eq!(found.iter().enumerate().filter(|(n, line)| line["result"] == *n * 2).count(), 999);
}

#[test]
#[ignore = "needs nats-server"]
fn workers_apply_their_own_limits_and_grants() {
    let (nats, gate) = (Nats::start(&[]), Gate::new());
    let source = "import { getVariable } from 'windmill-client';\n\
        export async function main(what, url) {\n\
          if (what === 'fetch') await fetch(url);\n\
          if (what === 'large') return 'x'.repeat(2000);\n\
          return what === 'env' ? process.env.WHO : getVariable(what);\n\
        }";
    let rows: String = ["fetch", "large", "env", "f/a/open", "f/a/closed"]
        .map(|what| json!({ "what": what, "url": format!("http://{}/", gate.authority) }).to_string() + "\n")
        .concat();
    let settings = |who: &str| format!("[variables]\n\"f/a/open\" = \"{who}\"\n\"f/a/closed\" = \"{who}\"\n");
    let root = folder(&[("stepbox.toml", &settings("sender")), ("f/a/try.js", source), ("rows.jsonl", &rows)]);
    let own = folder(&[("stepbox.toml", &settings("worker"))]);
    let own = own.path().to_str().unwrap();
    let _worker =
        nats.worker(&["--max-result", "1KiB", "--env", "WHO=worker", "--workspace", own, "--allow-var", "f/a/open"]);

    let asked =
        ["--max-result", "1MiB", "--env", "WHO=sender", "--allow-private", &gate.authority, "--allow-var", "**"];
    let output = nats.batch(&root, &[&["f/a/try", "rows.jsonl"], &asked[..]].concat()).finish();
    output.complains(1, "workers apply their own limits and grants");
    let found = lines(&output, 1);
    fails(&found[0], "denied", "--allow-private");
    fails(&found[1], "result_size", "1KiB");
    assert_eq!((&found[2]["result"], &found[3]["result"]), (&json!("worker"), &json!("worker")));
    fails(&found[4], "denied", "--allow-var f/a/closed");
    assert!(gate.poll().is_none());
}

#[test]
#[ignore = "needs nats-server"]
fn rows_and_results_may_be_larger_than_a_message() {
    let (nats, large) = (Nats::start(&[]), "é".repeat(1 << 20));
    let rows = json!([{ "text": "a" }, { "text": large }, { "text": "b" }]).to_string();
    let root = folder(&[("twice.js", "export const main = (text) => text + text;"), ("rows.json", &rows)]);
    let _worker = nats.worker(&[]);
    let found = results(&nats.batch(&root, &["twice.js", "rows.json"]).finish(), 0);
    assert!(found == json!(["aa", large.repeat(2), "bb"]), "the results differ");
}

#[test]
#[ignore = "needs nats-server"]
fn a_user_and_a_password_go_in_the_url_and_are_never_shown() {
    let nats = Nats::start(&["--user", "ops", "--pass", "p@ss/w=rd+1"]);
    let root = folder(&[DOUBLE, ("rows.jsonl", &numbers(3))]);
    let url = |password: &str| nats.url().replace("//", &format!("//ops:{password}@"));
    let run = |url: &str| submit(&root, url, &["double.js", "rows.jsonl"]).finish();
    run(&nats.url()).complains(2, "cannot connect to NATS");
    let refused = run(&url("mistaken"));
    refused.complains(2, "cannot connect to NATS");
    assert!(!refused.stderr.contains("mistaken"), "{refused:#?}");

    let right = url("p%40ss%2Fw=rd+1");
    let _worker = nats.worker(&["--nats", &right]);
    assert_eq!(run(&right).stdout, doubled(3));
}

#[test]
#[ignore = "needs nats-server"]
fn tls_needs_certificates_that_are_trusted() {
    let identity = || rcgen::generate_simple_self_signed(["127.0.0.1".to_owned()]).unwrap();
    let (own, other) = (identity(), identity());
    let root = folder(&[
        DOUBLE,
        ("rows.jsonl", &numbers(3)),
        ("own.pem", &own.cert.pem()),
        ("own.key", &own.signing_key.serialize_pem()),
        ("other.pem", &other.cert.pem()),
    ]);
    let [certificate, key] = ["own.pem", "own.key"].map(|name| root.path().join(name).display().to_string());
    let (secure, plain) = (Nats::start(&["--tls", "--tlscert", &certificate, "--tlskey", &key]), Nats::start(&[]));
    let run =
        |nats: &Nats, trusted: &str| nats.batch(&root, &["double.js", "rows.jsonl", "--nats-ca", trusted]).finish();
    run(&secure, "other.pem").complains(2, "cannot connect to NATS");
    run(&plain, "own.pem").complains(2, "cannot connect to NATS");

    let _worker = secure.worker(&["--nats-ca", &certificate]);
    assert_eq!(run(&secure, "own.pem").stdout, doubled(3));

    let strict =
        Nats::start(&["--tlsverify", "--tlscert", &certificate, "--tlskey", &key, "--tlscacert", &certificate]);
    run(&strict, "own.pem").complains(2, "cannot connect to NATS");
    let flags = ["--nats-ca", &certificate, "--nats-cert", &certificate, "--nats-key", &key];
    let _known = strict.worker(&flags);
    assert_eq!(strict.batch(&root, &[&["double.js", "rows.jsonl"], &flags[..]].concat()).finish().stdout, doubled(3));
}
