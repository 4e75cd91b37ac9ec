//! Bounds the parsed JSON that one reply keeps, over all the events of its stream.
//!
//! Only what is kept is charged. An ordinary event is dense too, but just its text outlives it.

use serde::Serialize;
use serde::de::Error;
use stepbox_policy::json::parsed_size;

/// Beyond four times the text, as for a reply that is not streamed.
const MAX_EXCESS_BYTES: u64 = 64 << 20;

#[derive(Default)]
pub(super) struct Budget {
    excess_bytes: u64,
}

impl Budget {
    pub(super) fn charge(&mut self, kept: &impl Serialize) -> serde_json::Result<()> {
        self.charge_text(&serde_json::to_string(kept)?)
    }

    /// For `json` that is about to be parsed.
    pub(super) fn charge_text(&mut self, json: &str) -> serde_json::Result<()> {
        self.excess_bytes += parsed_size(json.as_bytes()).saturating_sub(4 * json.len() as u64);
        if self.excess_bytes > MAX_EXCESS_BYTES {
            return Err(Error::custom("its events hold too many values"));
        }
        Ok(())
    }
}
