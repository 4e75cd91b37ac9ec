//! Masks known secrets. This stops accidents: a step that holds a secret can always disguise it.

use std::collections::BTreeMap;
use std::sync::OnceLock;

use aho_corasick::{AhoCorasick, AhoCorasickKind, MatchKind};
use base64::Engine;
use base64::prelude::{BASE64_STANDARD_NO_PAD, BASE64_URL_SAFE_NO_PAD};
use serde_json::Value;
use serde_json::value::RawValue;
use stepbox_sandbox::{CUT, MAX_ERROR_TEXT};

use crate::StepError;
use crate::json::{Json, map_text};

pub(crate) const MASK: &str = "***";
/// Masking anything shorter would garble ordinary text, and give the value away by doing so.
const SHORTEST: usize = 4;
/// For parts of a secret: its lines, its base64 forms, and the strings in one that is JSON.
pub(crate) const SHORTEST_PART: usize = 8;
/// How many of [`forms_of`] are the whole value.
const WHOLE_FORMS: usize = 8;
/// With no more forms than this, looking for each is quicker than building a searcher.
const FEW_FORMS: usize = 32;

#[derive(Clone, Default)]
pub(crate) struct Secrets {
    /// The values by path.
    pub(crate) known: BTreeMap<String, String>,
    forms: Vec<Form>,
    longest: usize,
    total_bytes: usize,
    searcher: OnceLock<Option<AhoCorasick>>,
}

/// One way of writing a secret.
#[derive(Clone)]
struct Form {
    text: String,
    path: String,
    /// Its place in [`forms_of`].
    number: usize,
}

/// The ways in which `value` is usually written. Stored runs refer to them by position.
pub(crate) fn forms_of(value: &str) -> Vec<String> {
    // Python's `quote` and `quote_plus`, JavaScript's `encodeURIComponent`, and forms.
    let mut forms = vec![value.to_owned(), json_escaped(value), ascii_escaped(value)];
    forms.extend(["~/", "~!*'()", "~"].map(|kept| percent_encoded(value, kept)));
    forms.extend(["~", "*"].map(|kept| percent_encoded(value, kept).replace("%20", "+")));
    forms.extend(base64_forms(value).chain(value.lines().map(|line| line.trim().to_owned())));
    let mut inside = Vec::from_iter(serde_json::from_str::<Value>(value));
    while let Some(part) = inside.pop() {
        match part {
            Value::String(text) => forms.extend([json_escaped(&text), text]),
            Value::Array(items) => inside.extend(items),
            Value::Object(fields) => inside.extend(fields.into_values()),
            _ => {}
        }
    }
    // JSON within a JSON string, as in an echo of a request's body, and JSON as PHP writes it.
    let escaped = json_escaped(value);
    forms.extend([json_escaped(&escaped), ascii_escaped(&escaped), ascii_escaped(value).replace('/', "\\/")]);
    forms
}

impl Secrets {
    pub(crate) fn add(&mut self, path: &str, value: &str) {
        if value.len() < SHORTEST
            || self.known.insert(path.to_owned(), value.to_owned()).is_some_and(|old| old == value)
        {
            return;
        }
        let mut seen = std::collections::HashSet::new();
        for (number, text) in forms_of(value).into_iter().enumerate() {
            if (number < WHOLE_FORMS || text.len() >= SHORTEST_PART) && seen.insert(text.clone()) {
                (self.longest, self.total_bytes) = (self.longest.max(text.len()), self.total_bytes + text.len());
                self.forms.push(Form { text, path: path.to_owned(), number });
            }
        }
        self.searcher.take();
    }

    pub(crate) fn longest(&self) -> usize {
        self.longest
    }

    pub(crate) fn total_bytes(&self) -> usize {
        self.total_bytes
    }

