//! Dates as people write them. `04/03/2025` is read only once the user or the column has shown which is the day.

use std::fmt;

use anyhow::{Context, Result, anyhow, bail, ensure};
use jiff::civil::{Date, DateTime, Time, date};
use jiff::fmt::strtime;
use jiff::fmt::temporal::Pieces;
use jiff::tz::Offset;
use jiff::{SignedDuration, fmt::rfc2822};

use crate::Spelling;

/// Dates with the month in English, which settles their order.
const NAMED_MONTHS: [&str; 10] = [
    "%d %B %Y",
    "%d %b %Y",
    "%d-%b-%Y",
    "%d/%b/%Y",
    "%B %d, %Y",
    "%b %d, %Y",
    "%B %d %Y",
    "%b %d %Y",
    "%a %b %d %Y",
    "%A, %B %d, %Y",
];
/// The zones that email defines. The library takes any other name for UTC.
const EMAIL_ZONES: [&str; 11] = ["UT", "UTC", "GMT", "EST", "EDT", "CST", "CDT", "MST", "MDT", "PST", "PDT"];
/// From 1 March 1900, since Excel counts a 29 February before that, to the end of 9999.
const SERIAL_DAYS: std::ops::Range<f64> = 61.0..2_958_466.0;

/// How the user says that dates are written.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum DateFormat {
    /// `04/03/2025` is in March.
    DayFirst,
    /// `04/03/2025` is in April.
    MonthFirst,
    /// Days since the end of 1899, as Excel counts them.
    Serial,
    /// A pattern of `strptime`.
    Pattern(String),
}

impl std::str::FromStr for DateFormat {
    type Err = anyhow::Error;

    fn from_str(text: &str) -> Result<Self> {
        Ok(match text.to_ascii_lowercase().as_str() {
            "dmy" => Self::DayFirst,
            "mdy" => Self::MonthFirst,
            "excel" => Self::Serial,
            _ if text.contains('%') => Self::Pattern(text.to_owned()),
            _ => bail!("`{text}` is not dmy, mdy, excel, or a pattern such as %d/%m/%y"),
        })
    }
}

/// `%Y` would take the 25 of `4 Mar 25` for a year of the first century.
fn with_century(parts: &strtime::BrokenDownTime) -> Result<Date> {
    Some(parts.to_date()?).filter(|date| date.year() >= 1000).context("its year has no century; %y reads such years")
}

/// A day, and as much of a time as was written.
pub(crate) struct Moment {
    date: Date,
    time: Option<Time>,
    offset: Option<Offset>,
}

impl Moment {
    fn of_iso(text: &str) -> Result<Self> {
        let pieces = Pieces::parse(text)?;
        ensure!(pieces.time_zone_annotation().is_none() || pieces.offset().is_some(), "a time zone needs its offset");
        Ok(Self { date: pieces.date(), time: pieces.time(), offset: pieces.to_numeric_offset() })
    }

    fn of_pattern(pattern: &str, text: &str) -> Result<Self> {
        let parts = strtime::parse(pattern, text)?;
        if let Some(timestamp) = parts.timestamp() {
            return Self::of_iso(&timestamp.to_string());
        }
        let time = parts.hour().map(|_| parts.to_time()).transpose()?;
        ensure!(parts.iana_time_zone().is_none() || parts.offset().is_some(), "a time zone needs its offset");
        Ok(Self { date: with_century(&parts)?, time, offset: parts.offset() })
    }

    fn of_serial(days: f64) -> Option<Self> {
        let since = SERIAL_DAYS.contains(&days).then(|| SignedDuration::from_millis((days * 864e5).round() as i64))?;
        let moment = DateTime::from(date(1899, 12, 30)).checked_add(since).ok()?;
        Some(Self { date: moment.date(), time: Some(moment.time()), offset: None })
    }

