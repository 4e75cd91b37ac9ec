//! Writes a module of one function, whose control flow is given as labels and jumps.

mod builder;
mod items;
mod structure;

pub use builder::ENTRY;
pub(crate) use builder::{Builder, Helper};
pub(crate) use items::{Label, Likelihood};
