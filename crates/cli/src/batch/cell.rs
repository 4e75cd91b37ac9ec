//! One cell of a table, as the type of its parameter.

use anyhow::{Context, Result, ensure};
use serde_json::Value;
use serde_json::value::{RawValue, to_raw_value};

use crate::arguments::by_type;

/// `text` is trimmed, and is for a parameter that does not take text.
pub(super) fn convert(text: &str, schema: &Value, decimal_comma: bool) -> Result<Box<RawValue>> {
    match (schema["type"].as_str(), text.to_ascii_lowercase().as_str()) {
        (Some("boolean"), "1" | "yes") => Ok(to_raw_value(&true)?),
        (Some("boolean"), "0" | "no") => Ok(to_raw_value(&false)?),
        (Some(kind @ ("integer" | "number")), _) => {
            ensure!(
                !(decimal_comma && text.contains('.')),
                "`{text}` has a point, in spite of --decimal-comma; write numbers without grouping"
            );
            let pointed = if decimal_comma { text.replace(',', ".") } else { text.to_owned() };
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
