//! Sort keys. The guest keeps them, so that sorting asks once for each text and not for each comparison.

use icu_collator::Collator;
use icu_collator::options::{AlternateHandling, CaseLevel, CollatorOptions, Strength};
use icu_collator::preferences::CollationCaseFirst;
use icu_collator::provider::{Baked, CollationMetadataV1};
use icu_locale::Locale;
use serde::Deserialize;
use serde_json::json;

use crate::data::{Reply, Tag, check_size, load};
use crate::text::stream_safe;

const MAX_TEXT_BYTES: usize = 256 << 10;
/// The values of `-u-co-` in UTS 35 that ICU4X has, apart from the usual one.
pub(crate) const KINDS: [&str; 11] =
    ["compat", "dict", "emoji", "eor", "phonebk", "phonetic", "pinyin", "stroke", "trad", "unihan", "zhuyin"];

/// The orders that a locale has beside its usual one.
pub(crate) fn kinds(locale: &Locale) -> Vec<&'static str> {
    KINDS.into_iter().filter(|kind| load::<CollationMetadataV1>(&Baked, locale, kind).is_ok()).collect()
}

pub(crate) fn defaults(locale: &Locale) -> Reply {
    let resolved = Collator::try_new(locale.into(), CollatorOptions::default())?.resolved_options();
    Ok(json!({
        "ignorePunctuation": resolved.alternate_handling == AlternateHandling::Shifted,
        "caseFirst": if resolved.case_first == CollationCaseFirst::Upper { "upper" } else { "false" },
        "collations": kinds(locale),
    })
    .to_string())
}

#[derive(Deserialize)]
#[serde(rename_all = "snake_case")]
enum Sensitivity {
    Base,
    Accent,
    Case,
    Variant,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
pub(crate) struct Options {
    /// With the keywords `co`, `kf` and `kn`.
    locale: Tag,
    sensitivity: Sensitivity,
    ignore_punctuation: bool,
}

impl Options {
    /// The key has a character for each byte, so that JavaScript's `<` compares it.
    pub(crate) fn sort_key(&self, text: &[u8]) -> Reply {
        check_size(text, MAX_TEXT_BYTES, "a text to compare")?;
        let mut options = CollatorOptions::default();
        options.strength = Some(match self.sensitivity {
            Sensitivity::Base | Sensitivity::Case => Strength::Primary,
            Sensitivity::Accent => Strength::Secondary,
            Sensitivity::Variant => Strength::Tertiary,
        });
        options.case_level = matches!(self.sensitivity, Sensitivity::Case).then_some(CaseLevel::On);
        options.alternate_handling =
            Some(if self.ignore_punctuation { AlternateHandling::Shifted } else { AlternateHandling::NonIgnorable });
        let text = stream_safe(&String::from_utf8_lossy(text));
        let mut key = Vec::new();
        let Ok(()) = Collator::try_new((&self.locale.0).into(), options)?.write_sort_key_to(&text, &mut key);
        Ok(key.into_iter().map(char::from).collect())
    }
}