    /// Prefers the longest match, so that a secret that holds another is masked whole.
    fn searcher(&self) -> Option<&AhoCorasick> {
        let build = || {
            let mut builder = AhoCorasick::builder();
            builder.kind(Some(AhoCorasickKind::NoncontiguousNFA)).match_kind(MatchKind::LeftmostLongest);
            builder.build(self.forms.iter().map(|form| &form.text)).ok()
        };
        self.searcher.get_or_init(build).as_ref()
    }

    pub(crate) fn occur_in(&self, text: &str) -> bool {
        if self.forms.len() <= FEW_FORMS {
            return self.forms.iter().any(|form| text.contains(&form.text));
        }
        text.len() >= SHORTEST && self.searcher().is_none_or(|searcher| searcher.is_match(text))
    }

    fn replace(&self, text: String, replacement: impl Fn(&Form) -> String) -> String {
        if !self.occur_in(&text) {
            return text;
        }
        let Some(searcher) = self.searcher() else { return MASK.to_owned() };
        let mut replaced = String::new();
        searcher.replace_all_with(&text, &mut replaced, |found, _, replaced| {
            replaced.push_str(&replacement(&self.forms[found.pattern().as_usize()]));
            true
        });
        replaced
    }

    pub(crate) fn mask(&self, text: String) -> String {
        self.replace(text, |_| MASK.to_owned())
    }

    /// Puts `reference(path, form number)` in the place of each secret in the strings of `json`.
    pub(crate) fn conceal(&self, json: Json, reference: impl Fn(&str, usize) -> String) -> Json {
        if self.forms.is_empty() {
            return json;
        }
        let Ok(concealed) = crate::json::replace_strings::<std::convert::Infallible>(&json, |text, is_key| {
            let holds_one = self.occur_in(text) && !is_own_word(text, is_key);
            Ok(holds_one.then(|| {
                crate::json::to_json(&self.replace(text.to_owned(), |form| reference(&form.path, form.number)))
            }))
        });
        concealed
    }

    /// How many bytes at the end of `text` could be the start of a secret.
    pub(crate) fn open_end(&self, text: &str) -> usize {
        let mut ends = text.char_indices().map(|(at, _)| &text[at..]).skip_while(|end| end.len() >= self.longest);
        ends.find(|end| self.known.values().any(|value| value.starts_with(end))).map_or(0, str::len)
    }

    pub(crate) fn mask_json(&self, json: &mut Json) {
        if !self.forms.is_empty() {
            *json = self.masked_json(json);
        }
    }

    pub(crate) fn masked_json(&self, json: &RawValue) -> Json {
        if self.forms.is_empty() { json.to_owned() } else { map_text(json, |text| self.mask(text.to_owned())) }
    }

    /// A secret across a cut cannot be recognised, so as much as the longest one goes too.
    fn mask_cut(&self, text: String) -> String {
        let text = self.mask(text);
        match text.strip_suffix(CUT) {
            Some(kept) => {
                format!("{}{CUT}", &kept[..kept.floor_char_boundary(kept.len().saturating_sub(self.longest))])
            }
            None => text,
        }
    }

    pub(crate) fn mask_error(&self, error: &mut StepError) {
        error.name = self.mask_cut(std::mem::take(&mut error.name));
        error.message = self.mask_cut(std::mem::take(&mut error.message));
        error.stack = error.stack.take().map(|stack| {
            // A long Python traceback has lost its start.
            let unsure = if stack.len() >= MAX_ERROR_TEXT { self.longest } else { 0 };
            let stack = self.mask_cut(stack.into());
            stack[stack.floor_char_boundary(unsure)..].into()
        });
        error.extra.iter_mut().for_each(|extra| self.mask_json(extra));
    }
}

/// A secret such as `real` must not make the names in the store's own entries unreadable.
fn is_own_word(text: &str, is_key: bool) -> bool {
    fn names<T: serde::de::DeserializeOwned>(text: &str) -> bool {
        serde_json::from_value::<T>(text.into()).is_ok()
    }
    let is_word = text.len() <= 20 && text.bytes().all(|byte| byte.is_ascii_lowercase() || byte == b'_');
    is_word
        && (is_key
            || [names::<crate::Mode>, names::<crate::Status>, names::<crate::ErrorKind>, names::<crate::Access>]
                .iter()
                .any(|names| names(text)))
}

