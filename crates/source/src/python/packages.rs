//! Copies Python packages, and those that they need, into a bundle.

use std::collections::BTreeSet;
use std::path::PathBuf;

use cap_std::fs::Dir;
use stepbox_guests::{PYTHON, Pack};
use stepbox_policy::{ErrorKind, StepError};

use crate::Bundle;
use crate::bundle::Allowance;

/// Where packages lie in a bundle.
pub(super) const PACKAGES: &str = "site-packages/";

/// Standard modules that are not source files of the library.
const BUILT_IN: &str = "array atexit binascii builtins cmath curses ensurepip errno faulthandler fcntl gc grp itertools \
    marshal math mmap msvcrt nt posix pwd pyexpat readline resource select sys syslog termios time tkinter turtle \
    unicodedata venv winreg zlib";

/// Where a module's name differs from the name to install.
const DISTRIBUTIONS: &[(&str, &str)] = &[
    ("attr", "attrs"),
    ("bs4", "beautifulsoup4"),
    ("dateutil", "python-dateutil"),
    ("docx", "python-docx"),
    ("dotenv", "python-dotenv"),
    ("github", "PyGithub"),
    ("googleapiclient", "google-api-python-client"),
    ("jwt", "PyJWT"),
    ("slugify", "python-slugify"),
    ("telegram", "python-telegram-bot"),
    ("yaml", "PyYAML"),
];

/// Whether the top-level module `name` comes with the interpreter or with our runtime.
pub(super) fn is_provided(name: &str) -> bool {
    let files = [format!("{name}.py"), format!("{name}/__init__.py")];
    let (library, runtime) = (Pack::new(PYTHON.library), Pack::new(PYTHON.runtime));
    BUILT_IN.split(' ').any(|known| known == name)
        || files.iter().any(|file| library.get(file).or_else(|| runtime.get(&format!("modules/{file}"))).is_some())
}

pub(super) fn distribution_for(module: &str) -> &str {
    DISTRIBUTIONS.iter().find(|(known, _)| *known == module).map_or(module, |(_, distribution)| distribution)
}

pub(super) struct PackageFolders(Vec<Folder>);

struct Folder {
    dir: Dir,
    distributions: Vec<Distribution>,
}

struct Distribution {
    name: String,
    metadata_path: String,
    top_levels: BTreeSet<String>,
    requires: Vec<String>,
}

fn normalized(name: &str) -> String {
    let end =
        name.find(|character: char| !character.is_alphanumeric() && !"-_.".contains(character)).unwrap_or(name.len());
    name[..end].to_lowercase().replace(['-', '.'], "_")
}

impl Distribution {
    fn read(dir: &Dir, folder: &str) -> Option<Self> {
        let name = normalized(folder.strip_suffix(".dist-info")?.split('-').next()?);
        let metadata_path = format!("{folder}/METADATA");
        let metadata = dir.read_to_string(&metadata_path).ok()?;
        let requirements = metadata.lines().filter_map(|line| line.strip_prefix("Requires-Dist: "));
        let requires = requirements.filter(|line| !line.contains("extra ==")).map(normalized).collect();
        let record = dir.read_to_string(format!("{folder}/RECORD")).unwrap_or_default();
        let sources = record.lines().filter_map(|line| line.split(',').next()?.strip_suffix(".py"));
        let top_levels = sources.filter_map(|path| path.split('/').next()).map(str::to_owned).collect();
        Some(Self { name, metadata_path, top_levels, requires })
    }
}

impl PackageFolders {
    pub(super) fn open(paths: &[PathBuf]) -> Self {
        let open = |path: &PathBuf| {
            let dir = Dir::open_ambient_dir(path, cap_std::ambient_authority()).ok()?;
            let names = dir.entries().ok()?.flatten().filter_map(|entry| entry.file_name().into_string().ok());
            Some(Folder { distributions: names.filter_map(|name| Distribution::read(&dir, &name)).collect(), dir })
        };
        Self(paths.iter().filter_map(open).collect())
    }

    /// Needs are read from both metadata and import lines: a folder may have no metadata, and a
    /// package may import by a computed name.
    pub(super) fn add_closure<'a>(
        &self,
        wanted: impl Iterator<Item = &'a str>,
        bundle: &mut Bundle,
        allowance: &mut Allowance,
    ) -> Result<(), StepError> {
        let (mut queue, mut seen): (Vec<_>, _) = (wanted.map(str::to_owned).collect(), BTreeSet::new());
        while let Some(name) = queue.pop().filter(|_| !self.0.is_empty()) {
            if !name.starts_with(|first: char| first.is_alphabetic() || first == '_')
                || is_provided(&name)
                || !seen.insert(name.clone())
            {
                continue;
            }
            let file = format!("{name}.py");
            let Some(folder) = self.0.iter().find(|folder| folder.dir.is_dir(&name) || folder.dir.is_file(&file))
            else {
                continue;
            };
            let mut copier = Copier { dir: &folder.dir, bundle, allowance, imports: &mut queue };
            copier.copy(if folder.dir.is_dir(&name) { &name } else { &file })?;
            for distribution in
                folder.distributions.iter().filter(|distribution| distribution.top_levels.contains(&name))
            {
                copier.copy(&distribution.metadata_path)?;
                let needed = folder.distributions.iter().filter(|other| distribution.requires.contains(&other.name));
                copier.imports.extend(needed.flat_map(|other| other.top_levels.iter().cloned()));
            }
        }
        Ok(())
    }
}

struct Copier<'a> {
    dir: &'a Dir,
    bundle: &'a mut Bundle,
    allowance: &'a mut Allowance,
    imports: &'a mut Vec<String>,
}

impl Copier<'_> {
    fn copy(&mut self, path: &str) -> Result<(), StepError> {
        let unreadable =
            |error| StepError::new(ErrorKind::Host, format!("cannot read the package file {path}: {error}"));
        let metadata = self.dir.symlink_metadata(path).map_err(unreadable)?;
        if metadata.is_dir() && !path.ends_with("/__pycache__") {
            let entries = self.dir.read_dir(path).map_err(unreadable)?.flatten();
            let mut names = entries.filter_map(|entry| entry.file_name().into_string().ok());
            return names.try_for_each(|name| self.copy(&format!("{path}/{name}")));
        }
        if !metadata.is_file() || path.ends_with(".pyi") {
            return Ok(());
        }
        // Native code cannot be loaded, but its name lets the runtime say that it is the cause.
        let content = if path.ends_with(".so") || path.ends_with(".pyd") {
            Vec::new()
        } else {
            self.allowance.check(path, metadata.len())?;
            self.dir.read(path).map_err(unreadable)?
        };
        if path.ends_with(".py") {
            let text = String::from_utf8_lossy(&content);
            let imported = text
                .lines()
                .map(str::trim_start)
                .filter_map(|line| line.strip_prefix("import ").or_else(|| line.strip_prefix("from ")));
            self.imports.extend(imported.filter_map(|rest| rest.split([' ', '.', ',', '/']).next()).map(str::to_owned));
        }
        self.allowance.add(self.bundle, format!("{PACKAGES}{path}"), content)
    }
}
