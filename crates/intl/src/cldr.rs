//! Patterns and symbols from CLDR, as JSON. `build.rs` says what each section holds.

/// Section, key and value, in order.
static TABLE: &[(&str, &str, &str)] = include!(concat!(env!("OUT_DIR"), "/cldr.rs"));

pub(crate) fn find(section: &str, key: &str) -> Option<&'static str> {
    let index = TABLE.binary_search_by(|entry| (entry.0, entry.1).cmp(&(section, key))).ok()?;
    Some(TABLE[index].2)
}

pub(crate) fn keys(section: &str) -> impl Iterator<Item = &'static str> {
    let start = TABLE.partition_point(|entry| entry.0 < section);
    TABLE[start..].iter().take_while(move |entry| entry.0 == section).map(|entry| entry.1)
}

/// The digits of a numbering system, from zero to nine.
pub(crate) fn digits(system: &str) -> Option<[char; 10]> {
    find("digits", system)?.trim_matches('"').chars().collect::<Vec<_>>().try_into().ok()
}
