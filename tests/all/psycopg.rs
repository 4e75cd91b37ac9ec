//! Our PostgreSQL client in Python, and psycopg2, psycopg 3 and SQLAlchemy on top of it.

use std::path::PathBuf;

use serde_json::{Value, json};
use stepbox::{ErrorKind, Language, Record, RunOptions, Store, Workspace};
use tokio::io::{AsyncReadExt, AsyncWriteExt};
use tokio::net::{TcpListener, TcpStream};

use crate::support::{EXECUTOR, PASSWORD, Postgres, RealServer, failure, folder, repository, result, session};

const DRIVERS: [&str; 2] = ["psycopg2", "psycopg"];
const CONNECT: &str = "from _stepbox.postgres import connect, parse_conninfo\n\
    def main(dsn):\n    return connect(parse_conninfo(dsn)).stream.tls is not None";

async fn run_in(workspace: Workspace, source: &str, args: Value, options: &RunOptions) -> Record {
    let mut options = options.clone();
    options.limits.set("timeout", "300s").unwrap();
    EXECUTOR
        .run(&workspace.outside_step(Language::Python, "step.py", source).unwrap(), &args.to_string(), &options)
        .await
}

async fn run(source: &str, args: Value, options: &RunOptions) -> Record {
    run_in(Workspace::empty(), source, args, options).await
}

async fn run_with_packages(source: &str, args: Value, options: &RunOptions) -> Record {
    let packages = std::env::var_os("STEPBOX_TEST_PACKAGES").expect("set STEPBOX_TEST_PACKAGES, as .ci/run does");
    run_in(Workspace::empty().with_packages([PathBuf::from(packages).join("python")]), source, args, options).await
}

fn script(name: &str) -> String {
    std::fs::read_to_string(repository(&format!("tests/psycopg/{name}.py"))).unwrap()
}

fn dsn(server: &RealServer) -> String {
    format!("postgresql://stepbox:{PASSWORD}@{}/stepbox", server.authority)
}

fn one_query(driver: &str, sql: &str) -> String {
    format!(
        "import {driver}\ndef main(dsn):\n    cursor = {driver}.connect(dsn).cursor()\n    \
        cursor.execute({sql:?})\n    return cursor.fetchone()[0]"
    )
}

fn warnings(record: &Record) -> Vec<&str> {
    record.warnings.iter().map(|warning| warning.message.as_str()).collect()
}

fn message(kind: u8, body: &[u8]) -> Vec<u8> {
    [&[kind], &u32::try_from(body.len() + 4).unwrap().to_be_bytes()[..], body].concat()
}

fn authentication(request: u32, data: &str) -> Vec<u8> {
    message(b'R', &[&request.to_be_bytes(), data.as_bytes()].concat())
}

/// A server that does not know the password. It gives one of its answers to each thing that the client sends.
struct Impostor {
    dsn: String,
    options: RunOptions,
}

/// Given what the client has just sent.
type Answer = fn(&str) -> Vec<u8>;

impl Impostor {
    async fn start(answers: Vec<Answer>) -> Self {
        let listener = TcpListener::bind("127.0.0.1:0").await.unwrap();
        let authority = listener.local_addr().unwrap().to_string();
        tokio::spawn(async move { Self::serve(listener.accept().await?.0, answers).await });
        let mut options = RunOptions::default();
        options.grants.network.allow_tcp(&authority).unwrap();
        options.grants.network.allow_private(&authority).unwrap();
        Self { dsn: format!("postgresql://me:secret@{authority}/db"), options }
    }

    async fn serve(mut stream: TcpStream, answers: Vec<Answer>) -> std::io::Result<()> {
        for answer in answers {
            let mut received = Vec::with_capacity(4096);
            stream.read_buf(&mut received).await?;
            stream.write_all(&answer(&String::from_utf8_lossy(&received))).await?;
        }
        stream.read_to_end(&mut Vec::new()).await.map(drop)
    }

    async fn connect(&self, settings: &str) -> Record {
        run(CONNECT, json!({"dsn": format!("{}?{settings}", self.dsn)}), &self.options).await
    }
}

fn welcome() -> Vec<u8> {
    [authentication(0, ""), message(b'Z', b"I")].concat()
}

