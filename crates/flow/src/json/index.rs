//! Finds the members of an array or object in its text, for a few bytes each.

use std::hash::{BuildHasher, RandomState};
use std::ops::Range;

use stepbox_policy::json::{members, split_field, trimmed};

pub(super) struct Index {
    /// Where each member starts.
    starts: Vec<u32>,
    /// For an object, the hash of each key with its member's number, sorted.
    by_key: Vec<(u32, u32)>,
    hasher: RandomState,
}

impl Index {
    pub(super) fn of(text: &str) -> Self {
        let mut index = Self { starts: Vec::new(), by_key: Vec::new(), hasher: RandomState::new() };
        for span in members(text) {
            let Ok(start) = u32::try_from(span.start) else { break };
            if text.starts_with('{') {
                index.by_key.push((index.hash(&split_field(&text[span]).0), index.starts.len() as u32));
            }
            index.starts.push(start);
        }
        index.by_key.sort_unstable();
        index
    }

    fn hash(&self, key: &str) -> u32 {
        self.hasher.hash_one(key) as u32
    }

    pub(super) fn len(&self) -> usize {
        self.starts.len()
    }

    /// Where the member `number` lies.
    pub(super) fn member(&self, text: &str, number: usize) -> Option<Range<usize>> {
        let start = *self.starts.get(number)? as usize;
        // The next member follows a comma, and the last is followed by a bracket.
        let next = self.starts.get(number + 1).map_or(text.len(), |next| *next as usize);
        Some(trimmed(text, start..text[..next].trim_ascii_end().len() - 1))
    }

    /// Where the value of `key` lies. Of several, the last counts, as in JavaScript.
    pub(super) fn field(&self, text: &str, key: &str) -> Option<Range<usize>> {
        let hash = self.hash(key);
        let candidates = &self.by_key[..self.by_key.partition_point(|(other, _)| *other <= hash)];
        candidates.iter().rev().take_while(|(other, _)| *other == hash).find_map(|(_, number)| {
            let span = self.member(text, *number as usize)?;
            let (own, value) = split_field(&text[span.clone()]);
            (own == key).then(|| span.end - value.len()..span.end)
        })
    }
}
