//! Which runs get compiled code, and how that meets the limits, the cache, secrets, replay and sessions.

use std::path::Path;

use serde_json::json;
use stepbox::{
    BatchRequest, Compile, ErrorKind, Executor, Language, Record, RunOptions, Service, Step, Store, Target, Workspace,
};

use crate::support::{
    BOTH, EXECUTOR, cache_dir, config, failure, folder, in_memory, lies_in_clear, result, session, snippet, source,
    step, with_limits,
};

/// A loop of `x` rounds.
fn counting(language: Language) -> &'static str {
    match language {
        Language::Python => "total = 0\nfor i in range(x):\n    total = (total * 3 + i) % 1000\nreturn total",
        _ => "let total = 0;\nfor (let i = 0; i < x; i++) total = (total * 3 + i) % 1000;\nreturn total;",
    }
}

const BRIEF: &str = r#"{"x": 20000}"#;
const LONG: &str = r#"{"x": 2000000}"#;

fn compiling(compile: Compile) -> RunOptions {
    let mut options = RunOptions::default();
    (options.compile, options.seed) = (compile, Some(1));
    options
}

#[track_caller]
fn assert_compiled(record: &Record, interpreted: &Record) {
    assert_eq!(result(record), result(interpreted));
    assert!(record.usage.fuel < interpreted.usage.fuel * 2 / 3, "{:?} against {:?}", record.usage, interpreted.usage);
}

/// A cache that has the interpreters and no function.
async fn cache_without_functions() -> tempfile::TempDir {
    for language in BOTH {
        result(&EXECUTOR.run(&step(language, "return 1"), "{}", &RunOptions::default()).await);
    }
    let cache = tempfile::tempdir().unwrap();
    drop(executor_with_cache(cache.path()));
    for entry in std::fs::read_dir(cache_dir().join("compiled")).unwrap().flatten() {
        if ["base-", "code-", "library-"].iter().any(|label| entry.file_name().to_string_lossy().starts_with(label)) {
            // Another test may be replacing it.
            let _ = std::fs::copy(entry.path(), cache.path().join("compiled").join(entry.file_name()));
        }
    }
    cache
}

fn executor_with_cache(cache: &Path) -> Executor {
    let mut config = config();
    config.cache_dir = Some(cache.to_owned());
    Executor::new(config).unwrap()
}

fn cached_functions(cache: &Path) -> usize {
    let files = std::fs::read_dir(cache.join("functions")).unwrap().flatten();
    files.filter(|file| file.path().extension().is_none()).count()
}

#[tokio::test]
async fn prepared_steps_batches_and_loops_are_compiled_unless_that_is_turned_off() {
    for language in BOTH {
        let (step, auto) = (step(language, counting(language)), compiling(Compile::Auto));
        let prepared = EXECUTOR.prepare(&step, &auto).await.unwrap();
        let interpreted = prepared.run(BRIEF, &compiling(Compile::Never)).await;
        assert_compiled(&prepared.run(BRIEF, &auto).await, &interpreted);
        let batch = EXECUTOR.batch(&Target::Step(step), &auto).await.unwrap();
        assert_compiled(&batch.run_row(0, BRIEF).await, &interpreted);

        let script = json!({
            "type": "rawscript",
            "language": if language == Language::Python { "python3" } else { "bun" },
            "content": source(language, counting(language)),
            "input_transforms": {"x": {"type": "static", "value": 20_000}},
        });
        let each = json!({
            "type": "forloopflow",
            "iterator": {"type": "static", "value": [1, 2]},
            "modules": [{"id": "count", "value": script}],
        });
        let flow = json!({"value": {"modules": [{"id": "each", "value": each}]}}).to_string();
        let flow = in_memory(&[("f/a/each.flow.json", &flow)]).flow("f/a/each").unwrap();
        let interpreted = EXECUTOR.run_flow(&flow, "{}", &compiling(Compile::Never)).await;
        assert_compiled(&EXECUTOR.run_flow(&flow, "{}", &auto).await, &interpreted);

        let branches = json!({"type": "branchall", "branches": [{"modules": [{"id": "count", "value": script}]}]});
        let flow = json!({"value": {"modules": [{"id": "all", "value": branches}]}}).to_string();
        let once = in_memory(&[("f/a/all.flow.json", &flow)]).flow("f/a/all").unwrap();
        let fuel = EXECUTOR.run_flow(&once, "{}", &auto).await.usage.fuel;
        assert!(fuel > interpreted.usage.fuel / 3, "a branch is no loop, but used {fuel}");
    }
}

