//! Records and runs as text, for the command and the MCP server.
//!
//! This crate is internal to stepbox and makes no promise of stability.

mod folding;

use std::collections::BTreeSet;
use std::fmt::Write;

use indexmap::IndexMap;
use serde::Serialize;
use serde_json::Value;
use stepbox::{Call, Difference, Interaction, Mode, Record, Status, StepRecord, StoredRun, Usage};

use self::folding::{Fold, folds, index_in};

const LINE_WIDTH: usize = 100;
const COLUMN_WIDTH: usize = 44;

/// The JSON name of a status or a mode.
pub fn word(value: &impl Serialize) -> String {
    serde_json::to_value(value).ok().and_then(|value| value.as_str().map(str::to_owned)).unwrap_or_default()
}

/// `1 run`, `2 runs`.
pub fn count(number: usize, noun: &str) -> String {
    format!("{number} {noun}{}", if number == 1 { "" } else { "s" })
}

/// The start of `text`, on one line.
pub fn brief(text: &str, width: usize) -> String {
    let start: String =
        text.chars().take(width).map(|character| if character.is_whitespace() { ' ' } else { character }).collect();
    if text.chars().nth(width).is_some() { start + "…" } else { start }
}

/// A time in the largest unit that fits.
pub fn duration(micros: u64) -> String {
    const UNITS: [(u64, &str); 5] =
        [(86_400_000_000, "d"), (3_600_000_000, "h"), (60_000_000, "min"), (1_000_000, "s"), (1000, "ms")];
    let unit = UNITS.iter().find(|(size, _)| micros >= *size);
    unit.map_or_else(|| format!("{micros} µs"), |(size, name)| format!("{:.1} {name}", micros as f64 / *size as f64))
}

/// `rows` in aligned columns.
pub fn table(rows: &[Vec<String>]) -> String {
    let width = |column: usize| rows.iter().filter_map(|row| row.get(column)).map(|cell| cell.chars().count()).max();
    let widths: Vec<_> = (0..).map_while(width).collect();
    let line = |row: &Vec<String>| {
        let cells = row.iter().zip(&widths).map(|(cell, width)| format!("{cell:width$}  "));
        cells.collect::<String>().trim_end().to_owned()
    };
    rows.iter().map(line).collect::<Vec<_>>().join("\n")
}

/// How a run ended, on one line.
pub fn outcome(record: &Record) -> String {
    match &record.error {
        Some(error) => format!("failed: {}", brief(&error.to_string(), LINE_WIDTH)),
        None => word(&record.status),
    }
}

fn cost(usage: &Usage) -> String {
    let mebibytes = usage.peak_memory_bytes as f64 / f64::from(1 << 20);
    format!("{}, {} fuel, {mebibytes:.1} MiB", duration(usage.duration_us), usage.fuel)
}

fn call_line(call: &Call) -> String {
    let args: Value = serde_json::from_str(call.args.get()).unwrap_or_default();
    let (what, sent) = match call.kind.as_str() {
        "http" => (args["method"].as_str().unwrap_or("http"), args.get("body")),
        "tool" | "script" => (call.kind.as_str(), Some(&args)),
        kind => (kind, None),
    };
    let sent = sent.map(|sent| format!(" {}", brief(&sent.to_string(), COLUMN_WIDTH))).unwrap_or_default();
    let got = match &call.error {
        Some(error) => error.name.clone(),
        None if call.kind == "http" => {
            serde_json::from_str::<Value>(call.result.get()).unwrap_or_default()["status"].to_string()
        }
        None => "ok".to_owned(),
    };
    format!("{what} {}{sent} → {got} ({})", brief(&call.name, LINE_WIDTH), word(&call.mode))
}

fn step_row(step: &StepRecord, name: String) -> Vec<String> {
    let mut notes = Vec::from_iter((step.mode != Mode::Real).then(|| word(&step.mode)));
    notes.extend((step.attempts > 1).then(|| format!("{} tries", step.attempts)));
    let status =
        word(&step.status) + &if notes.is_empty() { String::new() } else { format!(" ({})", notes.join(", ")) };
    let gave = match &step.error {
        Some(error) => error.to_string(),
        None if step.status == Status::Waiting => String::new(),
        None => step.result.get().to_owned(),
    };
    vec![name, status, duration(step.duration_us), brief(&gave, 60)]
}

