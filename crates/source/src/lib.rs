//! Turns the text of a step into a [`Bundle`], and a bundle into what an interpreter loads.
//!
//! [`Bundle::gather`] follows imports and is the only part that reads files. [`Bundle::compile`]
//! and [`Bundle::signature`] are pure. No step's code runs here.
//! This crate is internal to stepbox and makes no promise of stability.

mod bash;
mod bundle;
mod cell;
mod client_names;
mod compile;
mod content;
mod javascript;
mod language;
mod package;
mod postgresql;
mod python;
mod signature;
mod snippet;
mod source_map;
mod stack;
mod text;

pub use bundle::{Bundle, Cell, Compiled, Loadable, MAX_SOURCE_BYTES, Modules, Requirement, Surroundings};
pub use cell::TurnNumber;
pub use client_names::LackingName;
pub use javascript::{Chain, Expression, Key, Link, Read};
pub use language::Language;
pub use package::Package;
pub use signature::Signature;
pub use snippet::unwrapped;
pub use source_map::SourceMaps;
pub use text::decode;
