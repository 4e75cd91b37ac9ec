//! The providers, and what each takes.

use crate::{ErrorKind, StepError};

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Kind {
    OpenAi,
    Anthropic,
    AzureOpenAi,
    AzureFoundry,
    Custom,
    DeepSeek,
    Google,
    Groq,
    Mistral,
    OpenRouter,
    Together,
}

/// Windmill's name for each, and its usual address. Those without one need a `base_url` in their resource.
const KINDS: [(&str, Kind, &str); 11] = [
    ("openai", Kind::OpenAi, "https://api.openai.com/v1"),
    ("anthropic", Kind::Anthropic, "https://api.anthropic.com/v1"),
    ("azure_openai", Kind::AzureOpenAi, ""),
    ("azure_foundry", Kind::AzureFoundry, ""),
    ("customai", Kind::Custom, ""),
    ("deepseek", Kind::DeepSeek, "https://api.deepseek.com/v1"),
    ("googleai", Kind::Google, "https://generativelanguage.googleapis.com/v1beta/openai"),
    ("groq", Kind::Groq, "https://api.groq.com/openai/v1"),
    ("mistral", Kind::Mistral, "https://api.mistral.ai/v1"),
    ("openrouter", Kind::OpenRouter, "https://openrouter.ai/api/v1"),
    ("togetherai", Kind::Together, "https://api.together.xyz/v1"),
];

impl Kind {
    /// With its usual address.
    pub(super) fn named(name: &str) -> Result<(Self, &'static str), StepError> {
        let unknown = || {
            let known = KINDS.map(|(name, ..)| name).join(", ");
            let message = format!("stepbox does not know the provider `{name}`; it knows {known}");
            StepError::new(ErrorKind::Unsupported, message)
        };
        KINDS.into_iter().find(|(own, ..)| *own == name).map(|(_, kind, base)| (kind, base)).ok_or_else(unknown)
    }

    pub(super) fn is_azure(self) -> bool {
        matches!(self, Self::AzureOpenAi | Self::AzureFoundry)
    }

    /// Whether `model` is served in Anthropic's format.
    pub(super) fn speaks_anthropic(self, model: &str) -> bool {
        self == Self::Anthropic || (self == Self::AzureFoundry && model.to_ascii_lowercase().starts_with("claude"))
    }

    /// Whether `model` can be told the JSON Schema of its text.
    pub(super) fn takes_format(self, model: &str) -> bool {
        !self.speaks_anthropic(model) && self != Self::DeepSeek
    }
}
