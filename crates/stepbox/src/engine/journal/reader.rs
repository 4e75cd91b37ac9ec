//! Reads the journal of a stored run for code that will use it.

use std::sync::Arc;

use serde::de::DeserializeOwned;
use stepbox_flow::Halt;

use super::start::Start;
use super::{Settled, Sleep};
use crate::context::{Missing, Recipient, RunContext};
use crate::json::Json;
use crate::secrets::{Mask, Secret, Secrets};
use crate::store::{Row, START_KEY};
use crate::{Access, Author, Grants, Network, RunOptions, Store, StoreError, StoredRun, Stubs, Test};

/// The content of a row, and the secrets that must be taken out of it.
pub(crate) struct Recalled {
    store: Store,
    json: String,
    withheld: Secrets,
}

impl Recalled {
    pub(crate) fn parse<T: DeserializeOwned + Mask>(self) -> Result<T, StoreError> {
        let mut content: T = self.store.parse(&self.json)?;
        if !self.withheld.is_empty() {
            content.mask(&self.withheld);
        }
        Ok(content)
    }
}

/// Who gets what is read.
#[derive(Clone, Copy)]
pub(crate) enum Audience {
    /// The run itself as it goes on, or a probe, whose findings are screened afterwards.
    SameRun,
    /// The recorded code again, or what the operator has put in its place.
    Replay(Author),
    /// Other code, which gets no secret that it could not read itself.
    NewCode(Author),
}

pub(crate) struct Reader {
    pub(crate) run: StoredRun,
    pub(crate) context: Arc<RunContext>,
    pub(super) audience: Audience,
    pub(super) missing: Missing,
}

fn without_effects(mut grants: Grants) -> Grants {
    grants.network = Network::default();
    for mount in &mut grants.mounts {
        mount.access = Access::ReadOnly;
    }
    grants
}

impl Reader {
    /// What the run was started with, and the secrets in that. `options` supply those that format 1 refers to.
    pub(crate) fn start_of(
        run: &StoredRun,
        options: &RunOptions,
        missing: Missing,
    ) -> Result<(Start, Vec<Secret>), StoreError> {
        let lost = || run.store.fault(&format!("the run {} has lost its start", run.id));
        let mut row = run.row(START_KEY)?.ok_or_else(lost)?;
        RunContext::new(options.clone(), None).open(&mut row, missing)?;
        Ok((run.store.parse(&row.json)?, row.secrets))
    }

    /// The context for going over `run` again with its grants, but with no network, and with its mounts read-only.
    pub(crate) fn context_for_rereading(run: &StoredRun, start: &Start, options: &RunOptions) -> RunContext {
        let test = start.test.clone().map(|test| Test { stubs: Stubs::default(), ..test });
        let options = RunOptions {
            grants: without_effects(start.grants.clone()),
            test,
            store: None,
            gate: None,
            ..run.restore(options)
        };
        RunContext::new(options, run.home_id().as_ref())
    }

    pub(crate) fn new(run: &StoredRun, context: RunContext, audience: Audience) -> Self {
        Self { run: run.clone(), context: Arc::new(context), audience, missing: Missing::Mask }
    }

    /// The same for steps that will really run, which must not get `***` for a secret that is gone.
    pub(crate) fn strict(self) -> Self {
        Self { missing: Missing::Refuse, ..self }
    }

    /// Makes `secrets` known to the run, and gives those that its code must not get.
    pub(crate) fn screen(&self, secrets: &[Secret]) -> Secrets {
        let (context, has_operators_args) = (&self.context, self.context.args_author == Author::Operator);
        let recipient = |author| Recipient { author, has_operators_args, recording: &self.run };
        context.take_over(secrets);
        match self.audience {
            Audience::SameRun => {
                // Format 1 noted disclosures nowhere else.
                for Secret { path, disclosure, .. } in secrets {
                    if let Some(disclosure) = disclosure {
                        context.note_disclosure(path, disclosure);
                    }
                }
                context.bound_since(secrets)
            }
            Audience::Replay(author) => {
                context.use_recorded(recipient(author), secrets);
                context.bound_since(secrets)
            }
            Audience::NewCode(author) => {
                context.use_recorded(recipient(author), secrets);
                context.withheld(recipient(author), secrets)
            }
        }
    }

    pub(super) fn open(&self, mut row: Row) -> Result<Recalled, StoreError> {
        self.context.open(&mut row, self.missing)?;
        Ok(Recalled { store: self.run.store.clone(), withheld: self.screen(&row.secrets), json: row.json })
    }

    pub(crate) fn recall(&self, key: &str) -> Result<Option<Recalled>, StoreError> {
        self.run.row(key)?.map(|row| self.open(row)).transpose()
    }

    /// The row `key`, whose secrets are taken out of its text as a whole.
    pub(crate) fn structure<T: DeserializeOwned>(&self, key: &str) -> Result<Option<T>, StoreError> {
        let json: Option<Json> = self.recall(key)?.map(Recalled::parse).transpose()?;
        json.map(|json| self.run.store.parse(json.get())).transpose()
    }

    /// A recording goes no further than a sleep that has not ended.
    pub(crate) fn recorded_sleep(&self, key: &str) -> Result<Sleep, Halt> {
        match self.run.wait(key)? {
            Some(wait) if wait.is_open => Err(Halt::Parked),
            wait => Ok(wait.map_or(Sleep::Skipped, |wait| Sleep::EndedAt(wait.due_us))),
        }
    }

    pub(crate) fn settled(&self, key: &str) -> Result<Option<Settled>, StoreError> {
        let Some(wait) = self.run.wait(key)?.filter(|wait| !wait.is_open) else { return Ok(None) };
        Ok(Some(Settled { at_us: wait.due_us, answers: self.open(wait.answers)?.parse()? }))
    }
}
