//! What is said to a model and what it says back, whoever serves it.

use serde::{Deserialize, Serialize};
use serde_json::Value;

use super::message::{Message, as_count};
use crate::ToolSpec;

/// One request.
#[derive(Clone, Copy)]
pub(super) struct Prompt<'a> {
    pub(super) model: &'a str,
    pub(super) messages: &'a [Message],
    /// How many of the first messages the flow has supplied. Another provider may have written those.
    pub(super) supplied: usize,
    pub(super) tools: &'a [ToolSpec],
    /// The JSON Schema that the text of the answer must fit.
    pub(super) format: Option<&'a Value>,
    /// Whether the answer must fit a schema, however the model is told of it.
    pub(super) has_schema: bool,
    pub(super) temperature: Option<f64>,
    pub(super) reasoning_effort: Option<&'a str>,
    pub(super) max_tokens: Option<u64>,
    pub(super) streams: bool,
}

/// The `reasoning_effort` that turns thinking off.
pub(super) const NO_REASONING: &str = "none";

/// Stands for the provider's reason to stop if the model has said what it will do, and no more.
pub(super) const ONLY_COMMENTARY: &str = "commentary";

/// One answer. It is the result of a turn in a stored run.
#[derive(Clone, Default, Serialize, Deserialize)]
pub(super) struct Reply {
    pub(super) message: Message,
    /// Why the model stopped, in the provider's word. Empty if the answer broke off.
    pub(super) stop: String,
    pub(super) usage: Tokens,
    /// The position of the endpoint that answered among the provider's, unless that is the first.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub(super) endpoint: Option<usize>,
    /// The first release has recorded it, and has acted on it by its own rules.
    #[serde(skip)]
    pub(super) is_of_first_release: bool,
}

#[derive(Clone, Copy, Default, Serialize, Deserialize)]
#[serde(default)]
pub(super) struct Tokens {
    #[serde(deserialize_with = "as_count")]
    pub(super) input_tokens: u64,
    #[serde(deserialize_with = "as_count")]
    pub(super) output_tokens: u64,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Stop {
    Finished,
    CalledTools,
    /// At the limit on the tokens of one answer.
    CutOff,
    Refused,
    /// The answer ended before it said why.
    Missing,
    /// An error, a full context window, or a reason that is not known to be good.
    Other,
}

impl Reply {
    pub(super) fn stop(&self) -> Stop {
        match self.stop.to_ascii_lowercase().as_str() {
            "stop" | "end_turn" | "stop_sequence" | "completed" | "eos" | "eos_token" => Stop::Finished,
            "tool_calls" | "tool_use" => Stop::CalledTools,
            "length" | "max_tokens" | "max_output_tokens" => Stop::CutOff,
            "refusal" | "content_filter" => Stop::Refused,
            "" => Stop::Missing,
            _ => Stop::Other,
        }
    }

    pub(super) fn has_failed(&self) -> bool {
        matches!(self.stop(), Stop::CutOff | Stop::Refused | Stop::Other)
    }
}

impl Tokens {
    pub(super) fn add(&mut self, more: Self) {
        self.input_tokens = self.input_tokens.saturating_add(more.input_tokens);
        self.output_tokens = self.output_tokens.saturating_add(more.output_tokens);
    }
}

/// Puts an answer together. An error says what does not fit the provider's format.
pub(super) trait Assembler: Send {
    /// Takes one event of a stream, and gives the text that it adds.
    fn take(&mut self, event: Value) -> serde_json::Result<String>;

    /// Takes an answer that was not streamed.
    fn take_whole(&mut self, body: Value) -> serde_json::Result<()>;

    fn finish(&mut self) -> serde_json::Result<Reply>;
}
