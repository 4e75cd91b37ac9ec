//! Where a model is served, and in which of the two wire formats.
//!
//! The formats are written out here because requests must be host calls, and a turn must keep the model's own text.
//! `genai` sends only through `reqwest`, and `async-openai` has no Anthropic. `rig-core` has both and takes a transport,
//! but parses tool arguments into a map, and brings a large framework for two endpoints.

use serde_json::{Value, json};

use super::conversation::{Assembler, Prompt};
use super::{anthropic, openai};
use crate::{ErrorKind, StepError};

/// By Windmill's name for each. Those without an address need a `base_url` in their resource.
const KINDS: [(&str, &str); 10] = [
    ("openai", "https://api.openai.com/v1"),
    ("anthropic", "https://api.anthropic.com/v1"),
    ("azure_openai", ""),
    ("customai", ""),
    ("deepseek", "https://api.deepseek.com/v1"),
    ("googleai", "https://generativelanguage.googleapis.com/v1beta/openai"),
    ("groq", "https://api.groq.com/openai/v1"),
    ("mistral", "https://api.mistral.ai/v1"),
    ("openrouter", "https://openrouter.ai/api/v1"),
    ("togetherai", "https://api.together.xyz/v1"),
];

pub(crate) struct Provider {
    kind: &'static str,
    pub(super) model: String,
    /// The host call, without its body.
    pub(super) head: Value,
}

impl Provider {
    /// `provider` is `{kind, resource, model}`, with its references resolved.
    pub(super) fn new(provider: &Value) -> Result<Self, StepError> {
        let wrong = |why: &str| StepError::new(ErrorKind::BadArgs, format!("the agent's `provider` {why}"));
        let named = provider["kind"].as_str().ok_or_else(|| wrong("must be {kind, resource, model}"))?;
        let Some((kind, usual_base)) = KINDS.into_iter().find(|(kind, _)| *kind == named) else {
            let known = KINDS.map(|(kind, _)| kind).join(", ");
            return Err(StepError::new(
                ErrorKind::Unsupported,
                format!("stepbox does not know the provider `{named}`; it knows {known}"),
            ));
        };
        let setting = |names: &[&str]| {
            names.iter().find_map(|name| provider["resource"][name].as_str().filter(|text| !text.is_empty()))
        };
        let base = setting(&["base_url", "baseUrl"]).unwrap_or(usual_base).trim_end_matches('/');
        if base.is_empty() {
            return Err(wrong("needs a resource with a `base_url`"));
        }
        let mut headers = vec![("content-type", "application/json".to_owned())];
        headers.extend(setting(&["api_key", "apiKey"]).map(|key| match kind {
            "anthropic" => ("x-api-key", key.to_owned()),
            "azure_openai" => ("api-key", key.to_owned()),
            _ => ("authorization", format!("Bearer {key}")),
        }));
        headers.extend(setting(&["organization_id"]).map(|id| ("openai-organization", id.to_owned())));
        headers.extend((kind == "anthropic").then(|| ("anthropic-version", anthropic::VERSION.to_owned())));
        let url = match kind {
            "anthropic" => format!("{}/v1/messages", base.trim_end_matches("/v1")),
            _ => format!("{base}/chat/completions"),
        };
        let model = provider["model"].as_str().ok_or_else(|| wrong("needs a `model`"))?.to_owned();
        Ok(Self { kind, model, head: json!({"kind": "http", "method": "POST", "url": url, "headers": headers}) })
    }

    /// Whether it can be told the JSON Schema of its text.
    pub(super) fn takes_format(&self) -> bool {
        self.kind != "anthropic"
    }

    pub(super) fn request(&self, prompt: &Prompt<'_>) -> Value {
        match self.kind {
            "anthropic" => anthropic::request(prompt),
            "openai" | "azure_openai" => openai::request(prompt, "max_completion_tokens"),
            _ => openai::request(prompt, "max_tokens"),
        }
    }

    pub(super) fn assembler(&self) -> Box<dyn Assembler> {
        if self.kind == "anthropic" {
            Box::<anthropic::Message>::default()
        } else {
            Box::<openai::Completion>::default()
        }
    }
}
