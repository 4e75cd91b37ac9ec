//! `stepbox policy check`.

use std::path::PathBuf;
use std::process::ExitCode;

use anyhow::{Context, Result};
use clap::Subcommand;
use serde_json::json;
use stepbox::Workspace;
use stepbox_policy::{Endpoint, Permit};

use crate::flags::{GrantFlags, options};
use crate::output;

#[derive(Subcommand)]
pub(crate) enum Policy {
    /// Say whether a step could call a URL or open a socket, without connecting or resolving its name
    Check {
        /// The URL, such as https://api.example.com/v1 or tcp://db.example.com:5432
        url: String,
        /// The workspace's root [default: found above the current folder]
        #[arg(long, env = "STEPBOX_WORKSPACE", value_name = "DIR")]
        workspace: Option<PathBuf>,
        /// Print the answer as JSON
        #[arg(long)]
        json: bool,
        #[command(flatten)]
        grants: GrantFlags,
    },
}

impl Policy {
    pub(crate) fn execute(self) -> Result<ExitCode> {
        let Self::Check { url, workspace, json, grants } = self;
        let workspace = workspace.map_or_else(|| Workspace::find("."), |root| Workspace::open(root).map(Some))?;
        let parsed =
            url::Url::parse(&url).with_context(|| format!("`{url}` is not a URL such as https://example.com/"))?;
        let network = options(&grants.settings()?, workspace.as_ref())?.grants.network;
        let (decision, is_name) = if parsed.scheme() == "tcp" {
            let port =
                parsed.port().with_context(|| format!("`{url}` needs a port, as in tcp://db.example.com:5432"))?;
            let endpoint = Endpoint::new(parsed.host_str().unwrap_or_default(), port)
                .with_context(|| format!("`{url}` names no host"))?;
            (network.check_tcp(&endpoint), matches!(endpoint.host, url::Host::Domain(_)))
        } else {
            (network.check(&parsed), parsed.domain().is_some())
        };
        let (allowed, reason) = match decision {
            Ok(Permit::AnyAddress) => (true, "--allow-private names this host and port".to_owned()),
            Ok(_) if is_name => {
                (true, "the host is on the allowlist; its name must resolve to public addresses".to_owned())
            }
            Ok(_) => (true, "the address is public and on the allowlist".to_owned()),
            Err(denied) => (false, denied.to_string()),
        };
        if json {
            output::print_json(&json!({ "allowed": allowed, "reason": reason }))?;
        } else {
            output::print(&format!("{}: {reason}", if allowed { "allowed" } else { "denied" }))?;
        }
        Ok(if allowed { ExitCode::SUCCESS } else { ExitCode::FAILURE })
    }
}
