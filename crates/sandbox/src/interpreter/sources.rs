//! The code and read-only files that a script's sandbox is served.

use std::collections::{BTreeMap, HashMap};
use std::sync::Arc;

use bytes::Bytes;
use stepbox_guests::Pack;

use crate::fs::{self, PackedVolume, Volume};

/// Names a module of our JavaScript runtime.
const RUNTIME_SCHEME: &str = "stepbox:";
/// Lets the runtime import a module of the step by its name.
const STEP_SCHEME: &str = "step:";
/// A module that imports this is linked when the step is prepared, and evaluated when it runs.
const GATE_IMPORT: &str = "\n;import \"stepbox:core/gate.js\";";

/// The languages that have an interpreter.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Language {
    /// QuickJS.
    JavaScript,
    /// CPython.
    Python,
}

impl Language {
    pub(super) fn guest(self) -> &'static stepbox_guests::Interpreter {
        match self {
            Self::JavaScript => &stepbox_guests::JAVASCRIPT,
            Self::Python => &stepbox_guests::PYTHON,
        }
    }
}

/// A script in the form that its interpreter loads.
pub struct Program {
    pub(super) language: Language,
    pub(super) manifest: Box<serde_json::value::RawValue>,
    pub(super) packages: Vec<String>,
    files: Bytes,
    modules: HashMap<String, Bytes>,
    resolutions: HashMap<String, String>,
    pub(super) hash: blake3::Hash,
}

impl Program {
    /// - `manifest` tells the runtime what to call, and with which parameters.
    /// - `packages` are the imports to load ahead of the run, if they allow it.
    /// - `files` appear under `/step`.
    /// - `modules` holds JavaScript by module name, and `resolutions` the module that each
    ///   referrer and specifier lead to.
    pub fn new(
        language: Language,
        manifest: Box<serde_json::value::RawValue>,
        packages: Vec<String>,
        files: &BTreeMap<String, impl AsRef<[u8]>>,
        modules: BTreeMap<String, String>,
        resolutions: BTreeMap<(String, String), String>,
    ) -> Self {
        let files = Bytes::from(Pack::write(files));
        let resolutions: BTreeMap<_, _> = resolutions
            .into_iter()
            .map(|((referrer, specifier), name)| (format!("{referrer}\0{specifier}"), name))
            .collect();
        let mut hasher = blake3::Hasher::new();
        for part in [
            manifest.get().as_bytes(),
            packages.join("\0").as_bytes(),
            &files,
            &Pack::write(&modules),
            &Pack::write(&resolutions),
        ] {
            hasher.update(&part.len().to_le_bytes()).update(part);
        }
        let modules = modules.into_iter().map(|(name, code)| (name, code.into())).collect();
        Self {
            language,
            manifest,
            packages,
            files,
            modules,
            resolutions: resolutions.into_iter().collect(),
            hash: hasher.finalize(),
        }
    }
}

#[derive(Clone)]
pub(super) struct Sources {
    pub(super) language: Language,
    pub(super) runtime: &'static [u8],
    /// Python's standard library, compiled.
    pub(super) bytecode: Bytes,
    pub(super) program: Option<Arc<Program>>,
}

impl Sources {
    /// Whether `path` lies where every run of a step sees the same files.
    pub(super) fn holds(path: &[u8]) -> bool {
        let inside = |path: String| path.split('/').nth(1).is_some_and(|top| matches!(top, "usr" | "step"));
        str::from_utf8(path).ok().and_then(|path| fs::resolve(fs::WORKING_DIRECTORY, path).ok()).is_some_and(inside)
    }

    pub(super) fn volumes(&self) -> Vec<(String, Box<dyn Volume>)> {
        let fixed = |bytes: Bytes| PackedVolume(Box::new(move || bytes.clone()));
        let mut volumes = Vec::new();
        if self.language == Language::Python {
            volumes.push(("/usr/lib/python3.14", fixed(Bytes::from_static(self.language.guest().library))));
            volumes.push(("/usr/lib/stepbox", fixed(Bytes::from_static(self.runtime))));
            volumes.push(("/usr/share/zoneinfo", PackedVolume(Box::new(fs::time_zones))));
        }
        volumes.extend(self.program.as_ref().map(|program| ("/step", fixed(program.files.clone()))));
        volumes.into_iter().map(|(root, volume)| (root.to_owned(), Box::new(volume) as _)).collect()
    }

    /// What cannot be resolved gets the explanation as its name, which the loader then throws.
    pub(super) fn resolve(&self, referrer_and_specifier: &str) -> String {
        if let Some(name) = self.program.as_ref().and_then(|program| program.resolutions.get(referrer_and_specifier)) {
            return name.clone();
        }
        let (referrer, specifier) = referrer_and_specifier.split_once('\0').unwrap_or_default();
        if let Some(name) = specifier.strip_prefix(STEP_SCHEME) {
            return name.to_owned();
        }
        match referrer.strip_prefix(RUNTIME_SCHEME).and_then(|path| fs::resolve(&format!("{path}/.."), specifier).ok())
        {
            _ if specifier.starts_with(RUNTIME_SCHEME) => specifier.to_owned(),
            Some(path) => format!("{RUNTIME_SCHEME}{}", &path[1..]),
            None => format!(
                "cannot import '{specifier}': only modules that the source names in a string literal are bundled"
            ),
        }
    }

    pub(super) fn module(&self, name: &str, deferred: bool) -> Option<Bytes> {
        if self.language == Language::Python {
            return Pack::new(&self.bytecode).get(name).map(|code| self.bytecode.slice_ref(code));
        }
        if let Some(path) = name.strip_prefix(RUNTIME_SCHEME) {
            return Pack::new(self.runtime).get(path).map(Bytes::from_static);
        }
        let code = self.program.as_ref()?.modules.get(name)?;
        Some(if deferred { [code, GATE_IMPORT.as_bytes()].concat().into() } else { code.clone() })
    }
}