    /// `clock` is what follows the date: nothing, or a time and perhaps its offset.
    fn at(date: Date, clock: &str) -> Result<Self> {
        let clock = clock.trim_start_matches([' ', ',', 'T']).to_ascii_uppercase();
        // JavaScript adds the zone's name in brackets, after its offset.
        let clock =
            clock.split_once('(').filter(|(start, _)| start.contains("GMT")).map_or(&*clock, |(start, _)| start);
        let clock: String = clock.chars().filter(|sign| !sign.is_whitespace()).collect();
        if clock.is_empty() {
            return Ok(Self { date, time: None, offset: None });
        }
        let (time, rest) =
            clock.split_at(clock.find(|sign: char| !"0123456789:.".contains(sign)).unwrap_or(clock.len()));
        let (hour, minutes) = time.split_once(':').context("a time is written as 14:30")?;
        let (hour, zone) = match (hour.parse::<u8>()?, rest.split_at_checked(2)) {
            (hour @ 1..=12, Some(("AM", zone))) => (hour % 12, zone),
            (hour @ 1..=12, Some(("PM", zone))) => (hour % 12 + 12, zone),
            (hour, _) => (hour, rest),
        };
        let zone = match zone.strip_prefix("UTC").or(zone.strip_prefix("GMT")) {
            Some("") => "Z",
            offset => offset.unwrap_or(zone),
        };
        Self::of_iso(&format!("{date}T{hour:02}:{minutes}{zone}"))
    }

    /// `None` if that would drop a time of day.
    pub(crate) fn day(&self) -> Option<Date> {
        self.time.is_none_or(|time| time == Time::midnight()).then_some(self.date)
    }
}

impl fmt::Display for Moment {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Some(time) = self.time else { return self.date.fmt(formatter) };
        let pieces = Pieces::from(self.date).with_time(time);
        match self.offset {
            Some(Offset::UTC) => write!(formatter, "{pieces}Z"),
            Some(offset) => pieces.with_offset(offset).fmt(formatter),
            None => pieces.fmt(formatter),
        }
    }
}

/// The three numbers that a date begins with, and what follows them.
struct Numeric<'a> {
    parts: [&'a str; 3],
    has_dots: bool,
    clock: &'a str,
}

impl<'a> Numeric<'a> {
    fn of(text: &'a str) -> Option<Self> {
        let digits = |text: &'a str| {
            let length = text.bytes().take_while(u8::is_ascii_digit).count();
            (1..=4).contains(&length).then(|| text.split_at(length))
        };
        let (first, rest) = digits(text)?;
        let has_dots = rest.starts_with('.');
        let (second, rest) = digits(rest.strip_prefix(['/', '-', '.', '年', '년'])?.trim_start())?;
        let (third, rest) = digits(rest.strip_prefix(['/', '-', '.', '月', '월'])?.trim_start())?;
        Some(Self { parts: [first, second, third], has_dots, clock: rest.trim_start_matches(['.', '日', '일']) })
    }

    fn numbers(&self) -> [i16; 3] {
        self.parts.map(|part| part.parse().unwrap_or(0))
    }

    /// What its numbers alone show, if its year comes last.
    fn order(&self) -> Option<DateFormat> {
        match self.numbers() {
            [13..=31, 1..=12, _] => Some(DateFormat::DayFirst),
            [1..=12, 13..=31, _] => Some(DateFormat::MonthFirst),
            _ => None,
        }
    }

    fn is_ambiguous(&self) -> bool {
        matches!(self.numbers(), [first @ 1..=12, second @ 1..=12, _] if first != second)
    }
}

/// What is known of how one column writes its dates.
pub(crate) struct DateForm {
    given: Option<DateFormat>,
    /// The file is saved as in continental Europe, where dots follow the day and the month.
    has_semicolons: bool,
    has_day_first: bool,
    has_month_first: bool,
    has_seen_ambiguous: bool,
}

impl DateForm {
    pub(crate) fn new(given: Option<DateFormat>, has_semicolons: bool) -> Self {
        Self { given, has_semicolons, has_day_first: false, has_month_first: false, has_seen_ambiguous: false }
    }

