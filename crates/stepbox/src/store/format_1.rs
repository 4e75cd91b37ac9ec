//! Reads rows of format 1, which hold `⟦MARKER:FORM:PATH⟧` in the place of a secret, and not its value.
//!
//! The marker is random and no step ever saw it, so no step could write such a reference.

use std::convert::Infallible;

use stepbox_policy::json::{quoted, replace_strings};

use super::seal::Row;
use crate::secrets::{MASK, forms_of};

impl Row {
    /// Puts what `value_of` gives for its path in the place of each reference.
    pub(crate) fn fill_references<E>(&mut self, mut value_of: impl FnMut(&str) -> Result<String, E>) -> Result<(), E> {
        self.rewrite(|path, form| value_of(path).map(|value| forms_of(&value).into_iter().nth(form).unwrap_or(value)))
    }

    pub(crate) fn mask_references(&mut self) {
        let Ok(()) = self.rewrite::<Infallible>(|_, _| Ok(MASK.to_owned()));
    }

    fn rewrite<E>(&mut self, mut replacement: impl FnMut(&str, usize) -> Result<String, E>) -> Result<(), E> {
        let opening = format!("⟦{}:", self.marker);
        if self.marker.is_empty() || !self.json.contains(&opening) {
            return Ok(());
        }
        let rewritten = replace_strings(&self.json, |text, _| {
            let Some((start, rest)) = text.split_once(&opening) else { return Ok(None) };
            let mut whole = start.to_owned();
            for part in rest.split(&opening) {
                let (reference, after) = part.split_once('⟧').unwrap_or((part, ""));
                let (form, path) = reference.split_once(':').unwrap_or_default();
                whole.extend([&replacement(path, form.parse().unwrap_or(0))?, after]);
            }
            Ok(Some(quoted(&whole)))
        })?;
        if let Some(json) = rewritten {
            self.json = json;
        }
        Ok(())
    }
}
