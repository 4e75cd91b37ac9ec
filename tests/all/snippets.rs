//! Code as models write it runs as its author meant.

use std::process::Command;

use serde_json::json;
use stepbox::Language::{JavaScript, Python, TypeScript};
use stepbox::{ErrorKind, Language, RunOptions, Status};

use crate::support::{Sent, failure, folder, repository, result, snippet, with_limits};

/// They need threads, and must say so.
const UNSUPPORTED: [&str; 1] = ["main_in_thread_with_pool.py"];

/// The name, source and native output of each file in `tests/snippets`.
fn corpus() -> Vec<(String, String, String)> {
    let folder = repository("tests/snippets");
    let names = std::fs::read_dir(&folder).unwrap().map(|entry| entry.unwrap().file_name().into_string().unwrap());
    let read = |name: &str| std::fs::read_to_string(folder.join(name)).unwrap();
    let all = names.filter(|name| Language::of_file(name).is_ok());
    all.map(|name| (name.clone(), read(&name), read(&format!("{name}.out")))).collect()
}

#[tokio::test]
async fn snippets_print_what_the_native_runtimes_print() {
    let (corpus, mut wrong) = (corpus(), Vec::new());
    assert!(corpus.len() >= 50);
    for (name, source, expected) in corpus {
        let record = snippet(Language::of_file(&name).unwrap(), &source, "{}", &RunOptions::default()).await;
        let is_right = match (&record.error, name.contains("_fails.")) {
            (Some(error), _) if error.kind == ErrorKind::Unsupported => UNSUPPORTED.contains(&name.as_str()),
            _ if UNSUPPORTED.contains(&name.as_str()) => false,
            // Only its standard output is expected, and the logs have its errors too.
            (Some(_), true) => expected.lines().all(|line| record.logs.contains(line)),
            (None, false) => record.logs == expected,
            _ => false,
        };
        if !is_right {
            let diff = similar::TextDiff::from_lines(&expected, &record.logs).unified_diff().to_string();
            wrong.push(format!("{name}: {:?}\n{diff}", record.error));
        }
    }
    assert!(wrong.is_empty(), "{}", wrong.join("\n"));
}

