//! An answer that must fit the agent's `output_schema`.

use serde_json::Value;
use stepbox_policy::json::parse_bounded;

use super::message::{Content, Message, Role};
use super::tools::ANSWER_TOOL;
use crate::schema::{Form, Validator};
use crate::{ErrorKind, StepError, ToolSpec};

/// What stands before a schema in the system prompt.
pub(super) const DEMAND: &str = "Give your final answer as JSON alone, with this schema:";

/// How the model is told of the schema.
pub(super) enum Told {
    /// The server holds the model's text to it.
    AsFormat,
    AsTool(ToolSpec),
    InPrompt,
}

pub(super) struct Answer<'a> {
    pub(super) schema: &'a Value,
    pub(super) told: Told,
    validator: Validator,
}

/// Windmill writes an object with no fields where no schema is wanted.
pub(super) fn is_wanted(schema: &Value) -> bool {
    let has_forms = ["$ref", "anyOf", "oneOf", "allOf", "enum"].iter().any(|key| !schema[*key].is_null());
    !Form::new(schema).is_open() || has_forms || schema["type"].as_str().is_some_and(|kind| kind != "object")
}

impl<'a> Answer<'a> {
    /// `may_use_format` if the provider takes a format and there are no tools, since many servers cannot do both.
    pub(super) fn new(schema: &'a Value, may_use_format: bool) -> Result<Self, StepError> {
        let spec = ToolSpec::new(ANSWER_TOOL, "Gives your final answer. Call it once, when you are done.", schema);
        let invalid = |why| StepError::new(ErrorKind::BadArgs, format!("the agent's `output_schema`: {why}"));
        let validator = Validator::new(schema).or_else(|_| Validator::new(&spec.input_schema)).map_err(invalid)?;
        let told = if !may_use_format && !Form::new(schema).is_open() {
            Told::AsTool(spec)
        } else if may_use_format && schema["type"] == "object" {
            Told::AsFormat
        } else {
            Told::InPrompt
        };
        Ok(Self { schema, told, validator })
    }

    pub(super) fn tool(&self) -> Option<&ToolSpec> {
        if let Told::AsTool(spec) = &self.told { Some(spec) } else { None }
    }

    /// Puts the schema into the system prompt, if the model learns of it in no other way.
    pub(super) fn announce(&self, messages: &mut Vec<Message>) {
        let Told::InPrompt = self.told else { return };
        let demand = format!("{DEMAND} {}", self.schema);
        // Some models' templates take only one system message.
        match messages.first_mut().filter(|first| first.role == Role::System).map(|first| &mut first.content) {
            Some(Content::Text(prompt)) if prompt.ends_with(&demand) => {}
            Some(Content::Text(prompt)) => prompt.push_str(&format!("\n\n{demand}")),
            _ => messages.insert(0, Message::new(Role::System, demand)),
        }
    }

    /// The output that `text` is, or what to tell the model.
    pub(super) fn read(&self, text: &str) -> Result<Value, String> {
        let bare = text.trim().trim_start_matches("```json").trim_matches('`');
        let how =
            self.tool().map_or_else(|| "Give only the JSON.".to_owned(), |_| format!("Call {ANSWER_TOOL} with it."));
        let value = parse_bounded(bare.as_bytes())
            .ok_or_else(|| format!("The answer must be JSON that fits its schema. {how}"))?;
        let problems = self.validator.problems(&value);
        if problems.is_empty() {
            Ok(value)
        } else {
            Err(format!("The answer does not fit its schema: {}. {how}", problems.join("; ")))
        }
    }
}
