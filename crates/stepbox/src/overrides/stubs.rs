//! Answers that stand in for steps, scripts, tools and HTTP.

use std::collections::BTreeMap;

use base64::Engine;
use base64::prelude::BASE64_STANDARD;
use bytes::Bytes;
use indexmap::IndexMap;
use serde::{Deserialize, Deserializer, Serialize};
use serde_json::Value;
use serde_json::value::RawValue;
use stepbox_flow::Place;

use crate::json::Json;
use crate::paths::canonical;
use crate::workspace::Document;
use crate::{ErrorKind, LoadError, StepError};

/// Stubs by name. A name is a step's id or address, a script's or flow's path, a tool's name, `wmill.NAME` for
/// a function of the Windmill client, `ACTION s3:///KEY`, or `METHOD URL`, with `*` for any text.
/// `step:`, `path:` or `tool:` before it says which is meant.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(transparent)]
pub struct Stubs(IndexMap<String, Stub>);

/// One answer, or a sequence of them whose last one repeats.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub(crate) struct Stub {
    #[serde(deserialize_with = "even_null", skip_serializing_if = "Option::is_none")]
    pub(crate) result: Option<Json>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub(crate) throw: Option<Thrown>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub(crate) sequence: Vec<Stub>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub(crate) status: Option<u16>,
    #[serde(skip_serializing_if = "BTreeMap::is_empty")]
    pub(crate) headers: BTreeMap<String, Value>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub(crate) body: Option<String>,
    /// A body that is not text.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub(crate) base64: Option<String>,
    #[serde(deserialize_with = "even_null", skip_serializing_if = "Option::is_none")]
    pub(crate) json: Option<Json>,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(untagged, deny_unknown_fields, expecting = "`throw` is a message, or has a `name` and a `message`")]
pub(crate) enum Thrown {
    Message(String),
    Named { name: String, message: String },
}

/// Tells a key that is null from one that is absent.
pub(crate) fn even_null<'de, D: Deserializer<'de>, T: Deserialize<'de>>(value: D) -> Result<Option<T>, D::Error> {
    T::deserialize(value).map(Some)
}

