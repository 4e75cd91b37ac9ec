//! Starts and resumes runs of flows.

use std::sync::Arc;
use std::time::Duration;

use super::Engine;
use super::driver::Driver;
use super::journal::{Live, Unstored};
use super::preflight::check_start;
use crate::context::RunContext;
use crate::host::Job;
use crate::store::Lease;
use crate::{ErrorKind, Flow, Record, RunOptions, Status, StepError, StoreError, StoredRun, Target};

/// How often a run looks whether it has been cancelled.
const CANCEL_POLL: Duration = Duration::from_millis(250);

pub(crate) async fn run_flow(engine: &Arc<Engine>, flow: &Flow, args: &str, options: &RunOptions) -> Record {
    let context = Arc::new(RunContext::new(options.clone(), flow.home_id()));
    let run = async {
        let changed = context.admit_run(flow.path(), args, None).await?;
        let args = changed.as_ref().map_or(args, |changed| changed.get());
        let (warnings, job) = (check_start(flow, args, options)?, Job::first(options)?);
        let mut record = match &options.store {
            None => {
                let mut record = Driver::new(engine, context.clone(), flow, job, &Unstored).pass(args).await;
                context.conclude(&mut record);
                record
            }
            Some(store) => {
                let (target, stored) = (Target::Flow(flow.clone()), serde_json::from_str(args).unwrap_or_default());
                let journal = Live::create(store, &context, &target, stored, &job)?;
                Box::pin(drive(engine, journal, flow, args, options)).await?
            }
        };
        record.warnings.splice(..0, warnings);
        Ok(record)
    };
    run.await.unwrap_or_else(|error: StepError| context.failed(error))
}

pub(crate) async fn resume(engine: &Arc<Engine>, run: &StoredRun, options: &RunOptions) -> Result<Record, StoreError> {
    let of_script =
        || StoreError::Refused(format!("{} is the run of a script, which cannot be resumed; run it again", run.id));
    if run.imported_from.is_some() {
        return Err(StoreError::Refused(format!(
            "the run {} was imported, so it cannot carry on; --from-failed starts a new run from one that failed",
            run.id
        )));
    }
    // Taking over would end the lease of whoever is running the script.
    if !run.is_flow {
        return run.require_unfinished().and(Err(of_script()));
    }
    let (journal, start) = Live::take_over(run, options)?;
    let Target::Flow(flow) = &start.target(&run.store)? else { return Err(of_script()) };
    journal.lease.mark_running()?;
    Box::pin(drive(engine, journal, flow, start.args.get(), options)).await
}

pub(super) async fn drive(
    engine: &Arc<Engine>,
    mut journal: Live,
    flow: &Flow,
    args: &str,
    options: &RunOptions,
) -> Result<Record, StoreError> {
    loop {
        let (context, run) = (journal.context().clone(), journal.lease.run.clone());
        let job = Job { seed: run.setup.seed, ..Job::first(&context.options)? };
        let driver = Driver::new(engine, context.clone(), flow, job, &journal);
        let mut record = tokio::select! {
            biased;
            record = driver.pass(args) => record,
            () = lost(&journal.lease) => StepError::from(StoreError::Lost).into(),
        };
        drop(driver);
        record.warnings.splice(..0, journal.warnings(record.status)?);
        context.conclude(&mut record);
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
        journal = match Live::take_over(&run, options) {
            Ok((journal, _)) => journal,
            Err(_) => return Ok(record),
        };
        journal.lease.mark_running()?;
    }
}

async fn lost(lease: &Lease) {
    loop {
        tokio::time::sleep(CANCEL_POLL).await;
        if lease.is_lost().unwrap_or(false) {
            return;
        }
    }
}
