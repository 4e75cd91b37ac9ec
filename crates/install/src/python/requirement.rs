//! One line of a lock, of a request or of a package's `Requires-Dist`.

use std::collections::BTreeSet;
use std::fmt;

use anyhow::{Context, Result, ensure};
use pep440_rs::{Operator, Version, VersionSpecifier};

use super::marker::{self, Platform, normalize};

/// The sandbox has its own Windmill client, and its own libpq for psycopg.
const BUILT_IN: [&str; 3] = ["wmill", "psycopg-binary", "psycopg-c"];

#[derive(Clone, Debug, PartialEq)]
pub(super) struct Requirement {
    pub name: String,
    pub extras: BTreeSet<String>,
    pub range: Range,
}

/// The versions that a requirement allows.
#[derive(Clone, Debug, Default, PartialEq)]
pub(super) struct Range(pub Vec<VersionSpecifier>);

impl Requirement {
    /// `None` if the line asks for nothing here: its marker holds for none of `extras`, or the package is built in.
    pub(super) fn parse(line: &str, platform: Platform, extras: &BTreeSet<String>) -> Result<Option<Self>> {
        let (text, marker) = line.split_once(';').map_or((line, None), |(text, marker)| (text, Some(marker)));
        if let Some(marker) = marker {
            let mut applies = false;
            for extra in extras.iter().map(String::as_str).chain([""]) {
                applies |= marker::holds(marker, platform, extra).context("its marker cannot be read")?;
            }
            if !applies {
                return Ok(None);
            }
        }
        let text = text.trim();
        let (name, rest) = text.split_at(text.find(|it| !is_name_character(it)).unwrap_or(text.len()));
        ensure!(name.starts_with(|it: char| it.is_ascii_alphanumeric()), "it does not start with a package's name");
        let (extras, rest) =
            rest.trim_start().strip_prefix('[').and_then(|rest| rest.split_once(']')).unwrap_or(("", rest));
        ensure!(!rest.trim_start().starts_with('@'), "packages are not installed from URLs");
        let extras: BTreeSet<_> =
            extras.split(',').map(|it| normalize(it.trim())).filter(|it| !it.is_empty()).collect();
        ensure!(extras.iter().all(|extra| extra.chars().all(is_name_character)), "its extras cannot be read");
        let name = match normalize(name) {
            name if BUILT_IN.contains(&&*name) => return Ok(None),
            // The same code, but only this name has wheels for Linux.
            name if name == "psycopg2" => "psycopg2-binary".to_owned(),
            name => name,
        };
        Ok(Some(Self { name, extras, range: Range::parse(rest)? }))
    }
}

fn is_name_character(character: char) -> bool {
    character.is_ascii_alphanumeric() || "-_.".contains(character)
}

impl Range {
    pub(super) fn parse(text: &str) -> Result<Self> {
        let clauses = text.trim().trim_start_matches('(').trim_end_matches(')').split(',').map(str::trim);
        let parse = |clause: &str| {
            // Older packages wrote `>=3.6.*`, which pip used to accept.
            let parsed = clause.parse().or_else(|_| clause.trim_end_matches(".*").parse());
            parsed.ok().with_context(|| format!("`{clause}` is not a version specifier, such as `==1.2`"))
        };
        Ok(Self(clauses.filter(|clause| !clause.is_empty()).map(parse).collect::<Result<_>>()?))
    }

    pub(super) fn contains(&self, version: &Version) -> bool {
        self.0.iter().all(|clause| clause.contains(version))
    }

    pub(super) fn is_any(&self) -> bool {
        self.0.is_empty()
    }

    pub(super) fn pin(&self) -> Option<&Version> {
        let exact = |clause: &&VersionSpecifier| matches!(clause.operator(), Operator::Equal | Operator::ExactEqual);
        self.0.iter().find(exact).map(VersionSpecifier::version)
    }
}

/// Whether a `Requires-Python` allows the sandbox's. Like pip, this ignores one that cannot be read.
pub(super) fn allows_our_python(requires_python: &str) -> bool {
    match (Range::parse(requires_python), marker::PYTHON_VERSION.parse()) {
        (Ok(range), Ok(ours)) => range.contains(&ours),
        _ => true,
    }
}

impl fmt::Display for Range {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.write_str(&self.0.iter().map(ToString::to_string).collect::<Vec<_>>().join(","))
    }
}

impl fmt::Display for Requirement {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        let extras = self.extras.iter().cloned().collect::<Vec<_>>().join(",");
        let extras = if extras.is_empty() { extras } else { format!("[{extras}]") };
        write!(formatter, "{}{extras}{}", self.name, self.range)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn parse(line: &str) -> Result<Option<String>> {
        Ok(Requirement::parse(line, Platform::Linux, &BTreeSet::new())?.map(|it| it.to_string()))
    }

    #[test]
    fn lines_are_read_in_all_their_spellings() {
        for (line, expected) in [
            ("Foo_Bar.baz", Some("foo-bar-baz")),
            ("a [X, y_z] (>=1.0, <2)", Some("a[x,y-z]>=1.0,<2")),
            ("a>=3.6.*", Some("a>=3.6")),
            ("a==1.* ; sys_platform == 'linux'", Some("a==1.*")),
            ("psycopg2==2.9.9", Some("psycopg2-binary==2.9.9")),
            ("colorama==0.4.6 ; sys_platform == 'win32'", None),
            ("a @ https://x.test/a.zip ; extra == 'dev'", None),
            ("WMill>=1", None),
            ("psycopg_binary==3.2.9", None),
            ("psycopg-c", None),
        ] {
            assert_eq!(parse(line).unwrap().as_deref(), expected, "{line}");
        }
    }

    #[test]
    fn anything_else_is_refused() {
        for line in ["", "-e .", "a @ https://x.test/a.zip", "a=1", "a b", "a[b", "a[b\nc]", "a; b"] {
            assert!(parse(line).is_err(), "{line}");
        }
    }
}
