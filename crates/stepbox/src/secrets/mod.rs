//! Finds known secrets in text, and masks them. This stops accidents: a step that holds a secret can always disguise it.

mod forms;
mod mask;
mod matcher;
mod secret;

use std::borrow::Cow;
use std::collections::BTreeSet;
use std::convert::Infallible;
use std::sync::OnceLock;

use indexmap::IndexMap;
use serde_json::value::RawValue;
use stepbox_policy::json::{outside_strings, quoted, replace_strings, strings, unquoted};

use self::forms::{WHOLE_FORMS, as_structure};
pub(crate) use self::forms::{compact, forms_of, json_escaped, percent_encoded};
pub(crate) use self::mask::Mask;
use self::matcher::Matcher;
pub(crate) use self::secret::{Disclosure, PLACEHOLDER_PREFIX, Secret, placeholder, without_placeholders};
use crate::json::{Json, from_text, start_of};

pub(crate) const MASK: &str = "***";
/// Masking anything shorter would garble ordinary text, and give the value away by doing so.
const SHORTEST: usize = 4;
/// For parts of a secret: its lines, its base64 forms, and the strings in one that is JSON.
const SHORTEST_PART: usize = 8;
/// With no more forms than this, looking for each is quicker than building a matcher.
const FEW_FORMS: usize = 32;

/// A set of secrets, each with the text that takes its place.
#[derive(Clone, Default)]
pub(crate) struct Secrets {
    /// By path and value.
    secrets: IndexMap<(String, String), (Secret, Cow<'static, str>)>,
    /// Each with the positions of the secrets that it is a form of.
    forms: IndexMap<String, Vec<usize>>,
    /// The positions of the forms that are whole JSON objects or arrays.
    structures: BTreeSet<usize>,
    longest: usize,
    total_bytes: usize,
    matcher: OnceLock<Box<Matcher>>,
    /// It keeps secrets from code, which can read a number too. What people are shown keeps its numbers.
    masks_numbers: bool,
}

impl FromIterator<Secret> for Secrets {
    fn from_iter<I: IntoIterator<Item = Secret>>(secrets: I) -> Self {
        let mut all = Self::default();
        for secret in secrets {
            all.add(secret);
        }
        all
    }
}

impl Secrets {
    /// An empty set, for secrets that code must not get.
    pub(crate) fn withheld() -> Self {
        Self { masks_numbers: true, ..Self::default() }
    }

    /// The set of these paths and values, each to be replaced by its placeholder.
    pub(crate) fn bound<'a>(secrets: impl Iterator<Item = (&'a str, &'a str)>) -> Self {
        let mut bound = Self::withheld();
        for (path, value) in secrets {
            bound.add_bound(path, value);
        }
        bound
    }

    pub(crate) fn add(&mut self, secret: Secret) {
        if secret.value.len() >= SHORTEST {
            self.insert(secret, MASK.into(), if self.masks_numbers { SHORTEST } else { SHORTEST_PART });
        }
    }

    /// However short it is.
    fn add_bound(&mut self, path: &str, value: &str) {
        if !value.is_empty() {
            self.insert(Secret::undisclosed(path, value), placeholder(path).into(), value.len().min(SHORTEST_PART));
        }
    }

    fn insert(&mut self, secret: Secret, replacement: Cow<'static, str>, shortest_part: usize) {
        let key = (secret.path.clone(), secret.value.clone());
        if let Some((known, _)) = self.secrets.get_mut(&key) {
            if let Some(disclosure) = &secret.disclosure {
                known.disclosure.get_or_insert_default().merge(disclosure);
            }
            return;
        }
        for (number, form) in forms_of(&secret.value).into_iter().enumerate() {
            if number < WHOLE_FORMS || form.len() >= shortest_part {
                let length = form.len();
                let owners = self.forms.entry(form).or_default();
                self.longest = self.longest.max(length);
                self.total_bytes += if owners.is_empty() { length } else { 0 };
                owners.extend((owners.last() != Some(&self.secrets.len())).then_some(self.secrets.len()));
            }
        }
        self.structures.extend(as_structure(&secret.value).and_then(|form| self.forms.get_index_of(&form)));
        self.secrets.insert(key, (secret, replacement));
        self.matcher.take();
    }

    pub(crate) fn is_empty(&self) -> bool {
        self.secrets.is_empty()
    }

    pub(crate) fn iter(&self) -> impl Iterator<Item = &Secret> {
        self.secrets.values().map(|(secret, _)| secret)
    }

    /// The length of the longest form.
    pub(crate) fn longest(&self) -> usize {
        self.longest
    }

    /// The length of all forms together.
    pub(crate) fn total_bytes(&self) -> usize {
        self.total_bytes
    }

