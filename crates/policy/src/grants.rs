//! What a step may reach.

use std::collections::BTreeMap;
use std::path::PathBuf;
use std::str::FromStr;

use globset::Glob;
use serde::{Deserialize, Serialize};

use crate::{Author, InvalidSetting, Network};

/// Everything outside the sandbox that a step is given. The default grants nothing.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default)]
#[non_exhaustive]
pub struct Grants {
    /// The hosts that the step may call.
    pub network: Network,
    /// The host folders that the step can see.
    pub mounts: Vec<Mount>,
    /// The step's environment variables.
    pub env: BTreeMap<String, String>,
    /// What backs the Windmill client's S3 calls. Without it, a workspace's own steps get its `.stepbox/s3`.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub s3: Option<ObjectStorage>,
    variables: Vec<String>,
}

impl Grants {
    /// Allows the variables and resources whose path matches `glob`, such as `f/crm/*`.
    ///
    /// Without any such pattern, a workspace's own scripts may read all of its variables and other
    /// code may read none. With one, both may read only what matches.
    pub fn allow_variables(&mut self, glob: &str) -> Result<(), InvalidSetting> {
        Glob::new(glob).map_err(|error| InvalidSetting(error.to_string()))?;
        self.variables.push(glob.to_owned());
        Ok(())
    }

    /// Whether what `author` wrote may lead to the variable or resource `path`.
    pub fn lets_read(&self, author: Author, path: &str) -> bool {
        let matches = |glob: &String| Glob::new(glob).is_ok_and(|glob| glob.compile_matcher().is_match(path));
        match author {
            Author::Data => false,
            Author::Operator => true,
            Author::Workspace if self.variables.is_empty() => true,
            Author::Workspace | Author::Outsider => self.variables.iter().any(matches),
        }
    }

    /// The globs of [`Grants::allow_variables`].
    #[doc(hidden)] // For the other stepbox crates.
    pub fn variable_patterns(&self) -> &[String] {
        &self.variables
    }

    /// These grants for variables, and nothing else.
    #[doc(hidden)] // For the other stepbox crates.
    #[must_use]
    pub fn only_variables(&self) -> Self {
        Self { variables: self.variables.clone(), ..Self::default() }
    }
}

/// Where objects are kept. Parses from `DIR` or `s3://BUCKET/PREFIX`.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum ObjectStorage {
    /// A folder on the host, with a file for each object.
    Folder(PathBuf),
    /// A bucket, whose keys, region and endpoint come from the host's `AWS_*` environment variables.
    Bucket {
        /// Its name.
        name: String,
        /// What steps see of it. Empty, or segments with no `/` at either end.
        prefix: String,
    },
}

impl FromStr for ObjectStorage {
    type Err = InvalidSetting;

    fn from_str(text: &str) -> Result<Self, InvalidSetting> {
        let invalid = || InvalidSetting(format!("`{text}` is neither a folder nor s3://BUCKET/PREFIX"));
        match text.split_once("://") {
            None if !text.is_empty() => Ok(Self::Folder(text.into())),
            Some(("s3", place)) => {
                let (name, prefix) = place.split_once('/').unwrap_or((place, ""));
                let is_name =
                    !name.is_empty() && name.chars().all(|it| it.is_ascii_alphanumeric() || "-._".contains(it));
                let bucket = Self::Bucket { name: name.to_owned(), prefix: prefix.trim_matches('/').to_owned() };
                is_name.then_some(bucket).ok_or_else(invalid)
            }
            _ => Err(invalid()),
        }
    }
}

/// Whether a step may change a mounted folder.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum Access {
    /// It may only read.
    ReadOnly,
    /// It may also create, change and remove files, up to [`Limits::max_writes`](crate::Limits::max_writes).
    ReadWrite,
}

/// A host folder as a step sees it. Parses from `HOST_DIR:GUEST_DIR[:rw]`.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Mount {
    /// The folder on the host.
    pub host: PathBuf,
    /// The absolute path at which the step sees it.
    pub guest: String,
    /// Whether the step may change it.
    pub access: Access,
}

impl Mount {
    /// Shows `host` to the step at the absolute path `guest`.
    pub fn new(host: impl Into<PathBuf>, guest: &str, access: Access) -> Result<Self, InvalidSetting> {
        let parts: Vec<_> = guest.split('/').filter(|part| !matches!(*part, "" | ".")).collect();
        if !guest.starts_with('/') || parts.is_empty() || parts.contains(&"..") {
            return Err(InvalidSetting(format!("a mount needs an absolute guest folder such as /data, not `{guest}`")));
        }
        Ok(Self { host: host.into(), guest: format!("/{}", parts.join("/")), access })
    }
}

impl FromStr for Mount {
    type Err = InvalidSetting;

    fn from_str(text: &str) -> Result<Self, InvalidSetting> {
        let (folders, access) = match text.rsplit_once(':') {
            Some((folders, "rw")) => (folders, Access::ReadWrite),
            Some((folders, "ro")) => (folders, Access::ReadOnly),
            _ => (text, Access::ReadOnly),
        };
        match folders.rsplit_once(':') {
            Some((host, guest)) if !host.is_empty() => Self::new(host, guest, access),
            _ => Err(InvalidSetting(format!(
                "`{text}` is not a mount; write HOST_DIR:GUEST_DIR or HOST_DIR:GUEST_DIR:rw"
            ))),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn mounts_are_read_only_unless_they_say_otherwise() {
        assert_eq!("a:b/c:/data/".parse(), Mount::new("a:b/c", "/data", Access::ReadOnly));
        assert_eq!("out:/out:rw".parse(), Mount::new("out", "/out", Access::ReadWrite));
        for text in ["data", "data:data", "data:/", "data:/a/../b", ":/a", "data:/a:rx"] {
            assert!(text.parse::<Mount>().is_err(), "{text}");
        }
    }

    #[test]
    fn a_variable_pattern_narrows_the_workspace_and_widens_outside_code() {
        let mut grants = Grants::default();
        assert!(grants.lets_read(Author::Workspace, "f/a/key") && !grants.lets_read(Author::Outsider, "f/a/key"));
        grants.allow_variables("f/a/*").unwrap();
        assert!(grants.lets_read(Author::Outsider, "f/a/key") && !grants.lets_read(Author::Workspace, "f/b/key"));
    }
}
