//! Patterns and symbols from CLDR, as JSON. `build.rs` says what each section holds.

static TEXT: &str = include_str!(concat!(env!("OUT_DIR"), "/cldr.txt"));
/// Where each entry's section, key and value lie in [`TEXT`], in order. Pointers would be relocated at every start.
static TABLE: &[[[u32; 2]; 3]] = include!(concat!(env!("OUT_DIR"), "/cldr.rs"));

fn text([start, end]: [u32; 2]) -> &'static str {
    &TEXT[start as usize..end as usize]
}

pub(crate) fn find(section: &str, key: &str) -> Option<&'static str> {
    let index = TABLE.binary_search_by(|entry| (text(entry[0]), text(entry[1])).cmp(&(section, key))).ok()?;
    Some(text(TABLE[index][2]))
}

pub(crate) fn keys(section: &str) -> impl Iterator<Item = &'static str> {
    let start = TABLE.partition_point(|entry| text(entry[0]) < section);
    TABLE[start..].iter().take_while(move |entry| text(entry[0]) == section).map(|entry| text(entry[1]))
}

/// The digits of a numbering system, from zero to nine.
pub(crate) fn digits(system: &str) -> Option<[char; 10]> {
    find("digits", system)?.trim_matches('"').chars().collect::<Vec<_>>().try_into().ok()
}
