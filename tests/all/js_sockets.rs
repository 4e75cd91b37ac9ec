//! Node's `net` and `tls` in JavaScript steps, and the drivers that are built on them.

mod peer;

use std::path::PathBuf;
use std::process::Command;

use serde_json::{Value, json};
use stepbox::{ErrorKind, Language, Record, RunOptions, Step, Workspace};

use self::peer::Peer;
use crate::alone::{column, command};
use crate::support::{
    EXECUTOR, MySql, Output, PASSWORD, Postgres, Redis, failure, folder, js, repository, result, session, snippet,
};

fn script(name: &str) -> String {
    std::fs::read_to_string(repository(&format!("tests/js_sockets/{name}"))).unwrap()
}

fn expected(name: &str) -> Value {
    serde_json::from_str(&script(&format!("{name}.json"))).unwrap()
}

fn warnings(record: &Record) -> Vec<&str> {
    record.warnings.iter().map(|warning| warning.message.as_str()).collect()
}

/// Code that has `net`, `tls` and `once`, and the peer's place as `peer`.
fn with_peer(peer: &Peer, code: &str) -> String {
    format!(
        "const [net, tls, {{ once }}] = [await import('net'), await import('tls'), await import('events')];
         const peer = {{ host: '127.0.0.1', port: {} }};\n{code}",
        peer.port
    )
}

fn scenario_args(peer: &Peer, name: &str) -> String {
    let args = json!({"port": peer.port, "closedPort": peer.closed_port()});
    if name == "plain" { args } else { json!({"port": peer.port}) }.to_string()
}

#[tokio::test]
async fn sockets_behave_as_in_node() {
    let peer = Peer::start();
    let mut options = peer.options();
    options.limits.set("timeout", "120s").unwrap();
    for name in ["plain", "secure"] {
        let step = Step::new(Language::JavaScript, script(&format!("{name}.js")));
        let record = EXECUTOR.run(&step, &scenario_args(&peer, name), &options).await;
        assert_eq!(result(&record).to_string(), expected(name).to_string());
        assert_eq!(warnings(&record), [""; 0]);
    }
}

#[test]
#[ignore = "needs Node"]
fn node_gives_the_same_answers() {
    let peer = Peer::start();
    let scratch = folder(&[("ca.pem", &peer.certificate)]);
    for name in ["plain", "secure"] {
        let mut node = Command::new(std::env::var_os("STEPBOX_TEST_NODE").unwrap());
        node.arg(repository("tests/native/driver.mjs")).arg(repository(&format!("tests/js_sockets/{name}.js")));
        node.arg(scenario_args(&peer, name)).env("NODE_EXTRA_CA_CERTS", scratch.path().join("ca.pem"));
        let output = Output::of(&mut node, b"");
        let outcome = output.stdout.rsplit_once('\0').unwrap_or_else(|| panic!("{output:?}")).1;
        assert_eq!(outcome, json!({"result": expected(name)}).to_string());
    }
}

#[tokio::test]
async fn what_was_written_is_sent_however_the_step_ends() {
    let peer = Peer::start();
    let connected = "const socket = net.connect(peer); await once(socket, 'connect');";
    let write = "socket.write('keep\\n'); socket.write('a'); socket.write('b'.repeat(size));";
    for (open, size, ending) in [
        (connected, 1, ""),
        (connected, 1, "socket.destroy();"),
        (connected, 1, "socket.write(Buffer.alloc(1 << 20)); socket.destroy();"),
        (connected, 1, "throw new Error('late');"),
        (connected, 1, "process.exit(1);"),
        (connected, 3_000_000, "socket.end();"),
        ("const socket = net.connect(peer);", 1, ""),
        ("const socket = tls.connect(peer);", 300_000, ""),
    ] {
        let code = with_peer(&peer, &format!("const size = {size}; {open} {write} {ending}"));
        let record = js(&code, &peer.options()).await;
        assert_eq!(record.error.is_some(), ending.contains("throw") || ending.contains("exit"), "{:?}", record.error);
        assert_eq!(warnings(&record), [""; 0]);
        assert!(peer.kept() == format!("a{}", "b".repeat(size)), "{code}");
    }
    let code = with_peer(&peer, &format!("const size = 1; {connected} {write} process.exit(0);"));
    result(&snippet(Language::JavaScript, &code, "{}", &peer.options()).await);
    assert_eq!(peer.kept(), "ab");
}

