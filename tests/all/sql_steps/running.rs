//! Steps against a real server. What they should give is read from Windmill's source.

use rand::rngs::ChaCha8Rng;
use rand::seq::IndexedRandom;
use rand::{RngExt, SeedableRng};
use serde_json::{Value, json};
use stepbox::{ErrorKind, Language, Record, RunOptions, Step};

use super::resource;
use crate::support::{EXECUTOR, Postgres, RealServer, failure, repository, result};

async fn run_with(sql: &str, args: &Value, options: &RunOptions) -> Record {
    EXECUTOR.run(&Step::new(Language::PostgreSql, sql), &args.to_string(), options).await
}

async fn run(server: &RealServer, sql: &str, mut args: Value) -> Record {
    args["database"] = resource(server);
    run_with(sql, &args, &server.options()).await
}

async fn answer(server: &RealServer, sql: &str) -> Value {
    result(&run(server, sql, json!({})).await)
}

fn table<Row: serde::de::DeserializeOwned>(name: &str) -> Vec<Row> {
    serde_json::from_slice(&std::fs::read(repository("tests/sql-steps").join(name)).unwrap()).unwrap()
}

#[track_caller]
fn assert_warns(record: &Record, words: &str) {
    assert!(
        record.warnings.iter().any(|warning| warning.message.contains(words)),
        "no {words:?} in {:?}",
        record.warnings
    );
}

const FIRST_VALUES: &str = "-- result_collection=all_statements_first_row_scalar\n";

#[tokio::test]
#[ignore = "needs PostgreSQL"]
async fn columns_come_back_as_in_windmill_whatever_the_servers_settings() {
    let server = Postgres::start();
    let cases: Vec<(String, Value)> = table("columns.json");
    let sql: String = cases.iter().map(|(expression, _)| format!("SELECT {expression};\n")).collect();
    let settings =
        ["DateStyle = German", "IntervalStyle = iso_8601", "TimeZone = 'Asia/Kolkata'", "bytea_output = escape"];
    for _ in 0..2 {
        let record = run(&server, &format!("{FIRST_VALUES}{sql}"), json!({})).await;
        assert!(record.warnings.is_empty(), "{:?}", record.warnings);
        let found = result(&record);
        for (index, (expression, expected)) in cases.iter().enumerate() {
            assert_eq!(&found[index], expected, "{expression}");
        }
        answer(&server, &settings.map(|setting| format!("ALTER DATABASE stepbox SET {setting};")).concat()).await;
    }
    let restyled = run(&server, "SET DateStyle = SQL; SELECT now()", json!({})).await;
    failure(&restyled, ErrorKind::Unsupported, "while DateStyle is not ISO");
}

#[tokio::test]
#[ignore = "needs PostgreSQL"]
async fn arguments_are_bound_by_their_types() {
    let server = Postgres::start();
    answer(&server, "CREATE TYPE mood AS ENUM ('glad'); ALTER DATABASE stepbox SET TimeZone = 'Asia/Kolkata'").await;
    let cases: Vec<(String, Value, String, Value)> = table("arguments.json");
    let (mut sql, mut args) = ("-- result_collection=all_statements_first_row\n".to_owned(), json!({}));
    for (number, (cast, value, ..)) in (1..).zip(&cases) {
        let placeholder = if cast.is_empty() { format!("${number}") } else { format!("${number}::{cast}") };
        sql += &format!("SELECT pg_typeof(x) AS type, x::text FROM (SELECT {placeholder} AS x) AS given;\n");
        args[format!("${number}")] = value.clone();
    }
    let found = result(&run(&server, &sql, args).await);
    for (index, (cast, value, ty, text)) in cases.iter().enumerate() {
        assert_eq!(found[index], json!({"type": ty, "x": text}), "{value} as {cast}");
    }
}

#[tokio::test]
#[ignore = "needs PostgreSQL"]
async fn a_default_stands_only_for_a_missing_argument() {
    let server = Postgres::start();
    let sql = "-- $1 a = 'x'\n-- $2 b (int) = 2\n-- $3 c\n-- %%name%% = total\n\
        SELECT $1 AS a, $2 AS b, $3 AS c, '100%%' LIKE '%%other%%' AS %%name%%, '%%WM_WORKSPACE%%' AS workspace";
    let record = run(&server, sql, json!({"b": null})).await;
    assert_eq!(result(&record), json!([{"a": "x", "b": null, "c": null, "total": false, "workspace": "stepbox"}]));
    assert_warns(&record, "the argument `c` is missing");
    assert_eq!(record.warnings.len(), 1);
}

