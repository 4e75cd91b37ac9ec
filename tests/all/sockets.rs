//! What the host makes of sockets: grants, budgets, the record, the store, replay and secrets.

use std::io::{BufRead, BufReader, Write};
use std::net::{TcpListener, TcpStream};
use std::sync::atomic::{AtomicUsize, Ordering};
use std::sync::{Arc, Mutex};
use std::time::Duration;

use rustls::pki_types::PrivatePkcs8KeyDer;
use rustls::{ServerConfig, ServerConnection, StreamOwned};
use serde_json::json;
use stepbox::{ErrorKind, Fix, Language, RunOptions};

use crate::alone::{column, command};
use crate::replay::edit;
use crate::support::{failure, folder, js, lies_in_clear, python, result, session};

const PASSWORD: &str = "pw-7Gannet";

/// Answers each line with its length, until the other side closes. `flood` is answered without end.
struct LineServer {
    port: u16,
    authority: String,
    seen: Arc<Seen>,
}

#[derive(Default)]
struct Seen {
    opened: AtomicUsize,
    closed: AtomicUsize,
    lines: Mutex<Vec<String>>,
}

fn converse(stream: impl std::io::Read + Write, seen: &Seen) -> std::io::Result<()> {
    let (mut reader, mut line) = (BufReader::new(stream), String::new());
    while reader.read_line(&mut line)? > 0 {
        seen.lines.lock().unwrap().push(line.clone());
        if line == "flood\n" {
            loop {
                reader.get_mut().write_all(&[b'x'; 65536])?;
            }
        }
        // In one write, since the steps take the answer with one `recv`.
        reader.get_mut().write_all(format!("{}\n", std::mem::take(&mut line).len()).as_bytes())?;
    }
    Ok(())
}

impl LineServer {
    fn start() -> Self {
        Self::listen(converse)
    }

    /// With a certificate that is its own authority, and the PEM form of that.
    fn start_tls(names: &[&str], adjust: impl FnOnce(&mut rcgen::CertificateParams)) -> (Self, String) {
        let key = rcgen::KeyPair::generate().unwrap();
        let mut params =
            rcgen::CertificateParams::new(names.iter().map(|&name| name.into()).collect::<Vec<_>>()).unwrap();
        params.is_ca = rcgen::IsCa::Ca(rcgen::BasicConstraints::Unconstrained);
        adjust(&mut params);
        let certificate = params.self_signed(&key).unwrap();
        #[expect(deprecated, reason = "the provider that the product uses")]
        let builder = ServerConfig::builder_with_provider(Arc::new(rustls::crypto::ring::default_provider()));
        let builder = builder.with_safe_default_protocol_versions().unwrap().with_no_client_auth();
        let key = PrivatePkcs8KeyDer::from(key.serialize_der());
        let config = Arc::new(builder.with_single_cert(vec![certificate.der().clone()], key.into()).unwrap());
        let serve = move |stream, seen: &Seen| {
            converse(StreamOwned::new(ServerConnection::new(config.clone()).unwrap(), stream), seen)
        };
        (Self::listen(serve), certificate.pem())
    }

    fn listen(serve: impl Fn(TcpStream, &Seen) -> std::io::Result<()> + Clone + Send + 'static) -> Self {
        let listener = TcpListener::bind("127.0.0.1:0").unwrap();
        let (address, seen) = (listener.local_addr().unwrap(), Arc::<Seen>::default());
        let server = Self { port: address.port(), authority: address.to_string(), seen: seen.clone() };
        std::thread::spawn(move || {
            for stream in listener.incoming().flatten() {
                let (seen, serve) = (seen.clone(), serve.clone());
                seen.opened.fetch_add(1, Ordering::SeqCst);
                std::thread::spawn(move || {
                    let _ = serve(stream, &seen);
                    seen.closed.fetch_add(1, Ordering::SeqCst);
                });
            }
        });
        server
    }

