//! Which versions of one package may be installed, and in which order they are tried.

use std::cmp::Reverse;

use pep440_rs::Version;

use super::listing::{Candidate, Kind, Listing, Origin};
use super::requests::Request;
use super::requirement::Range;
use super::site::{Condition, Installed};

/// Without their native code, these do nothing at all.
const NEED_NATIVE_CODE: [&str; 2] = ["numpy", "pydantic-core"];
/// Older versions claim to run on Python 3.14, and fail when they are imported or map an optional column.
const OLDEST_SQLALCHEMY: [u64; 3] = [2, 0, 41];

/// One candidate for each version, the best first.
pub(super) fn rank(
    name: &str,
    listing: &Listing,
    installed: Option<&Installed>,
    request: Option<&Request>,
) -> Vec<Candidate> {
    let range = request.map(|it| it.requirement.range.clone()).unwrap_or_default();
    let is_installed = |it: &Candidate| installed.is_some_and(|old| old.candidate.version == it.version);
    let intact = installed.filter(|it| it.condition == Condition::Intact).map(|it| &it.candidate);
    let mut candidates: Vec<_> = intact.into_iter().chain(&listing.candidates).cloned().collect();
    candidates.retain(|it| !it.is_yanked || range.pin() == Some(&it.version));
    if name == "sqlalchemy" {
        candidates.retain(|it| it.version >= Version::new(OLDEST_SQLALCHEMY));
    }
    if NEED_NATIVE_CODE.contains(&name) {
        candidates.retain(|it| it.kind != Kind::Half && it.version >= Version::new([0, 1]));
    } else if candidates.iter().any(|it| it.kind == Kind::Wasm) {
        candidates.retain(|it| it.kind != Kind::Half);
    }
    let with_wasm: Vec<_> = candidates.iter().filter(|it| it.kind == Kind::Wasm).map(|it| it.version.clone()).collect();
    // Among equals the installed one stays, since the sort is stable.
    candidates.sort_by_key(|it| (it.version.clone(), it.kind == Kind::Half, it.origin != Origin::Installed, it.kind));
    candidates.dedup_by(|later, first| later.version == first.version);

    let is_pure_now = candidates.iter().any(|it| it.kind == Kind::Pure && Some(&it.version) == listing.newest_stable());
    let (mut inside, mut outside): (Vec<_>, Vec<_>) =
        candidates.into_iter().partition(|it| range.contains(&it.version));
    inside.sort_by_key(|it| {
        let is_prerelease = it.version.any_prerelease();
        let wins_as_wasm = with_wasm.contains(&it.version) && !is_pure_now;
        (!is_installed(it), !wins_as_wasm, is_prerelease, Reverse(it.version.clone()))
    });

    let anchor = anchor(&range, listing);
    let was_met = request.is_some_and(|it| it.was_met);
    outside.sort_by_key(|it| {
        let is_older = anchor.is_some_and(|anchor| it.version < *anchor);
        let distance = if is_older { Err(Reverse(it.version.clone())) } else { Ok(it.version.clone()) };
        (!(was_met && is_installed(it)), it.version.any_prerelease() && it.kind != Kind::Wasm, distance)
    });
    [inside, outside].concat()
}

/// The version that a range stands for, from which the nearest is measured.
fn anchor<'a>(range: &'a Range, listing: &'a Listing) -> Option<&'a Version> {
    range.pin().or_else(|| listing.releases.iter().rfind(|version| range.contains(version)))
}

/// Why no other version should stand in for `range`: it looks like a mistake, the right one may be out of reach, or
/// another would lose data.
pub(super) fn refusal(name: &str, range: &Range, listing: &Listing, ranked: &[Candidate]) -> Option<String> {
    if ranked.first().is_none_or(|best| range.contains(&best.version)) {
        return None;
    }
    if listing.unreachable.is_some() && !listing.has_wasm() || listing.releases.is_empty() {
        return Some(listing.explain_lack());
    }
    if name == "sqlalchemy" && anchor(range, listing).is_some_and(|anchor| *anchor < Version::new([2])) {
        let cause = "SQLAlchemy 1 has no wheel for the sandbox's Python 3.14, and 2 cannot stand in for it: \
            it rolls back statements that 1 commits by itself";
        return Some(cause.to_owned());
    }
    let newest = listing.releases.last()?;
    let is_known = anchor(range, listing).is_some_and(|anchor| anchor <= newest);
    (!is_known).then(|| format!("the index has no such version; its newest is {newest}"))
}

