//! Chooses where one turn's request goes, and writes it.

use std::collections::BTreeMap;

use serde_json::value::RawValue;
use stepbox_policy::json::fields;

use super::conversation::{Prompt, Tokens};
use super::endpoint::{Api, Endpoint};
use super::provider::Provider;
use crate::Stubs;
use crate::json::{Json, same};
use crate::overrides::Subject;

/// Stored with each turn, so that a later release knows by which rules its request was written.
const REQUEST_VERSION: u32 = 2;

/// A turn that the journal already holds.
pub(crate) struct RecordedTurn {
    /// Where its first request went, if that is known.
    pub(crate) url: Option<String>,
    pub(crate) request: Json,
    pub(crate) version: Option<u32>,
}

/// One turn's request, for each endpoint that may be asked.
pub(crate) struct Question {
    /// In the order in which they are tried.
    pub(super) requests: Vec<Request>,
    /// The server is not OpenAI's own, so it may answer anything at a route that it lacks.
    pub(super) imitates_openai: bool,
    has_schema: bool,
    pub(super) max_tokens: Option<u64>,
    pub(crate) version: Option<u32>,
}

pub(super) struct Request {
    pub(super) endpoint: Endpoint,
    /// That of the endpoint among the provider's.
    pub(super) position: usize,
    pub(super) body: Json,
}

impl Question {
    /// For the endpoint at the position `settled`, or else for all that may answer.
    pub(super) fn new(
        provider: &Provider,
        prompt: &Prompt<'_>,
        settled: Option<usize>,
        recorded: Option<RecordedTurn>,
        stubs: Option<&Stubs>,
    ) -> Self {
        let recorded_url = match recorded {
            Some(RecordedTurn { request, version: None, .. }) => {
                return Self::as_first_release(provider, prompt, request);
            }
            other => other.and_then(|turn| turn.url),
        };
        let prompt =
            &Prompt { temperature: prompt.temperature.filter(|_| !provider.excludes_temperature()), ..*prompt };
        let endpoints = provider.endpoints();
        let settled = settled.filter(|position| *position < endpoints.len());
        // A replay has no stubs, and goes where they led the run.
        let as_recorded = || endpoints.iter().position(|endpoint| Some(&endpoint.url) == recorded_url.as_ref());
        // llama.cpp holds its text to a schema in chat completions, and silently does not in the Responses API.
        let needs_chat = prompt.format.is_some() && provider.imitates_openai();
        let usual = endpoints.iter().position(|endpoint| !needs_chat || endpoint.api == Api::Chat).unwrap_or(0);
        let first = settled.or_else(as_recorded).or_else(|| first_stubbed(&endpoints, stubs?)).unwrap_or(usual);
        let count = if settled.is_some() { 1 } else { endpoints.len() };
        let request =
            |(position, endpoint): (usize, Endpoint)| Request { body: endpoint.request(prompt), endpoint, position };
        Self {
            requests: endpoints.into_iter().enumerate().skip(first).take(count).map(request).collect(),
            imitates_openai: provider.imitates_openai(),
            has_schema: prompt.has_schema,
            max_tokens: prompt.max_tokens,
            version: Some(REQUEST_VERSION),
        }
    }

    /// For a turn that the first release has recorded. It is never sent, only compared with the recording.
    fn as_first_release(provider: &Provider, prompt: &Prompt<'_>, recorded: Json) -> Self {
        let endpoint = provider.first_endpoint();
        let body = endpoint.request(&Prompt { reasoning_effort: None, ..*prompt });
        let body = if asks_the_same(&recorded, &body) { recorded } else { body };
        Self {
            requests: vec![Request { endpoint, position: 0, body }],
            imitates_openai: provider.imitates_openai(),
            has_schema: prompt.has_schema,
            max_tokens: prompt.max_tokens,
            version: None,
        }
    }

    /// Whether a reply that says how much it has `used` has ended before the flow's own limit.
    pub(super) fn is_short_of_limit(&self, used: Tokens) -> bool {
        self.max_tokens.is_some_and(|most| (1..most).contains(&used.output_tokens))
    }

    /// Text that ends at the flow's own limit is an answer. Not so with a schema: the start of a number fits one too.
    pub(super) fn accepts_cut_text(&self, used: Tokens) -> bool {
        let is_of_first_release = self.version.is_none();
        is_of_first_release || (self.max_tokens.is_some() && !self.is_short_of_limit(used) && !self.has_schema)
    }

    /// What the record shows as the turn's arguments.
    pub(crate) fn first_request(&self) -> Json {
        self.requests.first().map(|request| request.body.clone()).unwrap_or_default()
    }
}

/// The first endpoint that has a stub of its own. A stub that fits several plays the last, which is chat completions.
fn first_stubbed(endpoints: &[Endpoint], stubs: &Stubs) -> Option<usize> {
    let stub_at = |position: usize| {
        let (name, _) = stubs.closest(Subject::Http { method: "POST", url: &endpoints.get(position)?.url })?;
        Some(name)
    };
    (0..endpoints.len()).find(|position| stub_at(*position).is_some() && stub_at(*position) != stub_at(position + 1))
}

/// Leaves out how tools and schemas are described, since the first release said less about them.
fn asks_the_same(left: &RawValue, right: &RawValue) -> bool {
    let [left, right] = [left, right].map(|request| {
        let rest = fields(request.get()).filter(|(key, _)| key != "tools" && key != "response_format");
        rest.collect::<BTreeMap<_, _>>()
    });
    left.keys().eq(right.keys()) && left.values().zip(right.values()).all(|(left, right)| same(left, right))
}
