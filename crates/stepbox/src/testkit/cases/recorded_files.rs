//! Gives a case the mounted files that a recorded run looks at.

use base64::Engine;
use base64::prelude::BASE64_STANDARD;
use serde_json::json;

use super::file::{Case, to_yaml};
use super::mounts::{CaseMount, FileContent};
use crate::context::RunContext;
use crate::secrets::Secrets;
use crate::testkit::recorded_mounts::RecordedMounts;
use crate::workspace::Document;
use crate::{Access, Author, RunOptions, StoreError, StoredRun};

/// For the files of all mounts together, which as base64 must leave room in a case file.
const MAX_SAVED_BYTES: u64 = 1 << 20;

/// The secrets that `run` knew, as they were and as they are. Files are not in the store, so it has not masked them.
pub(super) fn known_secrets(run: &StoredRun, options: &RunOptions) -> Result<Secrets, StoreError> {
    let context = RunContext::new(options.clone(), None);
    for (path, variable) in run.values_read()?.variables {
        if variable.secret {
            // Reading it makes it known. One that is gone has no value to mask.
            let _ = context.variable(Author::Operator, &path);
        }
    }
    let mut secrets = context.secrets().clone();
    let mut keys = Vec::new();
    run.each_entry(|key, _| keys.push(key.to_owned()))?;
    for key in keys {
        for secret in run.row(&key)?.into_iter().flat_map(|row| row.secrets) {
            secrets.add(secret);
        }
    }
    Ok(secrets)
}

/// Text if that comes back from YAML as it was.
fn content(bytes: &[u8]) -> FileContent {
    let survives = |text: &&str| {
        let value = json!({ "file": text });
        let again = to_yaml(&value).ok().and_then(|yaml| Document::parse("case.yaml", &yaml).ok());
        again.is_some_and(|document| document.value == value)
    };
    match str::from_utf8(bytes).ok().filter(survives) {
        Some(text) => FileContent::Text(text.to_owned()),
        None => FileContent::Binary { base64: BASE64_STANDARD.encode(bytes) },
    }
}

/// Adds the mounts that a trial on `recorded` has used. Says whether a case can hold them all.
pub(super) fn take_mounts(case: &mut Case, recorded: &RecordedMounts, secrets: &Secrets) -> bool {
    let (mut all_fit, mut room) = (true, MAX_SAVED_BYTES);
    for mount in recorded.mounts.iter().filter(|mount| recorded.overlays.was_used(&mount.guest)) {
        let Some(seen) = recorded.overlays.seen(&mount.guest, room) else {
            all_fit = false;
            continue;
        };
        let mut saved = CaseMount { writable: mount.access == Access::ReadWrite, ..CaseMount::default() };
        for (path, bytes) in seen {
            room = room.saturating_sub(bytes.as_ref().map_or(0, |bytes| bytes.len() as u64));
            let masked = bytes.map(|bytes| match secrets.is_empty() {
                true => bytes,
                false => secrets.replaced_in_bytes(&bytes).unwrap_or(bytes),
            });
            saved.files.insert(secrets.mask(path), masked.as_deref().map(content));
        }
        case.mounts.insert(mount.guest.clone(), saved);
    }
    all_fit
}
