//! Every run starts fresh, sees nothing of the host, and repeats only when asked to.

use std::collections::BTreeSet;
use std::time::{Duration, UNIX_EPOCH};

use serde_json::{Value, json};
use stepbox::{Executor, Language, RunOptions, Step};

use crate::support::{BOTH, EXECUTOR, config, js, python, result, step};

const RANDOM: [(Language, &str); 2] = [
    (Language::JavaScript, "return [Math.random(), crypto.randomUUID()];"),
    (
        Language::Python,
        "import random, uuid, secrets\nreturn [random.random(), str(uuid.uuid4()), secrets.token_hex()]",
    ),
];

#[tokio::test]
async fn nothing_that_a_run_changes_shows_in_the_next() {
    let javascript = "import fs from 'node:fs'; let runs = 0; export function main() {
        const seen = [++runs, globalThis.mark, [].mark, process.env.MARK, fs.readdirSync('/tmp')];
        globalThis.mark = Array.prototype.mark = process.env.MARK = 1; fs.writeFileSync('/tmp/mark', '1'); return seen; }";
    let python = "import builtins, json, os\nruns = []\ndef main():\n  runs.append(1)\n  \
        seen = [len(runs), getattr(builtins, 'mark', None), getattr(json, 'mark', None), os.getenv('MARK'), os.listdir('/tmp')]\n  \
        builtins.mark = json.mark = os.environ['MARK'] = '1'; open('/tmp/mark', 'w').close()\n  return seen";
    for (language, source) in BOTH.into_iter().zip([javascript, python]) {
        let prepared = EXECUTOR.prepare(&Step::new(language, source), &RunOptions::default()).await.unwrap();
        for _ in 0..3 {
            assert_eq!(result(&prepared.run("{}", &RunOptions::default()).await), json!([1, null, null, null, []]));
        }
    }
}

#[tokio::test]
async fn without_grants_a_step_sees_no_file_or_variable_of_the_host() {
    let body = "import os\nreturn [sorted(os.listdir('/')), os.path.exists('/etc/passwd'), os.path.exists('/tmp/../../proc'), \
        [name for name in os.environ if not name.startswith('WM_')]]";
    assert_eq!(
        result(&python(body, &RunOptions::default()).await),
        json!([["step", "tmp", "usr"], false, false, ["PATH"]])
    );
    let body = "return Object.keys(process.env).filter((name) => !name.startsWith('WM_'));";
    assert_eq!(result(&js(body, &RunOptions::default()).await), json!(["PATH"]));
}

#[tokio::test]
async fn randomness_differs_between_runs_and_executors() {
    let (other, options) = (Executor::new(config()).unwrap(), RunOptions::default());
    for (language, body) in RANDOM {
        let mut values = Vec::new();
        for executor in [&*EXECUTOR, &other] {
            let prepared = executor.prepare(&step(language, body), &options).await.unwrap();
            for _ in 0..2 {
                values.extend(
                    result(&prepared.run("{}", &options).await).as_array().unwrap().iter().map(Value::to_string),
                );
            }
        }
        assert_eq!(values.iter().collect::<BTreeSet<_>>().len(), values.len(), "{values:?}");
    }
}

#[tokio::test]
async fn a_seed_and_a_clock_repeat_result_and_fuel_with_or_without_an_image() {
    let mut options = RunOptions::default();
    (options.seed, options.now) = (Some(7), Some(UNIX_EPOCH));
    for (language, body) in RANDOM {
        let (executor, step) = (Executor::new(config()).unwrap(), step(language, body));
        let once = executor.run(&step, "{}", &options).await;
        let again = executor.prepare(&step, &options).await.unwrap().run("{}", &options).await;
        assert_eq!((result(&once), once.usage.fuel), (result(&again), again.usage.fuel));
        let mut other_seed = options.clone();
        other_seed.seed = Some(8);
        assert_ne!(result(&once), result(&executor.run(&step, "{}", &other_seed).await));
    }
}

#[tokio::test]
async fn a_set_clock_advances_only_by_sleeps() {
    let mut options = RunOptions::default();
    options.now = Some(UNIX_EPOCH + Duration::from_secs(1000));
    let body = "const a = Date.now(); for (let i = 0; i < 1e5; i++); await new Promise((wake) => setTimeout(wake, 25)); return [a, Date.now()];";
    assert_eq!(result(&js(body, &options).await), json!([1_000_000, 1_000_025]));
    let body = "import time\na = time.time_ns(); sum(range(10**5)); time.sleep(0.025)\nreturn [a // 10**6, time.time_ns() // 10**6]";
    assert_eq!(result(&python(body, &options).await), json!([1_000_000, 1_000_025]));
}

#[tokio::test]
async fn top_level_code_runs_in_every_run() {
    let sources = [
        "const at = Date.now(); console.log('top'); export const main = () => at / 1000;",
        "import time\nat = int(time.time()); print('top')\ndef main(): return at",
    ];
    for (language, source) in BOTH.into_iter().zip(sources) {
        let mut options = RunOptions::default();
        let prepared = EXECUTOR.prepare(&Step::new(language, source), &options).await.unwrap();
        for seconds in [5, 6] {
            options.now = Some(UNIX_EPOCH + Duration::from_secs(seconds));
            let record = prepared.run("{}", &options).await;
            assert_eq!((result(&record), record.logs.as_str()), (json!(seconds), "top\n"));
        }
    }
}
