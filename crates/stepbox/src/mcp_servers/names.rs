//! Gives each tool of each server a name that is an identifier in every guest language.

use std::collections::HashMap;

const MAX_LENGTH: usize = 64;
const HASH_LENGTH: usize = 8;

/// How many tools want each plain name.
pub(super) struct Names(HashMap<String, usize>);

impl Names {
    /// Takes every pair of a server's name and a tool's name.
    pub(super) fn new<'a>(tools: impl Iterator<Item = (&'a str, &'a str)>) -> Self {
        let mut counts = HashMap::new();
        for (server, tool) in tools {
            *counts.entry(plain_name(server, tool)).or_default() += 1;
        }
        Self(counts)
    }

    /// The name, and the reason if it is not the plain one.
    ///
    /// None of the tools that collide keeps the plain name, so its meaning does not depend on their order.
    pub(super) fn of(&self, server: &str, tool: &str) -> (String, Option<&'static str>) {
        let mut name = plain_name(server, tool);
        let reason = if name.len() > MAX_LENGTH {
            "its name would be too long"
        } else if self.0.get(&name).is_some_and(|count| *count > 1) {
            "another tool would have the same name"
        } else {
            return (name, None);
        };
        name.truncate(MAX_LENGTH - HASH_LENGTH - 1);
        let hash = blake3::hash(format!("{server}\0{tool}").as_bytes()).to_hex();
        (format!("{name}_{}", &hash[..HASH_LENGTH]), Some(reason))
    }
}

fn plain_name(server: &str, tool: &str) -> String {
    let prefix = if server.starts_with(|first: char| first.is_ascii_alphabetic()) { "" } else { "mcp_" };
    format!("{prefix}{server}_{tool}").replace(|character: char| !character.is_ascii_alphanumeric(), "_")
}
