//! Fills one package folder, through the user's own pip or npm. Start at [`install_python`] or [`install_javascript`].
//!
//! No package's code runs on the host, unless [`Options::may_build`] allows it. Linking and compiling are left to the
//! caller. This crate is internal to stepbox and makes no promise of stability.

mod folder;
mod javascript;
mod names;
mod python;
mod types;

pub use javascript::install_javascript;
pub use names::require_registry_name;
pub use python::{PythonInstaller, install_python};
pub use types::{Failure, Options};
