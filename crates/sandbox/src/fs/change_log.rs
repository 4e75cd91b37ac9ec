//! What a sandbox did to its mounts, by name and without content, so that a replay can start from before that.

use std::sync::Mutex;

use serde::{Deserialize, Serialize};

use super::locked;

/// Later changes of a sandbox are not noted, and a replay finds them made.
const MAX_NOTED_BYTES: usize = 1 << 20;

/// One change to a mounted folder.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct MountChange {
    /// Where the guest sees the folder.
    pub mount: String,
    /// Inside the folder.
    pub path: String,
    /// What happened there.
    pub action: MountAction,
}

/// What happened to a file or folder.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum MountAction {
    /// It was made.
    Created,
    /// It was a file, and was removed or replaced.
    RemovedFile,
    /// It was an empty folder, and was removed or replaced.
    RemovedFolder,
    /// It had this path before.
    MovedFrom(String),
    /// It had this length, and was appended to.
    AppendedAt(u64),
    /// It was cut short, or some of its bytes were replaced.
    Overwritten,
}

impl MountChange {
    /// About the memory that it takes.
    pub fn size(&self) -> usize {
        let origin = if let MountAction::MovedFrom(path) = &self.action { path.len() } else { 0 };
        size_of::<Self>() + self.mount.len() + self.path.len() + origin
    }
}

/// The changes of one sandbox, earliest first.
#[derive(Default)]
pub struct ChangeLog(Mutex<Noted>);

#[derive(Default)]
struct Noted {
    changes: Vec<MountChange>,
    bytes: usize,
}

impl ChangeLog {
    pub(super) fn note(&self, mount: &str, path: &str, action: MountAction) {
        let change = MountChange { mount: mount.to_owned(), path: path.to_owned(), action };
        let mut noted = locked(&self.0);
        noted.bytes = noted.bytes.saturating_add(change.size());
        if noted.bytes <= MAX_NOTED_BYTES {
            noted.changes.push(change);
        }
    }

    /// What has been noted.
    pub fn take(&self) -> Vec<MountChange> {
        std::mem::take(&mut locked(&self.0).changes)
    }
}