#[tokio::test]
async fn a_single_run_compiles_only_when_it_is_long_and_its_fuel_does_not_depend_on_the_cache() {
    let cache = cache_without_functions().await;
    let auto = compiling(Compile::Auto);
    for language in BOTH {
        let (executor, step) = (executor_with_cache(cache.path()), step(language, counting(language)));
        let before = cached_functions(cache.path());
        result(&executor.run(&step, BRIEF, &auto).await);
        assert_eq!(cached_functions(cache.path()), before);

        let cold = executor.run(&step, LONG, &auto).await;
        assert_compiled(&cold, &executor.run(&step, LONG, &compiling(Compile::Never)).await);
        assert_eq!(cached_functions(cache.path()), before + 1);
        let loaded = executor.run(&step, LONG, &auto).await;
        let from_disk = executor_with_cache(cache.path()).run(&step, LONG, &auto).await;
        assert_eq!([loaded.usage.fuel, from_disk.usage.fuel], [cold.usage.fuel; 2]);
    }
}

#[tokio::test]
async fn compiled_code_meets_every_limit() {
    for (language, spins, grows) in [
        (Language::JavaScript, "for (;;) try { for (;;); } catch {}", "for (const all = [];;) all.push([all.length]);"),
        (Language::Python, "while True:\n    pass", "kept = []\nwhile True:\n    kept.append([len(kept)])"),
    ] {
        for (body, limit, kind) in [
            (spins, ("fuel", "1e7"), ErrorKind::Fuel),
            (spins, ("timeout", "100ms"), ErrorKind::Timeout),
            (grows, ("memory", "48MiB"), ErrorKind::Memory),
        ] {
            let mut options = with_limits(&[limit]);
            options.compile = Compile::Always;
            let record = EXECUTOR.run(&step(language, body), "{}", &options).await;
            failure(&record, kind, limit.0);
            assert!(record.usage.fuel <= options.limits.fuel);
        }
    }
}

#[tokio::test]
async fn a_run_that_has_waited_for_the_compiler_is_still_stopped_at_its_timeout() {
    // No other test has this function, so it is not loaded yet.
    let body = "for (let n = 0; n < 500000.25; ) n++;\nawait new Promise((wake) => setTimeout(wake, 900));\nconsole.log('late');";
    let record = EXECUTOR.run(&step(Language::JavaScript, body), "{}", &with_limits(&[("timeout", "100ms")])).await;
    failure(&record, ErrorKind::Timeout, "100ms");
    assert_eq!(record.logs, "");
}

#[tokio::test]
async fn a_snippet_that_is_stopped_in_compiled_code_has_its_line() {
    for (language, code, line) in [
        (Language::JavaScript, "function spin() {\n  let n = 0;\n  for (;;) n = 1 - n;\n}\nspin();", ":3"),
        (Language::Python, "def spin():\n    n = 0\n    while True: n = 1 - n\nspin()", "line 3"),
    ] {
        let mut options = with_limits(&[("fuel", "2e8")]);
        for compile in [Compile::Auto, Compile::Always] {
            options.compile = compile;
            let record = snippet(language, code, "{}", &options).await;
            let stack = failure(&record, ErrorKind::Fuel, "").stack.as_deref().unwrap_or_default();
            assert!(stack.contains(line), "{compile:?}: {stack}");
        }
    }
}

