//! Advice for a JavaScript program, which has options where the command has flags.

use stepbox::{Fix, Need, Wording};

pub(crate) struct OptionNames;

impl Wording for OptionNames {
    fn fix(&self, fix: &Fix) -> Option<String> {
        Some(match fix {
            Fix::RaiseLimit { limit } => format!("raise it with the option `{}`", camel_case(limit)),
            Fix::AllowNet { host } => format!("allow it with allowNet: [{host:?}]"),
            Fix::AllowPrivate { host } => format!("allow it with allowPrivate: [{host:?}]"),
            Fix::AllowTcp { host, also_private: false } => format!("allow it with allowTcp: [{host:?}]"),
            Fix::AllowTcp { host, .. } => format!("allow it with allowTcp: [{host:?}], allowPrivate: [{host:?}]"),
            Fix::SupplyS3 => "name a folder or a bucket with the option `s3`".to_owned(),
            Fix::AllowVariable { path } => format!("allow it with allowVar: [{path:?}]"),
            Fix::TrustCertificate => "trust a private CA with the option `extraCertificates`".to_owned(),
            Fix::InstallPackage => {
                "run `stepbox install` in the workspace, or name its folder in `packages`".to_owned()
            }
            Fix::SupplyState { needs } => format!(
                "{}\nSupply that, take it from a recorded run with `fromRun`, or give the arguments themselves.",
                Need::list(needs, |option| format!("`{}`:", camel_case(option)))
            ),
            _ => return None,
        })
    }

    fn spelling(&self) -> fn(&str) -> String {
        |name| format!("`{}`", camel_case(name))
    }
}

fn camel_case(name: &str) -> String {
    let mut words = name.split('_');
    let mut joined = words.next().unwrap_or_default().to_owned();
    for word in words {
        let mut letters = word.chars();
        joined.extend(letters.next().map(|first| first.to_ascii_uppercase()));
        joined.extend(letters);
    }
    joined
}
