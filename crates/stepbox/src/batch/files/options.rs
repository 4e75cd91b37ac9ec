//! Where a batch's rows come from, and where its outcomes go.

use std::path::{Path, PathBuf};

use anyhow::{Context, Result, ensure};
use encoding_rs::Encoding;
use stepbox_rows::{DecimalMark, Notes, ReadOptions, Spelling};

use super::line::OWN_KEYS;
use crate::batch::request::BatchRequest;
use crate::batch::runner::Batch;
use crate::{Language, Target};

/// The files of a batch, for [`Service::batch_file`](crate::Service::batch_file). Each field does what the flag of its
/// name does for `stepbox batch`.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct BatchFiles {
    /// JSON Lines, JSON, CSV, TSV, an Excel workbook or Parquet. `-` is standard input.
    pub input: PathBuf,
    /// Its ending picks CSV, TSV, Excel, or else JSON Lines. `None` is standard output.
    pub output: Option<PathBuf>,
    /// The sheet of a workbook. By default it is the first that is not hidden.
    pub sheet: Option<String>,
    /// Columns, each with the parameter that it stands for.
    pub map: Vec<(String, String)>,
    /// The encoding of an input that is not Unicode, such as `windows-1252`.
    pub encoding: Option<String>,
    /// Numbers are written as `1.275,35`.
    pub decimal_comma: bool,
    /// Numbers are written as `1,275.35`.
    pub decimal_point: bool,
    /// `dmy`, `mdy`, `excel` for serial numbers, or a pattern such as `%d/%m/%y`.
    pub date_format: Option<String>,
    /// The columns that are copied to JSON Lines. A table has them all.
    pub keep: Vec<String>,
    /// Stops after this many rows of the input.
    pub limit: Option<u64>,
    /// How many rows run at once, up to the executor's slots. By default it is one for each core.
    pub jobs: Option<u32>,
    /// Goes on where an earlier batch into the same output stopped.
    pub resume: bool,
    /// Overwrites the output if it exists.
    pub force: bool,
    /// With `resume`, runs the rows that failed again, and mends the output.
    pub retry_failed: bool,
    /// Goes on although the first rows all fail for one reason of set-up.
    pub keep_going: bool,
}

impl BatchFiles {
    /// From `input` to standard output.
    pub fn new(input: impl Into<PathBuf>) -> Self {
        Self {
            input: input.into(),
            output: None,
            sheet: None,
            map: Vec::new(),
            encoding: None,
            decimal_comma: false,
            decimal_point: false,
            date_format: None,
            keep: Vec::new(),
            limit: None,
            jobs: None,
            resume: false,
            force: false,
            retry_failed: false,
            keep_going: false,
        }
    }

    pub(crate) fn jobs_or_cores(&self) -> usize {
        self.jobs.map_or_else(|| std::thread::available_parallelism().map_or(1, usize::from), |jobs| jobs as usize)
    }

    /// `None` for standard output.
    pub(super) fn output_path(&self) -> Option<&Path> {
        self.output.as_deref().filter(|path| *path != Path::new("-"))
    }

    pub(super) fn check(&self, request: &BatchRequest, is_table: bool, spelling: Spelling) -> Result<()> {
        let is_own = |name: &String| OWN_KEYS.contains(&name.as_str()) || (name == "retries" && request.retries > 0);
        if let Some(name) = self.keep.iter().find(|name| is_own(name) && !is_table) {
            anyhow::bail!("{} cannot copy `{name}`, since the output has a key of that name", spelling("keep"));
        }
        for (are_both, one, other) in [
            (self.resume && self.force, "resume", "force"),
            (self.decimal_comma && self.decimal_point, "decimal_comma", "decimal_point"),
        ] {
            ensure!(!are_both, "{} and {} exclude each other", spelling(one), spelling(other));
        }
        ensure!(self.resume || !self.retry_failed, "{} needs {}", spelling("retry_failed"), spelling("resume"));
        Ok(())
    }

    pub(super) fn reading(
        &self,
        batch: &Batch,
        request: &BatchRequest,
        spelling: Spelling,
        notes: Notes,
    ) -> Result<ReadOptions> {
        let encoding = self.encoding.as_ref().map(|name| {
            Encoding::for_label_no_replacement(name.as_bytes())
                .with_context(|| format!("{}: there is no such encoding as `{name}`", spelling("encoding")))
        });
        let date_format = self.date_format.as_deref().map(str::parse).transpose();
        let marks = [(self.decimal_comma, DecimalMark::Comma), (self.decimal_point, DecimalMark::Point)];
        Ok(ReadOptions {
            schema: batch.schema().clone(),
            inferred: batch.inferred(),
            is_javascript: request.target.steps().iter().any(|step| step.language() != Language::Python),
            is_form: matches!(request.target, Target::Flow(_)) && request.step.is_none(),
            shared: batch.options().shared_args.iter().flat_map(|shared| shared.names()).cloned().collect(),
            map: self.map.clone(),
            keep: self.keep.clone(),
            keeps_cells: false,
            is_resumed: false,
            sheet: self.sheet.clone(),
            encoding: encoding.transpose()?,
            decimal_mark: marks.into_iter().find_map(|(is_given, mark)| is_given.then_some(mark)),
            date_format: date_format.with_context(|| spelling("date_format"))?,
            max_row: batch.options().limits.max_args,
            spelling,
            notes,
        })
    }
}
