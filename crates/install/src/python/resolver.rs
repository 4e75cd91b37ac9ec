//! Chooses one consistent set of versions. It does no I/O of its own.
//!
//! Each round gives every package the best version that its dependents allow, and asks the [`Source`] for all that is
//! missing at once. When nothing changes, one conflict is mended by moving a dependent. Unlike pip, it does not fail as
//! a whole: a pin gives way, or one package is left out.

use std::collections::BTreeMap;

use anyhow::{Context, Result, bail};
use pep440_rs::Version;

use super::graph::{self, Graph, Node};
use super::listing::{Candidate, Kind, Listing, Origin};
use super::metadata::Metadata;
use super::project::{Firmness, Project};
use super::requests::Requests;
use super::requirement::Range;
use super::search::{self, Fit};
use super::site::{Condition, Installed};

/// Packages that need each other could take turns for ever. After this many changes, one keeps any version that is
/// allowed, and never returns to one that it leaves.
const MAX_FREE_CHANGES: usize = 12;
const MAX_ROUNDS: usize = 10_000;

/// The indexes. Each call is slow, but hardly slower for many packages than for one.
pub(super) trait Source {
    fn list(&mut self, names: &[String]) -> Result<BTreeMap<String, Listing>>;
    /// One answer for each wheel, in order. The inner error says why it cannot be had.
    fn metadata(&mut self, wheels: &[(String, Candidate)]) -> Result<Vec<Result<Metadata, String>>>;
    /// Whether there may now be a wheel with native code that an earlier install did not see.
    fn may_have_better(&self, name: &str) -> bool;
}

pub(super) struct Resolution {
    pub projects: BTreeMap<String, Project>,
    pub graph: Graph,
}

pub(super) fn resolve(
    requests: &Requests,
    installed: &BTreeMap<String, Installed>,
    source: &mut dyn Source,
) -> Result<Resolution> {
    let mut resolver = Resolver { projects: BTreeMap::new(), source };
    for (name, request) in requests {
        resolver.project(name).request = Some(request.clone());
    }
    for (name, installed) in installed {
        let project = resolver.project(name);
        project.metadata.insert(installed.candidate.version.clone(), installed.metadata.clone());
        project.candidates = vec![installed.candidate.clone()];
        project.installed = Some(installed.clone());
    }
    for _ in 0..MAX_ROUNDS {
        let graph = graph::walk(&resolver.projects);
        if !(resolver.list_missing(&graph)? || resolver.choose(&graph)? || resolver.mend(&graph)?) {
            return Ok(Resolution { projects: resolver.projects, graph });
        }
    }
    bail!("the versions of these packages do not settle; pin some of them")
}

struct Resolver<'a> {
    projects: BTreeMap<String, Project>,
    source: &'a mut dyn Source,
}

/// A package whose chosen version accepts none of the `offered` versions of a dependency.
struct Clash<'a> {
    dependent: &'a str,
    dependency: &'a str,
    offered: Vec<Version>,
}

