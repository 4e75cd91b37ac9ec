//! Finds all occurrences of many patterns in one pass, however they overlap.
//!
//! This is the Aho-Corasick automaton, with only the longest match kept in each state. A step can choose both
//! patterns and text, and the `aho-corasick` crate then takes quadratic time for leftmost matches, or quadratic
//! memory for overlapping ones.

use std::collections::VecDeque;
use std::ops::Range;

const ROOT: u32 = 0;
const NO_MATCH: u32 = u32::MAX;

#[derive(Clone)]
pub(super) struct Matcher {
    /// In breadth-first order, so the children of a state lie together, sorted by their bytes.
    states: Vec<State>,
    /// The root's child for each byte, which most of a text needs.
    first: [u32; 256],
    lengths: Vec<usize>,
    longest: usize,
}

#[derive(Clone)]
struct State {
    byte: u8,
    children: Range<u32>,
    /// The state of the longest proper suffix.
    fallback: u32,
    /// The longest pattern that ends here.
    pattern: u32,
}

impl Matcher {
    /// `patterns` must differ, and none may be empty.
    pub(super) fn new(patterns: &[&[u8]]) -> Self {
        let lengths: Vec<_> = patterns.iter().map(|pattern| pattern.len()).collect();
        let root = State { byte: 0, children: 0..0, fallback: ROOT, pattern: NO_MATCH };
        let longest = lengths.iter().copied().max().unwrap_or(0);
        let mut matcher = Self { states: vec![root], first: [ROOT; 256], lengths, longest };
        let mut sorted: Vec<_> = (0..patterns.len()).collect();
        sorted.sort_unstable_by_key(|number| patterns[*number]);

        // Each state with its depth, and the patterns that go on beyond it.
        let mut pending = VecDeque::from([(ROOT, 0, sorted.as_slice())]);
        while let Some((state, depth, longer)) = pending.pop_front() {
            let first_child = matcher.states.len() as u32;
            for group in longer.chunk_by(|left, right| patterns[*left][depth] == patterns[*right][depth]) {
                let (child, byte) = (matcher.states.len() as u32, patterns[group[0]][depth]);
                let fallback =
                    if state == ROOT { ROOT } else { matcher.next(matcher.states[state as usize].fallback, byte) };
                let ends_here = patterns[group[0]].len() == depth + 1;
                let pattern = if ends_here { group[0] as u32 } else { matcher.states[fallback as usize].pattern };
                matcher.states.push(State { byte, children: 0..0, fallback, pattern });
                if state == ROOT {
                    matcher.first[usize::from(byte)] = child;
                }
                pending.push_back((child, depth + 1, &group[usize::from(ends_here)..]));
            }
            matcher.states[state as usize].children = first_child..matcher.states.len() as u32;
        }
        matcher
    }

    fn next(&self, mut state: u32, byte: u8) -> u32 {
        while state != ROOT {
            let State { children, fallback, .. } = &self.states[state as usize];
            let siblings = &self.states[children.start as usize..children.end as usize];
            if let Ok(position) = siblings.binary_search_by_key(&byte, |child| child.byte) {
                return children.start + position as u32;
            }
            state = *fallback;
        }
        self.first[usize::from(byte)]
    }

    /// For each place where patterns end, where the longest of them lies, and its number.
    pub(super) fn matches(&self, text: &[u8]) -> impl Iterator<Item = (Range<usize>, usize)> {
        let mut state = ROOT;
        text.iter().enumerate().filter_map(move |(at, byte)| {
            state = self.next(state, *byte);
            let pattern = self.states[state as usize].pattern as usize;
            Some((at + 1 - self.lengths.get(pattern)?..at + 1, pattern))
        })
    }

    /// The same, with matches that overlap joined into one, which has the number of the first.
    pub(super) fn joined_matches(&self, text: &[u8]) -> impl Iterator<Item = (Range<usize>, usize)> {
        let mut matches = self.matches(text).fuse();
        // A later match may still reach back over these.
        let mut open: VecDeque<(Range<usize>, usize)> = VecDeque::new();
        std::iter::from_fn(move || {
            while open
                .front()
                .zip(open.back())
                .is_none_or(|((first, _), (last, _))| first.end + self.longest > last.end)
            {
                let Some((mut span, mut pattern)) = matches.next() else { break };
                while let Some((earlier, earlier_pattern)) = open.pop_back_if(|(earlier, _)| earlier.end > span.start) {
                    if earlier.start < span.start {
                        (span.start, pattern) = (earlier.start, earlier_pattern);
                    }
                }
                open.push_back((span, pattern));
            }
            open.pop_front()
        })
    }
}

#[cfg(test)]
mod tests {
    use std::collections::BTreeSet;

    use super::*;

    #[test]
    fn exactly_the_bytes_of_all_occurrences_are_covered() {
        let mut random = blake3::Hasher::new().update(b"seed").finalize_xof();
        let mut word = |most: u8| {
            let mut bytes = [0; 64];
            random.fill(&mut bytes);
            bytes[1..=usize::from(1 + bytes[0] % most)].iter().map(|byte| b'a' + byte % 3).collect::<Vec<_>>()
        };
        for _ in 0..2000 {
            let (patterns, text): (BTreeSet<_>, _) = ((0..4).map(|_| word(6)).collect(), word(60));
            let patterns: Vec<_> = patterns.iter().map(Vec::as_slice).collect();
            let occurrences = |at: usize| {
                patterns.iter().filter(|it| text[at..].starts_with(it)).map(|it| at..at + it.len()).collect::<Vec<_>>()
            };
            let expected: BTreeSet<_> = (0..text.len()).flat_map(occurrences).flatten().collect();
            let covered: Vec<_> = Matcher::new(&patterns).joined_matches(&text).flat_map(|(span, _)| span).collect();
            assert_eq!(covered, Vec::from_iter(expected), "{patterns:?} {text:?}");
        }
    }
}