#[test]
#[ignore = "needs Node and Python 3.14"]
fn the_native_runtimes_print_what_is_expected() {
    for (name, source, expected) in corpus() {
        let variable = if name.ends_with(".py") { "STEPBOX_TEST_PYTHON" } else { "STEPBOX_TEST_NODE" };
        let (root, fails) = (folder(&[(&name, &source)]), name.contains("_fails."));
        let script = if fails { r#""$0" "$1""# } else { r#""$0" "$1" 2>&1"# };
        let mut command = Command::new("sh");
        command.args(["-c", script, &std::env::var(variable).unwrap(), &name]).env("PYTHONUNBUFFERED", "1");
        let output = command.current_dir(&root).output().unwrap();
        assert_eq!((String::from_utf8(output.stdout).unwrap(), output.status.success()), (expected, !fails), "{name}");
    }
}

#[tokio::test]
async fn a_main_runs_once_however_it_is_called() {
    let python = "import asyncio, sys\nasync def main(n=1):\n    await tools.send(text='a')\n    print(n)\n";
    let javascript = "async function main(n = 1) { await tools.send({ text: 'a' }); console.log(n); }\n";
    let arrow = "const main = async (n = 1) => { await tools.send({ text: 'a' }); console.log(n); };\n";
    for (language, start, ending, printed) in [
        (Python, python, "r = asyncio.run(main(21))\nx = r", "21\n"),
        (Python, python, "if __name__ == '__main__':\n    asyncio.run(main(21))", "21\n"),
        (Python, python, "await main(21)", "21\n"),
        (Python, python, "sys.exit(asyncio.run(main(21)))", "21\n"),
        (Python, python, "def run():\n    asyncio.run(main(21))\nrun()", "21\n"),
        (Python, python, "start = main\nawait start(21)\ny = 1", "21\n"),
        (Python, python, "asyncio.run(globals()['main'](21))", "21\n"),
        (Python, python, "if False:\n    main()", ""),
        (Python, python, "exec('asyncio.run(main(21))')", "21\n"),
        (Python, python, "import __main__\nawait __main__.main(21)", "21\n"),
        (Python, python, "def cli():\n    return sys.argv[1:] and main()\nif __name__ == '__main__':\n    cli()", ""),
        (Python, "def main(n=1):\n    print(n, tools.send.sync())\n", "import atexit\natexit.register(main)", "1 1\n"),
        (Python, "", "from unittest import main", ""),
        (Python, python, "", "7\n"),
        (Python, python, "def unused():\n    return main()", "7\n"),
        (JavaScript, javascript, "const r = await main(21);", "21\n"),
        (JavaScript, javascript, "main(21).catch(console.error);\nlet x;", "21\n"),
        (JavaScript, javascript, "if (require.main === module) main(21);", "21\n"),
        (JavaScript, javascript, "setTimeout(main, 1, 21);", "21\n"),
        (JavaScript, javascript, "(async () => { await main(21); })();", "21\n"),
        (JavaScript, javascript, "export { main };\nif (import.meta.main) await main(21);", "21\n"),
        (JavaScript, arrow, "Promise.resolve(21).then(main);", "21\n"),
        (TypeScript, arrow, "const start: typeof main = main;\nawait start(21);", "21\n"),
        (JavaScript, javascript, "await eval('main(21)');", "21\n"),
        (
            JavaScript,
            &javascript.replace("async function main", "export default async function run"),
            "run(21);",
            "21\n",
        ),
        (JavaScript, &arrow.replace("main", "run"), "export default run;\nsetTimeout(run, 1, 21);", "21\n"),
        (JavaScript, "", "const main = { a: 1 };", ""),
        (JavaScript, javascript, "", "7\n"),
        (JavaScript, javascript, "module.exports = { main };", "7\n"),
        (JavaScript, arrow, "export default main;", "7\n"),
    ] {
        let (sent, options) = Sent::options();
        let record = snippet(language, &format!("{start}{ending}"), r#"{"n": 7}"#, &options).await;
        result(&record);
        assert_eq!((record.logs.as_str(), sent.count()), (printed, u64::from(!printed.is_empty())), "{ending}");
    }
}

#[tokio::test]
async fn what_models_wrap_their_code_in_does_not_stop_it() {
    for (language, code, expected) in [
        (Python, "```python\nimport math\nmath.floor(n / 2)\n```", json!(3)),
        (Python, "    x = n\n    x + 1", json!(8)),
        (Python, "if n > 5:\n    return 'big'\nreturn 'small'", json!("big")),
        (Python, "try:\n    return 1\nexcept:\n    pass\n2", json!(1)),
        (Python, "import sys\nsys.exit(0)", json!(null)),
        (Python, "a = 1; *[a], 2", json!([1, 2])),
        (Python, "from tools import send\nawait send({'text': 'a'})", json!(1)),
        (JavaScript, "```js\nconst a = n;\na * 2\n```\n", json!(14)),
        (JavaScript, "if (n > 5) return 'big';\nreturn 'small';", json!("big")),
        (TypeScript, "import path from 'node:path';\nreturn path.join('a', `${n as number}`)", json!("a/7")),
        (JavaScript, "async () => { return await tools.send({}) + n; }", json!(8)),
        (JavaScript, "async ({ n }) => n", json!(7)),
        (JavaScript, "total = 0; for (i = 0; i < n; i++) total += i\ntotal", json!(21)),
        (JavaScript, "[new Map([['a', new Set([1])]]), new Map([[1, 2]])]", json!([{"a": [1]}, [[1, 2]]])),
        (JavaScript, "try { process.exit(0) } catch { process.exit(1) }", json!(null)),
    ] {
        assert_eq!(result(&snippet(language, code, r#"{"n": 7}"#, &Sent::options().1).await), expected, "{code}");
    }
}

#[tokio::test]
async fn what_would_be_lost_is_warned_of() {
    for (language, code, expected, warning) in [
        (Python, "def main(n): return n\nif __name__ == '__main__': main(1)", json!(null), "these arguments: n;"),
        (JavaScript, "const main = (n) => n;\nmain(1)", json!(1), "these arguments: n;"),
        (Python, "a = {}\na.setdefault(1, a)", json!("{1: {1: {1: {1: {1: {1: {...}}}}}}}"), "a cycle"),
        (JavaScript, "const a = {}; a.b = a", json!("<ref *1> { b: [Circular *1] }"), "a cycle"),
        (JavaScript, "[Promise.resolve(1)]", json!([{}]), "await Promise.all"),
    ] {
        let record = snippet(language, code, r#"{"n": 7}"#, &Sent::options().1).await;
        assert_eq!(result(&record), expected);
        assert!(record.warnings[0].message.contains(warning), "{:?}", record.warnings);
    }
    for (language, code) in [(Python, "def main(n): return n\nmain(n)"), (JavaScript, "const main = (n) => n; main(n)")]
    {
        let record = snippet(language, code, r#"{"n": 7}"#, &Sent::options().1).await;
        assert_eq!((result(&record), record.warnings.len()), (json!(7), 0));
    }
}

#[tokio::test]
async fn pending_work_finishes_as_in_node() {
    let (sent, options) = Sent::options();
    let late = "async function run() { await new Promise((done) => setTimeout(done, 5)); throw new Error('late'); }";
    let record = snippet(JavaScript, &format!("{late}\nrun(); console.log('started')"), "{}", &options).await;
    failure(&record, ErrorKind::Exception, "late");
    for code in ["tools.send({}); 1", "function main() { tools.send({}); setInterval(() => {}, 1e6); return 1; }"] {
        let record = snippet(JavaScript, code, "{}", &options).await;
        assert_eq!((result(&record), record.calls[0].status), (json!(1), Status::Ok));
    }
    let race = "Promise.race([1, 6e5].map((delay) => new Promise((done) => setTimeout(done, delay, delay))))";
    let record = snippet(JavaScript, &format!("await {race}"), "{}", &options).await;
    assert!(result(&record) == 1 && record.warnings[0].message.contains("lost a race"), "{:?}", record.warnings);
    let record = snippet(JavaScript, &format!("{race}; 1"), "{}", &with_limits(&[("timeout", "1200ms")])).await;
    failure(&record, ErrorKind::Timeout, "ran out of time");
    let record = snippet(Python, "tools.send(text='a')\n1", "{}", &options).await;
    assert!(record.warnings[0].message.contains("tools.send did not run"), "{:?}", record.warnings);
    assert_eq!(sent.count(), 2);
}

#[tokio::test]
async fn an_error_shows_the_authors_own_line_and_names() {
    let options = Sent::options().1;
    for (language, code, message, stack) in [
        (Python, "a = 0\n1 / a", "division by zero", "line 2, in <module>\n    1 / a\n    ~~^~~"),
        (Python, "await tools.send('a')", "`await tools.send(text=…)`", "line 1"),
        (Python, "r = tools.send()\nr['a']", "put `await`", "line 2"),
        (Python, "import sys\nsys.exit(3)", "exited with code 3", "line 2"),
        (JavaScript, "const x = {}; x.foo(1, x.a)", "x.foo is not a function", "code.js:1:17"),
        (TypeScript, "const x: any = {};\n  x.a?.b; x.foo(1)", "x.foo is not a function", "code.ts:2:13"),
        (JavaScript, "await tools.send('a')", "`await tools.send({ text: … })`", "code.js:1:"),
    ] {
        let record = snippet(language, code, "{}", &options).await;
        let shown = failure(&record, ErrorKind::Exception, message).stack.as_deref().unwrap();
        assert!(shown.contains(stack), "{code}: {shown}");
    }
}

#[tokio::test]
async fn a_run_that_is_stopped_says_where_it_was() {
    for (language, code, line) in [
        (Python, "def spin():\n    while True: pass\nx = 1\nspin()", "line 2, in spin"),
        (Python, "import time\n\ntime.sleep(600)", "line 3"),
        (JavaScript, "function spin() {\n  let i = 0;\n  for (;;) i++;\n}\nspin()", "spin (code.js:3:"),
        (JavaScript, "setInterval(() => {}, 1e6); 1", "pending work (timers: 1, calls: 0)"),
    ] {
        let record = snippet(language, code, "{}", &with_limits(&[("timeout", "300ms")])).await;
        let stack = failure(&record, ErrorKind::Timeout, "300ms").stack.as_deref().unwrap_or_default();
        assert!(stack.contains(line), "{code}: {stack}");
    }
    let record = snippet(Python, "x = 1\nwhile x: pass", "{}", &with_limits(&[("fuel", "1e7")])).await;
    assert!(failure(&record, ErrorKind::Fuel, "fuel").stack.as_deref().unwrap().contains("while x: pass"));
}
