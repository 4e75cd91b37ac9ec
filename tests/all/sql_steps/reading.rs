//! What is known of a step before it reaches a server.

use serde_json::{Value, json};
use stepbox::{ErrorKind, Language, Record, RunOptions, Step, Workspace};

use crate::support::{EXECUTOR, failure, folder, stepbox};

fn schema(sql: &str) -> Value {
    stepbox(folder(&[("step.pg.sql", sql)]), &["schema", "step.pg.sql"]).json(0)
}

/// With no grant, so that no connection is tried.
async fn run(sql: &str, mut args: Value) -> Record {
    let database = json!({"host": "127.0.0.1", "dbname": "none"});
    args.as_object_mut().unwrap().entry("database").or_insert(database);
    EXECUTOR.run(&Step::new(Language::PostgreSql, sql), &args.to_string(), &RunOptions::default()).await
}

#[test]
fn comments_and_casts_become_a_schema() {
    let sql = "-- $1 name = 'Ann'\r\n-- $2 most (int) = 5\n-- $3 tags\n-- $4 since = null\n-- $6 name\n\
        -- %%table%% orders/customers = orders\n-- %%column%%\n\
        SELECT %%column%%, 'it costs $9' FROM %%table%% WHERE a = $1 AND b = ANY($3::Character Varying[])\n\
        AND c > $4 AND c > $4::timestamp with time zone AND d = $5::jsonb AND e = $6 LIMIT $2::text";
    let properties = json!({
        "database": {"type": "object", "format": "resource-postgresql"},
        "name": {"type": "string", "default": "Ann"}, "most": {"type": "integer", "default": 5},
        "tags": {"type": "array", "items": {"type": "string"}}, "since": {"type": "string", "format": "date-time"},
        "$5": {}, "$9": {"type": "string"}, "column": {"type": "string"},
        "table": {"type": "string", "enum": ["orders", "customers"], "default": "orders"},
    });
    let required = ["database", "tags", "$5", "column"];
    assert_eq!(schema(sql), json!({"type": "object", "properties": properties, "required": required}));
    assert_eq!(schema("-- database f/a/db\nSELECT 1")["properties"], json!({}));
}

#[tokio::test]
async fn what_cannot_be_read_or_done_is_refused_with_its_line() {
    for (sql, kind, words) in [
        ("SELECT 1;\nSELECT 'é', 'a", ErrorKind::Syntax, "step.pg.sql:2:13: this string is never closed"),
        ("SELECT E'\\'", ErrorKind::Syntax, "1:8: this string is never closed"),
        ("DO $a$ $$ $b$", ErrorKind::Syntax, "1:4: this string is never closed"),
        ("/* /* */", ErrorKind::Syntax, "1:1: this comment is never closed"),
        ("SELECT $0", ErrorKind::Syntax, "from $1 to $32767"),
        ("SELECT $99999999999", ErrorKind::Syntax, "from $1 to $32767"),
        ("SELECT 1\0; DROP TABLE a", ErrorKind::Syntax, "NUL"),
        (&";".repeat(50_001), ErrorKind::Syntax, "at most 50000 statements"),
        ("-- $1 database\nSELECT $1", ErrorKind::Syntax, "the name `database` is the connection's"),
        ("\n-- s3 format=csv\nSELECT 1", ErrorKind::Unsupported, "2:1: `-- s3`"),
        ("-- prepare\nSELECT 1", ErrorKind::Unsupported, "`-- prepare`"),
        ("-- $1 file (s3object)\nSELECT $1", ErrorKind::Unsupported, "`s3object`"),
        ("-- database datatable://main\nSELECT 1", ErrorKind::Unsupported, "data table"),
        ("SELECT '%%WM_SCHEDULE_PATH%%'", ErrorKind::Unsupported, "%%WM_SCHEDULE_PATH%% has no value"),
    ] {
        failure(&run(sql, json!({})).await, kind, words);
    }
}

