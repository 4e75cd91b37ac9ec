//! The manual's commands and examples work as shown.
//!
//! Each page runs in one shell, in a fresh folder with a copy of `guest-examples`.
//!
//! | Block | Test |
//! |---|---|
//! | `sh` | Every command succeeds, or leaves a flow waiting |
//! | `console` | Each `$` line prints what follows it, where `…` is any text. If nothing follows, as `sh` |
//! | `rust` | Is also in this file, and so is compiled and run |
//! | With a first line such as `# step.py` | Is saved as that file |
//! | With a second word such as `needs-network` | Is not run here. The packages' tests run the agent guide |

use std::error::Error;
use std::path::{Path, PathBuf};
use std::process::Command;

use serde_json::json;

use crate::support::{EXECUTOR, Output, cache_dir, folder, repository, result};

const END_OF_COMMAND: char = '\x1e';
const FAILED: &str = "\x1ffailed: ";

struct Block {
    line: usize,
    language: String,
    text: String,
}

/// Commands, and what they print if the page shows that.
struct Example {
    line: usize,
    script: String,
    shown: String,
}

fn pages() -> Vec<PathBuf> {
    let entries = ["docs", "docs/guides"].into_iter().flat_map(|name| std::fs::read_dir(repository(name)).unwrap());
    let docs = entries.map(|entry| entry.unwrap().path());
    docs.filter(|file| file.extension().is_some_and(|ending| ending == "md")).chain([repository("README.md")]).collect()
}

fn blocks(page: &str) -> Vec<Block> {
    let (mut lines, mut blocks) = (page.lines().zip(1..), Vec::new());
    while let Some((info, line)) = lines.find_map(|(text, line)| Some((text.strip_prefix("```")?, line))) {
        let inside = lines.by_ref().map(|(text, _)| text).take_while(|text| *text != "```");
        let text = inside.flat_map(|text| [text, "\n"]).collect();
        if !info.contains(" needs-") {
            blocks.push(Block { line, language: info.to_owned(), text });
        }
    }
    blocks
}

fn file_name(text: &str) -> Option<&str> {
    let first = text.lines().next()?;
    let name = first.strip_prefix("# ").or(first.strip_prefix("// "))?;
    (name.contains('.') && !name.contains([' ', '\''])).then_some(name)
}

fn examples(page: &str) -> Vec<Example> {
    let mut examples: Vec<Example> = Vec::new();
    for Block { line, language, text } in blocks(page) {
        let silent = |line, script| Example { line, script, shown: String::new() };
        match (language.as_str(), file_name(&text)) {
            ("sh" | "bash", _) => examples.push(silent(line, text.clone())),
            ("console", _) => {
                for (text, line) in text.split_inclusive('\n').zip(line + 1..) {
                    match (text.strip_prefix("$ "), examples.last_mut()) {
                        (Some(command), _) => examples.push(silent(line, command.to_owned())),
                        (None, Some(last)) if last.script.ends_with("\\\n") => last.script.push_str(text),
                        (None, last) => last.expect("a console block starts with `$`").shown.push_str(text),
                    }
                }
            }
            (_, Some(name)) => examples
                .push(silent(line, format!("mkdir -p \"$(dirname '{name}')\"; cat > '{name}' <<'FILE'\n{text}FILE\n"))),
            _ => {}
        }
    }
    examples
}

/// Without what differs from one time to the next: the ids of runs, and notes on compiling.
fn steady(text: &str) -> String {
    let is_id = |word: &str| word.len() == 12 && word.bytes().all(|byte| byte.is_ascii_hexdigit());
    let lines = text.lines().filter(|line| !line.starts_with("note: compiling")).map(str::trim_end);
    let text: String = lines.flat_map(|line| [line, "\n"]).collect();
    let words = text.split(|character: char| !character.is_ascii_alphanumeric());
    words.filter(|word| is_id(word)).fold(text.clone(), |text, id| text.replace(id, "RUN"))
}

fn fits(shown: &str, printed: &str) -> bool {
    let (shown, printed) = (format!("\n{}", steady(shown)).replace("\n…\n", "\n…"), format!("\n{}", steady(printed)));
    let Some((start, rest)) = shown.split_once('…') else { return shown == printed };
    let (middle, end) = rest.rsplit_once('…').unwrap_or(("", rest));
    let inner = printed.strip_prefix(start).and_then(|text| text.strip_suffix(end));
    inner.is_some_and(|inner| middle.split('…').try_fold(inner, |left, part| Some(left.split_once(part)?.1)).is_some())
}

