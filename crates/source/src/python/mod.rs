//! Python steps. CPython compiles them; the host only reads their imports and signature.

mod imports;
mod packages;
mod patterns;
mod signature;

use std::collections::{BTreeMap, BTreeSet};

use ruff_python_ast::Stmt;
use serde_json::json;
use stepbox_policy::{ErrorKind, StepError};

use self::imports::{imports_of, module_name};
use self::packages::{PACKAGES, PackageFolders, distribution_for, is_provided};
use self::patterns::{MOST_PATTERNS, patterns_of};
pub(crate) use self::signature::signature;
use crate::bundle::Allowance;
use crate::stack::{Trial, with_stack};
use crate::text::located;
use crate::{Bundle, Compiled, Surroundings};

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

/// Where the last statement stands, if it is an expression.
pub(crate) fn last_expression(path: &str, source: &str) -> Result<Option<std::ops::Range<usize>>, StepError> {
    with_tree(path, source, |module| Ok(module.last().and_then(Stmt::as_expr_stmt).map(|last| last.range.into())))
}

/// The distributions that the step imports and that are not in the bundle.
pub(crate) fn missing(bundle: &Bundle) -> Result<BTreeSet<String>, StepError> {
    let is_there = |name: &str| {
        [".py", "/"]
            .iter()
            .any(|ending| bundle.files.keys().any(|path| path.starts_with(&format!("{PACKAGES}{name}{ending}"))))
    };
    let there: BTreeSet<_> = outside_imports(bundle)?
        .iter()
        .map(|module| top_level(module))
        .filter(|name| is_there(name))
        .map(|name| distribution_for(name).to_owned())
        .collect();
    Ok(&requirements(bundle)? - &there)
}

fn top_level(module: &str) -> &str {
    module.split('.').next().unwrap_or(module)
}

pub(crate) fn gather(bundle: &mut Bundle, surroundings: Surroundings<'_>) -> Result<(), StepError> {
    let mut allowance = Allowance::default();
    let (mut queue, mut seen) = (vec![bundle.entry.clone()], BTreeSet::new());
    while let Some(path) = queue.pop() {
        for module in bundle.text(&path).and_then(|source| imports_of(&path, &source)).unwrap_or_default() {
            let stem = module.replace('.', "/");
            let Some(modules) = surroundings.modules.filter(|_| !seen.contains(&module)) else {
                seen.insert(module);
                continue;
            };
            for candidate in [format!("{stem}/__init__.py"), format!("{stem}.py")] {
                if !bundle.files.contains_key(&candidate)
                    && let Some(content) = modules.read(&candidate)?
                {
                    allowance.add(bundle, candidate.clone(), content)?;
                    queue.push(candidate);
                    break;
                }
            }
            seen.insert(module);
        }
    }
    let own = own_top_levels(bundle);
    let wanted = seen.iter().map(|module| top_level(module)).filter(|name| !own.contains(*name));
    PackageFolders::open(surroundings.package_dirs).add_closure(wanted, bundle, &mut allowance)
}

fn own_files(bundle: &Bundle) -> impl Iterator<Item = &String> {
    bundle.files.keys().filter(|path| !path.starts_with(PACKAGES))
}

/// The step's own file does not count if it stands alone, so that `csv.py` can import `csv`.
fn own_top_levels(bundle: &Bundle) -> BTreeSet<String> {
    let importable = own_files(bundle).filter(|path| **path != bundle.entry || path.contains('/'));
    importable.map(|path| top_level(&module_name(path)).to_owned()).collect()
}

/// The modules from outside the workspace that its files import.
fn outside_imports(bundle: &Bundle) -> Result<BTreeSet<String>, StepError> {
    let (own, mut imports) = (own_top_levels(bundle), BTreeSet::new());
    for path in own_files(bundle) {
        imports.extend(
            imports_of(path, &bundle.text(path)?)?.into_iter().filter(|module| !own.contains(top_level(module))),
        );
    }
    Ok(imports)
}

pub(crate) fn requirements(bundle: &Bundle) -> Result<BTreeSet<String>, StepError> {
    let imports = outside_imports(bundle)?;
    let names =
        imports.iter().map(|module| top_level(module)).filter(|name| !is_provided(name) && !matches!(*name, "f" | "u"));
    Ok(names.map(|name| distribution_for(name).to_owned()).collect())
}

pub(crate) fn compile(bundle: &Bundle) -> Result<Compiled, StepError> {
    let signature = bundle.signature()?;
    let (mut files, mut modules, mut patterns) = (BTreeMap::new(), BTreeMap::new(), Vec::new());
    let mut entry_module = module_name(&bundle.entry);
    if !entry_module.contains('.') {
        entry_module = "__step__".to_owned();
    }
    for (path, content) in &bundle.files {
        if path.starts_with(PACKAGES) {
            files.insert(path.clone(), content.0.clone());
        } else {
            let source = bundle.text(path)?;
            patterns.extend(patterns_of(path, &source)?.into_iter().take(MOST_PATTERNS - patterns.len()));
            files.insert(path.clone(), source.into_bytes());
            modules.insert(if *path == bundle.entry { entry_module.clone() } else { module_name(path) }, path);
        }
    }
    let (provided, mut packages): (Vec<_>, Vec<_>) =
        outside_imports(bundle)?.into_iter().partition(|module| is_provided(top_level(module)));
    packages.retain(|module| {
        let stem = format!("{PACKAGES}{}", module.replace('.', "/"));
        files.contains_key(&format!("{stem}.py")) || files.contains_key(&format!("{stem}/__init__.py"))
    });
    let manifest = json!({
        "module": entry_module, "function": bundle.function_name(), "signature": signature, "modules": modules,
        "provided": provided, "patterns": patterns,
    });
    Ok(Compiled {
        signature,
        manifest,
        packages,
        files,
        modules: BTreeMap::new(),
        resolutions: BTreeMap::new(),
        source_maps: Default::default(),
    })
}
