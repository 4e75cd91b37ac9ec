//! `stepbox install`: the only command that fetches anything.

use std::collections::BTreeSet;
use std::process::ExitCode;
use std::time::{Duration, Instant};

use anyhow::{Result, bail};
use clap::Args;
use stepbox::{Config, ErrorKind, Language, LoadError, Requirements, RunOptions, Workspace};
use stepbox_install::{Failure, Options, PythonInstaller, install_javascript, require_registry_name};

use crate::machine::{SCRIPT_SLOTS, executor};
use crate::output;
use crate::target::{Located, TargetFlags};

const PROGRESS_INTERVAL: Duration = Duration::from_secs(10);
/// Marks a name as npm's where no script says which language is meant.
const NPM_PREFIX: &str = "npm:";

#[derive(Args)]
#[command(mut_arg("target", |target| target.required(false).default_value("").value_parser(target_or_nothing)
    .hide_default_value(true).help("A flow, a script, or a folder of them [default: the whole workspace]")))]
pub(crate) struct Install {
    #[command(flatten)]
    target: TargetFlags,
    /// Install this instead of what the imports suggest, such as `python-dateutil==2.9.0` or `npm:zod`
    #[arg(long = "package", value_name = "NAME")]
    chosen: Vec<String>,
    /// Also take Python wheels from this folder or index
    #[arg(long = "index", value_name = "URL_OR_DIR")]
    indexes: Vec<String>,
    /// Build pandas or Pillow from source where needed. That runs their code on this machine
    #[arg(long)]
    build: bool,
    /// Only list what would be installed
    #[arg(long)]
    dry_run: bool,
}

/// Clap's own parser for paths refuses an empty one.
fn target_or_nothing(text: &str) -> Result<std::path::PathBuf, std::convert::Infallible> {
    text.parse()
}

impl Install {
    pub(crate) async fn execute(mut self) -> Result<ExitCode> {
        let located = self.target.locate_or_workspace()?;
        self.chosen.iter().try_for_each(|name| require_registry_name(name.strip_prefix(NPM_PREFIX).unwrap_or(name)))?;
        let mut installer = PythonInstaller::new(&Options {
            indexes: self.indexes.clone(),
            may_build: self.build,
            cache_dir: Config::default().cache_dir,
            python_sysconfig: stepbox_guests::python_sysconfig(),
        })?;
        let (mut is_complete, mut has_needs) = (true, false);
        let places = self.places(located)?;
        for place in &places {
            let mut needs = self.needs(place)?;
            needs.retain(|need| !need.packages.is_empty());
            has_needs |= !needs.is_empty();
            is_complete &= self.install_at(&mut installer, place, &needs)?;
        }
        // Only now, as places may share a folder, and each set of native packages is compiled.
        for place in places.iter().filter(|_| !self.dry_run) {
            is_complete &= prepare(&place.home.reopened()?, &place.path, self.is_for_snippets(place)).await?;
        }
        if !has_needs {
            output::diagnose("note", "the target imports no package that needs installing");
        }
        Ok(if is_complete { ExitCode::SUCCESS } else { ExitCode::FAILURE })
    }

    /// Outside a workspace, each script and flow looks for packages in its own folder.
    fn places(&self, located: Located) -> Result<Vec<Located>> {
        let is_loose_folder = located.is_outside && !located.home.has(&located.path) && self.chosen.is_empty();
        let Some(root) = located.home.root().filter(|_| is_loose_folder) else { return Ok(vec![located]) };
        let survey = located.home.survey(&located.path)?;
        warn_of_unreadable(&located, &survey.unreadable);
        let is_readable = |file: &&String| located.home.survey(file).is_ok();
        let locate = |file: &String| {
            let mut flags = self.target.clone();
            flags.target = root.join(file);
            flags.locate()
        };
        survey.files.iter().filter(is_readable).map(locate).collect()
    }

    /// Whether all went well.
    fn install_at(&self, installer: &mut PythonInstaller, located: &Located, needs: &[Requirements]) -> Result<bool> {
        if self.dry_run {
            for need in needs {
                let listed = [&*need.packages, &need.beyond_lock].concat();
                announce(need, &listed)?;
                listed.iter().try_for_each(|package| require_registry_name(package))?;
            }
            return Ok(true);
        }
        let mut is_complete = true;
        for need in needs {
            is_complete &= install(installer, need, &need.packages)?;
        }
        // Which modules a package gives is known only once it is installed.
        if needs.iter().any(|need| !need.beyond_lock.is_empty()) {
            for need in located.home.reopened()?.requirements(&located.path)? {
                is_complete &= need.beyond_lock.is_empty() || install_guessed(installer, &need)?;
            }
        }
        Ok(is_complete)
    }

    fn is_for_snippets(&self, located: &Located) -> bool {
        !self.chosen.is_empty() && !located.home.has(&located.path)
    }

