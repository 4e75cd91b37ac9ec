//! Starts and resumes runs of flows.

use std::time::Duration;

use super::{Driver, Flow, Pass};
use crate::session::{Job, Session};
use crate::store::Journal;
use crate::{ErrorKind, Executor, Record, RunOptions, RunState, Status, StepError, StoreError, StoredRun, Target};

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
