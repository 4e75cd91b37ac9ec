//! Code that runs as its author's own `python3` or `node` would run it, with its last expression as its result.

use serde::Serialize;

use crate::bundle::Form;
use crate::content::Content;
use crate::{Bundle, Language, decode};

const FENCE: &str = "```";

/// Whether the runtime calls a snippet's `main`.
#[derive(Clone, Copy, PartialEq, Eq, Serialize)]
#[serde(rename_all = "snake_case")]
pub(crate) enum CallMain {
    /// Nothing else mentions it.
    Always,
    /// There is none, or the top level calls it.
    Never,
    /// Only running the code can tell whether it calls `main` itself.
    UnlessCalled,
}

/// `source` without a Markdown fence around it, and in Python without an indentation that all lines share.
/// Every line keeps its number. `None` if there is neither.
pub fn unwrapped(language: Language, source: &str) -> Option<String> {
    let bare = unfenced(source);
    let dedented = if language == Language::Python { dedented(bare.as_deref().unwrap_or(source)) } else { None };
    dedented.or(bare)
}

fn unfenced(source: &str) -> Option<String> {
    let start = source.trim_start();
    let (label, rest) = start.strip_prefix(FENCE)?.split_once('\n')?;
    // A model that is cut short, or a template, may leave the end open.
    let code = rest.trim_end().strip_suffix(FENCE).map_or(rest, |code| code.trim_end_matches('`'));
    let blank_lines = source[..source.len() - start.len()].matches('\n').count() + 1;
    (!label.trim_start_matches('`').contains('`')).then(|| "\n".repeat(blank_lines) + code)
}

fn dedented(source: &str) -> Option<String> {
    let has_text = |line: &&str| !line.trim().is_empty();
    let first = source.lines().find(has_text)?;
    let indent = &first[..first.len() - first.trim_start_matches([' ', '\t']).len()];
    let is_shared = !indent.is_empty() && source.lines().filter(has_text).all(|line| line.starts_with(indent));
    is_shared.then(|| source.split_inclusive('\n').map(|line| line.strip_prefix(indent).unwrap_or(line)).collect())
}

impl Bundle {
    /// The same code, to be run as a snippet if its language has them.
    #[must_use]
    pub fn into_snippet(mut self) -> Self {
        if !self.language.has_snippets() {
            return self;
        }
        if let Some(source) = decode(self.entry_content()).ok().and_then(|source| unwrapped(self.language, &source)) {
            self.files.insert(self.entry.clone(), Content(source.into_bytes()));
        }
        Self { form: Form::Snippet, ..self }
    }

    /// Whether it runs as a snippet or starts a session.
    pub fn is_snippet(&self) -> bool {
        self.form != Form::Step
    }

    /// Whether its source decides what is called.
    pub(crate) fn is_free_form(&self) -> bool {
        self.is_snippet() && self.entrypoint.is_none()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_fence_and_shared_indentation_go_and_lines_keep_their_numbers() {
        let python = |source| unwrapped(Language::Python, source);
        assert_eq!(python("\n  ```python\r\n  a = 1\r\n\r\n  a\r\n  ```\n").unwrap(), "\n\na = 1\r\n\r\na\r\n");
        assert_eq!(python("```\n1").unwrap(), "\n1");
        assert_eq!(python("s = '```'"), None);
        assert_eq!(python("  # note\na = 1"), None);
    }
}
