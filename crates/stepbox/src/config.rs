//! What is fixed for the life of an executor.

use std::path::PathBuf;
use std::sync::Arc;
use std::time::Duration;

use etcetera::BaseStrategy;
use stepbox_policy::{ErrorKind, StepError, parse_size};

const DEFAULT_CACHE_BYTES: u64 = 2 << 30;
/// Where the machine's memory is not known.
const DEFAULT_SESSION_BYTES: u64 = 4 << 30;

/// The settings of an [`Executor`](crate::Executor). Start from the default and change fields.
#[derive(Clone)]
#[non_exhaustive]
pub struct Config {
    /// How many sandboxes may exist at once. Each reserves 4 GiB of address space, not of memory.
    pub slots: u32,
    /// How long a run waits for a slot or a processor before it fails as [`Busy`](crate::ErrorKind::Busy).
    pub queue_timeout: Duration,
    /// The bytes that all sandboxes may hold together beyond 32 MiB each. The run that would pass
    /// this fails as `Busy`. By default, half of the machine's memory.
    pub total_memory: u64,
    /// Where compiled code is kept. By default `STEPBOX_CACHE_DIR`, or the user's cache folder.
    /// With `None`, each executor compiles the interpreters again.
    pub cache_dir: Option<PathBuf>,
    /// The bytes that the cache may hold. With `None`, `STEPBOX_CACHE_SIZE` or else 2 GiB. Images give way when it is
    /// full. The interpreters that are in use never do, even if they are larger than this.
    pub cache_size: Option<u64>,
    /// Where runs are stored. By default `STEPBOX_STATE_DIR`, or the user's state folder.
    /// No mount may let a step write there.
    pub state_dir: Option<PathBuf>,
    /// How many [sessions](crate::Session) may exist at once. One more fails as `Busy`.
    pub max_sessions: u32,
    /// The bytes that all sessions may hold between their turns: changed memory, files and history. The turn that would
    /// pass this is undone, and fails as `Busy`. By default, a quarter of the machine's memory.
    pub session_memory: u64,
    /// How long a session lasts without being used.
    pub session_idle_timeout: Duration,
    /// Takes messages about slow one-time work and fallbacks. By default they are dropped.
    pub notices: Arc<dyn Fn(&str) + Send + Sync>,
}

impl Default for Config {
    fn default() -> Self {
        let named = |variable| std::env::var_os(variable).filter(|path| !path.is_empty()).map(PathBuf::from);
        let usual = etcetera::choose_base_strategy().ok();
        let usual_state =
            || usual.as_ref().map(|folders| folders.state_dir().unwrap_or_else(|| folders.data_dir()).join("stepbox"));
        let memory = machine_memory();
        Self {
            slots: 1024,
            queue_timeout: Duration::from_secs(60),
            total_memory: memory.map_or(u64::MAX, |bytes| bytes / 2),
            cache_dir: named("STEPBOX_CACHE_DIR").or_else(|| Some(usual.as_ref()?.cache_dir().join("stepbox"))),
            cache_size: None,
            state_dir: named("STEPBOX_STATE_DIR").or_else(usual_state),
            max_sessions: 10_000,
            session_memory: memory.map_or(DEFAULT_SESSION_BYTES, |bytes| bytes / 4),
            session_idle_timeout: Duration::from_secs(3600),
            notices: Arc::new(|_| {}),
        }
    }
}

impl Config {
    pub(crate) fn cache_bytes(&self) -> Result<u64, StepError> {
        let invalid = |error| StepError::new(ErrorKind::Host, format!("STEPBOX_CACHE_SIZE: {error}"));
        match (self.cache_size, std::env::var_os("STEPBOX_CACHE_SIZE").filter(|text| !text.is_empty())) {
            (Some(bytes), _) => Ok(bytes),
            (None, Some(text)) => parse_size(&text.to_string_lossy()).map_err(invalid),
            (None, None) => Ok(DEFAULT_CACHE_BYTES),
        }
    }
}

/// The smaller of the machine's memory and the container's.
fn machine_memory() -> Option<u64> {
    let read = |path| std::fs::read_to_string(path).ok();
    let installed = read("/proc/meminfo")?.split_whitespace().nth(1)?.parse::<u64>().ok()? << 10;
    Some(
        read("/sys/fs/cgroup/memory.max")
            .and_then(|text| text.trim().parse().ok())
            .map_or(installed, |limit| installed.min(limit)),
    )
}
