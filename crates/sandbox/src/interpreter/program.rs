//! A script and its libraries, in the form that an interpreter loads.

use std::collections::{BTreeMap, HashMap};
use std::sync::Arc;

use bytes::Bytes;
use serde_json::value::RawValue;
use stepbox_guests::Pack;

use crate::PureHost;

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

    pub(super) fn bytecode(self) -> stepbox_compiler::Language {
        match self {
            Self::JavaScript => stepbox_compiler::Language::JavaScript,
            Self::Python => stepbox_compiler::Language::Python,
        }
    }
}

fn hash_of<'a>(parts: impl IntoIterator<Item = &'a [u8]>) -> blake3::Hash {
    let mut hasher = blake3::Hasher::new();
    for part in parts {
        hasher.update(&part.len().to_le_bytes()).update(part);
    }
    hasher.finalize()
}

/// Files and JavaScript modules.
pub struct Modules {
    pub(super) files: Bytes,
    pub(super) code: HashMap<String, Bytes>,
    pub(super) resolutions: HashMap<String, String>,
    pub(super) hash: blake3::Hash,
    pub(super) size: usize,
}

impl Modules {
    /// `files` appear under `/step`. `code` holds JavaScript by module name, and `resolutions` the module
    /// that each referrer and specifier lead to.
    pub fn new(
        files: &BTreeMap<String, Vec<u8>>,
        code: BTreeMap<String, String>,
        resolutions: BTreeMap<(String, String), String>,
    ) -> Self {
        let files = Bytes::from(Pack::write(files));
        let joined = |((referrer, specifier), name)| (format!("{referrer}\0{specifier}"), name);
        let resolutions: BTreeMap<_, _> = resolutions.into_iter().map(joined).collect();
        let parts = [&*files, &Pack::write(&code), &Pack::write(&resolutions)];
        Self {
            hash: hash_of(parts),
            size: parts.iter().map(|part| part.len()).sum(),
            files,
            code: code.into_iter().map(|(name, code)| (name, code.into())).collect(),
            resolutions: resolutions.into_iter().collect(),
        }
    }
}

/// One entry of a folder of Python packages.
pub struct Package {
    /// A [`Pack`] of its files, which appear under `/step/site-packages`.
    pub files: Bytes,
    /// A hash of `files`.
    pub hash: blake3::Hash,
    /// The paths of those that are Wasm modules.
    pub native_modules: Vec<String>,
}

/// The Wasm modules that are linked into an interpreter.
#[derive(Clone)]
pub(super) struct NativeModules {
    pub(super) by_path: BTreeMap<String, Bytes>,
    pub(super) hash: blake3::Hash,
}

impl NativeModules {
    fn of(packages: &[Package]) -> Self {
        let native: Vec<_> = packages.iter().filter(|package| !package.native_modules.is_empty()).collect();
        let mut by_path = BTreeMap::new();
        for Package { files, native_modules, .. } in &native {
            let module = |path: &String| Some((path.clone(), files.slice_ref(Pack::new(files).get(path)?)));
            by_path.extend(native_modules.iter().filter_map(module));
        }
        Self { by_path, hash: hash_of(native.iter().map(|package| package.hash.as_slice())) }
    }
}

/// The third-party code of a script. Scripts with the same libraries start from the same image.
pub struct Libraries {
    pub(super) imports: Vec<String>,
    pub(super) modules: Modules,
    pub(super) packs: Arc<[Bytes]>,
    pub(super) native: NativeModules,
    pub(super) hash: blake3::Hash,
}

impl Libraries {
    /// `imports` are loaded ahead of the run, if they allow it.
    pub fn new(imports: Vec<String>, modules: Modules, packages: Vec<Package>) -> Self {
        let names = imports.join("\0");
        let hashes = packages.iter().map(|package| package.hash.as_slice());
        Self {
            hash: hash_of([names.as_bytes(), modules.hash.as_slice()].into_iter().chain(hashes)),
            native: NativeModules::of(&packages),
            packs: packages.into_iter().map(|package| package.files).collect(),
            imports,
            modules,
        }
    }
}

/// A script.
pub struct Program {
    pub(super) language: Language,
    pub(super) manifest: Box<RawValue>,
    pub(super) own: Modules,
    pub(super) libraries: Arc<Libraries>,
    pub(super) pure_host: Arc<dyn PureHost>,
    pub(super) is_located: bool,
}

impl Program {
    /// `manifest` tells the runtime what to call, and with which parameters.
    /// `pure_host` answers queries until a run begins, so it must know nothing of any run.
    pub fn new(
        language: Language,
        manifest: Box<RawValue>,
        own: Modules,
        libraries: Libraries,
        pure_host: Arc<dyn PureHost>,
    ) -> Self {
        Self { language, manifest, own, libraries: Arc::new(libraries), pure_host, is_located: false }
    }

    /// The same script, whose error says where it was when it ran out of time or fuel.
    #[must_use]
    pub fn located(self) -> Self {
        Self { is_located: true, ..self }
    }
}
