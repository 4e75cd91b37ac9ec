//! What a package holds between operations.

use std::sync::{Arc, OnceLock};

use anyhow::{Result, bail};
use stepbox::{Arrival, CodeTool, McpServers, PreparedStep, Session, Target};

/// A target, a session, a code tool or connected servers. Clones are the same thing, and the last drop ends it.
#[derive(Clone)]
pub struct Handle(Arc<Held>);

#[allow(clippy::large_enum_variant, reason = "it is only ever behind an `Arc`")]
pub(crate) enum Held {
    Target(Runnable),
    Session(Session),
    CodeTool(CodeTool),
    Servers(McpServers),
}

pub(crate) struct Runnable {
    pub(crate) target: Target,
    pub(crate) prepared: OnceLock<PreparedStep>,
}

impl Handle {
    pub(crate) fn new(held: Held) -> Self {
        Self(Arc::new(held))
    }

    /// The place in line of an operation on a session. Take it before spawning the operation's task, wait for it
    /// there, and hold it to the end.
    pub fn arrive(&self, payload: &str) -> Option<Arrival> {
        match &*self.0 {
            Held::Session(session) => Some(session.arrive()),
            Held::CodeTool(tool) => tool.arrive(payload),
            Held::Target(_) | Held::Servers(_) => None,
        }
    }

    pub(crate) fn runnable(&self) -> Result<&Runnable> {
        let Held::Target(runnable) = &*self.0 else { bail!("the handle is not a target") };
        Ok(runnable)
    }

    pub(crate) fn session(&self) -> Result<&Session> {
        let Held::Session(session) = &*self.0 else { bail!("the handle is not a session") };
        Ok(session)
    }

    pub(crate) fn code_tool(&self) -> Result<&CodeTool> {
        let Held::CodeTool(tool) = &*self.0 else { bail!("the handle is not a code tool") };
        Ok(tool)
    }

    pub(crate) fn servers(&self) -> Result<&McpServers> {
        let Held::Servers(servers) = &*self.0 else { bail!("the handle is not one of MCP servers") };
        Ok(servers)
    }
}
