//! What may differ from run to run.

use std::sync::Arc;
use std::time::SystemTime;

use stepbox_sandbox::Overlays;

use crate::shared_args::SharedArgs;
use crate::{
    Author, Compile, Event, Files, FlowOptions, Gate, Grants, Limits, Store, Test, Tools, Variables, Workspace,
};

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
    /// When the functions of scripts are compiled to Wasm.
    pub compile: Compile,
    /// What a script or a turn finds in its working folder. A flow takes none.
    pub files: Files,
    /// The functions that steps can call.
    pub tools: Tools,
    /// Variables and resources, which take the place of the workspace's own.
    pub variables: Variables,
    /// Where other scripts, flows, variables and resources are found.
    pub workspace: Option<Workspace>,
    /// Certificates in PEM form, to trust for TLS besides the system's.
    pub extra_certificates: Option<Arc<str>>,
    /// What the links of `get_resume_urls` are made from, with `{run}`, `{interaction}` and `{action}` in it.
    pub resume_url: Option<Arc<str>>,
    /// The arguments were written by the operator, so `$var:` and `$res:` references in them are
    /// resolved. Leave it off for data: rows, requests, and what a model wrote.
    pub trusted_args: bool,
    /// The environment of `stepbox.toml` that these options came from. A stored run notes it.
    pub environment: Option<String>,
    /// Where the run is recorded. Without a store, a flow sleeps in place and cannot be resumed.
    pub store: Option<Store>,
    /// Marks the run as a test, which alone may have stubs, made-up answers and skipped waits.
    pub test: Option<Test>,
    /// Decides whether the run, and each tool call in it, may go ahead.
    pub gate: Option<Gate>,
    /// What applies to flows alone.
    pub flow: FlowOptions,
    /// Hears what happens while the run goes on. It is called on the run's own task, so keep it quick.
    pub events: Option<Listener>,
    /// The run is a row of a batch or a saved case, whose number is limited already, so it waits for a processor without a timeout.
    pub(crate) queues_patiently: bool,
    /// The run is a row of a batch, so compiling pays soon.
    pub(crate) is_repeated: bool,
    /// The run is a row of a batch, and these of its arguments are no part of the row.
    pub(crate) shared_args: Option<Arc<SharedArgs>>,
    /// A recorded run is run again, and these take what it writes to its mounts.
    pub(crate) overlays: Option<Arc<Overlays>>,
}

type Listener = Arc<dyn Fn(&Event<'_>) + Send + Sync>;

impl RunOptions {
    /// Who wrote the arguments.
    pub(crate) fn args_author(&self) -> Author {
        match &self.test {
            Some(test) if test.is_case => Author::Workspace,
            _ if self.trusted_args => Author::Operator,
            _ => Author::Data,
        }
    }

    pub(crate) fn skips_waits(&self) -> bool {
        self.test.as_ref().is_some_and(|test| test.skip_waits)
    }

    pub(crate) fn emit(&self, event: &Event<'_>) {
        if let Some(listener) = &self.events {
            listener(event);
        }
    }
}
