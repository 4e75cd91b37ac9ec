//! Makes a bundle's files into the modules that QuickJS loads.
//!
//! CommonJS files and the modules of our runtime each export one object. An importer gets a
//! facade for it: a generated module with the names that the bundle asks of that object.

use std::collections::{BTreeMap, BTreeSet};
use std::fmt::Write;
use std::sync::Arc;

use serde_json::json;
use stepbox_policy::{ErrorKind, StepError};

use super::scan::{How, Namespace, Request, Scan, scan};
use super::snippet::Snippet;
use super::specifier::{Specifier, classify};
use super::transpile::to_javascript;
use super::{NODE_MODULES, signature};
use crate::bundle::Form;
use crate::snippet::CallMain;
use crate::source_map::FileMap;
use crate::{Bundle, Cell, Compiled, Loadable, Signature, SourceMaps};

const COMMONJS: &str = "stepbox:core/commonjs.js";
const ABSENT_MODULE: &str = "stepbox:support/absent-module.js";
/// How the target of an import starts whose module we lack.
const ABSENT: &str = "(absent) ";
/// Loads the runtime's modules that `require` may ask for, since it cannot wait for them.
const REQUIRED: &str = "(required modules)";
/// The referrer of the one `require` that all turns of a session share.
const SESSION: &str = "(session)";
/// The export of a facade that stands for `* as name`.
const NAMESPACE: &str = "__namespace";

pub(crate) fn compile(bundle: &Bundle) -> Result<Compiled, StepError> {
    let function = signature(bundle, &bundle.text(&bundle.entry)?);
    if !bundle.is_free_form() {
        function.as_ref().map_err(Clone::clone)?;
    }
    let (code, mappings) = to_javascript(bundle, &bundle.entry)?;
    let mut snippet = if bundle.is_free_form() { Snippet::of_run(bundle, &code, function.is_ok())? } else { None };
    let (signature, module) = match (&mut snippet, function) {
        (Some(Snippet { call_main: CallMain::UnlessCalled, module, .. }), Ok((signature, _))) => {
            (signature, std::mem::take(module))
        }
        (Some(snippet), _) => (Signature::open(), std::mem::take(&mut snippet.module)),
        (None, function) => match function? {
            (signature, true) => (signature, format!("{code}\n;export {{ {} }};", bundle.function_name())),
            (signature, false) => (signature, code.clone()),
        },
    };
    let insertions = snippet.as_mut().map(|snippet| std::mem::take(&mut snippet.insertions)).unwrap_or_default();
    let Linked { own, libraries, eager, source_maps } =
        link(bundle, module, FileMap { code, insertions, mappings }, "")?;
    let (preloads, provided): (Vec<_>, Vec<_>) = eager.into_iter().partition(|name| name.starts_with(NODE_MODULES));
    let manifest = json!({
        "module": bundle.entry, "function": bundle.function_name(), "signature": signature,
        "provided": provided, "snippet": snippet, "is_snippet": bundle.is_snippet(),
        "is_session": bundle.form == Form::Session,
    });
    Ok(Compiled { signature, manifest, own, libraries, packages: Vec::new(), preloads, source_maps })
}

pub(crate) fn cell(bundle: &Bundle) -> Result<Cell, StepError> {
    let (code, mappings) = to_javascript(bundle, &bundle.entry)?;
    let mut snippet = Snippet::of_turn(bundle, &code)?;
    let turn = (&bundle.entry, &snippet.script, snippet.has_result, snippet.has_module);
    let instructions = serde_json::to_vec(&turn).unwrap_or_default();
    let map = FileMap { code, insertions: std::mem::take(&mut snippet.insertions), mappings };
    let leaves_main_uncalled = snippet.call_main == CallMain::Always;
    if !snippet.has_module {
        let source_maps = SourceMaps([(bundle.entry.clone(), Arc::new(map))].into());
        return Ok(Cell { instructions, modules: Vec::new(), source_maps, leaves_main_uncalled });
    }
    // The engine keeps a module by its name, and those that we generate differ from turn to turn.
    let Linked { mut own, mut libraries, source_maps, .. } = link(bundle, snippet.module, map, &bundle.entry)?;
    let of_turn = own.resolutions.iter().filter(|((referrer, _), _)| *referrer == bundle.entry);
    let shared: Vec<_> = of_turn.map(|((_, key), name)| ((SESSION.to_owned(), key.clone()), name.clone())).collect();
    own.resolutions.extend(shared);
    // What is left of the packages is the same in each turn that imports them, and so is kept once.
    own.modules.extend(libraries.modules.extract_if(.., |name, _| !bundle.files.contains_key(name)));
    own.resolutions.append(&mut libraries.resolutions);
    Ok(Cell { instructions, modules: vec![own, libraries], source_maps, leaves_main_uncalled })
}

struct Linked {
    own: Loadable,
    libraries: Loadable,
    /// The modules outside the workspace that it imports before anything runs.
    eager: Vec<String>,
    source_maps: SourceMaps,
}

