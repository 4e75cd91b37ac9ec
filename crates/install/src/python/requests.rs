//! Joins what is asked for now with what the folder was asked for before.

use std::collections::{BTreeMap, BTreeSet};

use anyhow::Result;

use super::marker::Platform;
use super::requirement::Requirement;
use crate::names::require_registry_name;
use crate::types::Failure;

#[derive(Clone, Debug)]
pub(super) struct Request {
    pub requirement: Requirement,
    /// As the caller wrote it, if it is asked for now.
    pub line: Option<String>,
    /// An earlier install met this range, exactly or with the nearest version.
    pub was_met: bool,
}

pub(super) type Requests = BTreeMap<String, Request>;

/// A line that cannot be read is dropped: the file may be a stranger's.
pub(super) fn earlier(lines: &[String]) -> Requests {
    let requirements = lines.iter().filter_map(|line| parse(line).ok().flatten());
    requirements
        .map(|requirement| (requirement.name.clone(), Request { requirement, line: None, was_met: true }))
        .collect()
}

/// A new range replaces an earlier one, but a bare name does not lift it. Extras add up.
pub(super) fn merge(earlier: &Requests, lines: &[String], failures: &mut Vec<Failure>) -> Requests {
    let mut requests = earlier.clone();
    let mut ranged = BTreeSet::new();
    for line in lines {
        let new = match parse(line) {
            Ok(Some(new)) => new,
            Ok(None) => continue,
            Err(error) => {
                failures.push(Failure::new(line, format!("{error:#}")));
                continue;
            }
        };
        let name = new.name.clone();
        let request =
            requests.entry(name.clone()).or_insert(Request { requirement: new.clone(), line: None, was_met: false });
        let joined = &mut request.requirement;
        joined.extras.extend(new.extras);
        if new.range.is_any() {
            request.line.get_or_insert_with(|| line.clone());
            continue;
        }
        if ranged.insert(name.clone()) {
            joined.range = new.range;
        } else if new.range.pin().is_some_and(|pin| !joined.range.contains(pin))
            || joined.range.pin().is_some_and(|pin| !new.range.contains(pin))
        {
            failures.push(Failure::new(line, format!("{joined} is asked for too, and a folder holds one version")));
            continue;
        } else if joined.range != new.range {
            joined.range.0.extend(new.range.0);
        }
        request.line = Some(line.clone());
        request.was_met = earlier.get(&name).is_some_and(|old| old.requirement.range == joined.range);
    }
    requests
}

fn parse(line: &str) -> Result<Option<Requirement>> {
    require_registry_name(line)?;
    Requirement::parse(line, Platform::Linux, &BTreeSet::new())
}

#[cfg(test)]
mod tests {
    use super::*;

    fn merged(before: &str, now: &str) -> (String, Vec<String>) {
        let lines = |text: &str| text.split_whitespace().map(str::to_owned).collect::<Vec<_>>();
        let mut failures = Vec::new();
        let requests = merge(&earlier(&lines(before)), &lines(now), &mut failures);
        let requests: Vec<_> = requests.values().map(|it| it.requirement.to_string()).collect();
        (requests.join(" "), failures.into_iter().map(|it| it.requirement).collect())
    }

    #[test]
    fn a_new_range_replaces_an_old_one_and_a_bare_name_does_not() {
        assert_eq!(merged("a[x]==1 b==1 c ./d", "A[y]==2 b"), ("a[x,y]==2 b==1 c".into(), vec![]));
    }

    #[test]
    fn ranges_of_one_call_must_all_hold() {
        assert_eq!(merged("", "a>1 a<3 b==1 b==2 --pre"), ("a>1,<3 b==1".into(), vec!["b==2".into(), "--pre".into()]));
    }
}
