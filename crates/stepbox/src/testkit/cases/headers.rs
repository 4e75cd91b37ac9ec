//! What a case expects of a request's headers. The secrets in them have been masked, so no comparison meets one.

use indexmap::IndexMap;
use serde::{Deserialize, Serialize};

use crate::secrets::{MASK, without_placeholders};

/// A header with one of these in its name may hold a token that nobody has marked as secret.
const CREDENTIAL_WORDS: [&str; 9] =
    ["auth", "cookie", "credential", "jwt", "key", "pass", "secret", "session", "token"];

/// By name, in any case of letters.
pub(super) type ExpectedHeaders = IndexMap<String, ExpectedHeader>;

#[derive(Clone, PartialEq, Serialize, Deserialize)]
#[serde(untagged, expecting = "a header is its value, true if it is sent with any value, or false if it is not sent")]
pub(super) enum ExpectedHeader {
    Sent(bool),
    Text(String),
    Number(serde_json::Number),
}

/// Those of one name are joined, as HTTP allows.
fn value_of(name: &str, sent: &[(String, String)]) -> Option<String> {
    let of_name = sent.iter().filter(|(own, _)| own.eq_ignore_ascii_case(name));
    let values: Vec<_> = of_name.map(|(_, value)| without_placeholders(value.trim())).collect();
    (!values.is_empty()).then(|| values.join(", "))
}

fn may_be_shown(name: &str, value: &str) -> bool {
    let name = name.to_ascii_lowercase();
    let scheme = value.strip_suffix(MASK).map(str::trim_end);
    scheme.is_some_and(|scheme| ["", "Basic", "Bearer", "Token"].contains(&scheme))
        || !CREDENTIAL_WORDS.iter().any(|word| name.contains(word))
}

impl ExpectedHeader {
    fn observed(&self, name: &str, sent: &[(String, String)]) -> Self {
        let Some(value) = value_of(name, sent) else { return Self::Sent(false) };
        let wanted = match self {
            Self::Sent(_) => return Self::Sent(true),
            Self::Text(text) => text.clone(),
            Self::Number(number) => number.to_string(),
        };
        if value == wanted {
            self.clone()
        } else if may_be_shown(name, &value) {
            Self::Text(value)
        } else {
            // With `wanted` in it, this text cannot be what is expected.
            Self::Text(format!("not {wanted}, and not shown since it may be a credential"))
        }
    }
}

/// What `sent` has of the headers that `expected` names.
pub(super) fn observed_headers(expected: &ExpectedHeaders, sent: &[(String, String)]) -> ExpectedHeaders {
    expected.iter().map(|(name, header)| (name.clone(), header.observed(name, sent))).collect()
}
