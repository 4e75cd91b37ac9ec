//! The Windmill client's object storage.

use std::borrow::Cow;

use futures::future::BoxFuture;
use http::HeaderValue;
use serde::Deserialize;
use serde_json::json;
use stepbox_policy::Limit;
use stepbox_sandbox::Host;

use super::{HostCall, Request, ShownResult, checked_name};
use crate::context::{RunContext, invalid_call};
use crate::host::storage::{Folder, Key, Object, Operation};
use crate::host::{Response, StepHost};
use crate::json::Json;
use crate::overrides::Subject;
use crate::secrets::Secrets;
use crate::tasks::blocking;
use crate::{Author, ErrorKind, Fix, ObjectStorage, StepError, Workspace};

const MAX_HEADER_BYTES: usize = 2048;
/// What each segment of a key counts for against `max_writes`, since each may take a block of the disk.
const SEGMENT_BYTES: usize = 4096;

#[derive(Deserialize)]
struct Fields {
    action: String,
    #[serde(default)]
    key: String,
    content_type: Option<String>,
    content_disposition: Option<String>,
    storage: Option<String>,
    resource: Option<String>,
}

struct S3Call {
    action: String,
    key: Key,
    operation: Operation,
    /// The storage or resource that the step chose, though there is only one.
    other_store: Option<String>,
}

fn checked_header(value: Option<String>) -> Result<Option<String>, StepError> {
    if value.as_ref().is_some_and(|value| value.len() > MAX_HEADER_BYTES || HeaderValue::from_str(value).is_err()) {
        return Err(invalid_call(format!("a content type or disposition is a line of up to {MAX_HEADER_BYTES} bytes")));
    }
    Ok(value)
}

pub(super) fn parse(request: &Request<'_>) -> Result<Box<dyn HostCall>, StepError> {
    let Fields { action, key, content_type, content_disposition, storage, resource } = request.fields()?;
    let operation = match action.as_str() {
        "read" => Operation::Read,
        "write" => Operation::Write {
            content: request.body.clone(),
            content_type: checked_header(content_type)?,
            content_disposition: checked_header(content_disposition)?,
        },
        "delete" => Operation::Delete,
        _ => return Err(invalid_call("there is no such action on an S3 object")),
    };
    let key = Key::parse(&key)?;
    let other_store = [checked_name(storage)?, checked_name(resource)?].into_iter().find(|name| !name.is_empty());
    Ok(Box::new(S3Call { action, key, operation, other_store }))
}

fn body_size(response: &Response) -> Cow<'_, str> {
    json!({ "body_bytes": response.body.len() }).to_string().into()
}

/// Code from outside could read there what the workspace's steps have stored, so it gets no folder unasked.
fn default_folder(host: &StepHost) -> Result<Folder, StepError> {
    let root = host.context.options.workspace.as_ref().and_then(Workspace::root);
    let denied = || StepError::new(ErrorKind::Denied, "this step has no object storage").with_fix(Fix::SupplyS3);
    root.filter(|_| host.caller.author == Author::Workspace)
        .map(|root| Folder::OfWorkspace(root.into()))
        .ok_or_else(denied)
}

fn check_size(host: &StepHost, size: u64) -> Result<(), StepError> {
    if size > host.job.limits.max_body { Err(host.job.limits.exceeded(Limit::Object)) } else { Ok(()) }
}

impl S3Call {
    async fn carry_out(self, host: &StepHost) -> Result<Option<Object>, StepError> {
        let (Self { key, operation, .. }, options) = (self, &host.context.options);
        if let Operation::Write { content, .. } = &operation {
            check_size(host, content.len() as u64)?;
            host.charge_write(content.len() + SEGMENT_BYTES * key.as_str().split('/').count())?;
        }
        let folder = match &options.grants.s3 {
            Some(ObjectStorage::Bucket { name, prefix }) => {
                let buckets = &host.services.http_clients().buckets;
                let bucket = buckets.get(name, prefix, options.extra_certificates.as_ref()).await?;
                return bucket.perform(&key, operation).await;
            }
            Some(ObjectStorage::Folder(path)) => Folder::Granted(path.clone()),
            _ => default_folder(host)?,
        };
        blocking(move || folder.perform(&key, operation)).await
    }
}

impl HostCall for S3Call {
    fn kind(&self) -> &'static str {
        "s3"
    }

    fn name(&self) -> &str {
        self.key.as_str()
    }

    fn shown_args(&self, _secrets: &Secrets) -> Cow<'_, str> {
        let mut args = json!({ "action": self.action });
        if let Operation::Write { content, .. } = &self.operation {
            args["body_bytes"] = content.len().into();
        }
        args.to_string().into()
    }

    fn shown_result(&self) -> ShownResult {
        Some(body_size)
    }

    fn stub(&self, context: &RunContext) -> Option<Result<Response, StepError>> {
        let stub = context.stub(Subject::Object { action: &self.action, key: self.key.as_str() })?;
        Some(stub.into_object(matches!(self.operation, Operation::Read)).map(|(value, body)| Response { value, body }))
    }

    fn authorise(&self, host: &StepHost) -> Result<(), StepError> {
        if host.context.options.grants.s3.is_some() { Ok(()) } else { default_folder(host).map(drop) }
    }

    fn perform(self: Box<Self>, host: &StepHost, _number: u64) -> BoxFuture<'_, Result<Response, StepError>> {
        Box::pin(async move {
            if let Some(name) = &self.other_store {
                host.warn(&format!("the S3 storage `{name}` is not used; all S3 calls go to the one folder or bucket"));
            }
            let Some(Object { size, content }) = self.carry_out(host).await? else { return Ok(Json::default().into()) };
            // Before it is read, or the reads in flight could together hold many times the budget.
            check_size(host, size)?;
            host.charge(size as usize)?;
            Ok(Response { value: Json::default(), body: content.await? })
        })
    }
}
