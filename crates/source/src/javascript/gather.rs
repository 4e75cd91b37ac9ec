//! Follows a JavaScript step's imports through its workspace and packages.

use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};

use oxc_resolver::{ResolveError, ResolveOptions, Resolver};
use stepbox_policy::{ErrorKind, StepError};

use super::NODE_MODULES;
use super::link::is_absent_built_in;
use super::scan::{How, Request, scan};
use super::specifier::{Specifier, classify, is_replaceable};
use super::transpile::to_javascript;
use crate::bundle::{Allowance, beside};
use crate::{Bundle, Language, Modules, Surroundings};

/// Stands in for a module that a package asks to have left out in browsers.
const EMPTY_MODULE: &str = "node_modules/.empty.js";

/// Only code can be imported, so that an import cannot read a workspace's variables or data.
const CODE_ENDINGS: [&str; 4] = [".ts", ".js", ".mts", ".mjs"];
const GUESSED_ENDINGS: [&str; 8] = ["", ".ts", ".bun.ts", ".deno.ts", ".fetch.ts", ".js", "/index.ts", "/index.js"];

fn requests_of(bundle: &Bundle, path: &str) -> Result<Vec<Request>, StepError> {
    Ok(scan(bundle, path, &to_javascript(bundle, path)?.0)?.requests)
}

pub(crate) fn gather(bundle: &mut Bundle, surroundings: Surroundings<'_>) -> Result<(), StepError> {
    let mut packages = None;
    let (mut queue, mut allowance) = (vec![bundle.entry.clone()], Allowance::default());
    while let Some(path) = queue.pop() {
        for request in requests_of(bundle, &path).unwrap_or_default() {
            let found = match classify(&request.specifier) {
                Specifier::Path if !path.starts_with(NODE_MODULES) => {
                    in_workspace(surroundings.modules, &path, &request.specifier)?
                }
                Specifier::Provided(_) if !(path.starts_with(NODE_MODULES) && is_replaceable(&request.specifier)) => {
                    None
                }
                _ if surroundings.package_dirs.is_empty() => None,
                _ => packages
                    .get_or_insert_with(|| Packages::new(surroundings.package_dirs))
                    .find(&path, &request, &allowance)?,
            };
            let Some((target, content)) = found else { continue };
            bundle.imports.entry(path.clone()).or_default().insert(request.key(), target.clone());
            if !bundle.files.contains_key(&target) {
                allowance.add(bundle, target.clone(), content)?;
                queue.push(target);
            }
        }
    }
    Ok(())
}

pub(crate) fn requirements(bundle: &Bundle) -> Result<BTreeSet<String>, StepError> {
    let mut packages = BTreeSet::new();
    for path in bundle.files.keys().filter(|path| !path.starts_with(NODE_MODULES)) {
        for request in requests_of(bundle, path)? {
            if let Specifier::Package { name, version, .. } = classify(&request.specifier) {
                packages.insert(version.map_or(name.to_owned(), |version| format!("{name}@{version}")));
            }
        }
    }
    Ok(packages)
}

impl Bundle {
    /// A sentence for each module of Node or Bun that we lack and that a JavaScript step's workspace modules import.
    pub fn absent_imports(&self) -> Vec<String> {
        let is_javascript = matches!(self.language, Language::JavaScript | Language::TypeScript);
        let is_module = |path: &&String| **path != self.entry && !path.starts_with(NODE_MODULES);
        let own = self.files.keys().filter(|path| is_javascript && is_module(path));
        let requests = own.flat_map(|path| requests_of(self, path).unwrap_or_default());
        let absent = requests.filter(|request| request.how == How::Static && is_absent_built_in(&request.specifier));
        let names: BTreeSet<_> = absent.map(|request| request.specifier).collect();
        names.iter().map(|name| format!("it imports {name}, which stepbox does not have, so using it fails")).collect()
    }
}

/// The packages at the top of each `node_modules` folder.
pub(crate) fn installed(around: Surroundings<'_>) -> Vec<String> {
    let names_in = |folder: &Path| {
        let entries = folder.read_dir().into_iter().flatten().flatten();
        entries.filter_map(|entry| entry.file_name().into_string().ok()).collect::<Vec<_>>()
    };
    let mut installed = BTreeSet::new();
    for root in around.package_dirs.iter().filter_map(|folder| root_of(folder)) {
        for name in names_in(&root) {
            let scoped = name.starts_with('@').then(|| names_in(&root.join(&name)));
            let names =
                scoped.map_or_else(|| vec![name.clone()], |all| all.iter().map(|it| format!("{name}/{it}")).collect());
            installed.extend(names.into_iter().filter(|name| root.join(name).join("package.json").is_file()));
        }
    }
    installed.into_iter().collect()
}

