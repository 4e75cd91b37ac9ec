//! What stands around a number's digits: its sign, a percent sign, or a currency.

use fixed_decimal::Sign;
use icu_decimal::provider::DecimalSymbols;
use icu_experimental::dimension::currency::CurrencyType;
use icu_experimental::dimension::provider::currency::essentials::CurrencyEssentialsV1;
use icu_experimental::dimension::provider::currency::extended::CurrencyExtendedDataV1;
use icu_experimental::dimension::provider::currency::fractions::CurrencyFractionsV1;
use icu_experimental::dimension::provider::currency::patterns::CurrencyPatternsDataV1;
use icu_experimental::dimension::provider::percent::DecimalPercentV1;
use icu_experimental::provider::Baked;
use icu_locale::Locale;
use icu_plurals::{PluralOperands, PluralRules};
use serde::Deserialize;

use crate::data::{Refusal, Reply, load};
use crate::parts::{NUMBER, Parts};

/// These stand for their parts in a template.
const CURRENCY: &str = "¤";
const PERCENT: &str = "%";
const SIGN: &str = "-";

/// What decides the plural form of a word beside a number. There is none if that is not finite.
pub(crate) type Count = Option<PluralOperands>;

pub(crate) fn currency_digits(code: &str) -> Reply {
    let currency = CurrencyType::try_from_str(code).map_err(|_| "the currency code is malformed")?;
    let fractions = load::<CurrencyFractionsV1>(&Baked, &Locale::UNKNOWN, "")?;
    Ok(fractions.payload.get().resolve(currency).digits.to_string())
}

#[derive(Deserialize)]
pub(super) struct Currency {
    pub(super) code: String,
    /// Without one, the currency is named in words.
    symbol: Option<Symbol>,
    accounting: bool,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Symbol {
    text: String,
    starts_with_letter: bool,
    ends_with_letter: bool,
}

/// One number's circumstances.
pub(super) struct Affixes<'a> {
    pub(super) locale: &'a Locale,
    pub(super) symbols: &'a DecimalSymbols<'a>,
    pub(super) sign: Sign,
}

impl Affixes<'_> {
    pub(super) fn signed(&self, number: Parts) -> Parts {
        self.fill(number, &format!("{SIGN}{NUMBER}"), "")
    }

    pub(super) fn percent(&self, number: Parts, percent_sign: &str) -> Result<Parts, Refusal> {
        let patterns = load::<DecimalPercentV1>(&Baked, self.locale, "")?.payload;
        let template = match self.sign {
            Sign::None => patterns.get().unsigned_pattern.interpolate([NUMBER]).to_string(),
            _ => patterns.get().signed_pattern.interpolate([NUMBER, SIGN]).to_string(),
        };
        // The pattern has the sign for Latin digits, with its marks of direction.
        Ok(self.fill(number, &template.replace("\u{200e}%\u{200e}", PERCENT), percent_sign))
    }

    pub(super) fn currency(&self, number: Parts, currency: &Currency, count: Count) -> Result<Parts, Refusal> {
        let Some(symbol) = &currency.symbol else { return self.currency_in_words(number, &currency.code, count) };
        // Only digits are kept apart from a symbol's letters.
        let has_digits = number.has("integer");
        let (starts, ends) = (symbol.starts_with_letter && has_digits, symbol.ends_with_letter && has_digits);
        let patterns = load::<CurrencyEssentialsV1>(&Baked, self.locale, "")?.payload;
        let patterns = patterns.get();
        let (positive, negative) = if currency.accounting {
            (patterns.get_positive_accounting(starts, ends), patterns.get_negative_accounting(starts, ends))
        } else {
            (patterns.get_positive(starts, ends), patterns.get_negative(starts, ends))
        };
        let positive = positive.interpolate([NUMBER, CURRENCY]).to_string();
        let negative = negative.filter(|_| !number.has("compact")).map(|pattern| {
            pattern.interpolate([NUMBER, CURRENCY]).to_string().replace(self.symbols.minus_sign_prefix(), SIGN)
        });
        // A plus sign takes the place of the minus sign, if the negative pattern has one.
        let template = match (self.sign, negative) {
            (Sign::None, _) => positive,
            (sign, Some(negative)) if sign == Sign::Negative || negative.contains(SIGN) => negative,
            _ => format!("{SIGN}{positive}"),
        };
        Ok(self.fill(number, &template, &symbol.text))
    }

    fn currency_in_words(&self, number: Parts, code: &str, count: Count) -> Result<Parts, Refusal> {
        let rules = PluralRules::try_new_cardinal(self.locale.into())?;
        let names = load::<CurrencyExtendedDataV1>(&Baked, self.locale, code).ok();
        let name = match (names.as_ref().map(|names| names.payload.get()), count) {
            (Some(names), Some(count)) => names.get(count, &rules),
            (Some(names), None) => names.elements.get_default().1,
            (None, _) => code,
        };
        let patterns = load::<CurrencyPatternsDataV1>(&Baked, self.locale, "")?.payload;
        let pattern = patterns.get().get(count.unwrap_or_default(), &rules);
        Ok(self.fill(self.signed(number), &pattern.interpolate([NUMBER, CURRENCY]).to_string(), name))
    }

    /// `symbol` is the currency or the percent sign.
    fn fill(&self, number: Parts, template: &str, symbol: &str) -> Parts {
        number.wrapped(template, |parts, affix| {
            for each in affix.split_inclusive(|_| true) {
                match (each, self.sign) {
                    (CURRENCY, _) => parts.push_trimmed("currency", symbol),
                    (PERCENT, _) => parts.push_trimmed("percentSign", symbol),
                    (SIGN, Sign::Negative) => parts.push_trimmed("minusSign", self.symbols.minus_sign_prefix()),
                    (SIGN, Sign::Positive) => parts.push_trimmed("plusSign", self.symbols.plus_sign_prefix()),
                    (SIGN, Sign::None) => {}
                    _ => parts.push("literal", each),
                }
            }
        })
    }
}
