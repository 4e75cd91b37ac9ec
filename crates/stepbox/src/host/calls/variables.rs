//! Reads and sets variables and resources.

use std::borrow::Cow;

use futures::future::{BoxFuture, ready};
use serde::Deserialize;

use super::{HostCall, Request, action, checked_path};
use crate::StepError;
use crate::context::invalid_call;
use crate::host::{Response, StepHost};
use crate::json::{Json, to_json};
use crate::secrets::Secrets;

struct ValueCall {
    path: String,
    operation: Operation,
}

enum Operation {
    GetVariable,
    SetVariable { value: String, secret: bool },
    GetResource,
    SetResource(Json),
}

#[derive(Deserialize)]
struct Fields {
    path: Option<String>,
    #[serde(default)]
    value: Json,
    secret: Option<bool>,
}

fn parse(
    request: &Request<'_>,
    operation: fn(Fields) -> Result<Operation, StepError>,
) -> Result<Box<dyn HostCall>, StepError> {
    let mut fields: Fields = request.fields()?;
    Ok(Box::new(ValueCall { path: checked_path(fields.path.take())?, operation: operation(fields)? }))
}

pub(super) fn parse_get_variable(request: &Request<'_>) -> Result<Box<dyn HostCall>, StepError> {
    parse(request, |_| Ok(Operation::GetVariable))
}

pub(super) fn parse_set_variable(request: &Request<'_>) -> Result<Box<dyn HostCall>, StepError> {
    parse(request, |Fields { value, secret, .. }| {
        let value =
            serde_json::from_str(value.get()).map_err(|_| invalid_call("a variable's value must be a string"))?;
        Ok(Operation::SetVariable { value, secret: secret.unwrap_or(false) })
    })
}

pub(super) fn parse_get_resource(request: &Request<'_>) -> Result<Box<dyn HostCall>, StepError> {
    parse(request, |_| Ok(Operation::GetResource))
}

pub(super) fn parse_set_resource(request: &Request<'_>) -> Result<Box<dyn HostCall>, StepError> {
    parse(request, |fields| Ok(Operation::SetResource(fields.value)))
}

impl HostCall for ValueCall {
    fn kind(&self) -> &'static str {
        match self.operation {
            Operation::GetVariable | Operation::SetVariable { .. } => "variable",
            Operation::GetResource | Operation::SetResource(_) => "resource",
        }
    }

    fn name(&self) -> &str {
        &self.path
    }

    fn shown_args(&self, _secrets: &Secrets) -> Cow<'_, str> {
        action(matches!(self.operation, Operation::SetVariable { .. } | Operation::SetResource(_)))
    }

    fn authorise(&self, host: &StepHost) -> Result<(), StepError> {
        host.context.require_access(host.caller.author, &self.path)
    }

    fn perform(self: Box<Self>, host: &StepHost, _number: u64) -> BoxFuture<'_, Result<Response, StepError>> {
        let (context, author, path) = (&host.context, host.caller.author, self.path);
        let value = match self.operation {
            Operation::GetVariable => context.variable(author, &path).map(|value| to_json(&value)),
            Operation::GetResource => context.resource(author, &path),
            Operation::SetVariable { value, secret } => {
                context.set_variable(path, value, secret).map(|()| Json::default())
            }
            Operation::SetResource(value) => context.set_resource(path, value).map(|()| Json::default()),
        };
        Box::pin(ready(value.map(Response::from)))
    }
}
