//! Masks known secrets. This stops accidents: a step that holds a secret can always disguise it.

use std::collections::BTreeMap;

use base64::Engine;
use base64::prelude::{BASE64_STANDARD_NO_PAD, BASE64_URL_SAFE_NO_PAD};
use serde_json::value::RawValue;

use crate::StepError;
use crate::json::{Json, map_text};

pub(crate) const MASK: &str = "***";
/// Masking anything shorter would garble ordinary text, and give the value away by doing so.
const SHORTEST: usize = 4;
/// For parts of a secret: its lines, and its base64 forms.
pub(crate) const SHORTEST_PART: usize = 8;

#[derive(Clone, Default)]
pub(crate) struct Secrets {
    /// The values by path.
    pub(crate) known: BTreeMap<String, String>,
    /// Longest first, so that a secret that holds another is masked whole.
    forms: Vec<Form>,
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
    let form_encoded: String = url::form_urlencoded::byte_serialize(value.as_bytes()).collect();
    let whole = [value.to_owned(), json_escaped(value), form_encoded.replace('+', "%20"), form_encoded];
    whole.into_iter().chain(base64_forms(value)).chain(value.lines().map(|line| line.trim().to_owned())).collect()
}

const WHOLE_FORMS: usize = 4;

/// In one pass, so that what is put in is not searched again.
fn replace_forms(text: &str, forms: &[Form], replacement: &impl Fn(&Form) -> String) -> String {
    let Some(position) = forms.iter().position(|form| text.contains(&form.text)) else { return text.to_owned() };
    let (form, shorter) = (&forms[position], &forms[position + 1..]);
    let parts: Vec<_> = text.split(&form.text).map(|part| replace_forms(part, shorter, replacement)).collect();
    parts.join(&replacement(form))
}

impl Secrets {
    pub(crate) fn add(&mut self, path: &str, value: &str) {
        if value.len() < SHORTEST
            || self.known.insert(path.to_owned(), value.to_owned()).is_some_and(|old| old == value)
        {
            return;
        }
        let forms =
            forms_of(value).into_iter().enumerate().map(|(number, text)| Form { text, path: path.to_owned(), number });
        self.forms.extend(forms.filter(|form| form.number < WHOLE_FORMS || form.text.len() >= SHORTEST_PART));
        self.forms
            .sort_by(|left, right| right.text.len().cmp(&left.text.len()).then_with(|| left.text.cmp(&right.text)));
        self.forms.dedup_by(|later, earlier| later.text == earlier.text);
    }

    pub(crate) fn longest(&self) -> usize {
        self.forms.first().map_or(0, |form| form.text.len())
    }

    pub(crate) fn total_bytes(&self) -> usize {
        self.forms.iter().map(|form| form.text.len()).sum()
    }

    pub(crate) fn occur_in(&self, text: &str) -> bool {
        self.forms.iter().any(|form| text.contains(&form.text))
    }

    pub(crate) fn mask(&self, text: String) -> String {
        let mask =
            |text: String, form: &Form| if text.contains(&form.text) { text.replace(&form.text, MASK) } else { text };
        self.forms.iter().fold(text, mask)
    }

    /// Puts `reference(path, form number)` in the place of each secret in the strings of `json`.
    pub(crate) fn conceal(&self, json: Json, reference: impl Fn(&str, usize) -> String) -> Json {
        if self.forms.is_empty() {
            return json;
        }
        map_text(&json, |text| replace_forms(text, &self.forms, &|form| reference(&form.path, form.number)))
    }

    pub(crate) fn mask_json(&self, json: &mut Json) {
        if !self.forms.is_empty() {
            *json = self.masked_json(json);
        }
    }

    pub(crate) fn masked_json(&self, json: &RawValue) -> Json {
        if self.forms.is_empty() { json.to_owned() } else { map_text(json, |text| self.mask(text.to_owned())) }
    }

    pub(crate) fn mask_error(&self, error: &mut StepError) {
        error.name = self.mask(std::mem::take(&mut error.name));
        error.message = self.mask(std::mem::take(&mut error.message));
        error.stack = error.stack.take().map(|stack| self.mask(stack.into()).into());
        error.extra.iter_mut().for_each(|extra| self.mask_json(extra));
    }
}

/// `text` as it stands inside a JSON string.
pub(crate) fn json_escaped(text: &str) -> String {
    let quoted = serde_json::Value::from(text).to_string();
    quoted[1..quoted.len() - 1].to_owned()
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
        for user in ["", "a:", "ab:", "abc:"] {
            assert!(secrets.mask(BASE64_STANDARD.encode(format!("{user}{secret}"))).contains(MASK), "{user}");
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
