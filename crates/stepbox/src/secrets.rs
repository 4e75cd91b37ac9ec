//! Masks known secrets. This stops accidents: a step that holds a secret can always disguise it.

use std::collections::BTreeMap;

use base64::Engine;
use base64::prelude::{BASE64_STANDARD_NO_PAD, BASE64_URL_SAFE_NO_PAD};
use serde_json::value::RawValue;

use crate::StepError;
use crate::json::{Json, map_text};

const MASK: &str = "***";
/// Masking anything shorter would garble ordinary text, and give the value away by doing so.
const SHORTEST: usize = 4;
/// For parts of a secret: its lines, and its base64 forms.
const SHORTEST_PART: usize = 8;

#[derive(Clone, Default)]
pub(crate) struct Secrets {
    /// The values by path.
    pub(crate) known: BTreeMap<String, String>,
    /// Longest first, so that a secret that holds another is masked whole.
    forms: Vec<String>,
}

impl Secrets {
    pub(crate) fn add(&mut self, path: &str, value: &str) {
        if value.len() < SHORTEST
            || self.known.insert(path.to_owned(), value.to_owned()).is_some_and(|old| old == value)
        {
            return;
        }
        let form_encoded: String = url::form_urlencoded::byte_serialize(value.as_bytes()).collect();
        self.forms.extend([value.to_owned(), json_escaped(value), form_encoded.replace('+', "%20"), form_encoded]);
        let parts = value.lines().map(|line| line.trim().to_owned()).chain(base64_forms(value));
        self.forms.extend(parts.filter(|part| part.len() >= SHORTEST_PART));
        self.forms.sort_by(|left, right| right.len().cmp(&left.len()).then_with(|| left.cmp(right)));
        self.forms.dedup();
    }

    pub(crate) fn longest(&self) -> usize {
        self.forms.first().map_or(0, String::len)
    }

    pub(crate) fn total_bytes(&self) -> usize {
        self.forms.iter().map(String::len).sum()
    }

    pub(crate) fn occur_in(&self, text: &str) -> bool {
        self.forms.iter().any(|form| text.contains(form))
    }

    pub(crate) fn mask(&self, text: String) -> String {
        self.forms.iter().fold(text, |text, form| if text.contains(form) { text.replace(form, MASK) } else { text })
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
