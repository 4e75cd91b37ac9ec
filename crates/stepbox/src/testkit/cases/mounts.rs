//! The folders that a case brings along. Each run of it gets a fresh copy.

use std::collections::BTreeMap;
use std::fs::Permissions;
use std::io;
use std::os::unix::fs::PermissionsExt;
use std::path::{Component, Path};

use base64::Engine;
use base64::prelude::BASE64_STANDARD;
use serde::{Deserialize, Serialize};
use tempfile::TempDir;

use crate::{Access, Grants, Mount};

#[derive(Clone, Default, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub(super) struct CaseMount {
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub(super) writable: bool,
    /// By path. A folder has no content.
    #[serde(skip_serializing_if = "BTreeMap::is_empty")]
    pub(super) files: BTreeMap<String, Option<FileContent>>,
}

#[derive(Clone, Serialize, Deserialize)]
#[serde(untagged, deny_unknown_fields, expecting = "a file is text or `base64: TEXT`, and a folder is null")]
pub(super) enum FileContent {
    Text(String),
    Binary { base64: String },
}

fn write(root: &Path, name: &str, content: Option<&FileContent>) -> io::Result<()> {
    if name.is_empty() || !Path::new(name).components().all(|part| matches!(part, Component::Normal(_))) {
        return Err(io::Error::other("its name must be a path inside the mount, such as data/sales.csv"));
    }
    let path = root.join(name);
    let bytes = match content {
        None => return std::fs::create_dir_all(path),
        Some(FileContent::Text(text)) => text.as_bytes().to_vec(),
        Some(FileContent::Binary { base64 }) => BASE64_STANDARD.decode(base64).map_err(io::Error::other)?,
    };
    std::fs::create_dir_all(path.parent().unwrap_or(root))?;
    std::fs::write(path, bytes)
}

/// Adds `mounts` to `grants`, in the place of any at the same path. They last as long as what is returned.
pub(super) fn lay_out(mounts: &BTreeMap<String, CaseMount>, grants: &mut Grants) -> Result<Vec<TempDir>, String> {
    let mut folders = Vec::new();
    for (guest, CaseMount { writable, files }) in mounts {
        // The files may be a real run's data, and other users share the temporary folder.
        let folder = tempfile::Builder::new().permissions(Permissions::from_mode(0o700)).tempdir();
        let folder = folder.map_err(|error| format!("cannot make a folder for {guest}: {error}"))?;
        let access = if *writable { Access::ReadWrite } else { Access::ReadOnly };
        let mount = Mount::new(folder.path(), guest, access).map_err(|error| format!("`mounts`: {error}"))?;
        for (name, content) in files {
            write(folder.path(), name, content.as_ref())
                .map_err(|error| format!("`mounts`: cannot make `{name}` in {guest}: {error}"))?;
        }
        grants.mounts.retain(|other| other.guest != mount.guest);
        grants.mounts.push(mount);
        folders.push(folder);
    }
    Ok(folders)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_its_owner_can_enter_a_cases_folder() {
        let mounts = BTreeMap::from([("/in".to_owned(), CaseMount::default())]);
        let folders = lay_out(&mounts, &mut Grants::default()).unwrap();
        assert_eq!(folders[0].path().metadata().unwrap().permissions().mode() & 0o777, 0o700);
    }
}
