//! A read-only archive that is searched in place, so opening one costs nothing.
//!
//! Layout: the entry count; for each entry, sorted by name, the offsets of its name, its content
//! and its end; then names and contents. Numbers are 32-bit little-endian.

use std::collections::BTreeMap;

/// Named files in one block of bytes.
#[derive(Clone, Copy)]
pub struct Pack<'a>(&'a [u8]);

impl<'a> Pack<'a> {
    /// Views bytes that [`Pack::write`] made. Other bytes give missing entries, never a panic.
    pub const fn new(bytes: &'a [u8]) -> Self {
        Self(bytes)
    }

    /// Serialises `files`, which must total less than 4 GiB.
    pub fn write(files: &BTreeMap<String, impl AsRef<[u8]>>) -> Vec<u8> {
        let mut index = (files.len() as u32).to_le_bytes().to_vec();
        let mut body = Vec::new();
        let body_start = 4 + 12 * files.len();
        for (name, content) in files {
            for part in [name.as_bytes(), content.as_ref(), &[]] {
                index.extend(((body_start + body.len()) as u32).to_le_bytes());
                body.extend(part);
            }
        }
        index.append(&mut body);
        index
    }

    /// The content of the file `name`.
    pub fn get(self, name: &str) -> Option<&'a [u8]> {
        let (found, content) = self.entries_from(name).next()?;
        (found == name).then_some(content)
    }

    /// The entries in order, starting at the first whose name is not below `name`.
    pub fn entries_from(self, name: &str) -> impl Iterator<Item = (&'a str, &'a [u8])> + use<'a> {
        let count = self.number(0).unwrap_or(0);
        let (mut low, mut high) = (0, count);
        while low < high {
            let middle = low + (high - low) / 2;
            match self.entry(middle) {
                Some((found, _)) if found < name => low = middle + 1,
                _ => high = middle,
            }
        }
        (low..count).map_while(move |position| self.entry(position))
    }

    fn entry(self, position: usize) -> Option<(&'a str, &'a [u8])> {
        let [name, content, end] = [1, 2, 3].map(|field| self.number(3 * position + field));
        let name = str::from_utf8(self.0.get(name?..content?)?).ok()?;
        Some((name, self.0.get(content?..end?)?))
    }

    fn number(self, position: usize) -> Option<usize> {
        let bytes = self.0.get(4 * position..)?.first_chunk()?;
        Some(u32::from_le_bytes(*bytes) as usize)
    }
}
