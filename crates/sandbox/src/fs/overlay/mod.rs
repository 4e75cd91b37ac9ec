//! Mounts that take writes in memory, for running recorded code again.
//!
//! Each is a stack. From the bottom: the host folder, opened read-only; a layer that undoes what the recorded run did
//! to it; a watcher of what is looked at; and the layer that takes the new writes and notes what is read.

mod draft;
mod fate;
mod layer;
mod reads;
mod room;
mod watcher;

use std::collections::BTreeMap;
use std::sync::Arc;

use stepbox_policy::Access;

pub use self::fate::Fate;
use self::fate::fate;
use self::layer::Layer;
use self::room::Room;
pub use self::watcher::SeenFiles;
use self::watcher::Watcher;
use super::Volume;
use super::change_log::MountChange;
use super::mounted::MountedVolume;
use crate::mount::OpenMount;

/// Stands in for the mounts of all sandboxes of one run. No host folder is changed through it.
pub struct Overlays {
    /// By where the guest sees them.
    mounts: BTreeMap<String, (Layer, Arc<Watcher>)>,
    room: Arc<Room>,
    changes: Vec<MountChange>,
}

/// A file that a sandbox found in an overlay, and had not made itself.
pub struct FoundFile {
    /// Inside the mount.
    pub path: String,
    /// As it was found.
    pub size: u64,
    /// Otherwise it was only listed, looked up, opened or written to.
    pub was_read: bool,
    /// What the recorded run did to it.
    pub fate: Fate,
}

impl Overlays {
    /// Shows each folder with the given access, as it was before `changes`. Writes may take `most_bytes` of memory.
    pub fn new(folders: Vec<(OpenMount, Access)>, changes: &[MountChange], most_bytes: u64) -> Self {
        let room = Room::new(most_bytes);
        let mut mounts = BTreeMap::new();
        for (folder, access) in folders {
            let guest = folder.guest.clone();
            // Undoing holds no content, and the changes are bounded already.
            let earlier = Layer::new(Arc::new(MountedVolume::read_only(folder)), Room::new(u64::MAX), true);
            for change in changes.iter().rev().filter(|change| change.mount == guest) {
                // The folder may have changed since, and then shows as it is.
                let _ = earlier.undo(&change.path, &change.action);
            }
            let watcher = Arc::new(Watcher::new(earlier));
            let top = Layer::new(watcher.clone(), room.clone(), access == Access::ReadWrite);
            mounts.insert(guest, (top, watcher));
        }
        Self { mounts, room, changes: changes.to_vec() }
    }

    pub(super) fn volume_at(&self, guest: &str) -> Option<Box<dyn Volume>> {
        let (top, _) = self.mounts.get(guest)?;
        Some(Box::new(top.clone()))
    }

    /// The limit, if a write has been refused for it.
    pub fn exceeded_limit(&self) -> Option<u64> {
        self.room.exceeded_limit()
    }

    /// Whether any sandbox has looked at the mount `guest`.
    pub fn was_used(&self, guest: &str) -> bool {
        self.mounts.get(guest).is_some_and(|(_, watcher)| watcher.was_used())
    }

    /// What they found there, apart from their own writes. `None` if that has more than `most_bytes` or cannot be read.
    pub fn seen(&self, guest: &str, most_bytes: u64) -> Option<SeenFiles> {
        let (top, watcher) = self.mounts.get(guest)?;
        watcher.seen(&top.paths_read(), most_bytes)
    }

    /// The files that they found there.
    pub fn found(&self, guest: &str) -> Vec<FoundFile> {
        let Some((top, watcher)) = self.mounts.get(guest) else { return Vec::new() };
        let read = top.paths_read();
        let describe = |(path, size): (String, u64)| FoundFile {
            size,
            was_read: read.contains(&path),
            fate: fate(&self.changes, guest, &path),
            path,
        };
        watcher.files(&read).into_iter().map(describe).collect()
    }
}
