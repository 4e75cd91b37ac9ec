//! Where a workspace keeps installed packages, and which ones a step needs.

use std::path::PathBuf;

use stepbox_source::Requirement;

use super::document::inline_file;
use super::{LoadError, Workspace};
use crate::paths::{SCRIPT_IN_FOLDER, script_name};
use crate::{Language, Step};

/// What to install into one folder. stepbox itself installs nothing while it runs a step.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
#[doc(hidden)] // For the command.
pub struct Requirements {
    /// Python, or else a language whose packages come from npm.
    pub language: Language,
    /// Names for the package manager, with the versions of the script's lock file if it has one.
    pub packages: Vec<String>,
    /// Names taken from modules that `packages` may give under another name. They are wanted if those do not.
    pub beyond_lock: Vec<String>,
    /// Those of both lists without which the steps may still run.
    pub optional: Vec<String>,
    /// Where the script's runs will look for them.
    pub folder: PathBuf,
}

impl Requirements {
    pub(crate) fn merge(&mut self, other: Self) {
        let is_required = |needs: &Self, name: &String| {
            (needs.packages.contains(name) || needs.beyond_lock.contains(name)) && !needs.optional.contains(name)
        };
        let optional = self.optional.iter().chain(&other.optional);
        self.optional =
            optional.filter(|name| !is_required(self, name) && !is_required(&other, name)).cloned().collect();
        for (list, more) in [(&mut self.packages, other.packages), (&mut self.beyond_lock, other.beyond_lock)] {
            let new: Vec<_> = more.into_iter().filter(|name| !list.contains(name)).collect();
            list.extend(new);
        }
    }
}

/// The name at the start of a requirement.
fn name_of(requirement: &str) -> String {
    let end = requirement.char_indices().skip(1).find(|(_, character)| "@=<>~![; ".contains(*character));
    requirement[..end.map_or(requirement.len(), |(at, _)| at)].to_lowercase().replace(['_', '.'], "-")
}

impl Workspace {
    /// `packages`, for the folder that snippets and the scripts with no lock share.
    #[doc(hidden)] // For the command.
    pub fn shared_requirements(&self, language: Language, packages: Vec<String>) -> Result<Requirements, LoadError> {
        self.requirements_of(language, &[]).map(|nothing| Requirements { packages, ..nothing })
    }

    fn requirements_of(&self, language: Language, pins: &[String]) -> Result<Requirements, LoadError> {
        let folder = self.install_folder(language, pins);
        let folder =
            folder.ok_or_else(|| LoadError::Unreadable("only a workspace on disk holds packages".to_owned()))?;
        Ok(Requirements { language, packages: pins.to_vec(), beyond_lock: Vec::new(), optional: Vec::new(), folder })
    }

    pub(crate) fn needs_of(&self, step: &Step, lock: Option<&str>) -> Result<Requirements, LoadError> {
        let (imported, pins) = (step.bundle.requirements()?, pins(step.language(), lock));
        let mut needs = self.requirements_of(step.language(), &pins)?;
        if imported.is_empty() {
            needs.packages.clear();
        }
        let has_sure_names = !pins.is_empty() || imported.iter().any(|requirement| !requirement.is_guessed);
        for Requirement { name, is_guessed, is_optional, is_installed } in imported {
            if pins.iter().any(|pin| name_of(pin) == name_of(&name)) || is_guessed && is_installed {
                continue;
            }
            needs.optional.extend(is_optional.then(|| name.clone()));
            if is_guessed && has_sure_names { &mut needs.beyond_lock } else { &mut needs.packages }.push(name);
        }
        Ok(needs)
    }

    pub(crate) fn script_lock(&self, path: &str) -> Result<Option<String>, LoadError> {
        let path = script_name(path);
        for file in [format!("{path}.script.lock"), format!("{path}{SCRIPT_IN_FOLDER}.lock")] {
            if let Some(lock) = self.read_text(&file)? {
                return Ok(Some(lock));
            }
        }
        let Some(script) = self.script_metadata(path).ok().flatten() else { return Ok(None) };
        inline_file(&script.value["lock"])
            .map_or(Ok(script.value["lock"].as_str().map(str::to_owned)), |file| self.read_text(file))
    }

    /// Scripts with the same pins share a folder, as do those with none.
    fn install_folder(&self, language: Language, pins: &[String]) -> Option<PathBuf> {
        let registry = if language == Language::Python { "python" } else { "node" };
        let suffix = if pins.is_empty() {
            String::new()
        } else {
            format!("-{}", &blake3::hash(pins.join("\n").as_bytes()).to_hex()[..12])
        };
        Some(self.root()?.join(".stepbox/packages").join(format!("{registry}{suffix}")))
    }

    /// The folders that the user named, then those that were installed into.
    pub(super) fn package_dirs_for(&self, language: Language, lock: Option<&str>) -> Vec<PathBuf> {
        let mut installed =
            vec![self.install_folder(language, &pins(language, lock)), self.install_folder(language, &[])];
        installed.dedup();
        // The workspace may be a stranger's, with links to anywhere.
        let inside = |folder: &PathBuf| {
            folder.canonicalize().is_ok_and(|real| self.root().is_some_and(|root| real.starts_with(root)))
        };
        let installed = installed
            .into_iter()
            .flatten()
            .map(|folder| if language == Language::Python { folder } else { folder.join("node_modules") });
        self.package_dirs.iter().cloned().chain(installed.filter(inside)).collect()
    }
}

/// The versions in a Windmill lock, without the Windmill client, which stepbox supplies.
fn pins(language: Language, lock: Option<&str>) -> Vec<String> {
    let lock = lock.unwrap_or_default();
    if language == Language::Python {
        let lines = lock.lines().filter_map(|line| line.split(['#', '\\']).next()).map(str::trim);
        return lines
            .filter(|line| line.contains("==") && !line.starts_with('-') && !line.starts_with("wmill=="))
            .map(str::to_owned)
            .collect();
    }
    // A package.json, and then Bun's own lock, which has the exact version of each package.
    let (manifest, resolved) = lock.split_once("//bun.lock").unwrap_or((lock, ""));
    let manifest: serde_json::Value = serde_json::from_str(manifest).unwrap_or_default();
    let dependencies =
        manifest["dependencies"].as_object().into_iter().flatten().filter(|(name, _)| *name != "windmill-client");
    let pin = |(name, range): (&String, &serde_json::Value)| {
        let exact =
            resolved.split_once(&format!("\"{name}\": [\"{name}@")).and_then(|(_, rest)| rest.split('"').next());
        format!("{name}@{}", exact.or(range.as_str()).unwrap_or("latest"))
    };
    dependencies.map(pin).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn locks_give_exact_versions_without_the_windmill_client() {
        assert_eq!(
            pins(Language::Python, Some("# py: 3.11\nidna==3.10 # via x\r\nwmill==1.5\n--index-url a==b\n")),
            ["idna==3.10"]
        );
        let bun = "{\"dependencies\": {\"zod\": \"latest\", \"@a/b\": \"^2\", \"windmill-client\": \"latest\"}}\n//bun.lock\n\"zod\": [\"zod@3.23.8\", \"\"]";
        assert_eq!(pins(Language::TypeScript, Some(bun)), ["zod@3.23.8", "@a/b@^2"]);
    }
}
