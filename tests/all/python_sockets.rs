//! Python's `socket`, `ssl`, `select` and asyncio: against CPython, under real drivers, and where they meet the sandbox.

use std::path::PathBuf;
use std::process::Command;

use serde_json::{Value, json};
use stepbox::{ErrorKind, Language, Record, RunOptions, Store, Workspace};
use tokio::io::{AsyncReadExt, AsyncWriteExt};
use tokio::net::{TcpListener, TcpSocket};
use tokio::sync::mpsc;

use crate::support::{
    EXECUTOR, MySql, PASSWORD, Postgres, RealServer, Redis, Sent, failure, folder, repository, result, session, snippet,
};

const FOLDER: &str = "tests/python_sockets";

fn from_environment(name: &str) -> PathBuf {
    std::env::var_os(name).unwrap_or_else(|| panic!("set {name}, as .ci/run does")).into()
}

fn grant(options: &mut RunOptions, port: u16) {
    let authority = format!("127.0.0.1:{port}");
    options.grants.network.allow_tcp(&authority).unwrap();
    options.grants.network.allow_private(&authority).unwrap();
    options.limits.set("timeout", "300s").unwrap();
}

fn peer(protocol: &str) -> RealServer {
    RealServer::launch(&format!("{FOLDER}/peer.py"), &[protocol])
}

async fn run(source: &str, packages: Option<PathBuf>, args: &Value, options: &RunOptions) -> Record {
    let workspace = Workspace::empty().with_packages(packages);
    let step = workspace.outside_step(Language::Python, "step.py", source).unwrap();
    EXECUTOR.run(&step, &args.to_string(), options).await
}

fn script(name: &str) -> String {
    std::fs::read_to_string(repository(&format!("{FOLDER}/{name}.py"))).unwrap()
}

fn warnings(record: &Record) -> Vec<&str> {
    record.warnings.iter().map(|warning| warning.message.as_str()).collect()
}

/// Sends back what it gets, and reports all that a connection got once that has ended.
struct Echo {
    port: u16,
    transcripts: mpsc::UnboundedReceiver<Vec<u8>>,
}

impl Echo {
    async fn start() -> Self {
        let listener = TcpListener::bind("127.0.0.1:0").await.unwrap();
        let port = listener.local_addr().unwrap().port();
        let (ended, transcripts) = mpsc::unbounded_channel();
        tokio::spawn(async move {
            while let Ok((mut stream, _)) = listener.accept().await {
                let ended = ended.clone();
                tokio::spawn(async move {
                    let (mut transcript, mut echoed) = (Vec::new(), 0);
                    while stream.read_buf(&mut transcript).await.is_ok_and(|count| count > 0) {
                        // Closing with bytes unread would reset the connection.
                        if !transcript.starts_with(b"quiet") {
                            let _ = stream.write_all(&transcript[echoed..]).await;
                        }
                        echoed = transcript.len();
                    }
                    let _ = ended.send(transcript);
                });
            }
        });
        Self { port, transcripts }
    }

    fn options(&self) -> RunOptions {
        let mut options = RunOptions::default();
        grant(&mut options, self.port);
        options
    }

    fn with_address(&self, code: &str) -> String {
        format!("import asyncio, select, socket, ssl\naddress = '127.0.0.1', {}\n{code}", self.port)
    }

    async fn run(&self, code: &str, options: &RunOptions) -> Record {
        snippet(Language::Python, &self.with_address(code), "{}", options).await
    }
}

#[tokio::test]
async fn a_refusal_keeps_its_kind_however_the_step_connects() {
    let (echo, ungranted) = (Echo::start().await, RunOptions::default());
    for code in [
        "socket.create_connection(address)",
        "socket.create_connection(address, 100)",
        "await asyncio.open_connection(*address)",
        "import smtplib\nsmtplib.SMTP_SSL(*address)",
        "s = socket.socket()\ns.setblocking(False)\ns.connect_ex(address)\nselect.select([s], [], [])\ns.recv(1)",
    ] {
        let record = echo.run(code, &ungranted).await;
        let error = failure(&record, ErrorKind::Denied, &format!("127.0.0.1:{}", echo.port));
        assert_eq!(error.name, "PermissionError", "{code}");
    }
    let record = echo.run("import errno\nsocket.socket().connect_ex(address) == errno.EACCES", &ungranted).await;
    assert_eq!(result(&record), true);
    assert!(warnings(&record)[0].contains(&echo.port.to_string()), "{:?}", record.warnings);
}

#[tokio::test]
async fn a_name_is_handed_back_for_the_host_to_look_up() {
    let code =
        "import socket\n[entry[4] for entry in socket.getaddrinfo('bücher.invalid', 5432, type=socket.SOCK_STREAM)]";
    let record = snippet(Language::Python, code, "{}", &RunOptions::default()).await;
    assert_eq!((result(&record), record.calls.len()), (json!([["xn--bcher-kva.invalid", 5432]]), 0));
}

