//! The cost of a query, which also bounds it.

use crate::refusal::{Result, unavailable};

/// About a tenth of a second. The limits of each operation keep usual inputs well below it.
pub(crate) const MAX_FUEL: u64 = 120_000_000;

/// A unit is about a nanosecond. A charge depends on the query alone, never on the machine.
#[derive(Default)]
pub(crate) struct Fuel(u64);

impl Fuel {
    /// Pays for work before it is done.
    pub(crate) fn charge(&mut self, units: u64) -> Result<()> {
        let total = self.0.saturating_add(units);
        if total > MAX_FUEL {
            return Err(unavailable(format_args!("a cryptographic operation of more than {MAX_FUEL} units of fuel")));
        }
        self.0 = total;
        Ok(())
    }

    pub(crate) fn charge_each(&mut self, count: usize, units: u64) -> Result<()> {
        self.charge((count as u64).saturating_mul(units))
    }

    pub(crate) fn total(&self) -> u64 {
        self.0
    }
}
