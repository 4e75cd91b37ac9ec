//! `stepbox runs resume RUN --from-failed`.

use std::sync::Arc;

use anyhow::{Context, Result, bail, ensure};
use clap::parser::ValueSource;
use clap::{ArgMatches, Args, Command, FromArgMatches};
use stepbox::{Record, ResumeRequest, Service, StoredRun, Target, Workspace};

use crate::flags::RunFlags;
use crate::gate::GateFlags;
use crate::machine::{FLOW_SLOTS, executor};
use crate::output;
use crate::overrides::OverrideFlags;

#[derive(Args)]
#[command(next_help_heading = "With --from-failed")]
struct Flags {
    /// Run this finished step again all the same; a loop, branch or flow stands for all in it
    #[arg(long, value_name = "ID")]
    rerun: Vec<String>,
    /// Take over the result of this finished step even if its arguments have changed
    #[arg(long, value_name = "ID")]
    keep: Vec<String>,
    /// Make the new run a test, which alone may have stubs
    #[arg(long)]
    test: bool,
    #[command(flatten)]
    run: RunFlags,
    #[command(flatten)]
    overrides: OverrideFlags,
}

/// The flags of the new run. Clap's `requires` would also count those that come from the environment.
pub(super) struct NewRunFlags {
    flags: Box<Flags>,
    /// One that is on the command line.
    written: Option<String>,
}

impl Args for NewRunFlags {
    fn augment_args(command: Command) -> Command {
        Flags::augment_args(command)
    }

    fn augment_args_for_update(command: Command) -> Command {
        Flags::augment_args_for_update(command)
    }
}

impl FromArgMatches for NewRunFlags {
    fn from_arg_matches(matches: &ArgMatches) -> Result<Self, clap::Error> {
        let all = Flags::augment_args(Command::new("resume"));
        let is_written =
            |flag: &&clap::Arg| matches.value_source(flag.get_id().as_str()) == Some(ValueSource::CommandLine);
        let written = all.get_arguments().find(is_written).and_then(clap::Arg::get_long).map(str::to_owned);
        Ok(Self { flags: Box::new(Flags::from_arg_matches(matches)?), written })
    }

    fn update_from_arg_matches(&mut self, matches: &ArgMatches) -> Result<(), clap::Error> {
        Self::from_arg_matches(matches).map(|updated| *self = updated)
    }
}

impl NewRunFlags {
    /// For a run that only carries on, and would ignore them.
    pub(super) fn require_none(&self) -> Result<()> {
        let Some(flag) = &self.written else { return Ok(()) };
        bail!("--{flag} needs --from-failed, since a run that carries on keeps what it was started with")
    }

    pub(super) async fn start(self, run: &StoredRun, skip_waits: bool, gate: &GateFlags, json: bool) -> Result<Record> {
        let (Flags { rerun, keep, test, run: flags, overrides }, mut request) = (*self.flags, ResumeRequest::default());
        (request.rerun, request.keep, request.settings) = (rerun, keep, flags.settings()?);
        let is_test = test || run.test;
        if let Some(flag) = overrides.given().or(skip_waits.then_some("--skip-waits")) {
            ensure!(is_test, "only a test run accepts {flag}; add --test");
        }
        request.test = is_test.then(|| overrides.test()).transpose()?;
        if overrides.changes_code() {
            let Some(Target::Flow(flow)) = run.current_target().transpose()? else {
                bail!("the flow of the run {} is not on disk, so it cannot be changed", run.id)
            };
            request.flow = Some(overrides.changed(flow, None)?);
        }

        // An imported run had none of our environments, so it can go on in any.
        let environment = request.settings.environment.as_deref().filter(|_| run.imported_from.is_some());
        let options = match run.workspace_root().zip(environment) {
            Some((root, name)) => Workspace::open(root).and_then(|workspace| workspace.run_options(Some(name))),
            None => run.options(),
        };
        let mut options = options.with_context(|| format!("cannot open the workspace of the run {}", run.id))?;
        options.test.get_or_insert_default().skip_waits = skip_waits;
        (options.gate, options.trusted_args) = (gate.in_terminal()?, true);
        options.events = (!json).then(|| Arc::new(output::show_event) as _);
        Ok(Service::new(&executor(FLOW_SLOTS)?, &options).resume_failed(run, request).await?)
    }
}
