//! A package folder that is safe to write to, and its record of what was asked for.

use std::fs::{self, File};
use std::path::{Path, PathBuf};
use std::time::SystemTime;

use anyhow::{Context, Result, bail};

pub(crate) const REQUESTED: &str = "requested.txt";

/// Files that tell npm what to fetch and run.
const SETTINGS: [&str; 5] =
    [".npmrc", "package.json", "package-lock.json", "npm-shrinkwrap.json", "node_modules/.package-lock.json"];

/// Other installs into the same folder wait until this is dropped.
pub(crate) struct Folder {
    path: PathBuf,
    handle: File,
}

impl Folder {
    /// Makes `<root>/.stepbox/packages/NAME` if need be. A stranger's workspace could bring links there.
    pub(crate) fn open(path: &Path) -> Result<Self> {
        let path = std::path::absolute(path)?;
        if let Some(link) = path.ancestors().take(3).chain([&*path.join("node_modules")]).find(|it| it.is_symlink()) {
            return refuse_link(link);
        }
        fs::create_dir_all(&path).with_context(|| format!("cannot create {}", path.display()))?;
        let handle = File::open(&path)?;
        // Some network file systems cannot lock a folder, which is no reason not to install.
        let _ = handle.lock();
        if let Some(ours) = path.ancestors().nth(2).filter(|ours| ours.ends_with(".stepbox")) {
            replace(&ours.join(".gitignore"), "*\n")?;
        }
        Ok(Self { path, handle })
    }

    pub(crate) fn path(&self) -> &Path {
        &self.path
    }

    pub(crate) fn remove_npm_settings(&self) {
        for settings in SETTINGS {
            let _ = fs::remove_file(self.path.join(settings));
        }
    }

    /// Comes before writing anywhere below the folder.
    pub(crate) fn require_no_links(&self) -> Result<()> {
        let mut folders = vec![self.path.clone()];
        while let Some(folder) = folders.pop() {
            for entry in fs::read_dir(folder)? {
                let entry = entry?;
                match entry.file_type()? {
                    kind if kind.is_symlink() => return refuse_link(&entry.path()),
                    kind if kind.is_dir() => folders.push(entry.path()),
                    _ => {}
                }
            }
        }
        Ok(())
    }

    pub(crate) fn requested(&self) -> Vec<String> {
        read_plain_file(&self.path.join(REQUESTED)).unwrap_or_default().lines().map(str::to_owned).collect()
    }

    pub(crate) fn set_requested(&self, lines: &[String]) -> Result<()> {
        replace(&self.path.join(REQUESTED), &lines.iter().map(|line| format!("{line}\n")).collect::<String>())
    }

    /// The loader looks at the folder's own time, which a change further down does not alter.
    pub(crate) fn mark_changed(&self) -> Result<()> {
        self.handle.set_modified(SystemTime::now()).with_context(|| format!("cannot touch {}", self.path.display()))
    }
}

/// `None` for a link or a device, too.
pub(crate) fn read_plain_file(path: &Path) -> Option<String> {
    path.symlink_metadata().ok().filter(fs::Metadata::is_file)?;
    Some(String::from_utf8_lossy(&fs::read(path).ok()?).into_owned())
}

/// Never writes through a link, and leaves a file alone that is right already.
fn replace(path: &Path, text: &str) -> Result<()> {
    if read_plain_file(path).as_deref() == Some(text) {
        return Ok(());
    }
    let _ = fs::remove_file(path);
    fs::write(path, text).with_context(|| format!("cannot write {}", path.display()))
}

fn refuse_link<T>(link: &Path) -> Result<T> {
    bail!("remove the link {}, which stepbox did not make", link.display())
}