fn root_of(folder: &Path) -> Option<PathBuf> {
    folder.join("node_modules").canonicalize().or_else(|_| folder.canonicalize()).ok()
}

type Found = Option<(String, Vec<u8>)>;

fn in_workspace(modules: Option<&dyn Modules>, from: &str, specifier: &str) -> Result<Found, StepError> {
    let (Some(modules), Some(path)) = (modules, beside(from, specifier)) else { return Ok(None) };
    // `y.ts` may be stored as `y.bun.ts`, and TypeScript writes `y.js` for `y.ts`.
    let stem = CODE_ENDINGS.iter().find_map(|ending| path.strip_suffix(ending)).unwrap_or(&path);
    let guesses = std::iter::once(path.clone()).chain(GUESSED_ENDINGS.iter().map(|ending| format!("{stem}{ending}")));
    for guess in guesses
        .filter(|guess| !guess.starts_with(NODE_MODULES) && CODE_ENDINGS.iter().any(|ending| guess.ends_with(ending)))
    {
        if let Some(content) = modules.read(&guess)? {
            return Ok(Some((guess, content)));
        }
    }
    Ok(None)
}

struct Packages {
    /// The real paths of the `node_modules` folders. Nothing outside them is read.
    roots: Vec<PathBuf>,
    for_import: Resolver,
    for_require: Resolver,
    /// The file behind each bundle path.
    origins: BTreeMap<String, PathBuf>,
}

impl Packages {
    fn new(folders: &[PathBuf]) -> Self {
        let roots: Vec<_> = folders.iter().filter_map(|folder| root_of(folder)).collect();
        let strings = |names: &[&str]| names.iter().copied().map(String::from).collect::<Vec<_>>();
        // Builds for browsers and workers need `fetch` where those for Node need sockets.
        let options = |condition: &str, main_fields: &[&str]| ResolveOptions {
            condition_names: strings(&["worker", "browser", condition]),
            main_fields: strings(main_fields),
            alias_fields: vec![strings(&["browser"])],
            extensions: strings(&[".js", ".mjs", ".cjs", ".json"]),
            modules: std::iter::once("node_modules".into())
                .chain(roots.iter().map(|root| root.display().to_string()))
                .collect(),
            ..ResolveOptions::default()
        };
        let for_import = Resolver::new(options("import", &["browser", "module", "main"]));
        let for_require = for_import.clone_with_options(options("require", &["browser", "main"]));
        Self { roots, for_import, for_require, origins: BTreeMap::new() }
    }

    fn find(&mut self, from: &str, request: &Request, allowance: &Allowance) -> Result<Found, StepError> {
        let specifier = match classify(&request.specifier) {
            Specifier::Package { name, subpath, .. } => format!("{name}{subpath}"),
            _ => request.specifier.clone(),
        };
        let Some(folder) =
            self.origins.get(from).and_then(|file| file.parent()).or(self.roots.first().map(PathBuf::as_path))
        else {
            return Ok(None);
        };
        let resolver = if request.how == How::Require { &self.for_require } else { &self.for_import };
        let file = match resolver.resolve(folder, &specifier) {
            Ok(resolution) => resolution.into_path_buf(),
            Err(ResolveError::Ignored(_)) => return Ok(Some((EMPTY_MODULE.to_owned(), Vec::new()))),
            Err(_) => return Ok(None),
        };
        let Some(name) = self.bundle_path(&file) else { return Ok(None) };
        // As in Node, an installed package does not hide a module of the same name.
        if is_replaceable(&specifier) && name.contains(&format!("{NODE_MODULES}{specifier}/")) {
            return Ok(None);
        }
        if self.origins.contains_key(&name) || name.ends_with(".node") {
            return Ok(Some((name, Vec::new())));
        }
        let unreadable =
            |error| StepError::new(ErrorKind::Host, format!("cannot read the package file {name}: {error}"));
        allowance.check(&name, file.metadata().map_err(unreadable)?.len())?;
        let content = std::fs::read(&file).map_err(unreadable)?;
        self.origins.insert(name.clone(), file);
        Ok(Some((name, content)))
    }

    fn bundle_path(&self, file: &Path) -> Option<String> {
        let (position, rest) = self
            .roots
            .iter()
            .enumerate()
            .find_map(|(position, root)| Some((position, file.strip_prefix(root).ok()?)))?;
        let rest = rest
            .to_str()
            .filter(|rest| [".js", ".mjs", ".cjs", ".json", ".node"].iter().any(|ending| rest.ends_with(ending)))?;
        Some(if position == 0 { format!("{NODE_MODULES}{rest}") } else { format!("{NODE_MODULES}.{position}/{rest}") })
    }
}
