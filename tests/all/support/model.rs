//! A loopback server that plays a model from a script, in the wire format that a request's path asks for.

use std::collections::{BTreeMap, VecDeque};
use std::io::{self, BufRead, BufReader, Read, Write};
use std::net::{TcpListener, TcpStream};
use std::sync::{Arc, Mutex};

use serde_json::{Value, json};

/// Prime, so that chunks end inside lines and inside characters.
const CHUNK_BYTES: usize = 7;

#[derive(Clone, Copy, Debug)]
pub(crate) struct Wire {
    pub(crate) kind: &'static str,
    pub(crate) streams: bool,
}

pub(crate) const WIRES: [Wire; 6] = [
    Wire { kind: "customai", streams: false },
    Wire { kind: "customai", streams: true },
    Wire { kind: "anthropic", streams: false },
    Wire { kind: "anthropic", streams: true },
    Wire { kind: "openai", streams: false },
    Wire { kind: "openai", streams: true },
];

/// One reply. Each answer costs 10 tokens of input and 3 of output.
#[derive(Clone, Default)]
pub(crate) struct Turn {
    pub(crate) thinking: &'static str,
    pub(crate) text: &'static str,
    /// The name and the text of the arguments. The id of the call at position N is `call_N`.
    pub(crate) calls: Vec<(&'static str, &'static str)>,
    /// It stops at the limit on tokens.
    pub(crate) is_cut_off: bool,
    /// Another reason to stop.
    pub(crate) stop: Option<&'static str>,
    /// More lines for the response's head.
    pub(crate) headers: &'static str,
    /// A stream ends before it says why the model stopped.
    pub(crate) breaks_off: bool,
    /// A status and a body, in place of all of the above.
    pub(crate) raw: Option<(u16, String)>,
}

pub(crate) struct Model {
    pub(crate) authority: String,
    /// One for each connection, as `{path, headers, body}`.
    requests: Arc<Mutex<Vec<Value>>>,
}

impl Model {
    pub(crate) fn start(wire: Wire, script: Vec<Turn>) -> Self {
        let listener = TcpListener::bind("127.0.0.1:0").unwrap();
        let model = Self { authority: listener.local_addr().unwrap().to_string(), requests: Arc::default() };
        let (requests, mut script) = (model.requests.clone(), VecDeque::from(script));
        std::thread::spawn(move || {
            for mut stream in listener.incoming().flatten() {
                let request = read_request(&stream).unwrap_or_default();
                let path = text(&request["path"]);
                let turn = match objection(wire, &path, &request["body"]) {
                    Some(why) => Turn::error(400, why),
                    None => script.pop_front().unwrap_or_else(|| Turn::error(400, "the script has ended")),
                };
                requests.lock().unwrap().push(request);
                let _ = respond(&mut stream, wire, &path, &turn);
            }
        });
        model
    }

    pub(crate) fn requests(&self) -> Vec<Value> {
        self.requests.lock().unwrap().clone()
    }

    #[track_caller]
    pub(crate) fn body(&self, number: usize) -> Value {
        self.requests()[number]["body"].clone()
    }

    /// The id and text of each tool result in a request.
    #[track_caller]
    pub(crate) fn results(&self, number: usize) -> Vec<(String, String)> {
        results_in(messages_in(&self.body(number)))
    }
}

fn list(value: &Value) -> &[Value] {
    value.as_array().map(Vec::as_slice).unwrap_or_default()
}

fn text(value: &Value) -> String {
    value.as_str().unwrap_or_default().to_owned()
}

fn messages_in(body: &Value) -> &[Value] {
    list(body.get("messages").unwrap_or(&body["input"]))
}

fn results_in(messages: &[Value]) -> Vec<(String, String)> {
    let parts = messages.iter().flat_map(|message| std::iter::once(message).chain(list(&message["content"])));
    let result = |part: &Value| match part.get("output") {
        Some(output) => Some((text(&part["call_id"]), text(output))),
        None => Some((text(part.get("tool_call_id").or(part.get("tool_use_id"))?), text(&part["content"]))),
    };
    parts.filter_map(result).collect()
}

