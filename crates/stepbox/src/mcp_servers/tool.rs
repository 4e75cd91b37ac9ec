//! Makes a host tool of each tool that a server has listed.

use std::collections::BTreeSet;
use std::sync::Arc;

use serde_json::{Map, Value, json};
use stepbox_policy::format_size;

use super::listing::{ListedTool, Listing};
use super::names::Names;
use super::output::{Output, error_text};
use super::server::Server;
use crate::{StepError, Tool, Tools};

const MAX_DESCRIPTION_BYTES: usize = 8 << 10;
const MAX_SCHEMA_BYTES: u64 = 128 << 10;
const JSON_TYPES: [&str; 7] = ["array", "boolean", "integer", "null", "number", "object", "string"];

pub(super) fn offer_all(listings: Vec<(Arc<Server>, Listing)>, warnings: &mut Vec<String>) -> Tools {
    let names = Names::new(
        listings.iter().flat_map(|(server, listing)| listing.tools.iter().map(|tool| (server.name(), &*tool.name))),
    );
    let mut tools = Tools::default();
    for (server, listing) in listings {
        let owner = format!("the MCP server `{}`", server.name());
        warnings.extend(listing.warnings.iter().map(|warning| format!("{owner} {warning}")));
        if listing.tools.is_empty() {
            warnings.push(format!("{owner} has no tools"));
        }
        for listed in listing.tools {
            let subject = format!("the tool `{}` of {owner}", listed.name);
            let mut warn = |warning: String| warnings.push(format!("{subject} {warning}"));
            let (name, renamed_because) = names.of(server.name(), &listed.name);
            if tools.contains(&name) {
                warn(format!("is left out: another tool has the name `{name}`"));
                continue;
            }
            if let Some(reason) = renamed_because {
                warn(format!("is called `{name}`, because {reason}"));
            }
            match offer(&server, &name, listed, &mut warn) {
                Ok(tool) => tools.insert(tool),
                Err(error) => warn(format!("is left out: {}", server.redact(&error.message))),
            }
        }
    }
    tools
}

fn offer(
    server: &Arc<Server>,
    name: &str,
    listed: ListedTool,
    warn: &mut impl FnMut(String),
) -> Result<Tool, StepError> {
    let ListedTool { name: remote_name, mut description, input_schema, mut output_schema } = listed;
    if description.len() > MAX_DESCRIPTION_BYTES {
        warn(format!("has its description cut at {}", format_size(MAX_DESCRIPTION_BYTES as u64)));
        description.truncate(description.floor_char_boundary(MAX_DESCRIPTION_BYTES));
    }
    if let Err(why) = check_size(&output_schema) {
        warn(format!("is shown without the type of its result: {why}"));
        output_schema = Value::Null;
    }
    let (output, result_schema) = Output::declared_by(output_schema);

    let remote = Arc::new(RemoteTool { server: Arc::clone(server), name: remote_name, output });
    let with_schema = |schema: Value| {
        let remote = Arc::clone(&remote);
        Tool::new(name, &description, schema, move |arguments| Arc::clone(&remote).call(arguments))
    };
    let exact = match input_schema {
        Value::Object(_) => check_size(&input_schema),
        _ => Err("it has no input schema".to_owned()),
    }
    .and_then(|()| with_schema(input_schema.clone()).map_err(|error| cause(&error.message).to_owned()));
    let tool = exact.or_else(|why| {
        warn(format!("has only the names and types of its arguments checked: {}", server.redact(&why)));
        let outline = Some(outline(&input_schema)).filter(|outline| check_size(outline).is_ok());
        with_schema(outline.unwrap_or_else(|| json!({"type": "object"})))
    })?;
    Ok(match result_schema {
        Some(schema) => tool.returning(schema),
        None => tool,
    })
}

fn check_size(schema: &Value) -> Result<(), String> {
    if schema.to_string().len() as u64 > MAX_SCHEMA_BYTES {
        return Err(format!("its schema is larger than {}", format_size(MAX_SCHEMA_BYTES)));
    }
    Ok(())
}

/// The first line of an error of [`Tool::new`], without its opening words that the tool cannot be added.
fn cause(message: &str) -> &str {
    let first_line = message.lines().next().unwrap_or_default();
    first_line.split_once(": ").map_or(first_line, |(_, cause)| cause)
}

/// What is surely valid in a schema that cannot be used whole, so that a model still sees a signature.
fn outline(schema: &Value) -> Value {
    let mut properties = Map::new();
    for (name, property) in schema["properties"].as_object().into_iter().flatten() {
        let mut kept = Map::new();
        if let Some(kind) = property["type"].as_str().filter(|kind| JSON_TYPES.contains(kind)) {
            kept.insert("type".to_owned(), json!(kind));
        }
        if let Some(description) = property["description"].as_str() {
            kept.insert("description".to_owned(), json!(description));
        }
        properties.insert(name.clone(), Value::Object(kept));
    }
    let required: BTreeSet<_> = schema["required"].as_array().into_iter().flatten().filter_map(Value::as_str).collect();
    json!({"type": "object", "properties": properties, "required": required})
}

struct RemoteTool {
    server: Arc<Server>,
    /// As the server spells it.
    name: String,
    output: Output,
}

impl RemoteTool {
    async fn call(self: Arc<Self>, arguments: Value) -> Result<Value, String> {
        let subject = || format!("the tool `{}` of the MCP server `{}`", self.name, self.server.name());
        let Value::Object(arguments) = arguments else {
            return Err(format!("{} takes its arguments by name", subject()));
        };
        let reply = self.server.call(&self.name, arguments).await?;
        if reply.is_error == Some(true) {
            return Err(match error_text(&reply) {
                Some(text) => self.server.redact(&text),
                None => format!("{} failed, and gave no reason", subject()),
            });
        }
        self.output.value_of(reply).map_err(|why| format!("{} ran, but {why}", subject()))
    }
}