#[tokio::test]
async fn a_bad_argument_stops_the_step_before_it_connects() {
    for (sql, value, words) in [
        ("-- $1 x\nSELECT 1; SELECT $1::bytea", json!("not base64!"), "`x` must be base64"),
        ("-- $1 x (date)\nSELECT $1", json!("01/02/2025"), "`x` must be a date"),
        ("-- $1 x (timestamp)\nSELECT $1", json!("2025-07-01T12:00:00+02:00"), "with no offset"),
        ("-- $1 x (int[])\nSELECT $1", json!(5), "`x` must be a list"),
        ("-- $1 x (text[])\nSELECT $1", json!([["a"]]), "`x` must be a flat list"),
        ("-- %%x%%\nSELECT * FROM %%x%%", json!("a; DROP TABLE a"), "`x` goes into the SQL"),
        ("-- %%x%%\nSELECT * FROM %%x%%", json!("a\n"), "`x` goes into the SQL"),
        ("-- %%x%%\nSELECT * FROM %%x%%", json!(null), "`x` goes into the SQL"),
        ("-- %%x%% a/b\nSELECT * FROM %%x%%", json!("c"), "`x` must be one of a, b"),
    ] {
        let record = run(sql, json!({"x": value})).await;
        failure(&record, ErrorKind::BadArgs, words);
        assert!(record.calls.is_empty(), "{:?}", record.calls);
    }
}

#[tokio::test]
async fn a_comment_that_nearly_names_an_argument_is_explained() {
    let record = run("-- $1 price (double precision)\nSELECT $1", json!({"price": 1.5})).await;
    assert!(record.warnings.iter().any(|it| it.message.contains("a line of exactly `-- $1 name`")), "{record:?}");
}

#[tokio::test]
async fn the_database_is_checked_and_needs_a_grant() {
    let with = |name: &str, value: Value| json!({"host": "127.0.0.1", "dbname": "none", name: value});
    for (database, kind, words) in [
        (json!(null), ErrorKind::BadArgs, "`database` is missing"),
        (json!("$res:f/a/db"), ErrorKind::BadArgs, "is a reference in data"),
        (json!("datatable://main"), ErrorKind::Unsupported, "data table"),
        (json!({"dbname": "none"}), ErrorKind::BadArgs, "`host` must be text"),
        (with("port", json!("5432")), ErrorKind::BadArgs, "`port` must be an integer"),
        (with("sslmode", json!("always")), ErrorKind::BadArgs, "`sslmode` must be one of"),
        (with("use_iam_auth", json!(true)), ErrorKind::Unsupported, "use_iam_auth"),
        (with("port", json!(null)), ErrorKind::Denied, "--allow-tcp 127.0.0.1:5432"),
    ] {
        failure(&run("SELECT 1", json!({"database": database})).await, kind, words);
    }
}

#[tokio::test]
async fn an_outsiders_sql_reads_no_resource_without_a_grant() {
    let root = folder(&[("wmill.yaml", ""), ("f/a/db.resource.yaml", "value: {host: 127.0.0.1, dbname: none}")]);
    let workspace = Workspace::open(&root).unwrap();
    let step = workspace.outside_step(Language::PostgreSql, "step.pg.sql", "-- database f/a/db\nSELECT 1").unwrap();
    let record = EXECUTOR.run(&step, "{}", &workspace.run_options(None).unwrap()).await;
    failure(&record, ErrorKind::Denied, "--allow-var f/a/db");
}

#[test]
fn validate_and_install_need_no_server() {
    let root = folder(&[
        ("wmill.yaml", ""),
        ("f/a/good.pg.sql", "SELECT 1"),
        ("f/a/export.pg.sql", "-- s3\nSELECT 1"),
        ("f/b/open.pg.sql", "SELECT 1;\nSELECT 'a"),
    ]);
    let checked = stepbox(&root, &["validate"]);
    let said = checked.stdout + &checked.stderr;
    assert_eq!(checked.code, 1, "{said}");
    assert!(said.contains("f/b/open.pg.sql:2") && said.contains("`-- s3`") && !said.contains("good"), "{said}");
    let installed = stepbox(&root, &["install", "f/a/good"]);
    assert_eq!(installed.code, 0, "{installed:#?}");
    stepbox(&root, &["run", "f/a/good", "--entrypoint", "other"]).complains(1, "has no function `other`");
}
