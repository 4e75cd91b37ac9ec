//! Starts and resumes runs of flows.

use std::collections::HashSet;
use std::time::Duration;

use stepbox_flow::{Author, Definition, Json, Module};
use stepbox_sandbox::check_arguments;

use super::{Driver, Flow, Form, Pass};
use crate::session::{Job, Session};
use crate::store::Journal;
use crate::testing::Subject;
use crate::{
    ErrorKind, Executor, Record, RunOptions, RunState, Status, StepError, StoreError, StoredRun, Target, Warning,
};

/// How often a run looks whether it has been cancelled.
const CANCEL_POLL: Duration = Duration::from_millis(250);

impl Executor {
    /// Runs `flow`, with `args` as a JSON object, each step in a sandbox of its own.
    ///
    /// With a [store](RunOptions::store) the run is recorded as it goes, and parks at an approval or
    /// a long wait. Dropping the future stops the steps under way and leaves the run interrupted.
    pub async fn run_flow(&self, flow: &Flow, args: &str, options: &RunOptions) -> Record {
        let session = Session::new(self.clone(), options);
        let run = async {
            let changed = if options.gate.is_some() { session.admit_run(flow.path(), args, None).await? } else { None };
            let args = changed.as_ref().map_or(args, |changed| changed.get());
            let warnings = flow.check_start(args, options)?;
            let job = session.first_job()?;
            let mut record = match &options.store {
                None => {
                    let driver = Driver::new(session.clone(), flow, job, None, Pass::Live { resumed: false });
                    let mut record = driver.pass(driver.input(args)).await;
                    session.conclude(&mut record);
                    record
                }
                Some(store) => {
                    let (target, stored) = (Target::Flow(flow.clone()), serde_json::from_str(args).unwrap_or_default());
                    let journal = Journal::create(store, &session, &target, stored, &job)?;
                    Box::pin(self.drive(journal, flow, args, options, false)).await?
                }
            };
            record.warnings.splice(..0, warnings);
            Ok(record)
        };
        run.await.unwrap_or_else(|error: StepError| error.into())
    }

    /// Carries a parked or interrupted run on, as far as it can go now. Finished steps do not run
    /// again, but one that was under way when a process died does.
    ///
    /// The run keeps its code, limits and grants. Of `options` ([`StoredRun::options`] has the usual
    /// ones), the workspace, variables, tools and events are used, and a test's `skip_waits`.
    pub async fn resume(&self, run: &StoredRun, options: &RunOptions) -> Result<Record, StoreError> {
        let journal = Journal::for_driving(run, self, run.restore(options))?;
        let started = journal.start()?;
        let Target::Flow(flow) = &started.target else {
            return Err(StoreError::Refused(format!(
                "{} is the run of a script, which cannot be resumed; run it again",
                run.id
            )));
        };
        journal.mark_running()?;
        Box::pin(self.drive(journal, flow, started.args.get(), options, true)).await
    }

    async fn drive(
        &self,
        mut journal: Journal,
        flow: &Flow,
        args: &str,
        options: &RunOptions,
        mut resumed: bool,
    ) -> Result<Record, StoreError> {
        loop {
            let (session, run) = (journal.session.clone(), journal.run.clone());
            let job = Job { seed: run.setup.seed, ..session.first_job()? };
            let driver = Driver::new(session.clone(), flow, job, Some(&journal), Pass::Live { resumed });
            let mut record = tokio::select! {
                biased;
                record = driver.pass(driver.input(args)) => record,
                () = cancelled(&run) => StepError::new(ErrorKind::Cancelled, "the run was cancelled").into(),
            };
            drop(driver);
            session.conclude(&mut record);
            // The fault is not the flow's, so the run stays open.
            if let Some(error) =
                record.error.as_mut().filter(|error| error.kind == ErrorKind::Host && error.name == "StoreError")
            {
                error.message = format!("{}; then carry on with `stepbox runs resume {}`", error.message, run.id);
                return Ok(Record { run_id: Some(run.id), ..record });
            }
            journal.finish(&mut record)?;
            // An answer that came while the lock was held was left for this process to act on.
            drop(journal);
            if record.status != Status::Waiting || !run.is_due()? {
                return Ok(record);
            }
            journal = match Journal::for_driving(&run, self, run.restore(options)) {
                Ok(journal) => journal,
                Err(_) => return Ok(record),
            };
            journal.mark_running()?;
            resumed = true;
        }
    }
}

