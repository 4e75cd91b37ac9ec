//! A step with all of its sources.

use std::collections::BTreeMap;
use std::path::PathBuf;

use serde::{Deserialize, Serialize};
use serde_json::Value;
use stepbox_policy::{ErrorKind, StepError, format_size};

use crate::content::Content;
use crate::{Language, Package, Signature, SourceMaps, decode};

/// Where JavaScript's packages lie in a bundle.
pub(crate) const NODE_MODULES: &str = "node_modules/";

/// The largest source file of a step or its workspace.
pub const MAX_SOURCE_BYTES: usize = 1 << 20;
/// The most that a step's sources and JavaScript packages may hold together.
const MAX_BUNDLE_BYTES: usize = 128 << 20;

/// The files of a step's own workspace.
pub trait Modules {
    /// The file at `path`, which is relative to the root and has no `.` or `..` in it.
    fn read(&self, path: &str) -> Result<Option<Vec<u8>>, StepError>;
}

/// Where a step's imports are looked for.
#[derive(Clone, Copy, Default)]
pub struct Surroundings<'a> {
    /// The other scripts of the workspace.
    pub modules: Option<&'a dyn Modules>,
    /// Folders of Python packages, or `node_modules` folders, or folders that hold one.
    pub package_dirs: &'a [PathBuf],
    /// A step that needs any native code gets all that is installed. Code that was not there to be installed
    /// for then finds its interpreter compiled, whichever packages it combines.
    pub shares_interpreter: bool,
}

/// A step's sources, and nothing compiled.
#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct Bundle {
    /// The language of the entry file.
    pub language: Language,
    /// The path of the step's own file.
    pub entry: String,
    /// The function to call, if it is not `main`.
    pub entrypoint: Option<String>,
    pub(crate) files: BTreeMap<String, Content>,
    /// For JavaScript, which file each specifier of each file leads to.
    #[serde(default)]
    pub(crate) imports: BTreeMap<String, BTreeMap<String, String>>,
    /// Its Python packages. In format 1 they are among the files.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub packages: Vec<Package>,
    /// By whose rules it runs.
    #[serde(default, skip_serializing_if = "Form::is_step")]
    pub(crate) form: Form,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub(crate) enum Form {
    /// By Windmill's: a module whose function is called. Format 1 has rewritten its snippets to this form.
    #[default]
    Step,
    /// As `python3` or `node` would run it.
    Snippet,
    /// What a session starts from. Its file only names the modules to have ready.
    Session,
}

impl Form {
    fn is_step(&self) -> bool {
        *self == Self::Step
    }
}

/// A script in the form that its interpreter loads.
pub struct Compiled {
    /// What the function takes.
    pub signature: Signature,
    /// Tells the runtime what to load and call.
    pub manifest: Value,
    /// The step and the modules of its workspace.
    pub own: Loadable,
    /// Its JavaScript packages.
    pub libraries: Loadable,
    /// Its Python packages.
    pub packages: Vec<Package>,
    /// The imports that lead into packages, and may be made before the step is known.
    pub preloads: Vec<String>,
    /// The way back from generated JavaScript to TypeScript.
    pub source_maps: SourceMaps,
}

/// One turn of a session, in the form that the runtime takes.
pub struct Cell {
    /// Tells the runtime what to run: JSON, or the bytecode of a simple turn in Python.
    pub instructions: Vec<u8>,
    /// What it imports, beyond Python's packages.
    pub modules: Vec<Loadable>,
    /// The way back to its source.
    pub source_maps: SourceMaps,
    /// It defines a `main` and does not mention it again.
    pub leaves_main_uncalled: bool,
}

/// What an interpreter is served.
#[derive(Default)]
pub struct Loadable {
    /// The files that the runtime reads.
    pub files: BTreeMap<String, Vec<u8>>,
    /// JavaScript modules by name.
    pub modules: BTreeMap<String, String>,
    /// The module that each referrer and specifier lead to.
    pub resolutions: BTreeMap<(String, String), String>,
}

