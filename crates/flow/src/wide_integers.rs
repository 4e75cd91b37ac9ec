//! Integers that change when JavaScript reads them, as the ids of many services do.

use stepbox_policy::json::Lexer;

/// 2^53 has this many digits.
const LEAST_DIGITS: usize = 16;

/// Whether the JSON text `json` has an integer that JavaScript would round.
pub(crate) fn has_rounded_integer(json: &str) -> bool {
    let mut lexer = Lexer::default();
    let ends_number =
        |byte: &u8| !(lexer.is_outside_string(*byte) && (byte.is_ascii_digit() || b".eE+-".contains(byte)));
    let long_numbers = json.as_bytes().split(ends_number).filter(|number| number.len() >= LEAST_DIGITS);
    long_numbers.flat_map(str::from_utf8).any(|number| is_rounded(number.trim_start_matches('-')))
}

fn is_rounded(number: &str) -> bool {
    number.bytes().all(|byte| byte.is_ascii_digit())
        && number.parse::<f64>().is_ok_and(|nearest| nearest.to_string() != number)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_integers_that_would_change_are_found() {
        assert!(has_rounded_integer(r#"{"a\"": [1, -9007199254740993]}"#));
        let harmless =
            r#"["\\", "\"9007199254740993", 9007199254740992, 100000000000000000000, 0.12345678901234567891]"#;
        assert!(!has_rounded_integer(harmless));
    }
}
