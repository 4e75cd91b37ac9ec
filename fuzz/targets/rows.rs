//! Every row of a batch's input is an error or a JSON object, and the copy of its cells is JSON.
#![no_main]

use std::sync::Arc;

use serde_json::json;
use serde_json::value::RawValue;
use stepbox_rows::{DecimalMark, Input, ReadOptions};

fn options(decimal_mark: Option<DecimalMark>) -> ReadOptions {
    let schema = json!({"properties": {
        "a": {"type": "integer"},
        "b": {"type": "number"},
        "c": {"type": "string"},
        "d": {"type": "boolean"},
        "e": {"type": "array"},
        "f": {"type": "string", "format": "date"},
        "g": {"type": "string", "format": "date-time"},
    }});
    ReadOptions {
        schema,
        is_javascript: true,
        inferred: Vec::new(),
        is_form: false,
        shared: Vec::new(),
        map: Vec::new(),
        keep: Vec::new(),
        keeps_cells: true,
        is_resumed: false,
        sheet: None,
        encoding: None,
        decimal_mark,
        date_format: None,
        max_row: 1000,
        spelling: str::to_owned,
        notes: Arc::new(drop),
    }
}

fn is_json(text: &str) -> bool {
    serde_json::from_str::<&RawValue>(text).is_ok()
}

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| {
    let file = tempfile::NamedTempFile::new().unwrap();
    std::fs::write(&file, bytes).unwrap();
    let options = options(bytes.len().is_multiple_of(2).then_some(DecimalMark::Comma));
    for row in Input::open(file.path(), &options).into_iter().flatten() {
        assert!(row.args.as_deref().map_or(true, |args| is_json(args) && args.starts_with('{')), "{:?}", row.args);
        assert!(row.cells.as_deref().is_none_or(is_json), "{:?}", row.cells);
    }
});
