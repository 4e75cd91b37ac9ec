//! What a step may use and reach, and the errors that say so.
//!
//! Everything here is a pure decision: no socket, file or clock is touched. Start at [`Limits`]
//! and [`Grants`]. Use these types through the `stepbox` crate: only what that shows is stable.

mod address;
mod egress;
mod error;
mod grants;
mod limits;
mod units;

pub use address::special_range;
pub use egress::{Denied, HostPattern, Network, Permit};
pub use error::{ErrorKind, InvalidSetting, StepError};
pub use grants::{Access, Grants, Mount};
pub use limits::{Limit, Limits, MAX_JSON_DEPTH};
pub use units::{format_duration, format_size, parse_count, parse_duration, parse_size};
