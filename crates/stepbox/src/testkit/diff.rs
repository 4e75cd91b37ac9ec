//! Shows how two values differ.

use serde_json::Value;

/// The lines that differ between two values, with a few around them. Keys are sorted first.
pub(super) fn diff(old: &Value, new: &Value) -> String {
    let [old, new] = [old, new].map(|value| {
        let mut value = value.clone();
        value.sort_all_objects();
        // Text reads better as lines than as one escaped string.
        value
            .as_str()
            .filter(|text| text.contains('\n'))
            .map_or_else(|| format!("{value:#}\n"), |text| format!("{text}\n"))
    });
    let lines = similar::TextDiff::configure().timeout(std::time::Duration::from_secs(1)).diff_lines(&old, &new);
    let text = lines.unified_diff().to_string();
    let hunks = text.lines().skip(1).map(|line| if line.starts_with("@@") { " …" } else { line });
    hunks.collect::<Vec<_>>().join("\n")
}
