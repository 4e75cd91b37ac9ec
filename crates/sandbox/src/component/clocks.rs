//! `wasi:clocks/monotonic-clock` on the run's own clock.

use std::sync::Arc;

use wasmtime::Result;
use wasmtime::component::Resource;
use wasmtime_wasi::async_trait;
use wasmtime_wasi::p2::bindings::clocks::monotonic_clock;
use wasmtime_wasi::p2::{DynPollable, Pollable, subscribe};

use super::ComponentState;
use crate::clock::{Alarm, Clock};
use crate::clock_log::Reading;

struct Sleep(Arc<Clock>, Alarm);

#[async_trait]
impl Pollable for Sleep {
    async fn ready(&mut self) {
        if !self.0.skips_sleeps() {
            self.1.ring().await;
        }
        self.0.reach(self.1);
    }
}

impl monotonic_clock::Host for ComponentState {
    fn now(&mut self) -> Result<u64> {
        Ok(self.clock.read(Reading::Monotonic))
    }

    fn resolution(&mut self) -> Result<u64> {
        Ok(1)
    }

    fn subscribe_instant(&mut self, when: u64) -> Result<Resource<DynPollable>> {
        self.subscribe_duration(when.saturating_sub(self.clock.monotonic()))
    }

    fn subscribe_duration(&mut self, nanoseconds: u64) -> Result<Resource<DynPollable>> {
        let sleep = self.table.push(Sleep(self.clock.clone(), self.clock.alarm_after(nanoseconds)))?;
        subscribe(&mut self.table, sleep)
    }
}
