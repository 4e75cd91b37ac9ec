//! Sizes, counts and durations as people write them.

use std::time::Duration;

use crate::InvalidSetting;

const SIZE_UNITS: [(&str, u64); 11] = [
    ("", 1),
    ("b", 1),
    ("kb", 1_000),
    ("mb", 1_000_000),
    ("gb", 1_000_000_000),
    ("k", 1 << 10),
    ("m", 1 << 20),
    ("g", 1 << 30),
    ("kib", 1 << 10),
    ("mib", 1 << 20),
    ("gib", 1 << 30),
];

/// Reads `4096`, `64KiB`, `1.5 MiB` or `10MB` as bytes.
pub fn parse_size(text: &str) -> Result<u64, InvalidSetting> {
    let (number, unit) = text.split_at(text.find(char::is_alphabetic).unwrap_or(text.len()));
    let unit = unit.trim().to_ascii_lowercase();
    let factor = SIZE_UNITS.into_iter().find(|(name, _)| *name == unit);
    match (factor, number.trim().parse::<f64>()) {
        (Some((_, factor)), Ok(number)) if number >= 0.0 => Ok((number * factor as f64) as u64),
        _ => Err(InvalidSetting(format!("`{text}` is not a size; write it like 65536, 512KiB or 256MiB"))),
    }
}

/// Reads `5000000`, `5_000_000` or `5e6` as a whole number.
pub fn parse_count(text: &str) -> Result<u64, InvalidSetting> {
    let digits = text.trim().replace('_', "");
    let scientific = || digits.parse::<f64>().ok().filter(|n| *n >= 0.0 && n.fract() == 0.0).map(|n| n as u64);
    (digits.parse().ok().or_else(scientific))
        .ok_or_else(|| InvalidSetting(format!("`{text}` is not a whole number; write it like 5000000 or 5e6")))
}

/// Reads `200ms`, `1.5s` or `2m 30s`. A bare number is seconds.
pub fn parse_duration(text: &str) -> Result<Duration, InvalidSetting> {
    let seconds = text.trim().parse().ok().and_then(|seconds| Duration::try_from_secs_f64(seconds).ok());
    (seconds.or_else(|| humantime::parse_duration(text).ok()))
        .ok_or_else(|| InvalidSetting(format!("`{text}` is not a duration; write it like 200ms, 30s or 5m")))
}

/// Writes `duration` like `200ms`, `2m 30s` or `7 days 1h`, which [`parse_duration`] reads back.
pub fn format_duration(duration: Duration) -> String {
    const DAY: u64 = 24 * 60 * 60;
    let (days, rest) = (duration.as_secs() / DAY, Duration::new(duration.as_secs() % DAY, duration.subsec_nanos()));
    let (unit, time) = (if days == 1 { "day" } else { "days" }, humantime::format_duration(rest));
    match days {
        0 => time.to_string(),
        _ if rest.is_zero() => format!("{days} {unit}"),
        _ => format!("{days} {unit} {time}"),
    }
}

/// Writes `bytes` so that [`parse_size`] reads the same number back.
pub fn format_size(bytes: u64) -> String {
    let units = [("GiB", 30), ("MiB", 20), ("KiB", 10)];
    match units.into_iter().find(|(_, shift)| bytes != 0 && bytes.trailing_zeros() >= *shift) {
        Some((unit, shift)) => format!("{}{unit}", bytes >> shift),
        None => format!("{bytes}B"),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn sizes_are_read_as_people_write_them() {
        for (text, bytes) in
            [("7", 7), ("64KiB", 65_536), ("1.5 mib", 1_572_864), ("10MB", 10_000_000), ("2GiB", 1 << 31)]
        {
            assert_eq!(parse_size(text), Ok(bytes), "{text}");
            assert_eq!(parse_size(&format_size(bytes)), Ok(bytes), "{text}");
        }
        for text in ["", "MiB", "-1", "12 parsecs", "NaN"] {
            assert!(parse_size(text).is_err(), "{text}");
        }
    }

    #[test]
    fn counts_and_durations_are_read_as_people_write_them() {
        assert_eq!(parse_count("5_000"), Ok(5000));
        assert_eq!(parse_count("1e9"), Ok(1_000_000_000));
        assert!(parse_count("1.5").is_err());
        assert_eq!(parse_duration("1.5"), Ok(Duration::from_millis(1500)));
        assert_eq!(parse_duration("2m 30s"), Ok(Duration::from_secs(150)));
        assert!(parse_duration("-1").is_err());
    }

    #[test]
    fn durations_are_written_as_they_are_read() {
        for text in ["0s", "200ms", "2m 30s", "1 day", "7 days", "400 days 1h 5ms"] {
            assert_eq!(format_duration(parse_duration(text).unwrap()), text);
        }
    }
}
