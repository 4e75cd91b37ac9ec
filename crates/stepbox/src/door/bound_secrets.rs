//! Puts secrets that are bound to hosts into requests, and takes them out of responses.

use base64::Engine;
use base64::prelude::BASE64_STANDARD;
use bytes::Bytes;
use url::Url;

use super::StepHost;
use crate::locked;
use crate::secrets::{SHORTEST_PART, forms_of, json_escaped};
use crate::session::placeholder;

/// The placeholder and value of each secret that one host may have.
pub(super) struct BoundSecrets(Vec<(String, String)>);

fn percent_encoded(value: &str) -> String {
    crate::secrets::percent_encoded(value, "")
}

impl StepHost {
    /// Placeholders can be guessed, so only those that this run has handed out count.
    pub(super) fn secrets_for(&self, url: &Url) -> BoundSecrets {
        let changes = locked(&self.session.changes);
        let usable = self.session.options.variables.secrets().filter(|(path, variable)| {
            changes.placeholders.contains(*path) && variable.hosts.iter().any(|host| host.matches(url))
        });
        BoundSecrets(usable.map(|(path, variable)| (placeholder(path), variable.value.clone())).collect())
    }
}

impl BoundSecrets {
    fn insert(&self, text: &str, encode: impl Fn(&str) -> String) -> String {
        self.0.iter().fold(text.to_owned(), |text, (placeholder, value)| text.replace(placeholder, &encode(value)))
    }

    /// Only the path and query change, never the host.
    pub(super) fn insert_in_url(&self, url: &Url) -> Url {
        let mut filled = url.clone();
        if !self.0.is_empty() {
            filled.set_path(&self.insert(url.path(), percent_encoded));
            filled.set_query(url.query().map(|query| self.insert(query, percent_encoded)).as_deref());
        }
        filled
    }

    pub(super) fn insert_in_header(&self, value: &str) -> String {
        let credentials = value
            .strip_prefix("Basic ")
            .and_then(|encoded| String::from_utf8(BASE64_STANDARD.decode(encoded).ok()?).ok());
        match credentials.filter(|_| !self.0.is_empty()) {
            Some(credentials) => format!("Basic {}", BASE64_STANDARD.encode(self.insert(&credentials, str::to_owned))),
            None => self.insert(value, str::to_owned),
        }
    }

    /// `None` if the body would then be longer than `limit`.
    pub(super) fn insert_in_body(&self, body: &Bytes, content_type: &str, limit: u64) -> Option<Bytes> {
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
        let length = body.len() + self.0.iter().map(growth).sum::<usize>();
        (length as u64 <= limit).then(|| self.edit_text(body, |text| self.insert(text, encode)))
    }

    /// A host that echoes a request must not hand the secret to the step.
    pub(super) fn remove(&self, text: &str) -> String {
        let restore = |after: &str| {
            let (token, rest) = after.split_at(
                after.find(|sign: char| !sign.is_ascii_alphanumeric() && !"+/=".contains(sign)).unwrap_or(after.len()),
            );
            let credentials = BASE64_STANDARD.decode(token).ok().and_then(|bytes| String::from_utf8(bytes).ok());
            credentials.map_or_else(
                || after.to_owned(),
                |credentials| BASE64_STANDARD.encode(self.remove_forms(&credentials)) + rest,
            )
        };
        match text.split_once("Basic ").filter(|_| !self.0.is_empty()) {
            Some((start, rest)) => self.remove_forms(
                &[start.to_owned()]
                    .into_iter()
                    .chain(rest.split("Basic ").map(restore))
                    .collect::<Vec<_>>()
                    .join("Basic "),
            ),
            None => self.remove_forms(text),
        }
    }

    fn remove_forms(&self, text: &str) -> String {
        self.0.iter().filter(|(_, value)| !value.is_empty()).fold(text.to_owned(), |text, (placeholder, value)| {
            let mut forms = forms_of(value);
            forms.retain(|form| form.len() >= value.len().min(SHORTEST_PART));
            forms.iter().fold(text, |text, form| text.replace(form, placeholder))
        })
    }

    pub(super) fn remove_from_body(&self, body: &Bytes) -> Bytes {
        self.edit_text(body, |text| self.remove(text))
    }

    fn edit_text(&self, body: &Bytes, edit: impl Fn(&str) -> String) -> Bytes {
        if self.0.is_empty() {
            return body.clone();
        }
        let mut edited = Vec::new();
        for chunk in body.utf8_chunks() {
            edited.extend(edit(chunk.valid()).as_bytes().iter().chain(chunk.invalid()));
        }
        edited.into()
    }
}
