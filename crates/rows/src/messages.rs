//! How what is noticed reaches the user.

use std::sync::Arc;

/// How the reader of a message writes an option, given its name in Rust.
pub type Spelling = fn(&str) -> String;

/// Hears what the user should know but what fails no row.
pub type Notes = Arc<dyn Fn(String) + Send + Sync>;
