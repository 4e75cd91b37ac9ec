//! Whatever a step does, it ends with the error of the limit that it met.

use std::time::Duration;

use serde_json::json;
use stepbox::ErrorKind::{BadArgs, BadResult, Exception, Fuel, Memory, ResultSize, Stack, Syntax, Timeout};
use stepbox::{Language, RunOptions, Step};

use crate::support::{BOTH, EXECUTOR, failure, js, python, result, step, with_limits};

#[tokio::test]
async fn an_endless_loop_runs_out_of_fuel_and_keeps_its_logs() {
    let options = with_limits(&[("fuel", "5e6")]);
    let records = [
        js("console.log('loading'); for (;;) try { for (;;); } catch {}", &options).await,
        python("print('loading', end='')\nwhile True: pass", &options).await,
    ];
    for record in records {
        failure(&record, Fuel, "(the limit is 5000000); raise it with --fuel");
        assert_eq!((record.usage.fuel, record.logs.trim()), (5_000_000, "loading"));
    }
}

#[tokio::test]
async fn the_timeout_ends_computing_sleeping_and_looping_on_the_host() {
    let options = with_limits(&[("timeout", "200ms")]);
    for body in [
        "for (;;);",
        "await new Promise((wake) => setTimeout(wake, 1e9));",
        "for (;;) await null;",
        "/(a+)+$/.test('a'.repeat(99) + 'b');",
    ] {
        failure(&js(body, &options).await, Timeout, "(the limit is 200ms); raise it with --timeout");
    }
    for body in [
        "while True: pass",
        "import time; time.sleep(1e6)",
        "import os\nwhile True: os.urandom(1 << 20)",
        "return 9 ** 9 ** 9",
    ] {
        failure(&python(body, &options).await, Timeout, "--timeout");
    }
}

/// On one thread, so the short runs end only if the endless ones give way.
#[tokio::test]
async fn a_timeout_fires_while_other_steps_hog_the_thread() {
    let endless = EXECUTOR.prepare(&step(Language::JavaScript, "for (;;);"), &RunOptions::default()).await.unwrap();
    let (forever, briefly) = (with_limits(&[("timeout", "1h"), ("fuel", "1e18")]), with_limits(&[("timeout", "50ms")]));
    let hog = || {
        let (endless, forever) = (endless.clone(), forever.clone());
        tokio::spawn(async move { endless.run("{}", &forever).await })
    };
    let hogs: Vec<_> = (0..4).map(|_| hog()).collect();
    failure(&endless.run("{}", &briefly).await, Timeout, "50ms");
    failure(&python("import time; time.sleep(1e6)", &briefly).await, Timeout, "50ms");
    assert!(hogs.iter().all(|hog| !hog.is_finished()));
}

#[tokio::test]
async fn endless_allocation_meets_the_memory_limit_even_if_it_is_caught() {
    let options = with_limits(&[("memory", "32MiB")]);
    let mut records = Vec::new();
    for body in [
        "const a = []; for (;;) try { a.push(new Uint8Array(1e6)); } catch {}",
        "for (let a; ; ) a = { a };",
        "'x'.repeat(1e9).split('');",
    ] {
        records.push(js(body, &options).await);
    }
    for body in [
        "a = []\nwhile True:\n  try: a.append(bytearray(10**6))\n  except MemoryError: pass",
        "a = None\nwhile True: a = [a]",
        "bytes(2 * 10**9)",
    ] {
        records.push(python(body, &options).await);
    }
    for record in records {
        failure(&record, Memory, "(the limit is 32MiB); raise it with --memory");
        assert!(record.usage.peak_memory_bytes <= 32 << 20);
    }
}

#[tokio::test]
async fn a_memory_limit_below_the_interpreters_own_size_is_a_memory_error() {
    for language in BOTH {
        let (step, options) = (step(language, "return 'tiny'"), with_limits(&[("memory", "1MiB")]));
        failure(&EXECUTOR.run(&step, "{}", &options).await, Memory, "--memory");
        failure(&EXECUTOR.prepare(&step, &options).await.unwrap().run("{}", &options).await, Memory, "--memory");
    }
}

#[tokio::test]
async fn garbage_in_cycles_is_collected() {
    let options = with_limits(&[("memory", "48MiB")]);
    assert_eq!(result(&js("for (let i = 0; i < 1e6; i++) { const a = { i }; a.a = a; } return 1;", &options).await), 1);
    assert_eq!(result(&python("for i in range(10**6):\n  a = {'i': i}; a['a'] = a\nreturn 1", &options).await), 1);
}

#[tokio::test]
async fn pending_timers_cannot_fill_the_host() {
    failure(&js("for (;;) setTimeout(main, 1e6);", &RunOptions::default()).await, Memory, "timers and calls pending");
}

#[tokio::test]
async fn deep_recursion_meets_the_stack_limit_also_inside_the_interpreter() {
    let options = RunOptions::default();
    let nested = "let a = []; for (let i = 0; i < 1e5; i++) a = [a];";
    for body in [
        "const f = () => f() + 1; f();",
        "JSON.parse('['.repeat(1e6));",
        &format!("{nested} String(a);"),
        "new RegExp('(?:'.repeat(1e6));",
        "eval('('.repeat(1e6));",
    ] {
        failure(&js(body, &options).await, Stack, "recursion");
    }
    let nested = "a = []\nfor _ in range(10**5): a = [a]\n";
    for body in [
        "main(x)",
        "import json; json.loads('[' * 100000)",
        &format!("{nested}repr(a)"),
        "import re; re.compile('(' * 10**5)",
        "import sys; sys.setrecursionlimit(10**8); list(map(main, [x]))",
    ] {
        failure(&python(body, &options).await, Stack, "recursion");
    }
}

