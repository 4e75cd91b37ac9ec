//! The list of native modules, as the data that `guests/glue/python/dlopen.c` reads.

/// Where the guest sees the paths of modules.
const PACKAGES: &str = "/step/site-packages/";
const RECORD_BYTES: usize = 16;

pub(crate) struct Entry<'a> {
    pub(crate) path: &'a str,
    pub(crate) refusal: Option<&'a str>,
    /// The table slot of its package's initializer.
    pub(crate) start: u32,
    /// Names and table slots.
    pub(crate) entry_points: Vec<(&'a str, u32)>,
}

/// The bytes that are to lie at `address`.
pub(crate) fn encode(entries: &[Entry<'_>], address: u32) -> Vec<u8> {
    let mut bytes = vec![0; (entries.len() + 1) * RECORD_BYTES];
    for (position, entry) in entries.iter().enumerate() {
        let mut append = |content: &[u8]| {
            let start = bytes.len();
            bytes.extend(content);
            // Zeroes end a string or a list, and align what follows.
            bytes.resize((bytes.len() + 8).next_multiple_of(4), 0);
            address + start as u32
        };
        let path = append(format!("{PACKAGES}{}", entry.path).as_bytes());
        let refusal = entry.refusal.map_or(0, |reason| append(reason.as_bytes()));
        let symbols = entry.entry_points.iter().flat_map(|(name, slot)| [append(name.as_bytes()), *slot]);
        let symbols: Vec<_> = symbols.flat_map(u32::to_le_bytes).collect();
        let record = [path, refusal, entry.start, append(&symbols)].map(u32::to_le_bytes);
        bytes[position * RECORD_BYTES..][..RECORD_BYTES].copy_from_slice(record.as_flattened());
    }
    bytes
}
