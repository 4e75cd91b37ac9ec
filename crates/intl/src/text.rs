//! Segments text, and changes its case.

use icu_casemap::CaseMapper;
use icu_locale::Locale;
use icu_properties::CodePointMapData;
use icu_properties::props::{GeneralCategory, GeneralCategoryGroup};
use icu_segmenter::options::{SentenceBreakOptions, WordBreakOptions};
use icu_segmenter::{GraphemeClusterSegmenter, SentenceSegmenter, WordSegmenter};
use serde::Deserialize;
use serde_json::json;

use crate::data::{Reply, check_size};

/// The guest sends a long text in windows.
const MAX_WINDOW_BYTES: usize = 96 << 10;
/// Each step through a run of Thai or Chinese costs as much as the rest of the run.
const MAX_SEGMENTS: usize = 1024;
const MAX_CASE_BYTES: usize = 256 << 10;
/// Collation and Greek case take quadratic time in a run of combining marks. This is the bound of UAX 15.
const MAX_MARKS_IN_A_ROW: usize = 30;

#[derive(Clone, Copy, Deserialize)]
#[serde(rename_all = "snake_case")]
pub(crate) enum Granularity {
    Grapheme,
    Word,
    Sentence,
}

/// Where each of the first segments ends, in UTF-16 code units.
pub(crate) fn segment(locale: &Locale, granularity: Granularity, text: &[u8]) -> Reply {
    check_size(text, MAX_WINDOW_BYTES, "a window of text to segment")?;
    let text = str::from_utf8(text)?;
    Ok(match granularity {
        Granularity::Grapheme => describe(text, GraphemeClusterSegmenter::new().segment_str(text)),
        Granularity::Word => {
            let mut options = WordBreakOptions::default();
            options.content_locale = Some(&locale.id);
            describe(text, WordSegmenter::try_new_dictionary(options)?.as_borrowed().segment_str(text))
        }
        Granularity::Sentence => {
            let mut options = SentenceBreakOptions::default();
            options.content_locale = Some(&locale.id);
            describe(text, SentenceSegmenter::try_new(options)?.as_borrowed().segment_str(text))
        }
    })
}

fn describe(text: &str, boundaries: impl Iterator<Item = usize>) -> String {
    let (mut start, mut units) = (0, 0);
    let ends = boundaries.filter(|end| *end > 0).take(MAX_SEGMENTS).map(|end| {
        units += text.get(start..end).unwrap_or_default().encode_utf16().count();
        start = end;
        units
    });
    json!(ends.collect::<Vec<_>>()).to_string()
}

/// Breaks up long runs of combining marks with the grapheme joiner, which collation ignores.
pub(crate) fn stream_safe(text: &str) -> String {
    let categories = CodePointMapData::<GeneralCategory>::new();
    let mut safe = String::with_capacity(text.len());
    let mut marks = 0;
    for each in text.chars() {
        marks = if GeneralCategoryGroup::Mark.contains(categories.get(each)) { marks + 1 } else { 0 };
        if marks > MAX_MARKS_IN_A_ROW {
            safe.push('\u{34f}');
            marks = 1;
        }
        safe.push(each);
    }
    safe
}

pub(crate) fn change_case(locale: &Locale, to_upper: bool, text: &[u8]) -> Reply {
    check_size(text, MAX_CASE_BYTES, "a text whose case is changed by a language's own rules")?;
    let text = String::from_utf8_lossy(text);
    if stream_safe(&text).len() > text.len() {
        return Err(format!("a letter whose case is changed may have {MAX_MARKS_IN_A_ROW} combining marks").into());
    }
    let mapper = CaseMapper::new();
    let changed = if to_upper {
        mapper.uppercase_to_string(&text, &locale.id)
    } else {
        mapper.lowercase_to_string(&text, &locale.id)
    };
    Ok(changed.into_owned())
}
