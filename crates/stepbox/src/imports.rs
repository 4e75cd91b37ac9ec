//! What scripts need installed, and which of their imports will fail.

use std::sync::Arc;

use serde::Deserialize;
use stepbox_flow::Target;

use crate::engine::Engine;
use crate::items::{Items, items_at};
use crate::paths::split_ending;
use crate::{ErrorKind, Language, LoadError, Requirements, RunOptions, Step, StepError, Workspace};

/// The scripts at a path, and those of the flows there.
#[derive(Default)]
#[non_exhaustive]
#[doc(hidden)] // For the command.
pub struct Survey {
    /// The files of the scripts and flows.
    pub files: Vec<String>,
    /// One for each folder of packages.
    pub requirements: Vec<Requirements>,
    /// Those that have Python packages, and one that has the shell of Bash steps.
    pub steps: Vec<Step>,
    /// The files that could not be read, and why.
    pub unreadable: Vec<(String, LoadError)>,
    has_shell: bool,
}

impl Survey {
    fn add(&mut self, workspace: &Workspace, step: Step, lock: Option<&str>) -> Result<(), LoadError> {
        let needs = workspace.needs_of(&step, lock)?;
        match self.requirements.iter_mut().find(|known| known.folder == needs.folder) {
            Some(known) => known.merge(needs),
            None => self.requirements.push(needs),
        }
        if step.language() == Language::Bash {
            let shell = step.bundle.bash_review().ok().filter(|_| !self.has_shell);
            self.has_shell |= shell.is_some();
            self.steps.extend(shell.map(|bundle| Step::of(bundle, step.path.clone())));
        } else if !step.bundle.packages.is_empty() && self.steps.iter().all(|known| known.hash() != step.hash()) {
            self.steps.push(step);
        }
        Ok(())
    }

    fn add_script(&mut self, workspace: &Workspace, path: &str) -> Result<(), LoadError> {
        let (file, _) = workspace.script_file(path)?;
        let lock = workspace.script_lock(split_ending(&file).map_or(path, |(stem, _)| stem))?;
        self.add(workspace, workspace.script(path)?, lock.as_deref())
    }

    fn add_flow(&mut self, workspace: &Workspace, path: &str) -> Result<(), LoadError> {
        let flow = workspace.flow(path)?;
        for definition in flow.definitions() {
            let file = flow.file_of(&definition.path)?;
            for module in definition.all_modules() {
                let Ok((step, _)) = flow.script(definition, module) else { continue };
                let added = match module.step().map(|step| &step.target) {
                    Some(Target::Inline { lock, .. }) => (workspace.inline_lock(&file, lock.as_deref()))
                        .and_then(|lock| self.add(workspace, step.clone(), lock.as_deref())),
                    _ => self.add_script(workspace, step.path.as_deref().unwrap_or_default()),
                };
                self.unreadable.extend(added.err().map(|error| (step.bundle.entry.clone(), error)));
            }
        }
        Ok(())
    }
}

impl Workspace {
    /// What the script, the flow or the folder at `path` needs installed. `""` is the root.
    #[doc(hidden)] // For the command.
    pub fn survey(&self, path: &str) -> Result<Survey, LoadError> {
        let (Items { flows, mut scripts, loose }, mut survey) = (items_at(self, path)?, Survey::default());
        // A virtual environment may lie in the folder.
        let is_step = |file: &String| {
            // Nothing tells a Bash step from the other shell scripts of a repository.
            let has_main = |step: Step| step.language() != Language::Bash && step.bundle.signature().is_ok();
            !file.contains("site-packages/") && self.script(file).is_ok_and(has_main)
        };
        scripts.extend(loose.into_iter().filter(is_step));
        let is_alone = self.has(path);
        for (file, is_flow) in
            flows.into_iter().map(|file| (file, true)).chain(scripts.into_iter().map(|file| (file, false)))
        {
            survey.files.push(file.clone());
            match if is_flow { survey.add_flow(self, &file) } else { survey.add_script(self, &file) } {
                Err(error) if is_alone => return Err(error),
                // Scripts in other languages need nothing that we could install.
                Err(LoadError::Step(error)) if error.kind == ErrorKind::Unsupported => {}
                added => survey.unreadable.extend(added.err().map(|error| (file, error))),
            }
        }
        Ok(survey)
    }

