//! Unpacks a wheel, which is untrusted input.

use std::collections::BTreeSet;
use std::fs::{self, File};
use std::io::{self, BufReader, Read};
use std::path::Path;

use anyhow::{Context, Result, ensure};
use zip::ZipArchive;

use super::listing::Kind;
use super::marker::normalize;
use super::metadata::Metadata;
use super::record;
use crate::folder::REQUESTED;

const MAX_UNPACKED_BYTES: u64 = 1 << 30;
const MAX_FILES: usize = 100_000;
const MAX_METADATA_BYTES: u64 = 16 << 20;
/// The text of a distribution's `INSTALLER` file.
pub(super) const INSTALLER: &str = "stepbox\n";

pub(super) struct Wheel {
    archive: ZipArchive<BufReader<File>>,
    /// The name of its `.dist-info` folder.
    info: String,
}

impl Wheel {
    /// Checks that it is a wheel of the package `name`, within the bounds, and with nothing but plain relative paths.
    pub(super) fn open(path: &Path, name: &str) -> Result<Self> {
        let mut archive = ZipArchive::new(BufReader::new(File::open(path)?))?;
        ensure!(archive.len() <= MAX_FILES, "it has more than {MAX_FILES} files");
        let mut infos = BTreeSet::new();
        for index in 0..archive.len() {
            let entry = archive.by_index_raw(index)?;
            let path = entry_path(entry.name_raw());
            ensure!(record::is_inside(path.trim_end_matches('/')), "the path {path:?} leaves the folder");
            ensure!(!entry.is_symlink(), "{path:?} is a link");
            let top = destination(&path).and_then(|path| path.split('/').next());
            infos.extend(top.filter(|top| top.ends_with(".dist-info")).map(str::to_owned));
        }
        let info = infos.pop_first().context("it has no .dist-info folder")?;
        let owner = record::owner(&info).map(|(owner, _)| owner);
        ensure!(infos.is_empty() && owner == Some(normalize(name)), "it has the .dist-info folder of another package");
        Ok(Self { archive, info })
    }

    pub(super) fn metadata(&mut self) -> Result<Metadata> {
        let mut text = Vec::new();
        let entry = self.archive.by_name(&format!("{}/METADATA", self.info)).context("it has no METADATA")?;
        entry.take(MAX_METADATA_BYTES).read_to_end(&mut text)?;
        Ok(Metadata::parse(&String::from_utf8_lossy(&text)))
    }

    /// Fills an empty folder. Returns the paths of the files, in the order in which to install them.
    pub(super) fn unpack(self, kind: Kind, folder: &Path) -> Result<Vec<String>> {
        self.unpack_within(kind, folder, MAX_UNPACKED_BYTES)
    }

    fn unpack_within(mut self, kind: Kind, folder: &Path, max_bytes: u64) -> Result<Vec<String>> {
        let mut paths = BTreeSet::new();
        let mut bytes_left = max_bytes;
        for index in 0..self.archive.len() {
            let entry = self.archive.by_index(index)?;
            let source = entry_path(entry.name_raw());
            let Some(path) = destination(&source).filter(|_| !entry.is_dir()) else { continue };
            if kind == Kind::Half && is_linux_library(path) {
                continue;
            }
            let target = folder.join(path);
            fs::create_dir_all(target.parent().unwrap_or(folder))?;
            let mut file = File::create(target)?;
            paths.insert(path.to_owned());
            // The runtime needs only the name of a Linux module, to explain why importing it fails.
            if kind != Kind::Half || !path.ends_with(".so") {
                // The sizes that an archive states may be lies.
                let written = io::copy(&mut entry.take(bytes_left + 1), &mut file)?;
                let left = bytes_left.checked_sub(written);
                bytes_left = left.with_context(|| format!("it unpacks to more than {} MiB", max_bytes >> 20))?;
            }
        }
        let [list, installer, metadata] = ["RECORD", "INSTALLER", "METADATA"].map(|it| format!("{}/{it}", self.info));
        paths.retain(|path| ![&list, &installer, &metadata].contains(&path));
        // If installing is cut short, RECORD says what to remove, and the lack of METADATA says that it must be.
        let paths: Vec<_> = [list.clone(), installer.clone()].into_iter().chain(paths).chain([metadata]).collect();
        fs::write(folder.join(installer), INSTALLER)?;
        fs::write(folder.join(list), record::format(&paths))?;
        Ok(paths)
    }
}

