//! The formats that a batch reads.

mod delimited;
mod header;
mod input;
mod json_arguments;
mod json_rows;
mod parquet;
mod quotes;
mod row;
mod table;
mod text;
mod workbook;

pub use self::input::Input;
pub use self::row::InputRow;