    pub(crate) fn observe(&mut self, text: &str) {
        if let Some(numeric) = Numeric::of(text).filter(|numeric| self.given.is_none() && numeric.parts[2].len() == 4) {
            self.has_day_first |= numeric.order() == Some(DateFormat::DayFirst);
            self.has_month_first |= numeric.order() == Some(DateFormat::MonthFirst);
            self.has_seen_ambiguous |= numeric.is_ambiguous();
        }
    }

    /// Some cell can be read in two ways, and no other has shown which is meant.
    pub(crate) fn is_open(&self) -> bool {
        self.has_seen_ambiguous && !self.has_day_first && !self.has_month_first
    }

    fn is_day_first(&self, numeric: &Numeric<'_>) -> Option<bool> {
        match (&self.given, self.has_day_first, self.has_month_first) {
            (Some(DateFormat::DayFirst), ..) => Some(true),
            (Some(DateFormat::MonthFirst), ..) => Some(false),
            _ if !numeric.is_ambiguous() => Some(numeric.order() != Some(DateFormat::MonthFirst)),
            (_, true, false) => Some(true),
            (_, false, true) => Some(false),
            (_, false, false) if numeric.has_dots && self.has_semicolons => Some(true),
            _ => None,
        }
    }

    fn read_numeric(&self, text: &str, numeric: &Numeric<'_>, option: &dyn Fn() -> String) -> Result<Moment> {
        let [first, second, third] = numeric.numbers();
        let (year, month, day) = match (numeric.parts.map(str::len), self.is_day_first(numeric)) {
            ([4, ..], _) => (first, second, third),
            ([.., 4], Some(true)) => (third, second, first),
            ([.., 4], Some(false)) => (third, first, second),
            ([.., 4], None) => bail!("`{text}` may have the day or the month first; set {} to dmy or mdy", option()),
            _ => bail!("`{text}` has no year of four digits; set {} to a pattern such as %d/%m/%y", option()),
        };
        let date = i8::try_from(month).ok().zip(i8::try_from(day).ok());
        let date = date.and_then(|(month, day)| Date::new(year, month, day).ok());
        let date = date.with_context(|| format!("`{text}` is not a date: month {month} of {year} has no day {day}"))?;
        Moment::at(date, numeric.clock).map_err(|error| anyhow!("the time in `{text}` cannot be read: {error}"))
    }

    pub(crate) fn read(&self, text: &str, spelling: Spelling) -> Result<Moment> {
        let option = || spelling("date_format");
        match (&self.given, text.replace(',', ".").parse::<f64>()) {
            (Some(DateFormat::Pattern(pattern)), _) => {
                return Moment::of_pattern(pattern, text).or_else(|error| {
                    Moment::of_iso(text).map_err(|_| anyhow!("`{text}` does not fit {pattern}: {error}"))
                });
            }
            (Some(DateFormat::Serial), Ok(days)) => {
                return Moment::of_serial(days)
                    .with_context(|| format!("`{text}` is no day of Excel's between March 1900 and 9999"));
            }
            // Eight digits may be ISO's short form.
            (_, Ok(_)) => ensure!(
                text.len() == 8,
                "`{text}` is a number, not a date; if it counts days as Excel does, set {} to excel",
                option()
            ),
            (_, Err(_)) => {}
        }
        if let Ok(moment) = Moment::of_iso(text) {
            return Ok(moment);
        }
        if let Some(numeric) = Numeric::of(text) {
            return self.read_numeric(text, &numeric, &option);
        }
        named_month(text).with_context(|| {
            format!("`{text}` is not a date such as 2025-03-04; give its pattern, such as %d/%m/%y, with {}", option())
        })
    }
}

/// A date that the file itself has typed.
pub(crate) fn read_iso(text: &str) -> Result<Moment> {
    Moment::of_iso(text).map_err(|_| anyhow!("`{text}` is not a date"))
}

