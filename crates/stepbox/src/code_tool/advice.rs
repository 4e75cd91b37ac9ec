//! What a model can do about a failure. It can change its code, but not the sandbox.

use stepbox_source::Bundle;

use crate::tasks::blocking;
use crate::{Fix, Language, RunOptions, StepError, Workspace};

const MOST_NAMES: usize = 80;

/// The packages that code can import.
#[derive(Default)]
pub(super) struct Installed {
    pub(super) python: Vec<String>,
    pub(super) javascript: Vec<String>,
}

impl Installed {
    pub(super) async fn in_workspace_of(options: &RunOptions) -> Self {
        let workspace = options.workspace.clone();
        let list = move || {
            let of = |language| Workspace::around(workspace.as_ref(), language, |it| Bundle::installed(language, it));
            Ok::<_, StepError>(Self { python: of(Language::Python), javascript: of(Language::JavaScript) })
        };
        blocking(list).await.unwrap_or_default()
    }

    pub(super) fn of(&self, language: Language) -> &[String] {
        if language == Language::Python { &self.python } else { &self.javascript }
    }
}

/// The first of `names`, and how many more there are.
pub(super) fn some_of(names: &[String]) -> String {
    let shown = names[..names.len().min(MOST_NAMES)].join(", ");
    if names.len() > MOST_NAMES { format!("{shown} and {} more", names.len() - MOST_NAMES) } else { shown }
}

pub(super) fn advice(fix: &Fix, options: &RunOptions, packages: &[String]) -> String {
    let only = |what: &str, names: &[String]| match names {
        [] => format!("do without it, since this sandbox has no {what}"),
        _ => format!("do without it, since this sandbox has only these {what}: {}", some_of(names)),
    };
    match fix {
        Fix::RaiseLimit { limit } if limit == "max_result" => {
            "return a summary, and write the rest to a file".to_owned()
        }
        Fix::RaiseLimit { limit } if limit == "memory" || limit == "max_tmp" => {
            "keep less at once, since you cannot raise that".to_owned()
        }
        Fix::RaiseLimit { .. } => "do less in one call, and use a session to spread the work over several".to_owned(),
        Fix::InstallPackage => only("packages beyond the standard library", packages),
        Fix::AllowNet { .. } | Fix::AllowPrivate { .. } => only("hosts to call", &options.grants.network.patterns()),
        Fix::AllowTcp { .. } => only("hosts for sockets", &options.grants.network.tcp_patterns()),
        Fix::AllowVariable { .. } => only("variables to read", options.grants.variable_patterns()),
        _ => format!("only whoever runs this sandbox can {fix}"),
    }
}
