//! What a batch reads: workbooks, Parquet, and the numbers, dates and quotes that people really save.

use std::path::Path;
use std::sync::Arc;

use parquet::data_type::{ByteArray, ByteArrayType, DataType, Int32Type, Int64Type};
use parquet::file::writer::{SerializedFileWriter, SerializedRowGroupWriter};
use rust_xlsxwriter::{ExcelDateTime, Format, Formula, Workbook};
use serde_json::json;

use crate::batch::{fails, lines, piped, read, results};
use crate::support::{folder, stepbox};

const WHEN: (&str, &str) = ("when.ts", "export const main = (at: Date) => at.toISOString();");
const PRICE: (&str, &str) = ("price.ts", "export const main = (id: string, price: number) => price;");
const PERSON: (&str, &str) = ("person.ts", "export const main = (name?: string, city?: string) => [name, city];");
const ANYTHING: (&str, &str) = ("anything.py", "def main(**row):\n    return row\n");

#[test]
fn a_date_is_read_once_its_form_is_settled() {
    let root =
        folder(&[WHEN, ("day.py", "from datetime import date\ndef main(at: date):\n    return at.isoformat()\n")]);
    let found = lines(&piped(&root, &["when.ts"], "at\n04/03/2025\n45720\n2025-02-30\n2025-03-04 10:00+01\n"), 1);
    fails(&found[0], "bad_args", "line 2: the column `at`: `04/03/2025` may have the day or the month first");
    fails(&found[1], "bad_args", "set --date-format to excel");
    fails(&found[2], "bad_args", "has no day 30");
    assert_eq!(found[3]["result"], "2025-03-04T09:00:00.000Z");

    for (format, cell) in [("dmy", "04/03/2025"), ("mdy", "3/4/2025"), ("excel", "45720"), ("%y|%m|%d", "25|03|04")] {
        let output = piped(&root, &["when.ts", "--date-format", format], format!("at,other\n{cell},\n"));
        assert_eq!(results(&output, 0), json!(["2025-03-04T00:00:00.000Z"]), "{format}");
    }
    let found = lines(&piped(&root, &["day.py"], "at\n2025-03-04 00:00:00\n2025-03-04 10:00:00\n"), 1);
    assert_eq!(found[0]["result"], "2025-03-04");
    fails(&found[1], "bad_args", "has a time of day");
}

#[test]
fn a_cell_at_the_end_of_a_file_settles_those_at_its_start() {
    let padding = "x".repeat(1000);
    let rows = format!("at,price,note\n{}31/03/2025,\"9,50\",\n", format!("04/03/2025,1.200,{padding}\n").repeat(400));
    let source = "export const main = (at: Date, price: number) => [at.getUTCMonth() + 1, price];";
    let root = folder(&[("both.ts", source), ("rows.csv", &rows)]);
    assert_eq!(results(&stepbox(&root, &["batch", "both.ts", "rows.csv", "--limit", "1"]), 0), json!([[3, 1200]]));
}

#[test]
fn a_number_is_never_rounded_or_guessed() {
    let root = folder(&[PRICE]);
    let rows = "id;price\na;1234567890123456789\nb;1.200\nc;950\n";
    let found = lines(&piped(&root, &["price.ts"], rows), 1);
    fails(&found[0], "bad_args", "line 2: the column `price`: `1234567890123456789` has too many digits");
    fails(&found[1], "bad_args", "line 3: the column `price`: the point in `1.200` may group thousands");
    assert_eq!(results(&piped(&root, &["price.ts", "--decimal-point"], rows), 1), json!([null, 1.2, 950]));
    let output = piped(&root, &["price.ts", "--decimal-comma"], "id;price\na;1.275,35\nb;1.200\n");
    assert_eq!(results(&output, 0), json!([1275.35, 1200]));
}

#[test]
fn a_stray_quote_merges_no_rows_in_silence() {
    let root = folder(&[PERSON]);
    let found = lines(&piped(&root, &["person.ts"], "name,city\nA,\"Ulm\nB,Rom\nC,Bern\nD,\"Wien\"\nE,Oslo\n"), 1);
    fails(&found[0], "bad_args", "line 2: a quote is not closed, so the lines up to 5 lie in this row");
    assert_eq!(found[1]["result"], json!(["E", "Oslo"]));

    let found = lines(&piped(&root, &["person.ts"], "name,city\n\"Al\" Smith,Ulm\nA,\"Ulm\nB,\"\""), 1);
    fails(&found[0], "bad_args", "line 2: text follows the quote");
    fails(&found[1], "bad_args", "line 3: a quote is not closed");
    piped(&root, &["person.ts"], "name,city\nA,\"Ulm\n\nB,Rom\"\n").complains(0, "lines 2 to 4 are one row");
}

