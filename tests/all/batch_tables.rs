//! Outputs that are tables.

use std::os::unix::fs::PermissionsExt;
use std::path::Path;

use calamine::{Data, Reader};
use serde_json::json;
use stepbox::{BatchFiles, BatchRequest, Language, RunOptions, Service, Step, Target};

use crate::batch::{DOUBLE, Gate, Running, numbers, piped, read, summary, until};
use crate::support::{EXECUTOR, Output, folder, stepbox};

const ECHO: (&str, &str) = ("echo.py", "def main(value):\n    return value\n");

fn sheet(path: &Path) -> Vec<Vec<Data>> {
    let mut workbook: calamine::Xlsx<_> = calamine::open_workbook(path).unwrap();
    assert!(workbook.worksheet_formula("Results").unwrap().is_empty());
    workbook.worksheet_range("Results").unwrap().rows().map(<[Data]>::to_vec).collect()
}

/// Every cell as text, with the header first.
pub(crate) fn table(path: &Path) -> Vec<Vec<String>> {
    let delimiter = match path.extension().unwrap().to_str() {
        Some("xlsx") => return sheet(path).iter().map(|row| row.iter().map(Data::to_string).collect()).collect(),
        Some("tsv") => b'\t',
        _ => b',',
    };
    let reader = csv::ReaderBuilder::new().delimiter(delimiter).has_headers(false).from_path(path).unwrap();
    reader.into_records().map(|row| row.unwrap().iter().map(str::to_owned).collect()).collect()
}

#[test]
fn a_table_has_the_input_the_fields_of_the_result_and_the_status() {
    let source = "export function main(n: number) { if (!n) throw new Error('no, \"0\"\\nat all'); \
        return n == 1 ? { n: 10, status: [1] } : n == 2 ? 'plain' : { late: true }; }";
    let root = folder(&[("shape.ts", source), ("rows.csv", "n,status\n0,a\n1,b\n2,c\n3,d,extra\n4,e\n")]);
    for name in ["out.csv", "out.tsv", "out.xlsx"] {
        stepbox(&root, &["batch", "shape.ts", "rows.csv", "-o", name]).complains(1, "3 ok, 2 failed");
        let mut found = table(&root.path().join(name));
        assert!(found[4].pop().unwrap().starts_with("BadRow: line 5: the row has 3 cells"), "{name}");
        let expected = json!([
            ["n", "input.status", "", "result.n", "result.status", "late", "result", "status", "error"],
            ["0", "a", "", "", "", "", "", "failed", "Error: no, \"0\"\nat all"],
            ["1", "b", "", "10", "[1]", "", "", "ok", ""],
            ["2", "c", "", "", "", "", "plain", "ok", ""],
            ["3", "d", "extra", "", "", "", "", "failed"],
            ["4", "e", "", "", "", "true", "", "ok", ""],
        ]);
        assert_eq!(json!(found), expected, "{name}");
    }
    stepbox(&root, &["batch", "shape.ts", "rows.csv", "-o", "out.parquet"]).complains(2, "cannot write .parquet");
}

