//! Builds the few packages that have no wheel for the sandbox but a tested recipe, and keeps what it built.

use std::collections::BTreeMap;
use std::fs;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};

use anyhow::{Context, Result, bail, ensure};
use serde::Deserialize;
use stepbox_toolchain::Toolchain;

use super::listing::{Candidate, File, Kind, Origin};
use super::pip::Pip;

const FILES: &[(&str, &[u8])] = include!(concat!(env!("OUT_DIR"), "/recipes.rs"));

#[derive(Deserialize)]
pub(super) struct Recipe {
    pub version: String,
    cpu_minutes: f64,
}

pub(super) struct Recipes {
    by_name: BTreeMap<String, Recipe>,
    cache_dir: PathBuf,
    /// Another recipe or compiler makes other wheels, so each has its own folder.
    wheels: PathBuf,
}

/// What a build takes from outside.
pub(super) struct Inputs<'a> {
    pub pip: &'a Pip,
    pub python_sysconfig: &'a [u8],
    pub numpy_wheel: Option<PathBuf>,
}

impl Recipe {
    pub(super) fn cost(&self) -> String {
        let minutes = self.cpu_minutes.ceil();
        let plural = if minutes > 1.0 { "s" } else { "" };
        format!(
            "runs the package's own code on this machine, and takes about {minutes} minute{plural} of CPU time, once"
        )
    }
}

/// Pillow's half lets the packages that import it start, and they often use it for little. That of pandas does nothing.
pub(super) fn has_useful_half(name: &str) -> bool {
    name == "pillow"
}

pub(super) fn needs_numpy(name: &str) -> bool {
    name == "pandas"
}

impl Recipes {
    pub(super) fn new(cache_dir: &Path) -> Result<Self> {
        let mut hasher = blake3::Hasher::new();
        hasher.update(stepbox_toolchain::VERSION.as_bytes());
        for (name, content) in FILES {
            hasher.update(name.as_bytes()).update(blake3::hash(content).as_bytes());
        }
        let cache_dir = std::path::absolute(cache_dir)?;
        let wheels = cache_dir.join("wheels").join(&hasher.finalize().to_hex()[..16]);
        let list = FILES.iter().find(|(name, _)| *name == "recipes.json").map_or(&b"{}"[..], |(_, content)| content);
        Ok(Self { by_name: serde_json::from_slice(list)?, cache_dir, wheels })
    }

    pub(super) fn get(&self, name: &str) -> Option<&Recipe> {
        self.by_name.get(name)
    }

    pub(super) fn built(&self, name: &str) -> Option<Candidate> {
        self.get(name).and_then(|_| find_wheel(&self.wheels, name))
    }

    pub(super) fn build(&self, name: &str, inputs: &Inputs, notify: &dyn Fn(&str)) -> Result<()> {
        let recipe = self.get(name).context("there is no recipe for it")?;
        fs::create_dir_all(&self.wheels).with_context(|| format!("cannot create {}", self.wheels.display()))?;
        let lock = fs::File::create(self.wheels.join(format!("{name}.lock")))?;
        if lock.try_lock().is_err() {
            notify(&format!("waiting for another install, which is building {name}"));
            lock.lock()?;
        }
        if self.built(name).is_some() {
            return Ok(());
        }
        notify(&format!("building {name} {} from source, which {}", recipe.version, recipe.cost()));
        let toolchain = Toolchain::obtain(&self.cache_dir, notify)?;
        let staging = tempfile::tempdir_in(&self.wheels)?;
        run(name, inputs, &toolchain, staging.path())?;
        let Some(Candidate { origin: Origin::Built(wheel), .. }) = find_wheel(&staging.path().join("out"), name) else {
            bail!("the build left no wheel");
        };
        Ok(fs::rename(&wheel, self.wheels.join(wheel.file_name().unwrap_or_default()))?)
    }
}

fn run(name: &str, inputs: &Inputs, toolchain: &Toolchain, staging: &Path) -> Result<()> {
    let [recipes, wheels, work, out] = ["recipes", "wheels", "work", "out"].map(|folder| staging.join(folder));
    [&recipes, &wheels, &work, &out].into_iter().try_for_each(fs::create_dir)?;
    FILES.iter().try_for_each(|(file, content)| fs::write(recipes.join(file), content))?;
    let sysconfig = staging.join("_sysconfigdata.py");
    fs::write(&sysconfig, inputs.python_sysconfig)?;
    if let Some(numpy) = &inputs.numpy_wheel {
        fs::copy(numpy, wheels.join(numpy.file_name().unwrap_or_default()))?;
    }
    // A bare name is looked up on the PATH, but a relative path would not outlast the change of folder.
    let zig = toolchain.program();
    let zig = if zig.components().count() > 1 { std::path::absolute(zig)? } else { zig.to_owned() };
    let mut command = Command::new("python3");
    command.arg("build.py").arg(name).arg("--zig").arg(zig).arg("--zig-lib").arg(toolchain.library_folder()?);
    for (option, path) in [("--sysconfig", &sysconfig), ("--wheels", &wheels), ("--work", &work), ("--out", &out)] {
        command.arg(option).arg(path);
    }
    command.args(&inputs.pip.index_options).arg("--").args(inputs.pip.command);
    command.current_dir(recipes).stdin(Stdio::null()).stdout(std::io::stderr());
    let status = command.status().context("building needs python3 on the PATH")?;
    ensure!(status.success(), "the build failed ({status}); its own messages are above");
    Ok(())
}

fn find_wheel(folder: &Path, name: &str) -> Option<Candidate> {
    fs::read_dir(folder).ok()?.flatten().find_map(|entry| {
        let file = File::parse(entry.file_name().to_str()?).filter(|file| file.name == name)?;
        let candidate = file.candidate().filter(|it| it.kind == Kind::Wasm)?;
        Some(Candidate { origin: Origin::Built(entry.path()), ..candidate })
    })
}
