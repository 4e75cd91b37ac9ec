//! A scripted turn in the format of OpenAI's Responses API.

use serde_json::{Value, json};

use super::model::{Turn, pieces};

impl Turn {
    pub(super) fn response(&self) -> Value {
        let mut output = Vec::new();
        if !self.thinking.is_empty() {
            output.push(json!({"type": "reasoning", "id": "rs_1", "summary": [], "encrypted_content": self.thinking}));
        }
        if !self.text.is_empty() {
            let content = [json!({"type": "output_text", "text": self.text, "annotations": []})];
            output.push(json!({
                "type": "message", "id": "msg_1", "role": "assistant", "status": "completed", "content": content,
            }));
        }
        for (index, (name, arguments)) in self.calls.iter().enumerate() {
            let (id, call_id) = (format!("fc_{index}"), format!("call_{index}"));
            output.push(
                json!({"type": "function_call", "id": id, "call_id": call_id, "name": name, "arguments": arguments}),
            );
        }
        let reason = self.stop.or(self.is_cut_off.then_some("max_output_tokens"));
        json!({
            "id": "resp_1", "object": "response", "model": "m", "output": output, "error": null,
            "status": if reason.is_some() { "incomplete" } else { "completed" },
            "incomplete_details": reason.map(|reason| json!({"reason": reason})),
            "usage": {"input_tokens": 10, "output_tokens": 3, "total_tokens": 13},
        })
    }

    pub(super) fn response_events(&self) -> Vec<Value> {
        let whole = self.response();
        let start = json!({"id": "resp_1", "status": "in_progress", "output": [], "error": null, "usage": null});
        let mut events = vec![json!({"type": "response.created", "response": start})];
        for (index, item) in whole["output"].as_array().unwrap().iter().enumerate() {
            let (kind, text) = match item["arguments"].as_str() {
                Some(arguments) => ("response.function_call_arguments.delta", arguments),
                None => ("response.output_text.delta", item["content"][0]["text"].as_str().unwrap_or_default()),
            };
            events
                .extend(pieces(text).iter().map(|delta| json!({"type": kind, "output_index": index, "delta": delta})));
            events.push(json!({"type": "response.output_item.done", "output_index": index, "item": item}));
        }
        if !self.breaks_off {
            let kind = format!("response.{}", whole["status"].as_str().unwrap());
            events.push(json!({"type": kind, "response": whole}));
        }
        events
    }
}
