//! Approvals, sleeps and time limits.

use std::time::Duration;

use stepbox_policy::{ErrorKind, StepError};

use super::evaluate::Purpose;
use super::{End, Runner};
use crate::parse::LONGEST_WAIT_SECONDS;
use crate::scope::Scope;
use crate::{Approval, Halt, Host, Json, Place, Transform, Verdict, Wait};

fn seconds(value: &Json, option: &str) -> Result<Duration, StepError> {
    let seconds = value.number().filter(|seconds| (0.0..=LONGEST_WAIT_SECONDS).contains(seconds));
    seconds.map(Duration::from_secs_f64).ok_or_else(|| {
        let message = format!("`{option}` must be a number of seconds from 0 to 100 years, not {}", value.described());
        StepError::new(ErrorKind::Flow, message)
    })
}

impl<H: Host> Runner<'_, H> {
    /// The module's approval, and then its sleep.
    pub(super) async fn wait_after(
        &self,
        place: &Place<'_>,
        scope: &mut Scope<'_>,
    ) -> Result<Result<(), StepError>, Halt> {
        if let Some(suspend) = &place.module.suspend {
            let refusal = |name, message| StepError::new(ErrorKind::Flow, message).named(name);
            let approval = match self.host.approval(place, suspend, &scope.state.previous)? {
                Verdict::Approved(approval) => Ok(approval),
                Verdict::Refused(who) => Err(refusal("SuspendedDisapproved", format!("Disapproved by {who}"))),
                Verdict::Expired => Err(refusal("SuspendedTimedOut", "Timed out waiting to be resumed".to_owned())),
            };
            scope.state.approval = Some(match approval {
                Ok(approval) => approval,
                Err(error) if suspend.continue_if_refused => {
                    Approval { answers: vec![End::of(Err(error), place.module).result], approvers: Vec::new() }
                }
                Err(error) => return Ok(Err(error)),
            });
        }
        let Some(sleep) = &place.module.sleep else { return Ok(Ok(())) };
        match self.value(sleep, scope, Purpose::at(place, "sleep")).await?.and_then(|value| seconds(&value, "sleep")) {
            Ok(duration) => self.host.sleep(place, Wait::Sleep, duration).await.map(Ok),
            Err(error) => Ok(Err(error)),
        }
    }

    /// Null and zero set no limit.
    pub(super) async fn time_limit(
        &self,
        timeout: &Transform,
        place: &Place<'_>,
        scope: &Scope<'_>,
    ) -> Result<Result<Option<Duration>, StepError>, Halt> {
        let value = self.value(timeout, scope, Purpose::at(place, "timeout")).await?;
        let limit =
            value.and_then(|value| if value.is_null() { Ok(Duration::ZERO) } else { seconds(&value, "timeout") });
        Ok(limit.map(|limit| Some(limit).filter(|limit| !limit.is_zero())))
    }
}
