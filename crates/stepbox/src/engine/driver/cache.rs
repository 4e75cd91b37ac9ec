//! `cache_ttl`, of steps and of flows.

use std::time::Duration;

use serde_json::value::RawValue;
use stepbox_flow::{Call, Definition, Halt, Host, Json};

use super::Driver;
use crate::json::to_json;
use crate::tasks::locked;
use crate::time::now_us;
use crate::{Author, Mode};

impl Driver<'_> {
    /// With references resolved, so that a changed variable gives a new result.
    pub(super) fn step_cache_name(&self, call: &Call<'_>) -> Option<String> {
        let script = self.flow.script(call.place.flow, call.place.module);
        let code = script.map_or_else(|_| self.flow.hash(), |(step, _)| step.hash());
        Some(format!("step {code} {}", self.resolve(&call.args).ok()?.text()))
    }

    fn flow_cache_name(&self, flow: &Definition, input: &Json) -> String {
        format!("flow {} {} {}", self.flow.hash(), flow.path, self.resolve(input).as_ref().unwrap_or(input).text())
    }

    /// The journal notes a miss too, or a resumed run could meet a result that it has just cached.
    pub(super) fn cached_flow(&self, key: &str, flow: &Definition, input: &Json) -> Result<Option<Json>, Halt> {
        let found = match self.journal.get::<Vec<Box<RawValue>>>(key)? {
            Some(found) => found,
            None => {
                let found = Vec::from_iter(self.cached_result(&self.flow_cache_name(flow, input))?);
                self.journal.note(key, &to_json(&found)).map(|()| found)?
            }
        };
        let Some(result) = found.into_iter().next() else { return Ok(None) };
        let address = key.rsplit_once('?').map_or(key, |(key, _)| key.trim_end_matches('/'));
        if let Some(step) = locked(&self.report).step(address) {
            step.mode = Mode::Cached;
        }
        Ok(Some(Json::new(result, Author::Data)))
    }

    pub(super) fn cache_flow(&self, flow: &Definition, input: &Json, result: &Json, ttl: Duration) -> Result<(), Halt> {
        // While catching up, the result is an old one, and keeping it again would make it look fresh.
        if self.clock.is_live() {
            self.cache_result(&self.flow_cache_name(flow, input), result.raw(), ttl)
        } else {
            Ok(())
        }
    }

    pub(super) fn cached_result(&self, name: &str) -> Result<Option<Box<RawValue>>, Halt> {
        Ok(self.context.cached(self.flow.author(), name, self.cache_clock_us())?)
    }

    pub(super) fn cache_result(&self, name: &str, result: &RawValue, ttl: Duration) -> Result<(), Halt> {
        Ok(self.context.cache(self.flow.author(), name, result, ttl, self.cache_clock_us())?)
    }

    fn cache_clock_us(&self) -> u64 {
        now_us() + if self.context.options.skips_waits() { self.clock.waited().as_micros() as u64 } else { 0 }
    }
}