    /// What the script, the flow or the folder at `path` needs installed.
    #[doc(hidden)] // For the command.
    pub fn requirements(&self, path: &str) -> Result<Vec<Requirements>, LoadError> {
        self.survey(path).map(|survey| survey.requirements)
    }

    /// A step that has all shared Python packages, and so the interpreter that snippets with native code get.
    #[doc(hidden)] // For the command.
    pub fn step_with_all_packages(&self) -> Result<Step, LoadError> {
        self.outside_step(Language::Python, "step.py", "def main(name): __import__(name)")
    }
}

impl Step {
    /// Identifies the native code of its packages, if they have any.
    #[doc(hidden)] // For the command.
    pub fn native_code(&self) -> Option<Vec<[u8; 32]>> {
        let native = self.bundle.packages.iter().filter(|package| !package.native_modules().is_empty());
        Some(native.map(|package| package.content_hash().into()).collect()).filter(|hashes: &Vec<_>| !hashes.is_empty())
    }
}

/// Whether a package works without its native code shows only when it is imported, so that is tried in a sandbox.
pub(crate) async fn failing_packages(engine: &Arc<Engine>, step: &Step) -> Result<Vec<String>, StepError> {
    let (failures, required) = (engine.preload(step).await?, step.bundle.required_modules());
    // Any other failure may be for want of a variable or a file that a run has.
    let is_certain = |error: &StepError| {
        error.kind == ErrorKind::Unsupported || matches!(&*error.name, "ImportError" | "ModuleNotFoundError")
    };
    let certain = failures.iter().filter(|failure| required.contains(&failure.module) && is_certain(&failure.error));
    Ok(certain
        .map(|failure| {
            let (module, StepError { kind, message, .. }) = (&failure.module, &failure.error);
            if failure.is_deferred {
                format!("it imports {module}, and fails if it uses what that lacks ({kind}): {message}")
            } else {
                format!("it cannot import {module} ({kind}): {message}")
            }
        })
        .collect())
}

/// A sentence for each import that will fail, or whose use will. JavaScript's missing packages fail to compile.
pub(crate) async fn problems(engine: &Arc<Engine>, step: &Step) -> Vec<String> {
    if step.language() != Language::Python {
        return step.bundle.absent_imports();
    }
    let mut problems = [step.bundle.impossible_imports(), step.bundle.unmet_pins()].concat();
    let requirements = step.bundle.requirements().unwrap_or_default();
    let missing = requirements.iter().filter(|package| !package.is_installed && !package.is_optional);
    let missing = missing.map(|package| package.name.as_str()).collect::<Vec<_>>().join(", ");
    if !missing.is_empty() {
        problems.push(format!("it imports what is not installed ({missing}); run `stepbox install`"));
    }
    // A step that cannot be loaded is reported for that.
    if !step.bundle.packages.is_empty() && engine.load(step).await.is_ok() {
        match failing_packages(engine, step).await {
            Ok(failing) => problems.extend(failing),
            Err(error) => problems.push(format!("its packages cannot be tried: {}", error.message)),
        }
    }
    problems
}

/// A line of a Bash script that will not work.
#[derive(Deserialize)]
pub(crate) struct BashProblem {
    pub(crate) line: u64,
    /// The script is wrong, rather than beyond stepbox.
    pub(crate) is_error: bool,
    pub(crate) message: String,
}

/// Only the shell knows its syntax and its programs, so it is asked in a sandbox. None of the script runs.
pub(crate) async fn bash_problems(engine: &Arc<Engine>, step: &Step) -> Vec<BashProblem> {
    // A step that cannot be loaded is reported for that.
    let Some(Ok(review)) = (step.language() == Language::Bash).then(|| step.bundle.bash_review()) else {
        return Vec::new();
    };
    let record = engine.run(&crate::Target::Step(Step::of(review, None)), "{}", &RunOptions::default()).await;
    let Some(error) = record.error else { return serde_json::from_str(record.result.get()).unwrap_or_default() };
    vec![BashProblem { line: 1, is_error: false, message: format!("it cannot be checked: {}", error.message) }]
}
