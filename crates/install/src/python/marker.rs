//! Evaluates the environment markers of PEP 508 for the sandbox's Python, whatever the host's is.

use anyhow::{Context, Result, bail, ensure};
use pep440_rs::{Version, VersionSpecifier};

/// The sandbox's CPython.
pub(super) const PYTHON_VERSION: &str = "3.14.0";
const MAX_NESTING: usize = 32;

#[derive(Clone, Copy)]
pub(super) enum Platform {
    /// For the lines of a lock, which was made for a Linux worker.
    Linux,
    /// For what packages need. They then leave out what only serves a real operating system.
    Wasi,
}

/// Whether `marker` holds when `extra` is asked for, which may be empty.
pub(super) fn holds(marker: &str, platform: Platform, extra: &str) -> Result<bool> {
    let mut parser = Parser { rest: marker, platform, extra };
    let value = parser.any(0)?;
    ensure!(parser.rest.trim().is_empty(), "unexpected `{}`", parser.rest.trim());
    Ok(value)
}

/// The form in which names of packages and of extras are compared.
pub(super) fn normalize(name: &str) -> String {
    name.to_lowercase().split(['-', '_', '.']).filter(|part| !part.is_empty()).collect::<Vec<_>>().join("-")
}

struct Parser<'a> {
    rest: &'a str,
    platform: Platform,
    extra: &'a str,
}

impl<'a> Parser<'a> {
    fn any(&mut self, depth: usize) -> Result<bool> {
        ensure!(depth < MAX_NESTING, "too many parentheses");
        let mut value = self.all(depth)?;
        while self.eat("or") {
            value |= self.all(depth)?;
        }
        Ok(value)
    }

    fn all(&mut self, depth: usize) -> Result<bool> {
        let mut value = self.comparison(depth)?;
        while self.eat("and") {
            value &= self.comparison(depth)?;
        }
        Ok(value)
    }

    fn comparison(&mut self, depth: usize) -> Result<bool> {
        if self.eat("(") {
            let value = self.any(depth + 1)?;
            ensure!(self.eat(")"), "a `)` is missing");
            return Ok(value);
        }
        let start = self.rest.trim_start();
        let left = self.operand()?;
        let operators = ["===", "==", "!=", "<=", ">=", "~=", "<", ">", "in", "not in"];
        let operator = operators.into_iter().find(|operator| self.eat(operator)).context("an operator is missing")?;
        let is_extra = start.starts_with("extra") || self.rest.trim_start().starts_with("extra");
        let right = self.operand()?;
        Ok(if is_extra {
            compare_text(&normalize(left), operator, &normalize(right))
        } else {
            compare(left, operator, right)
        })
    }

    fn operand(&mut self) -> Result<&'a str> {
        if let Some(quote) = ["'", "\""].into_iter().find(|quote| self.eat(quote)) {
            let (text, rest) = self.rest.split_once(quote).context("a quote is not closed")?;
            self.rest = rest;
            return Ok(text);
        }
        let end = self.rest.find(|it: char| !it.is_ascii_alphabetic() && !"_.".contains(it)).unwrap_or(self.rest.len());
        let (variable, rest) = self.rest.split_at(end);
        self.rest = rest;
        Ok(match (&*variable.replace('.', "_"), self.platform) {
            ("extra", _) => self.extra,
            ("python_version", _) => "3.14",
            ("python_full_version" | "implementation_version", _) => PYTHON_VERSION,
            ("implementation_name", _) => "cpython",
            ("platform_python_implementation" | "python_implementation", _) => "CPython",
            ("os_name", _) => "posix",
            ("platform_release" | "platform_version", _) => "0",
            ("sys_platform" | "platform_system", Platform::Wasi) => "wasi",
            ("platform_machine", Platform::Wasi) => "wasm32",
            ("sys_platform", Platform::Linux) => "linux",
            ("platform_system", Platform::Linux) => "Linux",
            ("platform_machine", Platform::Linux) => "x86_64",
            _ => bail!("`{variable}` is not a marker variable"),
        })
    }

    fn eat(&mut self, token: &str) -> bool {
        self.rest = self.rest.trim_start();
        self.rest.strip_prefix(token).inspect(|rest| self.rest = rest).is_some()
    }
}

fn compare(left: &str, operator: &str, right: &str) -> bool {
    match (left.parse::<Version>(), format!("{operator}{right}").parse::<VersionSpecifier>()) {
        (Ok(version), Ok(specifier)) => specifier.contains(&version),
        _ => compare_text(left, operator, right),
    }
}

fn compare_text(left: &str, operator: &str, right: &str) -> bool {
    match operator {
        "in" => right.contains(left),
        "not in" => !right.contains(left),
        "!=" => left != right,
        "<" => left < right,
        "<=" => left <= right,
        ">" => left > right,
        ">=" => left >= right,
        _ => left == right,
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn markers_are_evaluated_for_the_sandbox() {
        for (marker, expected) in [
            ("python_version < '3.12'", false),
            ("python_version >= \"3.9\"", true),
            ("python_full_version == '3.14.*'", true),
            ("'3.13' < python_version", true),
            ("sys_platform == 'linux'", false),
            ("os_name == 'posix' or os_name == 'nt' and python_version < '3'", true),
            ("(os_name == 'posix' or os_name == 'nt') and python_version < '3'", false),
            ("platform_machine not in 'x86_64 aarch64'", true),
            ("extra == 'Fast_IO'", true),
            ("extra == 'test'", false),
        ] {
            assert_eq!(holds(marker, Platform::Wasi, "fast-io").unwrap(), expected, "{marker}");
        }
        assert!(holds("sys_platform == 'linux'", Platform::Linux, "").unwrap());
    }

    #[test]
    fn a_malformed_marker_is_an_error() {
        for marker in ["", "os_name", "os_name == 'a", "nope == 'a'", "os_name == 'a' b", &"(".repeat(100_000)] {
            assert!(holds(marker, Platform::Wasi, "").is_err(), "{marker:.20}");
        }
    }
}
