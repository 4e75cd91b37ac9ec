//! A Windmill workspace: scripts, flows, variables and resources, by path.

mod catalog;
mod document;
mod packages;
mod sync_settings;
mod values;

use std::collections::HashMap;
use std::hash::{BuildHasher, RandomState};
use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex, OnceLock};

use stepbox_source::{Bundle, Modules, Surroundings};

pub use self::catalog::Catalog;
use self::catalog::{Folder, NoFiles};
pub(crate) use self::document::{Document, description, hidden_cause, inline_file};
pub use self::packages::Requirements;
use self::sync_settings::SyncSettings;
use crate::paths::{SCRIPT_IN_FOLDER, canonical, holds_variables, script_name, split_ending};
use crate::step::{Home, Location};
use crate::tasks::locked;
use crate::{ErrorKind, Fix, Language, Step, StepError};

/// How the id of a workspace starts that has neither a folder nor a name.
const UNNAMED: &str = "unnamed:";
const NAMED: &str = "name:";
const ROOT_MARKERS: [&str; 2] = ["stepbox.toml", "wmill.yaml"];

/// Something could not be read or understood. The text names the file and the cause.
#[derive(Clone, Debug, thiserror::Error)]
#[non_exhaustive]
pub enum LoadError {
    /// A file is missing, unreadable or malformed.
    #[error("{0}")]
    Unreadable(String),
    /// The step was read, but cannot be run.
    #[error("{}", .0.message)]
    Step(#[from] StepError),
}

impl From<LoadError> for StepError {
    fn from(error: LoadError) -> Self {
        match error {
            LoadError::Unreadable(message) => Self::new(ErrorKind::Exception, message).named("LoadError"),
            LoadError::Step(error) => error,
        }
    }
}

/// Scripts, flows, variables and resources, laid out as `wmill sync` leaves them.
///
/// It is cheap to clone. A script is read once, so [open it again](Self::reopened) to see edits.
#[derive(Clone)]
pub struct Workspace {
    catalog: Arc<dyn Catalog>,
    /// Its runs, state and cached results are stored under this.
    pub(crate) id: Arc<str>,
    root: Option<Arc<Path>>,
    package_dirs: Arc<[PathBuf]>,
    ignores_hashes: bool,
    /// The one of `wmill.yaml` whose variables and resources were asked for.
    windmill_workspace: Option<Arc<str>>,
    sync_settings: Arc<OnceLock<SyncSettings>>,
    scripts: Arc<Mutex<HashMap<String, Step>>>,
}

impl Workspace {
    /// The workspace whose root is the folder `root`. Nothing outside it is read through it.
    pub fn open(root: impl AsRef<Path>) -> Result<Self, LoadError> {
        let unreadable = |error| LoadError::Unreadable(format!("cannot open {}: {error}", root.as_ref().display()));
        let root = root.as_ref().canonicalize().map_err(unreadable)?;
        Ok(Self {
            id: root.to_string_lossy().into(),
            root: Some(root.as_path().into()),
            ..Self::new(Folder::open(&root).map_err(unreadable)?)
        })
    }

    /// A workspace whose files come from elsewhere, such as a database.
    ///
    /// It shares no state with any other, so give it a [name](Self::named) if that is to outlive this value.
    pub fn new(catalog: impl Catalog + 'static) -> Self {
        Self {
            catalog: Arc::new(catalog),
            id: format!(
                "{UNNAMED}{:x}{:x}",
                RandomState::new().hash_one(std::process::id()),
                RandomState::new().hash_one(crate::time::now_us())
            )
            .into(),
            root: None,
            package_dirs: Arc::new([]),
            ignores_hashes: false,
            windmill_workspace: None,
            sync_settings: Arc::default(),
            scripts: Arc::default(),
        }
    }

    /// A workspace with no files, which can still have [packages](Self::with_packages).
    pub fn empty() -> Self {
        Self::new(NoFiles)
    }

