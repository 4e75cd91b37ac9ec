//! Who wrote a piece of code or a value.

use serde::{Deserialize, Serialize};

/// Who wrote a piece of code or a value, from the least trusted to the most. It is fixed where the
/// code or value enters, and decides which variables and resources it can lead to.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum Author {
    /// A step's result, a row, an approver's answer or a model's arguments. A `$var:` reference in it stays text.
    Data,
    /// Code from outside the workspace, such as a model's. It reads only the variables that are granted.
    Outsider,
    /// The workspace's own scripts, flows and cases. They read all of its variables, unless grants narrow that.
    Workspace,
    /// Whoever starts the run and chooses its grants. Their references are always resolved.
    Operator,
}
