//! What a run was started with that may hold a secret.

use std::sync::Arc;

use serde::{Deserialize, Serialize};

use crate::flow::Sources;
use crate::json::{Json, to_json};
use crate::secrets::{Mask, Secrets};
use crate::{Author, Flow, Grants, RunOptions, Step, Store, StoreError, Target, Test};

#[derive(Serialize, Deserialize)]
pub(crate) struct Start {
    pub(crate) args: Json,
    pub(crate) grants: Grants,
    pub(crate) test: Option<Test>,
    pub(super) certificates: Option<Arc<str>>,
    flow: Option<Sources>,
    /// The hash and the path of each script.
    pub(super) steps: Vec<(String, Option<Arc<str>>)>,
    /// Format 1 has none. There, only the workspace's own scripts have a path.
    #[serde(default)]
    author: Option<Author>,
}

impl Start {
    pub(super) fn new(target: &Target, args: Json, options: &RunOptions) -> Self {
        Self {
            args,
            grants: options.grants.clone(),
            test: options.test.clone(),
            certificates: options.extra_certificates.clone(),
            flow: if let Target::Flow(flow) = target { Some(flow.sources().clone()) } else { None },
            steps: target.steps().iter().map(|step| (step.hash().to_hex().to_string(), step.path.clone())).collect(),
            author: Some(target.author()),
        }
    }

    /// Who wrote the code.
    pub(crate) fn author(&self) -> Author {
        let have_paths = self.steps.iter().all(|(_, path)| path.is_some());
        let in_format_1 = if have_paths { Author::Workspace } else { Author::Outsider };
        self.author.unwrap_or(in_format_1).min(self.flow.as_ref().map_or(Author::Workspace, |flow| flow.author))
    }

    pub(crate) fn target(&self, store: &Store) -> Result<Target, StoreError> {
        let author = self.author();
        let load = |(hash, path): &(String, Option<Arc<str>>)| {
            let bundle: stepbox_source::Bundle = store.parse(&store.bundle(hash)?.json)?;
            let mut step = Step::of(bundle, path.clone());
            step.author = author;
            Ok(step)
        };
        let mut steps = self.steps.iter().map(load).collect::<Result<Vec<_>, StoreError>>()?;
        match &self.flow {
            Some(sources) => Ok(Target::Flow(Flow::assemble(sources.clone(), steps))),
            None => steps.pop().map(Target::Step).ok_or_else(|| store.fault(&"a run has lost its script")),
        }
    }
}

/// The grants are left alone, since they are compared and never shown.
impl Mask for Start {
    fn mask(&mut self, secrets: &Secrets) {
        self.args.mask(secrets);
        for answer in self.test.iter_mut().flat_map(|test| test.answers.values_mut()) {
            answer.mask(secrets);
        }
        if let Some(masked) =
            secrets.replaced_in_json(to_json(&self.flow).get()).and_then(|json| serde_json::from_str(&json).ok())
        {
            self.flow = masked;
        }
    }
}
