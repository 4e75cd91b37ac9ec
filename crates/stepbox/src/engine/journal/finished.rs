//! What a run takes over from one that failed. It is copied into the new run, which may outlive the old one.

use std::collections::{BTreeMap, BTreeSet};

use serde::{Deserialize, Serialize};
use stepbox_policy::listed;

use super::Entry;
use crate::flow::split_part;
use crate::overrides::without_indices;
use crate::{Answer, Warning};

pub(crate) const FINISHED_KEY: &str = "!finished";

/// Its keys are those of a journal, [without tries](without_tries).
#[derive(Default, Serialize, Deserialize)]
#[serde(default)]
pub(crate) struct Finished {
    /// The last try of each script, turn and expression, and of each holder that ran as a whole.
    pub(crate) entries: BTreeMap<String, Entry>,
    /// The sleeps and retry delays that are over.
    pub(crate) sleeps: BTreeSet<String>,
    pub(crate) approvals: BTreeMap<String, Vec<Answer>>,
    /// The names of the steps whose results stand although their arguments have changed.
    pub(crate) kept: Vec<String>,
    pub(crate) warnings: Vec<Warning>,
}

impl Finished {
    /// The entries of scripts and holders.
    pub(crate) fn steps(&self) -> impl Iterator<Item = &Entry> {
        self.entries.iter().filter(|(key, _)| !key.contains(['?', '@'])).map(|(_, entry)| entry)
    }

    /// Names the steps that a run with entries under `keys` did not come to.
    pub(super) fn unused(&self, keys: &[String]) -> Option<Warning> {
        let reached: BTreeSet<_> = keys.iter().map(|key| without_tries(key)).collect();
        let mut unused = self.steps().map(|step| &*step.address).filter(|it| !reached.contains(*it)).peekable();
        unused.peek()?;
        let names = listed(unused);
        Some(Warning::new(format!("these steps finished in the old run, and this one took another way: {names}")))
    }

    /// Forgets all that belongs to a step for whose address `is_dropped` holds.
    pub(crate) fn drop_where(&mut self, is_dropped: impl Fn(&str) -> bool) {
        self.entries.retain(|key, _| !is_dropped(address_in(key)));
        self.sleeps.retain(|key| !is_dropped(address_in(key)));
        self.approvals.retain(|key, _| !is_dropped(address_in(key)));
    }
}

/// `each[3]/b?sleep` for `each#2[3]/b#4?sleep`.
pub(crate) fn without_tries(key: &str) -> String {
    let (place, rest) = key.split_at(key.find('?').unwrap_or(key.len()));
    let mut parts = place.split('#');
    let first = parts.next();
    let later = parts.map(|part| part.trim_start_matches(|digit: char| digit.is_ascii_digit()));
    first.into_iter().chain(later).chain([rest]).collect()
}

/// The address of the step that a key without tries belongs to.
pub(crate) fn address_in(key: &str) -> &str {
    key[..key.find(['?', '@']).unwrap_or(key.len())].trim_end_matches('/')
}

/// Whether `name` is the id or the address of the step at `address`, or of one that holds it.
pub(crate) fn is_under(address: &str, name: &str) -> bool {
    let ends = address.match_indices('/').map(|(end, _)| end).chain([address.len()]);
    ends.map(|end| &address[..end]).any(|holder| {
        let (outer, last) = holder.split_at(holder.rfind('/').map_or(0, |slash| slash + 1));
        let (label, _) = split_part(last);
        [holder, label].contains(&name) || name.strip_prefix(outer) == Some(label) || without_indices(holder) == name
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn tries_go_from_the_place_and_not_from_an_arguments_name() {
        assert_eq!(without_tries("each#2[3]/b#14?.n#1?0"), "each[3]/b?.n#1?0");
        assert_eq!(address_in(&without_tries("agent#2@3")), "agent");
    }

    #[test]
    fn a_step_goes_by_its_id_its_address_and_those_of_its_holders() {
        let address = "outer[1]/inner[2]/b";
        for name in ["b", "inner", "outer[1]", "outer[1]/inner", "outer/inner/b", address] {
            assert!(is_under(address, name), "{name}");
        }
        for name in ["out", "outer[0]", "outer[1]/inner[20]", ""] {
            assert!(!is_under(address, name), "{name}");
        }
    }
}
