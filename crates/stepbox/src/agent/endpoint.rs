//! One URL at which a model can be asked, and its wire format.

use serde_json::json;

use super::conversation::{Assembler, Prompt};
use super::kind::Kind;
use super::wire::{anthropic, chat, chat_reply, responses, responses_reply};
use crate::json::{Json, to_json};

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Api {
    Anthropic,
    Chat,
    Responses,
    /// Chat completions as the first release spoke them, which knew no differences in what providers take.
    FirstChat,
}

#[derive(Clone)]
pub(super) struct Endpoint {
    pub(super) api: Api,
    pub(super) kind: Kind,
    pub(super) url: String,
    pub(super) headers: Vec<(String, String)>,
}

impl Endpoint {
    /// The host call, without its body.
    pub(super) fn head(&self) -> String {
        json!({"kind": "http", "method": "POST", "url": self.url, "headers": self.headers}).to_string()
    }

    pub(super) fn request(&self, prompt: &Prompt<'_>) -> Json {
        match self.api {
            Api::Anthropic => to_json(&anthropic::Request::new(prompt)),
            Api::Chat => to_json(&chat::Request::new(prompt, self.kind)),
            Api::Responses => to_json(&responses::Request::new(prompt)),
            Api::FirstChat => {
                let kind = if matches!(self.kind, Kind::OpenAi | Kind::AzureOpenAi) { self.kind } else { Kind::Custom };
                to_json(&chat::Request::new(&Prompt { supplied: 0, ..*prompt }, kind))
            }
        }
    }

    pub(super) fn assembler(&self, max_tokens: Option<u64>) -> Box<dyn Assembler> {
        match self.api {
            Api::Anthropic => Box::<anthropic::Answer>::default(),
            Api::Chat => Box::<chat_reply::Completion>::default(),
            Api::Responses => Box::new(responses_reply::Answer::new(max_tokens)),
            Api::FirstChat => Box::new(chat_reply::Completion::without_details()),
        }
    }
}
