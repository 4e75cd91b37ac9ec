//! What would mend a failure, as data that each front end can word for its own reader.

use std::fmt;

use serde::{Deserialize, Serialize};

/// What would mend a failure. Its text is worded for a user of the `stepbox` command.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(tag = "action", rename_all = "snake_case")]
#[non_exhaustive]
pub enum Fix {
    /// Raise a limit.
    RaiseLimit {
        /// Its name in the settings, such as `max_calls`.
        limit: String,
    },
    /// Put a host on the network allowlist.
    AllowNet {
        /// `HOST` or `HOST:PORT`.
        host: String,
    },
    /// Allow a loopback or private address.
    AllowPrivate {
        /// `HOST:PORT`.
        host: String,
    },
    /// Allow sockets to a host.
    AllowTcp {
        /// `HOST:PORT`.
        host: String,
        /// It is a loopback or private address, which must be allowed as well.
        also_private: bool,
    },
    /// Name the folder or bucket that backs the Windmill client's S3 calls.
    SupplyS3,
    /// Allow a variable or a resource.
    AllowVariable {
        /// Its path.
        path: String,
    },
    /// Trust the certificate of a private CA.
    TrustCertificate,
    /// Install a package that the step imports.
    InstallPackage,
    /// Use a script's file although a flow pins another version of it.
    IgnoreHashes,
    /// Give a step that runs alone what it reads of the flow around it.
    SupplyState {
        /// What is missing.
        needs: Vec<Need>,
    },
}

/// Something that a step of a flow reads, and that is not known when it runs alone.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum Need {
    /// The result of this step.
    Result(String),
    /// This input of the flow.
    Input(String),
    /// The answer to the approval before it.
    Answer,
    /// The error that the failure module handles.
    Error,
    /// This loop has no iteration with this index.
    Iteration(String, usize),
}

impl Need {
    /// One line for each of `needs`. `option` spells `results`, `flow_input`, `resume` or `error` for the reader.
    #[doc(hidden)] // For the other stepbox crates.
    pub fn list(needs: &[Self], option: impl Fn(&str) -> String) -> String {
        let describe = |need: &Self| match need {
            Self::Result(id) => format!("the result of `{id}` ({} {id}=JSON)", option("results")),
            Self::Input(name) if name == "iter" => format!(
                r#"the loop's item, unless its list can be computed ({} '{{"iter": {{"index": 0, "value": JSON}}}}')"#,
                option("flow_input")
            ),
            Self::Input(name) => format!("the flow's input `{name}` ({} '{{\"{name}\": JSON}}')", option("flow_input")),
            Self::Answer => format!("the answer to the approval before it ({} JSON)", option("resume")),
            Self::Error => format!(r#"an error to handle ({} '{{"message": "…"}}')"#, option("error")),
            Self::Iteration(id, index) => format!("iteration {index} of `{id}`, which does not have that many items"),
        };
        needs.iter().map(|need| format!("\n  {}", describe(need))).collect()
    }
}

/// The command's flag for the setting `name`.
pub fn flag(name: &str) -> String {
    if name == "results" { "--result".to_owned() } else { format!("--{}", name.replace('_', "-")) }
}

impl fmt::Display for Fix {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::RaiseLimit { limit } => write!(formatter, "raise it with {}", flag(limit)),
            Self::AllowNet { host } => write!(formatter, "allow it with --allow-net {host}"),
            Self::AllowPrivate { host } => write!(formatter, "allow it with --allow-private {host}"),
            Self::AllowTcp { host, also_private: false } => write!(formatter, "allow it with --allow-tcp {host}"),
            Self::AllowTcp { host, .. } => write!(formatter, "allow it with --allow-tcp {host} --allow-private {host}"),
            Self::SupplyS3 => write!(formatter, "name a folder or a bucket with --s3"),
            Self::AllowVariable { path } => write!(formatter, "allow it with --allow-var {path}"),
            Self::TrustCertificate => write!(formatter, "trust a private CA with --ca-file"),
            Self::InstallPackage => {
                write!(formatter, "run `stepbox install TARGET`, or name its folder with --packages")
            }
            Self::IgnoreHashes => write!(formatter, "use the file at that path with --ignore-hashes"),
            Self::SupplyState { needs } => write!(
                formatter,
                "{}\nSupply that, take it from a recorded run with --from RUN, or give the arguments themselves with --args.",
                Need::list(needs, flag)
            ),
        }
    }
}
