//! OpenFlow's `aiagent` step: a model's loop, whose tools are steps. Start at [`step`].

mod answer;
mod conversation;
mod endpoint;
mod host;
mod inputs;
mod kind;
mod listener;
mod message;
mod provider;
mod question;
mod retry;
mod review;
mod step;
mod stream;
mod tool_schema;
mod tools;
mod turn;
mod wire;

pub(crate) use self::host::{Admission, AgentHost};
pub(crate) use self::question::{Question, RecordedTurn};
pub(crate) use self::review::problems;
pub(crate) use self::step::run;
pub(crate) use self::turn::ask_model;
