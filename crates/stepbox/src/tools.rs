//! Functions of the embedder that steps can call.

use std::collections::BTreeMap;
use std::fmt::Display;
use std::panic::AssertUnwindSafe;
use std::sync::Arc;

use futures::future::BoxFuture;
use futures::{FutureExt, TryFutureExt};
use serde_json::{Value, json};

use crate::schema::Validator;
use crate::{ErrorKind, StepError};

/// Async functions that steps call as `await tools.name(…)`. It is cheap to clone.
#[derive(Clone, Default)]
pub struct Tools(BTreeMap<Arc<str>, Arc<Tool>>);

type Handler = Box<dyn Fn(Value) -> BoxFuture<'static, Result<Value, String>> + Send + Sync>;

struct Tool {
    description: String,
    schema: Value,
    validator: Validator,
    handler: Handler,
}

impl Tools {
    /// Registers `handler` under `name`, which must be an identifier. Arguments that do not fit
    /// the JSON Schema `schema` never reach it. Its error becomes an exception that the step can
    /// catch. Its future is dropped if the step ends first.
    ///
    /// ```
    /// # use serde_json::json;
    /// let mut options = stepbox::RunOptions::default();
    /// let schema = json!({"type": "object", "properties": {"sku": {"type": "string"}}, "required": ["sku"]});
    /// options.tools.add("stock", "Counts the units in stock.", schema, async |args| {
    ///     if args["sku"] == "kettle" { Ok(json!(60)) } else { Err("no such product") }
    /// })?;
    /// # Ok::<(), stepbox::StepError>(())
    /// ```
    pub fn add<F, E>(
        &mut self,
        name: &str,
        description: &str,
        schema: Value,
        handler: impl Fn(Value) -> F + Send + Sync + 'static,
    ) -> Result<(), StepError>
    where
        F: Future<Output = Result<Value, E>> + Send + 'static,
        E: Display + 'static,
    {
        let invalid = |why: String| StepError::new(ErrorKind::BadArgs, format!("cannot add the tool `{name}`: {why}"));
        let is_identifier = name.starts_with(|first: char| first.is_ascii_alphabetic())
            && name.chars().all(|character| character.is_ascii_alphanumeric() || character == '_');
        if !is_identifier || name.len() > 64 {
            return Err(invalid("a name is a letter and up to 63 more letters, digits and underscores".to_owned()));
        }
        let validator = Validator::new(&schema).map_err(invalid)?;
        let handler: Handler = Box::new(move |args| handler(args).map_err(|error| error.to_string()).boxed());
        self.0.insert(name.into(), Arc::new(Tool { description: description.to_owned(), schema, validator, handler }));
        Ok(())
    }

    /// Each tool as `{name, description, input_schema}`, for a model's prompt.
    pub fn describe(&self) -> Vec<Value> {
        self.0
            .iter()
            .map(|(name, tool)| json!({"name": name, "description": tool.description, "input_schema": tool.schema}))
            .collect()
    }

    pub(crate) fn names(&self) -> Vec<&str> {
        self.0.keys().map(|name| &**name).collect()
    }

    fn get(&self, name: &str) -> Result<&Tool, StepError> {
        self.0.get(name).map(|tool| &**tool).ok_or_else(|| {
            let known = if self.0.is_empty() { "none".to_owned() } else { self.names().join(", ") };
            failure("UnknownTool", format!("there is no tool `{name}`; there are {known}"))
        })
    }

    pub(crate) fn require(&self, name: &str) -> Result<(), StepError> {
        self.get(name).map(drop)
    }

    pub(crate) async fn call(&self, name: &str, args: Value) -> Result<Value, StepError> {
        let tool = self.get(name)?;
        let problems = tool.validator.problems(&args);
        if !problems.is_empty() {
            return Err(failure(
                "ToolError",
                format!("wrong arguments for the tool `{name}`: {}", problems.join("; ")),
            ));
        }
        let outcome = AssertUnwindSafe(async { (tool.handler)(args).await }).catch_unwind().await;
        outcome
            .unwrap_or_else(|_| Err(format!("the tool `{name}` panicked")))
            .map_err(|message| failure("ToolError", message))
    }
}

fn failure(name: &str, message: String) -> StepError {
    StepError::new(ErrorKind::Exception, message).named(name)
}