    fn matcher(&self) -> &Matcher {
        self.matcher
            .get_or_init(|| Box::new(Matcher::new(&self.forms.keys().map(String::as_bytes).collect::<Vec<_>>())))
    }

    pub(crate) fn occur_in(&self, text: &str) -> bool {
        if self.forms.len() <= FEW_FORMS {
            return self.forms.keys().any(|form| text.contains(form));
        }
        self.matcher().matches(text.as_bytes()).next().is_some()
    }

    /// The secrets that occur in `json`, in a string or a number.
    pub(crate) fn found_in(&self, json: &str) -> Vec<Secret> {
        if self.is_empty() {
            return Vec::new();
        }
        let escaped = strings(json).map(|(span, _)| &json[span]).filter(|string| string.contains('\\')).map(unquoted);
        let mut forms = BTreeSet::new();
        let compacted = (!self.structures.is_empty()).then(|| compact(json).into());
        for text in escaped.chain([json.into()]).chain(compacted).filter(|text| self.occur_in(text)) {
            forms.extend(self.matcher().matches(text.as_bytes()).map(|(_, form)| form));
        }
        let found: BTreeSet<_> = forms.into_iter().flat_map(|form| &self.forms[form]).collect();
        found.into_iter().map(|position| self.secrets[*position].0.clone()).collect()
    }

    /// `bytes` with the secrets replaced, or `None` if that would be longer than `limit`.
    pub(crate) fn replace_in_bytes(&self, bytes: &[u8], limit: usize) -> Option<Vec<u8>> {
        let (mut replaced, mut copied) = (Vec::new(), 0);
        for (span, form) in self.matcher().joined_matches(bytes) {
            replaced.extend_from_slice(&bytes[copied..span.start]);
            replaced.extend_from_slice(self.secrets[self.forms[form][0]].1.as_bytes());
            copied = span.end;
            if replaced.len() > limit {
                return None;
            }
        }
        replaced.extend_from_slice(&bytes[copied..]);
        (replaced.len() <= limit).then_some(replaced)
    }

    /// `None` if no secret occurs in `bytes`. What is not text keeps its length, since it may hold offsets.
    pub(crate) fn replaced_in_bytes(&self, bytes: &[u8]) -> Option<Vec<u8>> {
        self.matcher().matches(bytes).next()?;
        if !bytes.contains(&0) && str::from_utf8(bytes).is_ok() {
            return self.replace_in_bytes(bytes, usize::MAX);
        }
        let mut masked = bytes.to_vec();
        self.matcher().joined_matches(bytes).for_each(|(span, _)| masked[span].fill(b'*'));
        Some(masked)
    }

    /// `None` if no secret occurs in `text`.
    fn replaced(&self, text: &str) -> Option<String> {
        // Forms are whole characters, so what is left of the text is too.
        self.occur_in(text).then(|| String::from_utf8(self.replace_in_bytes(text.as_bytes(), usize::MAX)?).ok())?
    }

    pub(crate) fn mask(&self, text: String) -> String {
        self.replaced(&text).unwrap_or(text)
    }

    /// `None` if no secret occurs in `json`.
    pub(crate) fn replaced_in_json(&self, json: &str) -> Option<String> {
        if self.is_empty() {
            return None;
        }
        let mut edited = self.mask_structures(json);
        let Ok(strings) = replace_strings::<Infallible>(edited.as_deref().unwrap_or(json), |text, _| {
            Ok(self.replaced(text).map(|text| quoted(&text)))
        });
        edited = strings.or(edited);
        let rest = edited.as_deref().unwrap_or(json);
        (self.masks_numbers && self.occur_in(rest))
            .then(|| self.mask_numbers(rest))
            .filter(|masked| masked != rest)
            .or(edited)
    }

    /// `None` if no object or array in `json` is a secret.
    fn mask_structures(&self, json: &str) -> Option<String> {
        if self.structures.is_empty() {
            return None;
        }
        let (json, mut masked, mut copied) = (compact(json), String::new(), 0);
        let mut outside = outside_strings(json.as_bytes()).map(|(at, _)| at).peekable();
        for (span, _) in self.matcher().matches(json.as_bytes()).filter(|(_, form)| self.structures.contains(form)) {
            while outside.next_if(|at| *at < span.start).is_some() {}
            if span.start >= copied && outside.peek() == Some(&span.start) {
                masked.extend([&json[copied..span.start], "\"***\""]);
                copied = span.end;
            }
        }
        (copied > 0).then(|| masked + &json[copied..])
    }

