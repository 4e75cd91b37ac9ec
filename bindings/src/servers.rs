//! The MCP servers of code mode.

use std::path::PathBuf;

use anyhow::Result;
use serde::Deserialize;
use stepbox::McpServers;

use crate::handle::{Handle, Held};
use crate::request::Output;

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct FilePayload {
    path: PathBuf,
}

fn connected(servers: McpServers) -> Result<Output> {
    let warnings = Output::of(&servers.warnings())?;
    Ok(warnings.with_handle(Handle::new(Held::Servers(servers))))
}

pub(crate) async fn connect(config: &str) -> Result<Output> {
    connected(McpServers::connect(config).await?)
}

pub(crate) async fn connect_file(payload: &str) -> Result<Output> {
    let FilePayload { path } = serde_json::from_str(payload)?;
    connected(McpServers::connect_file(path).await?)
}

pub(crate) async fn close(servers: &McpServers) -> Output {
    servers.close().await;
    Output::nothing()
}
