//! The three wire formats.
//!
//! They are written out here because requests must be host calls, and a turn must keep the model's own text.
//! `genai` sends only through `reqwest`, and `async-openai` has no Anthropic. `rig-core` has both and takes a transport,
//! but parses tool arguments into a map, and brings a large framework for three endpoints.

pub(super) mod anthropic;
mod budget;
pub(super) mod chat;
pub(super) mod chat_reply;
pub(super) mod responses;
pub(super) mod responses_reply;
mod streamed_calls;
