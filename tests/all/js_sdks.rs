//! Widely used JavaScript clients, unchanged, against loopback servers. The steps are in `tests/sdks`.

use serde_json::{Value, json};
use stepbox::RunOptions;

use crate::js_sockets::run_with_packages;
use crate::support::{Model, PASSWORD, S3Server, Server, Turn, WIRES, repository, result};

async fn run(name: &str, args: Value, authority: &str) -> Value {
    let source = std::fs::read_to_string(repository(&format!("tests/sdks/{name}.js"))).unwrap();
    let mut options = RunOptions::default();
    options.grants.network.allow_private(authority).unwrap();
    result(&run_with_packages(&source, args, options).await)
}

#[tokio::test]
#[ignore = "needs real packages"]
async fn supabase_queries_stores_and_signs_in() {
    let server = Server::start();
    let seen = run("supabase", json!({"base": server.base}), &server.authority).await;
    assert_eq!(seen["inserted"], json!(["/rest/v1/notes?select=id", r#"{"body":"é"}"#, "anon-key"]));
    assert_eq!(seen["invoked"], json!(["/functions/v1/greet", r#"{"name":"x"}"#]));
    assert_eq!(seen["downloaded"], "/storage/v1/object/files/a.txt");
    assert!(seen["realtime"].as_str().unwrap().contains("WebSocket is not available"), "{seen}");
    let [.., upload, sign_in] = &server.requests()[..] else { panic!("too few requests") };
    assert!(upload["body"].as_str().unwrap().contains("\r\n\r\nuploaded\r\n"), "{upload}");
    assert_eq!(sign_in["path"], "/auth/v1/token?grant_type=password");
}

#[tokio::test]
#[ignore = "needs real packages"]
async fn a_google_service_account_appends_to_a_sheet() {
    let server = Server::start();
    let sent = ["/v4/spreadsheets/book/values/A1:append?valueInputOption=RAW", r#"{"values":[["é",1]]}"#];
    let seen = run("sheets", json!({"base": server.base}), &server.authority).await;
    assert_eq!(seen, json!({"sent": sent, "issuer": "robot@example.com", "isSigned": true}));
}

#[tokio::test]
#[ignore = "needs real packages"]
async fn openai_streams_retries_and_runs_tools() {
    for wire in [WIRES[0], WIRES[1]] {
        let script = vec![
            Turn::error(503, "busy"),
            Turn::says("Grüß dich"),
            Turn::calls(&[("add", r#"{"a": 2, "b": 3}"#)]),
            Turn::says("five"),
            Turn::error(401, "wrong key"),
        ];
        let model = Model::start(wire, script);
        let args = json!({"base": format!("http://{}/v1", model.authority), "stream": wire.streams});
        let seen = run("openai", args, &model.authority).await;
        assert_eq!(seen, json!({"said": "Grüß dich", "withTools": "five", "refused": [true, "401 wrong key"]}));
        assert_eq!(model.results(3), [("call_0".to_owned(), "5".to_owned())]);
    }
}

#[tokio::test]
#[ignore = "needs real packages and SeaweedFS"]
async fn the_aws_client_uses_a_real_bucket() {
    let server = S3Server::start();
    let args = json!({"endpoint": format!("http://{}", server.authority), "secret": PASSWORD});
    let expected = json!({
        "got": ["é,1", "text/csv", {"owner": "ops"}], "asStored": "squeezed", "listed": [["reports/März 1%.txt", 4]],
        "presigned": "é,1", "deleted": 1, "missing": "NoSuchKey",
    });
    assert_eq!(run("s3", args, &server.authority).await, expected);
}
