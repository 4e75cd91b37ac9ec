//! Any bytes as a package's native module: they are refused, or linked into a valid module that imports only the ABI.
#![no_main]

use std::sync::LazyLock;

use stepbox_linker::{Input, link};
use wasmparser::{Parser, Payload, Validator, WasmFeatures};

/// A small interpreter. `secret` is not reviewed, so its marker must never be reached from a package.
const INTERPRETER: &str = r#"(module (@dylink.0 (mem-info (memory 64 2)))
  (import "env" "memory" (memory 0))
  (global (export "PyExc_ValueError") i32 (i32.const 8))
  (func (export "malloc") (param i32) (result i32) (local.get 0))
  (func (export "PyErr_Clear"))
  (func (export "secret") (drop (i64.const 0x5ec2e75ec2e75ec2)))
  (func (export "uncaught_exception"))
  (func (export "refuel"))
  (func (export "enter") (param i32 i64 i32)))"#;
const MARKER: [u8; 9] = [0xc2, 0xbd, 0x9d, 0x97, 0xec, 0xeb, 0xb9, 0xe1, 0xde];

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| {
    static BUILT: LazyLock<Vec<u8>> = LazyLock::new(|| wat::parse_str(INTERPRETER).unwrap());
    let module = wat::parse_bytes(bytes).unwrap_or(bytes.into());
    let modules = [("a/one.so", &*module), ("a/two.so", &module), ("b/one.so", &module)];
    let linked = link(Input { interpreter: &[("interpreter", &BUILT)], support: &[], modules: &modules }).unwrap();

    let without_exceptions = WasmFeatures::WASM2.union(WasmFeatures::EXTENDED_CONST);
    Validator::new_with_features(without_exceptions).validate_all(&linked.code).map(drop).unwrap();
    for payload in Parser::new(0).parse_all(&linked.code) {
        if let Payload::ImportSection(imports) = payload.unwrap() {
            let names: Vec<_> = imports.into_imports().map(|import| import.unwrap().name).collect();
            assert_eq!(names, ["memory", "call", "reply", "wait", "next_slice", "compile"]);
        }
    }
    let has_marker = |code: &[u8]| code.windows(MARKER.len()).any(|window| window == MARKER);
    assert!(has_marker(&BUILT));
    assert!(has_marker(&module) || !has_marker(&linked.code));
    assert!(linked.data.len() <= 129 << 20);
});
