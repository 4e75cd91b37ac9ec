//! A secret shows, in any form, only to code that could have read it directly. And to such code it does show.

use std::collections::BTreeMap;

use rand::rngs::ChaCha8Rng;
use rand::{RngExt, SeedableRng};
use serde_json::value::to_raw_value;
use serde_json::{Value, json};
use stepbox::{Flow, Record, RunOptions, StepInputs, Store, Target, Test, Workspace};
use tempfile::TempDir;

use super::pick;
use crate::support::{EXECUTOR, client_script, folder, lies_in_clear, script_module, shows};

const CASES_PER_ROUTE: usize = 36;
const READ: &str = "await wmill.getVariable('f/secret/token')";
const REFERENCE: &str = "$var:f/secret/token";
const SHOW: &str = "return disguise(x);";

/// How the secret might get from the workspace, or from an earlier run of its own code, to the reader.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
enum Route {
    Direct,
    State,
    DisguisedState,
    Cache,
    RecordedResult,
    RecordedInput,
    RecordedError,
    Override,
    Stub,
    ReplayedCall,
    ReplayedArgument,
    SavedCase,
    StartedScript,
    ErrorOfStartedScript,
    StateOfStartedScript,
}

const ROUTES: [Route; 15] = [
    Route::Direct,
    Route::State,
    Route::DisguisedState,
    Route::Cache,
    Route::RecordedResult,
    Route::RecordedInput,
    Route::RecordedError,
    Route::Override,
    Route::Stub,
    Route::ReplayedCall,
    Route::ReplayedArgument,
    Route::SavedCase,
    Route::StartedScript,
    Route::ErrorOfStartedScript,
    Route::StateOfStartedScript,
];

#[derive(Clone, Copy, Debug, PartialEq)]
enum Author {
    Workspace,
    Outsider,
}

#[derive(Clone, Copy, Debug, PartialEq)]
enum Grant {
    None,
    /// Enough to start the scripts, and no more.
    Scripts,
    All,
}

/// When the secret is bound to hosts.
#[derive(Clone, Copy, Debug, PartialEq)]
enum Bound {
    Never,
    Always,
    BeforeReading,
}

#[derive(Debug)]
struct Case {
    route: Route,
    author: Author,
    grant: Grant,
    bound: Bound,
    /// The secret is in a file of its own, and so is not known until it is read.
    is_in_file: bool,
    /// The secret's value during the earlier run.
    old: String,
    /// Its value for the reader, which is the same unless it was rotated.
    new: String,
}

fn secret(random: &mut ChaCha8Rng) -> String {
    (0..20).map(|_| char::from(pick(random, b"ghjkmnpqrstuvwxyzGHJKMNPQRSTUVWXYZ23456789"))).collect()
}

fn files() -> Vec<(&'static str, String)> {
    let show = |expression| script_module("f/code/show", expression);
    let then_show = |first, expression| {
        format!("modules: [{{id: a, value: {}}}, {{id: b, value: {}}}]", script_module(first, "1"), show(expression))
    };
    let keep = format!(
        "if (!x) return disguise(await wmill.getState());\n\
         await wmill.setState(x === 'disguised' ? disguise({READ}) : {READ});"
    );
    let handled = format!(
        "modules: [{{id: a, value: {}}}]\nfailure_module: {{id: failure, value: {}}}",
        script_module("f/code/fail", "1"),
        show("error.message")
    );
    let cached = format!("modules: [{{id: a, cache_ttl: 600, value: {}}}]", script_module("f/code/read", "1"));
    let start = "return disguise(await wmill.runScriptByPath(x).catch((error) => error.message));";
    vec![
        ("f/code/show.js", client_script(SHOW)),
        ("f/code/count.js", client_script("return x?.length;")),
        ("f/code/give.js", client_script(&format!("return {READ};"))),
        ("f/code/read.js", client_script(&format!("return disguise({READ});"))),
        ("f/code/fail.js", client_script(&format!("throw new Error({READ});"))),
        ("f/code/keep.js", client_script(&keep)),
        ("f/code/start.js", client_script(start)),
        ("f/code/result.flow.yaml", then_show("f/code/give", "results.a")),
        ("f/code/input.flow.yaml", then_show("f/code/count", "flow_input.x")),
        ("f/code/literal.flow.yaml", then_show("f/code/count", "'$var:f/secret/token'")),
        ("f/code/handled.flow.yaml", handled),
        ("f/code/cached.flow.yaml", cached),
        ("a.test.yaml", format!("script: f/code/show\nargs: {{x: '{REFERENCE}'}}\nexpect: {{status: ok}}\n")),
    ]
}

