//! Keeps deeply nested source from overflowing the stack of the parsers, which recurse.

use stepbox_policy::{ErrorKind, StepError};

use crate::text::located;

const MAX_BRACKET_DEPTH: usize = 2000;

/// More than any pass needs for one level of nesting, and each level takes at least one byte.
/// The stack is only address space until it is used.
const STACK_PER_SOURCE_BYTE: usize = 4096;
const LEAST_STACK: usize = 1 << 20;
const MOST_STACK: usize = STACK_PER_SOURCE_BYTE * crate::MAX_SOURCE_BYTES;

/// Runs `work`, which parses `source` and must drop the tree, on a stack that is large enough.
pub(crate) fn with_room<T: Send>(
    path: &str,
    source: &str,
    work: impl FnOnce() -> Result<T, StepError> + Send,
) -> Result<T, StepError> {
    let mut depth = 0_usize;
    for (offset, byte) in source.bytes().enumerate() {
        match byte {
            b'(' | b'[' | b'{' => depth += 1,
            b')' | b']' | b'}' => depth = depth.saturating_sub(1),
            _ => continue,
        }
        if depth > MAX_BRACKET_DEPTH {
            let message = format!("brackets nest more than {MAX_BRACKET_DEPTH} deep");
            return Err(located(ErrorKind::Syntax, path, source, offset, &message));
        }
    }
    // A word or a run of spaces opens at most one level.
    let openers = source.as_bytes().chunk_by(|left, right| is_plain(*left) && is_plain(*right)).count();
    let words = source.split_ascii_whitespace().count();
    let stack = LEAST_STACK + ((openers + words) * STACK_PER_SOURCE_BYTE).min(MOST_STACK);
    let failed = |why: &dyn std::fmt::Display| StepError::new(ErrorKind::Host, format!("cannot parse {path}: {why}"));
    std::thread::scope(|scope| {
        let parser =
            std::thread::Builder::new().stack_size(stack).spawn_scoped(scope, work).map_err(|error| failed(&error))?;
        parser.join().map_err(|_| failed(&"the parser failed"))?
    })
}

fn is_plain(byte: u8) -> bool {
    byte.is_ascii_alphanumeric() || byte == b' ' || !byte.is_ascii()
}
