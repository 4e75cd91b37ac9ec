//! Runs the jobs of a guest beside it, so that they compute in its time and end with its deadline.

use std::future::poll_fn;
use std::task::Poll;

use futures::FutureExt;

use crate::Host;

/// Gives the output of `guest` once its jobs have ended too.
pub(crate) fn with_jobs<F: Future + Unpin>(host: &dyn Host, mut guest: F) -> impl Future<Output = F::Output> {
    let (mut output, mut jobs) = (None, None);
    poll_fn(move |context| {
        if output.is_none()
            && let Poll::Ready(ended) = guest.poll_unpin(context)
        {
            output = Some(ended);
        }
        jobs = jobs.take().or_else(|| host.jobs());
        if let Some(running) = &mut jobs {
            std::task::ready!(running.poll_unpin(context));
            jobs = None;
        }
        output.take().map_or(Poll::Pending, Poll::Ready)
    })
}
