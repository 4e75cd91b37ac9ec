//! The flags of a connection to NATS.

use std::path::PathBuf;
use std::time::Duration;

use anyhow::Result;
use clap::Args;
use stepbox_nats::{Credentials, Notice, Queue, QueueOptions};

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
    /// Keep at least N copies of each stream [default: 3 for new streams if the cluster can place them, else 1]
    #[arg(long, env = "STEPBOX_NATS_REPLICAS", value_name = "N", value_parser = clap::value_parser!(u8).range(1..=5))]
    nats_replicas: Option<u8>,
    /// How long to wait for a server that is away or full
    #[arg(long, value_name = "DURATION", default_value = "5m", value_parser = stepbox_policy::parse_duration)]
    nats_timeout: Duration,
}

impl ConnectionFlags {
    pub(crate) async fn connect(&self, url: &str) -> Result<Queue> {
        let credentials = Credentials {
            file: self.nats_creds.clone(),
            root_certificates: self.nats_ca.clone(),
            client_certificate: self.nats_cert.clone().zip(self.nats_key.clone()),
        };
        let options = QueueOptions { replicas: self.nats_replicas.map(usize::from), timeout: self.nats_timeout };
        Queue::connect(url, &credentials, options, |notice| match notice {
            Notice::NoWorker => {
                output::diagnose("note", "waiting for a worker; `stepbox worker --nats URL` starts one")
            }
            Notice::Warning(message) => output::diagnose("warning", message),
        })
        .await
    }
}
