//! The arguments that a batch gives every row. They have an author, where a row is only data.

use indexmap::IndexMap;
use serde_json::value::RawValue;
use stepbox_flow::Json;
use stepbox_policy::json::{fields, quoted};

use crate::{Author, StepError};

pub(crate) struct SharedArgs {
    values: IndexMap<String, Box<RawValue>>,
    pub(crate) author: Author,
}

fn object<'a>(fields: impl Iterator<Item = (&'a str, &'a str)>) -> String {
    let fields: Vec<_> = fields.map(|(name, value)| format!("{}:{value}", quoted(name))).collect();
    format!("{{{}}}", fields.join(","))
}

impl SharedArgs {
    /// `args` is a JSON object.
    pub(crate) fn new(args: &RawValue, author: Author) -> Self {
        Self { values: serde_json::from_str(args.get()).unwrap_or_default(), author }
    }

    pub(crate) fn names(&self) -> impl Iterator<Item = &String> {
        self.values.keys()
    }

    pub(crate) fn has_references(&self) -> bool {
        self.author != Author::Data && self.values.values().any(|value| value.get().contains('$'))
    }

    /// `row` with these arguments. It cannot replace one, or it could send the operator's key to a host of its choice.
    pub(crate) fn added_to(&self, row: &str) -> String {
        let own: Vec<_> = fields(row).filter(|(name, _)| !self.values.contains_key(&**name)).collect();
        let own = own.iter().map(|(name, value)| (&**name, *value));
        object(own.chain(self.values.iter().map(|(name, value)| (name.as_str(), value.get()))))
    }

    /// A gate may have put another value under the name, which is then data like the rest.
    fn holds(&self, name: &str, value: &str) -> bool {
        self.values.get(name).is_some_and(|own| stepbox_policy::json::same(own.get(), value))
    }

    /// `args`, with what `replace` makes of each of these arguments in it.
    pub(crate) fn replaced_in(
        &self,
        args: &str,
        mut replace: impl FnMut(&str) -> Result<Option<String>, StepError>,
    ) -> Result<String, StepError> {
        let mut all = Vec::new();
        for (name, value) in fields(args) {
            let replaced = if self.holds(&name, value) { replace(value)? } else { None };
            all.push((name, value, replaced));
        }
        Ok(object(all.iter().map(|(name, value, replaced)| (&**name, replaced.as_deref().unwrap_or(value)))))
    }

    /// `args`, where these arguments have their author.
    pub(crate) fn attributed_in(&self, args: &Json) -> Json {
        let own = args.fields().filter(|(name, value)| self.holds(name, &value.text()));
        args.with_fields(
            own.map(|(name, value)| (name.into_owned(), Json::new(value.raw().to_owned(), self.author))).collect(),
        )
    }
}
