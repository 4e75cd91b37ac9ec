//! Keeps source from overflowing the stack of the parsers, which recurse, or from keeping them busy.

use std::time::Duration;

use stepbox_child::{Bounds, STACK_BYTES, Stopped};
use stepbox_policy::{ErrorKind, StepError};

/// More than any pass needs for one level of nesting, and each level takes at least one token.
/// The stack is only address space until it is used.
const STACK_PER_TOKEN: usize = 4096;
const LEAST_STACK: usize = 1 << 20;

/// TypeScript's parser goes back over what follows a `<` or a `?`, and each one inside another
/// doubles that. This many tokens, read that often, take well under a second.
const MOST_TOKENS_READ: usize = 1 << 22;
const TRIAL: Bounds = Bounds { time: Duration::from_secs(5), memory: 1 << 30 };

/// Runs `work`, which parses `source` and must drop the tree, on a stack that is large enough.
/// Source that could be too much for the parser is first tried in a child process.
pub(crate) fn with_room<T: Send>(
    path: &str,
    source: &str,
    is_typescript: bool,
    work: impl FnOnce() -> Result<T, StepError> + Send,
) -> Result<T, StepError> {
    // A word or a run of spaces opens at most one level.
    let openers = source.as_bytes().chunk_by(|left, right| is_plain(*left) && is_plain(*right)).count();
    let tokens = openers + source.split_ascii_whitespace().count();
    let forks = if is_typescript { source.bytes().filter(|byte| matches!(byte, b'<' | b'?')).count() } else { 0 };
    let stack = LEAST_STACK + tokens.saturating_mul(STACK_PER_TOKEN);

    let failed = |why: &dyn std::fmt::Display| StepError::new(ErrorKind::Host, format!("cannot parse {path}: {why}"));
    let mut work = Some(work);
    if stack > STACK_BYTES || tokens > MOST_TOKENS_READ >> forks.min(31) {
        let trial = || {
            drop(work.take().map(|work| work()));
            Vec::new()
        };
        stepbox_child::run(TRIAL, trial).map_err(|stopped| match stopped {
            Stopped::NotStarted(error) => failed(&error),
            _ => StepError::new(
                ErrorKind::Syntax,
                format!("{path} nests too deeply to be parsed; flatten it, or pass data as arguments"),
            ),
        })?;
    }
    std::thread::scope(|scope| {
        let parser = std::thread::Builder::new().stack_size(stack.min(STACK_BYTES + LEAST_STACK));
        let parser = parser.spawn_scoped(scope, || work.map(|work| work())).map_err(|error| failed(&error))?;
        parser.join().ok().flatten().ok_or_else(|| failed(&"the parser failed"))?
    })
}

fn is_plain(byte: u8) -> bool {
    byte.is_ascii_alphanumeric() || byte == b' ' || !byte.is_ascii()
}