/// Some of what the providers refuse.
fn objection(wire: Wire, path: &str, body: &Value) -> Option<&'static str> {
    let messages = messages_in(body);
    let blocks: Vec<_> = messages.iter().flat_map(|message| list(&message["content"])).collect();
    let uses = blocks.iter().copied().filter(|block| block["type"] == "tool_use");
    let calls = messages.iter().flat_map(|message| list(&message["tool_calls"])).chain(uses.clone());
    let items = messages.iter().filter(|item| item["type"] == "function_call").map(|item| text(&item["call_id"]));
    let called: Vec<_> = calls.map(|call| text(&call["id"])).chain(items).collect();
    let answered: Vec<_> = results_in(messages).into_iter().map(|(id, _)| id).collect();
    let has_roles = |roles: &[&str]| messages.iter().all(|message| roles.contains(&text(&message["role"]).as_str()));
    let mut rules = vec![
        (body["model"].is_string() && !messages.is_empty(), "a model and messages are required"),
        ((body["stream"] == true) == wire.streams, "`stream` is not what the flow asked for"),
        (called == answered, "each tool call needs a result"),
        (messages.iter().all(|message| message.get("is_error").or(message.get("blocks")).is_none()), "unknown field"),
    ];
    if path.ends_with("/responses") {
        rules.extend([
            (has_roles(&["user", "assistant", ""]), "unknown role"),
            (list(&body["tools"]).iter().all(|tool| tool["name"].is_string()), "a tool needs a `name`"),
            (body["messages"].is_null() && body["stream_options"].is_null(), "unknown parameter"),
        ]);
    } else if path.ends_with("/messages") {
        rules.extend([
            (body["max_tokens"].is_u64(), "`max_tokens` is required"),
            (has_roles(&["user", "assistant"]), "unknown role"),
            (blocks.iter().all(|block| block["text"] != ""), "text blocks must not be empty"),
            (uses.clone().all(|block| block["input"].is_object()), "`input` must be an object"),
        ]);
    } else {
        rules.extend([
            (has_roles(&["system", "user", "assistant", "tool"]), "unknown role"),
            (body["tools"] != json!([]), "`tools` must not be empty"),
            (wire.streams || body["stream_options"].is_null(), "`stream_options` needs `stream`"),
        ]);
    }
    rules.into_iter().find(|(holds, _)| !holds).map(|(_, why)| why)
}

fn read_request(stream: &TcpStream) -> Option<Value> {
    let mut reader = BufReader::new(stream);
    let head: Vec<String> = (&mut reader).lines().map_while(Result::ok).take_while(|line| !line.is_empty()).collect();
    let path = head.first()?.split(' ').nth(1)?;
    let headers: BTreeMap<String, &str> = head
        .iter()
        .filter_map(|line| line.split_once(": "))
        .map(|(name, value)| (name.to_lowercase(), value))
        .collect();
    let mut body = vec![0; headers.get("content-length")?.parse::<usize>().ok()?];
    reader.read_exact(&mut body).ok()?;
    let body: Value = serde_json::from_slice(&body).ok()?;
    Some(json!({"path": path, "headers": headers, "body": body}))
}

fn respond(stream: &mut TcpStream, wire: Wire, path: &str, turn: &Turn) -> io::Result<()> {
    let (status, body) = turn.raw.clone().unwrap_or_else(|| (200, turn.body(wire, path)));
    let kind = if wire.streams && status == 200 { "text/event-stream" } else { "application/json" };
    let headers = format!("{}connection: close\r\nretry-after: 0\r\ntransfer-encoding: chunked", turn.headers);
    stream.set_nodelay(true)?;
    stream.write_all(format!("HTTP/1.1 {status} Scripted\r\ncontent-type: {kind}\r\n{headers}\r\n\r\n").as_bytes())?;
    for chunk in body.as_bytes().chunks(CHUNK_BYTES) {
        let mut framed = format!("{:x}\r\n", chunk.len()).into_bytes();
        framed.extend_from_slice(chunk);
        framed.extend_from_slice(b"\r\n");
        stream.write_all(&framed)?;
    }
    stream.write_all(b"0\r\n\r\n")
}

