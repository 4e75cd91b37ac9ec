//! Time zones. jiff's bundled database has their offsets, and ICU4X their identities.

use icu_time::TimeZone;
use icu_time::zone::UtcOffset;
use icu_time::zone::iana::IanaParserExtended;
use jiff::Timestamp;
use jiff::tz::TimeZoneDatabase;
use serde::Deserialize;

use crate::data::Refusal;

const MAX_NAME_BYTES: usize = 64;
/// The Gregorian calendar repeats after 400 years, and so do a zone's last rules.
const SECONDS_PER_CYCLE: i64 = 146_097 * 86_400;

#[derive(Deserialize)]
#[serde(untagged)]
pub(crate) enum Zone {
    Named(String),
    OffsetSeconds(i32),
}

impl Zone {
    pub(crate) fn at(&self, epoch_seconds: i64) -> Result<(TimeZone, UtcOffset), Refusal> {
        let (id, offset) = match self {
            Self::OffsetSeconds(offset) => (TimeZone::UNKNOWN, *offset),
            Self::Named(name) => {
                let rules = rules(name).ok_or("the time zone is not known")?;
                let last = Timestamp::MAX.as_second();
                let cycles = if epoch_seconds > last { (epoch_seconds - last) / SECONDS_PER_CYCLE + 1 } else { 0 };
                let seconds = (epoch_seconds - cycles * SECONDS_PER_CYCLE).max(Timestamp::MIN.as_second());
                (TimeZone::from_iana_id(name), rules.to_offset(Timestamp::from_second(seconds)?).seconds())
            }
        };
        if !(-86_399..=86_399).contains(&offset) {
            return Err("an offset must be less than a day".into());
        }
        Ok((id, UtcOffset::from_seconds_unchecked(offset)))
    }
}

fn rules(name: &str) -> Option<jiff::tz::TimeZone> {
    (name.len() <= MAX_NAME_BYTES).then(|| TimeZoneDatabase::bundled().get(name).ok())?
}

/// The name in its usual case. All names of UTC give `UTC`.
pub(crate) fn canonical(name: &str) -> Option<&'static str> {
    rules(name)?;
    let parsed = IanaParserExtended::new().parse(name);
    match parsed.time_zone.as_str() {
        "unk" => None,
        "utc" | "gmt" => Some("UTC"),
        _ => Some(parsed.canonical),
    }
}

/// The zones that are named after places.
pub(crate) fn names() -> Vec<&'static str> {
    let mut names: Vec<_> = IanaParserExtended::new()
        .iter()
        .filter(|zone| zone.canonical.contains('/') && !zone.canonical.starts_with("Etc/"))
        .map(|zone| zone.canonical)
        .collect();
    names.sort_unstable();
    names
}
