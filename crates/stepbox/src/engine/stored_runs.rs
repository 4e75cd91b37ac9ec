//! What a stored run did, and what it takes to go on with it.

use super::journal::{Entry, Start};
use super::report::Report;
use crate::json::Json;
use crate::secrets::Secrets;
use crate::store::{CHANGES_KEY, READ_KEY, RECORD_KEY, Row, START_KEY, Setup};
use crate::variables::Values;
use crate::{
    Author, LoadError, Record, RunOptions, RunState, Status, StepRecord, StoreError, StoredRun, Target, Warning,
    Workspace,
};

impl StoredRun {
    /// Every try of a script, in the order in which they ended, with secrets masked.
    pub(crate) fn each_entry(&self, mut visit: impl FnMut(&str, Entry)) -> Result<(), StoreError> {
        for key in self.step_keys()? {
            if let Some(row) = self.row(&key)? {
                visit(&key, self.shown(row)?);
            }
        }
        Ok(())
    }

    /// What the run has done. One that has not ended has the status `waiting`.
    pub fn record(&self) -> Result<Record, StoreError> {
        if !matches!(self.state, RunState::Running | RunState::Interrupted)
            && let Some(record) = self.row(RECORD_KEY)?
        {
            return self.shown(record);
        }
        self.start_row()?;
        let mut report = Report::new(self.setup.limits.max_logs);
        self.each_entry(|_, entry| report.add_finished(&entry))?;
        let record = report.into_record(Record::new(Ok(Json::default())));
        Ok(Record { status: Status::Waiting, run_id: Some(self.id.clone()), test: self.test, ..record })
    }

    /// Each try of the scripts with this id or address, with nothing cut.
    pub fn tries(&self, step: &str) -> Result<Vec<StepRecord>, StoreError> {
        let mut tries = Vec::new();
        self.each_entry(|_, entry| tries.extend((entry.id == step || entry.address == step).then(|| entry.to_step())))?;
        Ok(tries)
    }

    fn start_row(&self) -> Result<Row, StoreError> {
        self.row(START_KEY)?.ok_or_else(|| StoreError::NotFound(format!("the run {} has been pruned", self.id)))
    }

    pub(crate) fn shown_start(&self) -> Result<Start, StoreError> {
        self.shown(self.start_row()?)
    }

    pub(crate) fn values_read(&self) -> Result<Values, StoreError> {
        self.row(READ_KEY)?.map(|row| self.shown(row)).transpose().map(Option::unwrap_or_default)
    }

    /// Whether the run was started with the grants, limits and environment of `options`. It keeps its own when it
    /// is resumed or replayed, so check this before you let someone do that who has only `options`.
    pub fn has_powers_of(&self, options: &RunOptions) -> Result<bool, StoreError> {
        Ok(self.shown_start()?.grants == options.grants
            && self.setup.limits == options.limits
            && self.environment == options.environment)
    }

    /// The arguments that the run was started with, with secrets masked.
    pub fn args(&self) -> Result<Json, StoreError> {
        self.shown_start().map(|start| start.args)
    }

    /// Says so if `args`, which are from this run, hold references that stay text because it was imported.
    pub(crate) fn unresolved_references(&self, args: &Json) -> Option<Warning> {
        let mut references = Vec::new();
        if self.imported_from.is_some() && !self.setup.trusted_args {
            let args = stepbox_flow::Json::new(args.clone(), Author::Data);
            args.each_reference(&mut |text, _| references.push(text.to_owned()));
        }
        (!references.is_empty()).then(|| {
            Warning::new(format!(
                "the job's arguments are data, so these references stay text: {}; if they are your own, import the \
                 job with --trust-args",
                stepbox_policy::listed(references.iter().map(String::as_str))
            ))
        })
    }

    /// The code that the run was started with, with secrets masked in a flow's document.
    pub(crate) fn recorded_target(&self) -> Result<Target, StoreError> {
        self.shown_start()?.target(&self.store)
    }

