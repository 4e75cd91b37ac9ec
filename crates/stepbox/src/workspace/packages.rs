//! Where a workspace keeps installed packages, and which ones a step needs.

use std::path::PathBuf;

use super::document::inline_file;
use super::{LoadError, Workspace};
use crate::paths::split_ending;
use crate::{Language, Step};

/// What to install for one script. stepbox itself installs nothing while it runs a step.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
#[doc(hidden)] // For the command.
pub struct Requirements {
    /// Python, or else a language whose packages come from npm.
    pub language: Language,
    /// Names for the package manager, with the versions of the script's lock file if it has one.
    pub packages: Vec<String>,
    /// Where the script's runs will look for them.
    pub folder: PathBuf,
}

impl Workspace {
    /// What the script at `path` needs installed.
    pub(crate) fn script_requirements(&self, path: &str) -> Result<Requirements, LoadError> {
        let (file, _) = self.script_file(path)?;
        let lock = self.script_lock(split_ending(&file).map_or(path, |(stem, _)| stem))?;
        self.needs_of(&self.script(path)?, lock.as_deref())
    }

    pub(crate) fn needs_of(&self, step: &Step, lock: Option<&str>) -> Result<Requirements, LoadError> {
        let (language, imported) = (step.language(), step.bundle.requirements()?);
        let pins = pins(language, lock);
        let folder = self
            .install_folder(language, &pins)
            .ok_or_else(|| LoadError::Unreadable("only a workspace on disk holds packages".to_owned()))?;
        let name_of = |pin: &str| {
            let end = pin
                .char_indices()
                .skip(1)
                .find(|(_, character)| "@=<>~![; ".contains(*character))
                .map_or(pin.len(), |(at, _)| at);
            pin[..end].to_lowercase().replace('_', "-")
        };
        let unpinned: Vec<_> =
            imported.iter().filter(|name| !pins.iter().any(|pin| name_of(pin) == name_of(name))).cloned().collect();
        // A Python lock lists every package, under names that need not be those of its modules.
        let packages = match language {
            _ if imported.is_empty() => Vec::new(),
            Language::Python if !pins.is_empty() => pins,
            _ => pins.into_iter().chain(unpinned).collect(),
        };
        Ok(Requirements { language, packages, folder })
    }

    pub(crate) fn script_lock(&self, path: &str) -> Result<Option<String>, LoadError> {
        if let Some(lock) = self.read_text(&format!("{path}.script.lock"))? {
            return Ok(Some(lock));
        }
        let Some(script) = self.item(path, "script").ok().flatten() else { return Ok(None) };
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
