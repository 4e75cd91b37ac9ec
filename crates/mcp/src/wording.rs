//! Advice for a model, which can change its call but not the server's flags.

use stepbox::{Fix, Need, UnknownArguments, Wording};

pub(crate) struct ForModel;

impl Wording for ForModel {
    fn fix(&self, fix: &Fix) -> Option<String> {
        Some(match fix {
            Fix::SupplyState { needs } => format!(
                "{}\nSupply that, take it from a recorded run with `from_run`, or give the arguments themselves with `args`.",
                Need::list(needs, |parameter| format!("`{parameter}`:"))
            ),
            Fix::RaiseLimit { .. } => format!("do less in one call, or ask whoever started this server to {fix}"),
            Fix::InstallPackage => {
                "do without it, or ask whoever started this server to run `stepbox install`".to_owned()
            }
            _ => format!("only whoever started this server can {fix}"),
        })
    }

    fn unknown_arguments(&self, UnknownArguments { names, parameters, .. }: &UnknownArguments) -> Vec<String> {
        vec![format!("{names:?} were dropped, since the parameters are {parameters:?}")]
    }
}
