//! One target, run once for each of many rows.

mod request;

use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::time::{Duration, Instant};

use futures::{FutureExt, Stream, StreamExt, stream};
use serde_json::Value;
use tokio::sync::Semaphore;
use tokio::task::JoinHandle;

pub use self::request::{BatchRequest, RowOutcome};
use crate::engine::{Engine, Loaded, run_flow, run_script};
use crate::testkit::run_step;
use crate::{ErrorKind, Flow, Record, RunOptions, Step, StepError, StepInputs, Target};

/// Quick rows go to a task together, about this much work at a time, so that handing over costs little.
const CHUNK_TIME: Duration = Duration::from_millis(4);
const MAX_CHUNK_ROWS: usize = 128;
/// A chunk takes no more rows once it has this much, so large rows after quick ones do not pile up.
const FULL_CHUNK_BYTES: usize = 256 << 10;
/// How many finished chunks may wait behind a slow one. Then reading stops, so memory stays flat.
const CHUNKS_AHEAD: usize = 64;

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
pub struct Batch(Arc<Plan>);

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

/// A row's index, and its arguments or why it has none.
type Row = (u64, Result<String, StepError>);

fn chunk_of(rows: impl Iterator<Item = Row>) -> Vec<Row> {
    let (mut chunk, mut bytes) = (Vec::new(), 0);
    for row in rows {
        bytes += row.1.as_ref().map_or(0, String::len);
        chunk.push(row);
        if bytes >= FULL_CHUNK_BYTES {
            break;
        }
    }
    chunk
}

struct StopOnDrop<T>(JoinHandle<T>);

impl<T> Drop for StopOnDrop<T> {
    fn drop(&mut self) {
        self.0.abort();
    }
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
        Self(Arc::new(Plan { engine: engine.clone(), work, options, schema }))
    }

    /// The JSON Schema of a row.
    pub fn schema(&self) -> &Value {
        &self.0.schema
    }

    /// Runs one row, which is a JSON object. With a seed, each `index` has randomness of its own that repeats.
    pub async fn run_row(&self, index: u64, row: &str) -> Record {
        let Plan { engine, work, options, .. } = &*self.0;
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

    /// Runs up to `jobs` of `rows` at once, and gives their records in the order of the rows, each
    /// with its index. A row that is an error becomes a failed record. Dropping the stream stops the runs.
    pub fn run<R>(&self, rows: R, jobs: usize) -> impl Stream<Item = (u64, Record)> + use<R>
    where
        R: Stream<Item = (u64, Result<String, StepError>)>,
    {
        let (batch, jobs) = (self.clone(), jobs.clamp(1, self.0.engine.slots));
        let (turns, chunk_rows) = (Arc::new(Semaphore::new(jobs)), Arc::new(AtomicUsize::new(1)));
        let chunks = stream::unfold((Box::pin(rows.fuse()), chunk_rows.clone()), async |(mut rows, wanted)| {
            let first = rows.next().await?;
            let ready = std::iter::from_fn(|| rows.next().now_or_never()?);
            let chunk = chunk_of(std::iter::once(first).chain(ready).take(wanted.load(Ordering::Relaxed)));
            Some((chunk, (rows, wanted)))
        });
        let start = move |chunk: Vec<Row>| {
            let (batch, turns, chunk_rows) = (batch.clone(), turns.clone(), chunk_rows.clone());
            let indices: Vec<_> = chunk.iter().map(|(index, _)| *index).collect();
            let mut task = StopOnDrop(tokio::spawn(async move {
                let _turn = turns.acquire().await;
                let (started, mut records) = (Instant::now(), Vec::with_capacity(chunk.len()));
                for (index, row) in chunk {
                    records.push(match row {
                        Ok(row) => batch.run_row(index, &row).await,
                        Err(error) => error.into(),
                    });
                }
                let fitting = CHUNK_TIME.as_nanos() * records.len() as u128 / started.elapsed().as_nanos().max(1);
                // It grows by steps, so that one row that fails at once does not line slow ones up.
                chunk_rows.store((fitting as usize).clamp(1, MAX_CHUNK_ROWS.min(2 * records.len())), Ordering::Relaxed);
                records
            }));
            async move {
                let lost = |fault| {
                    vec![StepError::new(ErrorKind::Host, format!("a row's task failed: {fault}")).into(); indices.len()]
                };
                let records = (&mut task.0).await.unwrap_or_else(lost);
                drop(task);
                stream::iter(indices.into_iter().zip(records))
            }
        };
        chunks.map(start).buffered(jobs + CHUNKS_AHEAD).flatten()
    }
}
