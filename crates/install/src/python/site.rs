//! The distributions in a package folder: reading them, and replacing one.

use std::collections::{BTreeMap, BTreeSet};
use std::fs;
use std::path::Path;

use anyhow::{Context, Result};
use pep440_rs::Version;

use super::listing::{Candidate, Kind, Origin, WASM_PLATFORM};
use super::metadata::{self, Metadata};
use super::record;
use super::wheel::INSTALLER;
use crate::folder::read_plain_file;

#[derive(Clone, Debug)]
pub(super) struct Installed {
    pub candidate: Candidate,
    pub metadata: Metadata,
    pub condition: Condition,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) enum Condition {
    Intact,
    /// Files are missing, or another installer left machine code. It is installed again when it is next needed.
    Stale,
    /// It is half installed, or mixed with another version. It is installed again in any case.
    Broken,
}

/// One `.dist-info` folder.
struct Distribution {
    name: String,
    version: Version,
    info: String,
    files: Vec<String>,
}

pub(super) struct Site<'a> {
    folder: &'a Path,
    /// The oldest first.
    distributions: Vec<Distribution>,
}

impl<'a> Site<'a> {
    pub(super) fn read(folder: &'a Path) -> Result<Self> {
        let mut distributions = Vec::new();
        for entry in fs::read_dir(folder).with_context(|| format!("cannot read {}", folder.display()))? {
            let entry = entry?;
            let info = entry.file_name().to_string_lossy().into_owned();
            if let Some((name, version)) = record::owner(&info)
                && entry.file_type()?.is_dir()
            {
                let files = record::parse(&read_plain_file(&entry.path().join("RECORD")).unwrap_or_default());
                distributions.push((entry.metadata()?.modified()?, Distribution { name, version, info, files }));
            }
        }
        distributions.sort_by_key(|(modified, it)| (*modified, it.version.clone()));
        Ok(Self { folder, distributions: distributions.into_iter().map(|(_, it)| it).collect() })
    }

    pub(super) fn installed(&self) -> BTreeMap<String, Installed> {
        let mut installed = BTreeMap::new();
        for distribution in &self.distributions {
            let mut entry = self.inspect(distribution);
            if installed.contains_key(&distribution.name) {
                entry.condition = Condition::Broken;
            }
            installed.insert(distribution.name.clone(), entry);
        }
        installed
    }

    fn inspect(&self, distribution: &Distribution) -> Installed {
        let read = |file: &str| read_plain_file(&self.folder.join(&distribution.info).join(file));
        let wheel = read("WHEEL").unwrap_or_default();
        let kind = match metadata::fields(&wheel, "Tag").next() {
            Some(tag) if tag.ends_with(WASM_PLATFORM) => Kind::Wasm,
            Some(tag) if !tag.ends_with("-any") => Kind::Half,
            _ => Kind::Pure,
        };
        let text = read("METADATA");
        let is_missing = |file: &String| !file.ends_with(".pyc") && !self.folder.join(file).exists();
        let has_machine_code = kind == Kind::Half && read("INSTALLER").as_deref() != Some(INSTALLER);
        let condition = match text {
            None => Condition::Broken,
            Some(_) if has_machine_code || distribution.files.iter().any(is_missing) => Condition::Stale,
            Some(_) => Condition::Intact,
        };
        let version = distribution.version.clone();
        let candidate = Candidate { version, kind, origin: Origin::Installed, is_yanked: false };
        Installed { candidate, metadata: Metadata::parse(&text.unwrap_or_default()), condition }
    }

    /// Removes every version of the packages in `names`. The folder must hold no links.
    pub(super) fn remove(&self, names: &BTreeSet<&str>) -> Result<()> {
        let (leaving, staying): (Vec<_>, Vec<_>) = self.distributions.iter().partition(|it| names.contains(&*it.name));
        // The parts of a namespace package may each bring the same `__init__.py`.
        let shared: BTreeSet<_> = staying.iter().flat_map(|it| &it.files).collect();
        for distribution in leaving {
            let info = self.folder.join(&distribution.info);
            let _ = fs::remove_file(info.join("METADATA"));
            for file in distribution.files.iter().filter(|file| !shared.contains(file)) {
                let path = self.folder.join(file);
                if !path.starts_with(&info) && fs::remove_file(&path).is_ok() {
                    // An empty folder could still be imported.
                    let mut parents = path.ancestors().skip(1).take_while(|parent| *parent != self.folder);
                    let _ = parents.try_for_each(fs::remove_dir);
                }
            }
            fs::remove_dir_all(&info).with_context(|| format!("cannot remove {}", info.display()))?;
        }
        Ok(())
    }

    /// Moves in the `files` of an unpacked wheel. The folder must hold no links.
    pub(super) fn add(&self, unpacked: &Path, files: &[String]) -> Result<()> {
        for file in files {
            let target = self.folder.join(file);
            fs::create_dir_all(target.parent().unwrap_or(self.folder))
                .and_then(|()| fs::rename(unpacked.join(file), &target))
                .with_context(|| format!("cannot write {}", target.display()))?;
        }
        Ok(())
    }
}