#[tokio::test]
async fn a_flood_of_hot_functions_ends_at_the_timeout_or_stays_interpreted() {
    let flood = |count: &str| {
        let function = "new Function('n', `while (n < ${i}.5) n++; return n;`)";
        step(
            Language::JavaScript,
            &format!("let sum = 0;\nfor (let i = 0; i < {count}; i++) sum += {function}(0);\nreturn sum;"),
        )
    };
    let mut options = compiling(Compile::Always);
    assert_eq!(result(&EXECUTOR.run(&flood("600"), "{}", &options).await), 600 * 601 / 2);
    options.limits.set("timeout", "100ms").unwrap();
    failure(&EXECUTOR.run(&flood("Infinity"), "{}", &options).await, ErrorKind::Timeout, "100ms");
}

#[tokio::test]
async fn the_cache_of_functions_holds_no_text_of_a_step() {
    const SECRET: &str = "tok-9f2c71d4e8b3";
    let cache = cache_without_functions().await;
    let executor = executor_with_cache(cache.path());
    for (language, body) in [
        (Language::JavaScript, "return new Function(`let n = 0; while (n < 9) n++; return n + '${x}'.length;`)();"),
        (Language::Python, "exec(f'def f(): return 9 + len({x!r})', globals())\nreturn f()"),
    ] {
        let (args, before) = (json!({"x": SECRET}).to_string(), cached_functions(cache.path()));
        assert_eq!(result(&executor.run(&step(language, body), &args, &compiling(Compile::Always)).await), 25);
        assert!(cached_functions(cache.path()) > before);
    }
    assert!(!lies_in_clear(&cache.path().join("functions"), SECRET));
}

#[tokio::test]
async fn a_run_that_fitted_its_fuel_only_because_it_was_compiled_replays() {
    for language in BOTH {
        let (state, mut options) = (folder(&[]), compiling(Compile::Auto));
        let step = Step::new(language, source(language, counting(language)));
        let prepared = EXECUTOR.prepare(&step, &options).await.unwrap();
        options.limits.fuel = prepared.run(BRIEF, &options).await.usage.fuel;
        failure(&EXECUTOR.run(&step, BRIEF, &options).await, ErrorKind::Fuel, "");

        let store = Store::open(state.path()).unwrap();
        (options.store, options.workspace) = (Some(store.clone()), Some(Workspace::empty()));
        let recorded = prepared.run(BRIEF, &options).await;
        let run = store.run("last").unwrap();
        let replay = EXECUTOR.replay(&run, None, &RunOptions::default()).await.unwrap();
        assert_eq!((result(&replay.record), replay.record.usage.fuel), (result(&recorded), recorded.usage.fuel));
        let interpreted = EXECUTOR.replay(&run, None, &compiling(Compile::Never)).await.unwrap();
        failure(&interpreted.record, ErrorKind::Fuel, "");
    }
}

#[tokio::test]
async fn both_the_sender_and_the_worker_of_a_batch_can_turn_compiling_off() {
    let fuel = async |of_sender, of_worker| {
        let mut request = BatchRequest::new(Target::Step(step(Language::JavaScript, counting(Language::JavaScript))));
        (request.compile, request.seed) = (of_sender, Some(1));
        let batch = Service::new(&EXECUTOR, &compiling(of_worker)).batch(&request).await.unwrap();
        batch.run_row(0, BRIEF).await.usage.fuel
    };
    let interpreted = fuel(Compile::Never, Compile::Never).await;
    assert!(fuel(Compile::Auto, Compile::Auto).await < interpreted);
    for other in [Compile::Auto, Compile::Always] {
        assert_eq!([fuel(Compile::Never, other).await, fuel(other, Compile::Never).await], [interpreted; 2]);
    }
}

#[tokio::test]
async fn a_session_is_not_compiled_so_its_functions_outlast_a_fork() {
    for (language, defines) in [
        (Language::JavaScript, "function count(n) { let i = 0; while (i < n) i++; return i; }\ncount(1e6)"),
        (Language::Python, "def count(n):\n    i = 0\n    while i < n: i += 1\n    return i\ncount(1000000)"),
    ] {
        let (session, always) = (session(language), compiling(Compile::Always));
        assert_eq!(result(&session.run(defines, "{}", &always).await), 1_000_000);
        assert_eq!(result(&session.fork().await.unwrap().run("count(5)", "{}", &always).await), 5);
    }
}
