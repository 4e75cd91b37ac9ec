//! Points stack traces back at the JavaScript or TypeScript that was written.

use std::collections::BTreeMap;
use std::sync::Arc;

/// Counted from 1.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) struct Position {
    pub(crate) line: u32,
    pub(crate) column: u32,
}

pub(crate) struct Mapping {
    pub(crate) generated: Position,
    pub(crate) original: Position,
}

/// Text that was put into a line of a snippet.
pub(crate) struct Insertion {
    /// In the code that runs.
    pub(crate) at: Position,
    pub(crate) length: u32,
}

/// One of a step's own files.
#[derive(Default)]
pub(crate) struct FileMap {
    /// As JavaScript, without the insertions.
    pub(crate) code: String,
    pub(crate) insertions: Vec<Insertion>,
    /// For TypeScript, in the order of `code`.
    pub(crate) mappings: Option<Vec<Mapping>>,
}

/// The maps of a step's own files, by path.
#[derive(Clone, Default)]
pub struct SourceMaps(pub(crate) BTreeMap<String, Arc<FileMap>>);

/// A frame that ends in `file:line:column`.
struct Frame<'a> {
    start: &'a str,
    file: &'a FileMap,
    /// In the file's `code`.
    position: Position,
    closing: &'a str,
}

impl SourceMaps {
    /// Adds the files of `other`.
    pub fn extend(&mut self, other: Self) {
        self.0.extend(other.0);
    }

    /// Whether there is nothing to map.
    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    /// Rewrites each frame of `stack` that is in a known file.
    pub fn restore(&self, stack: &str) -> String {
        stack
            .split('\n')
            .map(|frame| self.restore_frame(frame).unwrap_or_else(|| frame.to_owned()))
            .collect::<Vec<_>>()
            .join("\n")
    }

    /// What the call at `frame` calls, such as `rows.sum`.
    pub fn callee(&self, frame: &str) -> Option<String> {
        const LONGEST: usize = 100;
        let Frame { file, position: Position { line, column }, .. } = self.parse(frame)?;
        let line = file.code.split('\n').nth(line.checked_sub(1)? as usize)?;
        let (before, after) = line.split_at_checked(column.checked_sub(1)? as usize)?;
        let is_in_name = |character: char| character.is_alphanumeric() || matches!(character, '_' | '$' | '#');
        let name = &after[..after.find(|character| !is_in_name(character))?];
        let owner = &before[before.trim_end_matches(|it| is_in_name(it) || matches!(it, '.' | '?')).len()..];
        let callee = format!("{}{owner}{name}", if owner.starts_with(['.', '?']) { "…" } else { "" });
        let is_called = after[name.len()..].trim_start().trim_start_matches("?.").starts_with('(');
        (is_called && !name.is_empty() && callee.len() <= LONGEST).then_some(callee)
    }

    fn parse<'a>(&'a self, frame: &'a str) -> Option<Frame<'a>> {
        let (frame, closing) = frame.strip_suffix(')').map_or((frame, ""), |frame| (frame, ")"));
        let mut fields = frame.rsplitn(3, ':');
        let (column, line, start): (u32, _, _) =
            (fields.next()?.parse().ok()?, fields.next()?.parse().ok()?, fields.next()?);
        // A path may hold spaces, but a frame is never this long.
        let paths = start.match_indices([' ', '(']).take(64).map(|(at, _)| &start[at + 1..]);
        let file = paths.filter_map(|path| self.0.get(path)).next()?;
        let first = file.insertions.partition_point(|insertion| insertion.at.line < line);
        let before = file.insertions[first..].iter().take_while(|insertion| insertion.at < Position { line, column });
        let inserted: u32 = before.map(|insertion| insertion.length.min(column - insertion.at.column)).sum();
        Some(Frame { start, file, position: Position { line, column: column - inserted }, closing })
    }

    fn restore_frame(&self, frame: &str) -> Option<String> {
        let Frame { start, file, mut position, closing } = self.parse(frame)?;
        if let Some(mappings) = &file.mappings {
            let after = mappings.partition_point(|mapping| mapping.generated <= position);
            position = mappings.get(after.saturating_sub(1))?.original;
        }
        Some(format!("{start}:{}:{}{closing}", position.line, position.column))
    }
}