/// One message for each example of `page` that does not do what is shown.
fn faults(page: &str) -> Vec<String> {
    let (examples, root) = (examples(page), folder(&[]));
    let mut script = format!(
        "cp -r \"$0\" .; exec 2>&1 < /dev/null; set -o pipefail\n\
         trap '[ $? = 3 ] || echo \"{FAILED}$BASH_COMMAND\"' ERR\n"
    );
    for example in &examples {
        script.push_str(&format!("{}printf '{END_OF_COMMAND}'\n", example.script));
    }
    let programs = Path::new(env!("CARGO_BIN_EXE_stepbox")).parent().unwrap();
    let mut shell = Command::new("bash");
    shell.args(["-c", &script]).arg(repository("guest-examples")).current_dir(&root).env_clear();
    shell.env("PATH", format!("{}:/usr/bin:/bin", programs.display())).env("HOME", root.path());
    let output = Output::of(shell.env("STEPBOX_CACHE_DIR", cache_dir()), b"");

    let printed: Vec<_> = output.stdout.split(END_OF_COMMAND).collect();
    if printed.len() != examples.len() + 1 {
        return vec![format!("1: the shell ended early: {output:#?}")];
    }
    let holds = |example: &Example, printed: &str| match printed.split_once(FAILED) {
        _ if example.shown.is_empty() => !printed.contains(FAILED),
        failed => fits(&example.shown, failed.map_or(printed, |(before, _)| before)),
    };
    let wrong = examples.iter().zip(printed).filter(|(example, printed)| !holds(example, printed));
    wrong.map(|(example, printed)| format!("{}: {}printed:\n{printed}", example.line, example.script)).collect()
}

#[test]
fn the_commands_of_every_page_do_what_it_shows() {
    let mut wrong = Vec::new();
    for page in pages() {
        let found = faults(&std::fs::read_to_string(&page).unwrap());
        wrong.extend(found.iter().map(|fault| format!("{}:{fault}", page.display())));
    }
    assert!(wrong.is_empty(), "{}", wrong.join("\n"));
}

#[test]
fn a_page_that_is_wrong_is_caught() {
    let count = |kind: &str, text: &str| faults(&format!("```{kind}\n{text}\n```\n")).len();
    assert_eq!(count("console", "$ seq 4\n1\n…\n4\n$ seq 2\n…\n1\n…\n2\n…\n$ echo no; false\nno"), 0);
    assert_eq!(count("console", "$ seq 2\n1\n$ seq 2\n…\n3\n$ false"), 3);
    assert_eq!([count("sh", "false\ntrue"), count("sh", "exit"), count("sh needs-network", "false")], [1, 1, 0]);
}

#[test]
fn links_lead_to_files_and_headings() {
    let anchor = |heading: &str| {
        let kept =
            heading.trim_start_matches('#').trim().replace(|c: char| !c.is_alphanumeric() && !" -_".contains(c), "");
        kept.to_lowercase().replace(' ', "-")
    };
    let mut broken = Vec::new();
    for page in pages() {
        let text = std::fs::read_to_string(&page).unwrap();
        let prose = text.split("```").step_by(2).flat_map(|part| part.split("](").skip(1));
        for link in prose.filter_map(|rest| Some(rest.split_once(')')?.0)).filter(|link| !link.contains("://")) {
            let (file, wanted) = link.split_once('#').unwrap_or((link, ""));
            let file = if file.is_empty() { page.clone() } else { page.with_file_name(file) };
            let target = std::fs::read_to_string(&file).unwrap_or_default();
            let has_heading = target.lines().any(|line| line.starts_with('#') && anchor(line) == wanted);
            if !file.exists() || !(wanted.is_empty() || has_heading) {
                broken.push(format!("{}: {link}", page.display()));
            }
        }
    }
    assert!(broken.is_empty(), "{broken:#?}");
}

#[test]
fn every_rust_example_is_in_this_file() {
    let bare = |code: &str| code.replace(char::is_whitespace, "");
    let (tested, mut missing) = (bare(include_str!("manual.rs")), Vec::new());
    for page in pages() {
        for block in blocks(&std::fs::read_to_string(&page).unwrap()) {
            if block.language == "rust" && !tested.contains(&bare(&block.text)) {
                missing.push(format!("{}:{}", page.display(), block.line));
            }
        }
    }
    assert!(missing.is_empty(), "{missing:#?}");
}

