//! Turns TypeScript into JavaScript.

use std::path::Path;

use oxc_allocator::Allocator;
use oxc_codegen::{Codegen, CodegenOptions};
use oxc_semantic::SemanticBuilder;
use oxc_transformer::{TransformOptions, Transformer};
use stepbox_policy::StepError;

use super::trial::trial;
use super::{first_error, parse_leniently, source_type};
use crate::Bundle;
use crate::source_map::{Mapping, Position};
use crate::stack::with_stack;

/// The file `path` as JavaScript and, if that differs from its source, where each token came from.
pub(super) fn to_javascript(bundle: &Bundle, path: &str) -> Result<(String, Option<Vec<Mapping>>), StepError> {
    let (source, source_type) = (bundle.text(path)?, source_type(bundle, path));
    if !source_type.is_typescript() {
        return Ok((source, None));
    }
    with_stack(path, &source, &trial(source_type), || {
        let allocator = Allocator::default();
        let mut program = parse_leniently(&allocator, path, &source, source_type)?;
        let checked = SemanticBuilder::new().with_check_syntax_error(true).with_enum_eval(true).build(&program);
        first_error(path, &source, checked.diagnostics.iter())?;
        let scoping = checked.semantic.into_scoping();
        let transformed = Transformer::new(&allocator, Path::new(path), &TransformOptions::default())
            .build_with_scoping(scoping, &mut program);
        first_error(path, &source, transformed.diagnostics.iter())?;

        // Without indentation, the output cannot grow with the square of the nesting.
        let options =
            CodegenOptions { source_map_path: Some(path.into()), indent_width: 0, ..CodegenOptions::default() };
        let generated = Codegen::new().with_options(options).build(&program);
        let mappings = generated.map.iter().flat_map(|map| map.get_tokens()).map(|token| Mapping {
            generated: Position { line: token.get_dst_line() + 1, column: token.get_dst_col() + 1 },
            original: Position { line: token.get_src_line() + 1, column: token.get_src_col() + 1 },
        });
        let mappings = mappings.collect();
        Ok((generated.code, Some(mappings)))
    })
}
