//! Puts the tool calls of a chat completion together from their pieces.
//!
//! OpenAI gives each call an index and an id. Other servers leave out either or both, or repeat them in every piece.

use serde::de::Error;
use serde::{Deserialize, Deserializer};
use serde_json::Value;
use stepbox_policy::json::Lexer;

use crate::agent::message::{Function, ToolCall, or_default};

/// Each piece is looked for among the calls so far.
const MAX_CALLS: usize = 1024;

#[derive(Default, Deserialize)]
#[serde(default)]
pub(super) struct Piece {
    pub(super) index: Option<i64>,
    #[serde(deserialize_with = "only_text")]
    id: String,
    #[serde(deserialize_with = "or_default")]
    function: Function,
    pub(super) extra_content: Option<Value>,
}

/// An id such as a number counts as absent, so the loop makes one up.
fn only_text<'de, D: Deserializer<'de>>(field: D) -> Result<String, D::Error> {
    Ok(Value::deserialize(field)?.as_str().unwrap_or_default().to_owned())
}

#[derive(Default)]
struct Growing {
    index: Option<i64>,
    call: ToolCall,
    lexer: Lexer,
    open_braces: usize,
    /// Its arguments are a whole object.
    is_whole: bool,
    /// It began with nothing but the name of the whole call before it, so it may be only a repeat of that name.
    may_be_echo: bool,
}

#[derive(Default)]
pub(super) struct StreamedCalls(Vec<Growing>);

impl Growing {
    fn may_have(&self, piece: &Piece) -> bool {
        self.index == piece.index && (piece.id.is_empty() || self.call.id.as_ref().is_none_or(|id| *id == piece.id))
    }

    /// Where no id tells two calls apart, the second begins with a name.
    fn ends_before(&self, piece: &Piece) -> bool {
        let (own, name) = (&self.call.function.name, &piece.function.name);
        let has_same_id = self.call.id.as_ref() == Some(&piece.id);
        let is_other_tool = self.index.is_none() && !own.is_empty() && own != name;
        !name.is_empty() && !has_same_id && (self.is_whole || is_other_tool)
    }

    fn add(&mut self, Piece { id, function, extra_content, .. }: Piece) {
        if !id.is_empty() {
            self.call.id = Some(id);
        }
        if self.call.function.name != function.name {
            self.call.function.name.push_str(&function.name);
        }
        for byte in function.arguments.bytes() {
            match (self.lexer.is_outside_string(byte), byte) {
                (true, b'{') => self.open_braces += 1,
                (true, b'}') => {
                    self.open_braces = self.open_braces.saturating_sub(1);
                    self.is_whole = self.open_braces == 0;
                }
                _ => {}
            }
        }
        self.call.function.arguments.push_str(&function.arguments);
        self.call.extra_content = extra_content.or(self.call.extra_content.take());
    }
}

impl StreamedCalls {
    pub(super) fn take(&mut self, piece: Piece) -> serde_json::Result<()> {
        let mut next = Growing { index: piece.index, ..Growing::default() };
        if let Some(latest) = self.0.iter_mut().rfind(|call| call.may_have(&piece)) {
            if !latest.ends_before(&piece) {
                latest.add(piece);
                return Ok(());
            }
            next.may_be_echo = piece.id.is_empty() && latest.call.function.name == piece.function.name;
        }
        if self.0.len() == MAX_CALLS {
            return Err(Error::custom(format!("it has more than {MAX_CALLS} tool calls")));
        }
        next.add(piece);
        self.0.push(next);
        Ok(())
    }

    pub(super) fn finish(self) -> Vec<ToolCall> {
        let is_call = |it: &Growing| !(it.may_be_echo && it.call.function.arguments.trim().is_empty());
        self.0.into_iter().filter(is_call).map(|it| it.call).collect()
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    /// Each piece is an index, an id, a name and arguments.
    fn assembled(pieces: &[(Option<i64>, &str, &str, &str)]) -> Vec<String> {
        let mut calls = StreamedCalls::default();
        for (index, id, name, arguments) in pieces {
            let piece = json!({"index": index, "id": id, "function": {"name": name, "arguments": arguments}});
            calls.take(serde_json::from_value(piece).unwrap()).unwrap();
        }
        calls.finish().into_iter().map(|call| call.function.name + &call.function.arguments).collect()
    }

    #[test]
    fn calls_without_ids_are_told_apart() {
        for index in [None, Some(0)] {
            let whole = [(index, "", "a", r#"{"x":"}"}"#), (index, "", "a", "{}"), (index, "", "b", "{}")];
            assert_eq!(assembled(&whole), [r#"a{"x":"}"}"#, "a{}", "b{}"]);
            let opened = [(index, "", "a", ""), (index, "", "", "{}"), (index, "", "a", ""), (index, "", "", "{}")];
            assert_eq!(assembled(&opened), ["a{}", "a{}"]);
        }
        let mixed = [(Some(0), "", "a", "{"), (Some(1), "", "b", "{"), (Some(0), "", "", "}"), (Some(1), "", "", "}")];
        assert_eq!(assembled(&mixed), ["a{}", "b{}"]);
    }

    #[test]
    fn a_name_in_every_piece_makes_no_second_call() {
        for id in ["", "c1"] {
            let pieces = [r#"{"x":{"#, "}", "}", ""].map(|arguments| (Some(0), id, "a", arguments));
            assert_eq!(assembled(&pieces), [r#"a{"x":{}}"#]);
        }
    }
}
