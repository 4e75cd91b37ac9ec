//! Plural categories, relative times and lists.

use icu_experimental::provider::Baked;
use icu_experimental::relativetime::provider::*;
use icu_list::ListFormatter;
use icu_list::options::{ListFormatterOptions, ListLength};
use icu_locale::Locale;
use icu_plurals::{PluralCategory, PluralRules, PluralRulesWithRanges};
use icu_provider::DataPayload;
use serde::Deserialize;
use serde_json::json;

use crate::data::{Refusal, Reply, Tag, load};
use crate::number::Format;
use crate::parts::{NUMBER, Parts};

/// The guest sends only the ends of a longer list, since the same text stands between all other items.
const MAX_LIST_ITEMS: usize = 4;

fn plural_rules(locale: &Locale, is_ordinal: bool) -> Result<PluralRulesWithRanges<PluralRules>, Refusal> {
    Ok(if is_ordinal {
        PluralRulesWithRanges::try_new_ordinal(locale.into())?
    } else {
        PluralRulesWithRanges::try_new_cardinal(locale.into())?
    })
}

fn name(category: PluralCategory) -> String {
    format!("{category:?}").to_lowercase()
}

pub(crate) fn plural_categories(locale: &Locale, is_ordinal: bool) -> Reply {
    Ok(json!(plural_rules(locale, is_ordinal)?.rules().categories().map(name).collect::<Vec<_>>()).to_string())
}

/// The category of one number, or of the range between two.
pub(crate) fn plural(format: &Format, is_ordinal: bool, values: &[String]) -> Reply {
    let rules = plural_rules(&format.locale.0, is_ordinal)?;
    let category = |value: &str| -> Result<_, Refusal> {
        let is_finite = !value.ends_with("Infinity") && value != "NaN";
        Ok(if is_finite { rules.rules().category_for(format.round(value)?.operands()) } else { PluralCategory::Other })
    };
    match values {
        [value] => Ok(name(category(value)?)),
        [start, end] => Ok(name(rules.resolve_range(category(start)?, category(end)?))),
        _ => Err("a plural category is of one number or two".into()),
    }
}

#[derive(Clone, Copy, Deserialize)]
#[serde(rename_all = "snake_case")]
enum Style {
    Long,
    Short,
    Narrow,
}

#[derive(Deserialize)]
pub(crate) struct RelativeTime {
    format: Format,
    unit: String,
    style: Style,
    past: bool,
    /// Set if a word such as "yesterday" may stand for the number.
    offset: Option<i8>,
}

impl RelativeTime {
    /// `amount` has no sign.
    pub(crate) fn answer(&self, amount: &[u8]) -> Reply {
        let patterns = self.patterns()?;
        let patterns = patterns.get();
        let as_literal = |parts: &mut Parts, text: &str| parts.push("literal", text);
        if let Some(word) = self.offset.and_then(|offset| patterns.get_relative(offset)) {
            return Ok(Parts::default().wrapped(word, as_literal).json().to_string());
        }
        let (number, count) = self.format.parts(str::from_utf8(amount)?)?;
        let rules = PluralRules::try_new_cardinal((&self.format.locale.0).into())?;
        let pattern = if self.past { &patterns.past } else { &patterns.future }.get(count.unwrap_or_default(), &rules);
        Ok(number.wrapped(&pattern.interpolate([NUMBER]).to_string(), as_literal).json().to_string())
    }

    fn patterns(&self) -> Result<DataPayload<DatetimeRelativeDayLongV1>, Refusal> {
        let locale = &self.format.locale.0;
        macro_rules! by_style {
            ($long:ty, $short:ty, $narrow:ty) => {
                match self.style {
                    Style::Long => load::<$long>(&Baked, locale, "")?.payload.cast(),
                    Style::Short => load::<$short>(&Baked, locale, "")?.payload.cast(),
                    Style::Narrow => load::<$narrow>(&Baked, locale, "")?.payload.cast(),
                }
            };
        }
        Ok(match self.unit.as_str() {
            "second" => {
                by_style!(DatetimeRelativeSecondLongV1, DatetimeRelativeSecondShortV1, DatetimeRelativeSecondNarrowV1)
            }
            "minute" => {
                by_style!(DatetimeRelativeMinuteLongV1, DatetimeRelativeMinuteShortV1, DatetimeRelativeMinuteNarrowV1)
            }
            "hour" => by_style!(DatetimeRelativeHourLongV1, DatetimeRelativeHourShortV1, DatetimeRelativeHourNarrowV1),
            "day" => by_style!(DatetimeRelativeDayLongV1, DatetimeRelativeDayShortV1, DatetimeRelativeDayNarrowV1),
            "week" => by_style!(DatetimeRelativeWeekLongV1, DatetimeRelativeWeekShortV1, DatetimeRelativeWeekNarrowV1),
            "month" => {
                by_style!(DatetimeRelativeMonthLongV1, DatetimeRelativeMonthShortV1, DatetimeRelativeMonthNarrowV1)
            }
            "quarter" => by_style!(
                DatetimeRelativeQuarterLongV1,
                DatetimeRelativeQuarterShortV1,
                DatetimeRelativeQuarterNarrowV1
            ),
            "year" => by_style!(DatetimeRelativeYearLongV1, DatetimeRelativeYearShortV1, DatetimeRelativeYearNarrowV1),
            unit => return Err(format!("Invalid unit argument for format() '{unit}'").into()),
        })
    }
}

#[derive(Deserialize)]
#[serde(rename_all = "snake_case")]
enum ListKind {
    Conjunction,
    Disjunction,
    Unit,
}

#[derive(Deserialize)]
pub(crate) struct List {
    locale: Tag,
    kind: ListKind,
    style: Style,
    items: Vec<String>,
}

impl List {
    pub(crate) fn answer(&self) -> Reply {
        if self.items.len() > MAX_LIST_ITEMS {
            return Err(format!("one query lists {MAX_LIST_ITEMS} items at most").into());
        }
        let options = ListFormatterOptions::default().with_length(match self.style {
            Style::Long => ListLength::Wide,
            Style::Short => ListLength::Short,
            Style::Narrow => ListLength::Narrow,
        });
        let preferences = (&self.locale.0).into();
        let formatter = match self.kind {
            ListKind::Conjunction => ListFormatter::try_new_and(preferences, options)?,
            ListKind::Disjunction => ListFormatter::try_new_or(preferences, options)?,
            ListKind::Unit => ListFormatter::try_new_unit(preferences, options)?,
        };
        Ok(formatter.format(self.items.iter()).to_string())
    }
}
