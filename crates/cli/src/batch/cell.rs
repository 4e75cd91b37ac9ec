//! One cell of a table, as the type of its parameter.

use anyhow::{Context, Result, ensure};
use serde_json::Value;
use serde_json::value::{RawValue, to_raw_value};

use crate::typed::by_type;

/// How a table marks decimals.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Decimals {
    Point,
    Comma,
    /// With a point, for all that the flags say; but some cell has a decimal comma.
    Doubtful,
}

/// As `19,99` and `1.234,5` have, but not `1,234`.
pub(super) fn has_decimal_comma(text: &str) -> bool {
    text.rsplit_once(',').is_some_and(|(whole, fraction)| {
        whole.ends_with(|sign: char| sign.is_ascii_digit())
            && !matches!(fraction.len(), 0 | 3)
            && fraction.bytes().all(|byte| byte.is_ascii_digit())
    })
}

fn may_be_grouped(text: &str) -> bool {
    text.trim_start_matches(['-', '+']).split_once('.').is_some_and(|(whole, fraction)| {
        matches!(whole.parse::<u16>(), Ok(1..=999)) && fraction.len() == 3 && fraction.parse::<u16>().is_ok()
    })
}

/// `text` is trimmed, and is for a parameter that does not take text.
pub(super) fn convert(text: &str, schema: &Value, decimals: Decimals) -> Result<Box<RawValue>> {
    match (schema["type"].as_str(), text.to_ascii_lowercase().as_str()) {
        (Some("boolean"), "1" | "yes") => Ok(to_raw_value(&true)?),
        (Some("boolean"), "0" | "no") => Ok(to_raw_value(&false)?),
        (Some(kind @ ("integer" | "number")), _) => {
            ensure!(
                !(decimals == Decimals::Comma && text.contains('.')),
                "`{text}` has a point, in spite of --decimal-comma; write numbers without grouping"
            );
            let signed = text.replace('\u{2212}', "-");
            ensure!(
                !(decimals == Decimals::Doubtful && may_be_grouped(&signed)),
                "the point in `{text}` may group thousands, since other cells have a decimal comma; write all numbers one way"
            );
            let pointed = if decimals == Decimals::Comma { signed.replace(',', ".") } else { signed };
            // Exports write whole numbers so, but `1.000` may be a thousand.
            let whole = pointed.strip_suffix(".0").or(pointed.strip_suffix(".00")).filter(|_| kind == "integer");
            by_type(whole.unwrap_or(&pointed), schema).ok().with_context(|| {
                let has_comma = pointed.contains(',') && pointed.contains(|sign: char| sign.is_ascii_digit());
                let hint = "; write numbers without grouping, and add --decimal-comma if the comma marks decimals";
                let article = if kind == "integer" { "an" } else { "a" };
                format!("`{text}` is not {article} {kind}{}", if has_comma { hint } else { "" })
            })
        }
        _ => by_type(text, schema),
    }
}
