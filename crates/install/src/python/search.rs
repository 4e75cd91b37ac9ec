//! Finds the nearest version of a package that accepts what there is of one of its dependencies.
//!
//! Each version that is looked at costs a download, so this bisects. It relies on newer versions needing newer ones.

use anyhow::Result;
use pep440_rs::{Operator, Version, VersionSpecifier};

use super::requirement::Range;

/// How many versions are tried one by one, where bisecting cannot tell.
const MAX_STEPS: usize = 6;

/// How a requirement stands to the versions that are on offer.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) enum Fit {
    Fits,
    WantsNewer,
    WantsOlder,
    /// It fails in a way that says nothing about its neighbours.
    Misses,
}

pub(super) fn fit(range: &Range, offered: &[Version]) -> Fit {
    if offered.iter().any(|version| range.contains(version)) {
        return Fit::Fits;
    }
    let rejects_all = |clause: &&VersionSpecifier| !offered.iter().any(|version| clause.contains(version));
    let Some(clause) = range.0.iter().find(rejects_all) else { return Fit::Misses };
    match clause.operator() {
        Operator::LessThan | Operator::LessThanEqual => Fit::WantsOlder,
        Operator::GreaterThan | Operator::GreaterThanEqual => Fit::WantsNewer,
        _ if offered.iter().all(|version| version < clause.version()) => Fit::WantsNewer,
        _ if offered.iter().all(|version| version > clause.version()) => Fit::WantsOlder,
        _ => Fit::Misses,
    }
}

/// The first of `versions` that fits. They lead away from one whose fit is `start`.
pub(super) fn first_fitting<T>(
    versions: &[T],
    start: Fit,
    mut probe: impl FnMut(&T) -> Result<Fit>,
) -> Result<Option<usize>> {
    let (mut low, mut high) = (0, if start == Fit::Misses { 0 } else { versions.len() });
    while low < high {
        let middle = low.midpoint(high);
        if probe(&versions[middle])? == start {
            low = middle + 1;
        } else {
            high = middle;
        }
    }
    for (index, version) in versions.iter().enumerate().skip(low).take(MAX_STEPS) {
        match probe(version)? {
            Fit::Fits => return Ok(Some(index)),
            Fit::WantsNewer | Fit::WantsOlder if start != Fit::Misses => break,
            _ => {}
        }
    }
    Ok(None)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_range_that_misses_says_on_which_side() {
        let offered = [Version::new([2]), Version::new([4])];
        for (range, expected) in [
            (">=4", Fit::Fits),
            (">=1,<2", Fit::WantsOlder),
            ("==1.*", Fit::WantsOlder),
            (">4,<9", Fit::WantsNewer),
            ("~=5.0", Fit::WantsNewer),
            ("==3", Fit::Misses),
            (">2,<4", Fit::Misses),
        ] {
            assert_eq!(fit(&Range::parse(range).unwrap(), &offered), expected, "{range}");
        }
    }

    #[test]
    fn a_narrow_window_among_many_versions_takes_few_probes() {
        let versions: Vec<_> = (0..2000).collect();
        let mut probes = 0;
        let found = first_fitting(&versions, Fit::WantsNewer, |version| {
            probes += 1;
            Ok(match version {
                ..700 => Fit::WantsNewer,
                700 => Fit::Misses,
                701..704 => Fit::Fits,
                _ => Fit::WantsOlder,
            })
        });
        assert_eq!(found.unwrap(), Some(701));
        assert!(probes <= 13, "{probes}");
    }
}