async fn cancelled(run: &StoredRun) {
    loop {
        tokio::time::sleep(CANCEL_POLL).await;
        if run.has_ended().unwrap_or(false) {
            return;
        }
    }
}

impl StoredRun {
    /// Whether [`Executor::resume`] has anything to do with it at some time.
    pub fn can_resume(&self) -> bool {
        self.is_flow && matches!(self.state, RunState::Waiting | RunState::Interrupted)
    }
}

impl Flow {
    /// Finds what would stop the run before any step has had an effect.
    fn check_start(&self, args: &str, options: &RunOptions) -> Result<Vec<Warning>, StepError> {
        check_arguments(args.trim(), &options.limits)?;
        self.check_stubs(options)?;
        self.require_files(
            self.main(),
            self.main().modules.iter().chain(&self.main().failure),
            "",
            options,
            &mut HashSet::new(),
        )?;
        if options.flow.triggered && self.main().preprocessor.is_some() {
            return Ok(Vec::new());
        }
        let args = Json::new(serde_json::from_str(args).unwrap_or_default(), Author::Data);
        let wrong = |why| StepError::new(ErrorKind::BadArgs, format!("the flow's inputs are wrong: {why}"));
        let (_, unknown) = Form::new(&self.main().schema).fill(&args, Author::Definition).map_err(wrong)?;
        Ok(unknown.into_iter().map(|why| Warning::new(format!("the flow's inputs: {why}"))).collect())
    }

    pub(super) fn check_stubs(&self, options: &RunOptions) -> Result<(), StepError> {
        let is_step = |name: &str| self.find(name).is_ok();
        let is_path = |name: &str| {
            self.definitions().flat_map(|flow| flow.all_modules()).any(|module| module.referenced_path() == Some(name))
        };
        for name in options.test.iter().flat_map(|test| test.stubs.names()) {
            let kinds =
                [("step", is_step(name)), ("path", is_path(name)), ("tool", options.tools.names().contains(&name))];
            let meanings: Vec<_> =
                kinds.iter().filter(|(_, fits)| *fits).map(|(kind, _)| format!("{kind}:{name}")).collect();
            if meanings.len() > 1 {
                return Err(StepError::new(
                    ErrorKind::BadArgs,
                    format!("the stub `{name}` is ambiguous; write {}", meanings.join(" or ")),
                ));
            }
        }
        Ok(())
    }

    /// Fails for a script or flow that cannot be read, unless a mock or a stub stands in for it.
    fn require_files<'a>(
        &'a self,
        flow: &'a Definition,
        modules: impl Iterator<Item = &'a Module>,
        outer: &str,
        options: &RunOptions,
        seen: &mut HashSet<&'a str>,
    ) -> Result<(), StepError> {
        for module in modules.filter(|module| module.mock.is_none()) {
            let address = format!("{outer}{}", module.label);
            let is_stubbed = |subject| options.test.as_ref().is_some_and(|test| test.stubs.covers(subject));
            if is_stubbed(Subject::Step { id: &module.id, address: &address, is_top: flow.path == self.path() }) {
                continue;
            }
            let unreadable = match module.step().map(|step| &step.target) {
                _ if module.referenced_path().is_some_and(|path| is_stubbed(Subject::Path(path))) => None,
                Some(stepbox_flow::Target::Flow { path }) => match self.definition(path) {
                    Ok(inner) if seen.insert(path) => {
                        let modules: Vec<_> = inner.modules.iter().chain(&inner.failure).collect();
                        self.require_files(inner, modules.into_iter(), &format!("{address}/"), options, seen)
                            .map(|()| None)?
                    }
                    other => other.err(),
                },
                Some(stepbox_flow::Target::Script { .. } | stepbox_flow::Target::Inline { .. }) => {
                    self.script(flow, module).err()
                }
                _ => {
                    let modules: Vec<_> = module.bodies().into_iter().flatten().collect();
                    self.require_files(flow, modules.into_iter(), &format!("{address}/"), options, seen)
                        .map(|()| None)?
                }
            };
            if let Some(mut error) = unreadable.filter(|error| error.name == "LoadError") {
                error.step_id = Some((*module.id).into());
                return Err(error);
            }
        }
        Ok(())
    }
}
