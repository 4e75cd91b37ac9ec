//! A folder of installed Python packages.
//!
//! Installers replace whole entries of such a folder, which changes its time. So what they installed is read
//! once for each state of the folder. Anything else in it is the user's own, and is read every time.

use std::collections::{BTreeMap, BTreeSet, HashMap, VecDeque};
use std::io::{self, Read};
use std::os::unix::fs::MetadataExt;
use std::path::Path;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::time::Duration;

use cap_std::fs::Dir;
use stepbox_policy::{ErrorKind, StepError, format_size};

use super::names::normalized;
use crate::package::{Package, is_compiled, is_native_module};

/// The most that a step's Python packages may hold together.
pub(super) const MAX_PACKAGE_BYTES: u64 = 512 << 20;
const REMEMBERED_SITES: usize = 8;
/// A folder's time is coarse, so a second change this soon after one may not show.
const SETTLING_TIME: Duration = Duration::from_millis(50);
const NODE_MODULES: &str = "node_modules";
const METADATA_ENDING: &str = ".dist-info";
/// The rest of a distribution's metadata depends on how it was installed.
const METADATA_FILES: [&str; 2] = ["METADATA", "entry_points.txt"];
/// Extras that serve a package's own makers.
const DEVELOPERS_EXTRAS: [&str; 9] = ["all", "bench", "check", "cover", "dev", "doc", "lint", "test", "typ"];

pub(super) struct Site {
    dir: Dir,
    /// The entries that give each top-level module.
    modules: HashMap<String, Vec<String>>,
    pub(super) distributions: Vec<Distribution>,
    read: Mutex<HashMap<String, Package>>,
}

pub(super) struct Distribution {
    pub(super) name: String,
    /// Its entries of the folder, with its metadata.
    pub(super) entries: BTreeSet<String>,
    pub(super) requires: Vec<String>,
    /// What it makes use of if that is installed.
    pub(super) extras: Vec<String>,
    pub(super) is_native: bool,
}

pub(super) fn too_large(path: &str) -> StepError {
    let limit = format_size(MAX_PACKAGE_BYTES);
    StepError::new(ErrorKind::Unsupported, format!("with {path}, the step's imports come to more than {limit}"))
}

fn locked<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}

/// The module that an entry of the folder gives.
fn module_of(dir: &Dir, entry: &str) -> Option<String> {
    let (stem, is_file) = entry.split_once('.').map_or((entry, false), |(stem, _)| (stem, true));
    let is_module = if is_file { entry.ends_with(".py") || is_compiled(entry) } else { dir.is_dir(entry) };
    (is_module && !["__pycache__", NODE_MODULES].contains(&stem)).then(|| stem.to_owned())
}

impl Distribution {
    fn read(dir: &Dir, folder: &str, present: &BTreeSet<String>) -> Option<Self> {
        let name = normalized(folder.strip_suffix(METADATA_ENDING)?.split('-').next()?);
        let text = |file| Some(String::from_utf8_lossy(&dir.read(format!("{folder}/{file}")).ok()?).into_owned());
        let (metadata, record) = (text("METADATA")?, text("RECORD").unwrap_or_default());
        let (mut requires, mut extras) = (Vec::new(), Vec::new());
        for requirement in metadata.lines().filter_map(|line| line.strip_prefix("Requires-Dist:")) {
            match requirement.split_once("extra ==").map(|(_, extra)| extra.trim_start_matches([' ', '"', '\''])) {
                None => requires.push(normalized(requirement)),
                Some(extra) if DEVELOPERS_EXTRAS.iter().any(|start| extra.starts_with(start)) => {}
                Some(_) => extras.push(normalized(requirement)),
            }
        }
        let paths = record.lines().filter_map(|line| line.trim_start_matches('"').split([',', '"']).next());
        let entries = paths.filter_map(|path| path.split('/').next()).chain([folder]);
        let entries = entries.filter(|entry| present.contains(*entry) && !matches!(*entry, "__pycache__" | "bin"));
        let is_native = record.contains("-emscripten.so") || text("WHEEL").is_some_and(|tags| tags.contains("_wasm32"));
        Some(Self { name, entries: entries.map(str::to_owned).collect(), requires, extras, is_native })
    }
}

