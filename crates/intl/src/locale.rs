//! Language tags: their canonical forms, and the data that serves each.

use icu_calendar::week::WeekInformation;
use icu_datetime::provider::names::WeekdayNamesV1;
use icu_locale::{LanguageIdentifier, Locale, LocaleCanonicalizer, LocaleDirectionality, LocaleExpander};
use serde_json::json;

use crate::data::{Reply, load};
use crate::{cldr, collation};

pub(crate) fn canonical(mut locale: Locale) -> Locale {
    LocaleCanonicalizer::new_extended().canonicalize(&mut locale);
    locale
}

fn maximal(mut id: LanguageIdentifier) -> LanguageIdentifier {
    LocaleExpander::new_extended().maximize(&mut id);
    id
}

/// Finds CLDR's nearest locale. Gives `null` for a language that it does not know, as ECMA-402 then tries the next.
pub(crate) fn resolve(requested: &LanguageIdentifier) -> Reply {
    let is_known = |id: &LanguageIdentifier| cldr::find("dates", &id.to_string()).is_some();
    let with = |script, region| LanguageIdentifier::from((requested.language, script, region));
    let likely = maximal(requested.clone());
    let candidates = [
        requested.clone(),
        with(likely.script, requested.region),
        with(None, requested.region),
        with(likely.script, None),
        with(None, None),
    ];
    let Some(found) = candidates.into_iter().find(is_known).filter(|found| !found.language.is_unknown()) else {
        return Ok("null".to_owned());
    };
    // CLDR leaves out a locale that only spells out what is likely, such as `de-DE`.
    let implied = maximal(found.clone());
    let mut resolved = with(
        requested.script.filter(|_| found.script.is_some()),
        requested.region.filter(|region| implied.region == Some(*region)),
    );
    resolved.variants = found.variants.clone();
    // ICU4X has fewer languages, and would answer for the others from its root.
    let weekdays = load::<WeekdayNamesV1>(&icu_datetime::provider::Baked, &found.clone().into(), "5")?;
    let has_data = !weekdays.metadata.locale.is_some_and(|locale| locale.is_unknown());
    let region = implied.region.map_or("001".to_owned(), |region| region.to_string());
    Ok(json!({ "tag": resolved.to_string(), "data": found.to_string(), "region": region, "hasData": has_data })
        .to_string())
}

/// What the methods of `Intl.Locale` tell.
pub(crate) fn info(locale: &Locale) -> Reply {
    let mut minimal = locale.id.clone();
    LocaleExpander::new_extended().minimize(&mut minimal);
    let week = WeekInformation::try_new(locale.into())?;
    let mut weekend: Vec<_> = week.weekend().map(|day| day as u8).collect();
    weekend.sort_unstable();
    let is_right_to_left = LocaleDirectionality::new_extended().is_right_to_left(&locale.id);
    Ok(json!({
        "maximal": maximal(locale.id.clone()).to_string(),
        "minimal": minimal.to_string(),
        "week": { "firstDay": week.first_weekday as u8, "weekend": weekend },
        "direction": if is_right_to_left { "rtl" } else { "ltr" },
        "collations": collation::kinds(locale),
    })
    .to_string())
}
