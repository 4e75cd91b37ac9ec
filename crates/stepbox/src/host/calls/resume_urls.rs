//! The links with which someone would answer an approval.

use std::borrow::Cow;

use futures::future::{BoxFuture, ready};
use serde_json::json;

use super::{HostCall, Request, action};
use crate::StepError;
use crate::host::environment::BASE_URL;
use crate::host::{Response, StepHost};
use crate::json::to_json;
use crate::secrets::Secrets;

struct ResumeUrls;

pub(super) fn parse(_request: &Request<'_>) -> Result<Box<dyn HostCall>, StepError> {
    Ok(Box::new(ResumeUrls))
}

impl HostCall for ResumeUrls {
    fn kind(&self) -> &'static str {
        "resume_urls"
    }

    fn name(&self) -> &str {
        ""
    }

    fn shown_args(&self, _secrets: &Secrets) -> Cow<'_, str> {
        action(false)
    }

    fn perform(self: Box<Self>, _host: &StepHost, _number: u64) -> BoxFuture<'_, Result<Response, StepError>> {
        let url = |action| format!("{BASE_URL}/{action}");
        let urls = json!({ "approvalPage": url("approve"), "resume": url("resume"), "cancel": url("cancel") });
        Box::pin(ready(Ok(to_json(&urls).into())))
    }
}
