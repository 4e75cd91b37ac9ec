//! Runs a flow's expressions in sandboxes that have no grants.

use std::sync::{Arc, LazyLock};
use std::time::Duration;

use bytes::Bytes;
use serde_json::value::RawValue;
use stepbox_flow::{Halt, Json};

use super::Driver;
use crate::context::RunContext;
use crate::engine::journal::Entry;
use crate::host::Job;
use crate::tasks::locked;
use crate::{ErrorKind, Language, Record, RunOptions, Step, StepError};

const LONGEST_EXPRESSION: Duration = Duration::from_secs(20);

static EVALUATOR: LazyLock<Step> = LazyLock::new(|| Step::new(Language::JavaScript, include_str!("evaluator.js")));

impl Driver<'_> {
    pub(super) async fn run_expression(
        &self,
        key: &str,
        request: &Json,
    ) -> Result<Result<Box<RawValue>, StepError>, Halt> {
        let compute = |job| async {
            let digest = self.digest(request);
            match self.take_over_expression(key, &digest) {
                Some(entry) => Ok(entry),
                None => Ok(Entry::new(digest, self.compute(request, job).await)),
            }
        };
        let record = self.journaled(key, compute).await?.record;
        locked(&self.report).add_usage(&record.usage);
        Ok(record.into_result())
    }

    async fn compute(&self, request: &Json, mut job: Job) -> Record {
        let context = self.without_grants.get_or_init(|| {
            Arc::new(RunContext::new(
                RunOptions { compile: self.context.options.compile, ..RunOptions::default() },
                None,
            ))
        });
        if request.bytes() as u64 > job.limits.max_args {
            return job.limits.exceeded(stepbox_policy::Limit::Args).into();
        }
        let is_own_limit = job.limits.timeout > LONGEST_EXPRESSION;
        job.limits.timeout = job.limits.timeout.min(LONGEST_EXPRESSION);
        let _slot = self.slots.acquire().await;
        let mut record = match self.engine.load(&EVALUATOR).await {
            Ok(loaded) => {
                self.engine
                    .run_sandbox(context, &EVALUATOR, &loaded, Bytes::from(request.text().into_owned()), job)
                    .await
            }
            Err(error) => error.into(),
        };
        if let Some(error) = record.error.as_mut().filter(|error| error.kind == ErrorKind::Timeout && is_own_limit) {
            error.message = format!("an expression may take at most {LONGEST_EXPRESSION:?}; move the work into a step");
            error.fix = None;
        }
        record.logs.clear();
        record
    }
}