fn named_month(text: &str) -> Option<Moment> {
    let with_pattern = |pattern: &&str| {
        let (parts, length) = strtime::BrokenDownTime::parse_prefix(pattern, text).ok()?;
        Moment::at(with_century(&parts).ok()?, text.get(length..)?).ok()
    };
    NAMED_MONTHS.iter().find_map(with_pattern).or_else(|| {
        text.split('(')
            .next()?
            .split_whitespace()
            .next_back()
            .filter(|zone| zone.starts_with(['+', '-']) || EMAIL_ZONES.contains(zone))?;
        let zoned = rfc2822::parse(text).ok()?;
        Some(Moment { date: zoned.date(), time: Some(zoned.time()), offset: Some(zoned.offset()) })
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    fn read(given: Option<&str>, cells: &[&str]) -> Vec<String> {
        let mut form = DateForm::new(given.map(|given| given.parse().unwrap()), false);
        cells.iter().for_each(|cell| form.observe(cell));
        let shown =
            |cell: &&str| form.read(cell, str::to_owned).map_or_else(|why| why.to_string(), |at| at.to_string());
        cells.iter().map(shown).collect()
    }

    #[test]
    fn forms_that_mean_one_thing_are_read() {
        for (text, expected) in [
            ("20250304", "2025-03-04"),
            ("2025/3/4", "2025-03-04"),
            ("2025年3月4日", "2025-03-04"),
            ("2025. 03. 04.", "2025-03-04"),
            ("04-Mar-2025", "2025-03-04"),
            ("March 4, 2025 12:05 am", "2025-03-04T00:05:00"),
            ("2025-03-04 9:05:01.5 UTC", "2025-03-04T09:05:01.5Z"),
            ("2025-03-04 10:00:00+01", "2025-03-04T10:00:00+01:00"),
            ("3/14/2025, 1:30 PM", "2025-03-14T13:30:00"),
            ("Tue, 04 Mar 2025 10:00:00 GMT", "2025-03-04T10:00:00Z"),
            ("Tue Mar 04 2025 10:00:00 GMT+0100 (Central European Time)", "2025-03-04T10:00:00+01:00"),
        ] {
            assert_eq!(read(None, &[text]), [expected]);
        }
    }

    #[test]
    fn the_rest_is_refused_with_its_cause() {
        for (text, cause) in [
            ("04/03/2025", "the day or the month first"),
            ("45720", "as Excel does"),
            ("2025-02-30", "has no day 30"),
            ("04/03/25", "no year of four digits"),
            ("2025-03-04 25:00", "the time in"),
            ("2025-03-04 10:00 CET", "the time in"),
            ("4 Mar 25", "is not a date"),
            ("Tue, 4 Mar 2025 10:00:00 JST", "is not a date"),
            ("2025-03-04T10:00[Europe/Paris]", "the time in"),
            ("2025-03-04 10:00 (CET)", "the time in"),
        ] {
            let found = read(None, &[text]);
            assert!(found[0].contains(cause), "{text}: {found:?}");
        }
    }

    #[test]
    fn the_user_or_the_column_settles_the_order() {
        assert_eq!(read(Some("dmy"), &["04/03/2025"]), ["2025-03-04"]);
        assert_eq!(read(Some("mdy"), &["04/03/2025"]), ["2025-04-03"]);
        assert_eq!(read(Some("excel"), &["45720,5"]), ["2025-03-04T12:00:00"]);
        assert_eq!(read(Some("%d/%m/%y"), &["04/03/25", "2025-03-05"]), ["2025-03-04", "2025-03-05"]);
        assert_eq!(read(None, &["04/03/2025", "31/03/2025"]), ["2025-03-04", "2025-03-31"]);
        assert!(read(None, &["04/03/2025", "31/03/2025", "03/31/2025"])[0].contains("the day or the month"));
        assert!(read(Some("%d/%m/%Y"), &["04/03/25"])[0].contains("no century"));
        assert!(read(Some("dmy"), &["03/31/2025"])[0].contains("month 31"));
    }
}