/// One line for a try that has ended. With `has_retry`, another may follow a failure.
pub fn progress(step: &StepRecord, has_retry: bool) -> String {
    if let Some(error) = step.error.as_ref().filter(|_| has_retry) {
        return format!("· {} try {} failed: {}", step.address, step.attempts, brief(&error.to_string(), LINE_WIDTH));
    }
    let row = step_row(step, step.address.clone());
    format!("· {} {}, {}", row[0], row[1], row[2])
}

/// How much of a loop is drawn.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Iterations {
    /// Those in a row that simply succeeded share one line.
    Folded,
    /// Each has its lines.
    All,
}

fn fold_row(fold: &Fold<'_>, joint: &str) -> Vec<String> {
    let Fold { first, last, steps } = fold;
    let modes: BTreeSet<_> = steps.iter().filter(|step| step.mode != Mode::Real).map(|step| word(&step.mode)).collect();
    let notes = if modes.is_empty() { String::new() } else { format!(" ({})", Vec::from_iter(modes).join(", ")) };
    let start = steps.iter().map(|step| step.started_at_us).min().unwrap_or(0);
    let end = steps.iter().map(|step| step.started_at_us + step.duration_us).max().unwrap_or(0);
    vec![
        format!("{joint}[{first}-{last}]"),
        format!("ok{notes}"),
        duration(end - start),
        format!("{} iterations; `runs show --all` lists them", last - first + 1),
    ]
}

/// The steps with their calls. Steps that ran side by side are each drawn under their own holder.
/// `waits` has the addresses at which the run waits.
fn tree(record: &Record, iterations: Iterations, waits: &[&str]) -> String {
    enum Branch<'a> {
        Step(&'a StepRecord),
        Fold(&'a Fold<'a>),
    }
    struct Drawing<'a> {
        record: &'a Record,
        iterations: Iterations,
        waits: &'a [&'a str],
        /// Each row with the calls below it.
        lines: Vec<(Vec<String>, Vec<String>)>,
    }
    fn holder(address: &str) -> &str {
        let outer = address.rsplit_once('/').map_or("", |(outer, _)| outer);
        outer.strip_suffix(']').and_then(|outer| outer.rsplit_once('[')).map_or(outer, |(outer, _)| outer)
    }
    fn branches_of<'a>(step: &StepRecord, record: &'a Record, folds: &'a [Fold<'a>]) -> Vec<Branch<'a>> {
        let mut inner: Vec<_> = record.steps.iter().filter(|inner| holder(&inner.address) == step.address).collect();
        // An agent's tool calls have indices too, but belong between the turns that made and read them.
        if inner.iter().all(|inner| inner.kind != "turn") {
            inner.sort_by_key(|inner| index_in(step, &inner.address));
        }
        let mut branches: Vec<Branch<'a>> = Vec::new();
        for inner in inner {
            let index = index_in(step, &inner.address);
            match folds.iter().find(|fold| index.is_some_and(|index| (fold.first..=fold.last).contains(&index))) {
                Some(fold) if matches!(branches.last(), Some(Branch::Fold(drawn)) if drawn.first == fold.first) => {}
                Some(fold) => branches.push(Branch::Fold(fold)),
                None => branches.push(Branch::Step(inner)),
            }
        }
        branches
    }
    fn draw(drawing: &mut Drawing<'_>, branches: &[Branch<'_>], indent: &str) {
        let record = drawing.record;
        for (position, branch) in branches.iter().enumerate() {
            let (joint, below) = if position + 1 == branches.len() { ("└─ ", "   ") } else { ("├─ ", "│  ") };
            let step = match branch {
                Branch::Step(step) => *step,
                Branch::Fold(fold) => {
                    drawing.lines.push((fold_row(fold, &format!("{indent}{joint}")), Vec::new()));
                    continue;
                }
            };
            let name = step.address[holder(&step.address).len()..].trim_start_matches('/').replace("]/", "] ");
            let calls = record.calls.iter().filter(|call| call.step.as_ref() == Some(&step.address));
            let calls = calls.map(|call| format!("{indent}{below}· {}", call_line(call))).collect();
            drawing.lines.push((step_row(step, format!("{indent}{joint}{}", brief(&name, COLUMN_WIDTH))), calls));
            let folded = match drawing.iterations {
                Iterations::Folded => folds(step, record, drawing.waits),
                Iterations::All => Vec::new(),
            };
            draw(drawing, &branches_of(step, record, &folded), &format!("{indent}{below}"));
        }
    }
    let listed: BTreeSet<_> = record.steps.iter().map(|step| step.address.as_str()).collect();
    let tops = record.steps.iter().filter(|step| !listed.contains(holder(&step.address)));
    let mut drawing = Drawing { record, iterations, waits, lines: Vec::new() };
    draw(&mut drawing, &tops.map(Branch::Step).collect::<Vec<_>>(), "");
    let (rows, calls): (Vec<_>, Vec<_>) = drawing.lines.into_iter().unzip();
    let mut text = String::new();
    for (row, calls) in table(&rows).lines().zip(calls) {
        text.extend([row.to_owned()].into_iter().chain(calls).map(|line| line + "\n"));
    }
    text.extend(record.calls.iter().filter(|call| call.step.is_none()).map(|call| format!("· {}\n", call_line(call))));
    if record.steps_truncated || record.calls_truncated {
        text.push_str("… more steps or calls are not listed; `runs show RUN --step ID` has each try of a script\n");
    }
    text
}

