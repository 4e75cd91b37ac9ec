//! Reads and sets a script's own state.

use std::borrow::Cow;

use futures::future::{BoxFuture, ready};
use serde::Deserialize;
use stepbox_sandbox::Host;

use super::{HostCall, Request, action};
use crate::StepError;
use crate::host::{Response, StepHost};
use crate::json::Json;
use crate::secrets::Secrets;

enum StateCall {
    Get,
    Set(Json),
}

pub(super) fn parse_get(_request: &Request<'_>) -> Result<Box<dyn HostCall>, StepError> {
    Ok(Box::new(StateCall::Get))
}

pub(super) fn parse_set(request: &Request<'_>) -> Result<Box<dyn HostCall>, StepError> {
    #[derive(Deserialize)]
    struct Fields {
        #[serde(default)]
        value: Json,
    }
    Ok(Box::new(StateCall::Set(request.fields::<Fields>()?.value)))
}

impl HostCall for StateCall {
    fn kind(&self) -> &'static str {
        "state"
    }

    fn name(&self) -> &str {
        ""
    }

    fn shown_args(&self, _secrets: &Secrets) -> Cow<'_, str> {
        action(matches!(self, Self::Set(_)))
    }

    /// A recording holds the state of the code that was recorded.
    fn authorise(&self, host: &StepHost) -> Result<(), StepError> {
        if matches!(self, Self::Get) && host.job.is_strangers_replay() {
            let message = "the recorded state is that of other code, so this step may not read it";
            return Err(StepError::new(crate::ErrorKind::Denied, message));
        }
        Ok(())
    }

    fn perform(self: Box<Self>, host: &StepHost, _number: u64) -> BoxFuture<'_, Result<Response, StepError>> {
        let (author, path) = (host.caller.author, host.caller.path.as_deref().unwrap_or_default());
        let warn = |message: &str| host.warn(message);
        let value = match *self {
            Self::Get => host.context.state(author, path, &warn),
            Self::Set(value) => host.context.set_state(author, path, value, &warn).map(|()| Json::default()),
        };
        Box::pin(ready(value.map(Response::from)))
    }
}