fn entry_path(raw: &[u8]) -> String {
    String::from_utf8_lossy(raw).into_owned()
}

/// Where a file goes. Scripts, headers and bytecode go nowhere.
fn destination(path: &str) -> Option<&str> {
    let path = match path.split_once('/') {
        Some((top, rest)) if top.ends_with(".data") => {
            rest.strip_prefix("purelib/").or(rest.strip_prefix("platlib/"))?
        }
        _ => path,
    };
    Some(path).filter(|path| !path.ends_with(".pyc") && path.split('/').next() != Some(REQUESTED))
}

/// A shared library that is bundled for the modules, and is not one itself.
fn is_linux_library(path: &str) -> bool {
    path.contains(".so.") || path.contains(".libs/") && path.ends_with(".so")
}

#[cfg(test)]
mod tests {
    use std::io::Write;

    use zip::ZipWriter;
    use zip::write::SimpleFileOptions;

    use super::*;

    /// Each file holds 100 bytes.
    fn open(files: &[&str], link: Option<&str>) -> Result<Wheel> {
        let file = tempfile::NamedTempFile::new()?;
        let mut writer = ZipWriter::new(file.as_file());
        for path in files.iter().chain(&["a-1.dist-info/METADATA"]) {
            writer.start_file(*path, SimpleFileOptions::default())?;
            writer.write_all(&[b'#'; 100])?;
        }
        if let Some(link) = link {
            writer.add_symlink(link, "..", SimpleFileOptions::default())?;
        }
        writer.finish()?;
        Wheel::open(file.path(), "a")
    }

    #[test]
    fn paths_that_leave_links_and_foreign_metadata_are_refused() {
        assert!(open(&["a/b.py"], None).is_ok());
        assert!(open(&[], Some("a/up")).is_err());
        for path in [
            "../a.py",
            "/a.py",
            "a/../../b.py",
            "a\\b.py",
            "a\nb.py",
            "a-1.data/purelib//a.py",
            "b-1.dist-info/METADATA",
            "a-1.data/purelib/b-1.dist-info/RECORD",
        ] {
            assert!(open(&[path], None).is_err(), "{path}");
        }
    }

    #[test]
    fn the_unpacked_size_is_bounded() {
        let folder = tempfile::tempdir().unwrap();
        let unpack =
            |max_bytes| open(&["a.py", "b.py"], None).unwrap().unpack_within(Kind::Pure, folder.path(), max_bytes);
        assert!(unpack(300).is_ok());
        assert!(unpack(299).unwrap_err().to_string().contains("unpacks to more than"));
    }

    #[test]
    fn a_half_keeps_its_python_and_the_names_of_its_modules() {
        let folder = tempfile::tempdir().unwrap();
        let files =
            ["a/_c.abi3.so", "a.libs/libz.so.1", "a/x.pyc", "a-1.data/scripts/a", "a-1.data/platlib/b.py", REQUESTED];
        let paths = open(&files, None).unwrap().unpack(Kind::Half, folder.path()).unwrap();
        assert_eq!(paths[2..], ["a/_c.abi3.so", "b.py", "a-1.dist-info/METADATA"]);
        let size = |path| fs::metadata(folder.path().join(path)).unwrap().len();
        assert_eq!((size("a/_c.abi3.so"), size("b.py")), (0, 100));
    }
}
