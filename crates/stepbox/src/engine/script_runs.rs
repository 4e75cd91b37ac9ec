//! Runs a script that is not part of a flow.

use std::sync::Arc;

use bytes::Bytes;
use stepbox_sandbox::check_arguments;

use super::journal::{Entry, Live, SCRIPT_KEY};
use super::{Engine, Loaded};
use crate::context::RunContext;
use crate::host::{CallLog, Job};
use crate::json::Json;
use crate::{Record, RunOptions, Step, StepError, Store, StoreError, Target, Warning};

/// The whole run: through the gate, stored if there is a store, and masked. `loaded` is that of a prepared step.
pub(crate) async fn run_script(
    engine: &Arc<Engine>,
    step: &Step,
    loaded: Option<&Loaded>,
    args: &str,
    options: &RunOptions,
) -> Record {
    let home = step.home.as_ref().map(|home| &home.workspace_id);
    let context = Arc::new(RunContext::new(options.clone(), home).for_code_by(step.author));
    let run = async {
        let changed = context.admit_run(step.name(), args, step.outside_code()).await?;
        let args = changed.as_ref().map_or(args, |changed| changed.get());
        let mut job = Job::first(options)?;
        job.is_repeated |= loaded.is_some();
        if let Some(store) = &options.store {
            return Box::pin(run_stored(engine, &context, store, step, loaded, args, job)).await;
        }
        let mut record = run_with_args(engine, &context, step, loaded, args, job).await;
        context.conclude(&mut record);
        Ok(record)
    };
    run.await.unwrap_or_else(|error| context.failed(error))
}

/// Checks and resolves `args`, and runs the sandbox. The result and the error are not masked yet.
pub(crate) async fn run_with_args(
    engine: &Arc<Engine>,
    context: &Arc<RunContext>,
    step: &Step,
    loaded: Option<&Loaded>,
    args: &str,
    job: Job,
) -> Record {
    let run = async {
        let args = args.trim();
        check_arguments(args, &job.limits)?;
        let args =
            context.resolve_arguments(args)?.map_or_else(|| Bytes::copy_from_slice(args.as_bytes()), Bytes::from);
        let loaded = match loaded {
            Some(loaded) => loaded,
            None => &*engine.load(step).await?,
        };
        Ok(engine.run_sandbox(context, step, loaded, args, job).await)
    };
    run.await.unwrap_or_else(|error: StepError| error.into())
}

async fn run_stored(
    engine: &Arc<Engine>,
    context: &Arc<RunContext>,
    store: &Store,
    step: &Step,
    loaded: Option<&Loaded>,
    args: &str,
    job: Job,
) -> Result<Record, StepError> {
    check_arguments(args, &job.limits)?;
    let args: Json = serde_json::from_str(args).unwrap_or_default();
    let journal = Live::create(store, context, &Target::Step(step.clone()), args.clone(), &job)?;
    let call_log = CallLog::writing();
    call_log.note_files(&job.files);
    let record =
        run_with_args(engine, context, step, loaded, args.get(), Job { call_log: Some(call_log.clone()), ..job }).await;
    let entry = Entry { recording: call_log.recording(), ..Entry::new(args, record) };
    let written = journal.put_entry(SCRIPT_KEY, &entry);
    let mut record = entry.record;
    context.conclude(&mut record);
    if let Err(error) = journal.finish(&mut record).and(written.or_else(StoreError::unless_lost)) {
        record.warnings.push(Warning::new(format!("the run was not stored: {error}")));
    }
    Ok(record)
}
