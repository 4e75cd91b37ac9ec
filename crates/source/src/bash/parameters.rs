//! A script's parameters, which Windmill reads from lines such as `name="$1"` and `name="${2:-default}"`.

use std::collections::BTreeMap;

use stepbox_policy::{ErrorKind, StepError};

use crate::signature::{Parameter, Type};
use crate::{Bundle, Signature};

/// Windmill passes no more.
const MAX_PARAMETERS: usize = 19;

struct Declaration<'a> {
    name: &'a str,
    position: usize,
    default: Option<&'a str>,
}

pub(crate) fn signature(bundle: &Bundle) -> Result<Signature, StepError> {
    if let Some(name) = bundle.entrypoint.as_deref().filter(|name| *name != "main") {
        let message = format!("{} is a Bash script, which runs from the top and has no `{name}`", bundle.entry);
        return Err(StepError::new(ErrorKind::Unsupported, message));
    }
    let source = bundle.text(&bundle.entry)?;
    // The last line for a position counts, and the first gap ends the list.
    let declared: BTreeMap<_, _> = source.lines().filter_map(declaration).map(|it| (it.position, it)).collect();
    let parameters = (1..=MAX_PARAMETERS).map_while(|position| declared.get(&position)).map(parameter).collect();
    Ok(Signature { parameters, ..Signature::default() })
}

fn parameter(declaration: &Declaration<'_>) -> Parameter {
    let text = Type::named("string");
    Parameter {
        name: declaration.name.to_owned(),
        has_default: declaration.default.is_some(),
        positional_only: false,
        conversion: None,
        ty: match declaration.default {
            Some(default) => text.with("default", default.into()),
            None => text,
        },
    }
}

fn declaration(line: &str) -> Option<Declaration<'_>> {
    let (name, value) = line.split_once("=\"$")?;
    if name.is_empty() || !name.chars().all(|character| character.is_alphanumeric() || character == '_') {
        return None;
    }
    let (is_braced, value) = value.strip_prefix('{').map_or((false, value), |inner| (true, inner));
    let (digits, rest) = value.split_at(value.find(|character: char| !character.is_ascii_digit())?);
    let ends_line = |rest: &str| {
        let rest = rest.trim_start_matches([' ', '\t']);
        rest.is_empty() || rest.starts_with('#')
    };
    let default = match rest.strip_prefix(":-").filter(|_| is_braced) {
        Some(rest) => Some(&rest[..rest.rmatch_indices("}\"").find(|(at, end)| ends_line(&rest[at + end.len()..]))?.0]),
        None if rest.strip_prefix(if is_braced { "}\"" } else { "\"" }).is_some_and(ends_line) => None,
        None => return None,
    };
    Some(Declaration { name, position: digits.parse().ok()?, default })
}
