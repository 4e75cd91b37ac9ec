//! Windmill's `postgresql` steps. The host reads the SQL into a plan, which `_stepbox/sql_step` carries out in Python.

mod directives;
mod parameters;
mod statements;
mod types;

use serde_json::json;
use stepbox_policy::{ErrorKind, StepError};

use self::directives::Directives;
use self::parameters::Parameters;
use self::statements::Statement;
use crate::text::located;
use crate::{Bundle, Compiled, Loadable, Signature};

const RUNTIME_MODULE: &str = "_stepbox.sql_step";
/// The same for every step, so that no SQL is ever read as Python.
const PROGRAM: &str = "from _stepbox.sql_step import main\n";
const PROGRAM_FILE: &str = "sql_step.py";
const PLAN_FILE: &str = "sql_step.json";

/// What is wrong, and at which byte of the source.
struct Problem {
    kind: ErrorKind,
    offset: usize,
    message: String,
}

impl Problem {
    fn syntax(offset: usize, message: impl Into<String>) -> Self {
        Self { kind: ErrorKind::Syntax, offset, message: message.into() }
    }

    fn unsupported(offset: usize, what: &str) -> Self {
        Self { kind: ErrorKind::Unsupported, offset, message: format!("{what} is not available in stepbox") }
    }
}

struct Script<'a> {
    statements: Vec<Statement<'a>>,
    directives: Directives<'a>,
    parameters: Parameters<'a>,
}

impl<'a> Script<'a> {
    fn of(bundle: &Bundle, source: &'a str) -> Result<Self, StepError> {
        if bundle.function_name() != "main" {
            let message = format!("{} is SQL, and has no function `{}`", bundle.entry, bundle.function_name());
            return Err(StepError::new(ErrorKind::BadArgs, message).named("NoEntrypoint"));
        }
        Self::read(source).map_err(|it| located(it.kind, &bundle.entry, source, it.offset, &it.message))
    }

    fn read(source: &'a str) -> Result<Self, Problem> {
        let statements = statements::split(source)?;
        let directives = Directives::read(source)?;
        let parameters = Parameters::read(source, &statements, directives.database.is_none())?;
        Ok(Self { statements, directives, parameters })
    }
}

/// Each line of `source`, with the byte at which it starts and without the space at its end.
fn lines(source: &str) -> impl Iterator<Item = (usize, &str)> {
    source.split_inclusive('\n').scan(0, |next, line| {
        let start = std::mem::replace(next, *next + line.len());
        Some((start, line.trim_end()))
    })
}

/// `text` in two parts, of which the first is the longest whose characters all `fit`.
fn split_run(text: &str, fit: impl Fn(char) -> bool) -> (&str, &str) {
    text.split_at(text.find(|character| !fit(character)).unwrap_or(text.len()))
}

fn is_word(character: char) -> bool {
    character.is_alphanumeric() || character == '_'
}

pub(crate) fn signature(bundle: &Bundle) -> Result<Signature, StepError> {
    Ok(Script::of(bundle, &bundle.text(&bundle.entry)?)?.parameters.signature())
}

pub(crate) fn compile(bundle: &Bundle) -> Result<Compiled, StepError> {
    let source = bundle.text(&bundle.entry)?;
    let Script { statements, directives, parameters } = Script::of(bundle, &source)?;
    let plan = json!({
        "path": bundle.entry, "statements": statements, "parameters": parameters.bound,
        "identifiers": parameters.identifiers, "database": directives.database,
        "collection": directives.collection, "warnings": directives.warnings,
    });
    let files = [(PROGRAM_FILE.to_owned(), PROGRAM.into()), (PLAN_FILE.to_owned(), plan.to_string().into_bytes())];
    // The runtime binds no argument, since it would take a null for a missing one.
    let manifest = json!({
        "module": "__step__", "function": "main", "signature": Signature::open(), "modules": {"__step__": PROGRAM_FILE},
        "provided": [RUNTIME_MODULE], "patterns": [], "snippet": null, "is_session": false,
    });
    let own = Loadable { files: files.into(), ..Loadable::default() };
    let (libraries, packages, preloads, source_maps) = Default::default();
    Ok(Compiled { signature: parameters.signature(), manifest, own, libraries, packages, preloads, source_maps })
}