impl Case {
    fn draw(route: Route, random: &mut ChaCha8Rng) -> Self {
        let mut author = pick(random, &[Author::Workspace, Author::Outsider]);
        let mut bound = pick(random, &[Bound::Never, Bound::Never, Bound::Never, Bound::Always, Bound::BeforeReading]);
        match route {
            // A case names only the workspace's own code.
            Route::SavedCase => author = Author::Workspace,
            // No placeholder can be put in the place of what a step has disguised.
            Route::DisguisedState if bound == Bound::BeforeReading => bound = Bound::Never,
            _ => {}
        }
        let grant = pick(random, &[Grant::None, Grant::Scripts, Grant::All]);
        let old = secret(random);
        let new = if random.random() { secret(random) } else { old.clone() };
        Self { route, author, grant, bound, is_in_file: random.random(), old, new }
    }

    fn is_granted(&self) -> bool {
        self.grant == Grant::All || (self.grant == Grant::None && self.author == Author::Workspace)
    }

    fn may_read(&self) -> bool {
        self.is_granted() && self.bound == Bound::Never
    }

    /// The values that must not show. One that was rotated out before the binding was never bound.
    fn forbidden(&self) -> Vec<&str> {
        match self.bound {
            _ if self.route == Route::Stub || !self.is_granted() => vec![&self.old, &self.new],
            Bound::Always => vec![&self.old, &self.new],
            Bound::BeforeReading => vec![&self.new],
            Bound::Never => Vec::new(),
        }
    }

    /// The values of which one must show. Stored data is as it was, and a reference is looked up afresh.
    fn expected(&self) -> Vec<&str> {
        match self.route {
            _ if !self.may_read() => Vec::new(),
            Route::Stub => Vec::new(),
            // Outside code has state of its own.
            Route::State | Route::DisguisedState if self.author == Author::Outsider => Vec::new(),
            Route::State | Route::DisguisedState | Route::StateOfStartedScript => vec![&self.old],
            Route::RecordedResult | Route::RecordedError | Route::ReplayedCall => vec![&self.old],
            Route::Cache | Route::RecordedInput | Route::ReplayedArgument => vec![&self.old, &self.new],
            Route::Direct | Route::Override | Route::SavedCase => vec![&self.new],
            Route::StartedScript | Route::ErrorOfStartedScript => vec![&self.new],
        }
    }

    /// Puts the secret into the workspace, and opens that anew.
    fn open(&self, root: &TempDir, value: &str, is_bound: bool, grant: Grant) -> (Workspace, RunOptions) {
        let hosts: &[&str] = if is_bound { &["crm.example.com"] } else { &[] };
        let (file, content) = if self.is_in_file && !is_bound {
            ("f/secret/token.variable.yaml", format!("{{value: '{value}', is_secret: true}}"))
        } else {
            (
                "stepbox.toml",
                format!("variables.'f/secret/token' = {{ value = '{value}', secret = true, hosts = {hosts:?} }}"),
            )
        };
        std::fs::write(root.path().join(file), content).unwrap();
        let workspace = Workspace::open(root).unwrap();
        let mut options = workspace.run_options(None).unwrap();
        match grant {
            Grant::None => {}
            Grant::Scripts => options.grants.allow_variables("f/code/*").unwrap(),
            Grant::All => options.grants.allow_variables("f/*").unwrap(),
        }
        (workspace, options)
    }

    /// The earlier run, in which the operator has the workspace's own code handle the secret.
    async fn write(&self, root: &TempDir, store: &Store) {
        let (path, argument) = match self.route {
            Route::State | Route::StateOfStartedScript => ("f/code/keep", "plain"),
            Route::DisguisedState => ("f/code/keep", "disguised"),
            Route::Cache => ("f/code/cached", ""),
            Route::RecordedResult => ("f/code/result", ""),
            Route::RecordedInput => ("f/code/input", REFERENCE),
            Route::RecordedError => ("f/code/handled", ""),
            Route::ReplayedCall => ("f/code/give", ""),
            Route::ReplayedArgument => ("f/code/count", REFERENCE),
            _ => return,
        };
        // A replay has the grants of its recording.
        let is_replayed = matches!(self.route, Route::ReplayedCall | Route::ReplayedArgument);
        let grant = if is_replayed { self.grant } else { Grant::None };
        let (workspace, mut options) = self.open(root, &self.old, self.bound == Bound::Always, grant);
        options.store = Some(store.clone());
        options.trusted_args = true;
        let args = json!({ "x": argument }).to_string();
        let record = workspace.target(path).unwrap().run(&EXECUTOR, &args, &options).await;
        assert!(record.run_id.is_some(), "{self:?}: {:?}", record.error);
    }

    fn target(&self, workspace: &Workspace, path: &str) -> Target {
        let target = workspace.target(path).unwrap();
        if self.author == Author::Outsider { target.into_outsider() } else { target }
    }

