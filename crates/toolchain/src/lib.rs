//! The one compiler that builds C for the sandbox, the clang and wasm-ld inside Zig, and the build's npm packages.
//!
//! The build of the interpreters uses it, and so does `stepbox install --build`.
//! This crate is internal to stepbox and makes no promise of stability.

mod npm;

use std::fs::{self, File};
use std::io::ErrorKind;
use std::path::{Path, PathBuf};
use std::process::Command;

use anyhow::{Context, Result, bail, ensure};
use etcetera::BaseStrategy;

pub use self::npm::npm_packages;

/// Names the `zig` program, so that nothing is fetched.
pub const COMPILER_VARIABLE: &str = "STEPBOX_ZIG";
/// The only version that is used. Fuel counts depend on the code that it makes.
pub const VERSION: &str = "0.17.1";

const REQUIREMENTS: &str = include_str!("requirements.txt");

/// A checked installation of Zig.
pub struct Toolchain {
    zig: PathBuf,
}

/// `STEPBOX_CACHE_DIR`, or else stepbox's folder in the user's cache.
pub fn cache_dir() -> Option<PathBuf> {
    let named = std::env::var_os("STEPBOX_CACHE_DIR").filter(|path| !path.is_empty());
    named.map(PathBuf::from).or_else(|| Some(etcetera::choose_base_strategy().ok()?.cache_dir().join("stepbox")))
}

impl Toolchain {
    /// The compiler that [`COMPILER_VARIABLE`] names, or else the one in `cache_dir`, which is fetched if it is not there.
    pub fn obtain(cache_dir: &Path, notify: &dyn Fn(&str)) -> Result<Self> {
        if let Some(named) = std::env::var_os(COMPILER_VARIABLE).filter(|path| !path.is_empty()) {
            return Self::checked(named.into())
                .with_context(|| format!("{COMPILER_VARIABLE} names no usable compiler"));
        }
        let parent = std::path::absolute(cache_dir.join("toolchain"))?;
        let folder = parent.join(format!("zig-{VERSION}"));
        if !folder.is_dir() {
            fs::create_dir_all(&parent).with_context(|| format!("cannot create {}", parent.display()))?;
            let lock = File::create(parent.join("lock"))?;
            lock.lock()?;
            if !folder.is_dir() {
                notify(&format!(
                    "fetching the compiler, Zig {VERSION} (100 MB), once, into {}; set {COMPILER_VARIABLE} to use your own",
                    folder.display()
                ));
                fetch(&parent, &folder).with_context(|| {
                    format!("cannot fetch Zig {VERSION}; install it yourself, and set {COMPILER_VARIABLE} to its `zig`")
                })?;
            }
        }
        Self::checked(folder.join("zig")).with_context(|| format!("remove {}, which is damaged", folder.display()))
    }

    fn checked(zig: PathBuf) -> Result<Self> {
        let output = Command::new(&zig).arg("version").output();
        let output = output.with_context(|| format!("cannot run {}", zig.display()))?;
        let version = String::from_utf8_lossy(&output.stdout);
        ensure!(version.trim() == VERSION, "{} is version `{}`, not Zig {VERSION}", zig.display(), version.trim());
        Ok(Self { zig })
    }

    /// The `zig` program.
    pub fn program(&self) -> &Path {
        &self.zig
    }

    /// Clang with `flags`, set to make position-independent Wasm. Its system headers are those of WASI in `library`.
    pub fn clang_with(&self, library: &Path, flags: &[String]) -> Command {
        let mut command = Command::new(&self.zig);
        command.args(["clang", "--target=wasm32-wasip1", "-fPIC", "-nostdinc"]).args(flags);
        for headers in ["include", "libc/include/wasm-wasi-musl", "libc/include/generic-musl"] {
            command.arg("-isystem").arg(library.join(headers));
        }
        command
    }

    /// The linker, set to make a shared library that imports whatever it does not define.
    pub fn wasm_ld(&self) -> Command {
        let mut command = Command::new(&self.zig);
        command.args(["wasm-ld", "--experimental-pic", "-shared", "--unresolved-symbols=import-dynamic"]);
        command
    }

    /// Where Zig keeps its headers. That differs between its own archives and the packages of distributions.
    pub fn library_folder(&self) -> Result<PathBuf> {
        let output = Command::new(&self.zig).arg("env").output()?;
        let settings = String::from_utf8_lossy(&output.stdout);
        let folder = settings.lines().find_map(|line| line.trim().strip_prefix(".lib_dir = \"")?.strip_suffix("\","));
        Ok(std::path::absolute(folder.context("`zig env` does not say where Zig's headers are")?)?)
    }
}

/// The user's package manager knows their index and proxy, and checks the hash.
fn fetch(parent: &Path, folder: &Path) -> Result<()> {
    const MANAGERS: [&[&str]; 4] = [&["uv", "pip"], &["pip"], &["pip3"], &["python3", "-m", "pip"]];
    let staging = tempfile::tempdir_in(parent)?;
    fs::write(staging.path().join("requirements.txt"), REQUIREMENTS)?;
    let mut failures = String::new();
    for manager in MANAGERS {
        let mut command = Command::new(manager[0]);
        command.args(&manager[1..]).current_dir(staging.path()).env("PIP_REQUIRE_VIRTUALENV", "0").env("PIP_USER", "0");
        command.args(["install", "--quiet", "--require-hashes", "--no-deps", "--only-binary", ":all:"]);
        match command.args(["--requirement", "requirements.txt", "--target", "site"]).output() {
            Ok(output) if output.status.success() => {
                return Ok(fs::rename(staging.path().join("site/ziglang"), folder)?);
            }
            Ok(output) => failures += &format!("\n{}: {}", manager[0], String::from_utf8_lossy(&output.stderr).trim()),
            Err(error) if error.kind() == ErrorKind::NotFound => {}
            Err(error) => failures += &format!("\n{}: {error}", manager[0]),
        }
    }
    ensure!(!failures.is_empty(), "there is neither uv nor pip on the PATH");
    bail!("the package manager failed:{failures}")
}
