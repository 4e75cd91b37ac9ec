//! Keeps a table in step with a batch's journal.
//!
//! Rows are added as they come. One that needs a new column stops that, until the table is written anew from the
//! journal. That waits until the journal has doubled, so late columns cost no more than writing the table twice over.

use std::path::{Path, PathBuf};
use std::time::Duration;

use anyhow::{Context, Result};
use stepbox_rows::{Columns, Notes, OutputRow, TableFormat, TableWriter};

use super::journal::Journal;
use super::line::TableLine;
use super::places::{Replacement, hash_of_file};

/// How long after its journal a batch may still write to a table.
const TABLE_LAG: Duration = Duration::from_secs(2);

pub(super) struct Table {
    pub(super) path: PathBuf,
    format: TableFormat,
    header: Vec<String>,
    notes: Notes,
    /// `None` while the table lacks rows that the journal has.
    current: Option<Current>,
    rows_at_rewrite: u64,
}

struct Current {
    writer: TableWriter,
    columns: Columns,
    replacement: Replacement,
}

fn each_row(journal: &mut Journal, mut visit: impl FnMut(&OutputRow<'_>) -> Result<()>) -> Result<()> {
    for line in journal.lines()? {
        let line = line?;
        visit(&serde_json::from_slice::<TableLine<'_>>(&line).context("its hidden file of rows is damaged")?.row())?;
    }
    Ok(())
}

/// Copies `output` aside if someone has changed it, since it will be written anew. `hash` is what the last batch left.
/// One that was killed left none, but wrote to the table only along with `journal`.
pub(super) fn save_edits(output: &Path, hash: Option<&str>, journal: &Path, notes: &Notes) -> Result<()> {
    let is_untouched = match hash {
        Some(hash) => hash_of_file(output)? == hash,
        None => output.metadata()?.modified()? <= journal.metadata()?.modified()? + TABLE_LAG,
    };
    if is_untouched {
        return Ok(());
    }
    let ending = output.extension().unwrap_or_default().to_string_lossy();
    let mut names = (1..).map(|number| output.with_extension(format!("edited-{number}.{ending}")));
    let copy = names.find(|name: &PathBuf| !name.exists()).context("there is no free name")?;
    std::fs::copy(output, &copy)?;
    notes(format!("{} has changed since the batch wrote it, so it is kept as {}", output.display(), copy.display()));
    Ok(())
}

impl Table {
    pub(super) fn new(path: &Path, format: TableFormat, header: Vec<String>, notes: Notes) -> Self {
        Self { path: path.to_owned(), format, header, notes, current: None, rows_at_rewrite: 0 }
    }

    /// Puts something in the output's place, so that a batch that is killed leaves nothing of an older one there.
    pub(super) fn begin(&mut self, journal: &mut Journal, notice: &str) -> Result<()> {
        if self.format != TableFormat::Excel {
            return self.rewrite(journal);
        }
        let replacement = Replacement::of(&self.path)?;
        TableWriter::write_notice(replacement.file.try_clone()?, notice)?;
        Ok(replacement.publish()?)
    }

    fn rewrite(&mut self, journal: &mut Journal) -> Result<()> {
        let mut columns = Columns::new(self.header.clone());
        each_row(journal, |row| {
            columns.widen(row);
            Ok(())
        })?;
        let replacement = Replacement::of(&self.path)?;
        let file = replacement.file.try_clone()?;
        let mut writer = TableWriter::new(self.format, file, replacement.folder(), &columns, self.notes.clone())?;
        each_row(journal, |row| {
            anyhow::ensure!(writer.write(&columns, row)?, "a row has no columns");
            Ok(())
        })?;
        // A workbook can be opened only once it is finished.
        if self.format != TableFormat::Excel {
            writer.flush()?;
            replacement.publish()?;
        }
        self.current = Some(Current { writer, columns, replacement });
        self.rows_at_rewrite = journal.rows;
        Ok(())
    }

    /// `row` has just gone into `journal`.
    pub(super) fn add(&mut self, row: &OutputRow<'_>, journal: &Journal) -> Result<()> {
        if let Some(Current { writer, columns, .. }) = &mut self.current
            && (journal.has_unmerged() || !writer.write(columns, row)?)
        {
            self.current = None;
        }
        Ok(())
    }

    pub(super) fn flush(&mut self, journal: &mut Journal) -> Result<()> {
        match &mut self.current {
            Some(current) => current.writer.flush(),
            None if journal.rows >= 2 * self.rows_at_rewrite && !journal.has_unmerged() => self.rewrite(journal),
            None => Ok(()),
        }
    }

    /// Ends the table, and gives its hash.
    pub(super) fn finish(&mut self, journal: &mut Journal) -> Result<String> {
        if self.current.is_none() {
            self.rewrite(journal)?;
        }
        if let Some(Current { writer, replacement, .. }) = self.current.take() {
            writer.finish()?;
            if self.format == TableFormat::Excel { replacement.publish()? } else { replacement.file.sync_data()? }
        }
        Ok(hash_of_file(&self.path)?)
    }
}
