//! Every row of a batch's input is an error or a JSON object.
#![no_main]

extern crate stepbox_policy as stepbox;

#[path = "../../crates/cli/src/batch"]
#[expect(dead_code, reason = "the rest of the command is not here")]
mod batch {
    mod cell;
    mod input;
    mod json_rows;
    mod row;
    mod table;

    use futures::StreamExt;
    use serde_json::{Map, Value, json};

    pub(crate) async fn read(file: &std::path::Path, decimal_comma: bool) {
        let types = [("a", "integer"), ("b", "number"), ("c", "string"), ("d", "boolean"), ("e", "array")];
        let properties: Map<_, _> =
            types.map(|(name, kind)| (name.into(), json!({ "type": kind }))).into_iter().collect();
        let (flags, schema) =
            (input::InputFlags { encoding: None, decimal_comma }, json!({ "properties": properties }));
        let Ok(input) = input::Input::open(file, &flags, &schema, &[], 1000) else { return };
        for (_, row) in input.into_stream(0, None).collect::<Vec<_>>().await {
            let is_object = |args: &str| {
                serde_json::from_str::<&serde_json::value::RawValue>(args).is_ok() && args.starts_with('{')
            };
            assert!(row.args.as_deref().map_or(true, is_object), "{:?}", row.args.map(Value::from));
        }
    }
}

#[path = "../../crates/cli/src/typed.rs"]
mod typed;

mod output {
    pub(crate) fn diagnose(_label: &str, _message: &str) {}
}

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| {
    let file = tempfile::NamedTempFile::new().unwrap();
    std::fs::write(&file, bytes).unwrap();
    let runtime = tokio::runtime::Builder::new_current_thread().build().unwrap();
    runtime.block_on(batch::read(file.path(), bytes.len().is_multiple_of(2)));
});
