//! A batch's output. It is also the record of progress: line N is row N, so a resume counts lines.

use std::fs::File;
use std::io::{self, BufRead, BufReader, BufWriter, IsTerminal, Seek, Write};
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, bail, ensure};
use serde::{Deserialize, Serialize};
use stepbox::{BatchRequest, RowOutcome, Status, StepError, Target};

use super::Batch;
use super::json_rows::one_line;
use super::row::Kept;
use super::summary::Summary;

/// What an output was made from. It lies in a hidden file beside the output.
#[derive(Serialize, Deserialize)]
struct Origin {
    format: u32,
    /// A hash of its bytes, if it is a file.
    input: Option<String>,
    step: String,
    settings: String,
}

impl Origin {
    fn of(flags: &Batch, job: &BatchRequest) -> Result<Self> {
        let is_file = flags.input != Path::new("-") && flags.input.is_file();
        let input = is_file.then(|| {
            Ok::<_, io::Error>(blake3::Hasher::new().update_reader(File::open(&flags.input)?)?.finalize().to_string())
        });
        let hash = |json: Vec<u8>| blake3::hash(&json).to_string();
        let BatchRequest { target, step, flow_input, results, seed, now, strict, wants_logs, .. } = job;
        let reading = (flags.reading.encoding.map(|encoding| encoding.name()), flags.reading.decimal_comma);
        let settings = (step, flow_input, results, seed, now, strict, wants_logs, &flags.keep, reading);
        Ok(Self {
            format: 1,
            input: input.transpose()?,
            step: target.fingerprint(),
            settings: hash(serde_json::to_vec(&settings)?),
        })
    }

    fn beside(output: &Path) -> PathBuf {
        output.with_file_name(format!(".{}.stepbox", output.file_name().unwrap_or_default().to_string_lossy()))
    }

    fn require_same(&self, output: &Path, target: &Target) -> Result<()> {
        let json = std::fs::read(Self::beside(output)).unwrap_or_default();
        let format = serde_json::from_slice::<serde_json::Value>(&json).unwrap_or_default()["format"].as_u64();
        let why = match serde_json::from_slice::<Self>(&json).ok() {
            _ if format.is_some_and(|format| format != u64::from(self.format)) => "a newer stepbox began it".to_owned(),
            None => {
                format!("{}, which says what it was made from, is missing or damaged", Self::beside(output).display())
            }
            Some(earlier) if earlier.input.is_none() || self.input.is_none() => {
                "only an input that is a file can be checked to be the same".to_owned()
            }
            Some(earlier) if earlier.input != self.input => "the input has changed".to_owned(),
            Some(earlier) if !target.has_fingerprint(&earlier.step) => "the step has changed".to_owned(),
            Some(earlier) if earlier.settings != self.settings => {
                "one of --keep, --logs, --encoding, --decimal-comma, --seed, --now, --strict and --step's flags has changed".to_owned()
            }
            Some(_) => return Ok(()),
        };
        bail!("cannot resume: {why}; start again with --force, or write to another file")
    }
}

pub(super) struct Sink {
    writer: BufWriter<Box<dyn Write + Send>>,
    file: Option<File>,
    name: String,
    line: Vec<u8>,
    is_read: bool,
}

/// Counts the lines of `file`, and cuts off one that was not finished.
fn take_over(file: &mut File, summary: &mut Summary) -> Result<()> {
    #[derive(Deserialize)]
    struct Line {
        index: u64,
        status: Status,
        error: Option<StepError>,
    }
    let (mut reader, mut line, mut sound) = (BufReader::new(&*file), Vec::new(), 0);
    while reader.read_until(b'\n', &mut line)? > 0 && line.ends_with(b"\n") {
        let found = serde_json::from_slice::<Line>(&line).ok().filter(|found| found.index == summary.earlier);
        let found = found
            .with_context(|| format!("cannot resume: line {} is not as the batch wrote it", summary.earlier + 1))?;
        summary.count_earlier(found.status, found.error.as_ref());
        sound += line.len() as u64;
        line.clear();
    }
    file.set_len(sound)?;
    Ok(file.seek(io::SeekFrom::End(0)).map(drop)?)
}

