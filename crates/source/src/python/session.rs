//! What a Python session starts from, and its turns.

use std::collections::BTreeSet;
use std::fmt::Write;

use serde::Serialize;
use stepbox_policy::StepError;

use super::imports::{Imports, Need, imports_of};
use super::names::{IMPLIED, is_provided, top_level};
use super::site::Site;
use super::snippet::Snippet;
use super::{bytecode, closure, own_files, with_tree};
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
    is_first: bool,
    has_modules: bool,
    #[serde(flatten)]
    snippet: Snippet<'a>,
}

pub(crate) fn cell(bundle: &Bundle, is_first: bool) -> Result<Cell, StepError> {
    let (path, source) = (&bundle.entry, bundle.text(&bundle.entry)?);
    let mut imported = Loadable::default();
    for other in own_files(bundle).filter(|other| *other != path) {
        imported.files.insert(other.clone(), bundle.text(other)?.into_bytes());
    }
    let has_modules = !imported.files.is_empty();
    let (instructions, leaves_main_uncalled) = with_tree(path, &source, |module| {
        if let Some(compiled) = (!is_first && !has_modules).then(|| bytecode::compile(path, &source, module)).flatten()
        {
            return Ok((compiled, false));
        }
        let turn = Turn { path, is_first, has_modules, snippet: Snippet::of(&source, module) };
        Ok((serde_json::to_vec(&turn).unwrap_or_default(), turn.snippet.call_main == CallMain::Always))
    })?;
    let modules = if has_modules { vec![imported] } else { Vec::new() };
    Ok(Cell { instructions, modules, source_maps: SourceMaps::default(), leaves_main_uncalled })
}
