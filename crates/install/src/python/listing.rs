//! What the indexes offer of one package, as far as the names of its files tell.

use std::collections::BTreeSet;
use std::path::PathBuf;

use pep440_rs::Version;

use super::marker::normalize;

pub(super) const WASM_PLATFORM: &str = "pyemscripten_2026_0_wasm32";
const PYTHON_MINOR: u32 = 14;

/// How much of a wheel runs in the sandbox. The best comes first.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Kind {
    /// Where there are both, the native code is only a speed-up, and not worth an interpreter of its own.
    Pure,
    Wasm,
    /// A Linux wheel, of which only the Python files are of use.
    Half,
}

#[derive(Clone, Debug, PartialEq)]
pub(super) enum Origin {
    Installed,
    Index { platform: String },
    Built(PathBuf),
}

/// A version of a package, in a form that can be installed.
#[derive(Clone, Debug, PartialEq)]
pub(super) struct Candidate {
    pub version: Version,
    pub kind: Kind,
    pub origin: Origin,
    pub is_yanked: bool,
}

/// A wheel or a source package on an index.
#[derive(Debug, PartialEq)]
pub(super) struct File {
    pub name: String,
    pub version: Version,
    /// `PYTHON-ABI-PLATFORM`, for a wheel.
    pub tags: Option<String>,
    pub is_yanked: bool,
    pub allows_our_python: bool,
}

#[derive(Clone, Debug, Default)]
pub(super) struct Listing {
    pub candidates: Vec<Candidate>,
    /// Every version that is not yanked, whether it can run or not.
    pub releases: BTreeSet<Version>,
    pub has_wheels: bool,
    /// Why an index could not be read. The listing may then be incomplete.
    pub unreachable: Option<String>,
}

impl File {
    pub(super) fn parse(file_name: &str) -> Option<Self> {
        let (name, version, tags) = if let Some(stem) = file_name.strip_suffix(".whl") {
            let parts: Vec<_> = stem.split('-').collect();
            // An optional build number follows the version.
            let ([name, version, python, abi, platform] | [name, version, _, python, abi, platform]) = parts[..] else {
                return None;
            };
            (name, version, Some(format!("{python}-{abi}-{platform}")))
        } else {
            let stem =
                [".tar.gz", ".tar.bz2", ".tgz", ".zip"].iter().find_map(|ending| file_name.strip_suffix(ending))?;
            let (name, version) = stem.rsplit_once('-')?;
            (name, version, None)
        };
        let version = version.parse().ok()?;
        Some(Self { name: normalize(name), version, tags, is_yanked: false, allows_our_python: true })
    }

    /// `None` if the sandbox has no use for the file.
    pub(super) fn candidate(&self) -> Option<Candidate> {
        let (kind, platform) = classify(self.tags.as_ref().filter(|_| self.allows_our_python)?)?;
        let origin = Origin::Index { platform: platform.to_owned() };
        Some(Candidate { version: self.version.clone(), kind, origin, is_yanked: self.is_yanked })
    }
}

/// The kind of a wheel with these tags, and the platform to ask pip for.
fn classify(tags: &str) -> Option<(Kind, &str)> {
    let [pythons, abis, platforms] = tags.split('-').collect::<Vec<_>>()[..] else { return None };
    let has = |set: &str, tag: &str| set.split('.').any(|it| it == tag);
    let has_up_to_ours = |prefix: &str| {
        let mut minors = pythons.split('.').filter_map(|python| python.strip_prefix(prefix));
        minors.any(|minor| minor.is_empty() || minor.parse().is_ok_and(|minor: u32| minor <= PYTHON_MINOR))
    };
    let is_extension = has(pythons, "cp314") && has(abis, "cp314") || has_up_to_ours("cp3") && has(abis, "abi3");
    let is_plain = has(abis, "none") && (has_up_to_ours("py3") || has(pythons, "cp314"));
    if has(platforms, WASM_PLATFORM) && (is_extension || is_plain) {
        return Some((Kind::Wasm, WASM_PLATFORM));
    }
    if has(platforms, "any") && is_plain {
        return Some((Kind::Pure, "any"));
    }
    // One CPU for every host, so that all get the same files. A Linux wheel with no ABI only wraps a program.
    let linux = platforms.split('.').find(|it| it.starts_with("manylinux") && it.ends_with("_x86_64"))?;
    is_extension.then_some((Kind::Half, linux))
}

impl Listing {
    pub(super) fn add(&mut self, file: &File) {
        self.has_wheels |= file.tags.is_some();
        if !file.is_yanked {
            self.releases.insert(file.version.clone());
        }
        self.candidates.extend(file.candidate());
    }

    pub(super) fn has_wasm(&self) -> bool {
        self.candidates.iter().any(|it| it.kind == Kind::Wasm && !it.is_yanked)
    }

    pub(super) fn newest_stable(&self) -> Option<&Version> {
        self.releases.iter().rfind(|version| !version.any_prerelease())
    }

    /// Why there is nothing to install.
    pub(super) fn explain_lack(&self) -> String {
        match &self.unreachable {
            Some(cause) => format!("the index cannot be reached: {cause}"),
            None if self.releases.is_empty() => "the index has no package of this name".to_owned(),
            None if !self.has_wheels => {
                "it is published only as source, and building it would run its code on this machine; \
                 `--index` can bring a wheel that you built"
                    .to_owned()
            }
            None => format!(
                "none of its wheels runs on the sandbox's Python 3.14; `--index` can bring one for {WASM_PLATFORM}"
            ),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_wheel_is_classified_by_its_tags() {
        for (tags, expected) in [
            ("cp314-cp314-pyemscripten_2026_0_wasm32", Some(Kind::Wasm)),
            ("cp310-abi3-pyemscripten_2026_0_wasm32", Some(Kind::Wasm)),
            ("py2.py3-none-any", Some(Kind::Pure)),
            ("1-py38-none-any", Some(Kind::Pure)),
            ("cp314-cp314-manylinux2014_x86_64.manylinux_2_17_x86_64", Some(Kind::Half)),
            ("cp39-abi3-manylinux_2_34_x86_64", Some(Kind::Half)),
            ("cp313-cp313-pyemscripten_2025_0_wasm32", None),
            ("cp315-abi3-pyemscripten_2026_0_wasm32", None),
            ("cp314-cp314t-manylinux_2_17_x86_64", None),
            ("cp314-cp314-manylinux_2_17_aarch64", None),
            ("py3-none-manylinux1_x86_64", None),
            ("py2-none-any", None),
        ] {
            let file = File::parse(&format!("A_b-1.0-{tags}.whl")).unwrap();
            assert_eq!((&*file.name, file.candidate().map(|it| it.kind)), ("a-b", expected), "{tags}");
        }
    }
}