#[cfg(test)]
mod tests {
    use super::super::listing::File;
    use super::super::requests;
    use super::*;

    /// Each of `files` is a version, and a letter for a wasm, pure, Linux or too old wheel.
    fn ranked(line: &str, files: &str) -> Result<String, String> {
        let requests = requests::merge(&Default::default(), &[line.to_owned()], &mut Vec::new());
        let (name, request) = requests.first_key_value().unwrap();
        let mut listing = Listing::default();
        for (version, kind) in files.split(' ').filter_map(|file| file.split_once(':')) {
            let tags = match kind {
                "w" => "cp314-cp314-pyemscripten_2026_0_wasm32",
                "p" => "py3-none-any",
                "l" => "cp314-cp314-manylinux1_x86_64",
                _ => "cp311-cp311-manylinux1_x86_64",
            };
            listing.add(&File::parse(&format!("a-{version}-{tags}.whl")).unwrap());
        }
        let ranked = rank(name, &listing, None, Some(request));
        let shown: Vec<_> = ranked.iter().map(|it| format!("{}:{:?}", it.version, it.kind)).collect();
        refusal(name, &request.requirement.range, &listing, &ranked).map_or(Ok(shown.join(" ")), Err)
    }

    #[test]
    fn wasm_beats_linux_even_as_an_older_version_or_a_prerelease() {
        assert_eq!(ranked("a", "1:l 2rc1:w 3:l").unwrap(), "2rc1:Wasm");
        assert_eq!(ranked("a", "1:w 1:p 2rc1:w 3:l").unwrap(), "1:Pure 2rc1:Wasm");
        assert_eq!(ranked("a", "1:w 1:p 2:p").unwrap(), "2:Pure 1:Pure");
        assert_eq!(ranked("a", "1:p 2rc1:w").unwrap(), "1:Pure 2rc1:Wasm");
    }

    #[test]
    fn an_old_pure_wheel_does_not_beat_a_new_half() {
        assert_eq!(ranked("a", "1:p 2:l 2:p 3:l 4b1:p").unwrap(), "3:Half 2:Pure 1:Pure 4b1:Pure");
    }

    #[test]
    fn the_half_of_numpy_is_never_installed() {
        assert_eq!(ranked("numpy", "2:l").unwrap(), "");
    }

    #[test]
    fn a_pin_comes_first_and_then_the_lowest_newer_version() {
        assert_eq!(ranked("a==2", "1:p 2:l 3:l").unwrap(), "2:Half 3:Half 1:Pure");
        assert_eq!(ranked("a==3", "1:p 2:p 3:o 4:l 5:p").unwrap(), "4:Half 5:Pure 2:Pure 1:Pure");
        assert_eq!(ranked("a<3", "2:o 4:l 5:l").unwrap(), "4:Half 5:Half");
    }

    #[test]
    fn sqlalchemy_moves_to_a_version_that_runs_but_not_from_1_to_2() {
        let files = "1.4.54:o 2.0.0:p 2.0.38:p 2.0.41:p 2.1.0:p";
        assert_eq!(ranked("SQLAlchemy==2.0.38", files).unwrap(), "2.0.41:Pure 2.1.0:Pure");
        for line in ["sqlalchemy==1.4.54", "sqlalchemy<2"] {
            assert!(ranked(line, files).unwrap_err().contains("rolls back"), "{line}");
        }
    }

    #[test]
    fn a_version_from_the_future_gets_no_substitute() {
        for line in ["a==9", "a>=9"] {
            assert_eq!(ranked(line, "1:p").unwrap_err(), "the index has no such version; its newest is 1");
        }
    }
}
