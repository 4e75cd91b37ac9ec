//! The flags of a connection to NATS.

use std::path::PathBuf;

use anyhow::Result;
use clap::Args;
use stepbox_nats::{Credentials, Notice, Queue};

use crate::output;

#[derive(Args)]
#[command(next_help_heading = "NATS")]
pub(crate) struct ConnectionFlags {
    /// A credentials file; a user and password, or a token, go in the URL
    #[arg(long, env = "STEPBOX_NATS_CREDS", value_name = "FILE")]
    nats_creds: Option<PathBuf>,
    /// Require TLS, and trust the certificates in this PEM file
    #[arg(long, env = "STEPBOX_NATS_CA", value_name = "FILE")]
    nats_ca: Option<PathBuf>,
    /// A client certificate
    #[arg(long, value_name = "FILE", requires = "nats_key")]
    nats_cert: Option<PathBuf>,
    /// Its key
    #[arg(long, value_name = "FILE", requires = "nats_cert")]
    nats_key: Option<PathBuf>,
}

impl ConnectionFlags {
    pub(crate) async fn connect(&self, url: &str) -> Result<Queue> {
        let credentials = Credentials {
            file: self.nats_creds.clone(),
            root_certificates: self.nats_ca.clone(),
            client_certificate: self.nats_cert.clone().zip(self.nats_key.clone()),
        };
        Queue::connect(url, &credentials, |notice| match notice {
            Notice::NoWorker => {
                output::diagnose("note", "waiting for a worker; `stepbox worker --nats URL` starts one")
            }
            Notice::Warning(message) => output::diagnose("warning", message),
        })
        .await
    }
}
