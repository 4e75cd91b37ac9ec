//! `stepbox test`, and saving a run as a case.

use std::path::PathBuf;
use std::process::ExitCode;
use std::time::{Duration, Instant, SystemTime};

use anyhow::{Context, Result, ensure};
use clap::Args;
use serde_json::json;
use stepbox::{CaseOutcome, Executor, Store, TestReport};
use stepbox_views as views;

use crate::flags::{GrantFlags, LimitFlags, options};
use crate::machine::{FLOW_SLOTS, executor};
use crate::target::{Located, TargetFlags};
use crate::{USAGE, new_file, output};

const WATCH_INTERVAL: Duration = Duration::from_millis(300);

#[derive(Args)]
#[command(mut_arg("target", |target| target.required(false).default_value(".").value_name("PATH").help("A *.test.yaml file, or a folder of them")))]
pub(crate) struct Test {
    #[command(flatten)]
    target: TargetFlags,
    /// Run only the cases whose name or file holds this text
    #[arg(short = 'k', long = "filter", value_name = "TEXT")]
    filters: Vec<String>,
    /// Rewrite the expectations that do not hold to what happened
    #[arg(long, conflicts_with = "watch")]
    update: bool,
    /// Run again whenever a file changes
    #[arg(long)]
    watch: bool,
    /// Also write the report as JUnit XML
    #[arg(long, value_name = "FILE")]
    junit: Option<PathBuf>,
    /// Fail when an expression reads something that is not there
    #[arg(long)]
    strict: bool,
    /// Print the report as JSON
    #[arg(long)]
    json: bool,
    #[command(flatten)]
    limits: LimitFlags,
    #[command(flatten)]
    grants: GrantFlags,
}

/// Changes when any file of the workspace does.
fn fingerprint(located: &Located) -> Vec<(String, Option<SystemTime>)> {
    let modified = |file: &str| located.home.root()?.join(file).metadata().ok()?.modified().ok();
    located
        .home
        .files()
        .unwrap_or_default()
        .into_iter()
        .map(|file| (modified(&file), file))
        .map(|(time, file)| (file, time))
        .collect()
}

impl Test {
    pub(crate) async fn execute(self) -> Result<ExitCode> {
        let executor = executor(FLOW_SLOTS)?;
        if !self.watch {
            return self.run_once(&executor).await;
        }
        let located = self.target.locate()?;
        loop {
            if let Err(error) = self.run_once(&executor).await {
                output::diagnose("error", &format!("{error:#}"));
            }
            output::inform("watching for changes");
            // Taken after the run, whose own output may lie in the workspace.
            let before = fingerprint(&located);
            while fingerprint(&located) == before {
                tokio::time::sleep(WATCH_INTERVAL).await;
            }
        }
    }

    async fn run_once(&self, executor: &Executor) -> Result<ExitCode> {
        let (located, started) = (self.target.locate()?, Instant::now());
        let mut options = options(
            &self.limits.added_to(self.grants.settings()?),
            located.workspace.as_ref().filter(|_| !located.is_outside),
        )?;
        options.flow.strict = self.strict;
        let mut report = executor.test(&located.home, &located.path, &self.filters, &options).await?;
        let place = located.shown(&located.path);
        ensure!(!report.cases.is_empty() || self.filters.is_empty(), "no case in {place} matches --filter");
        ensure!(!report.cases.is_empty(), "there is no *.test.yaml in {place}; `stepbox runs save RUN` makes one");
        if self.update {
            let (updated, failed): (Vec<_>, Vec<_>) = report.update(&located.home).into_iter().partition(Result::is_ok);
            failed.into_iter().filter_map(Result::err).for_each(|error| output::diagnose("error", &error.to_string()));
            output::inform(&format!("updated {}", views::count(updated.len(), "case")));
            report = executor.test(&located.home, &located.path, &self.filters, &options).await?;
        }
        if let Some(file) = &self.junit {
            std::fs::write(file, report.to_junit()).with_context(|| format!("cannot write {}", file.display()))?;
        }
        if self.json {
            output::print_json(&report)
        } else {
            output::show(&self.describe(&report, &located, started.elapsed()))
        }?;
        let has = |outcome| report.cases.iter().any(|case| case.outcome == outcome);
        Ok(ExitCode::from(if has(CaseOutcome::Invalid) { USAGE } else { has(CaseOutcome::Failed).into() }))
    }

