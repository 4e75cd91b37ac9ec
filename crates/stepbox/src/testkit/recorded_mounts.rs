//! The mounts of a recorded run, for running it again without changing them.

use std::sync::Arc;

use stepbox_policy::format_size;
use stepbox_sandbox::Overlays;

use crate::engine::Engine;
use crate::{Access, Mode, Mount, StoreError, StoredRun, Warning};

/// Writes that went to a disk now stay in memory, so there is a bound whatever the run was allowed.
const MAX_OVERLAY_BYTES: u64 = 1 << 30;

pub(super) struct RecordedMounts {
    /// Those that can still be opened, with the access that the run had.
    pub(super) mounts: Vec<Mount>,
    pub(super) overlays: Arc<Overlays>,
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
        Ok(Some(Self { mounts, overlays }))
    }

    /// If a write was refused.
    pub(super) fn overflow(&self) -> Option<Warning> {
        let limit = format_size(self.overlays.exceeded_limit()?);
        Some(Warning::new(format!("writes to mounts are kept in memory here, and passed their limit of {limit}")))
    }
}
