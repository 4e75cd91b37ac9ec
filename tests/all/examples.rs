//! Every example runs.

use serde_json::json;

use crate::support::{folder, repository, stepbox};

#[test]
fn each_example_step_gives_its_result() {
    let expected = [
        ("components/add.wat", json!({"a": 19, "b": 23}), json!(42)),
        ("components/echo-command.wat", json!({"any": ["thing"]}), json!({"any": ["thing"]})),
        (
            "steps/discount.py",
            json!({"units": 60, "unit_price": 64, "discount_percent": 20}),
            json!({"total": "3072.00"}),
        ),
        ("steps/greet.ts", json!({"name": "Ada"}), json!("Hello, Ada.")),
        ("steps/word_count.js", json!({"text": "Thé thé, ho"}), json!({"thé": 2, "ho": 1})),
    ];
    let count = |folder| std::fs::read_dir(repository("guest-examples").join(folder)).unwrap().count();
    assert_eq!(count("components") + count("steps"), expected.len(), "an example has no test");
    let here = folder(&[]);
    for (file, args, result) in expected {
        let file = repository("guest-examples").join(file);
        assert_eq!(stepbox(&here, &["run", file.to_str().unwrap(), "--args", &args.to_string()]).json(0), result);
    }
}
