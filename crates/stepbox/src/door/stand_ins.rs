//! Answers a step's calls from the stubs of a test run.

use bytes::Bytes;

use super::requests::Request;
use super::{Reply, StepHost};
use crate::StepError;
use crate::testing::Subject;

impl StepHost {
    pub(super) fn stubbed(&self, request: &Request) -> Option<Result<Reply, StepError>> {
        let subject = match request {
            Request::Http(request) => {
                let answer = self.session.stub(Subject::Http { method: &request.method, url: &request.url })?;
                return Some(answer.into_response(&request.url));
            }
            Request::Tool { name, .. } => Subject::Tool(name),
            Request::Script { path, .. } => Subject::Path(path),
            _ => return None,
        };
        Some(self.session.stub(subject)?.into_result().map(|value| (value, Bytes::new())))
    }
}
