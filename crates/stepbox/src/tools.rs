//! Functions of the embedder that steps can call.

use std::collections::BTreeMap;
use std::fmt::Display;
use std::panic::AssertUnwindSafe;
use std::sync::Arc;

use futures::future::BoxFuture;
use futures::{FutureExt, TryFutureExt};
use serde_json::{Value, json};
use stepbox_policy::{hint, listed};

use crate::schema::Validator;
use crate::{ErrorKind, StepError, binary};

/// Async functions that steps call as `await tools.name(…)`. It is cheap to clone.
#[derive(Clone, Default)]
pub struct Tools(Option<Arc<BTreeMap<String, Arc<Tool>>>>);

type Handler = Box<dyn Fn(Value) -> BoxFuture<'static, Result<Value, String>> + Send + Sync>;

/// One of [`Tools`], for when [`Tools::add`] is not enough.
pub struct Tool {
    pub(crate) name: String,
    pub(crate) description: String,
    pub(crate) schema: Value,
    pub(crate) returns: Option<Value>,
    takes_tagged_bytes: bool,
    validator: Validator,
    handler: Handler,
}

impl Tool {
    /// A tool as [`Tools::add`] describes it.
    pub fn new<F, E>(
        name: &str,
        description: &str,
        schema: Value,
        handler: impl Fn(Value) -> F + Send + Sync + 'static,
    ) -> Result<Self, StepError>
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
        Ok(Self {
            name: name.to_owned(),
            description: description.to_owned(),
            validator: Validator::new(&schema).map_err(invalid)?,
            schema,
            returns: None,
            takes_tagged_bytes: false,
            handler: Box::new(move |args| handler(args).map_err(|error| error.to_string()).boxed()),
        })
    }

    /// The same tool, with the JSON Schema of its result. Models are shown it, and results are not checked against it.
    #[must_use]
    pub fn returning(self, schema: Value) -> Self {
        Self { returns: Some(schema), ..self }
    }

    /// The same tool, whose handler gets `{"$bytes": BASE64}` where a step passed bytes, and not only the base64 text.
    /// Its schema sees the text all the same. Any handler can return bytes in that form.
    #[must_use]
    pub fn with_tagged_bytes(self) -> Self {
        Self { takes_tagged_bytes: true, ..self }
    }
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
        Tool::new(name, description, schema, handler).map(|tool| self.insert(tool))
    }

    /// Registers `tool`, in the place of any other of its name.
    pub fn insert(&mut self, tool: Tool) {
        Arc::make_mut(self.0.get_or_insert_default()).insert(tool.name.clone(), Arc::new(tool));
    }

    /// Whether a tool has this name.
    pub fn contains(&self, name: &str) -> bool {
        self.find(name).is_some()
    }

    /// Adds all of `other`, or nothing if one of its names is taken.
    pub fn merge(&mut self, other: &Self) -> Result<(), StepError> {
        if let Some(Tool { name, .. }) = other.iter().find(|tool| self.contains(&tool.name)) {
            return Err(StepError::new(ErrorKind::BadArgs, format!("two tools are named `{name}`; rename one")));
        }
        let added = other.0.iter().flat_map(|tools| tools.iter()).map(|(name, tool)| (name.clone(), tool.clone()));
        Arc::make_mut(self.0.get_or_insert_default()).extend(added);
        Ok(())
    }

    /// Each tool as `{name, description, input_schema}`, for a model's prompt.
    pub fn describe(&self) -> Vec<Value> {
        self.iter()
            .map(|tool| json!({"name": tool.name, "description": tool.description, "input_schema": tool.schema}))
            .collect()
    }

    pub(crate) fn iter(&self) -> impl Iterator<Item = &Tool> {
        self.0.iter().flat_map(|tools| tools.values()).map(|tool| &**tool)
    }

    pub(crate) fn names(&self) -> Vec<&str> {
        self.iter().map(|tool| tool.name.as_str()).collect()
    }

    pub(crate) fn find(&self, name: &str) -> Option<&Tool> {
        self.0.as_ref()?.get(name).map(|tool| &**tool)
    }

    fn get(&self, name: &str) -> Result<&Tool, StepError> {
        self.find(name).ok_or_else(|| {
            let known = if self.names().is_empty() { "none".to_owned() } else { listed(self.names()) };
            failure("UnknownTool", format!("there is no tool `{name}`; there are {known}{}", hint(name, self.names())))
        })
    }

    pub(crate) fn require(&self, name: &str) -> Result<(), StepError> {
        self.get(name).map(drop)
    }

    pub(crate) async fn call(&self, name: &str, mut args: Value, has_bytes: bool) -> Result<Value, StepError> {
        let tool = self.get(name)?;
        let tagged = (has_bytes && tool.takes_tagged_bytes).then(|| args.clone());
        if has_bytes {
            binary::untag(&mut args);
        }
        let problems = tool.validator.problems(&args);
        let args = tagged.unwrap_or(args);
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
