//! Where a workspace's files come from.

use std::io::{self, ErrorKind, Read};
use std::path::Path;

use cap_std::fs::{Dir, FileType};
use stepbox_policy::format_size;
use stepbox_sandbox::MAX_COMPONENT_BYTES;

/// Supplies the files of a [`Workspace`](crate::Workspace).
pub trait Catalog: Send + Sync {
    /// The content of `file`, such as `f/crm/quote.py` or `f/crm/sale.flow/flow.yaml`, if there is
    /// one. The path is relative and has no `.` or `..` in it.
    fn read(&self, file: &str) -> io::Result<Option<Vec<u8>>>;

    /// The file that holds the script version with this Windmill hash.
    fn script_with_hash(&self, _hash: &str) -> Option<String> {
        None
    }

    /// Every file, for checking or testing a whole workspace.
    fn files(&self) -> io::Result<Vec<String>> {
        Ok(Vec::new())
    }

    /// The files in and below `folder`, by their paths from there, for a resource that is a folder of files.
    fn files_under(&self, folder: &str) -> io::Result<Vec<String>> {
        let inside = |file: &String| Some(file.strip_prefix(folder)?.strip_prefix('/')?.to_owned());
        Ok(self.files()?.iter().filter_map(inside).collect())
    }
}

const MAX_ENTRIES: usize = 200_000;

/// A folder on disk. A link that leads out of it is an error.
pub(super) struct Folder(Dir);

impl Folder {
    pub(super) fn open(root: &Path) -> io::Result<Self> {
        Dir::open_ambient_dir(root, cap_std::ambient_authority()).map(Self)
    }
}

impl Catalog for Folder {
    fn read(&self, file: &str) -> io::Result<Option<Vec<u8>>> {
        const ABSENT: [ErrorKind; 4] =
            [ErrorKind::NotFound, ErrorKind::NotADirectory, ErrorKind::InvalidFilename, ErrorKind::InvalidInput];
        let metadata = match self.0.metadata(file) {
            Ok(metadata) if metadata.is_file() => metadata,
            Err(error) if !ABSENT.contains(&error.kind()) => return Err(error),
            _ => return Ok(None),
        };
        if metadata.len() > MAX_COMPONENT_BYTES as u64 {
            return Err(io::Error::other(format!("it is larger than {}", format_size(MAX_COMPONENT_BYTES as u64))));
        }
        let mut content = Vec::new();
        self.0.open(file)?.read_to_end(&mut content)?;
        Ok(Some(content))
    }

    /// Leaves out hidden folders, installed packages, build output, and links to folders.
    fn files(&self) -> io::Result<Vec<String>> {
        walk(&self.0, |path, name, kind| {
            let is_not_source = || name == "node_modules" || self.0.exists(format!("{path}/CACHEDIR.TAG"));
            !(name.starts_with('.') || kind.is_dir() && is_not_source())
        })
    }

    /// Leaves out links, as `wmill sync` does: they could lead to any file of the workspace.
    fn files_under(&self, folder: &str) -> io::Result<Vec<String>> {
        if self.0.symlink_metadata(folder)?.is_symlink() {
            return Err(io::Error::other(format!("{folder} is a link")));
        }
        walk(&self.0.open_dir(folder)?, |_, _, kind| kind.is_dir() || kind.is_file())
    }
}

/// The files under `root`, sorted. `is_wanted` gets the path, the name and the type of each file and folder.
fn walk(root: &Dir, is_wanted: impl Fn(&str, &str, FileType) -> bool) -> io::Result<Vec<String>> {
    let (mut files, mut folders, mut entries) = (Vec::new(), vec![String::new()], 0);
    while let Some(folder) = folders.pop() {
        for entry in root.read_dir(if folder.is_empty() { "." } else { &folder })? {
            let entry = entry?;
            entries += 1;
            if entries > MAX_ENTRIES {
                return Err(io::Error::other(format!("it holds more than {MAX_ENTRIES} entries")));
            }
            let Ok(name) = entry.file_name().into_string() else { continue };
            let (path, kind) = (format!("{folder}{name}"), entry.file_type()?);
            if !is_wanted(&path, &name, kind) {
                continue;
            }
            if kind.is_dir() {
                folders.push(format!("{path}/"));
            } else {
                files.push(path);
            }
        }
    }
    files.sort();
    Ok(files)
}

pub(super) struct NoFiles;

impl Catalog for NoFiles {
    fn read(&self, _file: &str) -> io::Result<Option<Vec<u8>>> {
        Ok(None)
    }
}