/// `entry` takes the place of the step's own file. The names of generated modules have `tag` in them.
fn link(bundle: &Bundle, entry: String, entry_map: FileMap, tag: &str) -> Result<Linked, StepError> {
    let mut source_maps = SourceMaps([(bundle.entry.clone(), Arc::new(entry_map))].into());
    let mut scanned = BTreeMap::from([(bundle.entry.as_str(), (scan(bundle, &bundle.entry, &entry)?, entry))]);
    for path in bundle.files.keys().filter(|path| **path != bundle.entry) {
        let (code, mappings) = to_javascript(bundle, path)?;
        if !path.starts_with(NODE_MODULES) {
            source_maps
                .0
                .insert(path.clone(), Arc::new(FileMap { code: code.clone(), mappings, ..FileMap::default() }));
        }
        scanned.insert(path.as_str(), (scan(bundle, path, &code)?, code));
    }

    let mut linker = Linker {
        bundle,
        tag,
        scanned: &scanned,
        optional: optional_files(bundle, &scanned),
        facades: BTreeMap::new(),
        required: BTreeSet::new(),
        eager: Vec::new(),
        resolutions: BTreeMap::new(),
    };
    let (mut files, mut modules) = (BTreeMap::new(), BTreeMap::new());
    for (path, (scan, code)) in &scanned {
        let code = linker.link_file(path, scan, code.clone())?;
        if scan.is_module {
            modules.insert((*path).to_owned(), code);
        } else {
            files.insert((*path).to_owned(), code.into_bytes());
        }
    }
    modules.extend(linker.facades.iter().map(|(target, names)| (facade_name(target, tag), facade(target, names, tag))));
    modules.insert(format!("{REQUIRED}{tag}"), required_module(&linker.required));

    let mut own = Loadable { files, modules, resolutions: linker.resolutions };
    let libraries = take_libraries(&mut own, bundle);
    Ok(Linked { own, libraries, eager: linker.eager, source_maps })
}

/// The files that some importer may be able to do without, and all that they import.
fn optional_files<'a>(bundle: &'a Bundle, scanned: &BTreeMap<&str, (Scan, String)>) -> BTreeSet<&'a str> {
    let mut pending: Vec<&String> = Vec::new();
    for (path, (scan, _)) in scanned {
        let caught = scan.requests.iter().filter(|request| request.may_be_caught);
        pending.extend(caught.filter_map(|request| bundle.imports.get(*path)?.get(&request.key())));
    }
    let mut optional = BTreeSet::new();
    while let Some(path) = pending.pop() {
        if optional.insert(path.as_str()) {
            pending.extend(bundle.imports.get(path).into_iter().flat_map(BTreeMap::values));
        }
    }
    optional
}

/// Takes the packages out of `all`, with the generated modules that they import.
fn take_libraries(all: &mut Loadable, bundle: &Bundle) -> Loadable {
    let is_package = |name: &str| name.starts_with(NODE_MODULES);
    let resolutions: BTreeMap<_, _> = all.resolutions.extract_if(.., |(referrer, _), _| is_package(referrer)).collect();
    let imported: BTreeSet<_> = resolutions.values().filter(|name| !bundle.files.contains_key(*name)).collect();
    let is_needed = |name: &String| is_package(name) || imported.contains(name) || name == REQUIRED;
    Loadable {
        files: all.files.extract_if(.., |path, _| is_package(path)).collect(),
        modules: all.modules.extract_if(.., |name, _| is_needed(name)).collect(),
        resolutions,
    }
}

struct Linker<'a> {
    bundle: &'a Bundle,
    tag: &'a str,
    scanned: &'a BTreeMap<&'a str, (Scan, String)>,
    optional: BTreeSet<&'a str>,
    /// The names asked of each target.
    facades: BTreeMap<String, BTreeSet<&'a str>>,
    required: BTreeSet<String>,
    eager: Vec<String>,
    resolutions: BTreeMap<(String, String), String>,
}

impl<'a> Linker<'a> {
    fn link_file(&mut self, path: &str, scan: &'a Scan, mut code: String) -> Result<String, StepError> {
        let mut replacements = Vec::new();
        for request in &scan.requests {
            let is_eager = request.how == How::Static && !path.starts_with(NODE_MODULES);
            let name = match self.target(path, request) {
                Err(_) if is_absent_built_in(&request.specifier) && self.may_defer(path, scan, request) => {
                    let target = format!("{ABSENT}{}", request.specifier);
                    if request.how == How::Require {
                        self.required.insert(target.clone());
                        target
                    } else {
                        self.facade_for(target, request, &mut replacements)
                    }
                }
                Err(error) if is_eager => return Err(error),
                // The loader throws the name of a module that does not exist.
                Err(error) => error.message,
                Ok(target) if request.how == How::Require => {
                    self.required.extend(target.starts_with("stepbox:").then(|| target.clone()));
                    target
                }
                Ok(target) if self.scanned.get(target.as_str()).is_some_and(|(scan, _)| scan.is_module) => target,
                Ok(target) => self.facade_for(target, request, &mut replacements),
            };
            if is_eager
                && (name.starts_with(NODE_MODULES) || !self.scanned.contains_key(name.as_str()))
                && !self.eager.contains(&name)
            {
                self.eager.push(name.clone());
            }
            self.resolutions.insert((path.to_owned(), request.key()), name);
        }
        for (span, name) in replacements.into_iter().rev() {
            code.replace_range(span, &format!("{{ {NAMESPACE} as {name} }}"));
        }
        // Imports and functions are hoisted, so adding them at the end keeps every line in place.
        if scan.is_module && !scan.declares_require && scan.requests.iter().any(|request| request.how == How::Require) {
            let _ = write!(
                code,
                "\n;import \"step:{REQUIRED}{}\"; import {{ requireFrom as __requireFrom }} from \"{COMMONJS}\";",
                self.tag
            );
            let _ = write!(code, "function require(specifier) {{ return __requireFrom({}, specifier); }}", json!(path));
        }
        Ok(code)
    }

