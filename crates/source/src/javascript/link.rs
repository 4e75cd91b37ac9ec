//! Makes a bundle's files into the modules that QuickJS loads.
//!
//! CommonJS files and the modules of our runtime each export one object. An importer gets a
//! facade for it: a generated module with the names that the bundle asks of that object.

use std::collections::{BTreeMap, BTreeSet};
use std::fmt::Write;

use serde_json::json;
use stepbox_policy::{ErrorKind, StepError};

use super::scan::{How, Request, Scan, scan};
use super::specifier::{Specifier, classify};
use super::transpile::to_javascript;
use super::{NODE_MODULES, signature};
use crate::SourceMaps;
use crate::{Bundle, Compiled, Loadable};

const COMMONJS: &str = "stepbox:core/commonjs.js";
/// Loads the runtime's modules that `require` may ask for, since it cannot wait for them.
const REQUIRED: &str = "(required modules)";
/// The export of a facade that stands for `* as name`.
const NAMESPACE: &str = "__namespace";

pub(crate) fn compile(bundle: &Bundle) -> Result<Compiled, StepError> {
    let (signature, unexported) = signature(bundle, &bundle.text(&bundle.entry)?)?;
    let (mut scanned, mut source_maps) = (BTreeMap::new(), SourceMaps::default());
    for path in bundle.files.keys() {
        let (code, mappings) = to_javascript(bundle, path)?;
        source_maps.0.extend(mappings.map(|mappings| (path.clone(), mappings)));
        scanned.insert(path.as_str(), (scan(bundle, path, &code)?, code));
    }

    let mut linker = Linker {
        bundle,
        scanned: &scanned,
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
    if let Some(entry) = modules.get_mut(&bundle.entry).filter(|_| unexported) {
        entry.push_str(&format!("\n;export {{ {} }};", bundle.function_name()));
    }
    modules.extend(linker.facades.iter().map(|(target, names)| (facade_name(target), facade(target, names))));
    modules.insert(REQUIRED.to_owned(), required_module(&linker.required));

    let (preloads, provided): (Vec<_>, Vec<_>) =
        linker.eager.into_iter().partition(|name| name.starts_with(NODE_MODULES));
    // QuickJS never finishes a later import of a module that once had to wait, as linked ones do.
    let mut own_requests =
        scanned.iter().filter(|(path, _)| !path.starts_with(NODE_MODULES)).flat_map(|(_, (scan, _))| &scan.requests);
    let links_late =
        own_requests.any(|request| request.how == How::Dynamic && request.specifier.starts_with(['.', '/']));
    let manifest = json!({ "links_late": links_late, "module": bundle.entry, "function": bundle.function_name(), "signature": signature, "provided": provided });
    let mut own = Loadable { files, modules, resolutions: linker.resolutions };
    let libraries = take_libraries(&mut own, bundle);
    Ok(Compiled { signature, manifest, own, libraries, packages: Vec::new(), preloads, source_maps })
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
    scanned: &'a BTreeMap<&'a str, (Scan, String)>,
    /// The names asked of each target.
    facades: BTreeMap<String, BTreeSet<&'a str>>,
    required: BTreeSet<String>,
    /// The modules outside the workspace that it imports before anything runs.
    eager: Vec<String>,
    resolutions: BTreeMap<(String, String), String>,
}

impl<'a> Linker<'a> {
    fn link_file(&mut self, path: &str, scan: &'a Scan, mut code: String) -> Result<String, StepError> {
        let mut replacements = Vec::new();
        for request in &scan.requests {
            let is_eager = request.how == How::Static && !path.starts_with(NODE_MODULES);
            let name = match self.target(path, request) {
                Err(error) if is_eager => return Err(error),
                // The loader throws the name of a module that does not exist.
                Err(error) => error.message,
                Ok(target) if request.how == How::Require => {
                    self.required.extend(target.starts_with("stepbox:").then(|| target.clone()));
                    target
                }
                Ok(target) if self.scanned.get(target.as_str()).is_some_and(|(scan, _)| scan.is_module) => target,
                Ok(target) => {
                    replacements.extend(request.namespace.clone());
                    self.facades.entry(target.clone()).or_default().extend(request.names.iter().map(String::as_str));
                    facade_name(&target)
                }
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
                "\n;import \"step:{REQUIRED}\"; import {{ requireFrom as __requireFrom }} from \"{COMMONJS}\";"
            );
            let _ = write!(code, "function require(specifier) {{ return __requireFrom({}, specifier); }}", json!(path));
        }
        Ok(code)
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

fn facade_name(target: &str) -> String {
    format!("{} (facade)", target.strip_prefix("stepbox:").unwrap_or(target))
}

fn facade(target: &str, names: &BTreeSet<&str>) -> String {
    let quoted = json!(target);
    let mut code = format!("import {{ load, namespaceOf }} from \"{COMMONJS}\";");
    let _ = match target.starts_with("stepbox:") {
        true => write!(code, "import exported from {quoted};"),
        false => write!(code, "import \"step:{REQUIRED}\"; const exported = load({quoted});"),
    };
    let _ = write!(code, "export const {NAMESPACE} = namespaceOf(exported); export default {NAMESPACE}.default;");
    for (index, name) in names.iter().filter(|name| !["default", "then", NAMESPACE].contains(name)).enumerate() {
        let _ = write!(code, "const e{index} = {NAMESPACE}[{0}]; export {{ e{index} as {0} }};", json!(name));
    }
    // `import()` resolves through `then`, and so gives all of the object's names.
    code + &format!("export function then(resolve) {{ resolve({NAMESPACE}); }}")
}

fn required_module(required: &BTreeSet<String>) -> String {
    let provide = |(index, name)| format!("import m{index} from \"{name}\"; provide(\"{name}\", m{index});");
    format!("import {{ provide }} from \"{COMMONJS}\";{}", required.iter().enumerate().map(provide).collect::<String>())
}
