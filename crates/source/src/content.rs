//! A file's bytes, which are serialised as text where they are text.

use base64::Engine;
use base64::prelude::BASE64_STANDARD;
use serde::{Deserialize, Serialize};

#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(try_from = "StoredContent", into = "StoredContent")]
pub(crate) struct Content(pub(crate) Vec<u8>);

#[derive(Serialize, Deserialize)]
#[serde(untagged)]
enum StoredContent {
    Text(String),
    Binary { base64: String },
}

impl From<Content> for StoredContent {
    fn from(content: Content) -> Self {
        String::from_utf8(content.0)
            .map_or_else(|error| Self::Binary { base64: BASE64_STANDARD.encode(error.as_bytes()) }, Self::Text)
    }
}

impl TryFrom<StoredContent> for Content {
    type Error = base64::DecodeError;

    fn try_from(stored: StoredContent) -> Result<Self, Self::Error> {
        match stored {
            StoredContent::Text(text) => Ok(Self(text.into())),
            StoredContent::Binary { base64 } => BASE64_STANDARD.decode(base64).map(Self),
        }
    }
}

impl AsRef<[u8]> for Content {
    fn as_ref(&self) -> &[u8] {
        &self.0
    }
}
