//! Points stack traces back at TypeScript.

use std::collections::BTreeMap;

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

/// The mappings of a step's TypeScript files, in the order of the generated code.
#[derive(Default)]
pub struct SourceMaps(pub(crate) BTreeMap<String, Vec<Mapping>>);

impl SourceMaps {
    /// Rewrites each frame of `stack` that ends in `file:line:column`.
    pub fn restore(&self, stack: &str) -> String {
        stack
            .split('\n')
            .map(|frame| self.restore_frame(frame).unwrap_or_else(|| frame.to_owned()))
            .collect::<Vec<_>>()
            .join("\n")
    }

    fn restore_frame(&self, frame: &str) -> Option<String> {
        let (frame, closing) = frame.strip_suffix(')').map_or((frame, ""), |frame| (frame, ")"));
        let mut fields = frame.rsplitn(3, ':');
        let (column, line, start) = (fields.next()?.parse().ok()?, fields.next()?.parse().ok()?, fields.next()?);
        let (_, mappings) =
            self.0.iter().find(|(path, _)| start.strip_suffix(*path).is_some_and(|rest| rest.ends_with([' ', '('])))?;
        let after = mappings.partition_point(|mapping| mapping.generated <= Position { line, column });
        let Position { line, column } = mappings.get(after.saturating_sub(1))?.original;
        Some(format!("{start}:{line}:{column}{closing}"))
    }
}