pub(super) fn pieces(text: &str) -> Vec<String> {
    text.chars().collect::<Vec<_>>().chunks(3).map(|piece| piece.iter().collect()).collect()
}

impl Turn {
    pub(crate) fn says(text: &'static str) -> Self {
        Self { text, ..Self::default() }
    }

    pub(crate) fn calls(calls: &[(&'static str, &'static str)]) -> Self {
        Self { calls: calls.to_vec(), ..Self::default() }
    }

    pub(crate) fn raw(status: u16, body: &str) -> Self {
        Self { raw: Some((status, body.to_owned())), ..Self::default() }
    }

    /// Both providers have the message at `error.message`.
    pub(crate) fn error(status: u16, message: &str) -> Self {
        Self::raw(status, &json!({"type": "error", "error": {"type": "api_error", "message": message}}).to_string())
    }

    fn body(&self, wire: Wire, path: &str) -> String {
        match (path.rsplit('/').next(), wire.streams) {
            (Some("messages"), false) => self.message().to_string(),
            (Some("messages"), true) => named_events(&self.message_events()),
            (Some("responses"), false) => self.response().to_string(),
            (Some("responses"), true) => named_events(&self.response_events()),
            (_, false) => self.completion().to_string(),
            (_, true) => self.completion_chunks(),
        }
    }

