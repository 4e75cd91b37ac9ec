//! What an output was made from. It lies in a hidden file beside the output, and decides whether a resume may go on.

use std::io::Write;
use std::path::{Path, PathBuf};

use anyhow::{Result, bail};
use serde::{Deserialize, Serialize};
use stepbox_rows::{ReadOptions, Spelling};

use super::options::BatchFiles;
use super::places::{Replacement, hash_of_file, hidden_beside};
use crate::Target;
use crate::batch::request::BatchRequest;

/// The output is JSON Lines, whatever its name.
const LINES: u32 = 1;
/// The output is a table, and its lines lie in a hidden file.
const TABLE: u32 = 2;
/// The options that a resume must repeat.
const SETTINGS: [&str; 15] = [
    "args",
    "map",
    "sheet",
    "keep",
    "logs",
    "encoding",
    "decimal_comma",
    "decimal_point",
    "date_format",
    "seed",
    "now",
    "strict",
    "step",
    "flow_input",
    "results",
];

#[derive(Serialize, Deserialize)]
pub(super) struct Origin {
    format: u32,
    /// A hash of its bytes, if it is a file.
    input: Option<String>,
    step: String,
    settings: String,
    /// A hash of the table as a batch left it, unless one is under way or was killed.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub(super) table: Option<String>,
}

fn settings(request: &BatchRequest, files: &BatchFiles, reading: &ReadOptions) -> Result<String> {
    let BatchRequest { step, flow_input, results, seed, now, strict, wants_logs, args, .. } = request;
    let BatchFiles { keep, decimal_comma, decimal_point, date_format, sheet, map, .. } = files;
    let decoding = (reading.encoding.map(|encoding| encoding.name()), decimal_comma);
    let mut json = serde_json::to_vec(&(step, flow_input, results, seed, now, strict, wants_logs, keep, decoding))?;
    // Without these options the hash is the one that the first release wrote.
    if args.is_some() || *decimal_point || date_format.is_some() || sheet.is_some() || !map.is_empty() {
        serde_json::to_writer(&mut json, &(args, decimal_point, date_format, sheet, map))?;
    }
    Ok(blake3::hash(&json).to_string())
}

fn path_for(output: &Path) -> PathBuf {
    hidden_beside(output, "")
}

fn stored_format(output: &Path) -> Option<u64> {
    serde_json::from_slice::<serde_json::Value>(&std::fs::read(path_for(output)).ok()?).ok()?["format"].as_u64()
}

impl Origin {
    pub(super) fn new(
        request: &BatchRequest,
        files: &BatchFiles,
        reading: &ReadOptions,
        is_file: bool,
    ) -> Result<Self> {
        Ok(Self {
            format: if reading.keeps_cells { TABLE } else { LINES },
            input: is_file.then(|| hash_of_file(&files.input)).transpose()?,
            step: request.target.fingerprint(),
            settings: settings(request, files, reading)?,
            table: None,
        })
    }

    pub(super) fn says_lines(output: &Path) -> bool {
        stored_format(output) == Some(LINES.into())
    }

    /// A table was begun, and its batch is under way or was killed.
    pub(super) fn says_unfinished_table(output: &Path) -> bool {
        let origin = serde_json::from_slice::<Self>(&std::fs::read(path_for(output)).unwrap_or_default());
        origin.is_ok_and(|origin| origin.format == TABLE && origin.table.is_none())
    }

    pub(super) fn save(&self, output: &Path) -> Result<()> {
        let replacement = Replacement::of(&path_for(output))?;
        (&replacement.file).write_all(&serde_json::to_vec(self)?)?;
        Ok(replacement.publish()?)
    }

    /// The origin of `output`, if it is the same as this one.
    pub(super) fn require_same(&self, output: &Path, target: &Target, spelling: Spelling) -> Result<Self> {
        let json = std::fs::read(path_for(output)).unwrap_or_default();
        let why = match serde_json::from_slice::<Self>(&json).ok() {
            _ if stored_format(output).is_some_and(|format| format != u64::from(self.format)) => {
                "a newer stepbox began it".to_owned()
            }
            None => format!("{}, which says what it was made from, is missing or damaged", path_for(output).display()),
            Some(earlier) if earlier.input.is_none() || self.input.is_none() => {
                "only an input that is a file can be checked to be the same".to_owned()
            }
            Some(earlier) if earlier.input != self.input => "the input has changed".to_owned(),
            Some(earlier) if !target.has_fingerprint(&earlier.step) => "the step has changed".to_owned(),
            Some(earlier) if earlier.settings != self.settings => {
                format!("one of {} has changed", SETTINGS.map(spelling).join(", "))
            }
            Some(earlier) => return Ok(earlier),
        };
        bail!("cannot resume: {why}; start again with {}, or write to another file", spelling("force"))
    }
}
