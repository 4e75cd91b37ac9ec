//! Takes patterns and symbols from Unicode's CLDR, and writes them as a table for `src/cldr.rs`.
//!
//! Most are those that ECMA-402 needs and ICU4X does not carry. Currency symbols, "AM" and "PM" and the form of an
//! offset are here because ICU4X's newer CLDR has changed them from Node's in common locales.

use std::collections::{BTreeMap, HashMap};
use std::path::{Path, PathBuf};
use std::{env, fs};

use anyhow::{Context, Result};
use serde_json::{Map, Value, json};

/// Names a copy of the folder `cldr` in which `npm ci` has run, so that nothing is fetched.
const PACKAGES_VARIABLE: &str = "STEPBOX_CLDR_PACKAGES";

/// The units that ECMA-402 sanctions.
const UNITS: &str = "acre bit byte celsius centimeter day degree fahrenheit fluid-ounce foot gallon gigabit gigabyte \
    gram hectare hour inch kilobit kilobyte kilogram kilometer liter megabit megabyte meter microsecond mile \
    mile-scandinavian milliliter millimeter millisecond minute month nanosecond ounce percent petabyte pound second \
    stone terabit terabyte week yard year";

const SYMBOLS: [&str; 7] =
    ["decimal", "currencyDecimal", "currencyGroup", "exponential", "infinity", "nan", "percentSign"];

/// By section, and then by locale or region.
type Table = BTreeMap<(String, String), Value>;

fn main() -> Result<()> {
    println!("cargo::rerun-if-changed=cldr");
    println!("cargo::rerun-if-env-changed={PACKAGES_VARIABLE}");
    let out = PathBuf::from(env::var_os("OUT_DIR").context("cargo did not set OUT_DIR")?);
    let cache_dir = stepbox_toolchain::cache_dir().unwrap_or_else(|| out.clone());
    let table = extract(&stepbox_toolchain::npm_packages(Path::new("cldr"), PACKAGES_VARIABLE, &cache_dir)?)?;
    // Equal strings are kept once, since most of a language's regions have the same values.
    let (mut text, mut known) = (String::new(), HashMap::new());
    let mut span_of = |part: String| {
        *known.entry(part).or_insert_with_key(|part| {
            text.push_str(part);
            [text.len() - part.len(), text.len()]
        })
    };
    let spans = table.into_iter().map(|((section, key), value)| [section, key, value.to_string()].map(&mut span_of));
    fs::write(out.join("cldr.rs"), format!("&{:?}", spans.collect::<Vec<_>>()))?;
    Ok(fs::write(out.join("cldr.txt"), text)?)
}

fn extract(packages: &Path) -> Result<Table> {
    let read = |file: &str, pointer: &str| -> Result<Value> {
        let bytes = fs::read(packages.join(file)).with_context(|| format!("cannot read {file} of CLDR"))?;
        let mut whole: Value = serde_json::from_slice(&bytes)?;
        Ok(whole.pointer_mut(pointer).with_context(|| format!("{file} has no {pointer}"))?.take())
    };
    let supplemental = |name| read(&format!("cldr-core/supplemental/{name}.json"), &format!("/supplemental/{name}"));
    let mut table = Table::new();
    let period_rules = read("cldr-core/supplemental/dayPeriods.json", "/supplemental/dayPeriodRuleSet")?;
    let mut add = |section: &str, key: &str, value| table.insert((section.to_owned(), key.to_owned()), value);

    for entry in fs::read_dir(packages.join("cldr-dates-full/main"))? {
        let locale = entry?.file_name().to_string_lossy().into_owned();
        let part = |kind: &str, file: &str, pointer: &str| {
            read(&format!("cldr-{kind}-full/main/{locale}/{file}.json"), &format!("/main/{locale}/{kind}{pointer}"))
        };
        let calendar = part("dates", "ca-gregorian", "/calendars/gregorian")?;
        add("dates", &locale, date_patterns(&calendar, &part("dates", "dateFields", "/fields")?));
        add("intervals", &locale, without_variants(&calendar["dateTimeFormats"]["intervalFormats"]));
        let language = locale.split('-').next().unwrap_or_default();
        let rules = period_rules.get(&locale).unwrap_or(&period_rules[language]);
        add("periods", &locale, json!({ "rules": rules, "names": calendar["dayPeriods"]["format"] }));
        add("zones", &locale, zone_patterns(&part("dates", "timeZoneNames", "/timeZoneNames")?));
        add("currencies", &locale, currency_symbols(&part("numbers", "currencies", "/currencies")?));
        add("symbols", &locale, number_symbols(&part("numbers", "numbers", "")?));
        let units = part("units", "units", "")?;
        for width in ["long", "short", "narrow"] {
            add(&format!("units-{width}"), &locale, unit_patterns(&units[width]));
        }
        add("duration", &locale, units["durationUnit-type-hms"]["durationUnitPattern"].clone());
    }
    for (region, calendars) in entries(&supplemental("calendarPreferenceData")?) {
        add("calendars", region, calendars.clone());
    }
    for (region, hours) in entries(&supplemental("timeData")?) {
        add("hours", region, hours["_preferred"].clone());
    }
    let systems = supplemental("numberingSystems")?;
    for (name, system) in entries(&systems).filter(|(_, system)| system["_type"] == "numeric") {
        add("digits", name, system["_digits"].clone());
    }
    let currencies = read("cldr-numbers-full/main/en/currencies.json", "/main/en/numbers/currencies")?;
    add("values", "currency", entries(&currencies).map(|(code, _)| code).collect());
    add("values", "unit", UNITS.split(' ').collect());
    Ok(table)
}

