//! Puts secrets that are bound to hosts into requests, and takes them out of responses.

use base64::Engine;
use base64::prelude::BASE64_STANDARD;
use bytes::Bytes;
use url::Url;

use crate::context::RunContext;
use crate::secrets::{Secrets, json_escaped, placeholder};

pub(super) const BASIC: &str = "Basic ";

/// The secrets that one host may have.
pub(super) struct BoundSecrets {
    /// The placeholder and value of each that the run has been given.
    usable: Vec<(String, String)>,
    /// All of them, since the host may repeat one that it got from another run.
    all: Secrets,
}

pub(super) fn is_base64(sign: char) -> bool {
    sign.is_ascii_alphanumeric() || "+/=".contains(sign)
}

fn percent_encoded(value: &str) -> String {
    crate::secrets::percent_encoded(value, "")
}

/// Edits the parts of `bytes` that are text.
fn edit_text(bytes: &[u8], edit: impl Fn(&str) -> String) -> Vec<u8> {
    let mut edited = Vec::new();
    for chunk in bytes.utf8_chunks() {
        edited.extend(edit(chunk.valid()).as_bytes().iter().chain(chunk.invalid()));
    }
    edited
}

impl BoundSecrets {
    pub(super) fn for_url(context: &RunContext, url: &Url) -> Self {
        let usable = context.secrets_bound_to(url).filter(|(path, _)| context.has_handed_out_placeholder(path));
        let usable = usable.map(|(path, value)| (placeholder(path), value.to_owned())).collect();
        Self { usable, all: Secrets::bound(context.secrets_bound_to(url)) }
    }

    #[cfg(test)]
    pub(super) fn only_to_remove(secrets: &[(&str, &str)]) -> Self {
        Self { usable: Vec::new(), all: Secrets::bound(secrets.iter().copied()) }
    }

    pub(super) fn all(&self) -> &Secrets {
        &self.all
    }

    fn insert(&self, text: &str, encode: impl Fn(&str) -> String) -> String {
        self.usable.iter().fold(text.to_owned(), |text, (placeholder, value)| text.replace(placeholder, &encode(value)))
    }

    pub(super) fn is_empty(&self) -> bool {
        self.all.is_empty()
    }

    /// `target` is a path and a query, so the host never changes.
    pub(super) fn insert_in_target(&self, target: &str) -> String {
        self.insert(target, percent_encoded)
    }

    pub(super) fn insert_in_header(&self, value: &str) -> String {
        let credentials =
            value.strip_prefix(BASIC).and_then(|encoded| String::from_utf8(BASE64_STANDARD.decode(encoded).ok()?).ok());
        match credentials.filter(|_| !self.usable.is_empty()) {
            Some(credentials) => format!("Basic {}", BASE64_STANDARD.encode(self.insert(&credentials, str::to_owned))),
            None => self.insert(value, str::to_owned),
        }
    }

    /// `None` if the body would then be longer than `limit`.
    pub(super) fn insert_in_body(&self, body: &Bytes, content_type: &str, limit: u64) -> Option<Bytes> {
        if self.usable.is_empty() {
            return Some(body.clone());
        }
        let encode = match content_type {
            _ if content_type.contains("json") => json_escaped,
            _ if content_type.contains("x-www-form-urlencoded") => percent_encoded,
            _ => str::to_owned,
        };
        // Counted first, since a value can be a thousand times as long as its placeholder.
        let growth = |(placeholder, value): &(String, String)| {
            let count: usize =
                body.utf8_chunks().map(|chunk| chunk.valid().matches(placeholder.as_str()).count()).sum();
            count * encode(value).len().saturating_sub(placeholder.len())
        };
        let length = body.len() + self.usable.iter().map(growth).sum::<usize>();
        (length as u64 <= limit).then(|| edit_text(body, |text| self.insert(text, encode)).into())
    }

    /// Base64 hides where a secret starts and ends, so `Basic` credentials are decoded.
    fn remove_from_credentials(&self, text: &str) -> String {
        let mut parts = text.split(BASIC);
        let mut restored = parts.next().unwrap_or_default().to_owned();
        for part in parts {
            let (token, rest) = part.split_at(part.find(|sign| !is_base64(sign)).unwrap_or(part.len()));
            let credentials = BASE64_STANDARD.decode(token).ok().and_then(|bytes| String::from_utf8(bytes).ok());
            let token = credentials
                .map_or_else(|| token.to_owned(), |credentials| BASE64_STANDARD.encode(self.all.mask(credentials)));
            restored.extend([BASIC, &token, rest]);
        }
        restored
    }

    /// A host that echoes a request must not hand the secret to the step.
    pub(super) fn remove(&self, text: &str) -> String {
        if self.all.is_empty() { text.to_owned() } else { self.all.mask(self.remove_from_credentials(text)) }
    }

    pub(super) fn remove_from_all_credentials(&self, bytes: &[u8]) -> Vec<u8> {
        edit_text(bytes, |text| self.remove_from_credentials(text))
    }
}
