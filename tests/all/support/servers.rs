//! Real servers on loopback, which `tests/servers/serve.py` sets up. Dropping one ends it.

use std::io::{BufRead, BufReader};
use std::path::PathBuf;
use std::process::{Child, Command, Stdio};

use serde_json::Value;
use stepbox::RunOptions;

use super::repository;

/// Of the user `stepbox`, as in `tests/servers/kinds.py`. The database and the bucket are called `stepbox` too.
pub(crate) const PASSWORD: &str = "tern-Quartz-7-lantern";

/// Asks for SCRAM, and offers TLS.
pub(crate) struct Postgres;
pub(crate) struct Redis;
/// Asks for `caching_sha2_password`, and offers TLS.
pub(crate) struct MySql;
/// Speaks plain HTTP. Its access key is `stepbox`.
pub(crate) struct S3Server;

impl Postgres {
    pub(crate) fn start() -> RealServer {
        RealServer::start("postgres")
    }
}

impl Redis {
    pub(crate) fn start() -> RealServer {
        RealServer::start("redis")
    }

    pub(crate) fn start_with_tls() -> RealServer {
        RealServer::start("redis-tls")
    }
}

impl MySql {
    pub(crate) fn start() -> RealServer {
        RealServer::start("mysql")
    }
}

impl S3Server {
    pub(crate) fn start() -> RealServer {
        RealServer::start("s3")
    }
}

pub(crate) struct RealServer {
    pub(crate) port: u16,
    /// `127.0.0.1:PORT`.
    pub(crate) authority: String,
    /// The PEM certificate of its CA. Empty if it has no TLS.
    pub(crate) certificate: String,
    /// For `--ca-file`.
    pub(crate) ca_file: PathBuf,
    launcher: Child,
}

impl RealServer {
    fn start(kind: &str) -> Self {
        Self::launch("tests/servers/serve.py", &[kind])
    }

    /// Runs a Python script of the repository that announces its server, and ends it, as `serve.py` does.
    pub(crate) fn launch(script: &str, arguments: &[&str]) -> Self {
        let python = std::env::var_os("STEPBOX_TEST_PYTHON").expect("STEPBOX_TEST_PYTHON must name CPython");
        let mut command = Command::new(python);
        command.arg("-B").arg(repository(script)).args(arguments);
        let mut launcher = command.stdin(Stdio::piped()).stdout(Stdio::piped()).spawn().unwrap();
        let mut line = String::new();
        BufReader::new(launcher.stdout.take().unwrap()).read_line(&mut line).unwrap();
        let place: Value =
            serde_json::from_str(&line).unwrap_or_else(|_| panic!("{script} {arguments:?} did not start"));
        let port = u16::try_from(place["port"].as_u64().unwrap()).unwrap();
        let ca_file = PathBuf::from(place["ca_file"].as_str().unwrap());
        let certificate = std::fs::read_to_string(&ca_file).unwrap_or_default();
        Self { port, authority: format!("127.0.0.1:{port}"), certificate, ca_file, launcher }
    }

    /// Grants this server, and trusts its CA.
    pub(crate) fn options(&self) -> RunOptions {
        let mut options = RunOptions::default();
        options.grants.network.allow_tcp(&self.authority).unwrap();
        options.grants.network.allow_private(&self.authority).unwrap();
        options.extra_certificates = (!self.certificate.is_empty()).then(|| self.certificate.as_str().into());
        options
    }

    /// The same as `options`, for the command.
    pub(crate) fn flags(&self) -> Vec<&str> {
        let mut flags = vec!["--allow-tcp", &self.authority, "--allow-private", &self.authority];
        if !self.certificate.is_empty() {
            flags.extend(["--ca-file", self.ca_file.to_str().unwrap()]);
        }
        flags
    }
}

impl Drop for RealServer {
    /// Waiting closes the launcher's standard input, at which it ends the server.
    fn drop(&mut self) {
        let _ = self.launcher.wait();
    }
}