    /// Whether a module that we lack may fail when it is used, and not at once. A step seldom uses all of a module that
    /// it imports, but code that can catch the failure may have a way to do without.
    fn may_defer(&self, path: &str, scan: &Scan, request: &Request) -> bool {
        match request.how {
            _ if path == self.bundle.entry => false,
            How::Require => scan.requires_to_load(&request.specifier) && !self.optional.contains(path),
            How::Static | How::Dynamic => scan.imports_statically(&request.key()),
        }
    }

    /// Gives the facade's name, and notes in `replacements` the `* as name` that must be rewritten for it.
    fn facade_for(&mut self, target: String, request: &'a Request, replacements: &mut Vec<Namespace>) -> String {
        replacements.extend(request.namespace.clone());
        let name = facade_name(&target, self.tag);
        self.facades.entry(target).or_default().extend(request.names.iter().map(String::as_str));
        name
    }

    fn target(&self, path: &str, request: &Request) -> Result<String, StepError> {
        let specifier = &request.specifier;
        let failure = |kind, why: &str| {
            Err(StepError::new(kind, format!("{path} cannot import '{specifier}': {why}")).named("ImportError"))
        };
        match (self.bundle.imports.get(path).and_then(|imports| imports.get(&request.key())), classify(specifier)) {
            (Some(target), _) if target.ends_with(".node") => {
                failure(ErrorKind::Unsupported, "it is native code, which a sandbox cannot load")
            }
            (Some(target), _) => Ok(target.clone()),
            (None, Specifier::Provided(name)) => Ok(name),
            (None, Specifier::Path) => failure(ErrorKind::Exception, "there is no such script inside the workspace"),
            (None, Specifier::Unavailable) => failure(ErrorKind::Unsupported, "stepbox does not have this module"),
            (None, Specifier::Package { .. }) => failure(ErrorKind::Exception, "the package is not installed")
                .map_err(|error| error.with_fix(stepbox_policy::Fix::InstallPackage)),
        }
    }
}

/// Whether `specifier` names a module of Node or Bun that our runtime lacks.
pub(super) fn is_absent_built_in(specifier: &str) -> bool {
    let is_built_in = ["node:", "bun:"].iter().any(|scheme| specifier.starts_with(scheme)) || !specifier.contains(':');
    is_built_in && matches!(classify(specifier), Specifier::Unavailable)
}

fn facade_name(target: &str, tag: &str) -> String {
    format!("{} (facade){tag}", target.strip_prefix("stepbox:").unwrap_or(target))
}

fn facade(target: &str, names: &BTreeSet<&str>, tag: &str) -> String {
    let quoted = json!(target);
    let mut code = format!("import {{ load, namespaceOf }} from \"{COMMONJS}\";");
    let _ = if let Some(specifier) = target.strip_prefix(ABSENT) {
        write!(code, "import {{ absent }} from \"{ABSENT_MODULE}\"; const exported = absent({});", json!(specifier))
    } else if target.starts_with("stepbox:") {
        write!(code, "import exported from {quoted};")
    } else {
        write!(code, "import \"step:{REQUIRED}{tag}\"; const exported = load({quoted});")
    };
    let _ = write!(code, "export const {NAMESPACE} = namespaceOf(exported); export default {NAMESPACE}.default;");
    for (index, name) in names.iter().filter(|name| !["default", "then", NAMESPACE].contains(name)).enumerate() {
        let _ = write!(code, "const e{index} = {NAMESPACE}[{0}]; export {{ e{index} as {0} }};", json!(name));
    }
    // `import()` resolves through `then`, and so gives all of the object's names.
    code + &format!("export function then(resolve) {{ resolve({NAMESPACE}); }}")
}

fn required_module(required: &BTreeSet<String>) -> String {
    let provide = |(index, name): (usize, &String)| match name.strip_prefix(ABSENT) {
        Some(specifier) => format!(
            "import {{ absent as m{index} }} from \"{ABSENT_MODULE}\"; provide({}, m{index}({}));",
            json!(name),
            json!(specifier)
        ),
        None => format!("import m{index} from \"{name}\"; provide(\"{name}\", m{index});"),
    };
    format!("import {{ provide }} from \"{COMMONJS}\";{}", required.iter().enumerate().map(provide).collect::<String>())
}
