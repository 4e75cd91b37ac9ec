//! Keeps a server's credentials out of errors, which may quote whatever the server said.

use reqwest::header::HeaderMap;
use url::Url;

use crate::secrets::forms_of;

/// Hiding a shorter value, such as `1`, would garble every message.
const MIN_HIDDEN_BYTES: usize = 4;
const MAX_MESSAGE_BYTES: usize = 8 << 10;

/// Longest first, so that hiding one value does not leave the rest of another that contains it.
#[derive(Default)]
pub(super) struct Redaction(Vec<String>);

impl Redaction {
    pub(super) fn add(&mut self, value: &str) {
        if value.len() < MIN_HIDDEN_BYTES {
            return;
        }
        for form in forms_of(value).into_iter().filter(|form| form.len() >= MIN_HIDDEN_BYTES) {
            let position = self.0.partition_point(|known| known.len() >= form.len());
            self.0.insert(position, form);
        }
    }

    pub(super) fn add_request(&mut self, url: &Url, headers: &HeaderMap) {
        self.add(url.password().unwrap_or_default());
        for (_, decoded) in url.query_pairs() {
            self.add(&decoded);
        }
        for pair in url.query().unwrap_or_default().split('&') {
            self.add(pair.split_once('=').map_or(pair, |(_, encoded)| encoded));
        }
        for value in headers.values() {
            let value = String::from_utf8_lossy(value.as_bytes());
            self.add(&value);
            // A server quotes the token without the `Bearer` before it.
            if let Some((_scheme, token)) = value.split_once(' ') {
                self.add(token);
            }
        }
    }

    /// Hides the values and then cuts the message, so that no part of a value is left at the cut.
    pub(super) fn apply(&self, message: &str) -> String {
        let mut message = self.0.iter().fold(message.to_owned(), |message, value| message.replace(value, "***"));
        if message.len() > MAX_MESSAGE_BYTES {
            message.truncate(message.floor_char_boundary(MAX_MESSAGE_BYTES));
            message.push('…');
        }
        message
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_value_is_hidden_also_where_it_is_escaped() {
        let mut redaction = Redaction::default();
        redaction.add("pa\"ss wörd");
        assert_eq!(redaction.apply(r#"pa"ss wörd, pa\"ss w\u00f6rd, pa%22ss%20w%C3%B6rd"#), "***, ***, ***");
    }
}