/// A stored run with its steps, and what it waits for.
pub fn timeline(run: &StoredRun, record: &Record, open: &[Interaction], iterations: Iterations) -> String {
    let waits: Vec<_> = open.iter().map(|wait| wait.address.as_str()).collect();
    let mut text = format!(
        "{}  {}  {}{}  {}\n{}{}",
        run.id,
        run.target,
        run.state,
        labels(run),
        run.started_at,
        origin(run),
        tree(record, iterations, &waits)
    );
    for warning in &record.warnings {
        let _ = writeln!(text, "warning: {}", warning.message);
    }
    let ending = match &record.error {
        Some(error) => {
            format!("error{}: {error}", error.step_id.as_ref().map(|id| format!(" in step {id}")).unwrap_or_default())
        }
        None if record.status == Status::Waiting => interactions(run, open),
        None => format!("result: {}", brief(record.result.get(), 10 * LINE_WIDTH)),
    };
    format!("{text}cost: {}\n{ending}", cost(&record.usage))
}

fn origin(run: &StoredRun) -> String {
    let imported = run.imported_from.as_ref().map(|job| format!("imported from the Windmill job {job}\n"));
    let resumed = run.resumed_from.as_ref().map(|old| format!("resumed from the failed run {old}\n"));
    imported.or(resumed).unwrap_or_default()
}

fn labels(run: &StoredRun) -> String {
    let origin = [run.imported_from.as_ref().map(|_| "imported"), run.resumed_from.as_ref().map(|_| "resumed")];
    let labels = [run.test.then_some("test"), run.environment.as_deref()].into_iter().chain(origin);
    let labels: Vec<_> = labels.flatten().collect();
    if labels.is_empty() { String::new() } else { format!(" ({})", labels.join(", ")) }
}

/// A table of runs.
pub fn runs(runs: &[StoredRun]) -> String {
    let row = |run: &StoredRun| {
        vec![
            run.id.clone(),
            format!("{}{}", run.state, labels(run)),
            run.started_at.clone(),
            brief(&run.target, LINE_WIDTH),
        ]
    };
    let header = ["RUN", "STATUS", "STARTED", "TARGET"].map(str::to_owned).to_vec();
    table(&[header].into_iter().chain(runs.iter().map(row)).collect::<Vec<_>>())
}

/// An answer that fits `schema` in form, to be edited. Nothing in it can end a quoted shell word.
fn example_answer(schema: &Value) -> String {
    let example = |(name, field): (&String, &Value)| {
        let value = match field["type"].as_str() {
            Some("boolean") => true.into(),
            Some("number" | "integer") => 0.into(),
            _ => field["enum"].get(0).cloned().unwrap_or_else(|| "…".into()),
        };
        (name.clone(), value)
    };
    let fields: Value = schema["properties"].as_object().into_iter().flatten().map(example).collect();
    fields.to_string().replace('\'', "\\u0027")
}