#[tokio::test]
async fn none_of_a_steps_code_runs_while_its_last_bytes_are_sent() {
    let peer = Peer::start();
    let code = "const socket = net.connect(peer, () => console.log('connected'));
                socket.write('keep\\nlast', () => console.log('written')); setImmediate(() => console.log('timer'));";
    let record = js(&with_peer(&peer, code), &peer.options()).await;
    assert_eq!((result(&record), record.logs.as_str(), peer.kept().as_str()), (Value::Null, "", "last"));
}

#[tokio::test]
async fn what_cannot_be_sent_at_the_end_is_warned_of() {
    let peer = Peer::start();
    let refused = format!("net.connect({}, peer.host).on('error', () => {{}}).write('lost');", peer.closed_port());
    let unpinned = "tls.connect({ ...peer, checkServerIdentity: () => new Error('not pinned') }).write('lost');";
    let stalled = "const socket = net.connect(peer); socket.write('stall\\n'); socket.write(Buffer.alloc(24 << 20));";
    for (code, reason) in [(refused.as_str(), "ECONNREFUSED"), (unpinned, "not pinned"), (stalled, "it took none")] {
        let record = js(&with_peer(&peer, code), &peer.options()).await;
        result(&record);
        assert!(
            matches!(warnings(&record)[..], [text] if text.contains("were not sent") && text.contains(reason)),
            "{:?}",
            record.warnings
        );
    }
}

#[tokio::test]
async fn a_refusal_keeps_its_kind_and_its_fix() {
    let peer = Peer::start();
    let code = with_peer(&peer, "await once(tls.connect(peer), 'secureConnect');");
    let record = js(&code, &RunOptions::default()).await;
    assert!(failure(&record, ErrorKind::Denied, "connect EACCES 127.0.0.1").fix.is_some(), "{record:?}");

    let mut distrustful = peer.options();
    distrustful.extra_certificates = None;
    let record = js(&code, &distrustful).await;
    assert!(failure(&record, ErrorKind::Exception, "certificate").fix.is_some(), "{record:?}");
}

#[tokio::test]
async fn verification_stays_on_and_the_step_is_told() {
    let peer = Peer::start();
    let mut options = peer.options();
    options.extra_certificates = None;
    for (setting, warning) in [
        ("rejectUnauthorized: false".to_owned(), "turned TLS verification off"),
        (format!("secureContext: tls.createSecureContext({{ ca: {} }})", json!(peer.certificate)), "own certificate"),
    ] {
        let code = format!("return (await once(tls.connect({{ ...peer, {setting} }}), 'error'))[0].code;");
        let record = js(&with_peer(&peer, &code), &options).await;
        assert_eq!(result(&record), "UNABLE_TO_VERIFY_LEAF_SIGNATURE");
        assert!(matches!(warnings(&record)[..], [text] if text.contains(warning)), "{:?}", record.warnings);
    }
}

#[tokio::test]
async fn what_a_step_cannot_have_is_named() {
    let peer = Peer::start();
    for (code, name) in [
        ("net.createServer()", "node:net.createServer"),
        ("tls.createServer()", "node:tls.createServer"),
        ("net.connect('/tmp/socket')", "a Unix socket"),
        ("net.connect({ ...peer, localPort: 1 })", "localPort"),
        ("tls.connect({ ...peer, cert: 'a', key: 'b' })", "client certificate"),
        ("await import('node:dgram')", "node:dgram"),
        ("await (await import('dns/promises')).resolveMx('db')", "node:dns.resolveMx"),
        ("new WebSocket(`ws://${peer.host}:${peer.port}`)", "WebSocket"),
    ] {
        let record = js(&with_peer(&peer, code), &peer.options()).await;
        failure(&record, ErrorKind::Unsupported, name);
        assert!(record.calls.is_empty(), "{code}");
    }
}

