//! Keeps the arguments of tool calls as text. The protocol library would make a tree of them, which for
//! `[0,0,…]` takes over a hundred times their size, and rounds large integers.

use std::io;

use rmcp::model::JsonObject;
use serde::Deserialize;
use serde_json::Value;
use serde_json::value::RawValue;
use stepbox_policy::json::quoted;
use tokio::io::{AsyncBufReadExt, AsyncRead, AsyncReadExt, AsyncWriteExt, BufReader, DuplexStream};

/// A line of 16 MiB fits also when its arguments have doubled by being quoted.
pub(crate) const MAX_LINE_BYTES: usize = 33 << 20;
const BUFFER_BYTES: usize = 64 << 10;
const TEXT_KEY: &str = "json";

#[derive(Deserialize)]
struct Request<'a> {
    method: String,
    #[serde(borrow)]
    params: Parameters<'a>,
}

#[derive(Deserialize)]
struct Parameters<'a> {
    #[serde(borrow)]
    arguments: &'a RawValue,
}

/// `line` with `{"json": TEXT}` in the place of its arguments, if it is a tool call that has an object of them.
fn rewritten(line: &[u8]) -> Option<String> {
    let line = str::from_utf8(line).ok()?;
    let request: Request<'_> = serde_json::from_str(line.trim_start_matches('\u{feff}')).ok()?;
    let arguments =
        Some(request.params.arguments.get()).filter(|text| request.method == "tools/call" && text.starts_with('{'))?;
    let start = arguments.as_ptr().addr() - line.as_ptr().addr();
    Some([&line[..start], "{\"", TEXT_KEY, "\":", &quoted(arguments), "}", &line[start + arguments.len()..]].concat())
}

async fn pass_on(input: impl AsyncRead + Unpin, mut output: DuplexStream) -> io::Result<()> {
    let mut input = BufReader::with_capacity(BUFFER_BYTES, input);
    loop {
        // A longer line goes on in pieces, and the library refuses it.
        let mut line = Vec::new();
        if (&mut input).take(MAX_LINE_BYTES as u64 + 1).read_until(b'\n', &mut line).await? == 0 {
            return Ok(());
        }
        let line = rewritten(&line).map_or(line, String::into_bytes);
        output.write_all(&line).await?;
    }
}

/// `input`, rewritten line by line. An error in reading it ends it.
pub(crate) fn with_arguments_as_text(input: impl AsyncRead + Unpin + Send + 'static) -> DuplexStream {
    let (reader, writer) = tokio::io::duplex(BUFFER_BYTES);
    tokio::spawn(pass_on(input, writer));
    reader
}

pub(crate) fn text_in(arguments: &JsonObject) -> Option<&str> {
    arguments.get(TEXT_KEY)?.as_str()
}

/// The arguments of a call that has come through [`with_arguments_as_text`], as a JSON object.
pub(crate) fn text_of(arguments: Option<JsonObject>) -> String {
    match arguments.map(|mut arguments| (arguments.remove(TEXT_KEY), arguments)) {
        Some((Some(Value::String(text)), _)) if serde_json::from_str::<&RawValue>(&text).is_ok() => text,
        Some((_, others)) => Value::from(others).to_string(),
        None => "{}".to_owned(),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_the_arguments_of_a_tool_call_become_text() {
        let call = r#"{"id":1,"method":"tools/call","params":{"arguments": {"n":[1e400,"é\n"]},"name":"a"}}"#;
        let mut line: Value = serde_json::from_str(&rewritten(call.as_bytes()).unwrap()).unwrap();
        assert_eq!(line["params"]["name"], "a");
        assert_eq!(text_of(serde_json::from_value(line["params"]["arguments"].take()).ok()), r#"{"n":[1e400,"é\n"]}"#);
        assert_eq!(rewritten(call.replace("tools/call", "prompts/get").as_bytes()), None);
    }
}
