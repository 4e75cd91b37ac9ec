//! What a model is told of its sandbox.

use serde_json::{Value, json};
use stepbox::{Access, CodeTool, ErrorKind, Mount, Record, RunOptions, Service, Tool, ToolSpec, Workspace};

use crate::support::{EXECUTOR, Sent, failure, folder, result, with_limits};

async fn description(options: &RunOptions) -> String {
    CodeTool::default().spec(Service::new(&EXECUTOR, options)).await.description
}

async fn call(tool: &CodeTool, options: &RunOptions, arguments: Value) -> Record {
    tool.call(Service::new(&EXECUTOR, options), &arguments.to_string()).await
}

#[tokio::test]
async fn the_description_and_the_errors_come_from_the_configuration() {
    let root = folder(&[("site/rates.py", ""), ("npm/node_modules/@a/b/package.json", "{}")]);
    let mut options = with_limits(&[("timeout", "300ms")]);
    options.workspace =
        Some(Workspace::empty().with_packages(["site", "npm/node_modules"].map(|it| root.path().join(it))));
    options.grants.network.allow("api.example.com").unwrap();
    options.grants.mounts.push(Mount::new(root.path(), "/data", Access::ReadOnly).unwrap());
    options.grants.env.insert("REGION".to_owned(), "hidden-value".to_owned());
    options.tools = Sent::options().1.tools;
    let text = description(&options).await;
    for words in [
        "Python: rates.",
        "JavaScript: @a/b.",
        "api.example.com",
        "/data (read-only)",
        "300ms",
        "REGION",
        "send(text?: string) -> any\n  Sends it.",
    ] {
        assert!(text.contains(words), "{words}: {text}");
    }
    assert!(!text.contains("hidden-value") && !text.contains(root.path().to_str().unwrap()));

    let tool = CodeTool::default();
    for (code, words) in [
        ("import pandas", "only these packages beyond the standard library: rates"),
        ("await tools.send(text='a')\nwhile True: pass", "while True: pass"),
        ("await tools.send(text='a')\n1 / 0", "<calls>\ntool send {\"text\": \"a\"}: ok"),
    ] {
        let text = call(&tool, &options, json!({"language": "python", "code": code})).await.to_model_text();
        assert!(text.contains(words) && !text.contains("--") && !text.contains("stepbox install"), "{text}");
    }
}

#[tokio::test]
async fn a_hundred_tools_stay_short_and_can_be_looked_up() {
    let mut options = RunOptions::default();
    let schema = json!({"properties": {"id": {"type": "integer", "description": "Which one."}}, "required": ["id"]});
    for number in 0..100 {
        let about = format!("Reads the record of kind{number}. {}", "It says more. ".repeat(20));
        let tool = Tool::new(&format!("read_{number}"), &about, schema.clone(), async |args| Ok::<_, String>(args));
        options.tools.insert(tool.unwrap().returning(json!({"type": "array", "items": {"type": "string"}})));
    }
    let text = description(&options).await;
    assert!(text.len() < 3000 && text.contains("read_99") && text.contains("tools._find"), "{text}");
    for language in ["python", "javascript"] {
        let record =
            call(&CodeTool::default(), &options, json!({"language": language, "code": "tools._find('kind42')"})).await;
        let found = result(&record).as_str().unwrap().to_owned();
        assert!(found.starts_with("read_42(id: integer) -> string[]") && found.ends_with("id: Which one."), "{found}");
    }
}

#[tokio::test]
async fn calls_are_read_as_models_and_clients_send_them() {
    let (tool, options) = (CodeTool::default(), RunOptions::default());
    let files = json!({"a.txt": "é", "b.bin": {"base64": "AP8\n"}});
    let first = json!({"language": "js", "code": "const n = m", "args": "{\"m\": 1}", "files": files, "session": "s", "toolCallId": "1"});
    let record = call(&tool, &options, first).await;
    assert!(result(&record).is_null() && record.warnings[0].message.contains("`toolCallId`"));
    let read =
        "const fs = require('fs'); [n as number, fs.readFileSync('a.txt', 'utf8'), [...fs.readFileSync('b.bin')]]";
    let record = call(&tool, &options, json!({"language": "typescript", "code": read, "session": "s"})).await;
    assert_eq!(result(&record), json!([1, "é", [0, 255]]));
    for (arguments, words) in [
        (json!({"language": "python", "code": "1", "session": "s"}), "use another name"),
        (json!({"code": "1", "sesion": "s"}), "did you mean `session`"),
        (json!({"code": "1", "files": {"../a": ""}}), "inside the working folder"),
        (json!({"code": "1", "files": {"a": {"base64": "?"}}}), "not valid base64"),
        (json!({"code": "1", "files": {"a": 5}}), "must be text"),
        (json!({"language": "ruby", "code": "1"}), "`language` is"),
        (json!([]), "a JSON object"),
    ] {
        failure(&call(&tool, &options, arguments).await, ErrorKind::BadArgs, words);
    }
    tool.end_session("s").unwrap();
    assert!(tool.end_session("s").unwrap_err().message.contains("there are none"));
    assert_eq!(
        result(&call(&tool, &options, json!({"language": "js", "code": "typeof n", "session": "s"})).await),
        json!("undefined")
    );
}

#[tokio::test]
async fn a_first_call_in_the_wrong_language_does_not_fix_the_sessions() {
    let (tool, options, code) = (CodeTool::default(), RunOptions::default(), "const a = 1; a");
    let record = call(&tool, &options, json!({"code": code, "session": "s"})).await;
    assert!(record.warnings[0].message.contains("`language` was left out"), "{:?}", record.warnings);
    assert_eq!(
        result(&call(&tool, &options, json!({"code": code, "session": "s", "language": "javascript"})).await),
        1
    );
}

#[test]
fn a_list_that_a_model_sends_as_text_is_parsed() {
    let spec = ToolSpec::new("a", "", &json!({"properties": {"rows": {"type": "array"}, "note": {"type": "string"}}}));
    assert_eq!(spec.arguments(r#"{"rows": "[1, 2]", "note": "[3]"}"#).unwrap(), r#"{"rows":[1, 2],"note":"[3]"}"#);
}