/// What a run waits for, each with the command that carries it on.
pub fn interactions(run: &StoredRun, open: &[Interaction]) -> String {
    let id = &run.id;
    let describe = |open: &Interaction| {
        let Interaction { id: number, address, due_at, required, received, .. } = open;
        let prompt = brief(&open.prompt, 4 * LINE_WIDTH);
        if open.kind != "approval" {
            let skip = if run.test { " --skip-waits" } else { "" };
            return format!("{number}: {prompt}, until {due_at}\n   stepbox runs resume {id}{skip}");
        }
        let progress = if *required > 1 { format!(" ({received} of {required})") } else { String::new() };
        let (answer, who) = (example_answer(&open.schema), if run.test { "" } else { " --approver NAME" });
        format!(
            "{number}: {address} needs an approval{progress} by {due_at}: {prompt}\n   stepbox runs answer {id} {number} --answer '{answer}'{who}"
        )
    };
    match open {
        [] if run.can_resume() => format!("it waits for nothing; carry it on with\n   stepbox runs resume {id}"),
        [] => "it waits for nothing".to_owned(),
        _ => open.iter().map(describe).collect::<Vec<_>>().join("\n"),
    }
}

/// What was real in a test run, and what was not.
pub fn test_summary(record: &Record) -> String {
    stand_ins(record).map_or_else(
        || "test run: every step and call was real".to_owned(),
        |list| format!("test run: {list}; the rest was real"),
    )
}

/// The steps and calls that were not real, if there were any.
pub fn stand_ins(record: &Record) -> Option<String> {
    // An id alone would also name the real runs of that step.
    let real: BTreeSet<_> = record.steps.iter().filter(|step| step.mode == Mode::Real).map(|step| &step.id).collect();
    let steps =
        record.steps.iter().map(|step| (step.mode, if real.contains(&step.id) { &step.address } else { &step.id }));
    let all: Vec<_> = steps.chain(record.calls.iter().map(|call| (call.mode, &call.name))).collect();
    let stand_ins: BTreeSet<_> = all
        .iter()
        .filter(|(mode, _)| *mode != Mode::Real)
        .map(|(mode, name)| format!("{} ({})", brief(name, LINE_WIDTH), word(mode)))
        .collect();
    (!stand_ins.is_empty()).then(|| Vec::from_iter(stand_ins).join(", "))
}

/// What a step that ran alone was given, and what it did.
pub fn step_report(record: &Record) -> String {
    let argument = |argument: &stepbox::Argument| {
        vec![
            format!("  {} = {}", argument.name, brief(argument.value.get(), 60)),
            format!("← {}", brief(&argument.source, LINE_WIDTH)),
        ]
    };
    let arguments = table(&record.arguments.iter().map(argument).collect::<Vec<_>>());
    let arguments = if arguments.is_empty() { arguments } else { format!("arguments:\n{arguments}\n") };
    format!("{arguments}{}cost: {}", tree(record, Iterations::All, &[]), cost(&record.usage))
}

/// For each turn of an agent: what the model was sent that the turn before did not have, and what it said.
pub fn turns(record: &Record) -> String {
    let (mut text, mut earlier) = (String::new(), Value::Null);
    for turn in record.steps.iter().filter(|step| step.kind == "turn") {
        let [request, reply] =
            [&turn.args, &turn.result].map(|json| serde_json::from_str::<Value>(json.get()).unwrap_or_default());
        let _ = writeln!(text, "{}:", turn.address);
        for (key, value) in request.as_object().into_iter().flatten().filter(|(key, value)| earlier[*key] != **value) {
            let known =
                earlier[key].as_array().filter(|known| value.as_array().is_some_and(|all| all.starts_with(known)));
            let items = value.as_array().map_or(std::slice::from_ref(value), |all| &all[known.map_or(0, Vec::len)..]);
            text.extend(items.iter().map(|item| format!("  → {key}: {item}\n")));
        }
        let _ = writeln!(text, "  ← {}", reply["message"]);
        let tools = record.steps.iter().filter(|step| {
            step.mode == Mode::Stubbed && step.kind != "turn" && step.started_at_us >= turn.started_at_us
        });
        let next = record.steps.iter().find(|step| step.kind == "turn" && step.started_at_us > turn.started_at_us);
        for tool in tools.filter(|tool| next.is_none_or(|next| tool.started_at_us < next.started_at_us)) {
            let _ = writeln!(text, "  the stub of {} was called with {}", tool.id, tool.args);
        }
        earlier = request;
    }
    text
}