#[tokio::test]
async fn a_lookup_hands_the_name_back() {
    let code = "const dns = await import('node:dns');
        return [await new Promise((done) => dns.lookup('db', (...all) => done(all))),
                await dns.promises.lookup('::1', { all: true })];";
    let record = js(code, &RunOptions::default()).await;
    assert_eq!(result(&record), json!([[null, "db", 4], [{"address": "::1", "family": 6}]]));
    assert!(record.calls.is_empty());
}

#[tokio::test]
async fn closed_sockets_make_room_for_more() {
    let peer = Peer::start();
    let code = "const open = Array.from({ length: 64 }, () => net.connect(peer));
        await Promise.all(open.map((socket) => once(socket, 'connect')));
        const [{ code }] = await once(net.connect(peer), 'error');
        await once(open[0].destroy(), 'close');
        return [code, `${await net.connect(peer).end('echo\\nroom').toArray()}`];";
    assert_eq!(result(&js(&with_peer(&peer, code), &peer.options()).await), json!(["EMFILE", "room"]));
}

#[tokio::test]
async fn an_open_socket_keeps_a_snippet_running_unless_it_is_unreferenced() {
    let peer = Peer::start();
    let mut options = peer.options();
    let run =
        async |code, options: &RunOptions| snippet(Language::JavaScript, &with_peer(&peer, code), "{}", options).await;
    let printing = "net.connect(peer).on('data', (chunk) => console.log(`${chunk}`)).write('greet\\n'); 1";
    assert_eq!(run(printing, &options).await.logs, "hello\n");
    assert_eq!(result(&run("net.connect(peer).unref().write('echo\\n'); 2", &options).await), 2);
    let with_main = "async function main() { await once(net.connect(peer), 'connect'); return 3; }";
    assert_eq!(result(&run(with_main, &options).await), 3);
    failure(&run("net.connect(peer).write('reset\\nunread')", &options).await, ErrorKind::Exception, "ECONNRESET");

    options.limits.set("timeout", "3s").unwrap();
    let record = run("net.connect(peer); 4", &options).await;
    let stack = failure(&record, ErrorKind::Timeout, "").stack.clone().unwrap_or_default();
    assert!(stack.contains("open sockets: 1"), "{record:?}");
}

#[tokio::test]
async fn a_socket_of_an_earlier_turn_fails_when_it_is_used() {
    let (peer, session) = (Peer::start(), session(Language::JavaScript));
    let options = peer.options();
    let turn = async |code: &str| session.run(code, "{}", &options).await;
    let open = "const old = net.connect(peer).unref().setTimeout(1); old.write('keep\\nfirst'); 1";
    assert_eq!(result(&turn(&with_peer(&peer, open)).await), 1);
    assert_eq!(peer.kept(), "first");
    assert_eq!(result(&turn("`${await net.connect(peer).end('echo\\nnew').toArray()}`").await), "new");
    failure(&turn("old.write('second'); await once(old, 'close')").await, ErrorKind::Exception, "run or turn");
    assert_eq!(result(&turn("old.destroyed").await), true);
}

#[test]
fn a_replay_answers_sockets_from_the_recording() {
    let peer = Peer::start();
    let code = "const race = [];
        const ask = async (open, text) => race.push(`${await open(peer).end(`echo\\n${text}`).toArray()}`);
        await Promise.all([ask(net.connect, Math.random()), ask(tls.connect, 'b'), ask(net.connect, 'c')]);
        await once(net.connect(peer), 'connect');
        net.connect(peer).write('keep\\nonce');
        return race;";
    let source = format!("export async function main() {{ {} }}", with_peer(&peer, code));
    let root = folder(&[("race.js", &source), ("ca.pem", &peer.certificate)]);
    let grants = format!("--allow-tcp 127.0.0.1:{0} --allow-private 127.0.0.1:{0} --ca-file ca.pem", peer.port);
    let run = command(&root, &format!("run race.js {grants} --record --json")).json(0);
    assert_eq!(peer.kept(), "once");
    let replay = command(&root, "runs replay last --json").json(0);
    assert_eq!((&replay["result"], &replay["differences"]), (&run["result"], &json!([])));
    assert_eq!(column(&replay["calls"], "mode"), json!(vec!["replayed"; 5]));
}

