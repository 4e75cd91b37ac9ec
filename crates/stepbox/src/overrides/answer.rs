//! An answer to an approval.

use serde::{Deserialize, Serialize};
use serde_json::Value;
use serde_json::value::RawValue;

use crate::Author;
use crate::json::to_json;
use crate::schema::Form;
use crate::secrets::{Mask, Secrets};

const MAX_ANSWER_BYTES: usize = 1 << 20;
const MAX_NAME_BYTES: usize = 256;

/// An answer to an approval. The default is a made-up yes with no content.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(default)]
#[non_exhaustive]
pub struct Answer {
    /// What the next step reads as `resume`.
    pub value: Box<RawValue>,
    /// The person who answers. Without one the answer is synthetic, which only a test run accepts.
    pub approver: Option<String>,
    /// The answer is no.
    pub deny: bool,
}

impl Answer {
    /// The answer with the defaults of the form `schema` filled in, if it fits that.
    pub(crate) fn checked(&self, schema: &Value) -> Result<Self, String> {
        if self.value.get().len() > MAX_ANSWER_BYTES
            || self.approver.as_ref().is_some_and(|name| name.len() > MAX_NAME_BYTES)
        {
            return Err("an answer may be at most 1MiB, and a name 256 bytes".to_owned());
        }
        let form = Form::new(schema);
        if self.deny || form.is_open() {
            return Ok(self.clone());
        }
        let given = if self.value.get() == "null" { to_json(&serde_json::Map::new()) } else { self.value.clone() };
        let (value, unknown) = form.fill(&stepbox_flow::Json::new(given, Author::Data), Author::Data)?;
        match unknown.first() {
            Some(unknown) => Err(unknown.clone()),
            None => Ok(Self { value: value.raw().to_owned(), ..self.clone() }),
        }
    }
}

impl Mask for Answer {
    fn mask(&mut self, secrets: &Secrets) {
        self.value.mask(secrets);
        self.approver.mask(secrets);
    }
}
