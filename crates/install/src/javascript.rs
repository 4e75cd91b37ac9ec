//! Installs npm packages, with their install scripts off.

use std::io::ErrorKind;
use std::path::Path;
use std::process::{Command, Stdio};

use anyhow::{Context, Result, bail};

use crate::folder::Folder;
use crate::names::require_npm_name;
use crate::types::Failure;

/// Adds `packages` to the `node_modules` in `folder`, and returns those that could not be installed.
///
/// # Errors
/// If there is no npm, or the folder cannot be written.
pub fn install_javascript(folder: &Path, packages: &[String]) -> Result<Vec<Failure>> {
    let folder = Folder::open(folder)?;
    let mut failures = Vec::new();
    let plain = installable(packages, &mut failures);
    if !plain.is_empty() {
        add(&folder, &plain, &mut failures)?;
        folder.mark_changed()?;
    }
    Ok(failures)
}

/// One entry for each name. A bare name is content with any version.
fn installable(packages: &[String], failures: &mut Vec<Failure>) -> Vec<String> {
    let mut plain: Vec<String> = Vec::new();
    for package in packages {
        if let Err(error) = require_npm_name(package) {
            failures.push(Failure::new(package, error));
            continue;
        }
        match plain.iter_mut().find(|other| name(other) == name(package)) {
            None => plain.push(package.clone()),
            Some(other) if other == name(package) => other.clone_from(package),
            Some(other) if other == package || package == name(package) => {}
            Some(other) => failures
                .push(Failure::new(package, format!("{other} is asked for too, and a folder holds one version"))),
        }
    }
    plain
}

/// npm installs all or nothing, so a list that fails is halved until the culprits stand alone.
fn add(folder: &Folder, packages: &[String], failures: &mut Vec<Failure>) -> Result<()> {
    let all = merged(folder.requested(), packages);
    let Err(complaint) = run_npm(folder, &all)? else { return folder.set_requested(&all) };
    if packages.len() == 1 || is_unreachable(&complaint) {
        failures.extend(packages.iter().map(|package| Failure::new(package, explain(&complaint))));
        return Ok(());
    }
    let (first, second) = packages.split_at(packages.len() / 2);
    add(folder, first, failures)?;
    add(folder, second, failures)
}

/// npm removes what it is not asked for, and other scripts share the folder.
fn merged(mut before: Vec<String>, packages: &[String]) -> Vec<String> {
    before.retain(|old| require_npm_name(old).is_ok() && packages.iter().all(|new| name(new) != name(old)));
    [&before, packages].concat()
}

fn name(package: &str) -> &str {
    &package[..package.rfind('@').filter(|at| *at > 0).unwrap_or(package.len())]
}

/// The inner error is what npm printed.
fn run_npm(folder: &Folder, packages: &[String]) -> Result<Result<(), String>> {
    folder.remove_npm_settings();
    let mut command = Command::new("npm");
    command.args(["install", "--ignore-scripts", "--no-bin-links", "--no-audit", "--no-fund", "--omit=optional"]);
    command.arg("--prefix").arg(folder.path()).arg("--").args(packages).current_dir("/").stdin(Stdio::null());
    let output = match command.output() {
        Err(error) if error.kind() == ErrorKind::NotFound => bail!("installing needs npm on the PATH"),
        output => output.context("cannot run npm")?,
    };
    Ok(if output.status.success() { Ok(()) } else { Err(String::from_utf8_lossy(&output.stderr).into_owned()) })
}

fn is_unreachable(complaint: &str) -> bool {
    ["ENOTFOUND", "EAI_AGAIN", "ECONNREFUSED", "ECONNRESET", "ETIMEDOUT"]
        .iter()
        .any(|code| complaint.contains(&format!("code {code}")))
}

fn explain(complaint: &str) -> String {
    let mut errors =
        complaint.lines().filter_map(|line| line.strip_prefix("npm error ").or(line.strip_prefix("npm ERR! ")));
    let is_field = |line: &str| ["code ", "errno ", "syscall "].iter().any(|field| line.starts_with(field));
    let cause = errors.find(|line| !is_field(line)).unwrap_or(complaint.trim());
    if is_unreachable(complaint) {
        format!("the registry cannot be reached: {cause}")
    } else {
        format!("npm failed: {cause}")
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn earlier_packages_stay_unless_replaced_or_unsafe() {
        let before = ["zod@3", "@a/b@1", "../evil", "ms"].map(str::to_owned).to_vec();
        assert_eq!(merged(before, &["@a/b@2".to_owned(), "zod".to_owned()]), ["ms", "@a/b@2", "zod"]);
    }

    #[test]
    fn a_second_version_of_a_package_is_refused() {
        let mut failures = Vec::new();
        let asked = ["zod", "zod@3", "zod", "zod@4", "ms"].map(str::to_owned);
        assert_eq!(installable(&asked, &mut failures), ["zod@3", "ms"]);
        assert_eq!(failures.iter().map(|failure| &failure.requirement).collect::<Vec<_>>(), ["zod@4"]);
    }

    #[test]
    fn a_failure_gives_the_line_with_the_cause() {
        let missing = "npm warn old\nnpm error code ETARGET\nnpm error notarget No matching version found for ms@99.\n";
        assert_eq!(explain(missing), "npm failed: notarget No matching version found for ms@99.");
        let offline = "npm ERR! code ENOTFOUND\nnpm ERR! syscall getaddrinfo\nnpm ERR! network request failed\n";
        assert_eq!(explain(offline), "the registry cannot be reached: network request failed");
    }
}
