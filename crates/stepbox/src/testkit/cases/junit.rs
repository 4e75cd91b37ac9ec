//! A test report as JUnit XML.

use std::fmt::Write;

use super::report::{CaseOutcome, CaseReport, TestReport};

/// XML has no way to write most control characters.
fn escaped(text: &str) -> String {
    let escape = |character: char| match character {
        '<' | '>' | '&' | '"' | '\n' | '\t' => format!("&#{};", u32::from(character)),
        '\0'..' ' | '\u{fffe}' | '\u{ffff}' => character.escape_default().to_string(),
        _ => character.to_string(),
    };
    text.chars().map(escape).collect()
}

fn totals(cases: &[CaseReport]) -> String {
    let count = |outcome| cases.iter().filter(|case| case.outcome == outcome).count();
    let (failures, errors) = (count(CaseOutcome::Failed), count(CaseOutcome::Invalid));
    let seconds = cases.iter().map(|case| case.duration_us).sum::<u64>() as f64 / 1e6;
    format!(r#"tests="{}" failures="{failures}" errors="{errors}" time="{seconds:.6}""#, cases.len())
}

impl TestReport {
    /// The report in the form that CI systems read, with one suite for each file.
    pub fn to_junit(&self) -> String {
        let mut xml = format!("<?xml version=\"1.0\" encoding=\"UTF-8\"?>\n<testsuites {}>\n", totals(&self.cases));
        for suite in self.cases.chunk_by(|left, right| left.file == right.file) {
            let file = escaped(&suite[0].file);
            let _ = writeln!(xml, r#"  <testsuite name="{file}" {}>"#, totals(suite));
            for case in suite {
                let (name, seconds) = (escaped(&case.name), case.duration_us as f64 / 1e6);
                let _ = write!(
                    xml,
                    r#"    <testcase name="{name}" classname="{file}" line="{}" time="{seconds:.6}">"#,
                    case.line
                );
                if let Some(first) = case.problems.first().and_then(|problem| problem.lines().next()) {
                    let details: Vec<_> = case.problems.iter().chain(&case.traceback).map(String::as_str).collect();
                    let tag = if case.outcome == CaseOutcome::Failed { "failure" } else { "error" };
                    let _ =
                        write!(xml, r#"<{tag} message="{}">{}</{tag}>"#, escaped(first), escaped(&details.join("\n")));
                }
                if let Some(record) = case.record.as_ref().filter(|record| !record.logs.is_empty()) {
                    let _ = write!(xml, "<system-out>{}</system-out>", escaped(&record.logs));
                }
                xml.push_str("</testcase>\n");
            }
            xml.push_str("  </testsuite>\n");
        }
        xml + "</testsuites>\n"
    }
}
