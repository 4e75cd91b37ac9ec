//! The wheels that an install can draw on: those that pip reaches, and those built before.

use std::collections::{BTreeMap, BTreeSet};
use std::fs;
use std::path::PathBuf;
use std::sync::OnceLock;
use std::thread;

use anyhow::{Context, Result};
use tempfile::TempDir;

use super::listing::{Candidate, File, Kind, Listing, Origin};
use super::metadata::Metadata;
use super::pip::{self, Pip};
use super::recipes::{self, Recipes};
use super::resolver::Source;
use super::wheel::Wheel;
use crate::types::Options;

/// How many pips run side by side.
const MAX_PROCESSES: usize = 4;
/// Starting pip costs about as much as looking up this many packages.
const MIN_BATCH: usize = 6;

pub(super) struct Indexes {
    pub recipes: Recipes,
    may_build: bool,
    index_options: Vec<String>,
    /// Not looked for until it is needed, so that an install with nothing to do is instant.
    pip: OnceLock<Pip>,
    listings: BTreeMap<String, Listing>,
    downloads: TempDir,
}

impl Indexes {
    pub(super) fn new(options: &Options) -> Result<Self> {
        let downloads = tempfile::tempdir()?;
        Ok(Self {
            recipes: Recipes::new(options.cache_dir.as_deref().unwrap_or(downloads.path()))?,
            may_build: options.may_build,
            index_options: pip::index_options(&options.indexes)?,
            pip: OnceLock::new(),
            listings: BTreeMap::new(),
            downloads,
        })
    }

    pub(super) fn pip(&self) -> Result<&Pip> {
        if let Some(pip) = self.pip.get() {
            return Ok(pip);
        }
        let pip = Pip::find(self.index_options.clone())?;
        Ok(self.pip.get_or_init(|| pip))
    }

    /// Where a wheel is, if it has been downloaded or built.
    pub(super) fn path(&self, name: &str, candidate: &Candidate) -> Option<PathBuf> {
        if let Origin::Built(path) = &candidate.origin {
            return Some(path.clone());
        }
        let is_it = |file: File| {
            file.name == name
                && file.candidate().is_some_and(|it| it.version == candidate.version && it.kind == candidate.kind)
        };
        let mut entries = fs::read_dir(self.downloads.path()).ok()?.flatten();
        Some(entries.find(|entry| entry.file_name().to_str().and_then(File::parse).is_some_and(is_it))?.path())
    }

    /// The numpy to build against: the newest, since what is built against it runs on older ones too.
    pub(super) fn numpy_wheel(&mut self) -> Result<PathBuf> {
        let name = "numpy".to_owned();
        let listing = self.list(std::slice::from_ref(&name))?.remove(&name).unwrap_or_default();
        let wasm = listing.candidates.iter().filter(|it| it.kind == Kind::Wasm && !it.is_yanked);
        let newest =
            wasm.max_by_key(|it| &it.version).with_context(|| format!("it needs numpy: {}", listing.explain_lack()))?;
        for metadata in self.metadata(&[(name.clone(), newest.clone())])? {
            metadata.map_err(anyhow::Error::msg).context("it needs numpy")?;
        }
        self.path(&name, newest).context("it needs numpy")
    }

    /// A wheel from an index beats a build. Until there is either, the Linux wheel tells what a build will need.
    fn with_recipe(&self, name: &str) -> Listing {
        let mut listing = self.listings.get(name).cloned().unwrap_or_default();
        let Some(recipe) = self.recipes.get(name).filter(|_| !listing.has_wasm()) else { return listing };
        let is_to_be_built = |it: &Candidate| it.version.to_string() == recipe.version;
        if let Some(built) = self.recipes.built(name) {
            listing.releases.insert(built.version.clone());
            listing.candidates.push(built);
        } else if !recipes::has_useful_half(name) && listing.candidates.iter().any(is_to_be_built) {
            listing.candidates.retain(is_to_be_built);
        }
        listing
    }

