//! Turns the text of a step into a [`Bundle`], and a bundle into what an interpreter loads.
//!
//! [`Bundle::gather`] follows imports and is the only part that reads files. [`Bundle::compile`]
//! and [`Bundle::signature`] are pure. No step's code runs here.
//! This crate is internal to stepbox and makes no promise of stability.

mod bundle;
mod javascript;
mod language;
mod nesting;
mod python;
mod signature;
mod snippet;
mod text;

pub use bundle::{Bundle, Compiled, MAX_SOURCE_BYTES, Modules, Surroundings};
pub use javascript::{Expression, Link, Read, SourceMaps};
pub use language::Language;
pub use signature::Signature;
pub use text::decode;
