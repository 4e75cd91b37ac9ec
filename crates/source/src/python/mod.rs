//! Python steps. CPython compiles them; the host only reads their imports and signature.

mod bytecode;
mod client_names;
mod closure;
mod format_1;
mod imports;
mod marshal;
mod names;
mod needs;
mod patterns;
mod session;
mod signature;
mod site;
mod snippet;

use std::collections::{BTreeMap, BTreeSet};

use ruff_python_ast::Stmt;
use serde_json::json;
use stepbox_policy::{ErrorKind, StepError};

pub(crate) use self::client_names::lacking_client_names;
pub(crate) use self::format_1::gathered as gathered_in_format_1;
use self::imports::{Imports, Need, imports_of, module_name};
use self::names::{is_provided, top_level};
pub(crate) use self::needs::{impossible_imports, required_modules, requirements, unmet_pins};
use self::patterns::{MOST_PATTERNS, patterns_of};
pub(crate) use self::session::{cell, installed, session, session_preloads};
pub(crate) use self::signature::signature;
use self::snippet::Snippet;
use crate::bundle::{Allowance, Form};
use crate::snippet::CallMain;
use crate::stack::{Trial, with_stack};
use crate::text::located;
use crate::{Bundle, Compiled, Loadable, Package, Signature, Surroundings};

/// Where packages lie in a bundle of format 1.
const PACKAGES: &str = "site-packages/";

/// Stands before a module to preload whose failure the step may handle, and which so must get no placeholder.
const OPTIONAL: char = '?';

fn with_tree<T: Send>(
    path: &str,
    source: &str,
    read: impl FnOnce(&[Stmt]) -> Result<T, StepError> + Send,
) -> Result<T, StepError> {
    with_stack(path, source, &Trial { job: &PARSE, dialect: 0, backtracks: false }, || {
        match ruff_python_parser::parse_module(source) {
            Ok(parsed) => read(parsed.suite()),
            Err(error) => Err(located(
                ErrorKind::Syntax,
                path,
                source,
                error.location.start().to_usize(),
                &error.error.to_string(),
            )),
        }
    })
}

stepbox_helper::job!(PARSE, |input| {
    drop(std::hint::black_box(ruff_python_parser::parse_module(&String::from_utf8_lossy(&input[1..]))));
    Vec::new()
});

pub(crate) fn gather(bundle: &mut Bundle, surroundings: Surroundings<'_>) -> Result<(), StepError> {
    let mut allowance = Allowance::default();
    let (mut queue, mut imports) = (vec![bundle.entry.clone()], Imports::default());
    while let Some(path) = queue.pop() {
        let found = bundle.text(&path).and_then(|source| imports_of(&path, &source)).unwrap_or_default();
        // A script that gives only types is a part of the step too, as it was in format 1.
        for module in found.modules.keys().chain(&found.for_types).filter(|it| !imports.modules.contains_key(*it)) {
            let Some(modules) = surroundings.modules else { break };
            let stem = module.replace('.', "/");
            for candidate in [format!("{stem}/__init__.py"), format!("{stem}.py")] {
                if !bundle.files.contains_key(&candidate)
                    && let Some(content) = modules.read(&candidate)?
                {
                    allowance.add(bundle, candidate.clone(), content)?;
                    queue.push(candidate);
                    break;
                }
            }
        }
        imports.extend(found);
    }
    if !imports.for_types.is_empty() {
        imports = all_imports(bundle).unwrap_or(imports);
    }
    bundle.packages = closure::packages_for(&without_own(bundle, imports), surroundings)?;
    Ok(())
}

fn own_files(bundle: &Bundle) -> impl Iterator<Item = &String> {
    bundle.files.keys().filter(|path| !path.starts_with(PACKAGES))
}

/// The step's own file does not count if it stands alone, so that `csv.py` can import `csv`.
fn own_top_levels(bundle: &Bundle) -> BTreeSet<String> {
    let importable = own_files(bundle).filter(|path| **path != bundle.entry || path.contains('/'));
    importable.map(|path| top_level(&module_name(path)).to_owned()).collect()
}

fn without_own(bundle: &Bundle, mut imports: Imports) -> Imports {
    let own = own_top_levels(bundle);
    imports.modules.retain(|module, _| !own.contains(top_level(module)));
    imports
}

