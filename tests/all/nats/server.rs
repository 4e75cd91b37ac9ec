//! A NATS server on loopback, and the commands that use it.

use std::io::{BufRead, BufReader, Write};
use std::net::TcpStream;
use std::process::Command;
use std::time::Duration;

use serde_json::Value;
use tempfile::TempDir;

use crate::batch::{Running, until};
use crate::support::{Output, folder};

pub(super) const STREAMS: [&str; 3] = ["STEPBOX_WORK", "STEPBOX_RESULTS", "OBJ_STEPBOX_OBJECTS"];
/// With this port, the server picks a free one.
const ANY_PORT: &str = "-1";

pub(super) struct Nats {
    pub(super) process: Option<Running>,
    /// Holds the server's storage. Workers start here, away from the files of any step.
    pub(super) home: TempDir,
    flags: Vec<String>,
    port: String,
}

impl Nats {
    pub(super) fn start(flags: &[&str]) -> Self {
        Self::start_on(ANY_PORT, flags)
    }

    pub(super) fn start_on(port: &str, flags: &[&str]) -> Self {
        Self::start_in(folder(&[]), port, flags)
    }

    pub(super) fn with_config(config: &str) -> Self {
        let home = folder(&[("nats.conf", config)]);
        let file = home.path().join("nats.conf");
        Self::start_in(home, ANY_PORT, &["-c", file.to_str().unwrap()])
    }

    fn start_in(home: TempDir, port: &str, flags: &[&str]) -> Self {
        let flags = flags.iter().map(|flag| (*flag).to_owned()).collect();
        let mut nats = Self { process: None, home, flags, port: port.to_owned() };
        nats.revive();
        nats
    }

    pub(super) fn revive(&mut self) {
        let program = std::env::var_os("STEPBOX_TEST_NATS").expect("STEPBOX_TEST_NATS must name nats-server");
        let mut command = Command::new(program);
        command.args(["-js", "-a", "127.0.0.1", "-p", &self.port, "-sd"]).arg(self.home.path()).args(&self.flags);
        let process = Running::start(&mut command);
        let log = until(|| Some(process.stderr()).filter(|log| log.contains("Server is ready")));
        let port = log.lines().find_map(|line| line.split_once("client connections on 127.0.0.1:")).unwrap().1;
        (self.process, self.port) = (Some(process), port.to_owned());
    }

    pub(super) fn url(&self) -> String {
        format!("nats://127.0.0.1:{}", self.port)
    }

    pub(super) fn worker(&self, flags: &[&str]) -> Running {
        let worker =
            Running::start(Output::command(&self.home).env("STEPBOX_NATS", self.url()).arg("worker").args(flags));
        let said = until(|| Some(worker.stderr()).filter(|said| said.contains("ready") || said.contains("error")));
        assert!(said.contains("ready for"), "{said}");
        worker
    }

    pub(super) fn batch(&self, root: &TempDir, args: &[&str]) -> Running {
        submit(root, &self.url(), args)
    }

    /// The answer to one request, if it comes soon and is JSON.
    pub(super) fn request(&self, subject: &str, body: &str) -> Option<Value> {
        let mut stream = TcpStream::connect(format!("127.0.0.1:{}", self.port)).unwrap();
        stream.set_read_timeout(Some(Duration::from_secs(2))).unwrap();
        let inbox = format!("_INBOX.{}", rand::random::<u64>());
        let connect = r#"CONNECT {"verbose":false,"headers":true}"#;
        let request = format!("{connect}\r\nSUB {inbox} 1\r\nPUB {subject} {inbox} {}\r\n{body}\r\n", body.len());
        stream.write_all(request.as_bytes()).unwrap();
        let mut lines = BufReader::new(stream).lines().map_while(Result::ok);
        serde_json::from_str(&lines.find(|line| line.starts_with('{'))?).ok()
    }

    /// What the server says of a stream that exists.
    pub(super) fn stream(&self, name: &str) -> Value {
        until(|| self.request(&format!("$JS.API.STREAM.INFO.{name}"), "").filter(|info| info["config"].is_object()))
    }

    /// What the server says of the workers' consumer.
    pub(super) fn consumer(&self) -> Option<Value> {
        self.request("$JS.API.CONSUMER.INFO.STEPBOX_WORK.workers", "")
    }

    /// Asks the consumer, since nats-server 2.9.10 may keep a message in the stream that was acknowledged at once.
    pub(super) fn wait_until_all_work_is_acknowledged(&self) {
        let is_done = |info: &Value| info["num_pending"] == 0 && info["num_ack_pending"] == 0;
        until(|| self.consumer().filter(is_done));
    }
}

pub(super) fn submit(root: &TempDir, url: &str, args: &[&str]) -> Running {
    Running::start(Output::command(root).args(["batch", "--nats", url]).args(args))
}
