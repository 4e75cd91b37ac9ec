//! Reads the rows of a batch from the files that people have, and writes tables that they can open.
//!
//! [`Input`] turns JSON, CSV, Excel or Parquet into arguments that fit a step's schema. [`Columns`] lays outcomes out
//! as a table for a [`TableWriter`]. Nothing here runs a step. This crate is internal to stepbox and makes no promise
//! of stability.

mod cell;
mod dates;
mod messages;
mod numbers;
mod options;
mod parameter;
mod read;
mod typed;
mod write;

pub use self::dates::DateFormat;
pub use self::messages::{Notes, Spelling};
pub use self::numbers::DecimalMark;
pub use self::options::ReadOptions;
pub use self::read::{Input, InputRow};
pub use self::typed::by_type;
pub use self::write::{Columns, MAX_EXCEL_ROWS, OutputRow, TableFormat, TableWriter};
