//! The flags for a batch's input and output.

use std::path::PathBuf;

use anyhow::{Context, Result};
use clap::Args;
use stepbox::BatchFiles;

#[derive(Args, Clone)]
pub(super) struct FileFlags {
    /// JSON Lines, a JSON array, CSV, TSV, an Excel workbook or Parquet; or - for standard input
    input: PathBuf,
    /// Write here: a table if the name ends in .csv, .tsv or .xlsx, else JSON Lines [default: standard output]
    #[arg(short, long, value_name = "FILE")]
    output: Option<PathBuf>,
    /// Go on where an earlier batch into the same output stopped
    #[arg(long, requires = "output")]
    resume: bool,
    /// With --resume: run the rows that failed again, and mend the output
    #[arg(long, requires = "resume")]
    retry_failed: bool,
    /// Overwrite the output if it exists
    #[arg(long, requires = "output", conflicts_with = "resume", visible_alias = "overwrite")]
    force: bool,
    /// The sheet of a workbook [default: the first]
    #[arg(long, value_name = "NAME")]
    sheet: Option<String>,
    /// Give this column or key to that parameter
    #[arg(long, value_name = "COLUMN=PARAMETER", value_parser = column_and_parameter)]
    map: Vec<(String, String)>,
    /// The input's encoding, such as windows-1252 or shift_jis [default: UTF-8 or UTF-16]
    #[arg(long, value_name = "NAME")]
    encoding: Option<String>,
    /// Numbers in cells have a comma for decimals, as in 1.275,35
    #[arg(long)]
    decimal_comma: bool,
    /// Numbers in cells have a point for decimals, as in 1,275.35
    #[arg(long, conflicts_with = "decimal_comma")]
    decimal_point: bool,
    /// How cells write dates: dmy, mdy, excel for serial numbers, or a pattern such as %d/%m/%y
    #[arg(long, value_name = "FORMAT")]
    date_format: Option<String>,
    /// Copy this column or key of each row to its line of JSON
    #[arg(long, value_name = "COLUMN")]
    keep: Vec<String>,
    /// Stop after the first N rows
    #[arg(long, value_name = "N")]
    limit: Option<u64>,
    /// Run every row, although the first ones all fail for one reason of set-up
    #[arg(long)]
    keep_going: bool,
}

/// A column's name may hold `=`, and a parameter's cannot.
fn column_and_parameter(given: &str) -> Result<(String, String)> {
    let (column, parameter) = given.rsplit_once('=').context("write COLUMN=PARAMETER")?;
    Ok((column.trim().to_owned(), parameter.trim().to_owned()))
}

impl From<FileFlags> for BatchFiles {
    fn from(flags: FileFlags) -> Self {
        let mut files = Self::new(flags.input);
        files.output = flags.output;
        files.resume = flags.resume;
        files.retry_failed = flags.retry_failed;
        files.force = flags.force;
        files.sheet = flags.sheet;
        files.map = flags.map;
        files.encoding = flags.encoding;
        files.decimal_comma = flags.decimal_comma;
        files.decimal_point = flags.decimal_point;
        files.date_format = flags.date_format;
        files.keep = flags.keep;
        files.limit = flags.limit;
        files.keep_going = flags.keep_going;
        files
    }
}
