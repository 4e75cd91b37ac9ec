//! The turns that made a session what it is, with all that came into them. Any release can replay them.

use std::collections::BTreeMap;
use std::sync::Arc;

use serde::{Deserialize, Serialize};
use stepbox_sandbox::{Content, Folder, MountRecording};

use crate::host::Recording;
use crate::json::Json;
use crate::{Language, StepError};

/// What a turn is given.
#[derive(Clone, Serialize, Deserialize)]
pub(super) struct TurnInput {
    pub(super) language: Language,
    pub(super) code: Arc<str>,
    /// With references resolved.
    pub(super) args: Json,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub(super) files: Option<Arc<Folder>>,
    pub(super) seed: Content,
    /// It is the first of a session, a fork or a restored session, and so seeds the generators anew.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub(super) is_first: bool,
}

/// A turn that counts.
#[derive(Serialize, Deserialize)]
pub(super) struct PastTurn {
    pub(super) input: TurnInput,
    pub(super) started_at_us: u64,
    pub(super) recording: Recording,
    #[serde(default, skip_serializing_if = "MountRecording::is_empty")]
    pub(super) mounts: MountRecording,
    /// The granted environment, if the turn has read it.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub(super) env: Option<BTreeMap<String, String>>,
    pub(super) outcome: Outcome,
}

/// Enough of how a turn ended to tell whether its replay ended alike.
#[derive(Clone, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub(super) enum Outcome {
    /// The start of the result's BLAKE3 hash.
    Ok(String),
    /// The name of the error.
    Threw(String),
}

impl Outcome {
    pub(super) fn of(result: &Result<Json, StepError>) -> Self {
        match result {
            Ok(result) => Self::Ok(blake3::hash(result.get().as_bytes()).to_hex()[..16].to_owned()),
            Err(error) => Self::Threw(error.name.clone()),
        }
    }
}

impl PastTurn {
    /// About the memory that it takes.
    pub(super) fn size(&self) -> u64 {
        let TurnInput { code, args, files, .. } = &self.input;
        // JavaScript's source map has the code once more.
        let texts = 2 * code.len() + args.get().len() + self.recording.size() + self.mounts.size();
        let env: usize = self.env.iter().flatten().map(|(name, value)| name.len() + value.len()).sum();
        (size_of::<Self>() + texts + env) as u64 + files.as_ref().map_or(0, |folder| folder.size())
    }
}