#[test]
fn late_keys_and_fields_get_their_columns_and_endless_ones_share_one() {
    let source = "export const main = (n, late) => n < 2990 ? { ['f' + (n % 1001)]: n } : { late };";
    let root = folder(&[("late.js", source)]);
    assert_eq!(piped(&root, &["late.js", "-o", "out.csv"], numbers(2990) + r#"{"n": 2990, "late": "x"}"#).code, 0);
    let found = table(&root.path().join("out.csv"));
    assert_eq!((found.len(), &found[0][..3]), (2992, &["n", "late", "f0"].map(str::to_owned)[..]));
    assert_eq!(found[0][1001..], ["f999", "result", "status", "error"]);
    assert_eq!([&found[1000][1001], &found[1001][1002]], ["999", r#"{"f1000":1000}"#]);
    assert_eq!([&found[2991][1], &found[2991][1002]], ["x", r#"{"late":"x"}"#]);
}

#[test]
fn text_stays_text_in_a_spreadsheet() {
    let root = folder(&[ECHO]);
    let values = json!(["=1+1", "@SUM(A1)", "-2+cmd|x", "007", "+49 30 1234", 1_234_567_890_123_456_789_u64, -2.5]);
    let rows: String =
        values.as_array().unwrap().iter().map(|value| json!({ "value": value }).to_string() + "\n").collect();

    piped(&root, &["echo.py", "-o", "out.csv"], &rows).complains(0, "has a ' before it");
    let found: Vec<_> = table(&root.path().join("out.csv")).into_iter().skip(1).map(|row| row[1].clone()).collect();
    assert_eq!(found, ["'=1+1", "'@SUM(A1)", "'-2+cmd|x", "007", "+49 30 1234", "1234567890123456789", "-2.5"]);

    assert_eq!(piped(&root, &["echo.py", "-o", "out.xlsx"], &rows).code, 0);
    let found = sheet(&root.path().join("out.xlsx"));
    let texts = ["=1+1", "@SUM(A1)", "-2+cmd|x", "007", "+49 30 1234", "1234567890123456789"];
    let expected = texts.map(|text| Data::String(text.into())).into_iter().chain([Data::Float(-2.5)]);
    for (row, expected) in found[1..].iter().zip(expected) {
        assert_eq!(row[..2], [expected.clone(), expected]);
    }
}

#[test]
fn the_limits_of_a_sheet_are_told() {
    let root = folder(&[ECHO, ("many.csv", &format!("value\n{}", "1\n".repeat(1 << 20)))]);
    stepbox(&root, &["batch", "echo.py", "many.csv", "-o", "out.xlsx"]).complains(2, "a sheet holds 1048575 rows");
    assert!(!root.path().join("out.xlsx").exists());

    let long = json!({ "value": "\u{e9}".repeat(40_000) }).to_string();
    piped(&root, &["echo.py", "-o", "out.xlsx"], long).complains(0, "row 2 of the sheet has text of more than 32767");
    assert!(table(&root.path().join("out.xlsx"))[1][1].ends_with("[cut: too long for a cell]"));
}

#[test]
fn a_table_resumes_with_each_row_once() {
    for (name, signal) in [("out.csv", "KILL"), ("out.tsv", "INT"), ("out.xlsx", "KILL"), ("out.xlsx", "INT")] {
        let gate = Gate::new();
        let root = folder(&[DOUBLE, ("rows.jsonl", &gate.rows(400, |n| n == 200))]);
        let args = ["batch", "double.js", "rows.jsonl", "-o", name, "--json", "--allow-private", &gate.authority];
        let resume = [&args[..], &["--resume"]].concat();

        let first = Running::start(Output::command(&root).args(args));
        let _held = gate.call();
        until(|| read(root.path().join(format!(".{name}.stepbox-rows"))).contains('\n').then_some(()));
        first.signal(signal);
        first.finish();
        stepbox(&root, &args).complains(2, "it exists");

        let second = Running::start(Output::command(&root).args(resume)).finish_while(|| gate.answer_any());
        assert!(second.code == 0 && summary(&second)["resumed"].as_u64() > Some(0), "{second:#?}");
        let found: Vec<_> = table(&root.path().join(name)).into_iter().skip(1).map(|row| row[2].clone()).collect();
        assert_eq!(found, (0..400).map(|n| (2 * n).to_string()).collect::<Vec<_>>(), "{name} after {signal}");
    }
}

#[test]
fn a_resume_keeps_what_was_edited_and_needs_the_hidden_rows() {
    let root = folder(&[DOUBLE, ("rows.jsonl", &numbers(3))]);
    let run =
        |flags: &[&str]| stepbox(&root, &[&["batch", "double.js", "rows.jsonl", "-o", "out.csv"], flags].concat());
    let [out, rows] = ["out.csv", ".out.csv.stepbox-rows"].map(|name| root.path().join(name));
    assert_eq!(run(&["--limit", "1"]).code, 0);
    std::fs::write(&out, "my notes\n").unwrap();
    run(&["--resume"]).complains(0, "it is kept as out.edited-1.csv");
    assert_eq!(read(root.path().join("out.edited-1.csv")), "my notes\n");
    assert_eq!(read(&out), "\u{feff}n,result,status,error\n0,0,ok,\n1,2,ok,\n2,4,ok,\n");

    std::fs::remove_file(&rows).unwrap();
    run(&["--resume"]).complains(2, "which has its rows, is missing");
    std::fs::set_permissions(&out, std::fs::Permissions::from_mode(0o600)).unwrap();
    assert_eq!(run(&["--force"]).code, 0);
    assert_eq!([out, rows].map(|path| path.metadata().unwrap().permissions().mode() & 0o777), [0o600; 2]);
}

#[tokio::test]
async fn the_library_runs_a_batch_from_file_to_file() {
    let root = folder(&[("rows.csv", "Anzahl,Notiz\n1,a\nviele,b\n")]);
    let step = Step::new(Language::TypeScript, "export const main = (n: number, by: string) => ({ text: n + by })");
    let mut request = BatchRequest::new(Target::Step(step));
    request.args = serde_json::from_str(r#"{"by": "$var:f/a/key"}"#).ok();
    let mut files = BatchFiles::new(root.path().join("rows.csv"));
    files.map = vec![("Anzahl".into(), "n".into())];
    files.output = Some(root.path().join("out.xlsx"));

    let options = RunOptions::default();
    let service = Service::new(&EXECUTOR, &options);
    let found = service.batch_file(&request, &files).await.unwrap();
    assert_eq!((found.ok, found.failed), (1, 1));
    assert_eq!(found.notes, ["no parameter takes these columns: Notiz"]);
    assert_eq!(table(&root.path().join("out.xlsx"))[1], ["1", "a", "1$var:f/a/key", "ok", ""]);
    assert_eq!(service.batch_file(&request, &files).await.unwrap_err().name, "BatchError");
}

#[test]
fn what_a_table_copies_is_not_changed_on_the_way() {
    let root = folder(&[("half.py", "def main(x: float):\n    return x / 2\n")]);
    let rows = b"x,status\n99999999999999.99,Ulm\n0.5,M\xfcnchen\n";
    assert_eq!(piped(&root, &["half.py", "-o", "out.xlsx", "--keep", "status"], rows).code, 1);
    let found = sheet(&root.path().join("out.xlsx"));
    assert_eq!(found[1][0], Data::String("99999999999999.99".into()));
    assert!(found[2][4].to_string().contains("the column `status` is not valid UTF-8"), "{found:?}");
}

#[test]
fn what_a_killed_batch_left_of_a_table_may_be_edited_or_removed() {
    for is_edited in [true, false] {
        let gate = Gate::new();
        let root = folder(&[DOUBLE, ("rows.jsonl", &gate.rows(2, |n| n == 1))]);
        let args =
            ["batch", "double.js", "rows.jsonl", "-o", "out.csv", "--resume", "--allow-private", &gate.authority];
        let (out, killed) = (root.path().join("out.csv"), Running::start(Output::command(&root).args(args)));
        let _held = gate.call();
        until(|| read(&out).contains("ok").then_some(()));
        drop(killed);
        std::fs::remove_file(&out).unwrap();
        if is_edited {
            std::fs::write(&out, "my notes").unwrap();
            let later = std::time::SystemTime::now() + std::time::Duration::from_secs(60);
            std::fs::File::open(&out).unwrap().set_modified(later).unwrap();
        }
        let resumed = Running::start(Output::command(&root).args(args)).finish_while(|| gate.answer_any());
        resumed.complains(0, "2 rows, 1 of them from before");
        assert_eq!(table(&out).len(), 3);
        assert_eq!(read(root.path().join("out.edited-1.csv")), if is_edited { "my notes" } else { "" });
    }
}
