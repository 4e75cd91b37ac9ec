//! Server-sent events, which may arrive cut at any byte.

#[derive(Default)]
pub(super) struct Events {
    line: Vec<u8>,
    data: String,
}

impl Events {
    /// The data of the events that `bytes` completes. One without a brace, such as `ping` or `[DONE]`, is left out,
    /// since it is no part of a JSON object.
    pub(super) fn feed(&mut self, bytes: &[u8]) -> Vec<String> {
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
                if data.contains(['{', '}']) {
                    events.push(data);
                }
            }
            self.line.clear();
        }
        events
    }
}

#[cfg(test)]
mod tests {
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
                [" {\"text\":\r\n \"é\"}\r\n", " {\n"]
            );
        }
    }
}
