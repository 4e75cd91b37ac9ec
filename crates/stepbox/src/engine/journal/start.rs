//! What a run was started with that may hold a secret.

use std::collections::BTreeMap;
use std::sync::Arc;

use serde::{Deserialize, Serialize};
use stepbox_source::{Bundle, Package};

use crate::flow::Sources;
use crate::json::{Json, to_json};
use crate::secrets::{Mask, Secrets};
use crate::{Author, Flow, Grants, RunOptions, Step, Store, StoreError, Target, Test};

#[derive(Serialize, Deserialize)]
pub(crate) struct Start {
    pub(crate) args: Json,
    pub(crate) grants: Grants,
    pub(crate) test: Option<Test>,
    certificates: Option<Arc<str>>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    resume_url: Option<Arc<str>>,
    flow: Option<Sources>,
    /// The hash and the path of each script.
    steps: Vec<(String, Option<Arc<str>>)>,
    /// By the hash of a script, those of its Python packages, which are stored apart so that scripts share them.
    #[serde(default, skip_serializing_if = "BTreeMap::is_empty")]
    packages: BTreeMap<String, Vec<String>>,
    /// Format 1 has none. There, only the workspace's own scripts have a path.
    #[serde(default)]
    author: Option<Author>,
}

/// What a row of the table of steps holds.
pub(super) enum Code<'a> {
    Script(&'a Bundle),
    Package(&'a Package),
}

impl Serialize for Code<'_> {
    fn serialize<S: serde::Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        match self {
            Self::Script(bundle) => bundle.without_packages().serialize(serializer),
            Self::Package(package) => package.serialize(serializer),
        }
    }
}

fn key_of(package: &Package) -> String {
    format!("package-{}", package.content_hash())
}

/// All code of `target`, each part with its key.
pub(super) fn code_of(target: &Target) -> Vec<(String, Code<'_>)> {
    let scripts = target.steps().iter().map(|step| (step.hash().to_string(), Code::Script(&step.bundle)));
    let packages = target.steps().iter().flat_map(|step| &step.bundle.packages);
    scripts.chain(packages.map(|package| (key_of(package), Code::Package(package)))).collect()
}

impl Start {
    pub(super) fn new(target: &Target, args: Json, options: &RunOptions) -> Self {
        Self {
            args,
            grants: options.grants.clone(),
            test: options.test.clone(),
            certificates: options.extra_certificates.clone(),
            resume_url: options.resume_url.clone(),
            flow: if let Target::Flow(flow) = target { Some(flow.sources().clone()) } else { None },
            steps: target.steps().iter().map(|step| (step.hash().to_hex().to_string(), step.path.clone())).collect(),
            packages: (target.steps().iter().filter(|step| !step.bundle.packages.is_empty()))
                .map(|step| (step.hash().to_string(), step.bundle.packages.iter().map(key_of).collect()))
                .collect(),
            author: Some(target.author()),
        }
    }

    /// `options`, with the grants and settings that it keeps.
    pub(crate) fn restore(&self, options: RunOptions) -> RunOptions {
        RunOptions {
            grants: self.grants.clone(),
            extra_certificates: self.certificates.clone(),
            resume_url: options.resume_url.clone().or_else(|| self.resume_url.clone()),
            ..options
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
        let mut packages = BTreeMap::<_, Package>::new();
        for key in self.packages.values().flatten() {
            if !packages.contains_key(key) {
                packages.insert(key, store.parse(&store.bundle(key)?.json)?);
            }
        }
        let load = |(hash, path): &(String, Option<Arc<str>>)| {
            let mut bundle: Bundle = store.parse(&store.bundle(hash)?.json)?;
            bundle.packages = self.packages.get(hash).into_iter().flatten().map(|key| packages[key].clone()).collect();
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
