//! The allowlist, against loopback servers that the tests start.

use std::time::Duration;

use serde_json::json;
use stepbox::ErrorKind::{Denied, Exception, Timeout};
use stepbox::{Record, RunOptions, Status};

use crate::support::{Server, failure, js, python, result};

async fn get(url: &str, options: &RunOptions) -> Record {
    js(&format!("return (await fetch('{url}')).text();"), options).await
}

#[tokio::test]
async fn loopback_stays_closed_under_a_wildcard_and_the_refusal_can_be_caught() {
    let (server, mut options) = (Server::start(), RunOptions::default());
    options.grants.network.allow("*").unwrap();
    let fix = format!("--allow-private {}", server.authority);
    failure(&get(&server.base, &options).await, Denied, &fix);
    failure(
        &python(&format!("import urllib.request\nurllib.request.urlopen('{}')", server.base), &options).await,
        Denied,
        &fix,
    );

    let caught = js(&format!("return fetch('{}').catch(() => 'caught');", server.base), &options).await;
    assert_eq!((result(&caught), caught.calls[0].error.as_ref().unwrap().kind), (json!("caught"), Denied));
    assert_eq!(server.connections(), 0);
}

#[tokio::test]
async fn a_call_appears_in_the_record() {
    let server = Server::start();
    let record = get(&format!("{}/bytes/3", server.base), &server.allowed()).await;
    let [call] = &record.calls[..] else { panic!("{record:?}") };
    assert_eq!((result(&record), call.kind.as_str(), call.status), (json!("xxx"), "http", Status::Ok));
    assert_eq!(
        (call.name.clone(), call.result.get()),
        (format!("{}/bytes/3", server.base), r#"{"status":200,"body_bytes":3}"#)
    );
}

#[tokio::test]
async fn each_redirect_is_checked_and_credentials_stay_with_their_origin() {
    let (first, second) = (Server::start(), Server::start());
    let body = format!(
        "await fetch('{}/redirect?to={}/echo', {{ headers: {{ authorization: 'a', 'x-api-key': 'b', 'x-trace': 'c' }} }});",
        first.base, second.base
    );
    let mut options = first.allowed();
    failure(&js(&body, &options).await, Denied, &second.authority);
    assert_eq!(second.connections(), 0);

    options.grants.network.allow_private(&second.authority).unwrap();
    result(&js(&body, &options).await);
    let headers = &second.requests()[0]["headers"];
    assert_eq!(["authorization", "x-api-key", "x-trace"].map(|name| headers[name].as_str()), [None, None, Some("c")]);
    failure(&get(&format!("{}/redirect", first.base), &options).await, Exception, "20 redirects");
}

#[tokio::test]
async fn bodies_are_capped_after_decompression_and_calls_have_budgets() {
    let server = Server::start();
    let limited = |name, value| {
        let mut options = server.allowed();
        options.limits.set(name, value).unwrap();
        options
    };
    failure(&get(&format!("{}/gzip/2000000", server.base), &limited("max_body", "1MiB")).await, Denied, "--max-body");
    let again = format!("for (;;) await fetch('{}/bytes/1000');", server.base);
    failure(&js(&again, &limited("max_traffic", "5KiB")).await, Denied, "--max-traffic");
    let before = server.connections();
    failure(&js(&again, &limited("max_calls", "3")).await, Denied, "--max-calls");
    assert_eq!(server.connections() - before, 3);
}

#[tokio::test]
async fn a_timeout_closes_the_connection() {
    let server = Server::start();
    let mut options = server.allowed();
    options.limits.timeout = Duration::from_millis(500);
    failure(&get(&format!("{}/slow", server.base), &options).await, Timeout, "500ms");
    tokio::time::timeout(Duration::from_secs(60), server.all_closed()).await.unwrap();
}

#[tokio::test]
async fn tls_needs_a_trusted_certificate_and_never_steps_down() {
    let (secure, plain) = (Server::start_tls(), Server::start());
    let mut options = secure.allowed();
    options.grants.network.allow_private(&plain.authority).unwrap();
    failure(&get(&format!("{}/gzip", secure.base), &options).await, Exception, "--ca-file");

    options.extra_certificates = Some(secure.certificate.as_str().into());
    assert_eq!(result(&get(&format!("{}/gzip", secure.base), &options).await), "squeezed");
    failure(&get(&format!("{}/redirect?to={}", secure.base, plain.base), &options).await, Denied, "from https");
    assert_eq!(plain.connections(), 0);
}

#[test]
fn proxy_variables_of_the_host_are_ignored() {
    let (server, proxy) = (Server::start(), Server::start());
    let root = crate::support::folder(&[("get.js", "export const main = async (url) => (await fetch(url)).status;")]);
    let mut command = crate::support::Output::command(&root);
    command.envs(["HTTP_PROXY", "http_proxy", "ALL_PROXY"].map(|name| (name, &proxy.base)));
    command.args(["run", "get.js", "-a", &format!("url={}", server.base), "--allow-private", &server.authority]);
    assert_eq!((crate::support::Output::of(&mut command, b"").json(0), proxy.connections()), (json!(200), 0));
}

#[tokio::test]
async fn a_step_sets_no_header_of_the_connection_and_opens_no_tunnel() {
    let server = Server::start();
    let request = |method: &str, headers: &str| {
        format!(
            "from urllib.request import Request, urlopen\nurlopen(Request('{}/echo', b'ab', {headers}, method='{method}'))",
            server.base
        )
    };
    let headers = "{'Host': 'other.example', 'Content-Length': '1', 'Upgrade': 'h2c'}";
    result(&python(&request("POST", headers), &server.allowed()).await);
    let seen = &server.requests()[0];
    assert_eq!(
        json!([seen["headers"]["host"], seen["headers"]["upgrade"], seen["body"]]),
        json!([server.authority, null, "ab"])
    );
    failure(&python(&request("CONNECT", "{}"), &server.allowed()).await, Exception, "cannot be used");
    assert_eq!(server.connections(), 1);
}
