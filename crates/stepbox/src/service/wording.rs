//! How a front end puts advice for its own reader.

use stepbox_policy::flag;

use crate::{Fix, UnknownArguments};

/// Words advice for one kind of reader. The defaults are for a user of the `stepbox` command.
pub trait Wording: Sync {
    /// What to say in place of the usual text of `fix`.
    fn fix(&self, _fix: &Fix) -> Option<String> {
        None
    }

    /// The warnings about arguments that a script has no parameter for.
    fn unknown_arguments(&self, unknown: &UnknownArguments) -> Vec<String> {
        unknown.warnings().collect()
    }

    /// How an option of a batch is written, given its name in Rust.
    fn spelling(&self) -> fn(&str) -> String {
        flag
    }
}

pub(super) struct Usual;

impl Wording for Usual {}
