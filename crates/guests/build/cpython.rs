//! The parts of the Python interpreter.

use std::fs::File;
use std::io::Read;
use std::path::Path;

use anyhow::{Context, Result};
use ruzstd::decoding::StreamingDecoder;

use crate::Files;
use crate::library::Library;
use crate::link::{self, Linked};

const GLUE: &[&str] = &["abi", "posix", "arguments", "cpython", "cpython-values"];

/// In the order in which they are initialised.
const LIBRARIES: &[&str] =
    &["libc", "libwasi-emulated-getpid", "libwasi-emulated-process-clocks", "libwasi-emulated-signal", "libpython3.14"];

/// Parts of the standard library that need a screen, a terminal or an installation.
const LEFT_OUT: &[&str] = &["curses/", "ensurepip/", "idlelib/", "pydoc_data/", "tkinter/", "turtle", "venv/"];

pub(crate) fn link(package: &Path) -> Result<Linked> {
    let mut modules = Vec::new();
    for name in GLUE {
        modules.push((name, wat::parse_file(format!("glue/{name}.wat"))?));
    }
    for name in LIBRARIES {
        modules.push((name, decompress(&package.join(format!("{name}.so.zst")))?));
    }
    let libraries = modules.iter().map(|(name, bytes)| Library::parse(name, bytes));
    link::link(&libraries.collect::<Result<Vec<_>>>()?)
}

pub(crate) fn standard_library(package: &Path) -> Result<Files> {
    let archive = decompress(&package.join("python-lib.tar.zst"))?;
    let mut files = Files::new();
    for entry in tar::Archive::new(archive.as_slice()).entries()? {
        let mut entry = entry?;
        let name = entry.path()?.to_string_lossy().into_owned();
        if name.ends_with(".py") && !LEFT_OUT.iter().any(|prefix| name.starts_with(prefix)) {
            entry.read_to_end(files.entry(name).or_default())?;
        }
    }
    Ok(files)
}

fn decompress(path: &Path) -> Result<Vec<u8>> {
    let file = File::open(path).with_context(|| format!("cannot open {}", path.display()))?;
    let mut bytes = Vec::new();
    StreamingDecoder::new(std::io::BufReader::new(file))?.read_to_end(&mut bytes)?;
    Ok(bytes)
}
