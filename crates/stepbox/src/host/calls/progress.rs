//! Reads and sets how far a job has come.

use std::borrow::Cow;

use futures::future::{BoxFuture, ready};
use serde::Deserialize;

use super::{HostCall, Request, ShownResult, action, checked_name, whole_value};
use crate::host::{Response, StepHost};
use crate::json::to_json;
use crate::secrets::Secrets;
use crate::{Event, StepError};

struct ProgressCall {
    /// Empty for the step's own job.
    id: String,
    /// What to set, if anything.
    percent: Option<f64>,
}

pub(super) fn parse(request: &Request<'_>) -> Result<Box<dyn HostCall>, StepError> {
    #[derive(Deserialize)]
    struct Fields {
        name: Option<String>,
        percent: Option<f64>,
    }
    let Fields { name, percent } = request.fields()?;
    Ok(Box::new(ProgressCall { id: checked_name(name)?, percent }))
}

impl HostCall for ProgressCall {
    fn kind(&self) -> &'static str {
        "progress"
    }

    fn name(&self) -> &str {
        &self.id
    }

    fn shown_args(&self, _secrets: &Secrets) -> Cow<'_, str> {
        action(self.percent.is_some())
    }

    fn shown_result(&self) -> ShownResult {
        Some(whole_value)
    }

    /// Either way, the answer is the job's progress.
    fn perform(self: Box<Self>, host: &StepHost, _number: u64) -> BoxFuture<'_, Result<Response, StepError>> {
        let own_id = host.job.id();
        let id = if self.id.is_empty() { own_id.clone() } else { self.id };
        let (is_own, before) = (id == own_id, host.context.progress(&id));
        let after = self.percent.map(|percent| host.context.set_progress(id, percent)).or(before);
        if let Some(percent) = after.filter(|_| is_own && after != before) {
            let step = host.job.in_flow.as_ref().map(|place| &*place.address);
            host.context.options.emit(&Event::Progress { step, percent });
        }
        Box::pin(ready(Ok(to_json(&after).into())))
    }
}
