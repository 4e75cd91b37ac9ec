//! Opens a batch's output, afresh or where an earlier batch stopped, and writes to it.

use std::fs::File;
use std::io::{self, BufWriter, Write};
use std::path::{Path, PathBuf};

use anyhow::{Result, ensure};
use stepbox_rows::{Input, ReadOptions, TableFormat};

use super::journal::{Journal, is_same_file};
use super::line::{Finished, LineStatus};
use super::options::BatchFiles;
use super::origin::Origin;
use super::places::hidden_beside;
use super::table::{Table, save_edits};
use crate::batch::request::BatchRequest;

pub(super) struct Output {
    sink: Sink,
    keep: Vec<String>,
    line: Vec<u8>,
}

enum Sink {
    /// Standard output, a pipe or a device, which cannot be resumed.
    Stream(BufWriter<Box<dyn Write + Send>>),
    Lines(Journal),
    Table {
        journal: Journal,
        table: Box<Table>,
        origin: Origin,
    },
}

/// Removing an output starts afresh. But what a killed batch left of a table may look useless, while its rows are not.
pub(super) fn is_resumed(path: &Path, files: &BatchFiles) -> bool {
    let has_content = |path: &Path| path.metadata().is_ok_and(|existing| existing.len() > 0);
    files.resume && (has_content(path) || (has_content(&rows_path(path)) && Origin::says_unfinished_table(path)))
}

fn rows_path(table: &Path) -> PathBuf {
    hidden_beside(table, "-rows")
}

/// The format of the output, if it is a table.
pub(super) fn table_format(files: &BatchFiles, reading: &ReadOptions) -> Result<Option<TableFormat>> {
    let Some(path) = files.output_path() else { return Ok(None) };
    let named = TableFormat::of(path);
    // The first release wrote JSON Lines under any name.
    if is_resumed(path, files) && Origin::says_lines(path) && !matches!(named, Ok(None)) {
        (reading.notes)(format!("{} was begun as JSON Lines, and goes on as that", path.display()));
        return Ok(None);
    }
    named
}

/// What a file that is written to is opened for.
pub(super) struct Opening<'a> {
    pub(super) request: &'a BatchRequest,
    pub(super) files: &'a BatchFiles,
    pub(super) reading: &'a ReadOptions,
    pub(super) input: &'a Input,
    pub(super) format: Option<TableFormat>,
}

impl Opening<'_> {
    fn check_existing(&self, existing: &std::fs::Metadata) -> Result<()> {
        let BatchFiles { input, resume, force, .. } = self.files;
        let input = if input == Path::new("-") { Path::new("/dev/stdin") } else { input };
        ensure!(!is_same_file(existing, input), "it is the input too");
        let [to_resume, to_force] = ["resume", "force"].map(self.reading.spelling);
        ensure!(*resume || *force, "it exists; go on with {to_resume}, or overwrite it with {to_force}");
        Ok(())
    }

    fn open_file(&self, path: &Path, visit: impl FnMut(LineStatus)) -> Result<Sink> {
        let ReadOptions { spelling, notes, .. } = self.reading;
        let origin = Origin::new(self.request, self.files, self.reading, self.input.is_file)?;
        let journal_path = if self.format.is_some() { rows_path(path) } else { path.to_owned() };
        if is_resumed(path, self.files) {
            origin.require_same(path, &self.request.target, *spelling)?;
            ensure!(journal_path.exists(), "cannot resume: {}, which has its rows, is missing", journal_path.display());
        }
        let mut journal = Journal::open(journal_path.clone(), hidden_beside(path, "-retried"))?;
        let mut table = self.format.map(|format| Table::new(path, format, self.input.header.clone(), notes.clone()));
        // Another batch may have written to it until the lock was taken, so this looks again.
        if is_resumed(path, self.files) {
            let earlier = origin.require_same(path, &self.request.target, *spelling)?;
            if table.is_some() && path.exists() {
                save_edits(path, earlier.table.as_deref(), &journal_path, notes)?;
            }
            journal.take_over(visit)?;
            if earlier.table.is_some() {
                origin.save(path)?;
            }
        } else {
            // In this order, no crash leaves old lines under a new origin.
            journal.clear()?;
            origin.save(path)?;
            if let Some(table) = &mut table {
                let notice =
                    format!("This batch has not ended. If it was stopped, {} finishes it.", spelling("resume"));
                table.begin(&mut journal, &notice)?;
                // The hidden file has all that the table has, and must be no easier to read.
                std::fs::set_permissions(&journal_path, path.metadata()?.permissions())?;
            }
        }
        Ok(match table {
            Some(table) => Sink::Table { journal, table: Box::new(table), origin },
            None => Sink::Lines(journal),
        })
    }

    /// `visit` is shown each row that an earlier batch wrote.
    pub(super) fn open(&self, visit: impl FnMut(LineStatus)) -> Result<Output> {
        let stream = |writer: Box<dyn Write + Send>| Sink::Stream(BufWriter::with_capacity(64 << 10, writer));
        let sink = match self.files.output_path().map(|path| (path, path.metadata().ok())) {
            None => stream(Box::new(io::stdout())),
            Some((path, Some(existing))) if !existing.is_file() => {
                ensure!(self.format.is_none(), "a table can only be written to an ordinary file");
                stream(Box::new(File::options().write(true).open(path)?))
            }
            Some((path, existing)) => {
                existing.iter().try_for_each(|existing| self.check_existing(existing))?;
                self.open_file(path, visit)?
            }
        };
        let keep = if self.format.is_some() { Vec::new() } else { self.files.keep.clone() };
        Ok(Output { sink, keep, line: Vec::new() })
    }
}

impl Output {
    pub(super) fn write(&mut self, mut row: Finished) -> Result<()> {
        row.join_lines();
        self.line.clear();
        row.write(&self.keep, &mut self.line)?;
        match &mut self.sink {
            Sink::Stream(stream) => Ok(stream.write_all(&self.line)?),
            Sink::Lines(journal) => Ok(journal.write(row.index, &self.line)?),
            Sink::Table { journal, table, .. } => {
                journal.write(row.index, &self.line)?;
                table.add(&row.row(), journal)
            }
        }
    }

    pub(super) fn flush(&mut self) -> Result<()> {
        match &mut self.sink {
            Sink::Stream(stream) => Ok(stream.flush()?),
            Sink::Lines(journal) => Ok(journal.flush()?),
            Sink::Table { journal, table, .. } => {
                journal.flush()?;
                table.flush(journal)
            }
        }
    }

    pub(super) fn finish(self) -> Result<()> {
        match self.sink {
            Sink::Stream(mut stream) => Ok(stream.flush()?),
            Sink::Lines(mut journal) => journal.finish(),
            Sink::Table { mut journal, mut table, mut origin } => {
                journal.finish()?;
                origin.table = Some(table.finish(&mut journal)?);
                origin.save(&table.path)
            }
        }
    }
}