/// A third-party package that a step or its workspace modules import.
pub struct Requirement {
    /// As its package manager would be asked for it.
    pub name: String,
    /// The name is taken from that of a module, which a package of another name may give.
    pub is_guessed: bool,
    /// The step may run without it.
    pub is_optional: bool,
    /// Always false for JavaScript, where a missing package fails to compile.
    pub is_installed: bool,
}

impl Bundle {
    /// A step that is one file with no imports of its own, named `step.py` or the like.
    pub fn single(language: Language, content: Vec<u8>) -> Self {
        Self::at(language, format!("step.{}", language.extension()), content)
    }

    /// The same under the name `entry`.
    pub fn at(language: Language, entry: String, content: Vec<u8>) -> Self {
        let files = [(entry.clone(), Content(content))].into();
        Self {
            language,
            entry,
            entrypoint: None,
            files,
            imports: BTreeMap::new(),
            packages: Vec::new(),
            form: Form::Step,
        }
    }

    /// A hash of everything in the bundle.
    pub fn content_hash(&self) -> blake3::Hash {
        let mut hasher = blake3::Hasher::new();
        let header = serde_json::json!([self.language, self.entry, self.entrypoint, self.imports]).to_string();
        let files = self.files.iter().flat_map(|(path, content)| [path.as_bytes(), &content.0]);
        for part in std::iter::once(header.as_bytes()).chain(files) {
            hasher.update(&(part.len() as u64).to_le_bytes()).update(part);
        }
        if !self.form.is_step() {
            hasher.update(&[self.form as u8]);
        }
        for package in &self.packages {
            hasher.update(package.content_hash().as_bytes());
        }
        hasher.finalize()
    }

    /// The step's own part, for a store that keeps each package once.
    #[must_use]
    pub fn without_packages(&self) -> Self {
        Self { packages: Vec::new(), ..self.clone() }
    }

    /// The bytes of the step's own file.
    pub fn entry_content(&self) -> &[u8] {
        self.files.get(&self.entry).map_or(&[], |content| &content.0)
    }

    pub(crate) fn function_name(&self) -> &str {
        self.entrypoint.as_deref().unwrap_or("main")
    }

    pub(crate) fn text(&self, path: &str) -> Result<String, StepError> {
        let invalid = |why: String| StepError::new(ErrorKind::Syntax, format!("{path}: {why}"));
        let content = &self.files.get(path).ok_or_else(|| invalid("the bundle does not hold this file".to_owned()))?.0;
        if content.len() > MAX_SOURCE_BYTES && !path.starts_with(NODE_MODULES) {
            return Err(invalid(format!(
                "a source file may be at most {}; pass data as arguments",
                format_size(MAX_SOURCE_BYTES as u64)
            )));
        }
        decode(content).map_err(invalid)
    }
}

/// Counts what is added to a bundle.
#[derive(Default)]
pub(crate) struct Allowance(usize);

impl Allowance {
    pub(crate) fn add(&mut self, bundle: &mut Bundle, path: String, content: Vec<u8>) -> Result<(), StepError> {
        self.check(&path, content.len() as u64)?;
        self.0 += path.len() + content.len();
        bundle.files.insert(path, Content(content));
        Ok(())
    }

    pub(crate) fn check(&self, path: &str, size: u64) -> Result<(), StepError> {
        if self.0 as u64 + size <= MAX_BUNDLE_BYTES as u64 {
            return Ok(());
        }
        let limit = format_size(MAX_BUNDLE_BYTES as u64);
        Err(StepError::new(
            ErrorKind::Unsupported,
            format!("with {path}, the step's imports come to more than {limit}"),
        ))
    }
}

/// `relative`, taken from the folder of the file `from`. `None` if it leaves the root.
pub(crate) fn beside(from: &str, relative: &str) -> Option<String> {
    let mut parts: Vec<_> = if relative.starts_with('/') { vec![""] } else { from.split('/').collect() };
    parts.pop();
    for part in relative.split('/') {
        match part {
            "" | "." => {}
            ".." => drop(parts.pop()?),
            name => parts.push(name),
        }
    }
    Some(parts.join("/"))
}
