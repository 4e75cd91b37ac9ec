//! Text in typed pieces, as `formatToParts` gives it.

use serde_json::{Value, json};

/// Stands for the number in a template.
pub(crate) const NUMBER: &str = "\u{1}";

#[derive(Default)]
pub(crate) struct Parts(Vec<(&'static str, String)>);

impl Parts {
    pub(crate) fn push(&mut self, kind: &'static str, text: &str) {
        match self.0.last_mut() {
            _ if text.is_empty() => {}
            Some((last, joined)) if *last == kind => joined.push_str(text),
            _ => self.0.push((kind, text.to_owned())),
        }
    }

    /// Spaces and marks of direction at either end are literal text.
    pub(crate) fn push_trimmed(&mut self, kind: &'static str, text: &str) {
        let is_padding = |each: char| each.is_whitespace() || matches!(each, '\u{61c}' | '\u{200e}' | '\u{200f}');
        let rest = text.trim_start_matches(is_padding);
        let core = rest.trim_end_matches(is_padding);
        self.push("literal", &text[..text.len() - rest.len()]);
        self.push(kind, core);
        self.push("literal", &rest[core.len()..]);
    }

    /// Puts these parts into `template`, and has `push_affix` add the text before and after them.
    pub(crate) fn wrapped(self, template: &str, push_affix: impl Fn(&mut Self, &str)) -> Self {
        let mut whole = Self::default();
        // A few templates have no number, such as the French for a thousand.
        let (before, after) = template.split_once(NUMBER).map_or((template, None), |(left, right)| (left, Some(right)));
        push_affix(&mut whole, before);
        if let Some(after) = after {
            for (kind, text) in &self.0 {
                whole.push(kind, text);
            }
            push_affix(&mut whole, after);
        }
        whole
    }

    pub(crate) fn has(&self, kind: &str) -> bool {
        self.0.iter().any(|part| part.0 == kind)
    }

    pub(crate) fn text(&self) -> String {
        self.0.iter().map(|(_, text)| text.as_str()).collect()
    }

    pub(crate) fn json(&self) -> Value {
        self.0.iter().map(|(kind, text)| json!({ "type": kind, "value": text })).collect()
    }
}
