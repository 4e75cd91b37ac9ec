//! Secrets are stored as references: `⟦MARKER:FORM:PATH⟧`.
//!
//! The marker is random and no step ever sees it, so no step can write a reference.

use serde::Serialize;
use serde_json::value::RawValue;

use super::StoreError;
use crate::json::{Json, replace_strings, to_json};
use crate::locked;
use crate::secrets::{MASK, forms_of};
use crate::session::Session;

/// What a replay has in place of a secret that cannot be found any more.
const STAND_IN: &str = "a-secret-that-is-not-available";

pub(super) fn random_hex(bytes: usize) -> Result<String, StoreError> {
    let mut random = vec![0; bytes];
    getrandom::fill(&mut random).map_err(|cause| StoreError::Fault(format!("no randomness: {cause}")))?;
    Ok(random.iter().map(|byte| format!("{byte:02x}")).collect())
}

pub(super) fn conceal(session: &Session, marker: &str, value: &impl Serialize) -> Json {
    let json = to_json(value);
    locked(&session.secrets).conceal(json, |path, form| format!("⟦{marker}:{form}:{}⟧", path.replace('⟧', "")))
}

fn rewrite(
    json: String,
    marker: &str,
    secret: impl Fn(&str, usize) -> Result<String, StoreError>,
) -> Result<String, StoreError> {
    let opening = format!("⟦{marker}:");
    let Some(parsed) = json.contains(&opening).then(|| serde_json::from_str::<&RawValue>(&json).ok()).flatten() else {
        return Ok(json);
    };
    let rewritten = replace_strings(parsed, |text, _| {
        let Some((start, rest)) = text.split_once(&opening) else { return Ok(None) };
        let mut whole = start.to_owned();
        for part in rest.split(&opening) {
            let (reference, after) = part.split_once('⟧').unwrap_or((part, ""));
            let (form, path) = reference.split_once(':').unwrap_or_default();
            whole.extend([&secret(path, form.parse().unwrap_or(0))?, after]);
        }
        Ok(Some(to_json(&whole)))
    });
    rewritten.map(|json| json.get().to_owned())
}

/// With `forgiving`, a secret that is gone gets a stand-in.
pub(super) fn reveal(session: &Session, marker: &str, json: String, forgiving: bool) -> Result<String, StoreError> {
    rewrite(json, marker, |path, form| {
        let value = match session.find_variable(path) {
            Ok(Some(variable)) => variable.value,
            _ if forgiving => STAND_IN.to_owned(),
            _ => {
                return Err(StoreError::Refused(format!(
                    "the run used the secret {path}, which cannot be found now; supply it as when the run began"
                )));
            }
        };
        locked(&session.secrets).add(path, &value);
        Ok(forms_of(&value).into_iter().nth(form).unwrap_or(value))
    })
}

pub(super) fn masked(marker: &str, json: String) -> Result<String, StoreError> {
    rewrite(json, marker, |_, _| Ok(MASK.to_owned()))
}
