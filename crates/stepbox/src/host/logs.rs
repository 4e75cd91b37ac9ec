//! A step's output, kept up to its limit.

use crate::secrets::Secrets;

#[derive(Default)]
pub(super) struct Logs {
    kept: Vec<u8>,
    streamed: usize,
    written: u64,
    /// Some text was missing from what was added.
    is_cut: bool,
}

impl Logs {
    /// Keeps `slack` bytes past the limit, so that a secret across the cut is still recognised.
    pub(super) fn add(&mut self, bytes: &[u8], limit: u64, slack: usize) {
        let room = (limit as usize).saturating_add(slack).saturating_sub(self.kept.len());
        self.kept.extend_from_slice(&bytes[..bytes.len().min(room)]);
        self.written += bytes.len() as u64;
    }

    /// Adds text that has been streamed already, before any unfinished line.
    pub(super) fn add_streamed(&mut self, text: &str, is_cut: bool, limit: u64) {
        self.is_cut |= is_cut;
        let room = (limit as usize).saturating_sub(self.kept.len());
        let part = &text.as_bytes()[..text.len().min(room)];
        let at = self.kept.iter().rposition(|byte| *byte == b'\n').map_or(0, |last| last + 1).max(self.streamed);
        self.kept.splice(at..at, part.iter().copied());
        self.streamed += part.len();
        self.written += text.len() as u64;
    }

    /// The whole lines that have not been streamed yet; `at_end`, an unfinished one too.
    pub(super) fn unstreamed(&mut self, limit: u64, at_end: bool) -> Option<String> {
        let rest = self.kept.get(self.streamed..self.kept.len().min(limit as usize))?;
        let length = if at_end && self.written <= limit {
            rest.len()
        } else {
            rest.iter().rposition(|byte| *byte == b'\n')? + 1
        };
        self.streamed += length;
        (length > 0).then(|| String::from_utf8_lossy(&rest[..length]).into_owned())
    }

    /// The text, and whether some is missing.
    pub(super) fn finish(self, limit: u64, secrets: &Secrets) -> (String, bool) {
        let mut text = secrets.mask(String::from_utf8_lossy(&self.kept).into_owned());
        // Masking shortens the text, which could bring the start of a cut secret within the limit.
        let sound = if self.written > self.kept.len() as u64 {
            text.len().saturating_sub(secrets.longest())
        } else {
            text.len()
        };
        let truncated = self.is_cut || self.written > limit || text.len() as u64 > limit;
        text.truncate(text.floor_char_boundary(sound.min(limit as usize)));
        (text, truncated)
    }
}
