//! Gets the npm packages that the JavaScript runtime is built on, and makes each one a module of it.

use std::fs;
use std::path::Path;

use anyhow::{Context, Result};

use crate::{Files, read_sources};

/// Names a folder in which `npm ci` has installed the packages, so that nothing is fetched.
pub(crate) const PACKAGES_VARIABLE: &str = "STEPBOX_RUNTIME_PACKAGES";

/// Adds `packages/NAME.js` to `runtime` for each package.
pub(crate) fn add(runtime: &mut Files, cache_dir: &Path) -> Result<()> {
    let folder = stepbox_toolchain::npm_packages(Path::new("packages"), PACKAGES_VARIABLE, cache_dir)?;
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