#[test]
fn a_row_of_data_does_not_become_the_header() {
    let (root, rows) = (folder(&[PERSON]), "Kunde,Ort\nAnna,Ulm\nCarl,City\nDora,Rom\n");
    piped(&root, &["person.ts"], rows).complains(2, "a table that begins in line 1 with Kunde, Ort");
    let output = piped(&root, &["person.ts", "--map", "Kunde=name", "--map", "ort=city"], rows);
    assert_eq!(results(&output, 0), json!([["Anna", "Ulm"], ["Carl", "City"], ["Dora", "Rom"]]));
    for rows in ["Kunde,Ort\nAnna,Ulm\nBea,\nCarl,City\n", "Kunde,Ort\nAnna,Ulm\n\nCarl,City\n", "Ort\nUlm\nCity\n"] {
        piped(&root, &["person.ts"], rows).complains(2, "this may be the header");
    }
    piped(&root, &["person.ts"], "Report\nname,city\nA,B\n").complains(0, "what stands above it is skipped");
}

#[test]
fn a_doubt_about_the_header_stops_no_batch_that_was_begun() {
    let (rows, side_file) = ("Report,July\ncity,note\nUlm,\nRom,\n", ".out.jsonl.stepbox");
    let root = folder(&[PERSON, ("rows.csv", "city\nUlm\n")]);
    let resume = || stepbox(&root, &["batch", "person.ts", "rows.csv", "-o", "out.jsonl", "--resume"]);
    assert_eq!(resume().code, 0);
    // As the first release, which had no such doubt, would have left it after one row.
    let mut origin: serde_json::Value = serde_json::from_str(&read(root.path().join(side_file))).unwrap();
    origin["input"] = blake3::hash(rows.as_bytes()).to_string().into();
    std::fs::write(root.path().join(side_file), origin.to_string()).unwrap();
    std::fs::write(root.path().join("rows.csv"), rows).unwrap();

    stepbox(&root, &["batch", "person.ts", "rows.csv"]).complains(2, "this may be the header");
    resume().complains(0, "2 rows, 1 of them from before");
}

#[test]
fn columns_are_mapped_and_found_in_any_form_of_unicode() {
    let root = folder(&[PERSON, ("size.py", "def main(gr\u{f6}sse: int):\n    return gr\u{f6}sse\n")]);
    assert_eq!(results(&piped(&root, &["size.py"], "Gro\u{308}sse,x\n5,\n"), 0), json!([5]));

    let swapped = ["person.ts", "--map", "name=city", "--map", "city=name"];
    for rows in ["name,city\nUlm,Anna\n", r#"{"name": "Ulm", "city": "Anna"}"#] {
        assert_eq!(results(&piped(&root, &swapped, rows), 0), json!([["Anna", "Ulm"]]));
    }
    piped(&root, &["person.ts", "--map", "a=nme"], "a\n1\n").complains(2, "there is no parameter `nme`");
    piped(&root, &["person.ts", "--map", "b=name"], "a\n1\n").complains(2, "there is no column `b` to map");
}

#[test]
fn rows_of_json_are_checked_as_cells_are() {
    let root = folder(&[PRICE, WHEN]);
    let rows = [
        r#"{"id": 7, "price": "2.5", "colour": 1}"#,
        r#"{"id": "a", "price": "many"}"#,
        r#"{"id": "a", "price": 1234567890123456789}"#,
        r#"{"id": "a", "price": null}"#,
        r#"{"id": "a"}"#,
        r#"{"id": [], "price": 1}"#,
    ];
    let output = piped(&root, &["price.ts"], rows.join("\n"));
    output.complains(1, "line 1: the key `colour` is no parameter");
    let found = lines(&output, 1);
    assert_eq!(found[0]["result"], 2.5);
    fails(&found[1], "bad_args", "line 2: the key `price`: `many` is not a number");
    fails(&found[2], "bad_args", "too many digits");
    fails(&found[3], "bad_args", "the key `price` is empty");
    fails(&found[4], "bad_args", "line 5: the row has no key `price`");
    fails(&found[5], "bad_args", "not text");

    let found = lines(&piped(&root, &["when.ts"], "{\"at\": \"2025-02-30\"}\n{\"at\": 1741046400000}"), 1);
    fails(&found[0], "bad_args", "has no day 30");
    assert_eq!(found[1]["result"], "2025-03-04T00:00:00.000Z");
}

