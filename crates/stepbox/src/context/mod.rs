//! What all sandboxes of one run share: its options, its secrets, and what its steps have set.
//!
//! Who may read what is decided here and nowhere else: in `variables` for a direct read, and in
//! `release` for what comes out of the store.

mod jobs;
mod kept;
mod release;
mod remembered;
mod user_state;
mod variables;

use std::collections::{BTreeMap, BTreeSet, HashMap};
use std::sync::{Arc, Mutex, MutexGuard, OnceLock};

use indexmap::IndexMap;
use serde::{Deserialize, Serialize};
use serde_json::value::RawValue;
use stepbox_sandbox::Pause;

use self::jobs::EndedJobs;
pub(crate) use self::jobs::StartedJob;
pub(crate) use self::release::{Missing, Recipient};
pub(crate) use self::remembered::Remembered;
use self::user_state::UserState;
pub(crate) use self::variables::invalid_call;
use crate::json::Json;
use crate::overrides::{Stub, Subject, counted};
use crate::secrets::{Disclosure, Mask, Secret, Secrets};
use crate::store::{Lease, Row, Scope};
use crate::tasks::locked;
use crate::variables::{Values, Variable};
use crate::{Author, Question, Record, RunOptions, Status, StepError};

pub(crate) struct RunContext {
    pub(crate) options: RunOptions,
    pub(crate) scope: Scope,
    /// Who wrote the run's arguments.
    pub(crate) args_author: Author,
    secrets: Mutex<Secrets>,
    changes: Mutex<Changes>,
    /// Set once the run has its place in the store.
    lease: OnceLock<Lease>,
    /// Results for `cache_ttl` that no store keeps, with the time at which each expires.
    cached: Mutex<HashMap<blake3::Hash, (Json, u64)>>,
    /// The variables and resources that the operator's arguments to a flow refer to.
    operators_paths: Mutex<BTreeSet<String>>,
    /// In a replay, the values that secrets had in the recording, by path.
    recorded_secrets: Mutex<BTreeMap<String, Secret>>,
    /// In percent, by the id of the job.
    progress: Mutex<IndexMap<String, u8>>,
}

/// What steps have set and been given. It lasts as long as the run, and is never written to the workspace.
#[derive(Default, Serialize, Deserialize)]
#[serde(default)]
pub(crate) struct Changes {
    pub(crate) values: Values,
    /// By script path.
    states: BTreeMap<String, Json>,
    user_state: UserState,
    jobs: EndedJobs,
    /// The secrets bound to hosts whose placeholders steps have been given.
    placeholders: BTreeSet<String>,
    /// The other secrets that steps have been given, by path.
    disclosures: BTreeMap<String, Disclosure>,
    /// The variables and resources that a stored run has read, from which a test case can be made.
    pub(crate) read: Values,
    /// How often each stub has answered.
    stub_uses: BTreeMap<String, usize>,
    /// The store does not have all of this yet.
    #[serde(skip)]
    pub(crate) unsaved: bool,
}

impl RunContext {
    /// For a target that was read from the workspace with the id `home`.
    pub(crate) fn new(options: RunOptions, home: Option<&Arc<str>>) -> Self {
        let workspace = options.workspace.as_ref().map(|workspace| &workspace.id).or(home);
        let scope =
            Scope { workspace: workspace.cloned(), home: home.cloned(), environment: options.environment.clone() };
        let secrets = options.variables.secrets().map(|(path, variable)| Secret::undisclosed(path, &variable.value));
        let mut changes = Changes::default();
        for (path, value) in options.test.iter().flat_map(|test| &test.variables) {
            changes.values.variables.insert(path.clone(), Variable::new(value.clone(), false));
        }
        Self {
            scope,
            args_author: options.args_author(),
            secrets: Mutex::new(secrets.collect()),
            changes: Mutex::new(changes),
            lease: OnceLock::new(),
            cached: Mutex::default(),
            operators_paths: Mutex::default(),
            recorded_secrets: Mutex::default(),
            progress: Mutex::default(),
            options,
        }
    }

