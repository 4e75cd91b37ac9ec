//! The mounts of a recorded run, for running it again without changing them.

use std::sync::Arc;

use stepbox_policy::format_size;
use stepbox_sandbox::{Fate, FoundFile, Overlays};

use crate::engine::Engine;
use crate::time::micros;
use crate::{Access, Mode, Mount, StoreError, StoredRun, Warning};

/// Writes that went to a disk now stay in memory, so there is a bound whatever the run was allowed.
const MAX_OVERLAY_BYTES: u64 = 1 << 30;

pub(super) struct RecordedMounts {
    /// Those that can still be opened, with the access that the run had.
    pub(super) mounts: Vec<Mount>,
    pub(super) overlays: Arc<Overlays>,
    /// When the run or step began, before which the overlays show the folders.
    started_at_us: u64,
}

pub(super) fn read_only(mount: &Mount) -> Mount {
    let mut mount = mount.clone();
    mount.access = Access::ReadOnly;
    mount
}

/// Whether the step at `own` is the one at `address`, or lies in it. The empty address is the whole run.
pub(super) fn is_at_or_under(own: &str, address: &str) -> bool {
    address.is_empty() || own.strip_prefix(address).is_some_and(|rest| rest.is_empty() || rest.starts_with(['/', '[']))
}

impl RecordedMounts {
    /// `granted` as it was when the step at `address` began, as far as the recording tells. `None` without mounts.
    pub(super) fn before(
        engine: &Engine,
        run: &StoredRun,
        granted: &[Mount],
        address: &str,
    ) -> Result<Option<Self>, StoreError> {
        if granted.is_empty() {
            return Ok(None);
        }
        let mut sandboxes = Vec::new();
        run.each_entry(|_, entry| {
            if entry.mode == Mode::Real {
                let is_inside = is_at_or_under(&entry.address, address);
                sandboxes.push((entry.started_at_us, is_inside, entry.recording.mount_changes));
            }
        })?;
        sandboxes.sort_by_key(|(started_at_us, ..)| *started_at_us);
        let allowed = run.setup.limits.max_writes.saturating_mul(sandboxes.len().max(1) as u64);
        let first = sandboxes.iter().find(|(_, is_inside, _)| *is_inside);
        let started_at_us = first.map_or(0, |(started_at_us, ..)| *started_at_us).max(run.setup.started_at_us);
        let from_step = sandboxes.into_iter().skip_while(|(_, is_inside, _)| !*is_inside);
        let changes: Vec<_> = from_step.flat_map(|(_, _, changes)| changes).collect();

        let (mut mounts, mut folders) = (Vec::new(), Vec::new());
        for mount in granted {
            if let Some(folder) = engine.open_mount(read_only(mount)) {
                folders.push((folder, mount.access));
                mounts.push(mount.clone());
            }
        }
        let overlays = Arc::new(Overlays::new(folders, &changes, allowed.min(MAX_OVERLAY_BYTES)));
        Ok(Some(Self { mounts, overlays, started_at_us }))
    }

    /// The files that were found in the overlays and are `wanted`, by where steps see them.
    pub(super) fn files(&self, wanted: impl Fn(&Mount, &FoundFile) -> bool) -> Vec<String> {
        let mut paths = Vec::new();
        for mount in &self.mounts {
            let found = self.overlays.found(&mount.guest).into_iter().filter(|file| wanted(mount, file));
            paths.extend(found.map(|file| format!("{}/{}", mount.guest.trim_end_matches('/'), file.path)));
        }
        paths
    }

    /// Those that the run removed or overwrote. One that was not read matters only if the outcome `differs`, as
    /// through its size.
    pub(super) fn lost_files(&self, differs: bool) -> Vec<String> {
        self.files(|_, file| file.fate == Fate::Lost && (file.was_read || differs))
    }

    /// Those that something else than the run has made or written to since it began.
    pub(super) fn changed_files(&self) -> Vec<String> {
        self.files(|mount, file| {
            let Fate::LeftAt(path) = &file.fate else { return false };
            let modified = mount.host.join(path).metadata().and_then(|metadata| metadata.modified());
            modified.is_ok_and(|time| micros(time) > self.started_at_us)
        })
    }

    /// If there are such files.
    pub(super) fn loss(&self, differs: bool) -> Option<Warning> {
        let lost = Some(self.lost_files(differs).join(", ")).filter(|names| !names.is_empty())?;
        Some(Warning::new(format!(
            "the run removed or overwrote these files, so their earlier content is lost: {lost}"
        )))
    }

    /// If a write was refused.
    pub(super) fn overflow(&self) -> Option<Warning> {
        let limit = format_size(self.overlays.exceeded_limit()?);
        Some(Warning::new(format!("writes to mounts are kept in memory here, and passed their limit of {limit}")))
    }
}