    /// Returns why each of the others failed. pip saves all or nothing, so a batch that fails is halved.
    fn download(&self, pip: &Pip, wheels: &[&(String, Candidate)]) -> Vec<(String, String)> {
        let pins: Vec<_> = wheels.iter().map(|(name, it)| format!("{name}=={}", it.version)).collect();
        let platforms: BTreeSet<_> = wheels
            .iter()
            .filter_map(|(_, it)| if let Origin::Index { platform } = &it.origin { Some(&**platform) } else { None })
            .collect();
        let is_offline =
            wheels.iter().all(|(name, _)| self.listings.get(name).is_some_and(|it| it.unreachable.is_some()));
        match (pip.download(&pins, &Vec::from_iter(platforms), self.downloads.path(), is_offline), wheels) {
            (Ok(()), _) => Vec::new(),
            (Err(error), [(name, _)]) => vec![(name.clone(), format!("{error:#}"))],
            (Err(_), _) => wheels.chunks(wheels.len().div_ceil(2)).flat_map(|half| self.download(pip, half)).collect(),
        }
    }

    fn read(&self, name: &str, candidate: &Candidate) -> Result<Metadata> {
        let path = self
            .path(name, candidate)
            .with_context(|| format!("pip saved no wheel of {name} {}", candidate.version))?;
        let metadata = Wheel::open(&path, name).and_then(|mut wheel| wheel.metadata());
        metadata.with_context(|| format!("the wheel of {name} {} is refused", candidate.version))
    }
}

impl Source for Indexes {
    fn list(&mut self, names: &[String]) -> Result<BTreeMap<String, Listing>> {
        let missing: Vec<_> = names.iter().filter(|name| !self.listings.contains_key(*name)).cloned().collect();
        let pip = self.pip()?;
        for listings in side_by_side(batches(&missing), |names| pip.list(names)) {
            self.listings.extend(listings?);
        }
        Ok(names.iter().map(|name| (name.clone(), self.with_recipe(name))).collect())
    }

    fn metadata(&mut self, wheels: &[(String, Candidate)]) -> Result<Vec<Result<Metadata, String>>> {
        // Asked for several kinds at once, pip would take a Linux or a wasm wheel over a pure one.
        let missing: Vec<_> = wheels.iter().filter(|(name, candidate)| self.path(name, candidate).is_none()).collect();
        let by_kind = [Kind::Pure, Kind::Wasm, Kind::Half]
            .map(|kind| missing.iter().copied().filter(|(_, it)| it.kind == kind).collect::<Vec<_>>());
        let pip = self.pip()?;
        let failed = side_by_side(by_kind.iter().flat_map(|wheels| batches(wheels)), |batch| self.download(pip, batch));
        let failed: BTreeMap<_, _> = failed.into_iter().flatten().collect();
        let read = |(name, candidate): &(String, Candidate)| match failed.get(name) {
            Some(cause) => Err(cause.clone()),
            None => self.read(name, candidate).map_err(|error| format!("{error:#}")),
        };
        Ok(wheels.iter().map(read).collect())
    }

    fn may_have_better(&self, name: &str) -> bool {
        let has_recipe = self.recipes.get(name).is_some();
        !self.index_options.is_empty() || has_recipe && (self.may_build || self.recipes.built(name).is_some())
    }
}

fn batches<T>(items: &[T]) -> impl Iterator<Item = &[T]> {
    items.chunks(items.len().div_ceil(MAX_PROCESSES).max(MIN_BATCH))
}

fn side_by_side<T: Send, R: Send>(items: impl Iterator<Item = T>, work: impl Fn(T) -> R + Sync) -> Vec<R> {
    thread::scope(|scope| {
        let threads: Vec<_> = items.map(|item| scope.spawn(|| work(item))).collect();
        threads.into_iter().map(|it| it.join().unwrap_or_else(|panic| std::panic::resume_unwind(panic))).collect()
    })
}
