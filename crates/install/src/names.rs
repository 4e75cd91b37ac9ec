//! Keeps everything but names and versions away from the package managers.

use anyhow::{Result, ensure};

/// Names come from scripts and locks. An option, a path or a URL could make the package manager run code.
pub fn require_registry_name(package: &str) -> Result<()> {
    let requirement = package.split(';').next().unwrap_or(package);
    let unscoped =
        requirement.strip_prefix('@').and_then(|scoped| scoped.split_once('/')).map_or(requirement, |(_, name)| name);
    let is_plain = unscoped.starts_with(|first: char| first.is_ascii_alphanumeric())
        && !requirement.contains(':')
        && !unscoped.contains(['/', '\\'])
        && !unscoped.split('@').skip(1).any(|version| version.trim_start().starts_with('.'))
        && ![".gz", ".tgz", ".tar", ".zip", ".whl"].iter().any(|ending| requirement.trim_end().ends_with(ending));
    ensure!(is_plain, "`{package}` is not a package name with an optional version, so it is not installed");
    Ok(())
}

/// npm has no markers, and would read on after the `;`.
pub(crate) fn require_npm_name(package: &str) -> Result<()> {
    ensure!(!package.contains(';'), "`{package}` is not the name of an npm package, so it is not installed");
    require_registry_name(package)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_names_from_a_registry_are_installed() {
        for package in
            ["requests", "idna==3.10", "colorama==0.4.6 ; sys_platform == 'win32'", "zod@^3", "@scope/name@1.2.3"]
        {
            assert!(require_registry_name(package).is_ok(), "{package}");
        }
        for package in [
            "--pre",
            "./local",
            "a @ https://x.test/a.zip",
            "a@github:b/c",
            "a@b/c",
            "a@..",
            "a-1.tar.gz",
            "@a/../b",
            "",
        ] {
            assert!(require_registry_name(package).is_err(), "{package}");
        }
        for package in ["a;@x.test:b.git", "a@;/../b"] {
            assert!(require_npm_name(package).is_err(), "{package}");
        }
    }
}
