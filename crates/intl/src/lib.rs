//! Answers the locale queries of stepbox's JavaScript runtime, with ICU4X.
//!
//! The runtime (`guests/js/intl`) reads ECMA-402's options and chooses patterns. This crate has the data and the
//! algorithms. It keeps no state, so a query costs the same fuel each time.
//!
//! This crate is internal to stepbox and makes no promise of stability.

mod cldr;
mod collation;
mod data;
mod date;
mod locale;
mod names;
mod number;
mod parts;
mod phrases;
#[cfg(test)]
mod tests;
mod text;
mod zone;

use serde::Deserialize;
use serde_json::json;

use crate::data::{Reply, Tag};

/// A question of a guest, which is not trusted.
#[derive(Deserialize)]
#[serde(transparent)]
pub struct Query(Operation);

#[derive(Deserialize)]
#[serde(tag = "operation", rename_all = "snake_case")]
enum Operation {
    Cldr { section: String, key: String },
    Canonicalize { locale: Tag },
    ResolveLocale { locale: Tag },
    LocaleInfo { locale: Tag },
    SupportedValues { key: String },
    TimeZone { name: String },
    CalendarPatterns { locale: Tag, calendar: date::Calendar },
    FormatDate(date::Request),
    CurrencyDigits { currency: String },
    FormatNumber { format: number::Format, parts: bool },
    PluralCategories { locale: Tag, ordinal: bool },
    Plural { format: number::Format, ordinal: bool, values: Vec<String> },
    RelativeTime(phrases::RelativeTime),
    List(phrases::List),
    DisplayName(names::Request),
    CollatorDefaults { locale: Tag },
    SortKey(collation::Options),
    Segment { locale: Tag, granularity: text::Granularity },
    ChangeCase { locale: Tag, upper: bool },
}

impl Operation {
    /// The fuel for the operation, and that for each attached byte.
    fn cost(&self) -> (u64, u64) {
        match self {
            Self::Cldr { .. } | Self::CurrencyDigits { .. } | Self::Canonicalize { .. } => (1_000, 0),
            Self::SupportedValues { .. } => (100_000, 0),
            Self::CalendarPatterns { .. } => (50_000, 0),
            Self::LocaleInfo { .. } => (30_000, 0),
            Self::FormatDate(request) => (2_000 + 700 * request.fields.len() as u64, 0),
            Self::FormatNumber { .. } | Self::RelativeTime(_) => (3_000, 100),
            Self::SortKey(_) => (1_500, 100),
            Self::Segment { .. } => (5_000, 100),
            Self::ChangeCase { .. } => (1_000, 30),
            _ => (4_000, 0),
        }
    }

    fn answer(self, attachment: &[u8]) -> Reply {
        match self {
            Self::Cldr { section, key } => Ok(cldr::find(&section, &key).unwrap_or("null").to_owned()),
            Self::Canonicalize { locale } => Ok(locale::canonical(locale.0).to_string()),
            Self::ResolveLocale { locale } => locale::resolve(&locale.0.id),
            Self::LocaleInfo { locale } => locale::info(&locale.0),
            Self::SupportedValues { key } => Ok(match key.as_str() {
                "timeZone" => json!(zone::names()).to_string(),
                "collation" => json!(collation::KINDS).to_string(),
                "numberingSystem" => json!(cldr::keys("digits").collect::<Vec<_>>()).to_string(),
                _ => cldr::find("values", &key).unwrap_or("null").to_owned(),
            }),
            Self::TimeZone { name } => Ok(json!(zone::canonical(&name)).to_string()),
            Self::CalendarPatterns { locale, calendar } => date::calendar_patterns(&locale.0, calendar),
            Self::FormatDate(request) => request.answer(),
            Self::CurrencyDigits { currency } => number::currency_digits(&currency),
            Self::FormatNumber { format, parts } => format.answer(attachment, parts),
            Self::PluralCategories { locale, ordinal } => phrases::plural_categories(&locale.0, ordinal),
            Self::Plural { format, ordinal, values } => phrases::plural(&format, ordinal, &values),
            Self::RelativeTime(request) => request.answer(attachment),
            Self::List(request) => request.answer(),
            Self::DisplayName(request) => request.answer(),
            Self::CollatorDefaults { locale } => collation::defaults(&locale.0),
            Self::SortKey(options) => options.sort_key(attachment),
            Self::Segment { locale, granularity } => text::segment(&locale.0, granularity, attachment),
            Self::ChangeCase { locale, upper } => text::change_case(&locale.0, upper, attachment),
        }
    }
}

impl Query {
    /// The reply, or why there is none. What the work costs is added to `fuel` in either case.
    pub fn answer(self, attachment: &[u8], fuel: &mut u64) -> Result<Vec<u8>, String> {
        const FUEL_PER_REPLY_BYTE: u64 = 10;
        let (fixed, per_byte) = self.0.cost();
        *fuel += fixed + per_byte * attachment.len() as u64;
        let reply = self.0.answer(attachment).map_err(|refusal| refusal.0)?;
        *fuel += FUEL_PER_REPLY_BYTE * reply.len() as u64;
        Ok(reply.into_bytes())
    }
}