    /// The same workspace, whose runs, state and cached results belong to `name` in any process,
    /// and not to its folder or to this value.
    #[must_use]
    pub fn named(self, name: &str) -> Self {
        Self { id: format!("{NAMED}{name}").into(), scripts: Arc::default(), ..self }
    }

    pub(crate) fn is_named(id: &str) -> bool {
        id.starts_with(NAMED)
    }

    /// Whether the workspace with this id can be told from others after its value is gone.
    pub(crate) fn is_lasting(id: &str) -> bool {
        !id.starts_with(UNNAMED)
    }

    /// The workspace that holds `path`: the nearest folder above it with a `stepbox.toml` or a
    /// `wmill.yaml`, or else the parent of an `f` or `u` folder that holds synced items or lies beside `path`.
    pub fn find(path: impl AsRef<Path>) -> Result<Option<Self>, LoadError> {
        let Ok(path) = path.as_ref().canonicalize() else { return Ok(None) };
        let marked = path.ancestors().find(|folder| ROOT_MARKERS.iter().any(|marker| folder.join(marker).is_file()));
        let is_item = path.ancestors().any(|part| {
            part.to_str().is_some_and(|part| [".flow", "__flow", "__mod"].iter().any(|ending| part.ends_with(ending)))
        }) || path
            .to_str()
            .and_then(split_ending)
            .is_some_and(|(stem, _)| Path::new(&format!("{stem}.script.yaml")).is_file());
        let top_folder =
            || path.ancestors().skip(2).find(|folder| is_item && (folder.ends_with("f") || folder.ends_with("u")));
        let holds_items = |folder: &&Path| folder.join("f").is_dir() || folder.join("u").is_dir();
        let beside_items = || path.ancestors().take(2).find(holds_items);
        marked.or_else(|| top_folder()?.parent()).or_else(beside_items).map(Self::open).transpose()
    }

    /// Also looks for packages in `folders`: folders of Python packages, or `node_modules` folders.
    #[must_use]
    pub fn with_packages(self, folders: impl IntoIterator<Item = PathBuf>) -> Self {
        Self {
            package_dirs: folders.into_iter().chain(self.package_dirs.iter().cloned()).collect(),
            scripts: Arc::default(),
            ..self
        }
    }

    /// Uses the script at its path where a flow pins a hash that the catalog does not know.
    #[must_use]
    pub fn ignoring_hashes(self) -> Self {
        Self { ignores_hashes: true, ..self }
    }

    /// The same workspace, read afresh, so that edits show.
    pub fn reopened(&self) -> Result<Self, LoadError> {
        let catalog =
            self.root().map_or_else(|| Ok(self.catalog.clone()), |root| Self::open(root).map(|fresh| fresh.catalog))?;
        Ok(Self { catalog, scripts: Arc::default(), sync_settings: Arc::default(), ..self.clone() })
    }

    /// The root folder, if the workspace is on disk.
    pub fn root(&self) -> Option<&Path> {
        self.root.as_deref()
    }

    /// The script at a workspace path, such as `f/crm/quote`, or at a file's path from the root.
    pub fn script(&self, path: &str) -> Result<Step, LoadError> {
        if let Some(step) = locked(&self.scripts).get(path) {
            return Ok(step.clone());
        }
        let (file, content) = self.script_file(path)?;
        let stem = split_ending(&file).map_or(path, |(stem, _)| stem);
        let mut step =
            self.bundle(Language::of_file(&file)?, &file, content, stem, self.script_lock(stem)?.as_deref())?;
        step.home = Some(Arc::new(self.home_of(file)));
        Ok(locked(&self.scripts).entry(path.to_owned()).or_insert(step).clone())
    }

    /// A step that can import the workspace's scripts and packages, as if it were the file `file`,
    /// but is not one of the workspace's own: it reads no variable unless that is granted.
    pub fn outside_step(&self, language: Language, file: &str, source: impl Into<Vec<u8>>) -> Result<Step, LoadError> {
        self.gather(language, file, source.into(), None, true)
    }

