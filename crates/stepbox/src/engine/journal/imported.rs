//! The shape of a run that was imported. Its expressions ran elsewhere, so no pass over its flow could find this.

use serde::{Deserialize, Serialize};

use crate::json::Json;
use crate::overrides::even_null;

pub(crate) const IMPORTED_KEY: &str = "!imported";

#[derive(Default, Serialize, Deserialize)]
pub(crate) struct Imported {
    pub(crate) steps: Vec<ImportedStep>,
    pub(crate) gaps: Vec<Gap>,
}

#[derive(Default, Serialize, Deserialize)]
#[serde(default)]
pub(crate) struct ImportedStep {
    pub(crate) id: String,
    pub(crate) address: String,
    pub(crate) failed: bool,
    /// `None` if it is not known.
    #[serde(deserialize_with = "even_null", skip_serializing_if = "Option::is_none")]
    pub(crate) result: Option<Json>,
    /// Who approved, if an approval follows the step.
    pub(crate) approvers: Option<Vec<String>>,
    /// What the next step read of their answer, where its arguments show that.
    #[serde(deserialize_with = "even_null", skip_serializing_if = "Option::is_none")]
    pub(crate) answer: Option<Json>,
    pub(crate) holds: Holds,
    pub(crate) bodies: Vec<ImportedBody>,
}

/// What the bodies of a step are, which decides what they can read.
#[derive(Default, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub(crate) enum Holds {
    #[default]
    Branches,
    Iterations {
        parallel: bool,
    },
    Flow {
        path: String,
    },
}

#[derive(Serialize, Deserialize)]
pub(crate) struct ImportedBody {
    /// What it adds to `flow_input`, if that is known: all of it for a flow, and `iter` for an iteration.
    pub(crate) input: Option<Json>,
    /// `None` if its job was not imported.
    pub(crate) steps: Option<Vec<ImportedStep>>,
}

/// A step, iteration or branch that ran, and whose outcome is not known.
#[derive(Serialize, Deserialize)]
pub(crate) struct Gap {
    pub(crate) address: String,
    pub(crate) why: String,
    /// It is a script that failed or a failure module, and so matters only if the flow went on after it.
    pub(crate) is_failure: bool,
}
