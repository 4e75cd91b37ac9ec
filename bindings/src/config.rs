//! The executor's settings, from JSON.

use std::path::PathBuf;
use std::sync::Arc;

use anyhow::{Context, Result, bail, ensure};
use serde_json::{Map, Value};
use stepbox::Config;
use stepbox_policy::{parse_count, parse_duration, parse_size};

/// The executor would cut a larger number down without a word.
const MOST_SLOTS: u32 = 1 << 16;
const NAMES: &str = "slots, queue_timeout, total_memory, cache_dir, cache_size, state_dir, max_sessions, \
                     session_memory and session_idle_timeout";

/// Also gives the state folder if one was chosen. Otherwise `STEPBOX_STATE_DIR` is read whenever a store is opened.
pub(crate) fn config(settings: &str) -> Result<(Config, Option<PathBuf>)> {
    let mut config = Config::default();
    config.notices = Arc::new(|notice| eprintln!("stepbox: {notice}"));
    let usual_state_dir = config.state_dir.take();
    for (name, value) in serde_json::from_str::<Map<String, Value>>(settings)? {
        let text = match value {
            Value::Null => continue,
            Value::String(text) => text,
            other => other.to_string(),
        };
        set(&mut config, &name, &text).context(name)?;
    }
    let chosen_state_dir = config.state_dir.clone();
    config.state_dir = chosen_state_dir.clone().or(usual_state_dir);
    Ok((config, chosen_state_dir))
}

fn set(config: &mut Config, name: &str, text: &str) -> Result<()> {
    match name {
        "slots" => {
            config.slots = count(text)?;
            ensure!((1..=MOST_SLOTS).contains(&config.slots), "there can be from 1 to {MOST_SLOTS}");
        }
        "queue_timeout" => config.queue_timeout = parse_duration(text)?,
        "total_memory" => config.total_memory = parse_size(text)?,
        "cache_dir" => config.cache_dir = Some(std::path::absolute(text)?),
        "cache_size" => config.cache_size = Some(parse_size(text)?),
        "state_dir" => config.state_dir = Some(std::path::absolute(text)?),
        "max_sessions" => config.max_sessions = count(text)?,
        "session_memory" => config.session_memory = parse_size(text)?,
        "session_idle_timeout" => config.session_idle_timeout = parse_duration(text)?,
        _ => bail!("an executor has no such setting; it has {NAMES}"),
    }
    Ok(())
}

fn count(text: &str) -> Result<u32> {
    u32::try_from(parse_count(text)?).ok().with_context(|| format!("`{text}` is more than {}", u32::MAX))
}
