//! A valid module, in the text format, is refused or linked into a valid module.
#![no_main]

#[path = "../../crates/guests/build/emit.rs"]
mod emit;
#[path = "../../crates/guests/build/library.rs"]
mod library;
#[path = "../../crates/guests/build/link.rs"]
mod link;
#[path = "../../crates/guests/build/resolved.rs"]
mod resolved;

use stepbox_guests::{self as layout, self as op};

use self::library::Library;

const ENTRY: &str = r#"(module (import "abi" "call" (func (param i32 i64 i64 i32 i32) (result i64)))
  (import "abi" "reply" (func (param i32))) (import "abi" "wait" (func (param i32) (result i32)))
  (func (export "enter") (param i32 i64)))"#;

libfuzzer_sys::fuzz_target!(|text: &str| {
    let Some(module) = wat::parse_str(text).ok().filter(|module| wasmparser::validate(module).is_ok()) else { return };
    let Ok(mut library) = Library::parse("input", &module) else { return };
    // Only what the table holds or `enter` calls is written out.
    library.table.extend(0..library.function_types.len() as u32);
    let entry = wat::parse_str(ENTRY).unwrap();
    if let Ok(linked) = link::link(&[Library::parse("entry", &entry).unwrap(), library]) {
        wasmparser::validate(&linked.code).map(drop).unwrap();
        assert!(linked.data.len().is_multiple_of(layout::PAGE_BYTES as usize));
    }
});
