//! Reads and sets the user state of the step's flow.

use std::borrow::Cow;

use futures::future::{BoxFuture, ready};
use serde::Deserialize;

use super::{HostCall, Request, action, checked_name};
use crate::host::{Response, StepHost};
use crate::json::Json;
use crate::secrets::Secrets;
use crate::{ErrorKind, StepError};

struct UserStateCall {
    key: String,
    /// What to set, if anything.
    value: Option<Json>,
}

#[derive(Deserialize)]
struct Fields {
    name: Option<String>,
    #[serde(default)]
    value: Json,
}

pub(super) fn parse_get(request: &Request<'_>) -> Result<Box<dyn HostCall>, StepError> {
    Ok(Box::new(UserStateCall { key: checked_name(request.fields::<Fields>()?.name)?, value: None }))
}

pub(super) fn parse_set(request: &Request<'_>) -> Result<Box<dyn HostCall>, StepError> {
    let Fields { name, value } = request.fields()?;
    Ok(Box::new(UserStateCall { key: checked_name(name)?, value: Some(value) }))
}

impl UserStateCall {
    fn answer(self, host: &StepHost) -> Result<Json, StepError> {
        if host.job.in_flow.is_none() {
            let message = format!("this script does not run in a flow, so it has no user state `{}`", self.key);
            return Err(StepError::new(ErrorKind::Exception, message).named("NotInFlow"));
        }
        let flow = host.job.origin.as_ref().filter(|origin| origin.is_detached).map_or("", |origin| &origin.root);
        match self.value {
            Some(value) => {
                host.context.set_user_state(host.caller.author, flow, &self.key, value).map(|()| Json::default())
            }
            None => host.context.user_state(host.caller.author, flow, &self.key),
        }
    }
}

impl HostCall for UserStateCall {
    fn kind(&self) -> &'static str {
        "user_state"
    }

    fn name(&self) -> &str {
        &self.key
    }

    fn shown_args(&self, _secrets: &Secrets) -> Cow<'_, str> {
        action(self.value.is_some())
    }

    /// A recording holds the state of the code that was recorded.
    fn authorise(&self, host: &StepHost) -> Result<(), StepError> {
        if self.value.is_none() && host.job.is_strangers_replay() {
            let message = "the recorded user state is that of other code, so this step may not read it";
            return Err(StepError::new(ErrorKind::Denied, message));
        }
        Ok(())
    }

    fn perform(self: Box<Self>, host: &StepHost, _number: u64) -> BoxFuture<'_, Result<Response, StepError>> {
        Box::pin(ready(self.answer(host).map(Response::from)))
    }
}
