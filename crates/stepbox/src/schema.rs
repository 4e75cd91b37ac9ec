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
        let root =
            compiler.add_resource(LOCATION, schema.clone()).and_then(|()| compiler.compile(LOCATION, &mut schemas));
        Ok(Self { root: root.map_err(|error| format!("its schema is not valid: {error:#}"))?, schemas })
    }

    /// What is wrong with `value`, each with its path.
    pub(crate) fn problems(&self, value: &Value) -> Vec<String> {
        let mut problems = Vec::new();
        if let Err(error) = self.schemas.validate(value, self.root) {
            collect(&error, &mut problems);
        }
        problems
    }
}

fn collect(error: &ValidationError<'_, '_>, problems: &mut Vec<String>) {
    if !error.causes.is_empty() {
        return error.causes.iter().for_each(|cause| collect(cause, problems));
    }
    let path = error.instance_location.to_string().trim_start_matches('/').replace('/', ".");
    if problems.len() < MAX_PROBLEMS {
        problems.push(if path.is_empty() { error.kind.to_string() } else { format!("{path}: {}", error.kind) });
    }
}
