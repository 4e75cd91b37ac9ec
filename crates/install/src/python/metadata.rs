//! The fields of a distribution's `METADATA` that decide what is installed.

use std::collections::BTreeSet;

use anyhow::{Context, Result};

use super::marker::Platform;
use super::requirement::{Requirement, allows_our_python};

#[derive(Clone, Debug, Default)]
pub(super) struct Metadata {
    requires_dist: Vec<String>,
    requires_python: String,
}

impl Metadata {
    pub(super) fn parse(text: &str) -> Self {
        Self {
            requires_dist: fields(text, "Requires-Dist").map(str::to_owned).collect(),
            requires_python: fields(text, "Requires-Python").next().unwrap_or_default().to_owned(),
        }
    }

    /// The Python that it asks for, if that is not ours.
    pub(super) fn other_python(&self) -> Option<&str> {
        Some(&*self.requires_python).filter(|range| !allows_our_python(range))
    }

    /// What it needs in the sandbox, with an error for each line that cannot be followed.
    pub(super) fn dependencies(&self, extras: &BTreeSet<String>) -> impl Iterator<Item = Result<Requirement>> {
        self.requires_dist.iter().filter_map(move |line| {
            Requirement::parse(line, Platform::Wasi, extras).with_context(|| format!("it needs `{line}`")).transpose()
        })
    }
}

/// The values of one header. The description that follows the headers could hold anything.
pub(super) fn fields<'a>(text: &'a str, name: &'a str) -> impl Iterator<Item = &'a str> {
    let headers = text.lines().take_while(|line| !line.is_empty()).filter_map(|line| line.split_once(':'));
    headers.filter(move |(key, _)| key.eq_ignore_ascii_case(name)).map(|(_, value)| value.trim())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_headers_count() {
        let text =
            "License: a\r\n  \r\n  b\r\nRequires-Python: <3.13\r\nrequires-dist: a>1\r\n\r\nRequires-Dist: b\r\n";
        let metadata = Metadata::parse(text);
        assert_eq!(metadata.requires_dist, ["a>1"]);
        assert_eq!(metadata.other_python(), Some("<3.13"));
    }
}