#[tokio::test]
async fn what_was_written_without_waiting_is_sent_before_the_run_ends() {
    let mut echo = Echo::start().await;
    let write =
        "_, writer = await asyncio.open_connection(*address)\nfor _ in range(1000):\n    writer.write(b'quiet')";
    for ending in ["", "raise ValueError"] {
        echo.run(&format!("{write}\n{ending}"), &echo.options()).await;
        assert_eq!(echo.transcripts.recv().await.unwrap(), b"quiet".repeat(1000), "{ending}");
    }
}

#[tokio::test]
async fn sockets_tasks_and_other_calls_each_get_their_own_answers() {
    let (echo, (_, mut options)) = (Echo::start().await, Sent::options());
    grant(&mut options, echo.port);
    let code = "async def call():\n    return await tools.send(text='a')\n\
        reader, writer = await asyncio.open_connection(*address)\n\
        tasks = asyncio.gather(reader.readexactly(1), call())\n\
        await asyncio.sleep(0)\n\
        writer.write(b'a')\n\
        sock = socket.create_connection(address, 100)\n\
        for _ in range(20):\n    sock.sendall(b'b')\n    assert sock.recv(1) == b'b'\n\
        echoed, count = await tasks\n\
        [echoed.decode(), count]";
    assert_eq!(result(&echo.run(code, &options).await), json!(["a", 1]));
}

#[tokio::test]
async fn a_wait_that_nothing_can_end_fails_at_once() {
    let echo = Echo::start().await;
    for code in ["select.select([], [], [])", "s = socket.create_connection(address)\nawait asyncio.Event().wait()"] {
        let record = echo.run(code, &echo.options()).await;
        assert_eq!(failure(&record, ErrorKind::Exception, "the step").name, "Deadlock");
    }
}

#[tokio::test]
async fn dropped_sockets_make_room_and_held_ones_run_out() {
    let echo = Echo::start().await;
    let code = "import errno\nfor _ in range(100):\n    socket.create_connection(address)\nheld = []\n\
        try:\n    while True:\n        held.append(socket.create_connection(address))\n\
        except OSError as error:\n    assert error.errno == errno.EMFILE, error\nlen(held)";
    assert_eq!(result(&echo.run(code, &echo.options()).await), 64);
}

#[tokio::test]
async fn a_sessions_next_turn_finds_its_connections_reset() {
    let (mut echo, session) = (Echo::start().await, session(Language::Python));
    let (options, opening) = (
        echo.options(),
        echo.with_address(
            "sock = socket.create_connection(address)\nselect.select([sock], [], [], 0)\n\
            reader, writer = await asyncio.open_connection(*address)\nreading = asyncio.create_task(reader.read())\n1",
        ),
    );
    let turn = async |code: &str| session.run(code, "{}", &options).await;
    assert_eq!(result(&turn(&opening).await), 1);
    for _ in 0..2 {
        assert_eq!(echo.transcripts.recv().await.unwrap(), b"");
    }
    assert_eq!(result(&turn("len(select.select([sock], [], [])[0])").await), 1);
    for code in ["sock.recv(1)", "sock.sendall(b'a')", "await reading"] {
        let record = turn(code).await;
        let error = failure(&record, ErrorKind::Exception, "ended with the turn");
        assert_eq!(error.name, "ConnectionResetError");
    }
    let again = "sock.close()\nsock = socket.create_connection(address)\nsock.sendall(b'b')\nsock.recv(1).decode()";
    assert_eq!(result(&turn(again).await), "b");
    let in_fork = session.fork().await.unwrap().run(again, "{}", &options).await;
    assert_eq!(result(&in_fork), "b");
}

#[tokio::test]
async fn a_replay_repeats_timeouts_polls_and_races_without_a_grant() {
    let (echo, root) = (Echo::start().await, folder(&[]));
    let (store, mut options) = (Store::open(root.path()).unwrap(), echo.options());
    options.store = Some(store.clone());
    let record = run(&script("race"), None, &json!({"port": echo.port}), &options).await;
    assert_eq!(result(&record)["read"], "ab");
    let stored = store.run(record.run_id.as_ref().unwrap()).unwrap();
    let replay = EXECUTOR.replay(&stored, None, &RunOptions::default()).await.unwrap();
    assert_eq!((result(&replay.record), replay.differences), (result(&record), Vec::new()));
}

#[tokio::test]
#[ignore = "needs CPython and OpenSSL"]
async fn tls_settings_that_the_host_does_not_follow_are_warned_of_or_refused() {
    let peer = peer("commands");
    let connect = async |setting: &str, options: &RunOptions| {
        let code = format!(
            "import socket, ssl\nc = ssl.create_default_context()\n{setting}\n\
            c.wrap_socket(socket.create_connection(('127.0.0.1', {})), server_hostname='localhost').version()",
            peer.port
        );
        snippet(Language::Python, &code, "{}", options).await
    };
    let mut options = peer.options();
    assert_eq!(warnings(&connect("", &options).await), [""; 0]);
    for (setting, words) in [
        ("c = ssl._create_unverified_context()", "always verified"),
        ("c.load_verify_locations(cadata='text')", "own certificate authorities"),
        ("c.set_ciphers('RC4')", "ciphers"),
        ("c.maximum_version = ssl.TLSVersion.TLSv1_2", "older version"),
    ] {
        let record = connect(setting, &options).await;
        assert_eq!(result(&record), "TLSv1.3");
        assert!(matches!(warnings(&record)[..], [warning] if warning.contains(words)), "{:?}", record.warnings);
    }
    failure(&connect("c.load_cert_chain('a.pem')", &options).await, ErrorKind::Unsupported, "client certificate");
    failure(&connect("c.verify_flags |= ssl.VERIFY_CRL_CHECK_LEAF", &options).await, ErrorKind::Unsupported, "revoked");
    options.extra_certificates = None;
    let unverified = connect("c = ssl._create_unverified_context()", &options).await;
    failure(&unverified, ErrorKind::Exception, "CERTIFICATE_VERIFY_FAILED");
}

