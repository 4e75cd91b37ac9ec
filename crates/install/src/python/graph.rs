//! Who needs what, given the versions that are chosen so far.

use std::collections::{BTreeMap, BTreeSet};

use pep440_rs::Version;

use super::listing::Origin;
use super::project::Project;
use super::requirement::Range;

pub(super) type Graph = BTreeMap<String, Node>;

#[derive(Default)]
pub(super) struct Node {
    /// What is asked for now leads here. The other nodes are only kept consistent.
    pub is_needed: bool,
    pub extras: BTreeSet<String>,
    /// The packages that depend on this one, and what each of them allows.
    pub dependents: BTreeMap<String, Range>,
    /// Dependencies that cannot be followed, such as URLs.
    pub unreadable: BTreeSet<String>,
}

impl Node {
    pub(super) fn allows(&self, version: &Version) -> bool {
        self.dependents.values().all(|range| range.contains(version))
    }
}

/// Everything that is installed is a root too, since some script may import it.
pub(super) fn walk(projects: &BTreeMap<String, Project>) -> Graph {
    let mut graph = Graph::new();
    for (name, project) in projects.iter().filter(|(_, it)| it.is_asked_now() || it.installed.is_some()) {
        let extras = project.request.as_ref().map(|it| it.requirement.extras.clone()).unwrap_or_default();
        graph.insert(name.clone(), Node { is_needed: project.is_asked_now(), extras, ..Node::default() });
    }
    let mut pending: Vec<_> = graph.keys().cloned().collect();
    while let Some(name) = pending.pop() {
        let Some(project) = projects.get(&name) else { continue };
        let Some(chosen) = &project.chosen else { continue };
        let Some(metadata) = project.metadata.get(&chosen.version) else { continue };
        let (is_needed, extras) = (graph[&name].is_needed, graph[&name].extras.clone());
        for dependency in metadata.dependencies(&extras) {
            let dependency = match dependency {
                Ok(dependency) => dependency,
                Err(error) => {
                    graph.entry(name.clone()).or_default().unreadable.insert(format!("{error:#}"));
                    continue;
                }
            };
            let is_new = !graph.contains_key(&dependency.name);
            // What an unrelated package has lacked before is not looked for again.
            let is_installed = projects.get(&dependency.name).is_some_and(|it| it.installed.is_some());
            let is_asked_now = projects.get(&dependency.name).is_some_and(Project::is_asked_now);
            if !is_needed && chosen.origin == Origin::Installed && !is_installed && !is_asked_now {
                continue;
            }
            let node = graph.entry(dependency.name.clone()).or_default();
            if is_new || is_needed && !node.is_needed || !dependency.extras.is_subset(&node.extras) {
                pending.push(dependency.name.clone());
            }
            node.is_needed |= is_needed;
            node.extras.extend(dependency.extras);
            if dependency.name != name {
                let range = node.dependents.entry(name.clone()).or_default();
                let added: Vec<_> = dependency.range.0.into_iter().filter(|it| !range.0.contains(it)).collect();
                range.0.extend(added);
            }
        }
    }
    graph
}
