//! Server-sent events, which may arrive cut at any byte.

use serde_json::Value;

#[derive(Default)]
pub(super) struct Events {
    line: Vec<u8>,
    data: String,
}

impl Events {
    /// The events that `bytes` completes. One that is not JSON is null, since a part of the answer may be lost in it.
    pub(super) fn feed(&mut self, bytes: &[u8]) -> Vec<Value> {
        let mut events = Vec::new();
        for piece in bytes.split_inclusive(|byte| *byte == b'\n') {
            self.line.extend_from_slice(piece);
            if !piece.ends_with(b"\n") {
                break;
            }
            let line = String::from_utf8_lossy(&self.line);
            if let Some(data) = line.strip_prefix("data:") {
                self.data.push_str(data);
            } else if line.trim().is_empty() {
                let data = std::mem::take(&mut self.data);
                if !["", "[DONE]"].contains(&data.trim()) {
                    events.push(stepbox_policy::json::parse_bounded(data.as_bytes()).unwrap_or_default());
                }
            }
            self.line.clear();
        }
        events
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn events_are_the_same_wherever_the_stream_is_cut() {
        let stream =
            ": ping\r\n\r\nevent: a\r\ndata: {\"text\":\r\ndata: \"é\"}\r\n\r\ndata:1\n\ndata: {\n\ndata: [DONE]\n\n"
                .as_bytes();
        for size in 1..stream.len() {
            let mut events = Events::default();
            assert_eq!(
                stream.chunks(size).flat_map(|piece| events.feed(piece)).collect::<Vec<_>>(),
                [json!({"text": "é"}), json!(1), Value::Null]
            );
        }
    }
}
