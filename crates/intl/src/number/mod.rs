//! Formats numbers from ICU4X's data.
//!
//! ICU4X's formatters for currencies, percentages and compact numbers round by rules of their own and give no parts,
//! so they cannot serve ECMA-402. The guest adds units.

mod affixes;
mod rounding;

use fixed_decimal::{Decimal, Sign};
use icu_decimal::provider::{Baked, DecimalCompactLongV1, DecimalCompactShortV1, DecimalSymbols, DecimalSymbolsV1};
use icu_experimental::dimension::provider::currency::symbols::CurrencyDecimalSymbolsV1;
use icu_locale::locale;
use icu_plurals::{PluralCategory, PluralOperands, PluralRules};
use icu_provider::DataPayload;
use serde::Deserialize;
use serde_json::json;

pub(crate) use self::affixes::currency_digits;
use self::affixes::{Affixes, Count, Currency};
use self::rounding::Digits;
use crate::cldr;
use crate::data::{Refusal, Reply, Tag, load};
use crate::parts::{NUMBER, Parts};

#[derive(Clone, Copy, PartialEq, Deserialize)]
#[serde(rename_all = "camelCase")]
enum Notation {
    Standard,
    Scientific,
    Engineering,
    CompactShort,
    CompactLong,
}

#[derive(Clone, Copy, Default, Deserialize)]
#[serde(rename_all = "camelCase")]
enum Grouping {
    #[default]
    Auto,
    Always,
    Min2,
    Never,
}

#[derive(Clone, Copy, Default, Deserialize)]
#[serde(rename_all = "camelCase")]
enum SignDisplay {
    #[default]
    Auto,
    Never,
    Always,
    ExceptZero,
    Negative,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
pub(crate) struct Format {
    pub(crate) locale: Tag,
    #[serde(default)]
    numbering_system: String,
    digits: Digits,
    notation: Notation,
    #[serde(default)]
    grouping: Grouping,
    #[serde(default)]
    sign_display: SignDisplay,
    percent_sign: Option<String>,
    /// The power of ten by which the number is multiplied.
    #[serde(default)]
    scale: i8,
    currency: Option<Currency>,
    /// Set where a locale has other separators for money.
    decimal_separator: Option<char>,
    grouping_separator: Option<char>,
    /// The locale's text for a number that is not finite, or before an exponent.
    #[serde(default)]
    symbol: String,
}

/// A number as it is shown: `significand` × 10^`exponent`.
pub(crate) struct Rounded {
    significand: Decimal,
    exponent: i16,
    compact_template: Option<String>,
}

impl Rounded {
    pub(crate) fn operands(&self) -> PluralOperands {
        let exponent = u8::try_from(self.exponent).unwrap_or_default();
        PluralOperands::from_significand_and_exponent(&self.significand.absolute, exponent)
    }
}

impl Format {
    /// The text, or else the parts together with the plural category, by which the guest chooses a unit's form.
    pub(crate) fn answer(&self, number: &[u8], wants_parts: bool) -> Reply {
        let (parts, count) = self.parts(str::from_utf8(number)?)?;
        if !wants_parts {
            return Ok(parts.text());
        }
        let rules = PluralRules::try_new_cardinal((&self.locale.0).into())?;
        let category = count.map_or(PluralCategory::Other, |count| rules.category_for(count));
        Ok(json!({ "parts": parts.json(), "plural": format!("{category:?}").to_lowercase() }).to_string())
    }

    pub(crate) fn parts(&self, number: &str) -> Result<(Parts, Count), Refusal> {
        let symbols = self.symbols()?;
        let mut parts = Parts::default();
        let (is_zero, count) = match number.trim_start_matches('-') {
            special @ ("NaN" | "Infinity") => {
                parts.push(if special == "NaN" { "nan" } else { "infinity" }, &self.symbol);
                (special == "NaN", None)
            }
            _ => {
                let rounded = self.round(number)?;
                self.push_digits(&mut parts, &rounded.significand, symbols.get())?;
                if let Some(template) = &rounded.compact_template {
                    parts = parts.wrapped(template, |parts, affix| parts.push_trimmed("compact", affix));
                } else if matches!(self.notation, Notation::Scientific | Notation::Engineering) {
                    self.push_exponent(&mut parts, rounded.exponent, symbols.get())?;
                }
                (rounded.significand.is_zero(), Some(rounded.operands()))
            }
        };
        let sign = match (self.sign_display, number.starts_with('-')) {
            (SignDisplay::Never, _) | (SignDisplay::Auto | SignDisplay::Negative, false) => Sign::None,
            (SignDisplay::ExceptZero | SignDisplay::Negative, _) if is_zero => Sign::None,
            (_, true) => Sign::Negative,
            (_, false) => Sign::Positive,
        };
        let affixes = Affixes { locale: &self.locale.0, symbols: symbols.get(), sign };
        let parts = match (&self.currency, &self.percent_sign) {
            (Some(currency), _) => affixes.currency(parts, currency, count)?,
            (None, Some(percent_sign)) => affixes.percent(parts, percent_sign)?,
            (None, None) => affixes.signed(parts),
        };
        Ok((parts, count))
    }