#[tokio::test]
#[ignore = "needs PostgreSQL"]
async fn hostile_text_stays_text() {
    const PARTS: &[&str] = &[
        "'",
        "\"",
        "\\",
        "$1",
        "$$",
        ";",
        "--",
        "/*",
        "{",
        "}",
        ",",
        " ",
        "\n",
        "\t",
        "NULL",
        "é",
        "🦀",
        "%%kept%%",
        "%%WM_TOKEN%%",
        "'); DROP TABLE kept; --",
        "\\x00",
        "\u{1}",
        "%s",
        "$var:f/a/b",
    ];
    let server = Postgres::start();
    answer(&server, "CREATE TABLE kept (n serial, value text)").await;
    let mut random = ChaCha8Rng::seed_from_u64(14);
    let mut text = || (0..random.random_range(0..6)).map(|_| *PARTS.choose(&mut random).unwrap()).collect::<String>();
    let texts: Vec<_> = (0..300).map(|_| text()).collect();
    let (mut sql, mut args) = (format!("{FIRST_VALUES}-- %%kept%% = kept\n"), json!({"$301": texts, "$302": texts}));
    for (number, text) in (1..).zip(&texts) {
        sql += &format!("INSERT INTO %%kept%% (value) VALUES (${number}) RETURNING value;\n");
        args[format!("${number}")] = json!(text);
    }
    sql += "SELECT array_agg(value ORDER BY n) FROM kept; SELECT to_json($301::text[]); SELECT $302::jsonb";
    let expected: Vec<_> = texts.iter().map(|text| json!(text)).chain(vec![json!(texts); 3]).collect();
    assert_eq!(result(&run(&server, &sql, args).await), json!(expected));
    let with_nul = run(&server, "-- $1 x\nSELECT $1", json!({"x": "a\0b"})).await;
    failure(&with_nul, ErrorKind::Exception, "0x00; in the argument `x`");
}

#[tokio::test]
#[ignore = "needs PostgreSQL"]
async fn statements_end_only_at_a_real_semicolon() {
    let server = Postgres::start();
    let sql = r#"SELECT ';''$7' AS "a;""b"; -- it's ; $8
        SELECT E'\';' /* ; /* ' */ ; */; SELECT $q$ $$; $q$; SELECT '\' AS a$1;
        CREATE FUNCTION twice(int) RETURNS int AS $$ BEGIN RETURN $1 * 2; END $$ LANGUAGE plpgsql;
        SELECT twice($2::int) -- the end;"#;
    let record = run(&server, &format!("{FIRST_VALUES}{sql}"), json!({"$2": 21})).await;
    assert_eq!(result(&record), json!([";'$7", "';", " $$; ", "\\", null, 42]));
    assert!(record.warnings.is_empty(), "{:?}", record.warnings);
}

#[tokio::test]
#[ignore = "needs PostgreSQL"]
async fn the_result_has_the_shape_that_the_header_asks_for() {
    let server = Postgres::start();
    let sql = "SET search_path = public; SELECT 1 AS z, 2 AS a; SELECT * FROM generate_series(3, 4) AS n;\n-- done";
    let (first, rows) = (json!({"z": 1, "a": 2}), json!([{"n": 3}, {"n": 4}]));
    for (header, expected) in [
        ("", rows.clone()),
        ("result_collection=last_statement_all_rows", rows.clone()),
        ("result_collection=last_statement_first_row", json!({"n": 3})),
        ("result_collection=last_statement_all_rows_scalar", json!([3, 4])),
        ("result_collection=last_statement_first_row_scalar", json!(3)),
        ("result_collection=all_statements_all_rows", json!([[], [first], rows])),
        ("result_collection=all_statements_first_row", json!([null, first, {"n": 3}])),
        ("result_collection=all_statements_all_rows_scalar", json!([[], [1], [3, 4]])),
        ("result_collection=all_statements_first_row_scalar", json!([null, 1, 3])),
        ("result_collection=legacy", json!([[], [first], rows])),
        ("return_last_result\n-- result_collection=legacy", rows.clone()),
    ] {
        assert_eq!(answer(&server, &format!("-- {header}\n{sql}")).await, expected, "{header}");
    }
    assert_eq!(answer(&server, "-- result_collection=legacy\nSELECT 1 AS n;").await, json!([{"n": 1}]));
    assert_eq!(answer(&server, "CREATE TABLE a (n int); INSERT INTO a VALUES (1)").await, json!([]));
    assert_eq!(answer(&server, "-- nothing").await, json!(null));
}