    /// The path of every file, without hidden ones and installed packages.
    pub fn files(&self) -> Result<Vec<String>, LoadError> {
        self.catalog.files().map_err(|error| LoadError::Unreadable(format!("cannot list the workspace: {error}")))
    }

    pub(crate) fn location(&self) -> Option<Location> {
        let packages = self.package_dirs.iter().filter_map(|folder| std::path::absolute(folder).ok()).collect();
        let windmill_workspace = self.windmill_workspace().map(str::to_owned);
        Some(Location {
            root: self.root()?.to_owned(),
            packages,
            ignores_hashes: self.ignores_hashes,
            windmill_workspace,
        })
    }

    pub(crate) fn at(location: &Location) -> Result<Self, LoadError> {
        let workspace = Self::open(&location.root)?.with_packages(location.packages.iter().cloned());
        Ok(Self {
            ignores_hashes: location.ignores_hashes,
            ..workspace.specific_to(location.windmill_workspace.as_deref())
        })
    }

    pub(crate) fn home_of(&self, file: String) -> Home {
        Home { workspace_id: self.id.clone(), location: self.location(), file }
    }

    /// The canonical name of the script that `path` and `hash` lead to, also if there is none.
    pub(crate) fn script_name(&self, path: &str, hash: Option<&str>) -> String {
        let pinned = hash.and_then(|hash| self.catalog.script_with_hash(hash));
        let path = pinned.as_deref().unwrap_or(path);
        if let Some(step) = locked(&self.scripts).get(path) {
            return step.name().to_owned();
        }
        let file = self.script_file(path).ok().map(|(file, _)| file);
        file.as_deref().and_then(split_ending).map_or_else(|| canonical(path), |(stem, _)| script_name(stem)).to_owned()
    }

    pub(crate) fn script_file(&self, path: &str) -> Result<(String, Vec<u8>), LoadError> {
        if path.starts_with("hub/") {
            let message = format!(
                "{path} is a script of Windmill's hub, which is not on disk; copy it into the workspace, or mock the step"
            );
            return Err(StepError::new(ErrorKind::Unsupported, message).into());
        }
        let endings = Language::file_endings().map(|(ending, _)| ending);
        let files = endings.flat_map(|ending| [format!("{path}{ending}"), format!("{path}{SCRIPT_IN_FOLDER}{ending}")]);
        for file in split_ending(path).map(|_| path.to_owned()).into_iter().chain(files) {
            if let Some(content) = self.read(&file)? {
                return Ok((file, content));
            }
        }
        Err(LoadError::Unreadable(format!("the workspace has no script {path}")))
    }

    /// The script that a flow or a step names by its path, its hash or both.
    pub(crate) fn referenced_script(&self, path: &str, hash: Option<&str>) -> Result<Step, LoadError> {
        let Some(hash) = hash.filter(|hash| !hash.is_empty()) else { return self.script(path) };
        let metadata = || self.script_metadata(&self.script_name(path, None));
        let recorded = || Ok::<_, LoadError>(metadata()?.is_some_and(|script| script.value["hash"] == hash));
        match self.catalog.script_with_hash(hash) {
            Some(file) => self.script(&file),
            None if !path.is_empty() && (self.ignores_hashes || recorded()?) => self.script(path),
            None if path.is_empty() => Err(LoadError::Unreadable(format!(
                "no script on disk is known to have the hash {hash}; run it by its path"
            ))),
            None => {
                let cause = format!("{path} is pinned to the hash {hash}, which cannot be matched on disk");
                Err(StepError::from(LoadError::Unreadable(cause)).with_fix(Fix::IgnoreHashes).into())
            }
        }
    }

    pub(crate) fn bundle(
        &self,
        language: Language,
        file: &str,
        content: Vec<u8>,
        path: &str,
        lock: Option<&str>,
    ) -> Result<Step, LoadError> {
        Ok(self.gather(language, file, content, lock, false)?.owned_at(path))
    }