    fn stop(&self, [done, calls, cut_off]: [&'static str; 3]) -> &'static str {
        self.stop.unwrap_or(match (self.is_cut_off, self.calls.is_empty()) {
            (true, _) => cut_off,
            (_, true) => done,
            _ => calls,
        })
    }

    fn completion(&self) -> Value {
        let content = Some(self.text).filter(|text| !text.is_empty());
        let mut message = json!({"role": "assistant", "content": content, "refusal": null, "annotations": []});
        if !self.thinking.is_empty() {
            message["reasoning_content"] = json!(self.thinking);
        }
        let mut calls = Vec::new();
        for (index, (name, arguments)) in self.calls.iter().enumerate() {
            let id = format!("call_{index}");
            calls.push(json!({"id": id, "type": "function", "function": {"name": name, "arguments": arguments}}));
        }
        if !calls.is_empty() {
            message["tool_calls"] = json!(calls);
        }
        let stop = self.stop(["stop", "tool_calls", "length"]);
        json!({
            "id": "chatcmpl-1", "object": "chat.completion", "created": 1, "model": "m",
            "choices": [{"index": 0, "message": message, "logprobs": null, "finish_reason": stop}],
            "usage": {"prompt_tokens": 10, "completion_tokens": 3, "total_tokens": 13},
        })
    }

    fn completion_chunks(&self) -> String {
        let chunk = |choices: Value, usage: &Value| {
            let chunk = json!({
                "id": "chatcmpl-1", "object": "chat.completion.chunk", "created": 1, "model": "m",
                "choices": choices, "usage": usage,
            });
            format!("data: {chunk}\n\n")
        };
        let mut deltas = vec![json!({"role": "assistant", "content": "", "refusal": null})];
        deltas.extend(pieces(self.thinking).iter().map(|piece| json!({"reasoning_content": piece})));
        deltas.extend(pieces(self.text).iter().map(|piece| json!({"content": piece})));
        for (index, (name, arguments)) in self.calls.iter().enumerate() {
            let (id, function) = (format!("call_{index}"), json!({"name": name, "arguments": ""}));
            deltas.push(json!({"tool_calls": [{"index": index, "id": id, "type": "function", "function": function}]}));
            for piece in pieces(arguments) {
                deltas.push(json!({"tool_calls": [{"index": index, "function": {"arguments": piece}}]}));
            }
        }
        let mut stream = ": processing\n\n".to_owned();
        for delta in deltas {
            stream.push_str(&chunk(json!([{"index": 0, "delta": delta, "finish_reason": null}]), &Value::Null));
        }
        if !self.breaks_off {
            let whole = self.completion();
            let stop = &whole["choices"][0]["finish_reason"];
            stream.push_str(&chunk(json!([{"index": 0, "delta": {}, "finish_reason": stop}]), &Value::Null));
            stream.push_str(&chunk(json!([]), &whole["usage"]));
            stream.push_str("data: [DONE]\n\n");
        }
        stream
    }

    /// Each block whole, as a stream opens it, and as the stream's deltas.
    fn blocks(&self) -> Vec<(Value, Value, Vec<Value>)> {
        let deltas = |kind: &str, key: &str, text: &str| -> Vec<Value> {
            pieces(text).iter().map(|piece| json!({"type": kind, key: piece})).collect()
        };
        let mut blocks = Vec::new();
        if !self.thinking.is_empty() {
            let mut parts = deltas("thinking_delta", "thinking", self.thinking);
            parts.push(json!({"type": "signature_delta", "signature": "signed"}));
            let whole = json!({"type": "thinking", "thinking": self.thinking, "signature": "signed"});
            blocks.push((whole, json!({"type": "thinking", "thinking": "", "signature": ""}), parts));
        }
        if !self.text.is_empty() {
            let parts = deltas("text_delta", "text", self.text);
            blocks.push((json!({"type": "text", "text": self.text}), json!({"type": "text", "text": ""}), parts));
        }
        for (index, (name, arguments)) in self.calls.iter().enumerate() {
            let id = format!("call_{index}");
            let block = |input: Value| json!({"type": "tool_use", "id": id, "name": name, "input": input});
            let mut parts = vec![json!({"type": "input_json_delta", "partial_json": ""})];
            parts.extend(deltas("input_json_delta", "partial_json", arguments));
            // Only a stream can carry malformed JSON.
            let input = serde_json::from_str(arguments).unwrap_or_else(|_| json!(arguments));
            blocks.push((block(input), block(json!({})), parts));
        }
        blocks
    }

    fn message(&self) -> Value {
        let content: Vec<_> = self.blocks().into_iter().map(|(whole, ..)| whole).collect();
        let stop = self.stop(["end_turn", "tool_use", "max_tokens"]);
        json!({
            "id": "msg_1", "type": "message", "role": "assistant", "model": "m", "content": content,
            "stop_reason": stop, "stop_sequence": null,
            "usage": {"input_tokens": 6, "cache_read_input_tokens": 4, "output_tokens": 3},
        })
    }

    fn message_events(&self) -> Vec<Value> {
        let mut start = self.message();
        let stop = json!({"stop_reason": start["stop_reason"].clone(), "stop_sequence": null});
        (start["content"], start["stop_reason"], start["usage"]["output_tokens"]) = (json!([]), Value::Null, json!(1));
        let mut events = vec![json!({"type": "message_start", "message": start}), json!({"type": "ping"})];
        for (index, (_, opening, deltas)) in self.blocks().into_iter().enumerate() {
            events.push(json!({"type": "content_block_start", "index": index, "content_block": opening}));
            for delta in deltas {
                events.push(json!({"type": "content_block_delta", "index": index, "delta": delta}));
            }
            events.push(json!({"type": "content_block_stop", "index": index}));
        }
        if !self.breaks_off {
            events.push(json!({"type": "message_delta", "delta": stop, "usage": {"output_tokens": 3}}));
            events.push(json!({"type": "message_stop"}));
        }
        events
    }
}

fn named_events(events: &[Value]) -> String {
    events.iter().map(|event| format!("event: {}\r\ndata: {event}\r\n\r\n", text(&event["type"]))).collect()
}
