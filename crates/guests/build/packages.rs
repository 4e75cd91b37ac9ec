//! Gets the npm packages that the JavaScript runtime is built on, and makes each one a module of it.

use std::path::{Path, PathBuf};
use std::process::Command;
use std::{env, fs};

use anyhow::{Context, Result, ensure};

use crate::{Files, read_sources};

/// Names a folder in which `npm ci` has installed the packages, so that nothing is fetched.
pub(crate) const PACKAGES_VARIABLE: &str = "STEPBOX_RUNTIME_PACKAGES";

const MANIFESTS: [&str; 2] = ["package.json", "package-lock.json"];

/// Adds `packages/NAME.js` to `runtime` for each package.
pub(crate) fn add(runtime: &mut Files, cache_dir: &Path) -> Result<()> {
    let folder = installed(cache_dir)?.join("node_modules");
    let streams = folder.join("web-streams-polyfill/dist/ponyfill.mjs");
    let mut source = fs::read(&streams).with_context(|| format!("cannot read {}", streams.display()))?;
    source.push(b'\n');
    runtime.insert("packages/web-streams-polyfill.js".to_owned(), source);
    runtime.insert("packages/readable-stream.js".to_owned(), common_js(&folder.join("readable-stream/lib"))?);
    Ok(())
}

/// A module whose default export has the body of each CommonJS file in `folder`, by its path.
fn common_js(folder: &Path) -> Result<Vec<u8>> {
    let mut files = Files::new();
    read_sources(folder, "", ".js", &mut files).with_context(|| format!("cannot read {}", folder.display()))?;
    let mut module = b"export default {\n".to_vec();
    for (path, source) in files {
        module.extend(format!("{path:?}: function (exports, require, module) {{\n").bytes());
        module.extend(source);
        module.extend(b"\n},\n");
    }
    module.extend(b"};\n");
    Ok(module)
}

/// The user's npm knows their registry and proxy, and checks the hashes in the lock file.
fn installed(cache_dir: &Path) -> Result<PathBuf> {
    if let Some(named) = env::var_os(PACKAGES_VARIABLE).filter(|path| !path.is_empty()) {
        return Ok(named.into());
    }
    let hash = blake3::hash(&fs::read("packages/package-lock.json")?).to_hex();
    let parent = cache_dir.join("toolchain");
    let folder = parent.join(format!("npm-{}", &hash[..16]));
    if folder.is_dir() {
        return Ok(folder);
    }
    fs::create_dir_all(&parent)?;
    let staging = tempfile::tempdir_in(&parent)?;
    for name in MANIFESTS {
        fs::copy(Path::new("packages").join(name), staging.path().join(name))?;
    }
    let advice = || {
        format!(
            "cannot fetch the packages of the JavaScript runtime; install npm, or set {PACKAGES_VARIABLE} to a copy of \
             crates/guests/packages in which `npm ci` has run"
        )
    };
    let mut npm = Command::new("npm");
    npm.args(["ci", "--ignore-scripts", "--no-audit", "--no-fund"]).current_dir(staging.path());
    let output = npm.output().with_context(advice)?;
    ensure!(output.status.success(), "{}:\n{}", advice(), String::from_utf8_lossy(&output.stderr));
    // Another build may have been quicker.
    if let Err(error) = fs::rename(staging.path(), &folder) {
        ensure!(folder.is_dir(), "cannot create {}: {error}", folder.display());
    }
    Ok(folder)
}