fn open_file(path: &Path, flags: &Batch, job: &BatchRequest, summary: &mut Summary) -> Result<File> {
    let existing = path.metadata().ok();
    if existing.as_ref().is_some_and(|existing| !existing.is_file()) {
        return Ok(File::options().write(true).open(path)?);
    }
    let is_same = |other: &Path| {
        existing
            .as_ref()
            .zip(other.metadata().ok())
            .is_some_and(|(one, two)| (one.dev(), one.ino()) == (two.dev(), two.ino()))
    };
    let input = if flags.input == Path::new("-") { Path::new("/dev/stdin") } else { flags.input.as_path() };
    ensure!(!is_same(input), "it is the input too");
    ensure!(
        existing.is_none() || flags.resume || flags.force,
        "it exists; go on with --resume, or overwrite it with --force"
    );
    let origin = Origin::of(flags, job)?;
    let mut file = File::options().read(true).write(true).create(true).truncate(false).open(path)?;
    ensure!(!matches!(file.try_lock(), Err(std::fs::TryLockError::WouldBlock)), "another batch is writing to it");
    if flags.resume && file.metadata()?.len() > 0 {
        origin.require_same(path, &job.target)?;
        take_over(&mut file, summary)?;
    } else {
        // In this order, no crash leaves old lines under a new origin.
        file.set_len(0)?;
        std::fs::write(Origin::beside(path), serde_json::to_vec(&origin)?)?;
    }
    Ok(file)
}

impl Sink {
    pub(super) fn open(flags: &Batch, job: &BatchRequest, summary: &mut Summary) -> Result<Self> {
        let path = flags.output.as_deref().filter(|path| *path != Path::new("-"));
        let name = path.map_or_else(|| "standard output".to_owned(), |path| path.display().to_string());
        let file = path.map(|path| open_file(path, flags, job, summary)).transpose().with_context(|| name.clone())?;
        // Lines and the bar would overwrite each other.
        if file.is_none() && io::stdout().is_terminal() {
            summary.hide_bar();
        }
        let writer: Box<dyn Write + Send> = match &file {
            Some(file) => Box::new(file.try_clone()?),
            None => Box::new(io::stdout()),
        };
        Ok(Self { writer: BufWriter::with_capacity(64 << 10, writer), file, name, line: Vec::new(), is_read: true })
    }

    pub(super) fn is_read(&self) -> bool {
        self.is_read
    }

    /// A reader that has left, as `head` does, is no error.
    fn checked(&mut self, written: io::Result<()>) -> Result<()> {
        self.is_read &= !written.as_ref().is_err_and(|error| error.kind() == io::ErrorKind::BrokenPipe);
        written
            .or_else(|error| if self.is_read { Err(error) } else { Ok(()) })
            .with_context(|| format!("cannot write to {}", self.name))
    }

    pub(super) fn write(&mut self, index: u64, outcome: &RowOutcome, kept: &Kept) -> Result<()> {
        fn field(line: &mut Vec<u8>, name: &str, value: &impl Serialize) -> serde_json::Result<()> {
            line.push(if line.is_empty() { b'{' } else { b',' });
            serde_json::to_writer(&mut *line, name)?;
            line.push(b':');
            serde_json::to_writer(line, value)
        }
        let line = &mut self.line;
        line.clear();
        field(line, "index", &index)?;
        field(line, "status", &outcome.status)?;
        // A command's own output may be spread over lines.
        let joined = outcome.result.get().contains(['\n', '\r']).then(|| one_line(&outcome.result));
        field(line, "result", joined.as_ref().unwrap_or(&outcome.result))?;
        field(line, "error", &outcome.error)?;
        kept.iter().try_for_each(|(name, value)| field(line, name, value))?;
        outcome.logs.iter().try_for_each(|logs| field(line, "logs", logs))?;
        if !outcome.warnings.is_empty() {
            field(line, "warnings", &outcome.warnings)?;
        }
        line.extend(b"}\n");
        let written = self.writer.write_all(&self.line);
        self.checked(written)
    }

    pub(super) fn flush(&mut self) -> Result<()> {
        let flushed = self.writer.flush();
        self.checked(flushed)
    }

    /// Some disks say that they are full only now.
    pub(super) fn close(&mut self) -> Result<()> {
        self.flush()?;
        let synced = self
            .file
            .iter()
            .filter(|file| file.metadata().is_ok_and(|file| file.is_file()))
            .try_for_each(File::sync_data);
        self.checked(synced)
    }
}