impl Site {
    pub(super) fn open(path: &Path) -> Option<Arc<Self>> {
        static SITES: Mutex<VecDeque<([i64; 4], Arc<Site>)>> = Mutex::new(VecDeque::new());
        // One list of folders serves both languages.
        let metadata = path.metadata().ok().filter(|_| !path.ends_with(NODE_MODULES))?;
        let state = [metadata.dev() as i64, metadata.ino() as i64, metadata.ctime(), metadata.ctime_nsec()];
        if let Some((_, site)) = locked(&SITES).iter().find(|(known, _)| *known == state) {
            return Some(site.clone());
        }
        let is_settled = metadata.modified().ok()?.elapsed().is_ok_and(|age| age > SETTLING_TIME);
        let site = Arc::new(Self::read(path).ok()?);
        if is_settled && !site.distributions.is_empty() {
            let mut sites = locked(&SITES);
            sites.retain(|(known, _)| known[..2] != state[..2]);
            sites.truncate(REMEMBERED_SITES - 1);
            sites.push_front((state, site.clone()));
        }
        Some(site)
    }

    fn read(path: &Path) -> io::Result<Self> {
        let dir = Dir::open_ambient_dir(path, cap_std::ambient_authority())?;
        let present: BTreeSet<_> = dir.entries()?.flatten().flat_map(|entry| entry.file_name().into_string()).collect();
        let mut modules = HashMap::<_, Vec<_>>::new();
        for entry in &present {
            if let Some(module) = module_of(&dir, entry) {
                modules.entry(module).or_default().push(entry.clone());
            }
        }
        let distributions = present.iter().filter_map(|entry| Distribution::read(&dir, entry, &present)).collect();
        Ok(Self { dir, modules, distributions, read: Mutex::default() })
    }

    pub(super) fn module_names(&self) -> impl Iterator<Item = &String> {
        self.modules.keys()
    }

    /// The entries that give the top-level module `name`.
    pub(super) fn entries_of(&self, name: &str) -> Option<&[String]> {
        self.modules.get(name).map(Vec::as_slice)
    }

    pub(super) fn owners<'a>(&'a self, entry: &'a str) -> impl Iterator<Item = &'a Distribution> {
        self.distributions.iter().filter(move |distribution| distribution.entries.contains(entry))
    }

    pub(super) fn package(&self, entry: &str) -> Result<Package, StepError> {
        if let Some(package) = locked(&self.read).get(entry) {
            return Ok(package.clone());
        }
        let mut reader = Reader { dir: &self.dir, files: BTreeMap::new(), bytes: 0 };
        if entry.ends_with(METADATA_ENDING) {
            let paths = METADATA_FILES.map(|file| format!("{entry}/{file}"));
            paths.iter().filter(|path| self.dir.is_file(path)).try_for_each(|path| reader.read(path))?;
        } else {
            reader.read(entry)?;
        }
        let package = Package::new(&reader.files);
        if self.owners(entry).next().is_some() {
            locked(&self.read).insert(entry.to_owned(), package.clone());
        }
        Ok(package)
    }
}

struct Reader<'a> {
    dir: &'a Dir,
    files: BTreeMap<String, Vec<u8>>,
    bytes: u64,
}

impl Reader<'_> {
    fn read(&mut self, path: &str) -> Result<(), StepError> {
        let unreadable =
            |error| StepError::new(ErrorKind::Host, format!("cannot read the package file {path}: {error}"));
        let metadata = self.dir.symlink_metadata(path).map_err(unreadable)?;
        if metadata.is_dir() && !path.ends_with("/__pycache__") {
            let entries = self.dir.read_dir(path).map_err(unreadable)?.flatten();
            let mut names = entries.filter_map(|entry| entry.file_name().into_string().ok());
            return names.try_for_each(|name| self.read(&format!("{path}/{name}")));
        }
        if !metadata.is_file() || path.ends_with(".pyi") {
            return Ok(());
        }
        // Code for another platform cannot be loaded, but its name lets the runtime say that it is the cause.
        let is_foreign = is_compiled(path) && !is_native_module(path, &self.start_of(path).map_err(unreadable)?);
        self.bytes += path.len() as u64 + if is_foreign { 0 } else { metadata.len() };
        if self.bytes > MAX_PACKAGE_BYTES {
            return Err(too_large(path));
        }
        let content = if is_foreign { Vec::new() } else { self.dir.read(path).map_err(unreadable)? };
        self.files.insert(path.to_owned(), content);
        Ok(())
    }

    fn start_of(&self, path: &str) -> io::Result<Vec<u8>> {
        let mut start = Vec::new();
        self.dir.open(path)?.take(8).read_to_end(&mut start)?;
        Ok(start)
    }
}
