//! Reading on in a response whose body had not ended when its head was delivered. This counts only as traffic.
//!
//! Such a head has `"open": NUMBER`. `http_read` then gives the next piece with `{"done": BOOLEAN}`, and `http_close`
//! gives the rest up. The host chooses the number, so that edited code in a replay reads on in the right response.

use std::borrow::Cow;

use futures::future::BoxFuture;
use serde::Deserialize;
use serde_json::json;

use super::failure::failure;
use crate::StepError;
use crate::host::calls::HostCall;
use crate::host::{Response, StepHost};
use crate::json::{Json, to_json};
use crate::secrets::Secrets;

#[derive(Clone, Copy, PartialEq, Deserialize)]
enum Action {
    #[serde(rename = "http_read")]
    Read,
    #[serde(rename = "http_close")]
    Close,
}

#[derive(Deserialize)]
struct Operation {
    kind: Action,
    response: u64,
}

pub(in crate::host::calls) fn parse_operation(json: &[u8]) -> Option<Box<dyn HostCall>> {
    Some(Box::new(serde_json::from_slice::<Operation>(json).ok()?))
}

/// It is not listed by itself, and so shows nothing.
impl HostCall for Operation {
    fn kind(&self) -> &'static str {
        "http"
    }

    fn name(&self) -> &str {
        ""
    }

    fn shown_args(&self, _secrets: &Secrets) -> Cow<'_, str> {
        "{}".into()
    }

    fn response_read(&self) -> Option<u64> {
        (self.kind == Action::Read).then_some(self.response)
    }

    fn perform(self: Box<Self>, host: &StepHost, _number: u64) -> BoxFuture<'_, Result<Response, StepError>> {
        Box::pin(async move {
            let response = host.responses.take(self.response);
            if self.kind == Action::Close {
                return Ok(Json::default().into());
            }
            let mut response = response.ok_or_else(|| failure("ResponseError", "the response is closed".to_owned()))?;
            let body = response.body.next_piece(host).await?;
            let done = response.body.is_complete();
            if !done {
                host.responses.put(self.response, response);
            }
            Ok(Response { value: to_json(&json!({ "done": done })), body })
        })
    }
}