/// What the step's own file imports, and the files that are imported when it runs.
fn all_imports(bundle: &Bundle) -> Result<Imports, StepError> {
    let others = own_files(bundle).filter(|path| **path != bundle.entry);
    let mut unread: BTreeMap<_, _> = others.map(|path| (module_name(path), path)).collect();
    let (mut queue, mut imports) = (vec![&bundle.entry], Imports::default());
    while let Some(path) = queue.pop() {
        let found = imports_of(path, &bundle.text(path)?)?;
        queue.extend(found.modules.keys().filter_map(|module| unread.remove(module)));
        imports.extend(found);
    }
    Ok(imports)
}

/// What the step's files import from outside the workspace.
fn outside_imports(bundle: &Bundle) -> Result<Imports, StepError> {
    Ok(without_own(bundle, all_imports(bundle)?))
}

impl Bundle {
    /// Also those of a bundle of format 1.
    fn python_packages(&self) -> Vec<Package> {
        let inlined =
            self.files.iter().filter_map(|(path, content)| Some((path.strip_prefix(PACKAGES)?.to_owned(), content)));
        let inlined = Some(inlined.collect::<BTreeMap<_, _>>()).filter(|files| !files.is_empty());
        self.packages.iter().cloned().chain(inlined.as_ref().map(Package::new)).collect()
    }
}

/// The function's signature, and how to run the code if that is not as a step.
fn entry<'a>(bundle: &Bundle, source: &'a str) -> Result<(Signature, Option<Snippet<'a>>), StepError> {
    let of_function = || signature(&bundle.entry, source, bundle.function_name());
    if !bundle.is_snippet() {
        return Ok((of_function()?, None));
    }
    let mut snippet = with_tree(&bundle.entry, source, |module| Ok(Snippet::of(source, module)))?;
    if bundle.entrypoint.is_some() {
        snippet.call_main = CallMain::Always;
        return Ok((of_function()?, Some(snippet)));
    }
    let is_called = snippet.call_main != CallMain::Never && (snippet.defines_main || snippet.may_have_main());
    let signature = is_called.then(of_function).and_then(Result::ok).unwrap_or_else(|| {
        snippet.call_main = CallMain::Never;
        Signature::open()
    });
    Ok((signature, Some(snippet)))
}

pub(crate) fn compile(bundle: &Bundle) -> Result<Compiled, StepError> {
    let entry_source = bundle.text(&bundle.entry)?;
    let (signature, snippet) = entry(bundle, &entry_source)?;
    let (mut own, mut modules, mut patterns) = (Loadable::default(), BTreeMap::new(), Vec::new());
    let mut entry_module = module_name(&bundle.entry);
    if !entry_module.contains('.') {
        entry_module = "__step__".to_owned();
    }
    for path in own_files(bundle) {
        let source = bundle.text(path)?;
        patterns.extend(patterns_of(path, &source)?.into_iter().take(MOST_PATTERNS - patterns.len()));
        own.files.insert(path.clone(), source.into_bytes());
        modules.insert(if *path == bundle.entry { entry_module.clone() } else { module_name(path) }, path);
    }

    let packages = bundle.python_packages();
    let is_installed = |module: &String| packages.iter().any(|package| package.has_module(module));
    let needs = outside_imports(bundle)?.modules;
    let imported = needs.iter().filter(|(_, need)| **need > Need::Named).map(|(module, _)| module.clone());
    let (provided, mut preloads): (Vec<_>, Vec<_>) = imported.partition(|module| is_provided(top_level(module)));
    // A package must get the workspace's module where that hides another, and an image knows no workspace.
    let hides_a_module = own_top_levels(bundle).iter().any(|module| is_installed(module) || is_provided(module));
    preloads.retain(|module| !hides_a_module && is_installed(module));
    for module in preloads.iter_mut().filter(|module| bundle.form == Form::Session || needs[*module] == Need::Optional)
    {
        module.insert(0, OPTIONAL);
    }
    let manifest = json!({
        "module": entry_module, "function": bundle.function_name(), "signature": signature, "modules": modules,
        "provided": provided, "patterns": patterns, "snippet": snippet, "is_session": bundle.form == Form::Session,
    });
    let (libraries, source_maps) = Default::default();
    Ok(Compiled { signature, manifest, own, libraries, packages, preloads, source_maps })
}
