//! Steps that disguise what they are given, since masking would hide a secret that came back as it is.

use std::path::Path;

use serde_json::{Value, json};

/// A JavaScript step whose `main(x)` has this body. It can call `wmill`, and `disguise`, which changes only text.
pub(crate) fn client_script(body: &str) -> String {
    format!(
        "import * as wmill from 'windmill-client';\n\
         function disguise(text) {{\n\
           if (typeof text !== 'string') return text;\n\
           const codes = [...text].map((character) => character.charCodeAt(0));\n\
           const hex = codes.map((code) => code.toString(16)).join('');\n\
           return {{ reversed: [...text].reverse().join(''), hex, codes }};\n\
         }}\n\
         export async function main(x) {{\n{body}\n}}\n"
    )
}

/// What `disguise` gives for `text`.
pub(crate) fn disguised(text: &str) -> Value {
    let codes: Vec<u32> = text.chars().map(u32::from).collect();
    let hex: Vec<_> = codes.iter().map(|code| format!("{code:x}")).collect();
    json!({"reversed": text.chars().rev().collect::<String>(), "hex": hex.concat(), "codes": codes})
}

/// The text for which `disguise` gave `value`.
#[track_caller]
pub(crate) fn undisguised(value: &Value) -> String {
    value["reversed"].as_str().unwrap_or_else(|| panic!("{value} is not disguised text")).chars().rev().collect()
}

/// Whether `text` holds `secret`, plain or in one of the disguises.
pub(crate) fn shows(text: &str, secret: &str) -> bool {
    let squeezed: String = text.split_whitespace().collect();
    let disguises = disguised(secret);
    let mut forms = disguises.as_object().unwrap().values().map(Value::to_string);
    text.contains(secret) || forms.any(|form| squeezed.contains(form.trim_matches(['"', '[', ']'])))
}

/// Whether any file under `folder` holds `text` as it is.
pub(crate) fn lies_in_clear(folder: &Path, text: &str) -> bool {
    std::fs::read_dir(folder).unwrap().map(|entry| entry.unwrap().path()).any(|path| {
        if path.is_dir() {
            lies_in_clear(&path, text)
        } else {
            String::from_utf8_lossy(&std::fs::read(path).unwrap()).contains(text)
        }
    })
}

/// The `value` of a module that runs the script at `path`, with what the expression gives as `x`.
pub(crate) fn script_module(path: &str, expression: &str) -> String {
    format!("{{type: script, path: {path:?}, input_transforms: {{x: {{type: javascript, expr: {expression:?}}}}}}}")
}
