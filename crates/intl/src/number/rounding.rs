//! ECMA-402's options for digits, applied to an exact decimal.

use fixed_decimal::{Decimal, RoundingIncrement, SignedRoundingMode, UnsignedRoundingMode};
use serde::Deserialize;

use crate::data::{Refusal, check_size};

/// With these, no magnitude leaves the range of a `Decimal`.
const MAX_NUMBER_BYTES: usize = 16_000;
const MAX_EXPONENT: u16 = 16_000;

/// Reads a finite number as JavaScript writes it.
pub(super) fn parse(text: &str) -> Result<Decimal, Refusal> {
    check_size(text.as_bytes(), MAX_NUMBER_BYTES, "a number to format")?;
    let (mantissa, exponent) = text.split_once(['e', 'E']).unwrap_or((text, "0"));
    let exponent = exponent.parse::<i16>().ok().filter(|exponent| exponent.unsigned_abs() <= MAX_EXPONENT);
    let Some(exponent) = exponent else { return Err("the number's exponent is out of range".into()) };
    let mut number = Decimal::try_from_str(mantissa)?;
    number.multiply_pow10(exponent);
    Ok(number)
}

#[derive(Clone, Copy, Deserialize)]
#[serde(rename_all = "camelCase")]
enum Mode {
    Ceil,
    Floor,
    Expand,
    Trunc,
    HalfCeil,
    HalfFloor,
    HalfExpand,
    HalfTrunc,
    HalfEven,
}

impl From<Mode> for SignedRoundingMode {
    fn from(mode: Mode) -> Self {
        match mode {
            Mode::Ceil => Self::Ceil,
            Mode::Floor => Self::Floor,
            Mode::HalfCeil => Self::HalfCeil,
            Mode::HalfFloor => Self::HalfFloor,
            Mode::Expand => Self::Unsigned(UnsignedRoundingMode::Expand),
            Mode::Trunc => Self::Unsigned(UnsignedRoundingMode::Trunc),
            Mode::HalfExpand => Self::Unsigned(UnsignedRoundingMode::HalfExpand),
            Mode::HalfTrunc => Self::Unsigned(UnsignedRoundingMode::HalfTrunc),
            Mode::HalfEven => Self::Unsigned(UnsignedRoundingMode::HalfEven),
        }
    }
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
pub(super) struct Digits {
    integer: u8,
    /// The fewest and the most.
    fraction: Option<(u8, u8)>,
    significant: Option<(u8, u8)>,
    /// Which wins, if there are both.
    less_precision: bool,
    increment: u16,
    mode: Mode,
    strip_if_integer: bool,
}

impl Digits {
    /// Rounds `number`, and pads it with the zeros that are to be shown.
    pub(super) fn apply(&self, mut number: Decimal) -> Result<Decimal, Refusal> {
        let last_significant = |number: &Decimal, count: u8| number.nonzero_magnitude_start() - i16::from(count) + 1;
        let (fewest_places, most_places) = self.fraction.unwrap_or_default();
        let significant = self.significant.filter(|(_, most)| {
            let rounded = number.clone().rounded_with_mode(last_significant(&number, *most), self.mode.into());
            let is_more_precise = last_significant(&rounded, *most) <= -i16::from(most_places);
            self.fraction.is_none() || is_more_precise != self.less_precision
        });
        let last_shown = if let Some((fewest, most)) = significant {
            number.round_with_mode(last_significant(&number, most), self.mode.into());
            last_significant(&number, fewest)
        } else {
            let (zeros, increment) = self.increment()?;
            number.round_with_mode_and_increment(zeros - i16::from(most_places), self.mode.into(), increment);
            -i16::from(fewest_places)
        };
        number.trim_start();
        number.trim_end();
        if !(self.strip_if_integer && number.nonzero_magnitude_end() >= 0) {
            number.pad_end(last_shown.min(0));
        }
        number.pad_start(self.integer.into());
        Ok(number)
    }

    /// The increment as a power of ten and a factor.
    fn increment(&self) -> Result<(i16, RoundingIncrement), Refusal> {
        let (mut zeros, mut factor) = (0, self.increment);
        while factor >= 10 && factor.is_multiple_of(10) {
            zeros += 1;
            factor /= 10;
        }
        match factor {
            1 => Ok((zeros, RoundingIncrement::MultiplesOf1)),
            2 => Ok((zeros, RoundingIncrement::MultiplesOf2)),
            5 => Ok((zeros, RoundingIncrement::MultiplesOf5)),
            25 => Ok((zeros, RoundingIncrement::MultiplesOf25)),
            _ => Err("roundingIncrement is out of range".into()),
        }
    }
}
