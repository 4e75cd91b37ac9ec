//! The record of a batch's progress: a file of JSON Lines in which line N is row N, so a resume counts lines.
//!
//! A row that runs again must not touch that file until it can be replaced whole. Its new line waits in a second
//! file, and whoever comes next merges the two.

use std::fs::{File, TryLockError};
use std::io::{self, BufRead, BufReader, BufWriter, Seek, SeekFrom, Write};
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};
use std::time::{Duration, Instant};

use anyhow::{Context, Result, ensure};

use super::line::LineStatus;
use super::places::{Replacement, remove_if_there};

const BUFFER_BYTES: usize = 64 << 10;
/// A batch that was just stopped may still be writing its last lines.
const LOCK_WAIT: Duration = Duration::from_secs(2);

pub(super) struct Journal {
    path: PathBuf,
    /// It is locked.
    file: BufWriter<File>,
    retried_path: PathBuf,
    retried: Option<BufWriter<File>>,
    pub(super) rows: u64,
}

pub(super) fn is_same_file(one: &std::fs::Metadata, other: &Path) -> bool {
    other.metadata().is_ok_and(|other| (one.dev(), one.ino()) == (other.dev(), other.ino()))
}

/// The whole lines of `path`, each with its line break. A torn last one is left out.
fn whole_lines(path: &Path) -> io::Result<impl Iterator<Item = io::Result<Vec<u8>>> + use<>> {
    let mut reader = BufReader::with_capacity(BUFFER_BYTES, File::open(path)?);
    Ok(std::iter::from_fn(move || {
        let mut line = Vec::new();
        reader.read_until(b'\n', &mut line).map(|_| line.ends_with(b"\n").then_some(line)).transpose()
    }))
}

fn open_locked(path: &Path) -> Result<File> {
    let deadline = Instant::now() + LOCK_WAIT;
    loop {
        let file = File::options().read(true).write(true).create(true).truncate(false).open(path)?;
        // A merge may have put another file in its place meanwhile.
        if !matches!(file.try_lock(), Err(TryLockError::WouldBlock)) && is_same_file(&file.metadata()?, path) {
            return Ok(file);
        }
        ensure!(Instant::now() < deadline, "another batch is writing to it");
        std::thread::sleep(LOCK_WAIT / 100);
    }
}

impl Journal {
    pub(super) fn open(path: PathBuf, retried_path: PathBuf) -> Result<Self> {
        let file = BufWriter::with_capacity(BUFFER_BYTES, open_locked(&path)?);
        Ok(Self { path, file, retried_path, retried: None, rows: 0 })
    }

    pub(super) fn clear(&mut self) -> io::Result<()> {
        remove_if_there(&self.retried_path)?;
        self.file.get_ref().set_len(0)
    }

    /// Shows `visit` each row that is there, and cuts off a line that was not finished.
    pub(super) fn take_over(&mut self, mut visit: impl FnMut(LineStatus)) -> Result<()> {
        self.merge()?;
        let mut sound = 0;
        for line in whole_lines(&self.path)? {
            let line = line?;
            let found = serde_json::from_slice::<LineStatus>(&line).ok().filter(|found| found.index == self.rows);
            visit(
                found.with_context(|| format!("cannot resume: line {} is not as the batch wrote it", self.rows + 1))?,
            );
            self.rows += 1;
            sound += line.len() as u64;
        }
        self.file.get_ref().set_len(sound)?;
        self.file.seek(SeekFrom::End(0))?;
        Ok(())
    }

    /// Rows come in the order of their indices.
    pub(super) fn write(&mut self, index: u64, line: &[u8]) -> io::Result<()> {
        if index >= self.rows {
            self.rows += 1;
            return self.file.write_all(line);
        }
        let retried = match &mut self.retried {
            Some(retried) => retried,
            none => {
                let file = File::create(&self.retried_path)?;
                file.set_permissions(self.file.get_ref().metadata()?.permissions())?;
                none.insert(BufWriter::with_capacity(BUFFER_BYTES, file))
            }
        };
        retried.write_all(line)
    }

    pub(super) fn has_unmerged(&self) -> bool {
        self.retried.is_some()
    }

    pub(super) fn lines(&mut self) -> io::Result<impl Iterator<Item = io::Result<Vec<u8>>> + use<>> {
        self.flush()?;
        whole_lines(&self.path)
    }

    pub(super) fn flush(&mut self) -> io::Result<()> {
        self.retried.iter_mut().try_for_each(Write::flush)?;
        self.file.flush()
    }

    /// Merging twice does no harm, so a crash at any point loses nothing.
    fn merge(&mut self) -> Result<()> {
        if !self.retried_path.exists() {
            return Ok(());
        }
        let lines = self.lines()?;
        // After a power cut the last lines may be damaged. Those rows count as failed still.
        let indexed = |line: Vec<u8>| Some((serde_json::from_slice::<LineStatus>(&line).ok()?.index, line));
        let mut retried = whole_lines(&self.retried_path)?.map(|line| line.map(indexed));
        let mut next_retried = retried.next().transpose()?.flatten();

        let replacement = Replacement::of(&self.path)?;
        let _ = replacement.file.try_lock();
        let mut merged = BufWriter::with_capacity(BUFFER_BYTES, replacement.file.try_clone()?);
        for (index, line) in (0..).zip(lines) {
            let line = line?;
            match next_retried.take_if(|(own, _)| *own == index) {
                Some((_, newer)) => {
                    merged.write_all(&newer)?;
                    next_retried = retried.next().transpose()?.flatten();
                }
                None => merged.write_all(&line)?,
            }
        }
        merged.flush()?;
        replacement.publish()?;
        (self.file, self.retried) = (merged, None);
        Ok(std::fs::remove_file(&self.retried_path)?)
    }

    /// Some disks say that they are full only now.
    pub(super) fn finish(&mut self) -> Result<()> {
        self.flush()?;
        self.merge()?;
        Ok(self.file.get_ref().sync_data()?)
    }
}