/// The steps of a round return whether they changed anything.
impl Resolver<'_> {
    fn project(&mut self, name: &str) -> &mut Project {
        self.projects.entry(name.to_owned()).or_default()
    }

    fn list_missing(&mut self, graph: &Graph) -> Result<bool> {
        let missing = graph.iter().filter(|(name, node)| self.needs_listing(name, node));
        self.list(&missing.map(|(name, _)| name.clone()).collect::<Vec<_>>())
    }

    fn list(&mut self, names: &[String]) -> Result<bool> {
        if names.is_empty() {
            return Ok(false);
        }
        let mut listings = self.source.list(names)?;
        for name in names {
            self.project(name).set_listing(name, listings.remove(name).unwrap_or_default());
        }
        Ok(true)
    }

    fn needs_listing(&self, name: &str, node: &Node) -> bool {
        let Some(project) = self.projects.get(name) else { return true };
        if project.listing.is_some() {
            return false;
        }
        let Some(Installed { candidate, condition, .. }) = &project.installed else { return true };
        if *condition == Condition::Broken || !node.allows(&candidate.version) {
            return true;
        }
        let is_as_asked = project.range().is_none_or(|range| range.contains(&candidate.version));
        let is_settled = is_as_asked || project.request.as_ref().is_some_and(|it| it.was_met);
        let is_makeshift = !is_as_asked || candidate.kind == Kind::Half;
        node.is_needed
            && (*condition == Condition::Stale || !is_settled || is_makeshift && self.source.may_have_better(name))
    }

    fn choose(&mut self, graph: &Graph) -> Result<bool> {
        let mut changes = Vec::new();
        for (name, node) in graph {
            let project = &self.projects[name];
            let best = project.usable().find(|it| node.allows(&it.version));
            let still_usable = project.usable().find(|it| Some(*it) == project.chosen.as_ref());
            let is_restless = project.changes > MAX_FREE_CHANGES;
            let best = still_usable.filter(|it| is_restless && node.allows(&it.version)).or(best);
            // In a conflict it stays as it is, until that is mended.
            let next = if self.can_keep_pin(name, node) { still_usable } else { best.or(still_usable) };
            if next != project.chosen.as_ref() {
                changes.push((name.clone(), next.cloned()));
            }
        }
        let wheels = changes.iter().filter_map(|(name, next)| Some((name.clone(), next.clone()?)));
        self.read_metadata(wheels.collect())?;
        let has_changes = !changes.is_empty();
        for (name, next) in changes {
            let project = self.project(&name);
            let left = std::mem::replace(&mut project.chosen, next);
            if project.changes > MAX_FREE_CHANGES {
                project.reject(left.map(|it| it.version), "the packages that need it do not agree on a version");
            }
            project.changes += 1;
        }
        Ok(has_changes)
    }

    fn read_metadata(&mut self, mut wheels: Vec<(String, Candidate)>) -> Result<()> {
        wheels.retain(|(_, candidate)| candidate.origin != Origin::Installed);
        if wheels.is_empty() {
            return Ok(());
        }
        for ((name, Candidate { version, .. }), metadata) in wheels.iter().zip(self.source.metadata(&wheels)?) {
            let project = self.project(name);
            match metadata {
                Ok(metadata) => match metadata.other_python() {
                    Some(python) => {
                        project.reject([version.clone()], &format!("{name} {version} needs Python {python}"))
                    }
                    None => drop(project.metadata.insert(version.clone(), metadata)),
                },
                // A download that fails is no reason to install another version.
                Err(cause) => project.reject_all(&cause),
            }
        }
        Ok(())
    }

    /// Whether a pin is only barred by dependents that matter less, and that may have another version.
    fn can_keep_pin(&self, name: &str, node: &Node) -> bool {
        let project = &self.projects[name];
        let Some(best) = project.usable().next() else { return false };
        let firmness = project.firmness(&best.version);
        let may_move =
            |dependent: &String| self.firmness(dependent) < firmness && !self.projects[dependent].is_stubborn;
        firmness > Firmness::Free
            && !project.usable().any(|it| project.firmness(&it.version) == firmness && node.allows(&it.version))
            && node.dependents.iter().all(|(dependent, range)| range.contains(&best.version) || may_move(dependent))
    }

    fn firmness(&self, name: &str) -> Firmness {
        let project = &self.projects[name];
        project.chosen.as_ref().map_or(Firmness::Free, |it| project.firmness(&it.version))
    }

    fn usable_versions(&self, name: &str, filter: impl Fn(&Version) -> bool) -> Vec<Version> {
        self.projects[name].usable().map(|it| it.version.clone()).filter(filter).collect()
    }

    /// A dependency with no usable version at all is no conflict. It is reported, and its dependents are installed.
    fn mend(&mut self, graph: &Graph) -> Result<bool> {
        // These come first: such a dependent must move in any case, which may end the other conflicts.
        for (dependency, node) in graph {
            let offered = self.usable_versions(dependency, |_| true);
            let is_unmet = |range: &Range| !offered.is_empty() && search::fit(range, &offered) != Fit::Fits;
            if let Some((dependent, _)) = node.dependents.iter().find(|(_, range)| is_unmet(range)) {
                let cause = match &self.projects[dependency].listing {
                    Some(listing) if listing.unreachable.is_some() => listing.explain_lack(),
                    _ => "no such version can run here".to_owned(),
                };
                let cause = format!("{}, and {cause}", self.describe_need(dependent, dependency, node));
                self.force(graph, &[Clash { dependent, dependency, offered }], &cause)?;
                return Ok(true);
            }
        }
        for (name, node) in graph {
            if self.can_keep_pin(name, node) {
                self.make_way_for_pin(graph, name)?;
                return Ok(true);
            }
            if self.projects[name].usable().next().is_some()
                && self.usable_versions(name, |it| node.allows(it)).is_empty()
            {
                self.settle_dispute(graph, name)?;
                return Ok(true);
            }
        }
        Ok(false)
    }

    fn describe_need(&self, dependent: &str, dependency: &str, node: &Node) -> String {
        let version = self.projects[dependent].chosen.as_ref().map(|it| it.version.to_string()).unwrap_or_default();
        format!("{dependent} {version} needs {dependency}{}", node.dependents[dependent])
    }

    fn make_way_for_pin(&mut self, graph: &Graph, dependency: &str) -> Result<()> {
        let pinned = &self.projects[dependency];
        let offered = self.usable_versions(dependency, |it| pinned.firmness(it) > Firmness::Free);
        let best = offered.first().context("a pin has no version")?;
        let barring = graph[dependency].dependents.iter().find(|(_, range)| !range.contains(best));
        let (dependent, _) = barring.context("nothing bars a pin")?;
        if self.projects[dependent].listing.is_none() {
            return self.list(std::slice::from_ref(dependent)).map(drop);
        }
        let project = &self.projects[dependent];
        // One that has left its own pin does not go below it, nor does any go back to what it has avoided.
        let (floor, avoided) = (project.range().and_then(Range::pin).cloned(), project.avoided.clone());
        let floor = floor.filter(|_| self.firmness(dependent) == Firmness::Free);
        let is_allowed =
            |it: &Version| graph[dependent].allows(it) && !avoided.contains(it) && Some(it) >= floor.as_ref();
        let passed = self.search(graph, &Clash { dependent, dependency, offered }, &is_allowed)?;
        let project = self.project(dependent);
        let before = project.avoided.len();
        project.avoided.extend(passed.into_iter().flatten());
        project.is_stubborn = project.avoided.len() == before;
        Ok(())
    }

    /// Each dependent accepts some version, but none suits them all.
    fn settle_dispute(&mut self, graph: &Graph, dependency: &str) -> Result<()> {
        let node = &graph[dependency];
        let mut clashes = Vec::new();
        for (dependent, _) in node.dependents.iter().filter(|(_, range)| !range.is_any()) {
            let others = || node.dependents.iter().filter(|(other, _)| *other != dependent);
            let offered = self.usable_versions(dependency, |it| others().all(|(_, range)| range.contains(it)));
            clashes.push(Clash { dependent, dependency, offered });
        }
        if clashes.iter().any(|it| !it.offered.is_empty()) {
            clashes.retain(|it| !it.offered.is_empty());
        }
        let needs: Vec<_> = clashes.iter().map(|it| self.describe_need(it.dependent, dependency, node)).collect();
        clashes.sort_by_key(|it| (self.firmness(it.dependent), self.projects[it.dependent].installed.is_some()));
        self.force(graph, &clashes, &format!("no version of {dependency} suits all: {}", needs.join(", ")))
    }

    /// Moves the first dependent that can move, or else leaves one out.
    fn force(&mut self, graph: &Graph, clashes: &[Clash], cause: &str) -> Result<()> {
        for Clash { dependent, .. } in clashes {
            let project = self.project(dependent);
            if !project.avoided.is_empty() {
                project.avoided.clear();
                project.is_stubborn = true;
                return Ok(());
            }
            if project.listing.is_none() {
                return self.list(&[(*dependent).to_owned()]).map(drop);
            }
        }
        // A lone culprit goes wherever it must. Of several, one whose own dependents agree is better.
        for must_be_allowed in [true, false].into_iter().skip(usize::from(clashes.len() == 1)) {
            for clash in clashes.iter().filter(|it| !it.offered.is_empty()) {
                let is_allowed = |it: &Version| !must_be_allowed || graph[clash.dependent].allows(it);
                if let Some(passed) = self.search(graph, clash, &is_allowed)? {
                    self.project(clash.dependent).reject(passed, cause);
                    return Ok(());
                }
            }
        }
        let loser = clashes.iter().min_by_key(|it| self.projects[it.dependent].installed.is_some());
        self.project(loser.context("a conflict has no cause")?.dependent).reject_all(cause);
        Ok(())
    }

    /// If another version of the dependent ends the clash, returns the versions that do not.
    fn search(
        &mut self,
        graph: &Graph,
        clash: &Clash,
        is_allowed: &dyn Fn(&Version) -> bool,
    ) -> Result<Option<Vec<Version>>> {
        let project = &self.projects[clash.dependent];
        let current = project.chosen.clone().context("a dependent has no version")?.version;
        let start = search::fit(&graph[clash.dependency].dependents[clash.dependent], &clash.offered);
        let is_proper =
            |it: &&Candidate| !it.version.any_prerelease() || it.kind == Kind::Wasm || current.any_prerelease();
        let mut others: Vec<_> =
            project.usable().filter(is_proper).filter(|it| is_allowed(&it.version)).cloned().collect();
        others.sort_by(|a, b| a.version.cmp(&b.version));
        let newer: Vec<_> = others.iter().filter(|it| it.version > current).cloned().collect();
        let older: Vec<_> = others.iter().rev().filter(|it| it.version < current).cloned().collect();
        let directions = match start {
            Fit::WantsOlder => vec![newer],
            Fit::WantsNewer => vec![older],
            _ => vec![newer, older],
        };
        for versions in directions {
            let found = search::first_fitting(&versions, start, |it| self.probe(graph, clash, &current, it))?;
            let Some(found) = found.map(|index| &versions[index].version) else { continue };
            let is_passed = |it: &Version| match start {
                Fit::WantsOlder => it < found,
                Fit::WantsNewer => it > found,
                _ => it != found && (Ord::min(found, &current)..=Ord::max(found, &current)).contains(&it),
            };
            return Ok(Some(self.usable_versions(clash.dependent, is_passed)));
        }
        Ok(None)
    }

    fn probe(&mut self, graph: &Graph, clash: &Clash, current: &Version, candidate: &Candidate) -> Result<Fit> {
        if !self.projects[clash.dependent].metadata.contains_key(&candidate.version) {
            self.read_metadata(vec![(clash.dependent.to_owned(), candidate.clone())])?;
        }
        let Some(metadata) = self.projects[clash.dependent].metadata.get(&candidate.version) else {
            return Ok(Fit::Misses);
        };
        let needs: Vec<_> = metadata
            .dependencies(&graph[clash.dependent].extras)
            .flatten()
            .filter(|it| it.name == clash.dependency)
            .collect();
        // It is from before the dependency, or did not declare it. Either way it is not what was meant.
        if needs.is_empty() && candidate.version.release()[0] < current.release()[0] {
            return Ok(Fit::WantsOlder);
        }
        Ok(search::fit(&Range(needs.into_iter().flat_map(|it| it.range.0).collect()), &clash.offered))
    }
}

#[cfg(test)]
mod tests;
