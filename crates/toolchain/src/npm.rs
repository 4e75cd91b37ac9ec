//! Installs the pinned npm packages that a build reads.

use std::path::{Path, PathBuf};
use std::process::Command;
use std::{env, fs};

use anyhow::{Context, Result, ensure};

const LOCK: &str = "package-lock.json";

/// The `node_modules` for the lock file in `manifests`. It is in the folder that `variable` names, or else in `cache_dir`,
/// where the user's npm installs it once: that knows their registry and proxy, and checks the hashes.
pub fn npm_packages(manifests: &Path, variable: &str, cache_dir: &Path) -> Result<PathBuf> {
    if let Some(named) = env::var_os(variable).filter(|path| !path.is_empty()) {
        return Ok(Path::new(&named).join("node_modules"));
    }
    let hash = blake3::hash(&fs::read(manifests.join(LOCK))?).to_hex();
    let parent = cache_dir.join("toolchain");
    let folder = parent.join(format!("npm-{}", &hash[..16]));
    if !folder.is_dir() {
        install(manifests, &parent, &folder).with_context(|| {
            let manifests = std::path::absolute(manifests).unwrap_or_default();
            format!(
                "cannot fetch npm packages; install npm, or set {variable} to a copy of {} in which `npm ci` has run",
                manifests.display()
            )
        })?;
    }
    Ok(folder.join("node_modules"))
}

fn install(manifests: &Path, parent: &Path, folder: &Path) -> Result<()> {
    fs::create_dir_all(parent)?;
    let staging = tempfile::tempdir_in(parent)?;
    for name in ["package.json", LOCK] {
        fs::copy(manifests.join(name), staging.path().join(name))?;
    }
    let mut npm = Command::new("npm");
    let output = npm.args(["ci", "--ignore-scripts", "--no-audit", "--no-fund"]).current_dir(&staging).output()?;
    ensure!(output.status.success(), "{}", String::from_utf8_lossy(&output.stderr));
    // Another build may have been quicker.
    if let Err(error) = fs::rename(&staging, folder) {
        ensure!(folder.is_dir(), "cannot create {}: {error}", folder.display());
    }
    Ok(())
}
