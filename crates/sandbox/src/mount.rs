//! Opens the host folders that a run may see.

use std::os::fd::AsFd;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use cap_std::fs::Dir;
use stepbox_policy::{Access, ErrorKind, Mount, StepError};

/// The private folder in which a guest starts.
pub(crate) const WORKING_DIRECTORY: &str = "/tmp";

/// A host folder that has been opened for a run.
#[derive(Clone)]
pub struct OpenMount {
    pub(crate) guest: String,
    pub(crate) folder: Arc<Dir>,
    pub(crate) writable: bool,
}

impl OpenMount {
    /// The folder that the steps of a flow share, which they see as `./shared`.
    pub fn shared(folder: &Path) -> std::io::Result<Self> {
        let folder = Arc::new(Dir::open_ambient_dir(folder, cap_std::ambient_authority())?);
        Ok(Self { guest: format!("{WORKING_DIRECTORY}/shared"), folder, writable: true })
    }

    pub(crate) fn open_all(mounts: &[Mount], protected: &[PathBuf]) -> Result<Vec<Self>, StepError> {
        let open = |(position, mount): (usize, &Mount)| {
            let others = mounts.iter().enumerate().filter(|(other, _)| *other != position).map(|(_, other)| other);
            Self::open(mount, others, protected).map_err(|why| {
                StepError::new(ErrorKind::Denied, format!("cannot mount {}: {why}", mount.host.display()))
            })
        };
        mounts.iter().enumerate().map(open).collect()
    }

    fn open<'a>(
        mount: &Mount,
        others: impl Iterator<Item = &'a Mount>,
        protected: &[PathBuf],
    ) -> std::io::Result<Self> {
        let refuse = |why: String| Err(std::io::Error::other(why));
        let (root, writable) = (mount.host.canonicalize()?, mount.access == Access::ReadWrite);
        for folder in protected.iter().map(|folder| real_path(folder)) {
            if writable && (folder.starts_with(&root) || root.starts_with(&folder)) {
                return refuse(format!(
                    "a step could then change {}, which stepbox trusts; mount a narrower folder",
                    folder.display()
                ));
            }
        }
        // A step could swap such a root for a link before the next run opens it.
        for outer in others.filter(|other| other.access == Access::ReadWrite).map(|other| real_path(&other.host)) {
            if root != outer && root.starts_with(&outer) {
                return refuse(format!("it lies inside the writable mount {}", outer.display()));
            }
        }
        let folder = Dir::open_ambient_dir(&root, cap_std::ambient_authority())?;
        if root.starts_with("/dev") && !root.starts_with("/dev/shm") || is_kernel_tree(&folder) {
            return refuse("it holds devices or kernel state, not files".to_owned());
        }
        Ok(Self { guest: mount.guest.clone(), folder: Arc::new(folder), writable })
    }
}

/// Resolves the links in as much of `path` as exists.
fn real_path(path: &Path) -> PathBuf {
    let path = std::path::absolute(path).unwrap_or_else(|_| path.to_owned());
    let resolved =
        path.ancestors().find_map(|start| Some(start.canonicalize().ok()?.join(path.strip_prefix(start).ok()?)));
    resolved.unwrap_or(path)
}

/// `/proc` and `/sys` pass for regular files, and hold the host's memory and environment.
pub(crate) fn is_kernel_tree(file: impl AsFd) -> bool {
    const PROC_AND_SYSFS: [u64; 2] = [0x9fa0, 0x6265_6572];
    cfg!(target_os = "linux")
        && rustix::fs::fstatfs(file).is_ok_and(|info| PROC_AND_SYSFS.contains(&(info.f_type as u64)))
}
