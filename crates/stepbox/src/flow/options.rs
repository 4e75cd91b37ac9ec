//! The settings that apply to flows alone.

use std::time::Duration;

use serde::{Deserialize, Serialize};

/// How a flow is run.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default)]
#[non_exhaustive]
pub struct FlowOptions {
    /// An expression that reads something that is not there fails the run, instead of warning.
    pub strict: bool,
    /// The arguments come from a trigger, so the flow's preprocessor gets them first.
    pub triggered: bool,
    /// A stored run parks at a sleep or retry delay that is longer than this.
    pub park_after: Duration,
    /// How many steps the run may start, counting each iteration and retry.
    pub max_steps: u64,
}

impl Default for FlowOptions {
    fn default() -> Self {
        Self {
            strict: false,
            triggered: false,
            park_after: Duration::from_secs(60),
            max_steps: stepbox_flow::MAX_STEPS,
        }
    }
}
