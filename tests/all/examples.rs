//! Every example runs.

use std::path::PathBuf;

use serde_json::json;

use crate::support::{folder, repository, stepbox};

fn entries(folder: &str) -> impl Iterator<Item = PathBuf> {
    std::fs::read_dir(repository("guest-examples").join(folder)).unwrap().map(|entry| entry.unwrap().path())
}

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
    let count = |folder| entries(folder).filter(|path| path.is_file() && path.extension().is_some()).count();
    assert_eq!(count("components") + count("steps"), expected.len(), "an example has no test");
    let here = folder(&[]);
    for (file, args, result) in expected {
        let file = repository("guest-examples").join(file);
        assert_eq!(stepbox(&here, &["run", file.to_str().unwrap(), "--args", &args.to_string()]).json(0), result);
    }
}

/// These need toolchains, so `.ci/run components` tests them, by the commands of that page.
#[test]
fn the_manual_goes_into_each_folder_of_component_examples() {
    let page = std::fs::read_to_string(repository("docs/components.md")).unwrap();
    let folders: Vec<_> = entries("components").filter(|path| path.is_dir()).collect();
    assert!(!folders.is_empty());
    for folder in folders {
        let command = format!("cd guest-examples/components/{}\n", folder.file_name().unwrap().display());
        assert!(page.contains(&command), "an example has no test: the page lacks {command}");
    }
}
