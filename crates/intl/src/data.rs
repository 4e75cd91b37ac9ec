//! What all operations share: language tags, refusals, and access to ICU4X's data.

use std::fmt::Display;

use icu_locale::Locale;
use icu_provider::prelude::*;
use serde::Deserialize;

const MAX_TAG_BYTES: usize = 512;

pub(crate) type Reply = Result<String, Refusal>;

/// The guest throws it as a `RangeError`, unless it is `unsupported`.
pub(crate) struct Refusal(pub(crate) String);

impl Refusal {
    /// For what is valid, and missing here.
    pub(crate) fn unsupported(what: impl Display) -> Self {
        Self(format!("unsupported: {what}"))
    }
}

impl<E: Display> From<E> for Refusal {
    fn from(error: E) -> Self {
        Self(error.to_string())
    }
}

/// A well-formed language tag.
#[derive(Deserialize)]
#[serde(try_from = "String")]
pub(crate) struct Tag(pub(crate) Locale);

impl TryFrom<String> for Tag {
    type Error = String;

    fn try_from(text: String) -> Result<Self, String> {
        if text.len() > MAX_TAG_BYTES {
            return Err(format!("a language tag may have {MAX_TAG_BYTES} characters"));
        }
        Locale::try_from_str(&text).map(Self).map_err(|_| format!("Invalid language tag: {text}"))
    }
}

/// Loads `M` for the locale or the nearest of its parents. `attributes` choose among several values, or are empty.
pub(crate) fn load<M: DataMarker>(
    provider: &impl DataProvider<M>,
    locale: &Locale,
    attributes: &str,
) -> Result<DataResponse<M>, Refusal> {
    let attributes = DataMarkerAttributes::try_from_str(attributes).map_err(|_| "the name is malformed")?;
    let locale = M::make_locale(locale.into());
    let id = DataIdentifierBorrowed::for_marker_attributes_and_locale(attributes, &locale);
    Ok(provider.load(DataRequest { id, ..Default::default() })?)
}

pub(crate) fn check_size(bytes: &[u8], limit: usize, what: &str) -> Result<(), Refusal> {
    if bytes.len() > limit {
        return Err(format!("{what} may have {limit} bytes").into());
    }
    Ok(())
}
