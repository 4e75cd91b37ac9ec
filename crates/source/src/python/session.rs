//! What a Python session starts from, and its turns.

use std::collections::BTreeSet;
use std::fmt::Write;

use serde::Serialize;
use stepbox_policy::StepError;

use super::imports::{Imports, Need, imports_of};
use super::names::{IMPLIED, is_provided, top_level};
use super::site::Site;
use super::snippet::Snippet;
use super::{closure, own_files};
use crate::snippet::CallMain;
use crate::{Bundle, Cell, Language, Loadable, SourceMaps, Surroundings};

/// Sessions share one image, so a module that many of them import is nearly free there.
const READY: &str = "import asyncio, base64, datetime, functools, io, json, math, random, statistics, typing\n";
/// These take too long to import in a turn, so each session has those that are installed ready.
const SLOW_PACKAGES: [&str; 4] = ["numpy.random", "pandas", "PIL.Image", "PIL.ImageDraw"];

pub(crate) fn session(preloads: &[String], around: Surroundings<'_>) -> Result<Bundle, StepError> {
    let is_name = |name: &&String| name.split('.').all(|part| part.chars().all(|it| it.is_alphanumeric() || it == '_'));
    let source = preloads.iter().filter(is_name).fold(READY.to_owned(), |mut source, module| {
        let _ = writeln!(source, "import {module}");
        source
    });
    let mut bundle = Bundle::at(Language::Python, "session.py".to_owned(), source.into_bytes());
    bundle.packages = closure::packages_for(&Imports { is_open: true, ..Imports::default() }, around)?;
    Ok(bundle)
}

/// Each set is an image of its own, which with a slow package takes a while to make. Those sets are therefore fixed.
pub(crate) fn session_preloads(source: &str, around: Surroundings<'_>) -> Vec<String> {
    let installed = installed(around);
    let is_installed = |module: &str| installed.iter().any(|name| name == top_level(module));
    let slow = SLOW_PACKAGES.into_iter().filter(|module| is_installed(module));
    let companions = IMPLIED.iter().filter(|(package, ..)| *package == "pandas" && is_installed(package));
    let fixed: BTreeSet<_> = slow.chain(companions.map(|(.., module)| *module).filter(|it| is_installed(it))).collect();
    if !fixed.is_empty() {
        return fixed.into_iter().map(str::to_owned).collect();
    }
    let imported = imports_of("turn.py", source).unwrap_or_default().modules.into_iter();
    imported.filter(|(module, need)| *need > Need::Named && is_installed(module)).map(|(module, _)| module).collect()
}

pub(crate) fn installed(around: Surroundings<'_>) -> Vec<String> {
    let sites: Vec<_> = around.package_dirs.iter().filter_map(|folder| Site::open(folder)).collect();
    let is_public = |name: &&String| !name.starts_with('_') && *name != "bin" && !is_provided(name);
    let names: BTreeSet<_> = sites.iter().flat_map(|site| site.module_names()).filter(is_public).collect();
    names.into_iter().cloned().collect()
}

#[derive(Serialize)]
struct Turn<'a> {
    path: &'a str,
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    has_modules: bool,
    #[serde(flatten)]
    snippet: &'a Snippet<'a>,
}

pub(crate) fn cell(bundle: &Bundle) -> Result<Cell, StepError> {
    let source = bundle.text(&bundle.entry)?;
    let snippet = Snippet::read(&bundle.entry, &source)?;
    let mut imported = Loadable::default();
    for path in own_files(bundle).filter(|path| **path != bundle.entry) {
        imported.files.insert(path.clone(), bundle.text(path)?.into_bytes());
    }
    let has_modules = !imported.files.is_empty();
    Ok(Cell {
        json: serde_json::to_string(&Turn { path: &bundle.entry, has_modules, snippet: &snippet }).unwrap_or_default(),
        modules: if has_modules { vec![imported] } else { Vec::new() },
        source_maps: SourceMaps::default(),
        leaves_main_uncalled: snippet.call_main == CallMain::Always,
    })
}
