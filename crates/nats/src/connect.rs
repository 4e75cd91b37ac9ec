//! The connection to a server.

use std::path::PathBuf;
use std::time::Duration;

use anyhow::{Context as _, Result, anyhow};
use async_nats::{Client, ConnectOptions, ServerAddr};

/// A node that loses power closes no connection. The client leaves it after three pings with no answer.
const PING_INTERVAL: Duration = Duration::from_secs(3);

/// What a connection needs besides its URL.
#[derive(Default)]
pub struct Credentials {
    /// A credentials file.
    pub file: Option<PathBuf>,
    /// A PEM file of certificates to trust. With one, TLS is required.
    pub root_certificates: Option<PathBuf>,
    /// A certificate and its key.
    pub client_certificate: Option<(PathBuf, PathBuf)>,
}

pub(crate) async fn client(url: &str, credentials: &Credentials) -> Result<Client> {
    let servers = url.split(',').map(str::parse).collect::<Result<Vec<ServerAddr>, _>>()?;
    let mut options = ConnectOptions::new().name("stepbox").ping_interval(PING_INTERVAL);
    if let Some(first) = servers.first() {
        let decoded = |text: &str| {
            url::form_urlencoded::parse(text.replace('+', "%2B").replace('&', "%26").replace('=', "%3D").as_bytes())
                .map(|(text, _)| text.into_owned())
                .collect::<String>()
        };
        options = match (first.username(), first.password()) {
            (Some(user), Some(password)) => options.user_and_password(decoded(user), decoded(password)),
            (Some(token), None) => options.token(decoded(token)),
            _ => options,
        };
    }
    if let Some(file) = &credentials.file {
        options = options.credentials_file(file).await.with_context(|| format!("--nats-creds {}", file.display()))?;
    }
    if let Some(file) = &credentials.root_certificates {
        options = options.add_root_certificates(file.clone()).require_tls(true);
    }
    if let Some((certificate, key)) = credentials.client_certificate.clone() {
        options = options.add_client_certificate(certificate, key).require_tls(true);
    }
    // Its text has its causes in it already.
    options.connect(servers).await.map_err(|error| anyhow!("{error}"))
}
