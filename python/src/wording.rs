//! Advice for a Python program, which has keyword arguments where the command has flags.

use stepbox::{Fix, Need, Wording};

pub(crate) struct Keywords;

impl Wording for Keywords {
    fn fix(&self, fix: &Fix) -> Option<String> {
        Some(match fix {
            Fix::RaiseLimit { limit } => format!("raise it with the option `{limit}`"),
            Fix::AllowNet { host } => format!("allow it with allow_net=[{host:?}]"),
            Fix::AllowPrivate { host } => format!("allow it with allow_private=[{host:?}]"),
            Fix::AllowTcp { host, also_private: false } => format!("allow it with allow_tcp=[{host:?}]"),
            Fix::AllowTcp { host, .. } => format!("allow it with allow_tcp=[{host:?}], allow_private=[{host:?}]"),
            Fix::SupplyS3 => "name a folder or a bucket with the option `s3`".to_owned(),
            Fix::AllowVariable { path } => format!("allow it with allow_var=[{path:?}]"),
            Fix::TrustCertificate => "trust a private CA with the option `extra_certificates`".to_owned(),
            Fix::InstallPackage => {
                "run `stepbox install` in the workspace, or name its folder in `packages`".to_owned()
            }
            Fix::SupplyState { needs } => format!(
                "{}\nSupply that, take it from a recorded run with `from_run`, or give the arguments themselves with `args`.",
                Need::list(needs, |keyword| format!("`{keyword}`:"))
            ),
            _ => return None,
        })
    }

    fn spelling(&self) -> fn(&str) -> String {
        |name| format!("`{name}`")
    }
}
