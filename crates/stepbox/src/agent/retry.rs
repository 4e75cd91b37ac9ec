//! Whether a request that was not answered with 200 is sent again. The rules follow the official SDKs.

use std::time::Duration;

use jiff::Timestamp;
use jiff::fmt::rfc2822::DateTimeParser;

#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) enum Retry {
    Never,
    WithBackoff,
    After(Duration),
    /// The server may lack this API, or not have it for this model.
    AtNextEndpoint,
}

/// `headers` have their names in lower case.
pub(super) fn retry_for(status: u16, headers: &[(String, String)], now: Timestamp) -> Retry {
    let header = |name: &str| headers.iter().find(|(own, _)| own == name).map(|(_, value)| value.trim());
    let seconds = |text: &str, unit: f64| Duration::try_from_secs_f64(text.parse::<f64>().ok()? * unit).ok();
    let until =
        |date: &str| Duration::try_from(DateTimeParser::new().parse_timestamp(date).ok()?.duration_since(now)).ok();
    let asked = (header("retry-after-ms").and_then(|text| seconds(text, 0.001)))
        .or_else(|| header("retry-after").and_then(|text| seconds(text, 1.0).or_else(|| until(text))));
    let later = asked.map_or(Retry::WithBackoff, Retry::After);
    match (header("x-should-retry"), status) {
        (Some("true"), _) => later,
        (_, 400 | 404 | 405 | 422 | 501) => Retry::AtNextEndpoint,
        (Some("false"), _) => Retry::Never,
        (_, 408 | 409 | 429 | 500..) => later,
        _ => Retry::Never,
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn retry(status: u16, headers: &[(&str, &str)]) -> Retry {
        let headers: Vec<_> = headers.iter().map(|(name, value)| ((*name).to_owned(), (*value).to_owned())).collect();
        retry_for(status, &headers, "2025-03-09T07:05:00Z".parse().unwrap())
    }

    #[test]
    fn the_server_says_how_long_to_wait() {
        let after = |milliseconds| Retry::After(Duration::from_millis(milliseconds));
        assert_eq!(retry(429, &[("retry-after", "7"), ("retry-after-ms", "250")]), after(250));
        assert_eq!(retry(429, &[("retry-after", "1.5"), ("retry-after-ms", "soon")]), after(1500));
        assert_eq!(retry(503, &[("retry-after", "Sun, 09 Mar 2025 07:05:03 GMT")]), after(3000));
        for unusable in ["-1", "NaN", "inf", "soon", "Sun, 09 Mar 2025 07:00:00 GMT"] {
            assert_eq!(retry(409, &[("retry-after", unusable)]), Retry::WithBackoff);
        }
    }

    #[test]
    fn the_server_says_whether_to_try_again() {
        assert_eq!(retry(400, &[("x-should-retry", "true")]), Retry::WithBackoff);
        assert_eq!(retry(500, &[("x-should-retry", "false"), ("retry-after", "1")]), Retry::Never);
        assert_eq!(retry(401, &[("retry-after", "1")]), Retry::Never);
    }
}