    fn allowed(&self) -> RunOptions {
        let mut options = RunOptions::default();
        options.grants.network.allow_tcp(&self.authority).unwrap();
        options.grants.network.allow_private(&self.authority).unwrap();
        options
    }

    fn flags(&self) -> String {
        format!("--allow-tcp {0} --allow-private {0}", self.authority)
    }

    /// Python that connects as `s`, and then does `rest`.
    fn client(&self, rest: &str) -> String {
        format!("import socket\ns = socket.create_connection(('127.0.0.1', {}))\n{rest}", self.port)
    }

    fn opened(&self) -> usize {
        self.seen.opened.load(Ordering::SeqCst)
    }

    async fn sees_closed(&self, count: usize) {
        let all = async {
            while self.seen.closed.load(Ordering::SeqCst) < count {
                tokio::time::sleep(Duration::from_millis(10)).await;
            }
        };
        tokio::time::timeout(Duration::from_secs(60), all).await.expect("a connection outlived its run");
    }
}

#[tokio::test]
async fn no_grant_but_its_own_opens_a_socket() {
    let server = LineServer::start();
    let node = format!(
        "const net = await import('node:net');\n\
         await new Promise((done, fail) => net.connect({}, '127.0.0.1', done).on('error', fail));",
        server.port
    );
    let (mut for_http, mut only_tcp) = (RunOptions::default(), RunOptions::default());
    for_http.grants.network.allow("*").unwrap();
    for_http.grants.network.allow_private(&server.authority).unwrap();
    only_tcp.grants.network.allow_tcp("*:1").unwrap();
    only_tcp.grants.network.allow_tcp(&server.authority).unwrap();
    let host = server.authority.clone();
    for (options, fix) in [
        (RunOptions::default(), Fix::AllowTcp { host: host.clone(), also_private: true }),
        (for_http, Fix::AllowTcp { host: host.clone(), also_private: false }),
        (only_tcp, Fix::AllowPrivate { host }),
    ] {
        for record in [python(&server.client(""), &options).await, js(&node, &options).await] {
            assert_eq!(failure(&record, ErrorKind::Denied, &fix.to_string()).fix.as_deref(), Some(&fix));
            assert_eq!(record.calls[0].kind, "tcp");
        }
    }
    assert_eq!(server.opened(), 0);
}

#[test]
fn the_policy_can_be_asked_about_a_socket() {
    let root = folder(&[("stepbox.toml", "[environments.live]\nallow_tcp = ['*.example.com:5432']\n")]);
    let check = |rest: &str, code| command(&root, &format!("policy check {rest} --json")).json(code)["reason"].take();
    assert!(check("tcp://db.example.com:5432 --environment live", 0).as_str().unwrap().contains("public"));
    assert!(check("tcp://db.example.com:5432 --allow-net *", 1).as_str().unwrap().ends_with("tcp db.example.com:5432"));
    assert!(check("tcp://0x7f.1:5432 --allow-tcp *:5432", 1).as_str().unwrap().contains("loopback"));
    command(&root, "policy check tcp://db.example.com:1 --allow-tcp db.example.com").complains(2, "with its port");
}

