//! OpenFlow's `aiagent` step: a model's loop, whose tools are steps.

mod anthropic;
mod conversation;
mod openai;
mod provider;
mod step;
mod stream;
mod turn;

pub(crate) use self::provider::Provider;
pub(crate) use self::step::{Admission, AgentHost, run};
pub(crate) use self::turn::ask_model;
