//! Why a request failed. The name tells libraries whether the server can have seen it.

use std::error::Error;
use std::time::Duration;

use stepbox_policy::Network;
use url::Url;

use crate::host::clients::SpecialAddress;
use crate::host::tls::with_advice;
use crate::{ErrorKind, StepError};

pub(super) fn failure(name: &str, message: String) -> StepError {
    StepError::new(ErrorKind::Exception, message).named(name)
}

pub(super) fn invalid(why: String) -> StepError {
    failure("InvalidRequest", why)
}

/// Errors name only this much of a URL, since the rest often holds a key.
pub(super) fn origin(url: &Url) -> String {
    url.origin().ascii_serialization()
}

pub(super) fn timed_out(url: &Url, timeout: Duration) -> StepError {
    failure("TimeoutError", format!("{} did not answer within {timeout:?}", origin(url)))
}

/// `ConnectError` means that nothing was sent, so that even a POST may be tried again.
pub(super) fn explain(error: &(dyn Error + 'static), url: &Url, has_connected: bool) -> StepError {
    // An I/O error's `source` skips the error that it wraps.
    let causes = || {
        std::iter::successors(Some(error), |cause| {
            match cause.downcast_ref::<std::io::Error>().and_then(|io| io.get_ref()) {
                Some(wrapped) => Some(wrapped),
                None => (*cause).source(),
            }
        })
    };
    if let Some(Err(denied)) = causes()
        .find_map(|cause| cause.downcast_ref())
        .map(|SpecialAddress(address)| Network::check_resolved(url, *address))
    {
        return denied.into();
    }
    let (origin, cause) = (origin(url), causes().last().map(ToString::to_string).unwrap_or_default());
    if !has_connected && let Some(fault) = causes().find_map(|cause| cause.downcast_ref()) {
        return with_advice(failure("TlsError", format!("TLS with {origin} failed: {cause}")), fault);
    }
    let name = if has_connected { "ResponseError" } else { "ConnectError" };
    failure(name, format!("the request to {origin} failed: {cause}"))
}
