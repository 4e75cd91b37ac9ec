//! Helps a message name what the user may have meant.

use serde_json::Value;

use crate::{ErrorKind, StepError};

const MOST_UNKNOWN: usize = 100;
const MOST_LISTED: usize = 20;
const LONGEST_COMPARED: usize = 200;

/// The name among `known` that `name` is most likely a misspelling of.
fn nearest<'a>(name: &str, known: impl IntoIterator<Item = &'a str>) -> Option<&'a str> {
    // The distance takes time and memory by the product of the lengths.
    let known = known.into_iter().filter(|known| name.len().max(known.len()) <= LONGEST_COMPARED);
    let distances = known.map(|known| (strsim::damerau_levenshtein(name, known), known));
    let (distance, nearest) = distances.min_by_key(|(distance, _)| *distance)?;
    (name.len() > 2 && distance <= name.len() / 3 + 1).then_some(nearest)
}

/// The first few of `names`, joined by commas.
pub fn listed<'a>(names: impl IntoIterator<Item = &'a str>) -> String {
    let mut names = names.into_iter().map(|name| &name[..name.floor_char_boundary(80)]);
    let first: Vec<_> = names.by_ref().take(MOST_LISTED).collect();
    format!("{}{}", first.join(", "), if names.next().is_some() { ", …" } else { "" })
}

/// `; did you mean …?`, or nothing.
pub fn hint<'a>(name: &str, known: impl IntoIterator<Item = &'a str>) -> String {
    nearest(name, known).map(|nearest| format!("; did you mean `{nearest}`?")).unwrap_or_default()
}

/// The keys in a model's call that are no parameter of the tool. Clients add some of their own, such as `toolCallId`.
pub struct StrayKeys<'a> {
    tool: &'a str,
    names: Vec<String>,
}

impl<'a> StrayKeys<'a> {
    /// None so far.
    pub fn of(tool: &'a str) -> Self {
        Self { tool, names: Vec::new() }
    }

    /// Refuses a key that it could be wrong to ignore: one of `parameters` misspelt, a switch such as `dry_run`, data
    /// such as `arguments`, and whatever comes with the answer to an approval. `value` is JSON.
    pub fn note<'p>(
        &mut self,
        name: &str,
        value: &str,
        parameters: impl IntoIterator<Item = &'p str>,
    ) -> Result<(), StepError> {
        let parameters: Vec<_> = parameters.into_iter().collect();
        let is_clients = name.starts_with('_') || name.ends_with("Id") || name.ends_with("_id");
        let may_matter = value.starts_with(['t', 'f', '{', '[']) || parameters.contains(&"deny");
        let advice = match nearest(name, parameters.iter().copied()) {
            Some(meant) => Some(format!("did you mean `{meant}`?")),
            None => (may_matter && !is_clients).then(|| format!("it has {}", listed(parameters.iter().copied()))),
        };
        if let Some(advice) = advice {
            let name = &name[..name.floor_char_boundary(200)];
            let message = format!("{} has no parameter `{name}`; {advice}", self.tool);
            return Err(StepError::new(ErrorKind::BadArgs, message));
        }
        self.names.extend((self.names.len() <= MOST_LISTED).then(|| format!("`{name}`")));
        Ok(())
    }

    /// What to say of them, if there are any.
    pub fn warning(&self) -> Option<String> {
        let names = listed(self.names.iter().map(String::as_str));
        (!names.is_empty()).then(|| format!("this was ignored, as {} has no such parameter: {names}", self.tool))
    }
}

/// The arguments that were given to a step and are none of its parameters.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct UnknownArguments {
    /// The first 100 of them.
    pub names: Vec<String>,
    /// The parameters that there are.
    pub parameters: Vec<String>,
}

impl UnknownArguments {
    /// Those of `given` that the JSON Schema `schema` has no place for, if there are any.
    pub fn among(given: impl IntoIterator<Item = impl AsRef<str>>, schema: &Value) -> Option<Self> {
        let parameters = schema["properties"].as_object();
        // A component's parameters have hyphens, for which underscores are accepted.
        let is_known = |name: &str| {
            parameters.is_some_and(|all| all.contains_key(name) || all.contains_key(&name.replace('_', "-")))
        };
        if schema["additionalProperties"] == true {
            return None;
        }
        let unknown = given.into_iter().filter(|name| !is_known(name.as_ref())).take(MOST_UNKNOWN);
        let shorten = |name: &str| name[..name.floor_char_boundary(LONGEST_COMPARED)].to_owned();
        let names: Vec<_> = unknown.map(|name| shorten(name.as_ref())).collect();
        let parameters = || parameters.into_iter().flat_map(|all| all.keys().cloned()).collect();
        (!names.is_empty()).then(|| Self { names, parameters: parameters() })
    }

    /// What may have been meant by `name`, as the end of a sentence.
    pub fn advice(&self, name: &str) -> String {
        let parameters = || self.parameters.iter().map(String::as_str);
        match hint(name, parameters()) {
            hint if !hint.is_empty() => hint,
            _ if self.parameters.is_empty() => "; there are none".to_owned(),
            _ => format!("; there are {}", listed(parameters())),
        }
    }

    /// A warning for each.
    pub fn warnings(&self) -> impl Iterator<Item = String> {
        self.names.iter().map(|name| format!("there is no parameter `{name}`, so it is dropped{}", self.advice(name)))
    }
}