/// One column for each record.
pub fn side_by_side(records: &IndexMap<&str, Record>) -> String {
    let mut rows = vec![[""].iter().chain(records.keys()).map(|label| (*label).to_owned()).collect::<Vec<_>>()];
    let mut add = |name: &str, cell: &dyn Fn(&Record) -> String| {
        let wrap = |text: String| -> Vec<String> {
            let lines = text.lines().flat_map(|line| {
                line.chars().collect::<Vec<_>>().chunks(COLUMN_WIDTH).map(String::from_iter).collect::<Vec<_>>()
            });
            lines.take(40).collect()
        };
        let cells: Vec<_> = records.values().map(cell).map(wrap).collect();
        for line in 0..cells.iter().map(Vec::len).max().unwrap_or(0) {
            let cells = cells.iter().map(|cell| cell.get(line).cloned().unwrap_or_default());
            rows.push([if line == 0 { name } else { "" }.to_owned()].into_iter().chain(cells).collect());
        }
    };
    let pretty =
        |json: &str| serde_json::from_str::<Value>(json).map_or_else(|_| json.to_owned(), |value| format!("{value:#}"));
    let lines = |lines: &mut dyn Iterator<Item = String>| lines.collect::<Vec<_>>().join("\n");
    add("arguments", &|record| {
        lines(
            &mut record
                .arguments
                .iter()
                .map(|argument| format!("{} = {}", argument.name, brief(argument.value.get(), 80))),
        )
    });
    add("status", &|record| word(&record.status));
    add("result", &|record| record.error.as_ref().map_or_else(|| pretty(record.result.get()), ToString::to_string));
    add("logs", &|record| record.logs.clone());
    add("calls", &|record| lines(&mut record.calls.iter().map(call_line)));
    add("warnings", &|record| lines(&mut record.warnings.iter().map(|warning| warning.message.clone())));
    add("cost", &|record| cost(&record.usage));
    table(&rows)
}

/// The first places in which a replay left its recording.
pub fn differences(differences: &[Difference]) -> String {
    if differences.is_empty() {
        return "the replay is the same as the recording".to_owned();
    }
    let describe = |difference: &Difference| {
        let place = difference.step.as_ref().map_or_else(|| "the run".to_owned(), |step| format!("step {step}"));
        format!("\n{place}, {}:\n{}", difference.what, difference.diff())
    };
    let all: String = differences.iter().take(10).map(describe).collect();
    format!(
        "the replay differs from the recording in {} (- recorded, + replayed){all}",
        count(differences.len(), "place")
    )
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    /// The names in the tree of steps that began in this order.
    fn drawn(steps: &[(&str, &str)]) -> Vec<String> {
        let step = |(address, kind): &(&str, &str)| {
            let step = json!({
                "id": "", "address": address, "type": kind, "status": "ok", "args": null, "result": null,
                "mode": "real", "attempts": 1, "logs": "", "usage": Usage::default(), "started_at_us": 0, "duration_us": 0,
            });
            serde_json::from_str::<StepRecord>(&step.to_string()).unwrap()
        };
        let mut record = Record::from(serde_json::value::RawValue::NULL.to_owned());
        record.steps = steps.iter().map(step).collect();
        let name = |line: &str| line.split_once("─ ").unwrap().1.split("  ").next().unwrap().to_owned();
        tree(&record, Iterations::All, &[]).lines().map(name).collect()
    }

    #[test]
    fn iterations_are_drawn_by_index_and_an_agents_calls_between_its_turns() {
        let iterations = [("a", "forloopflow"), ("a[1]/b", "script"), ("a[0]/b", "script")];
        assert_eq!(drawn(&iterations), ["a", "[0] b", "[1] b"]);
        let agent = [("a", "aiagent"), ("a/turn1", "turn"), ("a[0]/b", "script"), ("a/turn2", "turn")];
        assert_eq!(drawn(&agent), ["a", "turn1", "[0] b", "turn2"]);
    }
}
