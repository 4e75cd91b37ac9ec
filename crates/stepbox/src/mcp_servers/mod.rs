//! Code mode: the tools of other MCP servers, offered to sandboxed code. Start at [`McpServers`].

mod child;
mod config;
mod connection;
mod failure;
mod http;
mod listing;
mod names;
mod output;
mod redaction;
mod references;
mod server;
mod tool;

use std::path::Path;
use std::sync::Arc;

use futures::future::join_all;

use self::config::Config;
use self::server::Server;
use crate::tasks::blocking;
use crate::{StepError, Tools};

/// Connections to MCP servers, over stdio or streamable HTTP. Clones share them.
///
/// The tool `list-deals` of the server `crm` is `tools.crm_list_deals`. A server that dies or hangs fails its own
/// calls only, and a later call starts it again.
///
/// ```no_run
/// # async fn example() -> Result<(), stepbox::StepError> {
/// let servers = stepbox::McpServers::connect(r#"{"mcpServers": {"crm": {"command": "crm-server"}}}"#).await?;
/// let mut options = stepbox::RunOptions::default();
/// options.tools.merge(servers.tools())?;
/// # Ok(())
/// # }
/// ```
#[derive(Clone)]
pub struct McpServers(Arc<Connected>);

struct Connected {
    servers: Vec<Arc<Server>>,
    tools: Tools,
    warnings: Vec<String>,
}

impl McpServers {
    /// Connects to the servers in `config`, JSON text of at most 1 MiB in the form `{"mcpServers": {…}}`.
    ///
    /// A malformed configuration is an error. A server that cannot be used is one of the [warnings](Self::warnings).
    /// The configuration is trusted: its commands run outside the sandbox, and it can read environment variables.
    pub async fn connect(config: &str) -> Result<Self, StepError> {
        Self::start(Config::from_text(config)?).await
    }

    /// As [`connect`](Self::connect), with the configuration in a file.
    pub async fn connect_file(path: impl AsRef<Path>) -> Result<Self, StepError> {
        let path = path.as_ref().to_owned();
        Self::start(blocking(move || Config::from_file(&path)).await?).await
    }

    /// The tools that the servers listed on connecting. They keep their servers running.
    pub fn tools(&self) -> &Tools {
        &self.0.tools
    }

    /// Servers that could not be reached, tools that were left out or renamed, and keys that were ignored.
    pub fn warnings(&self) -> &[String] {
        &self.0.warnings
    }

    /// Disconnects, and waits until the servers that were started have ended. Calls fail from then on.
    ///
    /// Dropping the last clone and the last of its tools does the same, without waiting.
    pub async fn close(&self) {
        join_all(self.0.servers.iter().map(|server| server.close())).await;
    }

    async fn start(config: Config) -> Result<Self, StepError> {
        let mut warnings = config.warnings;
        let mut listings = Vec::new();
        for started in join_all(config.servers.into_iter().map(Server::start)).await {
            match started {
                Ok((server, listing)) => listings.push((Arc::new(server), listing)),
                Err(warning) => warnings.push(warning),
            }
        }
        // Compiling thousands of schemas would hold up the runs on this thread.
        blocking(move || {
            let servers = listings.iter().map(|(server, _)| Arc::clone(server)).collect();
            let tools = tool::offer_all(listings, &mut warnings);
            Ok(Self(Arc::new(Connected { servers, tools, warnings })))
        })
        .await
    }
}
