//! The use cases of batches.

use std::sync::Arc;

use futures::{FutureExt, StreamExt};

use super::{Service, refused};
use crate::batch::MAX_RETRIES;
use crate::shared_args::SharedArgs;
use crate::tasks::blocking;
use crate::{
    Author, Batch, BatchFiles, BatchRequest, BatchSummary, FileBatch, FlowOptions, Pace, Pacer, RowOutcome, RunOptions,
    StepError, StepInputs, Target,
};

/// Once a day.
const SLOWEST_RATE: f64 = 1.0 / 86_400.0;

impl Service<'_> {
    /// Prepares the batch that `request` describes, under this service's limits and grants.
    pub async fn batch(&self, request: &BatchRequest) -> Result<Batch, StepError> {
        let pace = request.rate.map(|rate| -> Pace {
            let pacer = Arc::new(Pacer::new(rate));
            Arc::new(move || {
                let pacer = pacer.clone();
                async move { pacer.wait().await }.map(Ok).boxed()
            })
        });
        self.prepare_batch(request, self.options.args_author(), pace).await
    }

    /// The same for a request from outside, whose code and arguments read only the variables that are granted.
    /// If it has a rate, each attempt waits for `pace`.
    #[doc(hidden)] // For the workers.
    pub async fn outside_batch(&self, mut request: BatchRequest, pace: Pace) -> Result<Batch, StepError> {
        request.target = request.target.into_outsider();
        self.prepare_batch(&request, Author::Outsider, request.rate.map(|_| pace)).await
    }

    fn check_batch(&self, request: &BatchRequest) -> Result<(), StepError> {
        let spelling = self.wording.spelling();
        if request.retries > MAX_RETRIES {
            return Err(refused(format!("{} may be at most {MAX_RETRIES}", spelling("retries"))));
        }
        if request.rate.is_some_and(|rate| !(SLOWEST_RATE..f64::INFINITY).contains(&rate)) {
            return Err(refused(format!("{} must be a number of at least one row a day", spelling("rate"))));
        }
        request.args.iter().try_for_each(|args| stepbox_sandbox::check_arguments(args.get(), &self.options.limits))
    }

    async fn prepare_batch(
        &self,
        request: &BatchRequest,
        args_author: Author,
        pace: Option<Pace>,
    ) -> Result<Batch, StepError> {
        let prepare = async {
            self.check_batch(request)?;
            let options = RunOptions {
                seed: request.seed,
                now: request.now,
                compile: self.options.compile.combined_with(request.compile),
                flow: FlowOptions { strict: request.strict, ..FlowOptions::default() },
                shared_args: request.args.as_deref().map(|args| Arc::new(SharedArgs::new(args, args_author))),
                ..self.options.clone()
            };
            match (&request.target, &request.step) {
                (target, None) => self.executor.batch(target, &options).await,
                (Target::Flow(flow), Some(id)) => {
                    let (flow_input, results) = (request.flow_input.clone(), request.results.iter().cloned().collect());
                    let inputs = StepInputs { flow_input, results, ..StepInputs::default() };
                    self.executor.batch_of_step(flow, id, &inputs, &options).await
                }
                (_, Some(_)) => Err(refused("only a flow has steps")),
            }
        };
        prepare.await.map(|batch| batch.with_attempts(request.retries, pace)).map_err(|error| self.word_error(error))
    }

    /// Runs `request` for each row of a file, and writes the outcomes to another, as `stepbox batch` does.
    ///
    /// Rows that fail are counted in the summary, and are no error. A file that cannot be read or written is one,
    /// named `BatchError`. Dropping the future stops the batch, and [`BatchFiles::resume`] finishes it later.
    pub async fn batch_file(&self, request: &BatchRequest, files: &BatchFiles) -> Result<BatchSummary, StepError> {
        let batch = self.batch(request).await?;
        let opened = self.open_batch(&batch, request, files, drop).await?;
        let outcome = |(index, record)| Ok((index, RowOutcome::new(self.word_record(record), request.wants_logs)));
        let run = |rows| batch.run(rows, files.jobs_or_cores()).map(outcome);
        let (summary, ending) = opened.run(run, std::future::pending(), |_| {}).boxed().await;
        ending.map(|_| summary)
    }

    /// Opens the files of `batch`, for a caller that runs the rows itself. `notes` hears each note when it is made.
    #[doc(hidden)] // For the command.
    pub async fn open_batch(
        &self,
        batch: &Batch,
        request: &BatchRequest,
        files: &BatchFiles,
        notes: fn(String),
    ) -> Result<FileBatch, StepError> {
        let (batch, request, files, spelling) =
            (batch.clone(), request.clone(), files.clone(), self.wording.spelling());
        blocking(move || FileBatch::open(&batch, &request, &files, spelling, notes)).await
    }
}