    fn gather(
        &self,
        language: Language,
        file: &str,
        content: Vec<u8>,
        lock: Option<&str>,
        shares_interpreter: bool,
    ) -> Result<Step, LoadError> {
        let package_dirs = self.package_dirs_for(language, lock);
        let surroundings = Surroundings { modules: Some(self), package_dirs: &package_dirs, shares_interpreter };
        let mut step = Step::of(Bundle::gather(language, file, content, surroundings)?, None);
        step.package_dirs = package_dirs.into();
        Ok(step)
    }

    /// Has `look` find what code from outside the workspace can import. With no workspace, that is nothing.
    pub(crate) fn around<T>(
        workspace: Option<&Self>,
        language: Language,
        look: impl FnOnce(Surroundings<'_>) -> T,
    ) -> T {
        let package_dirs = workspace.map(|workspace| workspace.package_dirs_for(language, None)).unwrap_or_default();
        let modules = workspace.map(|workspace| workspace as &dyn Modules);
        look(Surroundings { modules, package_dirs: &package_dirs, shares_interpreter: true })
    }

    pub(crate) fn read(&self, file: &str) -> Result<Option<Vec<u8>>, LoadError> {
        if file.split('/').any(|part| matches!(part, "" | "." | "..")) {
            return Ok(None);
        }
        self.catalog.read(file).map_err(|error| LoadError::Unreadable(format!("cannot read {file}: {error}")))
    }

    /// The file that an `!inline` names. Those that hold variables would be a way around their grants.
    pub(crate) fn read_inline(&self, file: &str) -> Result<Option<Vec<u8>>, LoadError> {
        if holds_variables(file) {
            return Err(LoadError::Unreadable(format!(
                "{file} holds variables, so it cannot be inlined; use $var:PATH"
            )));
        }
        self.read(file)
    }

    pub(crate) fn read_text(&self, file: &str) -> Result<Option<String>, LoadError> {
        let decode = |bytes: Vec<u8>| {
            stepbox_source::decode(&bytes).map_err(|why| LoadError::Unreadable(format!("{file}: {why}")))
        };
        self.read(file)?.map(decode).transpose()
    }

    /// The YAML or JSON file `stem` with one of their endings.
    pub(crate) fn document(&self, stem: &str) -> Result<Option<Document>, LoadError> {
        for file in ["yaml", "yml", "json"].map(|ending| format!("{stem}.{ending}")) {
            if let Some(text) = self.read_text(&file)? {
                return Document::parse(&file, &text).map(Some);
            }
        }
        Ok(None)
    }

    /// The `.script.yaml` of the script at `path`, which is `script.yaml` if the script has a folder.
    pub(crate) fn script_metadata(&self, path: &str) -> Result<Option<Document>, LoadError> {
        let path = script_name(path);
        let beside = self.document(&format!("{path}.script"))?;
        beside.map_or_else(|| self.document(&format!("{path}{SCRIPT_IN_FOLDER}")), |document| Ok(Some(document)))
    }

    /// A `wmill.yaml` that cannot be read says nothing.
    fn sync_settings(&self) -> &SyncSettings {
        self.sync_settings.get_or_init(|| {
            let document = self.document("wmill").ok().flatten();
            SyncSettings(document.map(|document| document.value).unwrap_or_default())
        })
    }

    /// Whether it has a `wmill.yaml`.
    pub(crate) fn is_synced(&self) -> bool {
        self.sync_settings().exists()
    }

    /// Whether `wmill.yaml` keeps `file` from Windmill.
    pub(crate) fn excludes(&self, file: &str) -> bool {
        self.sync_settings().excludes(file)
    }
}

#[doc(hidden)] // The trait is an internal crate's.
impl Modules for Workspace {
    fn read(&self, path: &str) -> Result<Option<Vec<u8>>, StepError> {
        Ok(Self::read(self, path)?)
    }
}
