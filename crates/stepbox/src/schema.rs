//! Checks values against JSON Schemas.

use boon::{Compiler, SchemaIndex, Schemas, SchemeUrlLoader, ValidationError};
use serde_json::Value;

const MAX_PROBLEMS: usize = 20;

pub(crate) struct Validator {
    schemas: Schemas,
    root: SchemaIndex,
}

impl Validator {
    pub(crate) fn new(schema: &Value) -> Result<Self, String> {
        const LOCATION: &str = "stepbox://schema";
        let (mut compiler, mut schemas) = (Compiler::new(), Schemas::new());
        // The default loader would let a `$ref` read the host's files.
        compiler.use_loader(Box::new(SchemeUrlLoader::new()));
        let invalid = |error| format!("its schema is not valid: {error:#}");
        compiler.add_resource(LOCATION, schema.clone()).map_err(invalid)?;
        Ok(Self { root: compiler.compile(LOCATION, &mut schemas).map_err(invalid)?, schemas })
    }

    /// What is wrong with `value`, each with its path.
    pub(crate) fn problems(&self, value: &Value) -> Vec<String> {
        self.problems_except(value, |_| false)
    }

    /// The same, leaving out the parts of `value` that `is_excused`.
    pub(crate) fn problems_except(&self, value: &Value, is_excused: fn(&Value) -> bool) -> Vec<String> {
        let mut problems = Vec::new();
        if let Err(error) = self.schemas.validate(value, self.root) {
            collect(&error, &|pointer| value.pointer(pointer).is_some_and(is_excused), &mut problems);
        }
        problems
    }
}

/// A warning for each of `names` that is no parameter in `schema`.
pub(crate) fn strays<'a>(schema: &Value, names: impl Iterator<Item = &'a String>) -> Vec<crate::Warning> {
    let parameters = || schema["properties"].as_object().into_iter().flat_map(|all| all.keys()).map(String::as_str);
    let warn = |name: &String| {
        let advice = stepbox_flow::nearest(name, parameters())
            .map(|nearest| format!("; did you mean `{nearest}`?"))
            .unwrap_or_default();
        crate::Warning::new(format!("there is no parameter `{name}`, so it is dropped{advice}"))
    };
    names
        .filter(|name| schema["additionalProperties"] != true && parameters().all(|known| known != *name))
        .map(warn)
        .collect()
}

fn collect(error: &ValidationError<'_, '_>, is_excused: &dyn Fn(&str) -> bool, problems: &mut Vec<String>) {
    if !error.causes.is_empty() {
        return error.causes.iter().for_each(|cause| collect(cause, is_excused, problems));
    }
    let pointer = error.instance_location.to_string();
    let path = pointer.trim_start_matches('/').replace('/', ".");
    if problems.len() < MAX_PROBLEMS && !is_excused(&pointer) {
        problems.push(if path.is_empty() { error.kind.to_string() } else { format!("{path}: {}", error.kind) });
    }
}