/// What a stub may stand in for.
#[derive(Clone, Copy)]
pub(crate) enum Subject<'a> {
    /// With `is_top`, it is in the flow that was run, and so answers to its id alone.
    Step {
        id: &'a str,
        address: &'a str,
        is_top: bool,
    },
    Path(&'a str),
    Tool(&'a str),
    /// A function of the Windmill client.
    Client(&'a str),
    /// An action on an S3 object.
    Object {
        action: &'a str,
        key: &'a str,
    },
    Http {
        method: &'a str,
        url: &'a str,
    },
}

impl<'a> Subject<'a> {
    pub(crate) fn at(place: &'a Place<'_>, top: &str) -> Self {
        Self::Step { id: &place.module.id, address: &place.address, is_top: place.flow.path == top }
    }

    pub(crate) fn answers_to(self, name: &str) -> bool {
        let bare = |prefix| name.strip_prefix(prefix).unwrap_or(name);
        match self {
            Self::Step { id, address, is_top } => {
                let name = bare("step:");
                (is_top && name == id) || name == address || name == without_indices(address)
            }
            Self::Path(path) => canonical(bare("path:")) == canonical(path),
            Self::Tool(tool) => bare("tool:") == tool,
            Self::Client(function) => client_name(name).is_some_and(|name| name == snake_case(function)),
            Self::Object { action, key } => {
                object_pattern(name).is_some_and(|(wanted, pattern)| fits(wanted, action) && fits(pattern, key))
            }
            Self::Http { method, url } => http_pattern(name).is_some_and(|(wanted, pattern)| {
                let (pattern, url) = (&canonical_url(pattern), &*canonical_url(url));
                let without_query = url.split(['?', '#']).next().filter(|_| !pattern.contains('?'));
                (wanted == "*" || wanted.eq_ignore_ascii_case(method))
                    && [Some(url), without_query, url.strip_suffix('/')].iter().flatten().any(|url| fits(pattern, url))
            }),
        }
    }
}

/// `get_variable` for `getVariable`, so that one stub serves both of Windmill's clients.
pub(crate) fn snake_case(name: &str) -> String {
    let mut snake = String::new();
    for letter in name.chars() {
        if letter.is_ascii_uppercase() && snake.ends_with(|last: char| last.is_ascii_alphanumeric()) {
            snake.push('_');
        }
        snake.push(letter.to_ascii_lowercase());
    }
    snake
}

fn client_name(stub: &str) -> Option<String> {
    stub.strip_prefix("wmill.").map(snake_case)
}

/// `each/b` for `each[3]/b`.
pub(crate) fn without_indices(address: &str) -> String {
    address.split('[').map(|part| part.split_once(']').map_or(part, |(_, rest)| rest)).collect()
}

/// One spelling for the URLs that a server takes for the same. It works on patterns too, which a URL parser would refuse.
fn canonical_url(url: &str) -> String {
    let Some((scheme, rest)) = url.split_once("://") else { return url.to_owned() };
    let (authority, rest) = rest.split_at(rest.find(['/', '?', '#']).unwrap_or(rest.len()));
    let (scheme, authority) = (scheme.to_ascii_lowercase(), authority.to_ascii_lowercase().replace(".:", ":"));
    let host = authority.strip_suffix(if scheme == "https" { ":443" } else { ":80" }).unwrap_or(&authority);
    let mut canonical = format!("{scheme}://{}", host.trim_end_matches('.'));
    let mut pieces = rest.split('%');
    canonical.extend(pieces.next());
    for piece in pieces {
        let code = piece.get(..2).filter(|code| code.bytes().all(|digit| digit.is_ascii_hexdigit()));
        match code.and_then(|code| Some((code, u8::from_str_radix(code, 16).ok()?))) {
            Some((_, byte)) if byte.is_ascii_alphanumeric() || b"-._~".contains(&byte) => canonical.push(byte.into()),
            Some((code, _)) => canonical.extend(["%", &code.to_ascii_uppercase()]),
            None => canonical.push('%'),
        }
        canonical.push_str(&piece[code.map_or(0, str::len)..]);
    }
    canonical
}

fn object_pattern(name: &str) -> Option<(&str, &str)> {
    name.split_once(" s3:///")
}

fn http_pattern(name: &str) -> Option<(&str, &str)> {
    match name.split_once(' ') {
        Some((method, url)) => Some((method, url.trim_start())),
        None => name.contains("://").then_some(("*", name)),
    }
}

/// Whether `text` is `pattern`, in which `*` stands for any text.
pub(crate) fn fits(pattern: &str, text: &str) -> bool {
    let Some((start, rest)) = pattern.split_once('*') else { return pattern == text };
    let (middle, end) = rest.rsplit_once('*').unwrap_or(("", rest));
    let inner = text.strip_prefix(start).and_then(|text| text.strip_suffix(end));
    inner.is_some_and(|inner| middle.split('*').try_fold(inner, |left, part| Some(left.split_once(part)?.1)).is_some())
}

impl Stubs {
    /// Makes `name` return the JSON `result`. For a URL, that is the body of a response with status 200.
    pub fn add(&mut self, name: &str, result: &RawValue) {
        self.insert(name, Stub { result: Some(result.to_owned()), ..Stub::default() });
    }

    /// Adds the stubs in YAML or JSON `text`, which can also throw or answer in sequence.
    /// `file` is for messages, and its ending tells the two apart.
    pub fn add_document(&mut self, file: &str, text: &str) -> Result<(), LoadError> {
        let mut document = Document::parse(file, text)?.value;
        let stubs = if document["stubs"].is_object() { document["stubs"].take() } else { document };
        self.0.extend(Self::from_value(&stubs).map_err(|why| LoadError::Unreadable(format!("{file}: {why}")))?.0);
        Ok(())
    }

    pub(crate) fn from_value(stubs: &Value) -> Result<Self, String> {
        let named = stubs.as_object().ok_or("stubs are a mapping from a name to an answer")?;
        let parse = |(name, stub): (&String, &Value)| {
            let parsed =
                if stub.is_object() { serde_json::from_value::<Stub>(stub.clone()) } else { Ok(Stub::default()) };
            let checked = parsed.map_err(|error| error.to_string()).and_then(|stub| stub.check(name).map(|()| stub));
            checked.map(|stub| (name.clone(), stub)).map_err(|why| format!("the stub `{name}`: {why}"))
        };
        named.iter().map(parse).collect::<Result<_, _>>().map(Self)
    }

    pub(crate) fn insert(&mut self, name: &str, stub: Stub) {
        self.0.insert(name.to_owned(), stub);
    }

    pub(crate) fn extend(&mut self, others: Self) {
        self.0.extend(others.0);
    }

    pub(crate) fn names(&self) -> impl Iterator<Item = &str> {
        self.0.keys().map(String::as_str)
    }

    /// The stubbed functions of the Windmill client, in snake case.
    pub(crate) fn client_names(&self) -> impl Iterator<Item = String> {
        self.names().filter_map(client_name)
    }

    /// The name and stub that fit `subject` most closely, or the last among equals.
    pub(crate) fn closest(&self, subject: Subject<'_>) -> Option<(&String, &Stub)> {
        let closeness = |name: &str| {
            ["step:", "path:", "tool:", "*"].iter().fold(name.to_owned(), |name, part| name.replace(part, "")).len()
        };
        self.0.iter().filter(|(name, _)| subject.answers_to(name)).max_by_key(|(name, _)| closeness(name))
    }

    pub(crate) fn covers(&self, subject: Subject<'_>) -> bool {
        self.names().any(|name| subject.answers_to(name))
    }
}

impl Stub {
    fn check(&self, name: &str) -> Result<(), String> {
        let bodies = [self.body.is_some(), self.base64.is_some(), self.json.is_some()].iter().filter(|it| **it).count();
        let is_response = self.status.is_some() || !self.headers.is_empty() || bodies > 0;
        let forms = [self.result.is_some(), self.throw.is_some(), !self.sequence.is_empty(), is_response];
        if forms.iter().filter(|given| **given).count() != 1 || bodies > 1 {
            return Err("give one of `result`, `throw` and `sequence`, or for HTTP a `status` and a `json` or `body`"
                .to_owned());
        }
        if is_response && http_pattern(name).is_none() {
            return Err(
                "only a stub named like `GET https://host/path` can have a status, headers or a body".to_owned()
            );
        }
        if self.base64.as_ref().is_some_and(|encoded| BASE64_STANDARD.decode(encoded).is_err()) {
            return Err("`base64` does not hold base64".to_owned());
        }
        if self.status.is_some_and(|status| !(200..600).contains(&status)) {
            return Err("a status lies between 200 and 599".to_owned());
        }
        if self.sequence.iter().any(|answer| !answer.sequence.is_empty()) {
            return Err("a sequence cannot hold a sequence".to_owned());
        }
        self.sequence.iter().try_for_each(|answer| answer.check(name))
    }

    pub(crate) fn thrown(&self, usual_name: &str) -> Result<(), StepError> {
        let (name, message) = match &self.throw {
            None => return Ok(()),
            Some(Thrown::Message(message)) => (usual_name, message),
            Some(Thrown::Named { name, message }) => (name.as_str(), message),
        };
        Err(StepError::new(ErrorKind::Exception, message).named(name))
    }

    /// What `body` or `base64` gives.
    pub(crate) fn content(&self) -> Option<Vec<u8>> {
        let decoded = self.base64.as_ref().and_then(|encoded| BASE64_STANDARD.decode(encoded).ok());
        decoded.or_else(|| self.body.clone().map(String::into_bytes))
    }

    /// The value and the bytes of an answer about an S3 object. To a read, a `result` that is text is the content.
    pub(crate) fn into_object(self, is_read: bool) -> Result<(Json, Bytes), StepError> {
        let content = self.content();
        let value = self.json.clone().map_or_else(|| self.into_result(), Ok)?;
        if !is_read {
            return Ok((value, Bytes::new()));
        }
        let as_content = || serde_json::from_str(value.get()).unwrap_or_else(|_| value.get().to_owned());
        Ok((Json::default(), content.unwrap_or_else(|| as_content().into_bytes()).into()))
    }

    pub(crate) fn into_result(self) -> Result<Json, StepError> {
        self.thrown("Error").map(|()| self.result.unwrap_or_default())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_url_pattern_ignores_the_query_unless_it_has_one() {
        let answers = |name, url| Subject::Http { method: "GET", url }.answers_to(name);
        assert!(answers("GET https://a.test/x", "https://a.test/x?page=2"));
        assert!(answers("https://a.test/*/items/*", "https://a.test/v1/items/7"));
        assert!(answers("* https://a.test", "https://a.test/"));
        assert!(!answers("GET https://a.test/x?page=1", "https://a.test/x?page=2"));
        assert!(!answers("POST https://a.test/x", "https://a.test/x"));
        assert!(!answers("GET https://a.test/x", "https://a.test/xy"));
    }

    #[test]
    fn a_step_of_a_nested_flow_answers_only_to_its_address() {
        let inner = Subject::Step { id: "a", address: "each[2]/sub/a", is_top: false };
        assert!(inner.answers_to("each/sub/a") && inner.answers_to("step:each[2]/sub/a"));
        assert!(!inner.answers_to("a") && !inner.answers_to("each[1]/sub/a"));
    }
}
