//! Any bytes as a sandbox's request to compile a function: they are refused, or give a valid module.
#![no_main]

use stepbox_compiler::{Language, compile};

libfuzzer_sys::fuzz_target!(|request: &[u8]| {
    for language in [Language::JavaScript, Language::Python] {
        if let Ok(module) = compile(language, request) {
            wasmparser::validate(&module).map(drop).unwrap();
            // The cache knows a module by its request.
            assert!(compile(language, request).is_ok_and(|again| again == module));
        }
    }
});