fn entries(object: &Value) -> impl Iterator<Item = (&str, &Value)> {
    object.as_object().into_iter().flatten().map(|(key, value)| (key.as_str(), value))
}

/// Drops entries such as `hm-alt-ascii`, and those with weeks or quarters, which ECMA-402 cannot ask for.
fn without_variants(patterns: &Value) -> Value {
    entries(patterns).filter(|(key, _)| !key.contains(['-', 'Q'])).map(|(key, value)| (key, value.clone())).collect()
}

fn date_patterns(calendar: &Value, fields: &Value) -> Value {
    let names = ["month", "day", "hour", "minute", "second"].map(|name| (name, fields[name]["displayName"].clone()));
    json!({
        "date": without_variants(&calendar["dateFormats"]),
        "time": without_variants(&calendar["timeFormats"]),
        "joints": without_variants(&calendar["dateTimeFormats-atTime"]["standard"]),
        "rangeJoint": calendar["dateTimeFormats"]["medium"],
        "available": without_variants(&calendar["dateTimeFormats"]["availableFormats"]),
        "append": calendar["dateTimeFormats"]["appendItems"],
        "fieldNames": Value::from_iter(names),
    })
}

fn zone_patterns(names: &Value) -> Value {
    json!({
        "offset": names["gmtFormat"],
        "hours": names["hourFormat"],
        "utc": names["zone"]["Etc"]["UTC"]["short"]["standard"],
        "gmt": names["metazone"]["GMT"]["short"]["standard"],
    })
}

/// The symbol and the narrow symbol of each currency that has either.
fn currency_symbols(currencies: &Value) -> Value {
    let symbols = entries(currencies).filter_map(|(code, currency)| {
        let symbol = currency["symbol"].as_str().unwrap_or(code);
        let narrow = currency["symbol-alt-narrow"].as_str().unwrap_or(symbol);
        (symbol != code || narrow != code).then(|| (code, json!([symbol, narrow])))
    });
    symbols.collect()
}

fn number_symbols(numbers: &Value) -> Value {
    let mut systems = Map::new();
    systems.insert("default".to_owned(), numbers["defaultNumberingSystem"].clone());
    for (key, symbols) in entries(numbers) {
        if let Some(system) = key.strip_prefix("symbols-numberSystem-") {
            let chosen = entries(symbols).filter(|(name, _)| SYMBOLS.contains(name));
            systems.insert(system.to_owned(), chosen.map(|(name, symbol)| (name, symbol.clone())).collect());
        }
    }
    systems.into()
}

/// For each unit, its pattern by plural category, and under `per` its pattern as a divisor.
fn unit_patterns(units: &Value) -> Value {
    let mut chosen = Map::new();
    chosen.insert("per".to_owned(), units["per"]["compoundUnitPattern"].clone());
    for (key, unit) in entries(units) {
        let Some((_category, name)) = key.split_once('-') else { continue };
        if !name.split("-per-").all(|simple| UNITS.split(' ').any(|known| known == simple)) {
            continue;
        }
        let patterns = entries(unit).filter_map(|(key, pattern)| match key.strip_prefix("unitPattern-count-") {
            Some(category) if category != "other" && *pattern == unit["unitPattern-count-other"] => None,
            Some(category) => Some((category, pattern.clone())),
            None => (key == "perUnitPattern").then(|| ("per", pattern.clone())),
        });
        chosen.insert(name.to_owned(), patterns.collect());
    }
    chosen.into()
}