#[tokio::test]
async fn a_server_must_prove_that_it_knows_the_password() {
    let offer: Answer = |_| authentication(10, "SCRAM-SHA-256\0\0");
    let challenge: Answer =
        |first| authentication(11, &format!("r={}more,s=c2FsdA==,i=2", first.rsplit_once("r=").unwrap().1));
    let cases: [(Vec<Answer>, &str); 7] = [
        (
            vec![offer, challenge, |_| [authentication(12, "v=d3Jvbmc="), welcome()].concat()],
            "incorrect server signature",
        ),
        (vec![offer, challenge, |_| [authentication(12, ""), welcome()].concat()], "incorrect server signature"),
        (vec![offer, challenge, |_| welcome()], "did not complete"),
        (vec![offer, |_| [authentication(12, ""), welcome()].concat()], "did not complete"),
        (vec![offer, |_| authentication(3, "")], "did not complete"),
        (vec![offer, |_| authentication(11, "r=other,s=c2FsdA==,i=2")], "nonce mismatch"),
        (vec![offer, |_| authentication(11, "r=other")], "malformed SCRAM"),
    ];
    for (answers, words) in cases {
        failure(&Impostor::start(answers).await.connect("sslmode=disable").await, ErrorKind::Exception, words);
    }
}

#[tokio::test]
async fn a_server_cannot_lower_what_the_settings_require() {
    let cases: [(Answer, &str, &str); 5] = [
        (|_| b"N".to_vec(), "sslmode=require", "SSL was required"),
        (|_| [b"S".to_vec(), welcome()].concat(), "sslmode=prefer", "invalid response to SSL negotiation"),
        (|_| welcome(), "sslmode=disable&channel_binding=require", "channel binding required"),
        (|_| authentication(3, ""), "sslmode=disable&channel_binding=require", "channel binding required"),
        (|_| authentication(3, ""), "sslmode=disable&require_auth=scram-sha-256", "server chose password"),
    ];
    for (answer, settings, words) in cases {
        failure(&Impostor::start(vec![answer]).await.connect(settings).await, ErrorKind::Exception, words);
    }
    let without_tls = Impostor::start(vec![|_| b"N".to_vec(), |_| welcome()]).await;
    assert_eq!(result(&without_tls.connect("sslmode=prefer").await), false);
}

#[tokio::test]
async fn a_server_that_is_silent_or_speaks_nonsense_fails_the_login() {
    let cases: [(Vec<Answer>, &str); 4] = [
        (vec![|_| b"HTTP/1.1 400 Bad Request\r\n\r\n".to_vec()], "does not answer as PostgreSQL"),
        (vec![|_| [authentication(0, ""), message(b'D', b"\0\x01\0\0\0\x09a")].concat()], "lost synchronization"),
        (vec![|_| [authentication(0, ""), b"S\xff\xff\xff\xff".to_vec()].concat()], "lost synchronization"),
        (vec![|_| [authentication(0, ""), message(b'?', b"")].concat()], "lost synchronization"),
    ];
    for (answers, words) in cases {
        failure(&Impostor::start(answers).await.connect("sslmode=disable").await, ErrorKind::Exception, words);
    }
    failure(
        &Impostor::start(Vec::new()).await.connect("connect_timeout=1").await,
        ErrorKind::Exception,
        "timeout expired",
    );
}

