//! What may differ from run to run.

use std::sync::Arc;
use std::time::SystemTime;

use crate::{Grants, Limits, Tools, Variables, Workspace};

/// The surroundings of a run. The default has the usual limits and grants nothing.
#[derive(Clone, Default)]
#[non_exhaustive]
pub struct RunOptions {
    /// What each sandbox may use.
    pub limits: Limits,
    /// What each sandbox may reach.
    pub grants: Grants,
    /// Makes all randomness repeat. Without it, every run has its own.
    pub seed: Option<u64>,
    /// Starts the clock here. It then advances only by sleeps.
    pub now: Option<SystemTime>,
    /// The functions that steps can call.
    pub tools: Tools,
    /// Variables and resources, which take the place of the workspace's own.
    pub variables: Variables,
    /// Where other scripts, flows, variables and resources are found.
    pub workspace: Option<Workspace>,
    /// Certificates in PEM form, to trust for HTTPS besides the system's.
    pub extra_certificates: Option<Arc<str>>,
    /// The arguments were written by the operator, so `$var:` and `$res:` references in them are
    /// resolved. Leave it off for data: rows, requests, and what a model wrote.
    pub trusted_args: bool,
    /// Hears what happens while the run goes on. It is called on the run's own task, so keep it quick.
    pub events: Option<Arc<dyn Fn(&Event<'_>) + Send + Sync>>,
}

/// Something that has just happened in a run.
#[derive(Debug)]
#[non_exhaustive]
pub enum Event<'a> {
    /// A step wrote to its logs: whole lines, or at its end the rest, with secrets masked.
    #[non_exhaustive]
    Log {
        /// The step's address, in a flow.
        step: Option<&'a str>,
        /// What it wrote.
        text: &'a str,
    },
}