#[test]
fn the_references_for_every_row_resolve_and_those_in_rows_do_not() {
    let flow = "value:\n  modules:\n    - id: echo\n      value:\n        type: script\n        path: f/a/echo\n        \
        input_transforms:\n          api: { type: javascript, expr: flow_input.api }\n          \
        text: { type: javascript, expr: flow_input.text }\n";
    let root = folder(&[
        ("wmill.yaml", ""),
        ("stepbox.toml", "[variables]\n\"f/a/key\" = { value = \"tern-Quartz-7\", secret = true }\n"),
        ("f/a/api.resource.yaml", "value: { key: '$var:f/a/key' }\n"),
        ("f/a/echo.js", "export const main = (api, text) => [api.key.length, api.key, text];"),
        ("f/a/pass.flow/flow.yaml", flow),
    ]);
    let row = r#"{"text": "$res:f/a/api", "\u0061pi": {"key": "mine"}}"#;
    for target in [&["f/a/echo"][..], &["f/a/pass"], &["f/a/pass", "--step", "echo"]] {
        let output = piped(&root, &[target, &["-a", "api=$res:f/a/api"]].concat(), row);
        assert_eq!(results(&output, 0), json!([[13, "***", "$res:f/a/api"]]), "{target:?}");
        output.complains(0, "the key `api` is not used");
    }
}

#[test]
fn a_workbook_keeps_its_types() {
    let source = "from datetime import date\ndef main(zip: str, count: int, day: date, paid: bool, free=None):\n    \
        return [zip, count, day.isoformat(), paid, free]\n";
    let root = folder(&[("typed.py", source)]);
    let mut workbook = Workbook::new();
    workbook.add_worksheet().set_name("About").unwrap().write(0, 0, "Nothing here").unwrap();
    let sheet = workbook.add_worksheet().set_name("Orders").unwrap();
    sheet.write(0, 0, "Orders of March").unwrap().write_row(2, 1, ["Zip", "Count", "Day", "Paid", "Free"]).unwrap();
    let day = ExcelDateTime::from_ymd(2025, 3, 4).unwrap();
    for row in [3, 5, 6, 7] {
        sheet.write_with_format(row, 1, 7, &Format::new().set_num_format("00000")).unwrap();
        sheet.write(row, 2, 3).unwrap().write(row, 4, true).unwrap();
        sheet.write_with_format(row, 3, &day, &Format::new().set_num_format("mm/dd/yy")).unwrap();
    }
    sheet.write(3, 5, 2.5).unwrap().write(5, 2, Formula::new("1+1").set_result("2")).unwrap();
    sheet.write(6, 2, Formula::new("1/0").set_result("#DIV/0!")).unwrap().write(7, 1, 1.234_567_890_123_45e18).unwrap();
    workbook.save(root.path().join("orders.xlsx")).unwrap();

    let output = stepbox(&root, &["batch", "typed.py", "orders.xlsx", "--sheet", "orders"]);
    let found = lines(&output, 1);
    assert_eq!(found[0]["result"], json!(["00007", 3, "2025-03-04", true, 2.5]));
    assert_eq!(found[1]["result"], json!(["00007", 2, "2025-03-04", true, null]));
    fails(&found[2], "bad_args", "row 7: the column `Count`: `#DIV/0!` is the error of a formula");
    fails(&found[3], "bad_args", "its last ones may be lost");

    let bytes = std::fs::read(root.path().join("orders.xlsx")).unwrap();
    assert_eq!(piped(&root, &["typed.py", "--sheet", "Orders"], &bytes).stdout, output.stdout);
    piped(&root, &["typed.py"], &bytes).complains(2, "only the sheet `About` is read; --sheet chooses another: Orders");
    piped(&root, &["typed.py", "--sheet", "May"], &bytes)
        .complains(2, "there is no sheet `May`; there are About, Orders");
    piped(&root, &["typed.py"], &bytes[..bytes.len() / 2]).complains(2, "cannot read");
    piped(&root, &["typed.py", "--sheet", "Orders"], "zip\n1\n").complains(2, "it is no workbook");
}

fn column<T: DataType>(
    group: &mut SerializedRowGroupWriter<'_, std::fs::File>,
    values: &[T::T],
    defined: &[i16],
    repeated: Option<&[i16]>,
) {
    let mut column = group.next_column().unwrap().unwrap();
    column.typed::<T>().write_batch(values, Some(defined), repeated).unwrap();
    column.close().unwrap();
}