async fn sees_what_cpython_sees(module: &str) {
    let (peer, closed) = (peer("commands"), TcpSocket::new_v4().unwrap());
    closed.bind(([127, 0, 0, 1], 0).into()).unwrap();
    let (closed_port, mut options) = (closed.local_addr().unwrap().port(), peer.options());
    grant(&mut options, closed_port);
    let mut args = json!({"module": module, "port": peer.port, "closed_port": closed_port});
    let source = "from semantics import observe\ndef main(module, port, closed_port):\n    \
        return observe(module, port, closed_port)";
    let ours = result(&run(source, Some(repository(FOLDER)), &args, &options).await);

    args["ca_file"] = json!(peer.ca_file);
    let mut python = Command::new(from_environment("STEPBOX_TEST_PYTHON"));
    python.args(["-B", "-m", "semantics", &args.to_string()]).current_dir(repository(FOLDER));
    let output = python.output().unwrap();
    assert!(output.status.success(), "{}", String::from_utf8_lossy(&output.stderr));
    let native: serde_json::Map<String, Value> = serde_json::from_slice(&output.stdout).unwrap();
    assert!(!native.is_empty());
    for (name, seen) in &native {
        assert_eq!(&ours[name], seen, "{name}");
    }
}

#[tokio::test]
#[ignore = "needs CPython and OpenSSL"]
async fn blocking_sockets_behave_as_in_cpython() {
    sees_what_cpython_sees("blocking").await;
}

#[tokio::test]
#[ignore = "needs CPython and OpenSSL"]
async fn select_and_poll_behave_as_in_cpython() {
    sees_what_cpython_sees("readiness").await;
}

#[tokio::test]
#[ignore = "needs CPython and OpenSSL"]
async fn ssl_behaves_as_in_cpython() {
    sees_what_cpython_sees("tls").await;
}

#[tokio::test]
#[ignore = "needs CPython and OpenSSL"]
async fn asyncio_behaves_as_in_cpython() {
    sees_what_cpython_sees("streams").await;
}

/// The result of a script in `drivers/`, which is given the server's port and these arguments.
async fn drive(name: &str, server: &RealServer, mut args: Value) -> Value {
    let mut options = server.options();
    grant(&mut options, server.port);
    args["port"] = json!(server.port);
    let packages = from_environment("STEPBOX_TEST_PACKAGES").join("python");
    let record = run(&script(&format!("drivers/with_{name}")), Some(packages), &args, &options).await;
    let found = result(&record);
    assert_eq!(warnings(&record), [""; 0]);
    found
}

#[tokio::test]
#[ignore = "needs PostgreSQL and the packages of tests/packages"]
async fn pg8000_logs_in_and_queries_with_and_without_tls() {
    let found = drive("pg8000", &Postgres::start(), json!({"password": PASSWORD})).await;
    assert_eq!(found, json!({"secured": [false, true], "refusal": "28P01"}));
}

#[tokio::test]
#[ignore = "needs Redis and the packages of tests/packages"]
async fn redis_pipelines_subscribes_and_runs_in_tasks_with_and_without_tls() {
    for (server, tls) in [(Redis::start(), false), (Redis::start_with_tls(), true)] {
        let found = drive("redis", &server, json!({"password": PASSWORD, "tls": tls})).await;
        assert_eq!(found, json!(["first", "510", "job", "second"]));
    }
}

#[tokio::test]
#[ignore = "needs MySQL and the packages of tests/packages"]
async fn pymysql_logs_in_and_queries_with_and_without_tls() {
    let found = drive("pymysql", &MySql::start(), json!({"password": PASSWORD})).await;
    assert_eq!(found, json!({"versions": ["TLSv1.3", ""], "refusal": 1045}));
}

#[tokio::test]
#[ignore = "needs CPython, OpenSSL and the packages of tests/packages"]
async fn smtplib_logs_in_and_sends_with_both_kinds_of_tls() {
    for (protocol, tls) in [("smtp", false), ("smtps", true)] {
        assert_eq!(drive("smtplib", &peer(protocol), json!({"password": PASSWORD, "tls": tls})).await, 535);
    }
}

#[tokio::test]
#[ignore = "needs CPython, OpenSSL and the packages of tests/packages"]
async fn anyio_connects_without_tls() {
    assert_eq!(drive("anyio", &peer("commands"), json!({})).await, json!([true, "hello"]));
}
