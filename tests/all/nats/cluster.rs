//! Replicas, and the loss of a node.

use std::net::TcpListener;

use serde_json::json;

use super::server::{Nats, STREAMS};
use crate::batch::{DOUBLE, Gate, doubled, numbers, until};
use crate::support::folder;

/// Nodes that are named by their positions, and ready to place a stream on all of them.
fn cluster(size: usize) -> Vec<Nats> {
    // Each node must know the others' ports before they start.
    let reserve = || TcpListener::bind("127.0.0.1:0").unwrap();
    let reserved: Vec<_> = (0..size).map(|_| reserve()).collect();
    let urls: Vec<_> = reserved.iter().map(|port| format!("nats://{}", port.local_addr().unwrap())).collect();
    let mut nodes = Vec::new();
    for (at, port) in reserved.into_iter().enumerate() {
        // Left to pick its port for clients, a node might pick the one that is freed for its routes.
        let for_clients = reserve().local_addr().unwrap().port().to_string();
        drop(port);
        let (name, routes) = (at.to_string(), urls.join(","));
        let flags = ["-n", &name, "--cluster_name", "test", "--cluster", &urls[at], "--routes", &routes];
        nodes.push(Nats::start_on(&for_clients, &flags));
    }
    let probe = json!({ "name": "PROBE", "num_replicas": size }).to_string();
    for node in &nodes {
        until(|| node.request("$JS.API.STREAM.CREATE.PROBE", &probe).filter(|info| info["config"].is_object()));
    }
    nodes
}

fn leader(nodes: &[Nats], stream: &str) -> usize {
    until(|| nodes[0].stream(stream)["cluster"]["leader"].as_str()?.parse().ok())
}

#[track_caller]
fn has_replicas(nats: &Nats, replicas: u64) {
    for name in STREAMS {
        assert_eq!(nats.stream(name)["config"]["num_replicas"], replicas, "{name}");
    }
}

#[test]
#[ignore = "needs nats-server"]
fn a_batch_outlives_the_node_that_leads_a_stream_and_holds_the_connections() {
    for stream in STREAMS {
        let (mut nodes, gate) = (cluster(3), Gate::new());
        let root = folder(&[DOUBLE, ("rows.jsonl", &gate.rows(2000, |n| n == 1000)), ("few.jsonl", &numbers(3))]);
        drop(nodes[0].worker(&[]));
        has_replicas(&nodes[0], 3);
        let doomed = leader(&nodes, stream);
        let _worker = nodes[doomed].worker(&["--jobs", "1", "--allow-private", &gate.authority]);
        let batch = nodes[doomed].batch(&root, &["double.js", "rows.jsonl"]);
        let held = gate.call();
        nodes[doomed].process = None;
        held.answer();
        let output = batch.finish_while(|| gate.answer_any());
        assert!(output.code == 0 && output.stdout == doubled(2000), "{stream}: {}", output.stderr);

        let next = nodes[(doomed + 1) % 3].batch(&root, &["double.js", "few.jsonl"]).finish_while(|| gate.answer_any());
        assert_eq!(next.stdout, doubled(3), "{stream}: {}", next.stderr);
    }
}

#[test]
#[ignore = "needs nats-server"]
fn a_batch_leaves_a_node_that_has_gone_silent() {
    let (nodes, gate) = (cluster(3), Gate::new());
    let root = folder(&[DOUBLE, ("rows.jsonl", &gate.rows(200, |n| n == 100))]);
    let _worker = nodes[0].worker(&["--jobs", "1", "--allow-private", &gate.authority]);
    let batch = nodes[0].batch(&root, &["double.js", "rows.jsonl", "--nats-timeout", "2m"]);
    let held = gate.call();
    nodes[0].process.as_ref().unwrap().signal("STOP");
    held.answer();
    let output = batch.finish_while(|| gate.answer_any());
    assert!(output.code == 0 && output.stdout == doubled(200), "{}", output.stderr);
}

#[test]
#[ignore = "needs nats-server"]
fn without_replicas_the_loss_of_the_streams_node_stops_the_batch_and_names_the_cause() {
    let (mut nodes, gate) = (cluster(3), Gate::new());
    let root = folder(&[DOUBLE, ("rows.jsonl", &gate.rows(2000, |n| n == 1000))]);
    drop(nodes[0].worker(&["--nats-replicas", "1"]));
    let doomed = leader(&nodes, STREAMS[0]);
    let spared = (doomed + 1) % 3;
    let worker = nodes[spared].worker(&["--jobs", "2", "--allow-private", &gate.authority]);
    let batch = nodes[spared].batch(&root, &["double.js", "rows.jsonl", "--nats-timeout", "5s"]);
    let _held = gate.call();
    nodes[doomed].process = None;
    let output = batch.finish();
    for words in ["the batch waits up to 5s", "--nats-timeout 5s has passed", "node that holds the streams"] {
        output.complains(2, words);
    }
    until(|| worker.stderr().contains("node that holds the streams").then_some(()));
}

#[test]
#[ignore = "needs nats-server"]
fn the_flag_raises_the_replicas_of_streams_and_consumers_and_never_lowers_them() {
    let nodes = cluster(3);
    let root = folder(&[DOUBLE, ("rows.jsonl", &numbers(3))]);
    let run = |flags: &[&str]| nodes[1].batch(&root, &[&["double.js", "rows.jsonl"], flags].concat()).finish();
    let _worker = nodes[0].worker(&["--nats-replicas", "1"]);
    run(&[]).complains(0, "--nats-replicas 3 raises them");
    has_replicas(&nodes[0], 1);

    assert_eq!(run(&["--nats-replicas", "3"]).stdout, doubled(3));
    has_replicas(&nodes[0], 3);
    until(|| (nodes[0].consumer()?["cluster"]["replicas"].as_array()?.len() == 2).then_some(()));

    run(&["--nats-replicas", "1"]).complains(0, "keep their 3 replicas");
    run(&["--nats-replicas", "5"]).complains(2, "cannot have --nats-replicas 5");
    has_replicas(&nodes[0], 3);
}

#[test]
#[ignore = "needs nats-server"]
fn too_few_nodes_give_one_replica_and_refuse_the_flag() {
    let root = folder(&[DOUBLE, ("rows.jsonl", &numbers(3))]);
    for nodes in [vec![Nats::start(&[])], cluster(2)] {
        let ask = || nodes[0].batch(&root, &["double.js", "rows.jsonl", "--nats-replicas", "3"]).finish();
        ask().complains(2, "cannot have --nats-replicas 3");
        let _worker = nodes[0].worker(&[]);
        // Now the streams exist.
        ask().complains(2, "cannot have --nats-replicas 3");
        has_replicas(&nodes[0], 1);
    }
}
