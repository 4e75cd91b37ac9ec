//! Keeps source from overflowing the stack of the parsers, which recurse, or from keeping them busy.

use std::collections::VecDeque;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::{Mutex, PoisonError};
use std::time::Duration;

use stepbox_helper::{Bounds, Job, STACK_BYTES, Stopped};
use stepbox_policy::{ErrorKind, StepError, format_duration, format_size};

/// More than any pass needs for one level of nesting, and each level takes at least one token.
/// The stack is only address space until it is used.
const STACK_PER_TOKEN: usize = 4096;
const LEAST_STACK: usize = 1 << 20;
/// Our own passes are not part of the trial, so they get a margin over what passed it.
const MOST_STACK: usize = 4 * STACK_BYTES;

/// TypeScript's parser goes back over what follows a `<` or a `?`, and each one inside another
/// doubles that. This many tokens, read that often, take well under a second.
const MOST_TOKENS_READ: usize = 1 << 22;
/// A token can be long, too.
const MOST_BYTES_READ: usize = 1 << 26;
const TRIAL: Bounds = Bounds { cpu_time: Duration::from_secs(5), memory: 1 << 30 };
const REMEMBERED_TRIALS: usize = 256;

const SMALL_BYTES: usize = 1024;
const SMALL_TOKENS: usize = 64;
const SMALL_FORKS: usize = 4;

/// How to try a source in a helper process.
pub(crate) struct Trial {
    /// It gets `dialect` and then the source, and runs every pass of the parser's library.
    pub(crate) job: &'static Job,
    pub(crate) dialect: u8,
    pub(crate) backtracks: bool,
}

/// Runs `work`, which parses `source` and must drop the tree, on a stack that is large enough.
/// Source that could be too much for the parser goes through `trial` first.
pub(crate) fn with_stack<T: Send>(
    path: &str,
    source: &str,
    trial: &Trial,
    work: impl FnOnce() -> Result<T, StepError> + Send,
) -> Result<T, StepError> {
    let failed = |why: &dyn std::fmt::Display| StepError::new(ErrorKind::Host, format!("cannot parse {path}: {why}"));
    if is_small(source) {
        return catch_unwind(AssertUnwindSafe(work)).map_err(|_| failed(&"the parser failed"))?;
    }
    let (tokens, forks) = (tokens_in(source), if trial.backtracks { forks_in(source) } else { 0 });
    let stack = LEAST_STACK + tokens.saturating_mul(STACK_PER_TOKEN);
    let may_be_slow = tokens > MOST_TOKENS_READ >> forks.min(31) || source.len() > MOST_BYTES_READ >> forks.min(31);
    if (stack > STACK_BYTES || may_be_slow)
        && let Some(problem) = trial.problem(source).map_err(|error| failed(&error))?
    {
        let message = format!("{path} {problem}; flatten it, or pass data as arguments");
        return Err(StepError::new(ErrorKind::Syntax, message));
    }
    std::thread::scope(|scope| {
        let parser = std::thread::Builder::new().stack_size(stack.min(MOST_STACK));
        parser
            .spawn_scoped(scope, work)
            .map_err(|error| failed(&error))?
            .join()
            .map_err(|_| failed(&"the parser failed"))?
    })
}

/// Whether `source` is parsed in microseconds, and on any thread's stack. Starting a thread would take longer.
pub(crate) fn is_small(source: &str) -> bool {
    source.len() <= SMALL_BYTES && tokens_in(source) <= SMALL_TOKENS && forks_in(source) <= SMALL_FORKS
}

/// A word or a run of spaces opens at most one level.
fn tokens_in(source: &str) -> usize {
    let openers = source.as_bytes().chunk_by(|left, right| is_plain(*left) && is_plain(*right)).count();
    openers + source.split_ascii_whitespace().count()
}

fn forks_in(source: &str) -> usize {
    source.bytes().filter(|byte| matches!(byte, b'<' | b'?')).count()
}

fn is_plain(byte: u8) -> bool {
    byte.is_ascii_alphanumeric() || byte == b' ' || !byte.is_ascii()
}

impl Trial {
    /// Why `source` cannot be parsed within the bounds. A step is parsed several times, but tried once.
    fn problem(&self, source: &str) -> std::io::Result<Option<String>> {
        static VERDICTS: Mutex<VecDeque<(blake3::Hash, Option<String>)>> = Mutex::new(VecDeque::new());
        let verdicts = || VERDICTS.lock().unwrap_or_else(PoisonError::into_inner);

        let input = [&[self.dialect], source.as_bytes()].concat();
        let hash = blake3::Hasher::new().update(self.job.name.as_bytes()).update(&input).finalize();
        if let Some((_, verdict)) = verdicts().iter().find(|(known, _)| *known == hash) {
            return Ok(verdict.clone());
        }
        let verdict = match stepbox_helper::run(self.job, TRIAL, &input) {
            Ok(_) => None,
            Err(Stopped::OutOfStack) => Some("nests too deeply to be parsed".to_owned()),
            Err(Stopped::OutOfTime) => Some(format!(
                "takes more than {} of CPU time to be parsed, as source that nests deeply does",
                format_duration(TRIAL.cpu_time)
            )),
            Err(Stopped::OutOfMemory) => Some(format!(
                "takes more than {} of memory to be parsed, as source that nests deeply does",
                format_size(TRIAL.memory)
            )),
            Err(Stopped::Failed(error)) => return Err(error),
        };
        let mut verdicts = verdicts();
        verdicts.truncate(REMEMBERED_TRIALS - 1);
        verdicts.push_front((hash, verdict.clone()));
        Ok(verdict)
    }
}
