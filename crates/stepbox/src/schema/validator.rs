//! Checks values against JSON Schemas.

use boon::{Compiler, SchemaIndex, Schemas, SchemeUrlLoader, ValidationError};
use serde_json::Value;

pub(super) const MAX_PROBLEMS: usize = 20;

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
        self.problems_at("", value, |_| false)
    }

    /// The same for the part of a larger value at the pointer `outer`, leaving out what `is_excused`.
    pub(super) fn problems_at(&self, outer: &str, value: &Value, is_excused: fn(&Value) -> bool) -> Vec<String> {
        let mut problems = Vec::new();
        if let Err(error) = self.schemas.validate(value, self.root) {
            collect(&error, outer, &|pointer| value.pointer(pointer).is_some_and(is_excused), &mut problems);
        }
        problems
    }
}

fn collect(
    error: &ValidationError<'_, '_>,
    outer: &str,
    is_excused: &dyn Fn(&str) -> bool,
    problems: &mut Vec<String>,
) {
    if problems.len() == MAX_PROBLEMS {
        return;
    }
    for cause in &error.causes {
        collect(cause, outer, is_excused, problems);
    }
    let pointer = error.instance_location.to_string();
    if error.causes.is_empty() && !is_excused(&pointer) {
        problems.push(problem_at(&format!("{outer}{pointer}"), &error.kind));
    }
}

pub(super) fn problem_at(pointer: &str, problem: &dyn std::fmt::Display) -> String {
    let path = pointer.trim_start_matches('/').replace('/', ".");
    if path.is_empty() { problem.to_string() } else { format!("{path}: {problem}") }
}
