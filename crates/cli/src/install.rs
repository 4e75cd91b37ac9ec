//! `stepbox install`: the only command that fetches anything. No package's code runs on the host.

use std::io::ErrorKind;
use std::path::Path;
use std::process::{Command, ExitCode};

use anyhow::{Context, Result, bail, ensure};
use clap::Args;
use stepbox::{Language, Requirements};

use crate::output;
use crate::target::TargetFlags;

#[derive(Args)]
pub(crate) struct Install {
    #[command(flatten)]
    target: TargetFlags,
    /// Install this instead of what the imports suggest, such as `python-dateutil==2.9.0`
    #[arg(long = "package", value_name = "NAME")]
    chosen: Vec<String>,
    /// Only list what would be installed
    #[arg(long)]
    dry_run: bool,
}

impl Install {
    pub(crate) fn execute(self) -> Result<ExitCode> {
        let target = self.target.locate()?;
        let mut needs = target.home.requirements(&target.path)?;
        if !self.chosen.is_empty() {
            needs.iter_mut().for_each(|need| need.packages.clone_from(&self.chosen));
        }
        needs.retain(|need| !need.packages.is_empty());
        if needs.is_empty() {
            output::diagnose("note", "the target imports no package that needs installing");
        }
        for need in &needs {
            need.packages.iter().try_for_each(|package| require_registry_name(package))?;
            output::print(&format!("{} into {}", need.packages.join(" "), need.folder.display()))?;
            if !self.dry_run && !install(need)? {
                output::diagnose(
                    "error",
                    "the package manager failed; a package with no wheel for Python 3.14 cannot be installed",
                );
                return Ok(ExitCode::FAILURE);
            }
        }
        Ok(ExitCode::SUCCESS)
    }
}

/// Names come from scripts and locks. An option, a path or a URL could make the package manager run code.
fn require_registry_name(package: &str) -> Result<()> {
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

/// npm removes what it is not asked for, and other scripts share the folder.
fn installed_before(need: &Requirements) -> Vec<String> {
    let list = need.folder.join("requested.txt");
    let before = if list.is_symlink() { String::new() } else { std::fs::read_to_string(&list).unwrap_or_default() };
    let name = |package: &str| package[..package.rfind('@').filter(|at| *at > 0).unwrap_or(package.len())].to_owned();
    let is_other =
        |old: &&str| require_registry_name(old).is_ok() && need.packages.iter().all(|new| name(new) != name(old));
    before.lines().filter(is_other).map(str::to_owned).collect()
}

/// Whether the package manager succeeded.
fn install(need: &Requirements) -> Result<bool> {
    // A stranger's workspace could bring links there, or files that tell npm what to fetch and run.
    let is_link = |folder: &&Path| folder.is_symlink();
    if let Some(link) = need.folder.ancestors().take(3).chain([&*need.folder.join("node_modules")]).find(is_link) {
        bail!("remove the link {}, which stepbox did not make", link.display());
    }
    for settings in [
        ".npmrc",
        "package.json",
        "package-lock.json",
        "npm-shrinkwrap.json",
        "node_modules/.package-lock.json",
        "../../.gitignore",
    ] {
        let _ = std::fs::remove_file(need.folder.join(settings));
    }
    std::fs::create_dir_all(&need.folder).with_context(|| format!("cannot create {}", need.folder.display()))?;
    if let Some(ours) = need.folder.ancestors().nth(2) {
        std::fs::write(ours.join(".gitignore"), "*\n")?;
    }
    let wheels = ["--only-binary", ":all:", "--python-version", "3.14", "--upgrade", "--target"];
    let pip = |program: &'static [&'static str]| [program, &["install", "--no-compile"], &wheels].concat();
    let managers = match need.language {
        Language::Python => vec![
            [&["uv", "pip", "install"][..], &wheels].concat(),
            pip(&["pip"]),
            pip(&["pip3"]),
            pip(&["python3", "-I", "-m", "pip"]),
        ],
        _ => vec![vec![
            "npm",
            "install",
            "--ignore-scripts",
            "--no-bin-links",
            "--no-audit",
            "--no-fund",
            "--omit=optional",
            "--prefix",
        ]],
    };
    let kept = if need.language == Language::Python { Vec::new() } else { installed_before(need) };
    for manager in &managers {
        let mut command = Command::new(manager[0]);
        command
            .args(&manager[1..])
            .arg(&need.folder)
            .arg("--")
            .args(&kept)
            .args(&need.packages)
            .current_dir(Path::new("/"));
        match command.stdout(std::io::stderr()).status() {
            Err(error) if error.kind() == ErrorKind::NotFound => {}
            status => {
                let succeeded = status.with_context(|| format!("cannot run {}", manager[0]))?.success();
                if succeeded {
                    let list = need.folder.join("requested.txt");
                    let _ = std::fs::remove_file(&list);
                    std::fs::write(list, [&*kept, &need.packages].concat().join("\n"))?;
                }
                return Ok(succeeded);
            }
        }
    }
    bail!("installing needs {} on the PATH", if need.language == Language::Python { "uv or pip" } else { "npm" })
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
    }
}
