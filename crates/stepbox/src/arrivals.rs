//! Keeps the calls to one session in the order of their arrival, although each runs in a task of its own.

use std::collections::HashMap;
use std::sync::{Arc, Mutex, Weak};

use futures::FutureExt;
use futures::future::{BoxFuture, Shared};
use tokio::sync::OwnedMutexGuard;

use crate::tasks::locked;

/// A call's place in line. The next one goes on when this and its clones are dropped.
#[derive(Clone)]
pub struct Arrival(Shared<BoxFuture<'static, Arc<OwnedMutexGuard<()>>>>);

impl Arrival {
    /// Waits for the calls that arrived earlier.
    pub async fn wait(&self) {
        self.0.clone().await;
    }
}

/// The lines that anybody stands in, by name.
#[derive(Default)]
pub(crate) struct Arrivals(Mutex<HashMap<String, Weak<tokio::sync::Mutex<()>>>>);

impl Arrivals {
    pub(crate) fn arrive(&self, name: &str) -> Arrival {
        let mut lines = locked(&self.0);
        lines.retain(|_, line| line.strong_count() > 0);
        let line = lines.get(name).and_then(Weak::upgrade).unwrap_or_default();
        lines.insert(name.to_owned(), Arc::downgrade(&line));
        let place = tokio::task::coop::unconstrained(line.lock_owned()).map(Arc::new).boxed().shared();
        // The lock is fair, and the first poll joins its queue.
        place.clone().now_or_never();
        Arrival(place)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn each_waits_for_the_earlier_ones_of_its_name_that_are_left() {
        let (arrivals, may_go) = (Arrivals::default(), |arrival: &Arrival| arrival.wait().now_or_never().is_some());
        let [first, second, cancelled, last, other] = ["a", "a", "a", "a", "b"].map(|name| arrivals.arrive(name));
        drop(cancelled);
        assert_eq!([&last, &second, &first, &other].map(may_go), [false, false, true, true]);
        drop(first);
        assert_eq!([&last, &second].map(may_go), [false, true]);
        drop(second);
        assert!(may_go(&last));
    }
}
