//! The links with which someone answers the approval that follows a step.

use std::borrow::Cow;

use futures::future::{BoxFuture, ready};
use serde::Deserialize;
use serde_json::json;
use stepbox_sandbox::Host;

use super::{HostCall, Request, action, checked_name};
use crate::StepError;
use crate::host::environment::BASE_URL;
use crate::host::{Response, StepHost};
use crate::json::to_json;
use crate::secrets::{Secrets, percent_encoded};

struct ResumeUrls {
    approver: String,
}

pub(super) fn parse(request: &Request<'_>) -> Result<Box<dyn HostCall>, StepError> {
    #[derive(Deserialize)]
    struct Fields {
        approver: Option<String>,
    }
    Ok(Box::new(ResumeUrls { approver: checked_name(request.fields::<Fields>()?.approver)? }))
}

/// `url` with the approver in its query, where Windmill has it.
fn with_approver(url: String, approver: &str) -> String {
    if approver.is_empty() {
        return url;
    }
    let (start, fragment) = url.split_at(url.find('#').unwrap_or(url.len()));
    let separator = if start.contains('?') { '&' } else { '?' };
    format!("{start}{separator}approver={}{fragment}", percent_encoded(approver, "~"))
}

impl ResumeUrls {
    fn link(&self, host: &StepHost, action: &str) -> String {
        let Some(template) = &host.context.options.resume_url else {
            host.warn("the links of get_resume_urls lead nowhere; give a template for them with --resume-url");
            return format!("{BASE_URL}/{action}");
        };
        let run = host.context.stored_run_id();
        let interaction = host.job.in_flow.as_ref().and_then(|place| place.approval.as_deref());
        let why = match (run, interaction) {
            (_, None) => Some("no approval that can be answered follows this step"),
            (None, _) => Some("the run is not stored"),
            _ => None,
        };
        if let Some(why) = why {
            host.warn(&format!("the links of get_resume_urls have nothing to answer, since {why}"));
        }
        // Encoding leaves no braces, so no value is taken for a placeholder.
        let values = [("{run}", run), ("{interaction}", interaction), ("{action}", Some(action))];
        let url = values.iter().fold(template.to_string(), |url, (placeholder, value)| {
            url.replace(placeholder, &percent_encoded(value.unwrap_or("none"), "~"))
        });
        with_approver(url, &self.approver)
    }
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

    fn perform(self: Box<Self>, host: &StepHost, _number: u64) -> BoxFuture<'_, Result<Response, StepError>> {
        let [page, resume, cancel] = ["approve", "resume", "cancel"].map(|action| self.link(host, action));
        Box::pin(ready(Ok(to_json(&json!({ "approvalPage": page, "resume": resume, "cancel": cancel })).into())))
    }
}
