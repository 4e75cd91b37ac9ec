//! Tries JavaScript and TypeScript in a helper process.

use std::path::Path;

use oxc_allocator::Allocator;
use oxc_codegen::{Codegen, CodegenOptions};
use oxc_parser::Parser;
use oxc_semantic::SemanticBuilder;
use oxc_span::SourceType;
use oxc_transformer::{TransformOptions, Transformer};

use crate::stack::Trial;

stepbox_helper::job!(EVERY_PASS, every_pass);

/// `await` and `<` read differently in each, and so can nest differently.
fn dialects() -> [SourceType; 4] {
    let typescript = SourceType::ts().with_module(true);
    [SourceType::mjs(), typescript, SourceType::unambiguous(), SourceType::mjs().with_script(true)]
}

pub(super) fn trial(source_type: SourceType) -> Trial {
    let dialect = dialects().iter().position(|known| *known == source_type).unwrap_or(0) as u8;
    Trial { job: &EVERY_PASS, dialect, backtracks: source_type.is_typescript() }
}

fn every_pass(input: &[u8]) -> Vec<u8> {
    let Some((dialect, source)) = input.split_first() else { return Vec::new() };
    let (allocator, source) = (Allocator::default(), String::from_utf8_lossy(source));
    let source_type = dialects()[usize::from(*dialect)];
    let mut parsed = Parser::new(&allocator, &source, source_type).parse();
    let checked = SemanticBuilder::new().with_check_syntax_error(true).with_enum_eval(true).build(&parsed.program);
    if source_type.is_typescript() && parsed.diagnostics.is_empty() && checked.diagnostics.is_empty() {
        let scoping = checked.semantic.into_scoping();
        Transformer::new(&allocator, Path::new("trial.ts"), &TransformOptions::default())
            .build_with_scoping(scoping, &mut parsed.program);
        let options = CodegenOptions { indent_width: 0, ..CodegenOptions::default() };
        std::hint::black_box(Codegen::new().with_options(options).build(&parsed.program));
    }
    Vec::new()
}