/// Two rows, of which the second is all null.
fn write_parquet(path: &Path) {
    let schema = "message row {
        optional int64 id;
        optional binary name (STRING);
        optional int64 price (DECIMAL(18, 2));
        optional int32 day (DATE);
        optional int64 local (TIMESTAMP(NANOS, false));
        optional group times (LIST) { repeated group list { optional int64 element (TIMESTAMP(MICROS, true)); } }
    }";
    let schema = Arc::new(parquet::schema::parser::parse_message_type(schema).unwrap());
    let mut writer = SerializedFileWriter::new(std::fs::File::create(path).unwrap(), schema, Arc::default()).unwrap();
    let mut group = writer.next_row_group().unwrap();
    column::<Int64Type>(&mut group, &[1_234_567_890_123_456_789], &[1, 0], None);
    column::<ByteArrayType>(&mut group, &[ByteArray::from("Zo\u{eb}")], &[1, 0], None);
    column::<Int64Type>(&mut group, &[-5], &[1, 0], None);
    column::<Int32Type>(&mut group, &[2_932_896], &[1, 0], None);
    column::<Int64Type>(&mut group, &[1_741_046_400_000_000_001], &[1, 0], None);
    column::<Int64Type>(&mut group, &[1_741_046_400_000_000], &[3, 2, 0], Some(&[0, 1, 0]));
    group.close().unwrap();
    writer.close().unwrap();
}

#[test]
fn parquet_keeps_its_types_and_its_rows_of_nulls() {
    let root = folder(&[ANYTHING]);
    let path = root.path().join("rows.parquet");
    write_parquet(&path);
    let first = json!({
        "id": 1_234_567_890_123_456_789_u64, "name": "Zo\u{eb}", "price": -0.05, "day": "9999-12-31",
        "local": "2025-03-04T00:00:00.000000001", "times": ["2025-03-04T00:00:00Z", null],
    });
    let second = json!({"id": null, "name": null, "price": null, "day": null, "local": null, "times": null});
    assert_eq!(results(&stepbox(&root, &["batch", "anything.py", "rows.parquet"]), 0), json!([first, second]));

    let mut bytes = std::fs::read(path).unwrap();
    piped(&root, &["anything.py"], &bytes[..bytes.len() - 10]).complains(2, "cannot read standard input");
    bytes[5..25].fill(0xff);
    fails(&lines(&piped(&root, &["anything.py"], bytes), 1)[0], "bad_args", "the rest of the input was not read");
}

#[test]
fn a_cell_means_the_same_wherever_it_stands() {
    let cells = [vec!["950"; 300], vec!["1.200", "9,50", "1.200"]].concat();
    let padding = "x".repeat(1000);
    let table = cells.iter().fold("id,price\n".to_owned(), |table, cell| format!("{table}{padding},\"{cell}\"\n"));
    let objects: String = cells.iter().map(|cell| json!({"id": "", "price": cell}).to_string() + "\n").collect();
    let root = folder(&[PRICE, ("rows.csv", &table), ("rows.jsonl", &objects)]);
    for (name, content) in [("rows.csv", &table), ("rows.jsonl", &objects)] {
        let last = |found: serde_json::Value| json!(found.as_array().unwrap()[300..]);
        assert_eq!(last(results(&stepbox(&root, &["batch", "price.ts", name]), 0)), json!([1200, 9.5, 1200]));
        assert_eq!(last(results(&piped(&root, &["price.ts"], content), 1)), json!([1.2, null, null]));
    }
}

#[test]
fn a_comma_in_one_column_makes_no_other_larger() {
    let root = folder(&[("two.ts", "export const main = (a: number, b: number) => [a, b];")]);
    fails(&lines(&piped(&root, &["two.ts"], "a,b\n1.250,\"19,99\"\n"), 1)[0], "bad_args", "may group thousands");
    assert_eq!(results(&piped(&root, &["two.ts"], "a;b\n1.250;19,99\n"), 0), json!([[1250, 19.99]]));
}

#[test]
fn a_type_that_only_a_default_gives_binds_no_json() {
    let root = folder(&[("loose.py", "def main(name: str, count=1, label=''):\n    return [name, count, label]\n")]);
    let output = piped(&root, &["loose.py"], r#"{"name": null, "count": 2.5, "label": 5}"#);
    assert_eq!(results(&output, 0), json!([[null, 2.5, 5]]));
}

#[test]
fn a_sheet_keeps_its_codes_and_its_first_rows() {
    let root = folder(&[ANYTHING]);
    let mut workbook = Workbook::new();
    let sheet = workbook.add_worksheet();
    sheet.write_row(0, 0, ["zip", "name", "note"]).unwrap();
    for row in 1..4 {
        sheet.write_with_format(row, 0, 12_345, &Format::new().set_num_format(r"000\-0000;@")).unwrap();
        sheet.write(row, 1, "a").unwrap();
    }
    workbook.save(root.path().join("rows.xlsx")).unwrap();
    let row = json!({"zip": "001-2345", "name": "a", "note": ""});
    assert_eq!(results(&stepbox(&root, &["batch", "anything.py", "rows.xlsx"]), 0), json!([row, row, row]));
}