#[tokio::test]
#[rustfmt::skip]
async fn the_examples_of_the_library_run() -> Result<(), Box<dyn Error>> {
    use stepbox::{Status, Store, Workspace};

    use stepbox::{Config, Executor, Language, RunOptions, Step};

    let executor = Executor::new(Config::default())?;
    let step = Step::new(Language::TypeScript, "export const main = (a: number, b: number) => a + b");
    let mut options = RunOptions::default();
    options.limits.timeout = std::time::Duration::from_secs(1);
    let add = executor.prepare(&step, &options).await?;

    let record = add.run(r#"{"a": 19, "b": 23}"#, &options).await;
    assert_eq!(record.result.get(), "42");

    let (examples, state) = (repository("guest-examples"), folder(&[]));
    let state_dir = state.path();
    let workspace = Workspace::open(examples.join("quotes"))?;
    let mut options = workspace.run_options(None)?;
    options.store = Some(Store::open(state_dir)?);

    let record = executor.run_flow(&workspace.flow("f/sales/price")?, r#"{"units": 60}"#, &options).await;
    assert_eq!(record.status, Status::Ok);

    let schema = json!({"type": "object", "properties": {"sku": {"type": "string"}}, "required": ["sku"]});
    options.tools.add("stock", "Counts the units in stock.", schema, async |args| {
        if args["sku"] == "kettle" { Ok(json!(60)) } else { Err("no such product") }
    })?;
    let step = Step::new(Language::JavaScript, "export const main = () => tools.stock({ sku: 'kettle' })");
    assert_eq!(result(&executor.run(&step, "{}", &options).await), 60);
    Ok(())
}

#[tokio::test]
#[rustfmt::skip]
async fn the_example_of_a_session_runs() -> Result<(), Box<dyn Error>> {
    use stepbox::{Language, RunOptions};

    let (executor, options) = (&*EXECUTOR, RunOptions::default());
    let session = executor.session(Language::Python)?;
    session.run("prices = [19]", "{}", &options).await.into_result()?;

    let fork = session.fork().await?;
    let record = fork.run("prices.append(price)\nsum(prices)", r#"{"price": 23}"#, &options).await;
    assert_eq!(record.result.get(), "42");

    let restored = executor.restore(&session.save().await?, &options).await?;
    assert_eq!(restored.run("prices", "{}", &options).await.result.get(), "[19]");
    Ok(())
}

#[tokio::test]
#[rustfmt::skip]
async fn the_example_of_a_batch_runs() -> Result<(), Box<dyn Error>> {
    use futures::{StreamExt, stream};
    use stepbox::{Config, Executor, Language, RunOptions, Step, Target};

    let double = Target::Step(Step::new(Language::JavaScript, "export const main = (x) => 2 * x"));
    let batch = Executor::new(Config::default())?.batch(&double, &RunOptions::default()).await?;
    let rows = stream::iter(0..3).map(|index| (index, Ok(format!(r#"{{"x": {index}}}"#))));
    let results: Vec<_> = batch.run(rows, 2).map(|(_, record)| record.result.to_string()).collect().await;
    assert_eq!(results, ["0", "2", "4"]);
    Ok(())
}

#[tokio::test]
#[rustfmt::skip]
async fn the_example_of_a_batch_of_files_runs() -> Result<(), Box<dyn Error>> {
    let temporary = folder(&[]);
    let folder = temporary.path();
    use stepbox::{BatchFiles, BatchRequest, Config, Executor, Language, RunOptions, Service, Step, Target};

    std::fs::write(folder.join("counts.csv"), "Anzahl\n1\n2\n")?;
    let double = Step::new(Language::TypeScript, "export const main = (n: number) => ({ twice: 2 * n })");
    let mut request = BatchRequest::new(Target::Step(double));
    request.retries = 3;
    let mut files = BatchFiles::new(folder.join("counts.csv"));
    files.map = vec![("Anzahl".into(), "n".into())];
    files.output = Some(folder.join("doubled.xlsx"));

    let (executor, options) = (Executor::new(Config::default())?, RunOptions::default());
    let summary = Service::new(&executor, &options).batch_file(&request, &files).await?;
    assert_eq!((summary.ok, summary.failed), (2, 0));
    Ok(())
}