#[tokio::test]
async fn connection_strings_are_read_as_libpq_reads_them() {
    let source = "from _stepbox.postgres import parse_conninfo\ndef main(text):\n    return parse_conninfo(text)";
    let parse = async |text: &str| run(source, json!({"text": text}), &RunOptions::default()).await;
    for (text, expected) in [
        (
            r"host = db  password='a \'b\\' user=c\ d options=''",
            json!({"host": "db", "password": r"a 'b\", "user": "c d", "options": ""}),
        ),
        (
            "postgres://a%40b:p:%2F%C3%A9@db/x%20y",
            json!({"user": "a@b", "password": "p:/é", "host": "db", "dbname": "x y"}),
        ),
        (
            "postgresql://[::1]:1,b?ssl=true&user=a+b",
            json!({"host": "::1,b", "port": "1,", "sslmode": "require", "user": "a+b"}),
        ),
        ("postgresql://", json!({})),
    ] {
        assert_eq!(result(&parse(text).await), expected, "{text}");
    }
    for (text, words) in [
        ("host", "missing \"=\""),
        ("password='open", "unterminated"),
        ("hots=db", "invalid connection option \"hots\""),
        ("postgres://db?pool=1", "invalid URI query parameter"),
        ("postgres://a:%zz@db", "percent-encoded"),
        ("postgres://a%00@db", "percent-encoded"),
        ("postgres://[::1", "IPv6"),
    ] {
        failure(&parse(text).await, ErrorKind::Exception, words);
    }
}

#[tokio::test]
async fn settings_that_cannot_be_followed_are_refused_or_warned_of() {
    let connect = async |dsn: &str| run(CONNECT, json!({"dsn": dsn}), &RunOptions::default()).await;
    for (dsn, words) in [
        ("dbname=a", "Unix socket"),
        ("host=/run/postgresql", "Unix socket"),
        ("sslcert=me.pem", "sslcert"),
        ("gssencmode=require", "gssencmode=require"),
        ("service=shop", "service"),
    ] {
        failure(&connect(dsn).await, ErrorKind::Unsupported, words);
    }
    let asking = Impostor::start(vec![|_| authentication(3, "")]).await;
    let record = asking.connect("sslmode=disable&password=stepbox-secret-0").await;
    failure(&record, ErrorKind::Unsupported, "bound to hosts");
    for (keyword, value) in [("sslmode", "yes"), ("sslcertmode", "yes"), ("ssl_min_protocol_version", "1.3")] {
        let record = connect(&format!("{keyword}={value}")).await;
        failure(&record, ErrorKind::Exception, &format!("invalid {keyword} value"));
    }
    let record = Impostor::start(vec![|_| welcome()]).await.connect("sslmode=disable&keepalives_idle=5").await;
    assert_eq!(result(&record), false);
    assert_eq!(warnings(&record), ["the PostgreSQL connection option keepalives_idle has no effect in stepbox"]);
}

#[tokio::test]
async fn a_sessions_next_turn_finds_its_connection_lost() {
    let (server, session) = (Impostor::start(vec![|_| welcome()]).await, session(Language::Python));
    let turn = async |code: &str| session.run(code, "{}", &server.options).await;
    let opening = format!(
        "from _stepbox.postgres import *\nc = connect(parse_conninfo('{}?sslmode=disable'))\nc.is_closed",
        server.dsn
    );
    assert_eq!(result(&turn(&opening).await), false);
    failure(&turn("c.query(b'select 1')").await, ErrorKind::Exception, "ended with the turn");
}

#[tokio::test]
#[ignore = "needs PostgreSQL"]
async fn each_method_of_logging_in_works() {
    let server = Postgres::start();
    let (variations, expected): (Vec<_>, Vec<_>) = [
        ("channel_binding=require sslmode=verify-full", "TLS"),
        ("channel_binding=disable ssl_min_protocol_version=TLSv1.2", "TLS"),
        ("sslmode=allow target_session_attrs=prefer-standby", "plain"),
        ("user=by_md5 password=other require_auth=md5", "TLS"),
        ("user=by_cleartext password=other require_auth=password", "TLS"),
        ("user=only_tls sslmode=allow", "TLS"),
        ("user=only_plain sslmode=prefer", "plain"),
        ("password=wrong", "FATAL:  password authentication failed for user \"stepbox\""),
        ("password=''", "fe_sendauth: no password supplied"),
        (
            "dbname=other host=127.0.0.1,127.0.0.1 target_session_attrs=prefer-standby",
            "FATAL:  database \"other\" does not exist",
        ),
        ("target_session_attrs=read-only", "the session is not read-only"),
    ]
    .into_iter()
    .unzip();
    let record =
        run(&script("logins"), json!({"dsn": dsn(&server), "variations": variations}), &server.options()).await;
    assert_eq!(result(&record), json!(expected));

    let mut distrusting = server.options();
    distrusting.extra_certificates = None;
    let connect = async |mode| {
        let dsn = format!("{}?user=by_cleartext&password=other&sslmode={mode}", dsn(&server));
        run(CONNECT, json!({"dsn": dsn}), &distrusting).await
    };
    failure(&connect("prefer").await, ErrorKind::Exception, "would travel unencrypted");
    assert_eq!(result(&connect("disable").await), false);
}

#[tokio::test]
#[ignore = "needs PostgreSQL"]
async fn an_unknown_certificate_means_no_tls_with_a_warning_or_an_error() {
    let server = Postgres::start();
    let mut options = server.options();
    options.extra_certificates = None;
    let connect = async |mode| run(CONNECT, json!({"dsn": format!("{}?sslmode={mode}", dsn(&server))}), &options).await;
    let record = connect("prefer").await;
    assert_eq!(result(&record), false);
    assert!(
        matches!(warnings(&record)[..], [it] if it.contains("without TLS") && it.contains("--ca-file")),
        "{record:?}"
    );
    for mode in ["require", "verify-ca", "verify-full"] {
        failure(&connect(mode).await, ErrorKind::Exception, "--ca-file");
    }
}

#[tokio::test]
#[ignore = "needs PostgreSQL and packages"]
async fn both_drivers_run_unchanged() {
    let server = Postgres::start();
    for (name, checks) in [("with_psycopg2", 10), ("with_psycopg", 7)] {
        let record = run_with_packages(&script(name), json!({"dsn": dsn(&server)}), &server.options()).await;
        assert_eq!((result(&record), warnings(&record)), (json!(checks), Vec::new()));
    }
}

#[tokio::test]
#[ignore = "needs PostgreSQL and packages"]
async fn sqlalchemy_runs_over_both_drivers() {
    let server = Postgres::start();
    for driver in DRIVERS {
        let args = json!({"dsn": dsn(&server), "driver": driver});
        let record = run_with_packages(&script("with_sqlalchemy"), args, &server.options()).await;
        let columns = ["id", "customer_id", "items"];
        assert_eq!(
            result(&record),
            json!({"teas": [2], "refusal": "UniqueViolation", "columns": columns, "was_preloaded": true})
        );
    }
}

#[tokio::test]
#[ignore = "needs PostgreSQL and packages"]
async fn hostile_values_stay_values() {
    let server = Postgres::start();
    let args = json!({"dsn": dsn(&server), "seed": 1});
    assert_eq!(result(&run_with_packages(&script("hostile_values"), args, &server.options()).await), 400);
}

#[tokio::test]
#[ignore = "needs PostgreSQL and packages"]
async fn a_drivers_error_keeps_the_kind_of_a_denial_or_a_limit() {
    let server = Postgres::start();
    let args = json!({"dsn": dsn(&server)});
    let mut limited = server.options();
    limited.limits.set("max_traffic", "1MiB").unwrap();
    for driver in DRIVERS {
        let source = one_query(driver, "select repeat('x', 2000000)");
        let record = run_with_packages(&source, args.clone(), &RunOptions::default()).await;
        let error = failure(&record, ErrorKind::Denied, &server.authority);
        assert_eq!((&*error.name, error.fix.is_some()), ("OperationalError", true));
        failure(&run_with_packages(&source, args.clone(), &limited).await, ErrorKind::Denied, "traffic");
    }
}

#[tokio::test]
#[ignore = "needs PostgreSQL and packages"]
async fn a_login_and_a_query_are_cheap_and_replay_without_the_server() {
    let (server, root) = (Postgres::start(), folder(&[]));
    let (store, mut options) = (Store::open(root.path()).unwrap(), server.options());
    options.store = Some(store.clone());
    let mut records = Vec::new();
    for driver in DRIVERS {
        records.push(
            run_with_packages(&one_query(driver, "select random()"), json!({"dsn": dsn(&server)}), &options).await,
        );
    }
    drop(server);
    for record in records {
        // Importing either driver in the run would take a hundred times as much.
        assert!(record.usage.fuel < 20_000_000, "{}", record.usage.fuel);
        let stored = store.run(record.run_id.as_ref().unwrap()).unwrap();
        let replay = EXECUTOR.replay(&stored, None, &RunOptions::default()).await.unwrap();
        assert_eq!((result(&replay.record), replay.differences), (result(&record), Vec::new()));
    }
}