#[tokio::test]
async fn ordinary_recursion_works_and_overflow_can_be_caught() {
    let options = RunOptions::default();
    let body = "const f = (n) => (n ? [n].map((k) => f(k - 1))[0] + 1 : 0); try { f(1e9); } catch (e) { return [f(1000), e.name]; }";
    assert_eq!(result(&js(body, &options).await), json!([1000, "RangeError"]));
    let body = "import functools\n@functools.cache\ndef f(n): return f(n - 1) + 1 if n else 0\ntry: f(10**9)\nexcept RecursionError: return f(1000)";
    assert_eq!(result(&python(body, &options).await), 1000);
}

#[tokio::test]
async fn a_result_must_be_small_shallow_and_free_of_cycles() {
    let options = with_limits(&[("max_result", "100KiB")]);
    assert_eq!(js("return 'x'.repeat(102398);", &options).await.result.get().len(), 102_400);
    failure(
        &js("return 'x'.repeat(102399);", &options).await,
        ResultSize,
        "(the limit is 100KiB); raise it with --max-result",
    );
    failure(&python("return 'x' * 10**6", &options).await, ResultSize, "--max-result");
    failure(
        &js("let a = null; for (let i = 0; i < 5000; i++) a = { a }; return a;", &options).await,
        BadResult,
        "depth",
    );
    failure(&python("a = None\nfor _ in range(5000): a = {'a': a}\nreturn a", &options).await, BadResult, "depth");
    failure(&js("const a = { b: [] }; a.b.push(a); return a;", &options).await, BadResult, "cycle at result.b[0]");
    failure(&python("a = {'b': []}; a['b'].append(a); return a", &options).await, BadResult, "cycle at result['b'][0]");
    failure(&js("return '\\ud800';", &options).await, BadResult, "surrogate");
    failure(&python("return ['\\ud800']", &options).await, BadResult, "surrogate");
}

#[tokio::test]
async fn a_flood_of_output_is_cut_and_the_step_goes_on() {
    let options = with_limits(&[("max_logs", "1001")]);
    for record in [
        js("for (let i = 0; i < 1e4; i++) console.log('éé'); return 1;", &options).await,
        python("print('éé\\n' * 10**6); return 1", &options).await,
    ] {
        assert_eq!((result(&record), record.logs_truncated, record.logs), (json!(1), true, "éé\n".repeat(200)));
    }
}

#[tokio::test]
async fn a_huge_error_is_cut() {
    let options = RunOptions::default();
    for record in [
        js("throw new Error('x'.repeat(1e7));", &options).await,
        python("raise ValueError('x' * 10**7)", &options).await,
    ] {
        assert!(failure(&record, Exception, "(cut)").message.len() < 70_000);
    }
}

#[tokio::test]
async fn a_promise_that_nothing_can_settle_fails_without_waiting_for_the_timeout() {
    let mut options = RunOptions::default();
    options.limits.timeout = Duration::MAX;
    failure(&js("await new Promise(() => {});", &options).await, Exception, "nothing can settle");
}

#[tokio::test]
async fn arguments_must_be_a_small_and_shallow_object() {
    let (step, options) = (step(Language::Python, "return x"), with_limits(&[("max_args", "1KiB")]));
    let (deep, long) =
        (format!("{{\"x\":{}{}}}", "[".repeat(100), "]".repeat(100)), json!({"x": "x".repeat(1024)}).to_string());
    for (args, words) in [
        ("[1]", "object"),
        ("{", "not JSON"),
        (&deep, "depth"),
        (&long, "--max-args"),
        (r#"{"x":"\ud800"}"#, "surrogate"),
    ] {
        failure(&EXECUTOR.run(&step, args, &options).await, BadArgs, words);
    }
}

#[tokio::test]
async fn typescript_that_the_parser_would_never_finish_is_refused() {
    let body = format!("return {}1{}", "f</*>)*/(a=".repeat(60), ")".repeat(60));
    failure(&EXECUTOR.run(&step(Language::TypeScript, &body), "{}", &RunOptions::default()).await, Syntax, "nests");
}

#[tokio::test]
async fn deeply_nested_source_is_refused_and_the_host_lives() {
    let options = RunOptions::default();
    for language in [Language::JavaScript, Language::TypeScript, Language::Python] {
        failure(&EXECUTOR.run(&step(language, &"(".repeat(100_000)), "{}", &options).await, Syntax, "step.");
        failure(&EXECUTOR.run(&Step::new(language, " ".repeat(2 << 20)), "{}", &options).await, Syntax, "at most 1MiB");
        for unit in ["- ", "(')'+", "x."] {
            let record =
                EXECUTOR.run(&step(language, &format!("return {}x", unit.repeat(20_000))), "{}", &options).await;
            assert!(
                record.error.is_some_and(|error| [Syntax, Stack, Memory, Exception].contains(&error.kind))
                    || unit == "- ",
                "{language:?} {unit}"
            );
        }
    }
}