    fn mask_numbers(&self, json: &str) -> String {
        let is_in_number = |character: char| character.is_ascii_digit() || "+-.eE".contains(character);
        let (mut masked, mut copied) = (String::with_capacity(json.len()), 0);
        for string in strings(json).map(|(span, _)| span).chain(std::iter::once(json.len()..json.len())) {
            for piece in json[copied..string.start].split_inclusive(|character| !is_in_number(character)) {
                let number = piece.trim_end_matches(|character| !is_in_number(character));
                let is_secret = number.contains(|character: char| character.is_ascii_digit()) && self.occur_in(number);
                masked.extend([if is_secret { "\"***\"" } else { number }, &piece[number.len()..]]);
            }
            masked.push_str(&json[string.clone()]);
            copied = string.end;
        }
        masked
    }

    pub(crate) fn masked_json(&self, json: &RawValue) -> Json {
        self.replaced_in_json(json.get()).map_or_else(|| json.to_owned(), from_text)
    }

    /// `json` masked, or if it has more than `limit` bytes, a string with its start. No part of a secret is left at the cut.
    pub(crate) fn shown(&self, json: &str, limit: usize) -> Json {
        if json.len() <= limit + self.longest {
            let masked = self.replaced_in_json(json).unwrap_or_else(|| json.to_owned());
            return if masked.len() <= limit { from_text(masked) } else { start_of(&masked, limit, masked.len()) };
        }
        let start = self.mask(json[..json.floor_char_boundary(limit + self.longest)].to_owned());
        start_of(&start, start.len().saturating_sub(self.longest), json.len())
    }

    /// How much of `bytes` can be masked and passed on, whatever follows: all whole lines, and all but the length of a
    /// secret. Holding back only what starts a secret would let a reader guess one byte by byte.
    pub(crate) fn settled_length(&self, bytes: &[u8]) -> usize {
        let lines = &bytes[..memchr::memrchr(b'\n', bytes).map_or(0, |last| last + 1)];
        let goes_on = |form: &String| {
            let mut line_ends = memchr::memchr_iter(b'\n', form.as_bytes()).map(|at| at + 1);
            line_ends.any(|end| end < form.len() && lines.ends_with(&form.as_bytes()[..end]))
        };
        let settled_lines = if self.forms.keys().any(goes_on) { 0 } else { lines.len() };
        let length = bytes.len().saturating_sub(self.longest.saturating_sub(1)).max(settled_lines);
        let last = self.matcher().joined_matches(bytes).find(|(span, _)| span.end > length);
        last.map_or(length, |(span, _)| span.start.min(length))
    }

    /// How many bytes at the end of `text` could be the start of a secret.
    pub(crate) fn open_end(&self, text: &str) -> usize {
        let mut ends = text.char_indices().map(|(at, _)| &text[at..]).skip_while(|end| end.len() >= self.longest);
        ends.find(|end| self.iter().any(|secret| secret.value.starts_with(end))).map_or(0, str::len)
    }
}

#[cfg(test)]
mod tests {
    use base64::Engine;
    use base64::prelude::BASE64_STANDARD;

    use super::*;

    #[test]
    fn a_secret_is_masked_in_its_usual_encodings() {
        let (secret, mut secrets) = ("p@ss \"word\"/42", Secrets::default());
        secrets.add(Secret::undisclosed("f/a/key", secret));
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
        secrets.add(Secret::undisclosed("f/a/one", "wJalr/K7+bPx="));
        secrets.add(Secret::undisclosed("f/a/two", "pässw(or)d!12"));
        secrets.add(Secret::undisclosed("f/a/json", r#"{"user": "bob", "password": "hunter2hunter2"}"#));
        for text in ["wJalr/K7%2BbPx%3D", "p%C3%A4ssw(or)d!12", r"p\u00e4ssw(or)d!12", "hunter2hunter2"] {
            assert_eq!(secrets.mask(format!("bob <{text}>")), "bob <***>");
        }
    }

    #[test]
    fn masking_leaves_json_valid() {
        let mut secrets = Secrets::default();
        secrets.add(Secret::undisclosed("f/a/pin", "1234"));
        assert_eq!(
            secrets.masked_json(&RawValue::from_string(r#"[912345,"pin 1234"]"#.into()).unwrap()).get(),
            r#"[912345,"pin ***"]"#
        );
    }

    #[test]
    fn what_is_withheld_from_code_goes_from_numbers_too() {
        let mut secrets = Secrets::withheld();
        secrets.add(Secret::undisclosed("f/a/pin", "1234"));
        assert_eq!(
            secrets.replaced_in_json(r#"[true,-912345,"pin 1234", 7]"#).unwrap(),
            r#"[true,"***","pin ***", 7]"#
        );
    }

    #[test]
    fn secrets_that_overlap_leave_nothing_of_each_other() {
        let secrets: Secrets =
            ["abcdef", "defghi", "bcde"].map(|value| Secret::undisclosed(value, value)).into_iter().collect();
        assert_eq!(secrets.mask("<abcdefghi> <bcdebcde>".to_owned()), "<***> <******>");
    }
}
