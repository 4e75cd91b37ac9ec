//! Writes the fields of a date. The guest has chosen the pattern, and puts its literal text between them.

use icu_calendar::cal::{Buddhist, Gregorian, Persian};
use icu_datetime::fieldsets::enums::CompositeFieldSet;
use icu_datetime::pattern::{DateTimePattern, FixedCalendarDateTimeNames};
use icu_datetime::provider::Baked;
use icu_datetime::provider::packed_pattern::PackedPatterns;
use icu_datetime::provider::semantic_skeletons::{DatetimePatternsDateBuddhistV1, DatetimePatternsDatePersianV1};
use icu_locale::Locale;
use icu_time::ZonedDateTime;
use icu_time::zone::ZoneNameTimestamp;
use serde::Deserialize;
use serde_json::{Map, json};
use writeable::TryWriteable;

use crate::data::{Refusal, Reply, Tag, load};
use crate::zone::Zone;

const MAX_FIELDS: usize = 32;
const MAX_FIELD_BYTES: usize = 6;
/// The range of JavaScript's `Date`.
const MAX_MILLISECONDS: u64 = 8_640_000_000_000_000;

#[derive(Clone, Copy, Deserialize)]
#[serde(rename_all = "snake_case")]
pub(crate) enum Calendar {
    Gregory,
    Buddhist,
    Persian,
}

#[derive(Deserialize)]
pub(crate) struct Request {
    locale: Tag,
    calendar: Calendar,
    zone: Zone,
    time: i64,
    /// In the syntax of UTS 35, such as `MMMM`.
    pub(crate) fields: Vec<String>,
}

impl Request {
    /// A list with the text of each field. Numbers have ASCII digits, which the guest replaces.
    /// The zone's offset in seconds comes last.
    pub(crate) fn answer(&self) -> Reply {
        if self.fields.len() > MAX_FIELDS || !self.fields.iter().all(|field| is_field(field)) {
            return Err("the pattern is malformed".into());
        }
        if self.time.unsigned_abs() > MAX_MILLISECONDS {
            return Err("Invalid time value".into());
        }
        let seconds = self.time.div_euclid(1000);
        let (zone, offset) = self.zone.at(seconds)?;
        let local = ZonedDateTime::from_epoch_milliseconds_and_utc_offset(self.time, offset);
        let zone =
            zone.with_offset(Some(offset)).with_zone_name_timestamp(ZoneNameTimestamp::from_epoch_seconds(seconds));
        let mut texts = Vec::new();
        macro_rules! write_fields {
            ($calendar:ident) => {{
                let value = ZonedDateTime { date: local.date.to_calendar($calendar), time: local.time, zone };
                let mut names =
                    FixedCalendarDateTimeNames::<$calendar, CompositeFieldSet>::try_new((&self.locale.0).into())?;
                for field in &self.fields {
                    let missing = || Refusal::unsupported(format!("the date field {field} in {}", self.locale.0.id));
                    let pattern = DateTimePattern::try_from_pattern_str(field).map_err(|_| missing())?;
                    let formatted = names.include_for_pattern(&pattern).map_err(|_| missing())?.format(&value);
                    texts.push(formatted.try_write_to_string().map_err(|_| missing())?.into_owned());
                }
            }};
        }
        match self.calendar {
            Calendar::Gregory => write_fields!(Gregorian),
            Calendar::Buddhist => write_fields!(Buddhist),
            Calendar::Persian => write_fields!(Persian),
        }
        texts.push(offset.to_seconds().to_string());
        Ok(json!(texts).to_string())
    }
}

fn is_field(field: &str) -> bool {
    let Some(symbol) = field.chars().next() else { return false };
    field.len() <= MAX_FIELD_BYTES && "GyMLEcdhHKmszOv".contains(symbol) && field.chars().all(|each| each == symbol)
}

/// ICU4X's patterns for a calendar that the table of CLDR lacks: for each set of fields, the long, medium and short
/// ones, and then the same with a full year, and with an era.
pub(crate) fn calendar_patterns(locale: &Locale, calendar: Calendar) -> Reply {
    let list = |packed: &PackedPatterns| -> Vec<String> {
        let all = packed.to_builder();
        let variants = [Some(&all.standard), all.variant0.as_ref(), all.variant1.as_ref()];
        let variants = variants.map(|variant| variant.unwrap_or(&all.standard));
        let patterns = variants.iter().flat_map(|each| [&each.long, &each.medium, &each.short]);
        patterns.map(|pattern| pattern.other().to_string()).collect()
    };
    let mut patterns = Map::new();
    for fields in ["d", "m0d", "ym0d", "de", "m0de", "ym0de", "e", "m0", "ym0", "y"] {
        let found = match calendar {
            Calendar::Buddhist => list(load::<DatetimePatternsDateBuddhistV1>(&Baked, locale, fields)?.payload.get()),
            Calendar::Persian => list(load::<DatetimePatternsDatePersianV1>(&Baked, locale, fields)?.payload.get()),
            Calendar::Gregory => return Err("the Gregorian patterns are in the table of CLDR".into()),
        };
        patterns.insert(fields.replace('0', ""), found.into());
    }
    Ok(json!(patterns).to_string())
}