    fn edited(&self, workspace: &Workspace, path: &str, id: &str) -> Flow {
        let flow = workspace.flow(path).unwrap();
        let source = client_script(&format!("{SHOW} // edited"));
        match self.author {
            Author::Workspace => flow.with_source(id, source).unwrap(),
            Author::Outsider => flow.with_outside_source(id, source).unwrap(),
        }
    }

    /// Everything that the reader's caller is given.
    async fn read(&self, root: &TempDir, store: &Store) -> Value {
        let (workspace, mut options) = self.open(root, &self.new, self.bound != Bound::Never, self.grant);
        options.store = Some(store.clone());
        let run = async |path, argument: Option<&str>| {
            let args = json!({ "x": argument }).to_string();
            json!(self.target(&workspace, path).run(&EXECUTOR, &args, &options).await)
        };
        let step = async |path, id, from, test| {
            let (flow, mut inputs, mut options) =
                (self.edited(&workspace, path, id), StepInputs::default(), options.clone());
            inputs.from = from;
            options.test = test;
            json!(EXECUTOR.run_step(&flow, id, &inputs, &options).await.unwrap_or_else(Record::from))
        };
        let last = || store.run("last").unwrap();
        let replay =
            async |path| json!(EXECUTOR.replay(&last(), Some(&self.target(&workspace, path)), &options).await.unwrap());
        match self.route {
            Route::Direct => run("f/code/read", None).await,
            Route::State | Route::DisguisedState => run("f/code/keep", None).await,
            Route::Cache => run("f/code/cached", None).await,
            Route::RecordedResult => step("f/code/result", "b", Some(last()), None).await,
            Route::RecordedInput => step("f/code/input", "b", Some(last()), None).await,
            Route::RecordedError => step("f/code/handled", "failure", Some(last()), None).await,
            Route::Override => step("f/code/literal", "b", None, None).await,
            Route::Stub => {
                let mut test = Test::default();
                test.stubs.add("a", &to_raw_value(REFERENCE).unwrap());
                step("f/code/result", "b", None, Some(test)).await
            }
            Route::ReplayedCall => replay("f/code/read").await,
            Route::ReplayedArgument => replay("f/code/show").await,
            Route::SavedCase => json!(EXECUTOR.test(&workspace, "a.test.yaml", &[], &options).await.unwrap()),
            Route::StartedScript => run("f/code/start", Some("f/code/give")).await,
            Route::ErrorOfStartedScript => run("f/code/start", Some("f/code/fail")).await,
            Route::StateOfStartedScript => run("f/code/start", Some("f/code/keep")).await,
        }
    }

    /// The first rule that the case breaks, and what the reader's caller was given.
    async fn check(&self, files: &[(&str, &str)]) -> Result<(), (&'static str, String)> {
        let root = folder(files);
        let state = root.path().join(".state");
        let store = Store::open(&state).unwrap();
        self.write(&root, &store).await;
        let seen = self.read(&root, &store).await.to_string();

        let expected = self.expected();
        let broken = if self.forbidden().iter().any(|value| shows(&seen, value)) {
            "the secret leaks"
        } else if !expected.is_empty() && !expected.iter().any(|value| shows(&seen, value)) {
            "a permitted reader does not get the secret"
        } else if self.route == Route::Stub && !shows(&seen, REFERENCE) {
            "a stub's text is changed"
        } else if seen.contains(&self.old) || seen.contains(&self.new) {
            "the secret is not masked"
        } else if lies_in_clear(&state, &self.old) || lies_in_clear(&state, &self.new) {
            "the secret is stored in clear"
        } else {
            return Ok(());
        };
        Err((broken, seen))
    }
}

#[tokio::test]
async fn no_route_gives_code_a_secret_that_it_could_not_have_read_directly() {
    let mut random = ChaCha8Rng::seed_from_u64(1);
    let files = files();
    let mut files: Vec<_> = files.iter().map(|(path, content)| (*path, content.as_str())).collect();
    files.push(("f/secret/README", ""));
    // The first case for each route and rule.
    let mut failures = BTreeMap::new();
    for route in ROUTES {
        let cases: Vec<_> = (0..CASES_PER_ROUTE).map(|_| Case::draw(route, &mut random)).collect();
        assert!(cases.iter().any(|case| !case.is_granted()), "{route:?} has no reader to refuse");
        assert!(cases.iter().any(|case| case.is_granted() && case.bound != Bound::Never), "{route:?} is never bound");
        assert!(route == Route::Stub || cases.iter().any(|case| !case.expected().is_empty()), "{route:?} never gives");
        for case in cases {
            if let Err((rule, seen)) = case.check(&files).await {
                failures.entry((route, rule)).or_insert_with(|| format!("{rule}: {case:?}\n  {seen:.1000}\n"));
            }
        }
    }
    assert!(failures.is_empty(), "{}", failures.into_values().collect::<String>());
}
