//! What a step may use and reach, who wrote it, and the errors that say so.
//!
//! Everything here is a pure decision: no socket, file or clock is touched. Start at [`Limits`]
//! and [`Grants`]. Use these types through the `stepbox` crate: only what that shows is stable.

mod address;
mod author;
mod compile;
mod egress;
mod error;
mod fix;
mod grants;
mod hosts;
pub mod json;
mod limits;
mod suggest;
mod units;

pub use address::special_range;
pub use author::Author;
pub use compile::Compile;
pub use egress::{Denied, Network, Permit};
pub use error::{ErrorKind, InvalidSetting, StepError};
pub use fix::{Fix, Need, flag};
pub use grants::{Access, Grants, Mount, ObjectStorage};
pub use hosts::{Endpoint, HostPattern};
pub use limits::{Limit, Limits, MAX_JSON_DEPTH};
pub use suggest::{StrayKeys, UnknownArguments, hint, listed};
pub use units::{format_duration, format_size, parse_count, parse_duration, parse_size};
