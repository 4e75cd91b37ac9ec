//! The arguments of `run_code`, as forgiving as models need.

use base64::Engine;
use base64::engine::{DecodePaddingMode, GeneralPurpose, GeneralPurposeConfig};
use serde_json::value::RawValue;
use serde_json::{Value, json};
use stepbox_policy::StrayKeys;
use stepbox_policy::json::{fields, unquoted};

use crate::json::{Json, from_text};
use crate::{ErrorKind, Files, Language, StepError};

const PARAMETERS: [&str; 5] = ["language", "code", "args", "session", "files"];
const MAX_NAME_BYTES: usize = 200;
const MAX_FILES: usize = 1000;
const BASE64: GeneralPurpose = GeneralPurpose::new(
    &base64::alphabet::STANDARD,
    GeneralPurposeConfig::new().with_decode_padding_mode(DecodePaddingMode::Indifferent),
);

pub(super) fn schema() -> Value {
    json!({"type": "object", "required": ["language", "code"], "properties": {
        "language": {"type": "string", "enum": ["python", "javascript", "typescript"]},
        "code": {"type": "string", "description": "The source."},
        "args": {"type": "object", "description": "Values by name, which the code gets as global variables."},
        "session": {"type": "string", "description": "Any name. Calls with the same name share variables and files."},
        "files": {"type": "object", "description": r#"Files for the working folder: {NAME: TEXT} or {NAME: {"base64": DATA}}."#},
    }})
}

pub(super) struct CodeCall {
    pub(super) language: Option<Language>,
    pub(super) code: String,
    pub(super) args: Json,
    pub(super) session: Option<String>,
    pub(super) files: Files,
    /// A warning about the keys that mean nothing here.
    pub(super) ignored: Option<String>,
}

fn refused(message: impl Into<String>) -> StepError {
    StepError::new(ErrorKind::BadArgs, message)
}

fn text(name: &str, json: &str) -> Result<String, StepError> {
    json.starts_with('"')
        .then(|| unquoted(json).into_owned())
        .ok_or_else(|| refused(format!("`{name}` must be a string")))
}

/// Models sometimes send it as JSON inside a string.
fn object(name: &str, json: &str) -> Result<Json, StepError> {
    let inner = if json.starts_with('"') { unquoted(json) } else { json.into() };
    let object = serde_json::from_str::<Json>(if inner.trim().is_empty() { "{}" } else { &inner }).ok();
    let wrong = || refused(format!("`{name}` has the wrong type: it must be an object"));
    object.filter(|object| object.get().starts_with('{')).ok_or_else(wrong)
}

fn content(name: &str, json: &str) -> Result<Vec<u8>, StepError> {
    if json.starts_with('"') {
        return Ok(unquoted(json).into_owned().into_bytes());
    }
    let name = &name[..name.floor_char_boundary(MAX_NAME_BYTES)];
    let encoded =
        json.starts_with('{').then(|| fields(json).find(|(key, _)| key == "base64" || key == "$bytes")).flatten();
    let Some((_, encoded)) = encoded.filter(|(_, encoded)| encoded.starts_with('"')) else {
        return Err(refused(format!(r#"the file `{name}` must be text, or {{"base64": DATA}}"#)));
    };
    let digits: String = unquoted(encoded).split_ascii_whitespace().collect();
    BASE64.decode(digits).map_err(|error| refused(format!("the file `{name}` is not valid base64: {error}")))
}

pub(super) fn session_in(arguments: &str) -> Option<String> {
    #[derive(serde::Deserialize)]
    struct Named {
        session: String,
    }
    serde_json::from_str::<Named>(arguments).ok().map(|named| named.session).filter(|name| !name.is_empty())
}

impl CodeCall {
    /// The model's files are added to `files`.
    pub(super) fn read(arguments: &str, files: &Files) -> Result<Self, StepError> {
        let malformed = |error| refused(format!("the arguments of run_code are not valid JSON: {error}"));
        let arguments = if arguments.trim().is_empty() { "{}" } else { arguments };
        let arguments = serde_json::from_str::<&RawValue>(arguments).map_err(malformed)?.get();
        if !arguments.starts_with('{') {
            return Err(refused("the arguments of run_code must be a JSON object"));
        }
        let (mut language, mut code, mut session) = (None, None, None);
        let (mut args, mut files, mut strays) = (from_text("{}".to_owned()), files.clone(), StrayKeys::of("run_code"));
        for (name, json) in fields(arguments).filter(|(_, json)| *json != "null") {
            match &*name {
                "language" => {
                    let known = text(&name, json)?.parse().ok().filter(|it: &Language| it.has_snippets());
                    language = Some(known.ok_or_else(|| refused("`language` is python, javascript or typescript"))?);
                }
                "code" => code = Some(text(&name, json)?),
                "args" => args = object(&name, json)?,
                "session" => session = Some(text(&name, json)?).filter(|name| !name.is_empty()),
                "files" => {
                    let given = object(&name, json)?;
                    if fields(given.get()).nth(MAX_FILES).is_some() {
                        return Err(refused(format!("`files` may hold at most {MAX_FILES} files")));
                    }
                    fields(given.get()).try_for_each(|(name, json)| files.add(&name, content(&name, json)?))?;
                }
                _ => strays.note(&name, json, PARAMETERS)?,
            }
        }
        if session.as_ref().is_some_and(|name| name.len() > MAX_NAME_BYTES) {
            return Err(refused(format!("the name of a session may have at most {MAX_NAME_BYTES} bytes")));
        }
        let ignored = strays.warning();
        Ok(Self {
            language,
            code: code.ok_or_else(|| refused("run_code needs `code`"))?,
            args,
            session,
            files,
            ignored,
        })
    }
}
