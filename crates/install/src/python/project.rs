//! What the resolver knows about one package.

use std::collections::{BTreeMap, BTreeSet};

use pep440_rs::Version;

use super::listing::{Candidate, Listing};
use super::metadata::Metadata;
use super::preference;
use super::requests::Request;
use super::requirement::Range;
use super::site::Installed;

#[derive(Default)]
pub(super) struct Project {
    pub request: Option<Request>,
    /// Why the request was dropped. Other packages may still need this one.
    pub refusal: Option<String>,
    pub installed: Option<Installed>,
    /// `None` as long as what is installed will do.
    pub listing: Option<Listing>,
    /// The best first.
    pub candidates: Vec<Candidate>,
    pub chosen: Option<Candidate>,
    /// How often `chosen` has changed.
    pub changes: usize,
    pub metadata: BTreeMap<Version, Metadata>,
    /// Versions that cannot be installed, and why.
    pub rejected: BTreeMap<Version, String>,
    /// Versions that come last, because they would break another package's pin.
    pub avoided: BTreeSet<Version>,
    /// Making way for a pin has failed or led to a conflict, and is not tried again.
    pub is_stubborn: bool,
}

/// How much it matters that a package keeps its version.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Firmness {
    Free,
    AskedBefore,
    AskedNow,
}

impl Project {
    pub(super) fn set_listing(&mut self, name: &str, listing: Listing) {
        let rank = |request| preference::rank(name, &listing, self.installed.as_ref(), request);
        self.candidates = rank(self.request.as_ref());
        self.refusal = self.range().and_then(|range| preference::refusal(name, range, &listing, &self.candidates));
        if self.refusal.is_some() {
            self.candidates = rank(None);
            self.request = None;
        }
        self.listing = Some(listing);
    }

    /// The versions that were asked for, unless any will do.
    pub(super) fn range(&self) -> Option<&Range> {
        self.request.as_ref().map(|it| &it.requirement.range).filter(|range| !range.is_any())
    }

    pub(super) fn is_asked_now(&self) -> bool {
        self.request.as_ref().is_some_and(|it| it.line.is_some())
    }

    /// The candidates that are left, the best first.
    pub(super) fn usable(&self) -> impl Iterator<Item = &Candidate> {
        let left = self.candidates.iter().filter(|it| !self.rejected.contains_key(&it.version));
        let is_avoided = |it: &&Candidate| self.avoided.contains(&it.version);
        left.clone().filter(move |it| !is_avoided(it)).chain(left.filter(is_avoided))
    }

    pub(super) fn firmness(&self, version: &Version) -> Firmness {
        match self.range() {
            Some(range) if range.contains(version) && self.is_asked_now() => Firmness::AskedNow,
            Some(range) if range.contains(version) => Firmness::AskedBefore,
            _ => Firmness::Free,
        }
    }

    pub(super) fn reject(&mut self, versions: impl IntoIterator<Item = Version>, cause: &str) {
        for version in versions {
            self.rejected.entry(version).or_insert_with(|| cause.to_owned());
        }
    }

    pub(super) fn reject_all(&mut self, cause: &str) {
        self.reject(self.candidates.iter().map(|it| it.version.clone()).collect::<Vec<_>>(), cause);
    }

    /// Why nothing is chosen.
    pub(super) fn explain_lack(&self) -> String {
        let rejection = self.candidates.first().and_then(|best| self.rejected.get(&best.version));
        rejection.cloned().or(self.listing.as_ref().map(Listing::explain_lack)).unwrap_or_default()
    }
}