    /// The same, for code by `author`. Only the operator's arguments can reach more than the code that gets them.
    pub(crate) fn for_code_by(mut self, author: Author) -> Self {
        if self.args_author != Author::Operator {
            self.args_author = self.args_author.min(author);
        }
        self
    }

    /// The record of a run that failed before it began.
    pub(crate) fn failed(&self, error: StepError) -> Record {
        let mut record = Record { test: self.options.test.is_some(), ..error.into() };
        record.mask(&self.secrets());
        record
    }

    /// Lets the run write state and cached results.
    pub(crate) fn set_lease(&self, lease: Lease) {
        self.lease.get_or_init(|| lease);
    }

    /// The run's name in the store, if it is stored.
    pub(crate) fn stored_run_id(&self) -> Option<&str> {
        self.lease.get().map(|lease| &*lease.run.id)
    }

    /// The secrets that are known so far. Take no other lock while holding this one.
    pub(crate) fn secrets(&self) -> MutexGuard<'_, Secrets> {
        locked(&self.secrets)
    }

    pub(crate) fn changes(&self) -> MutexGuard<'_, Changes> {
        locked(&self.changes)
    }

    fn change<T>(&self, change: impl FnOnce(&mut Changes) -> T) -> T {
        let mut changes = self.changes();
        changes.unsaved = true;
        change(&mut changes)
    }

    /// `content` as the store takes it, with the secrets that occur in it.
    pub(crate) fn row(&self, content: &impl Serialize) -> Row {
        let json = serde_json::to_string(content).unwrap_or_default();
        let secrets = self.secrets().found_in(&json);
        Row::new(json, secrets)
    }

    /// The next answer of the stub for `subject`.
    pub(crate) fn stub(&self, subject: Subject<'_>) -> Option<Stub> {
        let (name, stub) = self.options.test.as_ref()?.stubs.closest(subject)?;
        let uses =
            self.change(|changes| *changes.stub_uses.entry(name.clone()).and_modify(|uses| *uses += 1).or_insert(1));
        Some(stub.sequence.get(uses - 1).or(stub.sequence.last()).unwrap_or(stub).clone())
    }

    /// Notes that a test's `answer` or `variable` with this name was used.
    pub(crate) fn note_use(&self, what: &str, name: &str) {
        self.change(|changes| changes.stub_uses.insert(counted(what, name), 1));
    }

    /// Asks the gate about a tool call, and gives its arguments if they were changed.
    pub(crate) async fn admit_call(
        &self,
        name: &str,
        file: Option<String>,
        args: &RawValue,
        pause: Option<&Pause>,
    ) -> Result<Option<Json>, StepError> {
        let Some(gate) = &self.options.gate else { return Ok(None) };
        let args = self.secrets().masked_json(args);
        gate.admit(Question { kind: "tool".to_owned(), name: name.to_owned(), args, code: None, file }, pause).await
    }

    /// The same for a whole run, whose arguments have not been checked yet.
    pub(crate) async fn admit_run(
        &self,
        name: &str,
        args: &str,
        code: Option<&[u8]>,
    ) -> Result<Option<Json>, StepError> {
        let Some(gate) = &self.options.gate else { return Ok(None) };
        stepbox_sandbox::check_arguments(args.trim(), &self.options.limits)?;
        let args = self.secrets().masked_json(serde_json::from_str(args).unwrap_or(RawValue::NULL));
        let code = code.and_then(|code| stepbox_source::decode(code).ok());
        Box::pin(gate.admit(Question { kind: "step".to_owned(), name: name.to_owned(), args, code, file: None }, None))
            .await
    }

    /// Makes the record of a whole run fit to be shown.
    pub(crate) fn conclude(&self, record: &mut Record) {
        if let Some(test) = &self.options.test {
            record.test = true;
            if record.status != Status::Waiting {
                record.warnings.extend(test.unused(&self.changes().stub_uses));
            }
        }
        record.mask(&self.secrets());
    }
}