    fn describe(&self, report: &TestReport, located: &Located, took: Duration) -> String {
        let mut lines = Vec::new();
        for case in &report.cases {
            let mark = match case.outcome {
                CaseOutcome::Passed => "ok   ",
                CaseOutcome::Failed => "FAIL ",
                _ => "ERROR",
            };
            let pretended =
                case.record.as_ref().and_then(views::stand_ins).map(|list| format!("; {list}")).unwrap_or_default();
            lines.push(format!("{mark} {} ({}:{}{pretended})", case.name, located.shown(&case.file), case.line));
            let warnings = case
                .record
                .iter()
                .flat_map(|record| &record.warnings)
                .map(|warning| format!("warning: {}", warning.message));
            let logs = case.record.iter().filter(|record| !case.problems.is_empty() && !record.logs.is_empty());
            let details = case
                .problems
                .iter()
                .chain(&case.traceback)
                .cloned()
                .chain(warnings)
                .chain(logs.map(|record| format!("logs:\n{}", record.logs)));
            lines.extend(
                details.flat_map(|text| text.lines().take(200).map(|line| format!("      {line}")).collect::<Vec<_>>()),
            );
        }
        if self.filters.is_empty() && !report.unreached.is_empty() {
            lines.push("\nno case reaches:".to_owned());
            for flow in report.unreached.chunk_by(|left, right| left.flow == right.flow) {
                let name = |missed: &stepbox::Unreached| {
                    missed
                        .branch
                        .as_ref()
                        .map_or(missed.step_id.clone(), |branch| format!("{} (branch {branch})", missed.step_id))
                };
                lines.push(format!("  {}: {}", flow[0].flow, flow.iter().map(name).collect::<Vec<_>>().join(", ")));
            }
        }
        let count = |outcome| report.cases.iter().filter(|case| case.outcome == outcome).count();
        let (passed, failed, invalid) =
            (count(CaseOutcome::Passed), count(CaseOutcome::Failed), count(CaseOutcome::Invalid));
        let invalid = if invalid > 0 { format!(", {invalid} invalid") } else { String::new() };
        lines.push(format!(
            "\n{passed} passed, {failed} failed{invalid}, in {}",
            views::duration(took.as_micros() as u64)
        ));
        lines.join("\n")
    }
}

#[derive(Args)]
pub(crate) struct Save {
    /// A run's id, the start of one, or `last`
    run: String,
    /// The case file to make, which ends in .test.yaml [default: standard output]
    file: Option<PathBuf>,
    /// Save only this step, with the state that it had
    #[arg(long, value_name = "ID")]
    step: Option<String>,
}

impl Save {
    pub(crate) async fn execute(self, store: &Store, json: bool) -> Result<ExitCode> {
        let run = store.run(&self.run)?;
        let options = run.options().or_else(|error| match run.workspace_root() {
            // The environment's variables need not be at hand, because the case gets none of them.
            Some(root) => stepbox::Workspace::open(root)?.run_options(None),
            None => Err(error),
        })?;
        let case = executor(FLOW_SLOTS)?.save_case(&run, self.step.as_deref(), &options).await?;
        match &self.file {
            Some(file) => {
                ensure!(file.to_string_lossy().ends_with(".test.yaml"), "the name of a case file ends in .test.yaml");
                new_file::create(file, &case.yaml)?;
                if json {
                    let passes = (!case.needs_server).then_some(case.passes);
                    output::print_json(&json!({"file": file.to_string_lossy(), "passes": passes}))?;
                }
            }
            None => {
                if json {
                    output::diagnose("warning", "without a file the case is printed as YAML, also with --json");
                }
                output::print(case.yaml.trim_end())?;
            }
        }
        if case.needs_server {
            output::inform(
                "the step opens a socket, so the case was not tried: run it with --allow-tcp against a server for tests. \
                 It holds the run's data, so read it before you commit it",
            );
            return Ok(ExitCode::SUCCESS);
        }
        if let Some(difference) = &case.difference {
            output::diagnose("warning", &format!("the case does not end as the run did: {difference}"));
        }
        describe_files(&case);
        output::inform(match case.passes {
            true if case.run_failed => {
                "the case does not reproduce the run's failure, so it proves a fix only if you have made one since; \
                 it holds the run's data, so read it before you commit it"
            }
            false if case.expects_run_outcome => {
                "the case expects the run's own outcome, and fails: put what the run found into its `mounts`. \
                 It holds the run's data, so read it before you commit it"
            }
            true if !case.needs_mounts.is_empty() => {
                "the case passes with the run's mounts; it holds the run's data, so read it before you commit it"
            }
            true => "the case passes; it holds the run's data, so read it before you commit it",
            false => "the case fails until the fault is fixed; `stepbox test --update` then adds its result",
        });
        Ok(ExitCode::SUCCESS)
    }
}

/// Names the mounted files that `case` holds, and those that it has wrong or lacks.
fn describe_files(case: &stepbox::SavedCase) {
    for (label, what, files) in [
        ("note", "the case holds the content of these files", &case.files),
        ("note", "these files were not read, so they are saved empty, with the size 0", &case.emptied_files),
        ("warning", "the run removed or overwrote these files, so their earlier content is lost", &case.lost_files),
        ("warning", "these files were made or changed after the run began", &case.changed_files),
    ] {
        if !files.is_empty() {
            output::diagnose(label, &format!("{what}: {}", files.join(", ")));
        }
    }
    for guest in &case.needs_mounts {
        let access =
            if case.needs_writable_mounts.contains(guest) { ":rw, whose writes really change FOLDER" } else { "" };
        let advice = format!("run it with --mount FOLDER:{guest}{access}, or give it smaller files under `mounts`");
        output::diagnose("warning", &format!("the files of {guest} do not fit in a case; {advice}"));
    }
}
