//! Turns chosen versions into what to change in the folder, and what to tell the user.

use std::collections::BTreeSet;

use super::graph::Node;
use super::listing::{Candidate, Kind, Origin, WASM_PLATFORM};
use super::project::Project;
use super::recipes::{self, Recipe, Recipes};
use super::requests::Requests;
use super::resolver::Resolution;

#[derive(Default)]
pub(super) struct Plan {
    pub changes: Vec<Change>,
    /// The packages that are needed but stay out, each with the cause.
    pub failures: Vec<(String, String)>,
    /// Those that only a build would make whole.
    pub to_build: BTreeSet<String>,
    pub notes: Vec<String>,
}

pub(super) struct Change {
    pub name: String,
    pub candidate: Candidate,
    /// To be given once it is installed.
    pub notes: Vec<String>,
}

const NUMPY_NOTE: &str = "numpy's default integer has 32 bits here, so arithmetic on it overflows silently past \
    2,147,483,647 (use dtype=np.int64), and floating-point errors raise no warnings";

pub(super) fn plan(resolution: &Resolution, requests: &Requests, recipes: &Recipes) -> Plan {
    let mut plan = Plan::default();
    for (name, project) in &resolution.projects {
        if let Some(refusal) = &project.refusal
            && requests.get(name).is_some_and(|it| it.line.is_some())
        {
            plan.failures.push((name.clone(), refusal.clone()));
        }
        if let Some(node) = resolution.graph.get(name) {
            let is_whole = project.candidates.iter().any(|it| it.kind != Kind::Half);
            plan.add(&Package { name, project, node, resolution }, recipes.get(name).filter(|_| !is_whole));
        }
    }
    plan
}

struct Package<'a> {
    name: &'a str,
    project: &'a Project,
    node: &'a Node,
    resolution: &'a Resolution,
}

impl Plan {
    /// `recipe` is given if the package has no wheel but for one that could be built.
    fn add(&mut self, package: &Package, recipe: Option<&Recipe>) {
        let Package { name, project, node, .. } = *package;
        let is_unreachable =
            project.chosen.is_none() && project.listing.as_ref().is_some_and(|it| it.unreachable.is_some());
        let mut notes = Vec::new();
        if let Some(recipe) = recipe.filter(|_| !is_unreachable) {
            let advice = format!(
                "`stepbox install --build` builds {name} {} from source, which {}; or `--index` can bring a wheel for {WASM_PLATFORM}",
                recipe.version,
                recipe.cost()
            );
            let installs_half =
                recipes::has_useful_half(name) && !node.dependents.is_empty() && project.chosen.is_some();
            // A lock pins what is only needed indirectly, too.
            let is_named = project.is_asked_now() && project.range().and_then(|it| it.pin()).is_none();
            if node.is_needed {
                self.to_build.insert(name.to_owned());
            }
            if installs_half && !is_named {
                notes.push(format!("{name} lacks its native code, so it cannot open or make images; {advice}"));
            } else if node.is_needed {
                self.fail(package, &format!("the index has no wheel of it for the sandbox; {advice}"));
            }
            if !installs_half {
                return;
            }
        }
        let Some(chosen) = &project.chosen else {
            if node.is_needed {
                self.fail(package, &project.explain_lack());
            } else if !project.rejected.is_empty() {
                self.notes.push(format!("{name} may no longer work: {}", project.explain_lack()));
            }
            return;
        };
        if chosen.origin == Origin::Installed {
            let is_new_request = project.request.as_ref().is_some_and(|it| !it.was_met);
            self.notes.extend(package.explain_substitute(chosen).filter(|_| is_new_request));
            return;
        }
        notes.extend(package.explain_substitute(chosen).or_else(|| package.explain_old(chosen)));
        notes.extend(node.unreadable.iter().map(|cause| format!("{name} may not work: {cause}")));
        if name == "numpy" && project.installed.as_ref().is_none_or(|it| it.candidate.kind == Kind::Half) {
            notes.push(NUMPY_NOTE.to_owned());
        }
        self.changes.push(Change { name: name.to_owned(), candidate: chosen.clone(), notes });
    }

    fn fail(&mut self, package: &Package, cause: &str) {
        let dependents: Vec<_> = package.node.dependents.keys().map(String::as_str).collect();
        let suffix =
            if dependents.is_empty() { String::new() } else { format!(" (needed by {})", dependents.join(", ")) };
        if package.project.refusal.is_none() {
            self.failures.push((package.name.to_owned(), format!("{cause}{suffix}")));
        }
    }
}

impl Package<'_> {
    /// For a version other than the one asked for.
    fn explain_substitute(&self, chosen: &Candidate) -> Option<String> {
        let range = self.project.range().filter(|range| !range.contains(&chosen.version))?;
        let cause = self.why_not(self.project.candidates.iter().find(|it| range.contains(&it.version)));
        Some(format!("using {name} {} instead of {name}{range}{cause}", chosen.version, name = self.name))
    }

    /// For a version that is older than its dependents would allow, since that could be a surprise.
    fn explain_old(&self, chosen: &Candidate) -> Option<String> {
        let mut releases = self.project.listing.as_ref()?.releases.iter();
        let is_asked = |it: &_| self.project.range().is_none_or(|range| range.contains(it));
        let newest = releases.rfind(|it| !it.any_prerelease() && is_asked(it) && self.node.allows(it))?;
        let candidate = self.project.candidates.iter().find(|it| it.version == *newest);
        let was_installed = self.project.installed.as_ref().is_some_and(|it| it.candidate.version == chosen.version);
        (*newest > chosen.version && chosen.kind != Kind::Wasm && !was_installed)
            .then(|| format!("using {} {} instead of {newest}{}", self.name, chosen.version, self.why_not(candidate)))
    }

    /// The end of a sentence that has just named the version.
    fn why_not(&self, candidate: Option<&Candidate>) -> String {
        let Some(Candidate { version, .. }) = candidate else {
            return ", which has no wheel that runs on the sandbox's Python 3.14".to_owned();
        };
        if let Some(cause) = self.project.rejected.get(version) {
            return format!(": {cause}");
        }
        let barring = self.node.dependents.iter().find(|(_, range)| !range.contains(version));
        let barring =
            barring.and_then(|(name, range)| Some((name, self.resolution.projects[name].chosen.as_ref()?, range)));
        match barring {
            Some((name, chosen, range)) => format!(": {name} {} needs {}{range}", chosen.version, self.name),
            None => ", to suit the versions asked for of other packages".to_owned(),
        }
    }
}
