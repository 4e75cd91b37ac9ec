//! What a caller passes in and gets back.

use std::path::PathBuf;

/// Where wheels may come from, besides the index that the user's pip is set to.
#[derive(Clone, Default)]
pub struct Options {
    /// Folders of wheels, and URLs of indexes or of pages that link to wheels.
    pub indexes: Vec<String>,
    /// Whether a package that has a recipe may be built, which runs its code on the host.
    pub may_build: bool,
    /// Keeps built wheels and the compiler. Without it, they last for one call.
    pub cache_dir: Option<PathBuf>,
    /// The interpreter's `_sysconfigdata*.py`, from which recipes make Python's headers.
    pub python_sysconfig: &'static [u8],
}

/// A package that could not be installed. It does not keep the others from being installed.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Failure {
    /// As the caller wrote it, or the name of a package that another one needs.
    pub requirement: String,
    /// The cause, worded to follow "cannot install REQUIREMENT: ".
    pub message: String,
}

impl Failure {
    pub(crate) fn new(requirement: &str, message: impl ToString) -> Self {
        Self { requirement: requirement.to_owned(), message: message.to_string() }
    }
}
