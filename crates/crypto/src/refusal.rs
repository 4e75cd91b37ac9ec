//! Why a query has no answer.

use std::fmt::Display;

pub(crate) type Result<T> = std::result::Result<T, String>;

/// For what is valid, but left out or beyond a limit. The guest knows these by their ending, and gives them the kind
/// `unsupported`.
pub(crate) fn unavailable(what: impl Display) -> String {
    format!("{what} is not available in stepbox")
}

pub(crate) fn invalid_key(cause: impl Display) -> String {
    format!("the key is not valid: {cause}")
}
