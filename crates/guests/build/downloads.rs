//! Finds the crates that carry the interpreters, which cargo downloads but never compiles.

use std::env;
use std::path::{Path, PathBuf};
use std::process::Command;

use anyhow::{Context, Result, ensure};
use serde_json::Value;

pub(crate) struct Downloads(Value);

impl Downloads {
    pub(crate) fn locate() -> Result<Self> {
        let cargo = env::var_os("CARGO").context("cargo did not set CARGO")?;
        let metadata =
            |flags: &[&str]| Command::new(&cargo).args(["metadata", "--format-version=1"]).args(flags).output();
        let mut output = metadata(&["--offline"])?;
        if !output.status.success() {
            output = metadata(&[])?;
        }
        ensure!(
            output.status.success(),
            "cannot download the interpreters; run `cargo fetch` while online:\n{}",
            String::from_utf8_lossy(&output.stderr)
        );
        Ok(Self(serde_json::from_slice(&output.stdout)?))
    }

    pub(crate) fn folder(&self, name: &str) -> Result<PathBuf> {
        let mut packages = self.0["packages"].as_array().into_iter().flatten();
        packages
            .find(|package| package["name"] == name)
            .and_then(|package| Path::new(package["manifest_path"].as_str()?).parent())
            .map(Path::to_path_buf)
            .with_context(|| format!("cargo does not list the crate {name}"))
    }
}
