//! The code of a session: what it starts from, and each of its turns.

use stepbox_policy::StepError;

use crate::bundle::Form;
use crate::{Bundle, Cell, Language, Surroundings, javascript, python, stack};

/// Where a turn stands in its session.
#[derive(Clone, Copy)]
pub struct TurnNumber {
    /// From 1.
    pub number: usize,
    /// It is the first since the session was opened, forked or restored.
    pub is_first: bool,
}

impl Cell {
    /// Whether `source` may lead to other files.
    pub fn may_import(source: &str) -> bool {
        source.contains("import") || source.contains("require")
    }

    /// Whether [`Cell::new`] takes only microseconds for `source`.
    pub fn is_quick(source: &str) -> bool {
        !Self::may_import(source) && stack::is_small(source)
    }

    /// A turn of a session.
    pub fn new(
        language: Language,
        turn: TurnNumber,
        source: &str,
        around: Surroundings<'_>,
    ) -> Result<Self, StepError> {
        let path = format!("turn-{}.{}", turn.number, language.extension());
        let bundle = match language {
            _ if !Self::may_import(source) => Bundle::at(language, path, source.into()),
            // The session has all of the packages already.
            Language::Python => {
                Bundle::gather(language, &path, source.into(), Surroundings { package_dirs: &[], ..around })?
            }
            _ => Bundle::gather(language, &path, javascript::keeping_imports(language, &path, source).into(), around)?,
        };
        let bundle = Bundle { form: Form::Snippet, ..bundle };
        if language == Language::Python { python::cell(&bundle, turn.is_first) } else { javascript::cell(&bundle) }
    }
}

impl Bundle {
    /// What a session starts from. In Python that has all installed packages, and has imported `preloads`.
    pub fn session(language: Language, preloads: &[String], around: Surroundings<'_>) -> Result<Self, StepError> {
        let bundle = match language {
            Language::Python => python::session(preloads, around)?,
            _ => Self::single(Language::JavaScript, Vec::new()),
        };
        Ok(Self { form: Form::Session, ..bundle })
    }

    /// The packages that a Python session should have imported before its first turn, `source`.
    pub fn session_preloads(source: &str, around: Surroundings<'_>) -> Vec<String> {
        python::session_preloads(source, around)
    }

    /// The names under which the packages of `language` in `around` are imported.
    pub fn installed(language: Language, around: Surroundings<'_>) -> Vec<String> {
        if language == Language::Python { python::installed(around) } else { javascript::installed(around) }
    }
}
