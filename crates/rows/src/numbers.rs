//! Numbers as people write them. `1.200` is read only once the user or the file has shown what marks decimals.

use std::collections::BTreeSet;

use anyhow::{Result, bail};

use crate::Spelling;

/// Signs that group digits whatever marks decimals.
const GROUPING: [char; 6] = [' ', '\u{a0}', '\u{2009}', '\u{202f}', '\'', '\u{2019}'];

/// What stands before the decimals.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum DecimalMark {
    /// As in `1,234.5`.
    Point,
    /// As in `1.234,5`.
    Comma,
}

fn is_digits(text: &str) -> bool {
    text.bytes().all(|byte| byte.is_ascii_digit())
}

/// In threes, or in India's twos before the last three.
fn is_grouped(groups: &[&str]) -> bool {
    let [first, middle @ .., last] = groups else { return true };
    (1..=3).contains(&first.len())
        && !first.starts_with('0')
        && last.len() == 3
        && [2, 3].iter().any(|size| middle.iter().all(|group| group.len() == *size))
}

impl DecimalMark {
    /// `text` as a JSON number, if it is a number under this mark.
    fn parse(self, text: &str) -> Option<String> {
        let (mark, grouping) = if self == Self::Point { ('.', ',') } else { (',', '.') };
        let (sign, unsigned) = match text.strip_prefix(['-', '\u{2212}']) {
            Some(unsigned) => ("-", unsigned),
            None => ("", text.strip_prefix('+').unwrap_or(text)),
        };
        let (mantissa, exponent) = unsigned.split_at(unsigned.find(['e', 'E']).unwrap_or(unsigned.len()));
        let (whole, fraction) = mantissa.split_once(mark).unwrap_or((mantissa, ""));
        let groups: Vec<_> = whole.split(|sign| sign == grouping || GROUPING.contains(&sign)).collect();
        let digits = groups.concat();
        if !is_digits(&digits) || !is_digits(fraction) || digits.len() + fraction.len() == 0 || !is_grouped(&groups) {
            return None;
        }
        let digits = Some(digits.trim_start_matches('0')).filter(|digits| !digits.is_empty()).unwrap_or("0");
        let json = [sign, digits, if fraction.is_empty() { "" } else { "." }, fraction, exponent].concat();
        (exponent.is_empty() || json.parse::<f64>().is_ok_and(f64::is_finite)).then_some(json)
    }
}

/// What a cell can mean.
enum Meaning {
    NoNumber,
    Plain(String),
    Only(DecimalMark, String),
    Either { with_point: String, with_comma: String },
}

impl Meaning {
    fn of(text: &str) -> Self {
        if !text.contains(['.', ',']) {
            return DecimalMark::Point.parse(text).map_or(Self::NoNumber, Self::Plain);
        }
        match (DecimalMark::Point.parse(text), DecimalMark::Comma.parse(text)) {
            (Some(with_point), Some(with_comma)) => Self::Either { with_point, with_comma },
            (Some(number), None) => Self::Only(DecimalMark::Point, number),
            (None, Some(number)) => Self::Only(DecimalMark::Comma, number),
            (None, None) => Self::NoNumber,
        }
    }
}

/// What is known of how one file writes its numbers.
pub(crate) struct NumberForm {
    given: Option<DecimalMark>,
    /// Spreadsheets save with semicolons where the comma marks decimals, so a point cannot be taken for granted.
    has_semicolons: bool,
    /// How many cells can be read only with a point, and only with a comma.
    points: u64,
    commas: u64,
    /// The columns that have such a comma, and those that have a cell that can be read in two ways.
    with_commas: BTreeSet<String>,
    with_ambiguous: BTreeSet<String>,
    /// A cell has been read with a point for want of any sign, so no later one may be read the other way.
    has_assumed_point: bool,
}

impl NumberForm {
    pub(crate) fn new(given: Option<DecimalMark>, has_semicolons: bool) -> Self {
        Self {
            given,
            has_semicolons,
            points: 0,
            commas: 0,
            with_commas: BTreeSet::new(),
            with_ambiguous: BTreeSet::new(),
            has_assumed_point: false,
        }
    }

    pub(crate) fn observe(&mut self, column: &str, text: &str) {
        if self.given.is_some() || !text.contains(['.', ',']) {
            return;
        }
        match Meaning::of(text) {
            Meaning::Only(DecimalMark::Point, _) => self.points += 1,
            Meaning::Only(DecimalMark::Comma, _) => {
                self.commas += 1;
                self.with_commas.insert(column.to_owned());
            }
            Meaning::Either { .. } => drop(self.with_ambiguous.insert(column.to_owned())),
            Meaning::Plain(_) | Meaning::NoNumber => {}
        }
    }

    /// Some cell can be read in two ways, and no other has shown which is meant.
    pub(crate) fn is_open(&self) -> bool {
        self.points == 0
            && !self.has_assumed_point
            && self.with_ambiguous.iter().any(|column| self.settled(column).is_none())
    }

