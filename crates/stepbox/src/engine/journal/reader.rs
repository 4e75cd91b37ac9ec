//! Reads the journal of a stored run for code that will use it.

use std::sync::Arc;

use serde::de::DeserializeOwned;
use stepbox_flow::Halt;

use super::start::Start;
use super::{Settled, Sleep};
use crate::context::{Missing, Recipient, RunContext};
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
pub(super) enum Audience {
    /// The run itself, as it goes on.
    SameRun,
    /// Code by this author that is trusted as far as the recorded code was.
    Replay(Author),
    /// An outsider's code in the place of the recorded code.
    Stranger,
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

    /// The context for going over `run` again with `grants`, but with no network, and with its mounts read-only.
    pub(crate) fn context_for_rereading(
        run: &StoredRun,
        start: &Start,
        grants: Grants,
        options: &RunOptions,
    ) -> RunContext {
        let test = start.test.clone().map(|test| Test { stubs: Stubs::default(), ..test });
        let options =
            RunOptions { grants: without_effects(grants), test, store: None, gate: None, ..run.restore(options) };
        RunContext::new(options, run.home_id().as_ref())
    }

    /// It withholds nothing, so no code may run on what it reads before that has been checked.
    pub(crate) fn for_probe(run: &StoredRun, context: RunContext) -> Self {
        Self { run: run.clone(), context: Arc::new(context), audience: Audience::SameRun, missing: Missing::Mask }
    }

    /// For code by `author`. A stranger gets no secret that it could not read itself.
    pub(crate) fn for_replay(run: &StoredRun, context: RunContext, author: Author, is_stranger: bool) -> Self {
        let audience = if is_stranger { Audience::Stranger } else { Audience::Replay(author) };
        Self { audience, ..Self::for_probe(run, context) }
    }

    pub(crate) fn is_for_stranger(&self) -> bool {
        matches!(self.audience, Audience::Stranger)
    }

    /// Makes `secrets` known to the run, and gives those that its code must not get.
    pub(crate) fn screen(&self, secrets: &[Secret]) -> Secrets {
        let (context, recipient) = (&self.context, |author| Recipient { author, recording: &self.run });
        context.take_over(secrets);
        match self.audience {
            Audience::SameRun => context.bound_since(secrets),
            Audience::Replay(author) => {
                context.use_recorded(recipient(author), secrets);
                context.bound_since(secrets)
            }
            Audience::Stranger => {
                context.use_recorded(recipient(Author::Outsider), secrets);
                context.withheld(recipient(Author::Outsider), secrets)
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
