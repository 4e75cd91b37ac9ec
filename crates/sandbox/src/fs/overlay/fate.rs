//! Follows a file through the changes of a recorded run.

use crate::fs::below;
use crate::fs::change_log::{MountAction, MountChange};

/// What a run did to a file that was there before it.
#[derive(Debug, PartialEq, Eq)]
pub enum Fate {
    /// It did not write to it, and left it at this path.
    LeftAt(String),
    /// It only added to its end.
    Extended,
    /// It removed or overwrote it, which cannot be undone.
    Lost,
}

pub(super) fn fate(changes: &[MountChange], mount: &str, path: &str) -> Fate {
    let (mut path, mut was_extended) = (path.to_owned(), false);
    for change in changes.iter().filter(|change| change.mount == mount) {
        match &change.action {
            MountAction::MovedFrom(origin) if below(&path, origin).is_some() => {
                path.replace_range(..origin.len(), &change.path);
            }
            MountAction::RemovedFile | MountAction::Overwritten if change.path == path => return Fate::Lost,
            MountAction::AppendedAt(_) if change.path == path => was_extended = true,
            _ => {}
        }
    }
    if was_extended { Fate::Extended } else { Fate::LeftAt(path) }
}