#[tokio::test]
async fn a_packages_own_stand_ins_come_before_our_modules() {
    let packages = folder(&[
        ("node_modules/web/package.json", r#"{"browser": {"stream": "./own.js", "net": false}}"#),
        ("node_modules/web/own.js", "exports.Readable = 'own';"),
        ("node_modules/web/index.js", "module.exports = [require('stream').Readable, typeof require('net').connect];"),
        ("node_modules/plain/index.js", "module.exports = [typeof require('tls').connect, require('tls/')];"),
        ("node_modules/tls/index.js", "module.exports = 'placeholder';"),
    ]);
    let source = "import web from 'web'; import plain from 'plain'; export const main = () => [web, plain];";
    let workspace = Workspace::empty().with_packages([packages.path().to_owned()]);
    let step = workspace.outside_step(Language::JavaScript, "step.js", source).unwrap();
    let record = EXECUTOR.run(&step, "{}", &RunOptions::default()).await;
    assert_eq!(result(&record), json!([["own", "undefined"], ["function", "placeholder"]]));
}

pub(crate) async fn run_with_packages(source: &str, args: Value, mut options: RunOptions) -> Record {
    let packages = PathBuf::from(std::env::var_os("STEPBOX_TEST_PACKAGES").unwrap());
    let workspace = Workspace::empty().with_packages([packages.join("node_modules")]);
    let step = workspace.outside_step(Language::JavaScript, "step.js", source).unwrap();
    options.limits.set("timeout", "120s").unwrap();
    EXECUTOR.prepare(&step, &options).await.unwrap().run(&args.to_string(), &options).await
}

#[tokio::test]
#[ignore = "needs real packages and PostgreSQL"]
async fn pg_and_postgres_run_unchanged() {
    let server = Postgres::start();
    for (driver, tls) in [("pg", false), ("pg", true), ("postgres", false), ("postgres", true)] {
        let args = json!({"port": server.port, "password": PASSWORD, "tls": tls});
        let record = run_with_packages(&script(&format!("{driver}.js")), args, server.options()).await;
        assert_eq!((result(&record), warnings(&record)), (expected(driver), vec![]), "{driver}, TLS: {tls}");
    }
}

#[tokio::test]
#[ignore = "needs real packages"]
async fn the_drivers_are_in_the_image() {
    let source = "import pg from 'npm:pg'; import postgres from 'npm:postgres@4';
        export const main = () => [typeof pg.Pool, typeof postgres];";
    let record = run_with_packages(source, json!({}), RunOptions::default()).await;
    assert_eq!(result(&record), json!(["function", "function"]));
    assert!(record.usage.fuel < 1_000_000, "{:?}", record.usage);
}

#[tokio::test]
#[ignore = "needs real packages, MySQL and Redis"]
async fn mysql2_and_ioredis_run_unchanged() {
    let (mysql, redis) = (MySql::start(), Redis::start());
    // Only a first login without TLS encrypts the password with RSA.
    for tls in [false, true] {
        let args = json!({"port": mysql.port, "password": PASSWORD, "tls": tls});
        assert_eq!(result(&run_with_packages(&script("mysql2.js"), args, mysql.options()).await), expected("mysql2"));
    }
    let args = json!({"port": redis.port, "password": PASSWORD});
    assert_eq!(result(&run_with_packages(&script("ioredis.js"), args, redis.options()).await), expected("ioredis"));
}