    pub(crate) fn round(&self, number: &str) -> Result<Rounded, Refusal> {
        let mut number = rounding::parse(number)?;
        number.multiply_pow10(self.scale.into());
        let locale = &self.locale.0;
        let compact: Option<DataPayload<DecimalCompactShortV1>> = match self.notation {
            Notation::CompactShort => Some(load(&Baked, locale, "")?.payload),
            Notation::CompactLong => Some(load::<DecimalCompactLongV1>(&Baked, locale, "")?.payload.cast()),
            _ => None,
        };
        let compact_for =
            |magnitude| compact.as_ref()?.get().0.iter().take_while(|entry| i16::from(entry.sized) <= magnitude).last();
        let round_as = |magnitude: i16| {
            let exponent = match self.notation {
                Notation::Scientific => magnitude,
                Notation::Engineering => magnitude.div_euclid(3) * 3,
                _ => compact_for(magnitude)
                    .map_or(0, |entry| i16::from(entry.sized) - i16::from(entry.variable.get_default().0.get())),
            };
            let mut scaled = number.clone();
            scaled.multiply_pow10(-exponent);
            self.digits.apply(scaled).map(|significand| (significand, exponent))
        };
        let mut magnitude = number.nonzero_magnitude_start();
        let (mut significand, mut exponent) = round_as(magnitude)?;
        // 999,999 is not 1000K, but 1M.
        if !significand.is_zero() && significand.nonzero_magnitude_start() + exponent > magnitude {
            magnitude += 1;
            (significand, exponent) = round_as(magnitude)?;
        }
        let mut compact_template = None;
        if let Some(entry) = compact_for(magnitude) {
            let rules = PluralRules::try_new_cardinal(locale.into())?;
            let (_, pattern) = entry.variable.get((&significand).into(), &rules);
            compact_template = Some(pattern.interpolate([NUMBER]).to_string());
        }
        Ok(Rounded { significand, exponent, compact_template })
    }

    fn symbols(&self) -> Result<DataPayload<DecimalSymbolsV1>, Refusal> {
        let (locale, system) = (&self.locale.0, &self.numbering_system);
        // Some currencies have separators of their own in some locales.
        if let Some(Currency { code, .. }) = &self.currency
            && let Ok(own) = load::<CurrencyDecimalSymbolsV1>(&icu_experimental::provider::Baked, locale, code)
        {
            return Ok(own.payload.cast());
        }
        // Arabic digits bring their own separators, in any locale.
        let fallback = match system.as_str() {
            "arab" => &locale!("ar-EG"),
            "arabext" => &locale!("fa"),
            _ => locale,
        };
        Ok(load(&Baked, locale, system).or_else(|_| load(&Baked, fallback, ""))?.payload)
    }

    fn push_digits(&self, parts: &mut Parts, number: &Decimal, symbols: &DecimalSymbols) -> Result<(), Refusal> {
        let sizes = symbols.grouping_sizes;
        let first = i16::from(sizes.primary);
        let later = if sizes.secondary == 0 { first } else { i16::from(sizes.secondary) };
        let leading = *number.magnitude_range().end() - first + 1;
        let is_grouped = first > 0
            && match self.grouping {
                Grouping::Auto => leading >= i16::from(sizes.min_grouping),
                Grouping::Min2 => leading >= 2,
                Grouping::Always => true,
                Grouping::Never => false,
            };
        let digits = self.digit_symbols()?;
        let decimal = self.decimal_separator.map_or_else(|| symbols.decimal_separator().to_owned(), String::from);
        let group = self.grouping_separator.map_or_else(|| symbols.grouping_separator().to_owned(), String::from);
        for magnitude in number.magnitude_range().rev() {
            if magnitude == -1 {
                parts.push("decimal", &decimal);
            }
            let kind = if magnitude < 0 { "fraction" } else { "integer" };
            parts.push(kind, digits[usize::from(number.digit_at(magnitude))].encode_utf8(&mut [0; 4]));
            if is_grouped && magnitude >= first && (magnitude - first) % later == 0 {
                parts.push("group", &group);
            }
        }
        Ok(())
    }

    fn push_exponent(&self, parts: &mut Parts, exponent: i16, symbols: &DecimalSymbols) -> Result<(), Refusal> {
        parts.push("exponentSeparator", &self.symbol);
        if exponent < 0 {
            parts.push_trimmed("exponentMinusSign", symbols.minus_sign_prefix());
        }
        let digits = self.digit_symbols()?;
        let text: String = exponent.abs().to_string().bytes().map(|digit| digits[usize::from(digit - b'0')]).collect();
        parts.push("exponentInteger", &text);
        Ok(())
    }

    fn digit_symbols(&self) -> Result<[char; 10], Refusal> {
        cldr::digits(&self.numbering_system).ok_or_else(|| "the numbering system is not known".into())
    }
}