#[tokio::test]
#[ignore = "needs PostgreSQL"]
async fn what_is_lost_or_ignored_is_warned_of() {
    let server = Postgres::start();
    for (sql, words) in [
        ("SELECT 12345678901234567890.5", "rounded to a double"),
        ("SELECT '[0.12345678901234567890]'::jsonb", "rounded to a double"),
        ("-- $1 x = 12345678901234567890.5\nSELECT $1::numeric > 0", "pass it as a JSON string"),
        ("SELECT 1 AS id, 2 AS id", "several columns are called `id`"),
        ("BEGIN; SELECT 1", "rolled back"),
        ("SELECT 1\n-- result_collection=legacy", "line 2 has no effect"),
        ("-- result_collection=first\nSELECT 1", "line 1 has no effect"),
    ] {
        let record = run(&server, sql, json!({})).await;
        result(&record);
        assert_warns(&record, words);
    }
    let noisy = run(&server, "DO $$ BEGIN RAISE NOTICE 'halfway'; END $$", json!({})).await;
    assert_eq!(noisy.logs, "NOTICE:  halfway\n");
}

#[tokio::test]
#[ignore = "needs PostgreSQL"]
async fn an_error_has_the_servers_message_and_its_line() {
    let server = Postgres::start();
    let sql = "CREATE TABLE a (id int PRIMARY KEY);\nINSERT INTO a VALUES (1);\n\nSELECT 'é',\n  'ü', idd FROM a";
    let record = run(&server, sql, json!({})).await;
    let error = failure(&record, ErrorKind::Exception, "step.pg.sql:5:8: column \"idd\" does not exist; Perhaps");
    assert_eq!(error.name, "PostgresError");
    assert!(error.stack.as_ref().unwrap().ends_with("\n      'ü', idd FROM a\n           ^"), "{error:?}");

    let twice = "BEGIN; INSERT INTO a VALUES (2);\n-- again\n  INSERT INTO a VALUES (1); COMMIT";
    let record = run(&server, twice, json!({})).await;
    let error = json!(failure(&record, ErrorKind::Exception, "3:3: duplicate key value"));
    assert_eq!((&error["extra"]["code"], &error["extra"]["constraint"]), (&json!("23505"), &json!("a_pkey")));
    assert_eq!(answer(&server, "SELECT id FROM a").await, json!([{"id": 1}]));

    let too_large = run(&server, "-- $1 id\nSELECT $1::int", json!({"id": 1_u64 << 32})).await;
    failure(&too_large, ErrorKind::Exception, "out of range for type integer; in the argument `id`");
    for copy in ["COPY a FROM STDIN", "COPY a TO STDOUT"] {
        failure(&run(&server, copy, json!({})).await, ErrorKind::Unsupported, "1:1: COPY");
    }
    let ended = run(&server, "SELECT pg_terminate_backend(pg_backend_pid())", json!({})).await;
    failure(&ended, ErrorKind::Exception, "terminating connection");
}

#[tokio::test]
#[ignore = "needs PostgreSQL"]
async fn tls_is_used_where_the_resource_requires_it_and_is_verified() {
    let server = Postgres::start();
    let sql = "-- result_collection=last_statement_first_row_scalar\n\
        SELECT ssl FROM pg_stat_ssl WHERE pid = pg_backend_pid()";
    let with = |name: &str, value: &str| {
        let mut args = json!({"database": resource(&server)});
        args["database"][name] = value.into();
        args
    };
    for (mode, is_secure) in [("disable", false), ("prefer", false), ("require", true), ("verify-full", true)] {
        assert_eq!(result(&run_with(sql, &with("sslmode", mode), &server.options()).await), is_secure, "{mode}");
    }
    let wrong = run_with(sql, &with("password", "wrong"), &server.options()).await;
    failure(&wrong, ErrorKind::Exception, "password authentication failed");

    let (mut args, mut options) = (with("sslmode", "require"), server.options());
    args["database"]["root_certificate_pem"] = server.certificate.as_str().into();
    options.extra_certificates = None;
    let untrusted = run_with(sql, &args, &options).await;
    failure(&untrusted, ErrorKind::Exception, "--ca-file");
    assert_warns(&untrusted, "own certificate authorities are not used");
}

#[tokio::test]
#[ignore = "needs PostgreSQL"]
async fn limits_hold_for_a_slow_or_endless_query() {
    let server = Postgres::start();
    let args = json!({"database": resource(&server)});
    for (limit, value, sql, kind) in [
        ("timeout", "2s", "SELECT pg_sleep(600)", ErrorKind::Timeout),
        ("memory", "32MiB", "SELECT generate_series(1, 1000000000), repeat('x', 1000)", ErrorKind::Memory),
    ] {
        let mut options = server.options();
        options.limits.set(limit, value).unwrap();
        failure(&run_with(sql, &args, &options).await, kind, "");
    }
}