/// `text` as it stands inside a JSON string.
pub(crate) fn json_escaped(text: &str) -> String {
    let quoted = serde_json::Value::from(text).to_string();
    quoted[1..quoted.len() - 1].to_owned()
}

/// As Python's `json.dumps` writes it.
fn ascii_escaped(text: &str) -> String {
    let escape = |unit: u16| {
        u8::try_from(unit)
            .ok()
            .filter(u8::is_ascii)
            .map_or_else(|| format!("\\u{unit:04x}"), |byte| char::from(byte).into())
    };
    json_escaped(text).encode_utf16().map(escape).collect()
}

/// With everything escaped but letters, digits, `-_.` and `kept`.
pub(crate) fn percent_encoded(text: &str, kept: &str) -> String {
    let mut encoded = String::with_capacity(text.len());
    for byte in text.bytes() {
        if byte.is_ascii_alphanumeric() || b"-_.".contains(&byte) || kept.as_bytes().contains(&byte) {
            encoded.push(byte.into());
        } else {
            encoded.push_str(&format!("%{byte:02X}"));
        }
    }
    encoded
}

/// The characters that `value` alone decides, at each of the three places where it can start.
fn base64_forms(value: &str) -> impl Iterator<Item = String> {
    (0..3).flat_map(move |offset| {
        let padded = [&[0; 2][..offset], value.as_bytes()].concat();
        let decided = (offset * 8).div_ceil(6)..padded.len() * 8 / 6;
        [BASE64_STANDARD_NO_PAD, BASE64_URL_SAFE_NO_PAD]
            .map(|alphabet| alphabet.encode(&padded)[decided.clone()].to_owned())
    })
}

#[cfg(test)]
mod tests {
    use base64::prelude::BASE64_STANDARD;

    use super::*;

    #[test]
    fn a_secret_is_masked_in_its_usual_encodings() {
        let (secret, mut secrets) = ("p@ss \"word\"/42", Secrets::default());
        secrets.add("f/a/key", secret);
        for text in [secret, r#"p@ss \"word\"/42"#, "p%40ss+%22word%22%2F42", "p%40ss%20%22word%22%2F42"] {
            assert_eq!(secrets.mask(format!("<{text}>")), "<***>");
        }
        for text in [r#"p@ss \\\"word\\\"/42"#, r#"p@ss \"word\"\/42"#] {
            assert_eq!(secrets.mask(format!("<{text}>")), "<***>");
        }
        for user in ["", "a:", "ab:", "abc:"] {
            assert!(secrets.mask(BASE64_STANDARD.encode(format!("{user}{secret}"))).contains(MASK), "{user}");
        }
    }

    #[test]
    fn what_libraries_make_of_a_secret_is_masked() {
        let mut secrets = Secrets::default();
        secrets.add("f/a/one", "wJalr/K7+bPx=");
        secrets.add("f/a/two", "pässw(or)d!12");
        secrets.add("f/a/json", r#"{"user": "bob", "password": "hunter2hunter2"}"#);
        for text in ["wJalr/K7%2BbPx%3D", "p%C3%A4ssw(or)d!12", r"p\u00e4ssw(or)d!12", "hunter2hunter2"] {
            assert_eq!(secrets.mask(format!("bob <{text}>")), "bob <***>");
        }
    }

    #[test]
    fn masking_leaves_json_valid() {
        let mut secrets = Secrets::default();
        secrets.add("f/a/pin", "1234");
        assert_eq!(
            secrets.masked_json(&RawValue::from_string(r#"[912345,"pin 1234"]"#.into()).unwrap()).get(),
            r#"[912345,"pin ***"]"#
        );
    }
}
