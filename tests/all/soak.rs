//! Many mixed runs leave memory, descriptors and threads flat. For the long form:
//!
//! `STEPBOX_SOAK_RUNS=1000000 cargo test --release --test all soak -- --nocapture`
#![cfg(target_os = "linux")]
#![expect(clippy::print_stdout, reason = "the samples are the soak's report")]

use std::io::{BufRead, BufReader};
use std::process::{Command, Stdio};
use std::sync::Arc;
use std::time::Duration;

use futures::future::join_all;
use serde_json::{Value, json};
use stepbox::ErrorKind::{self, BadArgs, Exception, Fuel, Memory, Stack, Timeout};
use stepbox::Language::{Component, JavaScript, Python, TypeScript};
use stepbox::{Executor, PreparedStep, RunOptions, Step, Workspace};

use crate::hostile::{FILES, LIMITS};
use crate::native::write_packages;
use crate::support::{Server, config, failure, folder, result, step};

const NAME: &str = "soak::memory_descriptors_and_threads_stay_flat";
/// Set in the measured process, to the address of the server, which stays outside it.
const SERVER: &str = "STEPBOX_SOAK_SERVER";
const SHORT_RUNS: usize = 5000;
const SAMPLES: usize = 10;
const TASKS: usize = 4;
/// From one sample to the next. The allocator's caches move by less.
const MEMORY_SLACK_KIB: usize = 1 << 10;

struct Mix {
    executor: Executor,
    options: RunOptions,
    /// Each gives back its `x`.
    good: Vec<PreparedStep>,
    files: PreparedStep,
    /// Each gives the three bytes that the server sends.
    clients: Vec<PreparedStep>,
    /// With no kind, the run is cancelled.
    bad: Vec<(PreparedStep, Option<ErrorKind>)>,
}

impl Mix {
    async fn new(authority: &str, data: &std::path::Path) -> Self {
        let (mut config, mut options) = (config(), RunOptions::default());
        config.slots = TASKS as u32;
        let executor = Executor::new(config).unwrap();
        options.grants.network.allow_private(authority).unwrap();
        options.grants.network.allow_tcp(authority).unwrap();
        options.grants.mounts.push(stepbox::Mount::new(data, "/data", stepbox::Access::ReadOnly).unwrap());
        options.variables.set_secret("f/a/token", "a secret to mask", &[]).unwrap();
        options.tools.add("echo", "", json!({}), async |args| Ok::<_, String>(args)).unwrap();

        let export = |name| Step::new(Component, LIMITS).with_entrypoint(name);
        let ready = async |step: Step| executor.prepare(&step, &RunOptions::default()).await.unwrap();
        let site = data.join("site-packages");
        write_packages(&site);
        let native = "from probe import core\ndef main(x):\n    core.counts()\n    return x";
        let native = Workspace::empty().with_packages([site]).outside_step(Python, "step.py", native).unwrap();
        let mut good = Vec::new();
        for step in [
            step(JavaScript, "console.log('a secret to mask'); return x;"),
            step(TypeScript, "return (await tools.echo({ x })).x as number;"),
            step(Python, "print(x)\nreturn x"),
            step(Python, "import os\nos.open('/data/file', os.O_RDONLY); open('a', 'w').write('a' * 9999)\nreturn x"),
            Step::new(Component, include_str!("../../guest-examples/components/add.wat")),
            native,
        ] {
            good.push(ready(step).await);
        }
        let mut bad = Vec::new();
        for (step, kind) in [
            (step(JavaScript, "throw new Error('no');"), Some(Exception)),
            (step(JavaScript, "for (;;);"), Some(Fuel)),
            (step(JavaScript, "await new Promise((wake) => setTimeout(wake, 1e9));"), Some(Timeout)),
            (step(JavaScript, "const f = () => f() + 1; f();"), Some(Stack)),
            (step(Python, "import os\nos.open('/data/file', os.O_RDONLY); 1 / 0"), Some(Exception)),
            (step(Python, "bytes(10**9)"), Some(Memory)),
            (export("trap"), Some(Exception)),
            (export("grow"), Some(Memory)),
            (export("descend"), Some(BadArgs)),
            (export("spin"), None),
            (step(Python, "f = open('/data/file')\nwhile True: pass"), None),
            (step(JavaScript, "await new Promise((wake) => setTimeout(wake, 1e9));"), None),
            (step(JavaScript, &format!("await (await fetch('http://{authority}/slow')).text();")), None),
        ] {
            bad.push((ready(step).await, kind));
        }
        let (host, port) = authority.split_once(':').unwrap();
        let request = r"GET /bytes/3 HTTP/1.1\r\n\r\n";
        let js_socket = format!(
            "const socket = (await import('node:net')).connect({port}, '{host}');
            socket.write('{request}');
            return String(Buffer.concat(await socket.toArray())).slice(-3);"
        );
        // It leaves its socket open.
        let python_socket = format!(
            "import socket\npeer = socket.create_connection(('{host}', {port}))\npeer.sendall(b'{request}')\n\
            return peer.makefile().read()[-3:]"
        );
        let clients = vec![
            ready(step(JavaScript, &format!("return (await fetch('http://{authority}/bytes/3')).text();"))).await,
            ready(step(JavaScript, &js_socket)).await,
            ready(step(Python, &python_socket)).await,
        ];
        let files = ready(Step::new(Component, FILES)).await;
        Self { executor: executor.clone(), options, good, files, clients, bad }
    }

