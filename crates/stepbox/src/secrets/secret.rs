//! A secret, and how it came into a run.

use std::collections::BTreeSet;

use serde::{Deserialize, Serialize};

use super::MASK;

const PLACEHOLDER_DIGITS: usize = 24;

/// One value that a secret variable has or had.
#[derive(Clone, Serialize, Deserialize)]
pub(crate) struct Secret {
    pub(crate) path: String,
    pub(crate) value: String,
    /// `None` if no code was given it, although it may occur in data all the same.
    pub(crate) disclosure: Option<Disclosure>,
}

/// How code came to be given a secret. It is stored with what the code made, and decides who may read that.
#[derive(Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub(crate) struct Disclosure {
    /// The resources that led to it. Whoever may read one of them gets the secret too.
    pub(crate) resources: BTreeSet<String>,
    /// The operator's own arguments led to it.
    pub(crate) by_operator: bool,
    /// The embedding program supplied it, and so may have runs in the same workspace that lack it.
    pub(crate) from_embedder: bool,
}

impl Disclosure {
    pub(crate) fn merge(&mut self, other: &Self) {
        self.resources.extend(other.resources.iter().cloned());
        self.by_operator |= other.by_operator;
        self.from_embedder |= other.from_embedder;
    }
}

impl Secret {
    pub(crate) fn undisclosed(path: &str, value: &str) -> Self {
        Self { path: path.to_owned(), value: value.to_owned(), disclosure: None }
    }

    pub(crate) fn disclosed(path: &str, value: &str, disclosure: Disclosure) -> Self {
        Self { disclosure: Some(disclosure), ..Self::undisclosed(path, value) }
    }
}

/// What a step holds in place of a secret that is bound to hosts. It survives URL and form encoding.
pub(crate) fn placeholder(path: &str) -> String {
    format!("{PLACEHOLDER_PREFIX}{}", &blake3::hash(path.as_bytes()).to_hex()[..PLACEHOLDER_DIGITS])
}

/// `text` with `***` for each placeholder, so that a secret reads the same whether it is bound to hosts or not.
pub(crate) fn without_placeholders(text: &str) -> String {
    let mut parts = text.split(PLACEHOLDER_PREFIX);
    let mut masked = parts.next().unwrap_or_default().to_owned();
    for part in parts {
        match part.split_at_checked(PLACEHOLDER_DIGITS) {
            Some((digits, rest)) if digits.bytes().all(|digit| digit.is_ascii_hexdigit()) => {
                masked.extend([MASK, rest])
            }
            _ => masked.extend([PLACEHOLDER_PREFIX, part]),
        }
    }
    masked
}

pub(crate) const PLACEHOLDER_PREFIX: &str = "stepbox-secret-";
