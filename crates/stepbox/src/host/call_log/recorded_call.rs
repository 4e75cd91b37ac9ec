//! One call of a recording.

use bytes::Bytes;
use serde::{Deserialize, Serialize};
use stepbox_policy::json::{fields, quoted, unquoted};

use crate::StepError;
use crate::json::{Json, from_text};
use crate::secrets::{Mask, Secrets};

#[derive(Clone, Serialize, Deserialize)]
pub(crate) struct RecordedCall {
    pub(crate) request: Json,
    pub(super) body: Body,
    /// `None` if the step did not wait for it.
    pub(crate) reply: Option<Result<(Json, Body), StepError>>,
    /// Of a response that was read in pieces, how much this call gave.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub(super) piece_bytes: Option<usize>,
}

/// Bytes as a string, in which secrets can be found.
#[derive(Clone, PartialEq, Serialize, Deserialize)]
#[serde(untagged)]
pub(crate) enum Body {
    Text(String),
    Binary { latin1: String },
}

impl Body {
    pub(super) fn of(bytes: &[u8]) -> Self {
        let binary = |_| Self::Binary { latin1: bytes.iter().copied().map(char::from).collect() };
        str::from_utf8(bytes).map_or_else(binary, |text| Self::Text(text.to_owned()))
    }

    pub(crate) fn bytes(&self) -> Bytes {
        match self {
            Self::Text(text) => text.clone().into(),
            Self::Binary { latin1 } => latin1.chars().map(|character| character as u8).collect(),
        }
    }

    pub(super) fn size(&self) -> usize {
        let (Self::Text(text) | Self::Binary { latin1: text }) = self;
        text.len()
    }

    /// What `bytes` count for in a recording. A control character takes six bytes there, and so counts for more.
    pub(super) fn cost(bytes: &[u8]) -> usize {
        bytes.len().max(3 * bytes.iter().filter(|byte| **byte < b' ').count())
    }
}

impl Mask for Body {
    fn mask(&mut self, secrets: &Secrets) {
        let (Self::Text(text) | Self::Binary { latin1: text }) = self;
        text.mask(secrets);
    }
}

impl RecordedCall {
    /// The field `key` of the request, if that is text.
    pub(crate) fn field(&self, key: &str) -> String {
        let found = fields(self.request.get()).find(|(own, value)| own == key && value.starts_with('"'));
        found.map(|(_, value)| unquoted(value).into_owned()).unwrap_or_default()
    }

    /// The field `key` of the request, if that is a number.
    pub(super) fn number(&self, key: &str) -> Option<u64> {
        fields(self.request.get()).find(|(own, _)| own == key)?.1.parse().ok()
    }

    /// The request with its body, for a person to compare.
    pub(super) fn shown(&self) -> Json {
        let (Body::Text(text) | Body::Binary { latin1: text }) = &self.body;
        let given = fields(self.request.get()).filter(|(_, value)| *value != "null");
        let mut shown = given.fold("{".to_owned(), |shown, (key, value)| shown + &quoted(&key) + ":" + value + ",");
        if !text.is_empty() {
            shown.extend(["\"body\":", &quoted(text)]);
        }
        from_text(shown.trim_end_matches(',').to_owned() + "}")
    }

    /// Where it goes, whatever it sends.
    pub(super) fn destination(&self) -> String {
        const KEYS: [&str; 11] =
            ["kind", "method", "url", "name", "path", "host", "port", "connection", "response", "action", "key"];
        let own = |key: &str| fields(self.request.get()).find(|(own, _)| own == key).map_or("null", |(_, value)| value);
        KEYS.map(own).join(" ")
    }

    pub(super) fn digest(&self) -> blake3::Hash {
        let (Body::Text(text) | Body::Binary { latin1: text }) = &self.body;
        blake3::Hasher::new().update(self.request.get().as_bytes()).update(text.as_bytes()).finalize()
    }
}