    /// The run's script or flow as it is on disk now, if it was read from disk. It is trusted no more than it was then.
    pub fn current_target(&self) -> Option<Result<Target, LoadError>> {
        let (home, path) = self.setup.source.as_ref()?;
        // What an import keeps of its flow is from the server, but the flow that it stands for is the workspace's.
        let was_own = self.workspace_root() == Some(&home.root)
            && (self.imported_from.is_some()
                || self.shown_start().is_ok_and(|start| start.author() == Author::Workspace));
        let target = Workspace::at(home).and_then(|home| home.target(path)).map(|target| self.with_entrypoint(target));
        Some(target.map(|target| if was_own { target } else { target.into_outsider() }))
    }

    /// `target`, calling the function that the run called. Its file does not say which that was.
    fn with_entrypoint(&self, target: Target) -> Target {
        let Target::Step(step) = &target else { return target };
        let Ok(Target::Step(recorded)) = self.recorded_target() else { return target };
        match &recorded.bundle.entrypoint {
            Some(name) => Target::Step(step.clone().with_entrypoint(name)),
            None => target,
        }
    }

    /// Options for going on with the run: its workspace, opened again, in its environment.
    pub fn options(&self) -> Result<RunOptions, LoadError> {
        let Some(location) = &self.setup.workspace else { return Ok(RunOptions::default()) };
        let mut workspace = Workspace::at(location)?;
        if let Some(id) = &self.workspace_id {
            workspace.id = id.as_str().into();
        }
        workspace.run_options(self.environment.as_deref())
    }

    /// `options`, with what the run keeps from its start. Its grants are in the journal.
    pub(super) fn restore(&self, options: &RunOptions) -> RunOptions {
        let Setup { limits, compile, is_repeated, flow, trusted_args, chosen_seed: seed, now, .. } = self.setup;
        let (store, environment) = (Some(self.store.clone()), self.environment.clone());
        RunOptions {
            limits,
            compile: compile.combined_with(options.compile),
            is_repeated,
            flow,
            trusted_args,
            seed,
            now,
            store,
            environment,
            ..options.clone()
        }
    }

    /// Refuses options with which the run must not go on.
    pub(super) fn require_fitting(&self, options: &RunOptions) -> Result<(), StoreError> {
        let id = &self.id;
        let why = if self.setup.is_gated && options.gate.is_none() {
            format!("{id} began behind an approval gate and needs one to go on; give --ask or --refuse again")
        } else if options.skips_waits() && !self.test {
            format!("only a test run can skip its waits, and {id} is not one")
        } else if options.workspace.as_ref().is_some_and(|workspace| self.is_foreign_to(workspace)) {
            format!("{id} belongs to another workspace, and would get this one's variables; resume it with its own")
        } else {
            return Ok(());
        };
        Err(StoreError::Refused(why))
    }

    /// A workspace whose folder has moved, or that has no name, cannot be told from the run's own.
    fn is_foreign_to(&self, workspace: &Workspace) -> bool {
        let Some(own) = self.workspace_id.as_deref().filter(|own| **own != *workspace.id) else { return false };
        match (self.workspace_root(), workspace.root()) {
            (Some(own), Some(other)) => own != other && own.exists(),
            _ => Workspace::is_named(own) && Workspace::is_named(&workspace.id),
        }
    }

    /// Ends the run as failed. A process that is driving it stops within a second.
    pub fn cancel(&self) -> Result<Record, StoreError> {
        self.require_unfinished()?;
        let mut record = self.record()?;
        record.fail(StoreError::Lost.into());
        let (json, mut secrets) = (serde_json::to_string(&record).unwrap_or_default(), Vec::new());
        for key in [START_KEY, RECORD_KEY, CHANGES_KEY] {
            secrets.extend(self.row(key)?.into_iter().flat_map(|row| row.secrets));
        }
        let secrets = Secrets::from_iter(secrets).found_in(&json);
        let row = Row::new(json, secrets);
        match self.conclude(record.status, row, None) {
            Err(StoreError::Lost) => self.require_unfinished(),
            concluded => concluded,
        }?;
        Ok(record)
    }
}
