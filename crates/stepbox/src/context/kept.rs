//! The state of scripts, and cached results.
//!
//! No record shows these, so a secret could lie in one in any disguise. Each therefore carries all the secrets
//! that the writing run had been given, and goes only to a run that could read them too.

use std::collections::BTreeMap;
use std::time::Duration;

use serde_json::value::RawValue;

use super::RunContext;
use super::release::Missing;
use crate::json::Json;
use crate::secrets::{Disclosure, Mask};
use crate::store::{Kept, Lease, Scope};
use crate::tasks::locked;
use crate::{Author, StepError, Store, StoreError, Workspace};

type Disclosures = BTreeMap<String, Disclosure>;

fn state_name(path: &str) -> String {
    format!("state {path}")
}

impl RunContext {
    /// A test run leaves nothing behind.
    fn lease_for_keeping(&self) -> Option<&Lease> {
        self.lease.get().filter(|_| self.options.test.is_none())
    }

    fn keep(
        &self,
        lease: &Lease,
        author: Author,
        name: &str,
        value: &RawValue,
        ttl: Option<Duration>,
    ) -> Result<(), StoreError> {
        let disclosures = self.changes().disclosures.clone();
        lease.keep(&self.scope, author, name, [self.row(&value), self.row(&disclosures)], ttl)
    }

    /// Also gives the secrets that a row of format 1 has lost.
    fn open_kept(&self, store: &Store, kept: &mut Kept) -> Result<(Disclosures, Vec<String>), StoreError> {
        let gone = self.open(&mut kept.value, Missing::Mask)?;
        let disclosures = match &kept.disclosures {
            Some(row) => store.parse(&row.json)?,
            None => kept.value.secrets.iter().map(|secret| (secret.path.clone(), Disclosure::default())).collect(),
        };
        Ok((disclosures, gone))
    }

    /// The run takes on the secrets of a kept value, if it may.
    fn inherit(&self, author: Author, kept: &Kept, disclosures: &Disclosures) -> Result<(), StepError> {
        disclosures.iter().try_for_each(|(path, disclosure)| self.require_disclosure(author, path, disclosure))?;
        for (path, disclosure) in disclosures {
            self.note_disclosure(path, disclosure);
        }
        self.take_over(&kept.value.secrets);
        Ok(())
    }

    /// Format 1 kept one state for all workspaces that are not on disk. Each of those starts from it.
    fn stored_state(&self, store: &Store, author: Author, path: &str) -> Result<Option<Kept>, StoreError> {
        let is_on_disk = self.options.workspace.as_ref().is_some_and(|workspace| workspace.root().is_some());
        match store.kept(&self.scope, author, &state_name(path))? {
            None if author == Author::Workspace && !is_on_disk => {
                let shared = store.kept(&Scope { workspace: None, ..self.scope.clone() }, author, &state_name(path))?;
                Ok(shared.filter(|kept| kept.disclosures.is_none()))
            }
            own => Ok(own),
        }
    }

    /// The state of the script at `path`: what this run has set, or else what an earlier stored run did.
    pub(crate) fn state(&self, author: Author, path: &str, warn: &dyn Fn(&str)) -> Result<Json, StepError> {
        let own = self.changes().states.get(path).cloned();
        let Some(store) = self.options.store.as_ref().filter(|_| own.is_none() && !path.is_empty()) else {
            return Ok(own.unwrap_or_default());
        };
        let Some(mut kept) = self.stored_state(store, author, path)? else { return Ok(Json::default()) };
        let (disclosures, gone) = self.open_kept(store, &mut kept)?;
        self.inherit(author, &kept, &disclosures).map_err(|mut error| {
            error.message.insert_str(0, "the state was set by a run that held a secret, and ");
            error
        })?;
        for path in gone {
            warn(&format!("the state held the secret {path}, which cannot be found now, so it has *** in its place"));
        }
        let mut state: Json = store.parse(&kept.value.json)?;
        state.mask(&self.bound_since(&kept.value.secrets));
        Ok(state)
    }

    pub(crate) fn set_state(
        &self,
        author: Author,
        path: &str,
        value: Json,
        warn: &dyn Fn(&str),
    ) -> Result<(), StepError> {
        let Some(lease) = self.lease_for_keeping().filter(|_| !path.is_empty()) else {
            self.change(|changes| changes.states.insert(path.to_owned(), value));
            return Ok(());
        };
        if self.scope.workspace.as_deref().is_some_and(|id| !Workspace::is_lasting(id)) {
            warn("the workspace has no name, so its state goes with it; give it one with `Workspace::named`");
        }
        Ok(self.keep(lease, author, &state_name(path), &value, None)?)
    }

    /// The result under `name`, if it is still fresh at `now_us` and this run may have it.
    /// A test run, and one with no store, caches only for itself.
    pub(crate) fn cached(&self, author: Author, name: &str, now_us: u64) -> Result<Option<Json>, StoreError> {
        let Some(store) = self.lease_for_keeping().map(|lease| &lease.run.store) else {
            let cached = locked(&self.cached).get(&blake3::hash(name.as_bytes())).cloned();
            return Ok(cached.filter(|(_, expires_us)| *expires_us > now_us).map(|(result, _)| result));
        };
        let Some(mut kept) = store.kept(&self.scope, author, name)? else { return Ok(None) };
        let (disclosures, gone) = self.open_kept(store, &mut kept)?;

        let is_bound_since = self.options.variables.bound().any(|(path, _)| disclosures.contains_key(path))
            || !self.bound_since(&kept.value.secrets).is_empty();
        if is_bound_since || !gone.is_empty() || self.inherit(author, &kept, &disclosures).is_err() {
            return Ok(None);
        }
        store.parse(&kept.value.json).map(Some)
    }

    pub(crate) fn cache(
        &self,
        author: Author,
        name: &str,
        result: &RawValue,
        ttl: Duration,
        now_us: u64,
    ) -> Result<(), StoreError> {
        if let Some(lease) = self.lease_for_keeping() {
            return self.keep(lease, author, name, result, Some(ttl));
        }
        let expires_us = now_us + ttl.as_micros() as u64;
        locked(&self.cached).insert(blake3::hash(name.as_bytes()), (result.to_owned(), expires_us));
        Ok(())
    }
}