    fn needs(&self, located: &Located) -> Result<Vec<Requirements>> {
        let plain = |name: &String| name.strip_prefix(NPM_PREFIX).unwrap_or(name).to_owned();
        if self.is_for_snippets(located) {
            let (npm, python): (Vec<_>, Vec<_>) = self.chosen.iter().partition(|name| name.starts_with(NPM_PREFIX));
            let shared = |(language, names): (_, Vec<_>)| {
                Ok(located.home.shared_requirements(language, names.into_iter().map(plain).collect())?)
            };
            return [(Language::Python, python), (Language::JavaScript, npm)].into_iter().map(shared).collect();
        }
        let mut survey = located.home.survey(&located.path)?;
        warn_of_unreadable(located, &survey.unreadable);
        for need in survey.requirements.iter_mut().filter(|_| !self.chosen.is_empty()) {
            if need.language == Language::Python
                && let Some(name) = self.chosen.iter().find(|name| name.starts_with(NPM_PREFIX))
            {
                bail!("{name} is not for Python; name a JavaScript or TypeScript script as the target, or none");
            }
            need.packages = self.chosen.iter().map(plain).collect();
            need.beyond_lock.clear();
            need.optional.clear();
        }
        Ok(survey.requirements)
    }
}

fn warn_of_unreadable(located: &Located, unreadable: &[(String, LoadError)]) {
    for (file, error) in unreadable {
        output::diagnose("warning", &format!("nothing is installed for {}: {error}", located.shown(file)));
    }
}

fn announce(need: &Requirements, packages: &[String]) -> Result<()> {
    output::show(&format!("{} into {}", packages.join(" "), need.folder.display()))
}

/// A package that was refused may be what gives these modules. Those of their names in the registry are then a stranger's.
fn install_guessed(installer: &mut PythonInstaller, need: &Requirements) -> Result<bool> {
    let Some(refused) = need.packages.iter().find(|package| require_registry_name(package).is_err()) else {
        return install(installer, need, &need.beyond_lock);
    };
    let names = need.beyond_lock.join(", ");
    output::diagnose("warning", &format!("nothing is installed for the imports {names}, which {refused} may give"));
    Ok(false)
}

/// Whether all of `packages` that are needed could be installed.
fn install(installer: &mut PythonInstaller, need: &Requirements, packages: &[String]) -> Result<bool> {
    announce(need, packages)?;
    let installed = if need.language == Language::Python {
        installer.install(&need.folder, packages, &|note| output::diagnose("note", note))
    } else {
        install_javascript(&need.folder, packages)
    };
    // Other folders may still be filled, as Python's can with no npm.
    let Ok(failures) = installed.inspect_err(|error| output::diagnose("error", &format!("{error:#}"))) else {
        return Ok(false);
    };
    let is_optional = |failure: &Failure| need.optional.contains(&failure.requirement);
    for failure in &failures {
        let label = if is_optional(failure) { "warning" } else { "error" };
        output::diagnose(label, &format!("cannot install {}: {}", failure.requirement, failure.message));
    }
    Ok(failures.iter().all(is_optional))
}

/// Compiles the interpreters and makes the images that runs would wait for. False if the target's native code fails.
async fn prepare(workspace: &Workspace, path: &str, is_for_snippets: bool) -> Result<bool> {
    let mut steps = if is_for_snippets { Vec::new() } else { workspace.survey(path)?.steps };
    let steps_of_target = if is_for_snippets { 1 } else { steps.len() };
    let shared = workspace.step_with_all_packages().ok().filter(|step| step.native_code().is_some());
    let has_native_sessions = shared.is_some();
    steps.extend(shared);
    if steps.is_empty() {
        return Ok(true);
    }
    let executor = executor(SCRIPT_SLOTS)?;
    let (mut linked, mut reported, mut is_complete) = (BTreeSet::new(), BTreeSet::new(), true);
    for (step, number) in steps.iter().zip(1..) {
        let mut failures = Vec::new();
        if step.native_code().is_some_and(|native| linked.insert(native)) {
            let refused = executor.refused_modules(step).await.unwrap_or_default();
            failures.extend(refused.into_iter().map(|(path, reason)| format!("{path} cannot be loaded: {reason}")));
        }
        let name = stepbox::Target::Step(step.clone()).name().to_owned();
        match with_progress(executor.preload(step), &format!("{number} of {}", steps.len())).await {
            Ok(problems) => {
                problems.iter().for_each(|problem| output::diagnose("warning", &format!("{name}: {problem}")))
            }
            // A module that other scripts import has no entry point, and `validate` reports all else.
            Err(error) if error.name == "NoEntrypoint" => {}
            Err(error) if error.kind == ErrorKind::Unsupported => failures.push(format!("{name}: {}", error.message)),
            Err(error) => output::diagnose("warning", &format!("{name}: {}", error.message)),
        }
        let is_of_target = number <= steps_of_target;
        is_complete &= failures.is_empty() || !is_of_target;
        for failure in failures.into_iter().filter(|failure| reported.insert(failure.clone())) {
            output::diagnose(if is_of_target { "error (unsupported)" } else { "warning" }, &failure);
        }
    }
    if has_native_sessions {
        let (session, mut options) = (executor.session(Language::Python)?, RunOptions::default());
        options.workspace = Some(workspace.clone());
        if let Some(error) = with_progress(session.run("", "{}", &options), "for sessions").await.error {
            output::diagnose("warning", &format!("sessions: {}", error.message));
        }
    }
    Ok(is_complete)
}

async fn with_progress<T>(work: impl Future<Output = T>, place: &str) -> T {
    let (started, mut work) = (Instant::now(), std::pin::pin!(work));
    loop {
        match tokio::time::timeout(PROGRESS_INTERVAL, &mut work).await {
            Ok(outcome) => return outcome,
            Err(_) => output::inform(&format!("preparing packages ({place}): {} s", started.elapsed().as_secs())),
        }
    }
}