#[tokio::test]
async fn a_connection_is_one_call_and_its_bytes_are_traffic() {
    let server = LineServer::start();
    let mut options = server.allowed();
    options.limits.max_calls = 1;
    let record =
        python(&server.client("for _ in range(50):\n    s.sendall(b'abc\\n')\n    s.makefile().readline()"), &options)
            .await;
    result(&record);
    let [call] = &record.calls[..] else { panic!("{:?}", record.calls) };
    assert_eq!((call.kind.as_str(), &call.name), ("tcp", &server.authority));
    assert_eq!(call.result.get(), r#"{"sent_bytes":200,"received_bytes":100,"tls":false}"#);
    failure(&python(&server.client(&server.client("")), &options).await, ErrorKind::Denied, "--max-calls");

    options.limits.max_traffic = 1 << 20;
    for endless in ["s.sendall(b'flood\\n')\nwhile s.recv(65536): pass", "while True: s.sendall(b'x' * 9999)"] {
        failure(&python(&server.client(endless), &options).await, ErrorKind::Denied, "--max-traffic");
    }
}

#[tokio::test]
async fn every_connection_ends_with_its_run_or_turn() {
    let server = LineServer::start();
    let mut options = server.allowed();
    result(&python(&server.client("globals()['kept'] = s"), &options).await);
    server.sees_closed(1).await;

    let session = session(Language::Python);
    result(&session.run(&server.client(""), "{}", &options).await);
    server.sees_closed(2).await;
    let later = session.run(&format!("old = s\n{}", server.client("old.sendall(b'a\\n')")), "{}", &options).await;
    assert!(later.error.is_some() && server.seen.lines.lock().unwrap().is_empty(), "{later:?}");
    server.sees_closed(3).await;

    options.limits.timeout = Duration::from_secs(2);
    failure(&python(&server.client("s.recv(1)"), &options).await, ErrorKind::Timeout, "");
    server.sees_closed(4).await;
}

#[tokio::test]
async fn a_step_holds_a_bounded_number_of_connections() {
    let server = LineServer::start();
    let code = format!(
        "import errno, socket\nheld = []\ntry:\n    while True: held.append(socket.create_connection(('127.0.0.1', {0})))\n\
         except OSError as error:\n    held.pop().close()\n    socket.create_connection(('127.0.0.1', {0}))\n    \
         return [len(held) + 1, error.errno == errno.EMFILE]",
        server.port
    );
    assert_eq!(result(&python(&code, &server.allowed()).await), json!([64, true]));
}

#[tokio::test]
async fn a_listed_certificate_is_trusted_while_it_is_valid_and_for_its_own_names() {
    let exchange = "import ssl\ns = ssl.create_default_context().wrap_socket(s, server_hostname='db.test')\n\
                    s.sendall(b'ab\\n')\nreturn s.makefile().readline()";
    let is_expired = |params: &mut rcgen::CertificateParams| params.not_after = rcgen::date_time_ymd(2001, 1, 1);
    for ((server, certificate), is_trusted) in [
        (LineServer::start_tls(&["db.test"], |_| {}), true),
        (LineServer::start_tls(&[], |_| {}), true),
        (LineServer::start_tls(&["other.test"], |_| {}), false),
        (LineServer::start_tls(&["db.test"], is_expired), false),
    ] {
        let mut options = server.allowed();
        failure(&python(&server.client(exchange), &options).await, ErrorKind::Exception, "CERTIFICATE_VERIFY_FAILED");
        options.extra_certificates = Some(certificate.into());
        let record = python(&server.client(exchange), &options).await;
        assert_eq!(record.error.is_none(), is_trusted, "{:?}", record.error);
        assert_eq!(record.calls[0].result.get().contains(r#""tls":true"#), is_trusted);
    }
}

#[tokio::test]
async fn trusting_a_certificate_is_advised_only_where_it_would_help() {
    let is_expired = |params: &mut rcgen::CertificateParams| params.not_after = rcgen::date_time_ymd(2001, 1, 1);
    for (server, fix) in [
        (LineServer::start_tls(&["127.0.0.1"], |_| {}).0, Some(&Fix::TrustCertificate)),
        (LineServer::start_tls(&["127.0.0.1"], is_expired).0, None),
        (LineServer::listen(|mut stream, _| stream.write_all(b"220 no TLS here\r\n")), None),
    ] {
        let socket =
            server.client("import ssl\nssl.create_default_context().wrap_socket(s, server_hostname='127.0.0.1')");
        let request = format!("import urllib.request\nurllib.request.urlopen('https://{}/')", server.authority);
        for code in [socket, request] {
            let record = python(&code, &server.allowed()).await;
            assert_eq!(failure(&record, ErrorKind::Exception, &server.authority).fix.as_deref(), fix);
        }
    }
}

#[tokio::test]
async fn an_extra_certificate_that_cannot_be_read_is_named_as_the_cause() {
    let (server, certificate) = LineServer::start_tls(&["db.test"], |_| {});
    let mut options = server.allowed();
    options.extra_certificates =
        Some((certificate + "-----BEGIN CERTIFICATE-----\nAAAA\n-----END CERTIFICATE-----\n").into());
    let code = server.client("import ssl\nssl.create_default_context().wrap_socket(s, server_hostname='db.test')");
    let error = python(&code, &options).await.error.unwrap();
    assert!(error.message.contains("extra certificates cannot be read"), "{error}");
}

#[tokio::test]
async fn a_secret_that_is_bound_to_hosts_never_meets_a_socket() {
    let server = LineServer::start();
    let login = server.client("import wmill\ns.sendall(wmill.get_variable('f/a/pw').encode() + b'\\n')\ns.recv(9)");
    let mut options = server.allowed();
    options.grants.allow_variables("f/a/*").unwrap();
    options.variables.set_secret("f/a/pw", PASSWORD, &[&server.authority]).unwrap();
    failure(&python(&login, &options).await, ErrorKind::Denied, "works only in HTTP requests");
    assert_eq!(server.opened(), 0);

    options.variables.set_secret("f/a/pw", PASSWORD, &["api.example.com:443"]).unwrap();
    let record = python(&login, &options).await;
    assert!(record.warnings[0].message.contains("placeholder"), "{record:?}");
    assert!(server.seen.lines.lock().unwrap()[0].starts_with("stepbox-secret-"));
}

/// It sends its password in a form that masking does not know, as a digest would be.
const LOGIN: &str = r#"
import socket

def main(db):
    with socket.create_connection(("127.0.0.1", db["port"])) as s, s.makefile() as answers:
        s.sendall(b"AUTH " + db["password"].encode().hex().encode() + b"\n")
        answers.readline()
        s.sendall(b"SELECT one\n")
        return answers.readline()
"#;

const LOGIN_FLOW: &str = r#"
value:
  modules:
    - id: read
      value: {type: script, path: f/a/login, input_transforms: {db: {type: static, value: "$res:f/a/db"}}}
    - id: after
      value: {type: identity}
"#;

fn login_workspace(server: &LineServer) -> tempfile::TempDir {
    let settings = format!(
        "[variables]\n'f/a/pw' = {{ value = '{PASSWORD}', secret = true }}\n\
         [resources]\n'f/a/db' = {{ port = {}, password = '$var:f/a/pw' }}\n",
        server.port
    );
    folder(&[("stepbox.toml", &settings), ("f/a/login.py", LOGIN), ("f/a/both.flow/flow.yaml", LOGIN_FLOW)])
}

#[test]
fn a_replay_needs_no_server_and_the_store_holds_no_login_in_the_clear() {
    let server = LineServer::start();
    let root = login_workspace(&server);
    let run = command(&root, &format!("run f/a/login -a db=$res:f/a/db --record --json {}", server.flags())).json(0);
    assert_eq!(run["result"], "11\n");
    let sent = server.seen.lines.lock().unwrap()[0].trim().to_owned();
    assert!(
        !lies_in_clear(&root.path().join(".state"), PASSWORD) && !lies_in_clear(&root.path().join(".state"), &sent)
    );

    let replay = command(&root, "runs replay last --json").json(0);
    assert_eq!((&replay["result"], &replay["differences"]), (&run["result"], &json!([])));
    assert_eq!(
        (&replay["calls"][0]["mode"], &replay["calls"][0]["result"]),
        (&json!("replayed"), &run["calls"][0]["result"])
    );

    edit(&root, "f/a/login.py", "SELECT one", "SELECT two");
    let differences = command(&root, "runs replay last --json").json(1)["differences"].take();
    assert_eq!(differences[0]["replayed"]["body"], "SELECT two\n");
    assert_eq!(server.opened(), 1);
}

#[test]
fn a_replay_that_has_differed_still_gets_a_stream_in_order() {
    let server = LineServer::start();
    let (in_turn, later) = ("[ask(b'\\n'), ask(b'a\\n'), ask(b'ab\\n')]", "[ask(b'\\n'), answer(), answer()]");
    let code = server.client(&format!(
        "answer = lambda: s.recv(9).decode()\nask = lambda line: s.sendall(line) or answer()\n\
         def main(): return {in_turn}"
    ));
    let root = folder(&[("stepbox.toml", ""), ("f/a/ask.py", &code)]);
    let recorded = command(&root, &format!("run f/a/ask --record {}", server.flags())).json(0);
    // With two sends moved ahead, the first receive has the turn of the second.
    edit(&root, "f/a/ask.py", in_turn, &format!("s.sendall(b'a\\n') or s.sendall(b'ab\\n') or {later}"));
    assert_eq!(command(&root, "runs replay last --json").json(1)["result"], recorded);
}

#[test]
fn a_saved_case_holds_no_login() {
    let server = LineServer::start();
    let root = login_workspace(&server);
    edit(&root, "stepbox.toml", "$var:f/a/pw", PASSWORD);
    command(&root, &format!("run f/a/both --json {}", server.flags())).json(0);
    let sent = server.seen.lines.lock().unwrap()[0].trim().to_owned();

    command(&root, "runs save last whole.test.yaml").complains(0, "the case passes");
    assert_eq!(column(&command(&root, "test whole.test.yaml --json").json(0)["cases"], "outcome"), json!(["passed"]));
    assert_eq!(server.opened(), 1);

    command(&root, "runs save last --step read one.test.yaml").complains(0, "--allow-tcp");
    command(&root, "test one.test.yaml --json").json(1);
    command(&root, &format!("test one.test.yaml --json {}", server.flags())).json(0);
    assert_eq!(server.seen.lines.lock().unwrap()[2].trim(), sent);
    for file in ["whole.test.yaml", "one.test.yaml"] {
        let case = std::fs::read_to_string(root.path().join(file)).unwrap();
        assert!(!case.contains(PASSWORD) && !case.contains(&sent), "{case}");
    }
}

const LOOP_FLOW: &str = r#"
value:
  modules:
    - id: each
      value:
        type: forloopflow
        iterator: {type: javascript, expr: "[0, 1, 0, 2]"}
        modules:
          - id: ask
            value: {type: script, path: f/a/ask, input_transforms: {n: {type: javascript, expr: flow_input.iter.value}}}
"#;

fn asking_workspace(server: &LineServer) -> tempfile::TempDir {
    let ask = server.client("s.sendall(b'x' * n + b'\\n')\nreturn s.recv(9).decode()").replace('\n', "\n    ");
    let code = format!("def main(n):\n    if n == 0: return None\n    {ask}\n");
    folder(&[("stepbox.toml", ""), ("f/a/ask.py", &code), ("f/a/loop.flow/flow.yaml", LOOP_FLOW)])
}

#[test]
fn a_saved_case_stubs_only_the_iterations_that_opened_a_socket() {
    let server = LineServer::start();
    let root = asking_workspace(&server);
    let result = json!([null, "2\n", null, "3\n"]);
    assert_eq!(command(&root, &format!("run f/a/loop {}", server.flags())).json(0), result);
    let saved = command(&root, "runs save last loop.test.yaml");
    assert!(saved.stderr.starts_with("the case passes"), "{saved:?}");
    assert_eq!(server.opened(), 2);
}

#[test]
fn a_case_that_lists_its_calls_must_list_its_sockets() {
    let server = LineServer::start();
    let root = asking_workspace(&server);
    for (calls, code) in [(String::new(), 1), (format!("{{name: 'tcp://{}'}}", server.authority), 0)] {
        let case = format!("{{script: f/a/ask, args: {{n: 1}}, expect: {{calls: [{calls}]}}}}");
        std::fs::write(root.path().join("ask.test.yaml"), case).unwrap();
        command(&root, &format!("test ask.test.yaml --json {}", server.flags())).json(code);
    }
}
