//! SQL steps in a workspace, through the command.

use serde_json::{Value, json};
use tempfile::TempDir;

use super::resource;
use crate::support::{Output, PASSWORD, Postgres, RealServer, folder, lies_in_clear, stepbox};

const AT_ONCE: usize = 200;

const FLOW: &str = r#"
value:
  modules:
    - id: rows
      value:
        type: rawscript
        language: postgresql
        content: "-- $1 most\nSELECT n FROM generate_series(1, $1::int) AS n"
        input_transforms:
          database: { type: static, value: "$res:f/a/db" }
          most: { type: javascript, expr: flow_input.most }
    - id: last
      value:
        type: script
        path: f/a/double
        input_transforms: { n: { type: javascript, expr: "results.rows.at(-1).n" } }
"#;

const DOUBLE: &str = "-- database f/a/db\n-- result_collection=last_statement_first_row_scalar\n-- $1 n\n\
    SELECT $1::int * 2";

/// Each run waits until all have logged in.
const MEET: &str = "SELECT nextval('arrived');
    DO $$ BEGIN WHILE (SELECT last_value FROM arrived) < 200 LOOP PERFORM pg_sleep(0.5); END LOOP; END $$";

const WITH_PSYCOPG2: &str = r#"
import psycopg2
import wmill

def main(n: int):
    cursor = psycopg2.connect(**wmill.get_resource("f/a/db")).cursor()
    cursor.execute("""MEET""")
    cursor.execute("SELECT %s * 2", (n,))
    return cursor.fetchone()[0]
"#;

fn workspace(server: &RealServer, more: &[(&str, &str)]) -> TempDir {
    let mut database = resource(server);
    database["password"] = "$var:f/a/password".into();
    let database = json!({"resource_type": "postgresql", "value": database}).to_string();
    let password = json!({"value": PASSWORD, "is_secret": true}).to_string();
    let files = [
        ("wmill.yaml", ""),
        ("f/a/db.resource.yaml", &database),
        ("f/a/password.variable.yaml", &password),
        ("f/a/double.pg.sql", DOUBLE),
        ("f/a/count.flow/flow.yaml", FLOW),
    ];
    folder(&[&files, more].concat())
}

fn command(root: &TempDir, server: &RealServer, args: &[&str]) -> Output {
    stepbox(root, &[args, &server.flags()].concat())
}

fn results(batch: &Output) -> Vec<Value> {
    assert_eq!(batch.code, 0, "{batch:#?}");
    batch.stdout.lines().map(|line| serde_json::from_str::<Value>(line).unwrap()["result"].take()).collect()
}

#[test]
#[ignore = "needs PostgreSQL"]
fn a_flow_of_sql_steps_runs_and_replays_without_the_server_or_the_password() {
    let server = Postgres::start();
    let root = workspace(&server, &[]);
    assert_eq!(stepbox(&root, &["validate"]).code, 0);
    assert_eq!(command(&root, &server, &["run", "f/a/double", "-a", "n=4"]).json(0), 8);
    let alone = command(&root, &server, &["step", "f/a/count", "rows", "--flow-input", r#"{"most": 2}"#]);
    assert_eq!(alone.json(0), json!([{"n": 1}, {"n": 2}]));

    let record = command(&root, &server, &["run", "f/a/count", "--args", r#"{"most": 3}"#, "--json"]).json(0);
    assert_eq!(record["result"], 6);
    assert!(!record.to_string().contains(PASSWORD) && !lies_in_clear(&root.path().join(".state"), PASSWORD));
    drop(server);
    let replayed = stepbox(&root, &["runs", "replay", record["run_id"].as_str().unwrap()]);
    assert_eq!(replayed.code, 0, "{replayed:#?}");
}

#[test]
#[ignore = "needs PostgreSQL and real packages"]
fn two_hundred_runs_are_logged_in_at_once_and_all_complete() {
    let server = Postgres::start();
    let rows: String = (0..AT_ONCE).map(|n| format!("{{\"n\": {n}}}\n")).collect();
    let root = workspace(
        &server,
        &[
            ("rows.jsonl", &rows),
            ("f/a/reset.pg.sql", "-- database f/a/db\nDROP SEQUENCE IF EXISTS arrived; CREATE SEQUENCE arrived"),
            ("f/a/in_sql.pg.sql", &DOUBLE.replace("SELECT", &format!("{MEET}; SELECT"))),
            ("f/a/in_python.py", &WITH_PSYCOPG2.replace("MEET", MEET)),
        ],
    );
    let packages = std::env::var("STEPBOX_TEST_PACKAGES").unwrap() + "/python";
    let flags = ["--jobs", &AT_ONCE.to_string(), "--timeout", "5m", "--packages", &packages];
    for step in ["f/a/in_sql", "f/a/in_python"] {
        command(&root, &server, &["run", "f/a/reset"]).json(0);
        let batch = command(&root, &server, &[&["batch", step, "rows.jsonl"], &flags[..]].concat());
        assert_eq!(results(&batch), (0..AT_ONCE).map(|n| json!(n * 2)).collect::<Vec<_>>(), "{step}");
    }
}
