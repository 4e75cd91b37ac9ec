//! The code and read-only files that a script's sandbox is served.

use std::sync::Arc;

use bytes::Bytes;
use stepbox_guests::Pack;

use super::program::{Language, Libraries, Modules, Program};
use crate::fs::{self, PackedVolume, Volume};

/// Names a module of our JavaScript runtime.
const RUNTIME_SCHEME: &str = "stepbox:";
/// Lets the runtime import a module of the step by its name.
const STEP_SCHEME: &str = "step:";
/// A module that imports this is linked when the step is prepared, and evaluated when it runs.
const GATE_IMPORT: &str = "\n;import \"stepbox:core/gate.js\";";

#[derive(Clone)]
pub(super) struct Sources {
    pub(super) language: Language,
    pub(super) runtime: &'static [u8],
    /// Python's standard library, compiled.
    pub(super) bytecode: Bytes,
    pub(super) libraries: Option<Arc<Libraries>>,
    /// `None` while libraries are preloaded, since their image serves other steps too.
    pub(super) program: Option<Arc<Program>>,
    /// What the turns of a session have imported, the latest first.
    pub(super) added: Vec<Arc<Modules>>,
}

impl Sources {
    /// The runtime alone.
    pub(super) fn of(language: Language) -> Self {
        let runtime = language.guest().runtime;
        Self { language, runtime, bytecode: Bytes::new(), libraries: None, program: None, added: Vec::new() }
    }

    /// The same with `modules` before all others.
    pub(super) fn with(&self, modules: Vec<Modules>) -> Self {
        let earlier = self.added.iter().filter(|old| modules.iter().all(|new| new.hash != old.hash));
        let earlier: Vec<_> = earlier.cloned().collect();
        Self { added: modules.into_iter().map(Arc::new).chain(earlier).collect(), ..self.clone() }
    }

    /// Whether `path` lies where every run of a step sees the same files.
    pub(super) fn holds(path: &[u8]) -> bool {
        let inside = |path: String| path.split('/').nth(1).is_some_and(|top| matches!(top, "usr" | "step"));
        str::from_utf8(path).ok().and_then(|path| fs::resolve(fs::WORKING_DIRECTORY, path).ok()).is_some_and(inside)
    }

    fn modules(&self) -> impl Iterator<Item = &Modules> {
        let added = self.added.iter().map(|modules| &**modules);
        let own = self.program.iter().map(|program| &program.own);
        added.chain(own).chain(self.libraries.iter().map(|libraries| &libraries.modules))
    }

    pub(super) fn volumes(&self) -> Vec<(String, Box<dyn Volume>)> {
        let built_in = |bytes| PackedVolume::of([Bytes::from_static(bytes)]);
        let mut volumes = Vec::new();
        if self.language == Language::Python {
            volumes.push(("/usr/lib/python3.14", built_in(self.language.guest().library)));
            volumes.push(("/usr/lib/stepbox", built_in(self.runtime)));
            volumes.push(("/usr/share/zoneinfo", PackedVolume(Box::new(fs::time_zones))));
        }
        if let Some(libraries) = &self.libraries {
            let files: Vec<_> = self.modules().map(|modules| modules.files.clone()).collect();
            volumes.push(("/step", PackedVolume::of(files)));
            if !libraries.packs.is_empty() {
                volumes.push(("/step/site-packages", PackedVolume::of(libraries.packs.clone())));
            }
        }
        volumes.into_iter().map(|(root, volume)| (root.to_owned(), Box::new(volume) as _)).collect()
    }

    /// What cannot be resolved gets the explanation as its name, which the loader then throws.
    pub(super) fn resolve(&self, referrer_and_specifier: &str) -> String {
        if let Some(name) = self.modules().find_map(|modules| modules.resolutions.get(referrer_and_specifier)) {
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
        let code = self.modules().find_map(|modules| modules.code.get(name))?;
        Some(if deferred { [code, GATE_IMPORT.as_bytes()].concat().into() } else { code.clone() })
    }
}
