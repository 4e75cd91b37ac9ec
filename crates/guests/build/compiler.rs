//! Compiles C and C++ into shared Wasm libraries.

use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;

use anyhow::{Context, Result, ensure};
use stepbox_toolchain::Toolchain;

use crate::op::Op;

/// For our own C. `.ci/run` gives the linter the same.
pub(crate) const GLUE_FLAGS: [&str; 3] = ["-std=gnu23", "-fvisibility=hidden", "-Iglue"];

pub(crate) struct Compiler {
    toolchain: Toolchain,
    /// Where Zig keeps its headers, and the sources of LLVM's runtime libraries.
    pub(crate) library: PathBuf,
    out: PathBuf,
}

impl Compiler {
    pub(crate) fn new(toolchain: Toolchain, out: &Path) -> Result<Self> {
        let define = |(op, name): &(Op, &str)| format!("  OP_{} = {},\n", name.to_uppercase(), *op as u32);
        let operations: String = Op::ALL.iter().map(define).collect();
        fs::write(out.join("operations.h"), format!("#pragma once\nenum {{\n{operations}}};\n"))?;
        Ok(Self { library: toolchain.library_folder()?, toolchain, out: out.to_owned() })
    }

    /// A folder for the sources that the build writes.
    pub(crate) fn folder(&self, name: &str) -> Result<PathBuf> {
        let folder = self.out.join(name);
        fs::create_dir_all(&folder)?;
        Ok(folder)
    }

    /// `sources` with `flags`, side by side.
    pub(crate) fn objects(&self, sources: &[PathBuf], flags: &[String]) -> Result<Vec<PathBuf>> {
        std::thread::scope(|scope| {
            let jobs: Vec<_> = sources.iter().map(|source| scope.spawn(|| self.object(source, flags))).collect();
            jobs.into_iter().map(|job| job.join().ok().context("a compilation panicked")?).collect()
        })
    }

    /// An object is named for all that went into it, so that editing a runtime's script compiles nothing again.
    fn object(&self, source: &Path, flags: &[String]) -> Result<PathBuf> {
        let clang = || {
            let mut clang = self.toolchain.clang_with(&self.library, flags);
            clang.args(["-DNDEBUG", "-fwrapv", "-I"]).arg(&self.out).arg(source);
            clang
        };
        let preprocessed = run(clang().arg("-E"))?;
        let hash = blake3::Hasher::new().update(&preprocessed).update(flags.join(" ").as_bytes()).finalize();
        self.made_once(&hash.to_hex()[..16], |object| run(clang().arg("-c").arg("-o").arg(object)))
    }

    /// The functions that compilers call for what Wasm has no instruction for, such as 128-bit arithmetic.
    pub(crate) fn builtins(&self) -> Result<Vec<u8>> {
        let object = self.made_once("builtins", |object| {
            let mut zig = Command::new(self.toolchain.program());
            zig.arg("build-obj").arg(self.library.join("compiler_rt.zig"));
            zig.args(["-target", "wasm32-wasi", "-mcpu=generic", "-fPIC", "-OReleaseFast", "-fstrip", "-fno-builtin"]);
            zig.env("ZIG_GLOBAL_CACHE_DIR", self.out.join("zig")).env("ZIG_LOCAL_CACHE_DIR", self.out.join("zig"));
            run(zig.arg(format!("-femit-bin={}", object.display())))
        })?;
        // Zig has its own `sin` and the like too, which must not stand beside the C library's.
        let names = fs::read_to_string("glue/builtins.txt")?;
        let exports = names.split_whitespace().map(|name| format!("--export={name}"));
        self.shared_library(&[object], &exports.collect::<Vec<_>>())
    }

    pub(crate) fn shared_library(&self, objects: &[PathBuf], flags: &[String]) -> Result<Vec<u8>> {
        let library = self.out.join("library.so");
        run(self.toolchain.wasm_ld().arg("--strip-all").args(flags).args(objects).arg("-o").arg(&library))?;
        Ok(fs::read(library)?)
    }

    fn made_once(&self, name: &str, make: impl FnOnce(&Path) -> Result<Vec<u8>>) -> Result<PathBuf> {
        let object = self.out.join(format!("{name}-{}.o", stepbox_toolchain::VERSION));
        if !object.exists() {
            let unfinished = self.out.join(format!("{name}-unfinished.o"));
            make(&unfinished)?;
            fs::rename(unfinished, &object)?;
        }
        Ok(object)
    }
}

fn run(command: &mut Command) -> Result<Vec<u8>> {
    let output = command.output().with_context(|| format!("cannot run {command:?}"))?;
    ensure!(output.status.success(), "{command:?} failed:\n{}", String::from_utf8_lossy(&output.stderr));
    Ok(output.stdout)
}

/// The C files in `folders`, in order.
pub(crate) fn c_files(folders: &[&str]) -> Result<Vec<PathBuf>> {
    let mut files = Vec::new();
    for folder in folders {
        for entry in fs::read_dir(folder)? {
            files.push(entry?.path());
        }
    }
    files.retain(|file| file.extension().is_some_and(|extension| extension == "c"));
    files.sort();
    Ok(files)
}

pub(crate) fn flags<'a>(words: impl IntoIterator<Item = &'a str>) -> Vec<String> {
    words.into_iter().map(str::to_owned).collect()
}
