//! Runs one row of a batch.

use std::sync::Arc;
use std::time::Duration;

use serde_json::Value;

use super::pace::Pace;
use super::retry::{backoff, can_pass};
use crate::engine::{Engine, Loaded, run_flow, run_script};
use crate::testkit::run_step;
use crate::{Flow, Record, RunOptions, Step, StepError, StepInputs, Target};

/// A target that is ready to run once per row, each time in fresh sandboxes. It is cheap to clone.
///
/// ```
/// use futures::{StreamExt, stream};
/// use stepbox::{Config, Executor, Language, RunOptions, Step, Target};
///
/// # #[tokio::main] async fn main() -> Result<(), stepbox::StepError> {
/// let double = Target::Step(Step::new(Language::JavaScript, "export const main = (x) => 2 * x"));
/// let batch = Executor::new(Config::default())?.batch(&double, &RunOptions::default()).await?;
/// let rows = stream::iter(0..3).map(|index| (index, Ok(format!(r#"{{"x": {index}}}"#))));
/// let results: Vec<_> = batch.run(rows, 2).map(|(_, record)| record.result.to_string()).collect().await;
/// assert_eq!(results, ["0", "2", "4"]);
/// # Ok(()) }
/// ```
#[derive(Clone)]
pub struct Batch {
    plan: Arc<Plan>,
    pub(super) retries: u32,
    pace: Option<Pace>,
}

struct Plan {
    engine: Arc<Engine>,
    work: Work,
    options: RunOptions,
    schema: Value,
}

enum Work {
    Step(Step, Arc<Loaded>),
    Flow(Flow),
    FlowStep(Flow, String, Box<StepInputs>),
}

impl Batch {
    pub(crate) async fn of_target(
        engine: &Arc<Engine>,
        target: &Target,
        options: &RunOptions,
    ) -> Result<Self, StepError> {
        let work = match target {
            Target::Step(step) => Work::Step(step.clone(), engine.prepare(step, &options.limits).await?),
            Target::Flow(flow) => Work::Flow(flow.clone()),
        };
        Ok(Self::new(engine, work, engine.target_schema(target).await?, options))
    }

    pub(crate) async fn of_step(
        engine: &Arc<Engine>,
        flow: &Flow,
        id: &str,
        inputs: &StepInputs,
        options: &RunOptions,
    ) -> Result<Self, StepError> {
        let mut schema = engine.step_schema(flow, id).await?;
        // The flow's own transforms supply what a row leaves out.
        schema["required"] = Value::Array(Vec::new());
        Ok(Self::new(engine, Work::FlowStep(flow.clone(), id.to_owned(), inputs.clone().into()), schema, options))
    }

    fn new(engine: &Arc<Engine>, work: Work, schema: Value, options: &RunOptions) -> Self {
        let options = RunOptions {
            trusted_args: false,
            store: None,
            queues_patiently: true,
            is_repeated: true,
            ..options.clone()
        };
        Self { plan: Arc::new(Plan { engine: engine.clone(), work, options, schema }), retries: 0, pace: None }
    }

    /// The same batch, where a row may run `retries` times more, and each attempt waits for `pace`.
    pub(crate) fn with_attempts(self, retries: u32, pace: Option<Pace>) -> Self {
        Self { retries, pace, ..self }
    }

    pub(super) fn options(&self) -> &RunOptions {
        &self.plan.options
    }

    /// The parameters whose type may be only that of their default.
    pub(super) fn inferred(&self) -> Vec<String> {
        match &self.plan.work {
            Work::Step(_, loaded) => loaded.inferred().to_vec(),
            Work::Flow(_) => Vec::new(),
            Work::FlowStep(..) => {
                let parameters = self.plan.schema["properties"].as_object().into_iter().flatten();
                parameters.filter(|(_, own)| !own["default"].is_null()).map(|(name, _)| name.clone()).collect()
            }
        }
    }

    pub(super) fn slots(&self) -> usize {
        self.plan.engine.slots
    }

    /// The JSON Schema of a row.
    pub fn schema(&self) -> &Value {
        &self.plan.schema
    }

    /// Runs one row, which is a JSON object. With a seed, each `index` has randomness of its own that repeats.
    pub async fn run_row(&self, index: u64, row: &str) -> Record {
        let mut record = self.attempt(index, row).await;
        while let Some(delay) = self.delay_after(&record) {
            tokio::time::sleep(delay).await;
            record = self.attempt_again(index, row, &record).await;
        }
        record
    }

    /// How long to wait before the row of `record` runs again, if it does.
    pub(super) fn delay_after(&self, record: &Record) -> Option<Duration> {
        (record.retries < self.retries && can_pass(record)).then(|| backoff(record.retries))
    }

    pub(super) async fn attempt_again(&self, index: u64, row: &str, failed: &Record) -> Record {
        let mut record = Box::pin(self.attempt(index, row)).await;
        record.retries = failed.retries + 1;
        record.usage.fuel = record.usage.fuel.saturating_add(failed.usage.fuel);
        record
    }

    pub(super) async fn attempt(&self, index: u64, row: &str) -> Record {
        let Plan { engine, work, options, .. } = &*self.plan;
        let completed = options
            .shared_args
            .as_ref()
            .map(|shared| stepbox_sandbox::check_arguments(row.trim(), &options.limits).map(|()| shared.added_to(row)));
        let row = match &completed {
            Some(Ok(completed)) => completed,
            Some(Err(error)) => return error.clone().into(),
            None => row,
        };
        if let Some(pace) = &self.pace
            && let Err(error) = pace().await
        {
            return error.into();
        }
        let seeded = options.seed.map(|seed| {
            let mixed = blake3::hash(&[seed.to_le_bytes(), index.to_le_bytes()].concat());
            Box::new(RunOptions {
                seed: mixed.as_bytes().first_chunk().map(|bytes| u64::from_le_bytes(*bytes)),
                ..options.clone()
            })
        });
        let options = seeded.as_deref().unwrap_or(options);
        match work {
            Work::Step(step, loaded) => run_script(engine, step, Some(loaded), row, options).await,
            Work::Flow(flow) => Box::pin(run_flow(engine, flow, row, options)).await,
            Work::FlowStep(flow, id, inputs) => {
                let run = async {
                    stepbox_sandbox::check_arguments(row, &options.limits)?;
                    run_step(
                        engine,
                        flow,
                        id,
                        &StepInputs { args: serde_json::from_str(row).ok(), ..(**inputs).clone() },
                        options,
                    )
                    .await
                };
                Box::pin(run).await.unwrap_or_else(Record::from)
            }
        }
    }
}
