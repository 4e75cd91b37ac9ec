//! Links the interpreters and packs their runtimes into `OUT_DIR`.

mod cpython;
mod downloads;
mod emit;
mod library;
mod link;
mod quickjs;
mod resolved;

#[path = "../src/layout.rs"]
#[expect(dead_code, unreachable_pub, reason = "shared with the library")]
mod layout;
#[path = "../src/op.rs"]
#[expect(dead_code, unreachable_pub, reason = "shared with the library")]
mod op;
#[path = "../src/pack.rs"]
#[expect(dead_code, unreachable_pub, reason = "shared with the library")]
mod pack;

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::{env, fs};

use anyhow::{Context, Result};

use crate::link::Linked;
use crate::pack::Pack;

type Files = BTreeMap<String, Vec<u8>>;

#[expect(clippy::print_stdout, reason = "cargo reads a build script's output")]
fn main() -> Result<()> {
    for input in ["build", "glue", "js", "python"] {
        println!("cargo::rerun-if-changed={input}");
    }
    let [javascript, python] =
        ["JAVASCRIPT", "PYTHON"].map(|name| env::var_os(format!("CARGO_FEATURE_{name}")).is_some());
    let downloads = (javascript || python).then(downloads::Downloads::locate).transpose()?;
    match downloads.as_ref().filter(|_| javascript) {
        Some(downloads) => write("js", ".js", &quickjs::link(&downloads.folder("componentize-qjs")?)?, &Files::new())?,
        None => write("js", ".js", &Linked::default(), &Files::new())?,
    }
    match downloads.filter(|_| python).map(|downloads| downloads.folder("componentize-py")).transpose()? {
        Some(folder) => write("python", ".py", &cpython::link(&folder)?, &cpython::standard_library(&folder)?),
        None => write("python", ".py", &Linked::default(), &Files::new()),
    }
}

fn write(language: &str, extension: &str, linked: &Linked, library: &Files) -> Result<()> {
    let out = PathBuf::from(env::var_os("OUT_DIR").context("cargo did not set OUT_DIR")?).join(language);
    let mut runtime = Files::new();
    if !linked.code.is_empty() {
        read_sources(Path::new(language), "", extension, &mut runtime)?;
    }
    fs::write(out.with_extension("runtime"), Pack::write(&runtime))?;

    let mut hash = blake3::Hasher::new();
    for (name, bytes) in [("wasm", &linked.code), ("data", &linked.data), ("library", &Pack::write(library))] {
        hash.update(bytes);
        fs::write(out.with_extension(name), bytes)?;
    }
    Ok(fs::write(out.with_extension("hash"), hash.finalize().as_bytes())?)
}

fn read_sources(folder: &Path, prefix: &str, extension: &str, files: &mut Files) -> Result<()> {
    for entry in fs::read_dir(folder)? {
        let entry = entry?;
        let name = format!("{prefix}{}", entry.file_name().to_string_lossy());
        if entry.file_type()?.is_dir() {
            read_sources(&entry.path(), &format!("{name}/"), extension, files)?;
        } else if name.ends_with(extension) {
            files.insert(name, fs::read(entry.path())?);
        }
    }
    Ok(())
}
