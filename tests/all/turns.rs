//! The code of a turn does what it would in a notebook.

use rand::rngs::ChaCha8Rng;
use rand::{RngExt, SeedableRng};
use serde_json::json;
use stepbox::Language::{JavaScript, Python};
use stepbox::{ErrorKind, RunOptions};

use crate::support::{Sent, failure, result, session, turn, with_limits};

fn simple_expression(random: &mut ChaCha8Rng, depth: u32) -> String {
    const ATOMS: [&str; 12] = ["a", "b", "rows", "missing", "2", "0", "1.0", "True", "None", "'%s'", "'a' 'b'", "()"];
    const OPERATORS: [&str; 12] = ["+", "&", "//", "<<", "@", "*", "%", "|", ">>", "-", "/", "^"];
    let (form, operator) = (random.random_range(0..10), OPERATORS[random.random_range(0..OPERATORS.len())]);
    if depth == 0 || form > 7 {
        return ATOMS[random.random_range(0..ATOMS.len())].to_owned();
    }
    let [one, other] = [(); 2].map(|()| simple_expression(random, depth - 1));
    match form {
        0 => format!("({one}) {operator} {other}"),
        1 => format!("{one} {operator} 2 ** 2"),
        2 => format!("max({one}, {other})"),
        3 => format!("rows[{one}]"),
        4 => format!("-({one}).real"),
        5 => format!("[{one}, ({other},)]"),
        6 => format!("rows.count({one})"),
        _ => format!("print({one})"),
    }
}

/// The host compiles simple turns itself, but none that has a character outside ASCII.
#[tokio::test]
async fn a_simple_python_turn_does_what_cpythons_compiler_makes_of_it() {
    let (mut random, options) = (ChaCha8Rng::seed_from_u64(13), RunOptions::default());
    let (ours, theirs, mut successes, mut fuel) = (session(Python), session(Python), 0, [0, 0]);
    for _ in 0..600 {
        let [one, other] = [(); 2].map(|()| simple_expression(&mut random, 2));
        let operator = ["", "+", "-", "*", "/", "//", "%", "&", "|", "^", ">>"][random.random_range(0..11)];
        let ending = ["", "\n[a, b]", &format!("\n\n{other}")][random.random_range(0..3)].to_owned();
        let condition = if random.random_ratio(1, 8) { "if a: " } else { "" };
        let code = format!("a = 3; b = 7  # Start.\nrows = [1, 2.5, 'c']\n{condition}b {operator}= {one}{ending}");
        let records =
            [ours.run(&code, "{}", &options).await, theirs.run(&format!("{code}\n# é"), "{}", &options).await];
        let [made, expected] = records.each_ref().map(|record| json!([record.result.get(), record.logs, record.error]));
        assert_eq!(made, expected, "{code}");
        successes += u32::from(records[0].error.is_none());
        fuel = [0, 1].map(|index| fuel[index] + records[index].error.as_ref().map_or(records[index].usage.fuel, |_| 0));
    }
    assert!((100..500).contains(&successes) && 2 * fuel[0] < fuel[1], "{successes} {fuel:?}");
}

#[tokio::test]
async fn pythons_context_lasts_through_a_turn_that_awaits() {
    let session = session(Python);
    turn(&session, "import asyncio, decimal\ndecimal.getcontext().prec = 4\nawait asyncio.sleep(0)").await;
    assert_eq!(turn(&session, "str(decimal.Decimal(1) / 3)").await, "0.3333");
}

#[tokio::test]
async fn what_was_pending_when_a_turn_threw_can_be_awaited_later() {
    let (session, options) = (session(JavaScript), Sent::options().1);
    let start = "const pending = [tools.send({}), new Promise((done) => setTimeout(done, 5, 2))];\n\
        setInterval(() => {}, 1e6); Promise.reject(new Error('other')); process.exitCode = 1; null.a";
    failure(&session.run(start, "{}", &options).await, ErrorKind::Exception, "of null");
    assert_eq!(turn(&session, "1").await, 1);
    assert_eq!(turn(&session, "await Promise.all(pending)").await, json!([1, 2]));
}

#[tokio::test]
async fn declaring_the_name_of_a_built_in_does_not_break_later_turns() {
    let (session, options) = (session(JavaScript), Sent::options().1);
    turn(&session, "class Promise {}\nfunction String() {}\nconst Object = 1, Reflect = 2, Array = 3, JSON = 4").await;
    let record =
        session.run("console.log({ a: [Object] }); require('util'); await tools.send({})", "{}", &options).await;
    assert_eq!((result(&record), record.logs.as_str()), (json!(1), "{ a: [ 1 ] }\n"));
}

#[tokio::test]
async fn a_removed_file_that_is_open_twice_stays_one_file() {
    let (session, options) = (session(Python), with_limits(&[("max_tmp", "1MiB")]));
    let start = "import os\na, b = open('f', 'wb', 0), open('f', 'rb', 0)\na.write(bytes(600_000)); os.remove('f')";
    result(&session.run(start, "{}", &options).await);
    assert_eq!(result(&session.run("a.write(b'x')\nlen(b.read())", "{}", &options).await), 600_001);
}

#[tokio::test]
async fn a_turn_that_cannot_start_says_that_its_files_did_not_arrive() {
    let (session, mut options) = (session(Python), RunOptions::default());
    options.files.add("a.csv", "1").unwrap();
    assert!(session.run("def (", "{}", &options).await.undone);
    assert_eq!(turn(&session, "import os\nos.listdir()").await, json!([]));
}