    async fn run(&self, number: usize) {
        let args = json!({"x": number, "a": number, "b": 0, "path": "tmp/a", "offset": 9999}).to_string();
        let (record, expected) = match (number % 10, number % 100, number % 500) {
            (9, ..) => return self.run_bad(number / 10).await,
            // New source each time, so that the executor's own list of steps fills and turns over.
            (.., 0) => {
                let fresh = step(JavaScript, &format!("return {number};"));
                (self.executor.run(&fresh, "{}", &self.options).await, json!(number))
            }
            (_, 1, _) => (self.clients[number / 100 % self.clients.len()].run("{}", &self.options).await, json!("xxx")),
            (_, 2, _) => return self.run_session(number).await,
            (8, ..) => (self.files.run(&args, &self.options).await, json!(1)),
            _ => (self.good[number % 7 % self.good.len()].run(&args, &self.options).await, Value::from(number)),
        };
        assert_eq!(result(&record), expected);
    }

    /// With a turn that is undone, and a fork.
    async fn run_session(&self, number: usize) {
        let session = self.executor.session([JavaScript, Python][number / 100 % 2]).unwrap();
        result(&session.run(&format!("kept = {number}"), "{}", &self.options).await);
        let mut short = self.options.clone();
        short.limits.fuel = 1_000_000;
        let endless = if session.language() == Python { "while True: kept = 0" } else { "for (;;) kept = 0;" };
        failure(&session.run(endless, "{}", &short).await, Fuel, "");
        let fork = session.fork().await.unwrap();
        assert_eq!(result(&fork.run("kept", "{}", &self.options).await), json!(number));
    }

    async fn run_bad(&self, number: usize) {
        let ((step, kind), mut options) = (&self.bad[number % self.bad.len()], self.options.clone());
        let moment = Duration::from_millis(1);
        match kind {
            Some(Fuel) => options.limits.fuel = 1_000_000,
            Some(Timeout) => options.limits.timeout = moment,
            _ => {}
        }
        let run = step.run("{}", &options);
        match kind {
            Some(kind) => _ = failure(&run.await, *kind, ""),
            None => assert!(tokio::time::timeout(moment, run).await.is_err()),
        }
    }
}

/// Anonymous memory in KiB, descriptors and threads.
fn sample() -> [usize; 3] {
    let status = std::fs::read_to_string("/proc/self/status").unwrap();
    let field = |name: &str| {
        let line = status.lines().find_map(|line| line.strip_prefix(name)).unwrap();
        line.split_whitespace().next().unwrap().parse::<usize>().unwrap()
    };
    [field("RssAnon:"), std::fs::read_dir("/proc/self/fd").unwrap().count(), field("Threads:")]
}

async fn measure(authority: &str) {
    let runs = std::env::var("STEPBOX_SOAK_RUNS").map_or(SHORT_RUNS, |count| count.parse().unwrap());
    let data = folder(&[("file", "x")]);
    let (mix, round) = (Arc::new(Mix::new(authority, data.path()).await), runs.div_ceil(SAMPLES));
    let mut samples: Vec<[usize; 3]> = Vec::new();
    println!("{:>9} {:>12} {:>12} {:>8}", "runs", "memory KiB", "descriptors", "threads");
    for end in (1..=SAMPLES).map(|count| count * round) {
        let numbers = Arc::new(std::sync::Mutex::new(end - round..end));
        let tasks = (0..TASKS).map(|_| {
            let (mix, numbers) = (mix.clone(), numbers.clone());
            let next = move || numbers.lock().unwrap().next();
            tokio::spawn(async move {
                while let Some(number) = next() {
                    mix.run(number).await;
                }
            })
        });
        join_all(tasks).await.into_iter().for_each(Result::unwrap);
        let [memory, descriptors, threads] = sample();
        println!("{end:>9} {memory:>12} {descriptors:>12} {threads:>8}");
        samples.push([memory, descriptors, threads]);
    }
    // Memory steps up whenever one more slot of the pool is first used, but a leak shows in most rounds.
    let rises = samples.windows(2).filter(|pair| pair[1][0] > pair[0][0] + MEMORY_SLACK_KIB).count();
    assert!(rises < SAMPLES / 2, "memory rose in {rises} rounds");
    // A leak raises every late sample, and a connection that is just closing only one.
    for (column, name) in [(1_usize, "descriptors"), (2, "threads")] {
        let values = || samples.iter().map(|sample| sample[column]);
        let (early, late) = (values().take(4).max().unwrap(), values().rev().take(3).min().unwrap());
        assert!(late <= early, "{name} grew from {early} to {late}");
    }
}

#[test]
fn memory_descriptors_and_threads_stay_flat() {
    if let Ok(authority) = std::env::var(SERVER) {
        let runtime = tokio::runtime::Builder::new_multi_thread().worker_threads(TASKS).enable_all().build().unwrap();
        return runtime.block_on(measure(&authority));
    }
    // Other tests share this process, so the measured one is this program again, for this test alone.
    let (server, mut command) = (Server::start(), Command::new("/proc/self/exe"));
    command.args([NAME, "--exact", "--nocapture", "--quiet"]).env(SERVER, &server.authority);
    let mut child = command.stdout(Stdio::piped()).spawn().unwrap();
    let lines = BufReader::new(child.stdout.take().unwrap()).lines().map(Result::unwrap);
    let rows = lines.filter(|line| line.starts_with(' ')).inspect(|line| println!("{line}")).count();
    assert!(child.wait().unwrap().success());
    assert_eq!(rows, SAMPLES + 1);
}
