//! Runs a flow's expressions in sandboxes that have no grants.

use std::sync::LazyLock;
use std::time::Duration;

use bytes::Bytes;
use serde_json::value::RawValue;
use stepbox_flow::{Halt, Json};

use super::{Driver, Pass};
use crate::session::{Job, Session};
use crate::store::Entry;
use crate::testing::{Tape, replaying};
use crate::{ErrorKind, Language, Record, RunOptions, Step, StepError, locked, now_us};

const LONGEST_EXPRESSION: Duration = Duration::from_secs(20);

static EVALUATOR: LazyLock<Step> = LazyLock::new(|| Step::new(Language::JavaScript, include_str!("evaluator.js")));

impl Driver<'_> {
    pub(super) async fn run_expression(
        &self,
        key: &str,
        request: &Json,
    ) -> Result<Result<Box<RawValue>, StepError>, Halt> {
        let record = match (self.recall::<Entry>(key)?, &self.pass) {
            (recorded, Pass::Replay) => {
                self.compute(request, replaying(self.job_for(key), recorded.as_ref(), now_us()).0).await
            }
            (Some(entry), _) => entry.record,
            (None, _) => match self.writable() {
                None => self.compute(request, self.job_for(key)).await,
                Some(journal) => {
                    let tape = Tape::new(None);
                    let record = self.compute(request, Job { tape: Some(tape.clone()), ..self.job_for(key) }).await;
                    let entry = Entry { recording: tape.recording(), ..Entry::new(Box::default(), record) };
                    journal.put(key, &entry).map(|()| entry.record)?
                }
            },
        };
        locked(&self.report).add_usage(&record.usage);
        Ok(record.into_result())
    }

    async fn compute(&self, request: &Json, mut job: Job) -> Record {
        let executor = &self.session.executor;
        let session = self.without_grants.get_or_init(|| Session::new(executor.clone(), &RunOptions::default()));
        if request.bytes() as u64 > job.limits.max_args {
            return job.limits.exceeded(stepbox_policy::Limit::Args).into();
        }
        let is_own_limit = job.limits.timeout > LONGEST_EXPRESSION;
        job.limits.timeout = job.limits.timeout.min(LONGEST_EXPRESSION);
        let (_slot, _processor) = (self.slots.acquire().await, self.processors.acquire().await);
        let mut record = match executor.load(&EVALUATOR).await {
            Ok(loaded) => {
                session
                    .run_sandbox(&EVALUATOR, &loaded, Bytes::copy_from_slice(request.raw().get().as_bytes()), job)
                    .await
            }
            Err(error) => error.into(),
        };
        if let Some(error) = record.error.as_mut().filter(|error| error.kind == ErrorKind::Timeout && is_own_limit) {
            error.message = format!("an expression may take at most {LONGEST_EXPRESSION:?}; move the work into a step");
        }
        record.logs.clear();
        record
    }
}
