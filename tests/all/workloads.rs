//! Fuel does not depend on the machine, so it can guard the speed of the benchmark's workloads.

use serde_json::Value;
use stepbox::{Compile, RunOptions, Step};

use crate::support::{BOTH, EXECUTOR, repository, result};

/// For JavaScript and then Python, the fuel of a prepared run, compiled and interpreted. Each has about a tenth to spare.
const CEILINGS: [(&str, [[u64; 2]; 2]); 8] = [
    ("add", [[700, 700], [15_500, 15_500]]),
    ("transform", [[1_400_000, 2_450_000], [1_400_000, 3_650_000]]),
    ("text", [[1_950_000, 3_300_000], [1_650_000, 2_950_000]]),
    ("relay", [[1_850_000, 2_050_000], [2_150_000, 2_450_000]]),
    ("cpu", [[46_000_000, 290_000_000], [119_000_000, 380_000_000]]),
    ("floats", [[15_300_000, 147_000_000], [31_500_000, 127_000_000]]),
    ("fuzzy", [[15_500_000, 160_000_000], [40_500_000, 137_000_000]]),
    ("objects", [[20_000_000, 87_500_000], [21_500_000, 102_000_000]]),
];

fn read(file: &str) -> String {
    std::fs::read_to_string(repository(&format!("benches/workloads/{file}"))).unwrap()
}

#[tokio::test]
async fn the_workloads_give_their_results_within_their_fuel() {
    let mut options = RunOptions::default();
    for (name, ceilings) in CEILINGS {
        let expected: Value = serde_json::from_str(&read(&format!("{name}.expected.json"))).unwrap();
        for (language, ceilings) in BOTH.into_iter().zip(ceilings) {
            let step = Step::new(language, read(&format!("{name}.{}", language.extension())));
            let prepared = EXECUTOR.prepare(&step, &options).await.unwrap();
            for (compile, ceiling) in [Compile::Auto, Compile::Never].into_iter().zip(ceilings) {
                options.compile = compile;
                let record = prepared.run(&read(&format!("{name}.args.json")), &options).await;
                assert_eq!(result(&record), expected);
                assert!(record.usage.fuel <= ceiling, "{name} in {language:?}, {compile:?}: {}", record.usage.fuel);
            }
        }
    }
}
