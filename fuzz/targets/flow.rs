//! Any JSON is read as a flow, and each problem says where it is.
#![no_main]

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| {
    let Ok(document) = serde_json::from_slice(bytes) else { return };
    let (flow, problems) = stepbox_flow::Definition::parse("f/a/b", &document);
    for problem in problems.iter().chain(&stepbox_flow::check(&flow)) {
        assert!(problem.pointer.is_empty() || problem.pointer.starts_with('/'), "{problem:?}");
    }
});
