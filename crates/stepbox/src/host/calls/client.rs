//! A function of the Windmill client that a test has stubbed, or that stepbox lacks.

use std::borrow::Cow;
use std::collections::BTreeSet;

use futures::future::{BoxFuture, ready};
use serde::Deserialize;

use super::{HostCall, Request, ShownResult, checked_name, no_arguments, whole_value};
use crate::context::RunContext;
use crate::host::{Response, StepHost};
use crate::json::Json;
use crate::overrides::{Subject, snake_case};
use crate::secrets::Secrets;
use crate::{ErrorKind, StepError};

struct ClientCall {
    /// As the step wrote it.
    name: String,
    args: Json,
}

pub(super) fn parse(request: &Request<'_>) -> Result<Box<dyn HostCall>, StepError> {
    #[derive(Deserialize)]
    struct Fields {
        name: Option<String>,
        args: Option<Json>,
    }
    let Fields { name, args } = request.fields()?;
    Ok(Box::new(ClientCall { name: checked_name(name)?, args: args.unwrap_or_else(no_arguments) }))
}

impl StepHost {
    /// The functions that the client must ask the host about, in snake case. A replay asks about those of its recording.
    pub(in crate::host) fn client_stubs(&self) -> BTreeSet<String> {
        match self.job.call_log.as_ref().filter(|log| log.is_playing()) {
            Some(log) => log.client_calls().iter().map(|name| snake_case(name)).collect(),
            None => self.context.options.test.iter().flat_map(|test| test.stubs.client_names()).collect(),
        }
    }
}

impl HostCall for ClientCall {
    fn kind(&self) -> &'static str {
        "wmill"
    }

    fn name(&self) -> &str {
        &self.name
    }

    fn shown_args(&self, _secrets: &Secrets) -> Cow<'_, str> {
        self.args.get().into()
    }

    fn shown_result(&self) -> ShownResult {
        Some(whole_value)
    }

    fn stub(&self, context: &RunContext) -> Option<Result<Response, StepError>> {
        Some(context.stub(Subject::Client(&self.name))?.into_result().map(Response::from))
    }

    fn perform(self: Box<Self>, _host: &StepHost, _number: u64) -> BoxFuture<'_, Result<Response, StepError>> {
        let name = self.name;
        let message =
            format!("wmill.{name} is not available in stepbox; a test can answer it with the stub wmill.{name}");
        Box::pin(ready(Err(StepError::new(ErrorKind::Unsupported, message).named("Unsupported"))))
    }
}