    /// The mark that the user has named, or that all cells agree on. Without semicolons, one comma in another column
    /// may be a slip, and must not make this one a thousand times larger.
    pub(crate) fn settled(&self, column: &str) -> Option<DecimalMark> {
        self.given.or(match (self.points, self.commas) {
            (1.., 0) => Some(DecimalMark::Point),
            (0, 1..) if !self.has_assumed_point && (self.has_semicolons || self.with_commas.contains(column)) => {
                Some(DecimalMark::Comma)
            }
            _ => None,
        })
    }

    /// `text` as a JSON number. `None` if it is no number at all.
    pub(crate) fn read(&mut self, column: &str, text: &str, spelling: Spelling) -> Result<Option<String>> {
        let advice = || {
            let (comma, point) = (spelling("decimal_comma"), spelling("decimal_point"));
            format!("say what marks decimals with {comma} or {point}")
        };
        Ok(Some(match (Meaning::of(text), self.settled(column)) {
            (Meaning::NoNumber, _) => return Ok(None),
            (Meaning::Plain(number), _)
            | (Meaning::Either { with_point: number, .. }, Some(DecimalMark::Point))
            | (Meaning::Either { with_comma: number, .. }, Some(DecimalMark::Comma)) => number,
            (Meaning::Either { with_point, .. }, None)
                if self.commas == 0 && !self.has_semicolons && text.contains('.') =>
            {
                self.has_assumed_point = true;
                with_point
            }
            (Meaning::Either { .. }, None) => {
                let sign = if text.contains('.') { "point" } else { "comma" };
                bail!("the {sign} in `{text}` may group thousands or mark decimals; {}", advice())
            }
            (Meaning::Only(DecimalMark::Point, _), _) if self.given == Some(DecimalMark::Comma) => {
                bail!("`{text}` has a point for its decimals, in spite of {}", spelling("decimal_comma"))
            }
            (Meaning::Only(DecimalMark::Comma, _), _) if self.given == Some(DecimalMark::Point) => {
                bail!("`{text}` has a comma for its decimals, in spite of {}", spelling("decimal_point"))
            }
            (Meaning::Only(DecimalMark::Comma, _), None) if self.has_assumed_point || self.points >= self.commas => {
                bail!("`{text}` has a comma for its decimals, and other cells were read with a point; {}", advice())
            }
            (Meaning::Only(_, number), _) => number,
        }))
    }
}

/// Whether `number`, in JSON's form, is an integer that a float would change.
pub(crate) fn is_rounded_by_float(number: &str) -> bool {
    number.len() > 15
        && is_digits(number.trim_start_matches('-'))
        && !number.parse::<f64>().is_ok_and(|float| float.to_string() == number)
}

#[cfg(test)]
mod tests {
    use super::*;

    fn read(mut form: NumberForm, cells: &[&str]) -> Vec<String> {
        cells.iter().for_each(|cell| form.observe("a", cell));
        let shown = |cell: &&str| match form.read("a", cell, str::to_owned) {
            Ok(number) => number.unwrap_or_else(|| "no".to_owned()),
            Err(_) => "refused".to_owned(),
        };
        cells.iter().map(shown).collect()
    }

    #[test]
    fn a_given_mark_reads_grouped_digits() {
        let cells = ["1.275,35", "1.200", "1\u{202f}234,5", "\u{2212}0,5", "1,5E+3", "19.99", "1.2.3"];
        let found = read(NumberForm::new(Some(DecimalMark::Comma), false), &cells);
        assert_eq!(found, ["1275.35", "1200", "1234.5", "-0.5", "1.5E+3", "refused", "no"]);
        let cells = ["1,200", "12,34,567.5", "1'234.50", "+007", ".5", "19,99", "1e999", "12 34", "-", "NaN"];
        let found = read(NumberForm::new(Some(DecimalMark::Point), true), &cells);
        assert_eq!(found, ["1200", "1234567.5", "1234.50", "7", "0.5", "refused", "no", "no", "no", "no"]);
    }

    #[test]
    fn other_cells_settle_what_is_ambiguous() {
        let read = |has_semicolons, cells: &[&str]| read(NumberForm::new(None, has_semicolons), cells);
        assert_eq!(read(true, &["1.200", "950"]), ["refused", "950"]);
        assert_eq!(read(false, &["1.200", "1,200"]), ["1.200", "refused"]);
        assert_eq!(read(true, &["1.200", "9,50"]), ["1200", "9.50"]);
        assert_eq!(read(true, &["1.200", "1,200", "0.125"]), ["1.200", "1200", "0.125"]);
        assert_eq!(read(false, &["1.200", "9,50", "9.50"]), ["refused", "refused", "9.50"]);
    }

    #[test]
    fn long_integers_are_rounded_unless_they_read_back() {
        let numbers = ["1234567890123456789", "-9007199254740993", "9007199254740992", "100000000000000000000"];
        assert_eq!(numbers.map(is_rounded_by_float), [true, true, false, false]);
    }
}
