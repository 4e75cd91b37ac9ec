//! Variables and resources, as `wmill sync` writes them.

use std::sync::Arc;

use serde_json::Value;
use stepbox_policy::{format_size, listed};

use super::document::{Document, INLINE_FILESET, inline_file};
use super::{LoadError, Workspace};
use crate::variables::Variable;

const MAX_FILESET_FILES: usize = 1000;
const MAX_FILESET_BYTES: usize = 8 << 20;
/// What stands between a resource's path and the ending of the file that holds its content.
const RESOURCE_FILE: &str = ".resource.file.";

/// A Windmill workspace's name as it stands in the names of its files.
fn in_file_names(name: &str) -> String {
    name.replace(['/', '\\', ':', '*', '?', '"', '<', '>', '|', '.'], "_")
}

impl Workspace {
    /// The same workspace with the variables and resources that are specific to the Windmill workspace `name`.
    pub(crate) fn specific_to(self, name: Option<&str>) -> Self {
        Self { windmill_workspace: name.map(Arc::from).or(self.windmill_workspace), ..self }
    }

    /// Whether `wmill.yaml` lists a Windmill workspace of this name.
    pub(crate) fn syncs_with(&self, name: &str) -> bool {
        self.sync_settings().names().any(|known| known == name)
    }

    /// The one that was named, or else that of the Git branch.
    pub(super) fn windmill_workspace(&self) -> Option<&str> {
        self.windmill_workspace.as_deref().or_else(|| self.sync_settings().name_for_branch(self.root()?))
    }

    /// The file of a variable or a resource: `f/a/x.dev.variable.yaml` if `dev` is chosen, or `f/a/x.variable.yaml`.
    fn value_document(&self, path: &str, kind: &str) -> Result<Option<Document>, LoadError> {
        let (settings, chosen) = (self.sync_settings(), self.windmill_workspace());
        // Under such a path, one Windmill workspace's value could be read in a run for another.
        if settings.names().any(|name| path.ends_with(&format!(".{}", in_file_names(name)))) {
            return Ok(None);
        }
        let specific = |name: &str| self.document(&format!("{path}.{}.{kind}", in_file_names(name)));
        if let Some(document) = chosen.map(specific).transpose()?.flatten() {
            return Ok(Some(document));
        }
        if !chosen.is_some_and(|name| settings.is_specific(name, path, kind))
            && let Some(document) = self.document(&format!("{path}.{kind}"))?
        {
            return Ok(Some(document));
        }
        let others: Vec<_> = settings.names().filter(|name| !matches!(specific(name), Ok(None))).collect();
        if others.is_empty() {
            return Ok(None);
        }
        let others = listed(others);
        Err(LoadError::Unreadable(format!(
            "the {kind} {path} has a value only for {others}; name one as the environment, or check out its branch"
        )))
    }

    pub(crate) fn variable(&self, path: &str) -> Result<Option<Variable>, LoadError> {
        let Some(Document { file, value: item, .. }) = self.value_document(path, "variable")? else { return Ok(None) };
        let value = match &item["value"] {
            Value::String(text) => text.clone(),
            plain if plain.is_boolean() || plain.is_i64() => plain.to_string(),
            // YAML reads 00123 and 1.10 as numbers, which would change them.
            _ => {
                return Err(LoadError::Unreadable(format!(
                    "{file}: a variable needs a `value` that is text; put it in quotes"
                )));
            }
        };
        // Whatever is not plainly a no counts as a yes.
        let secret = !matches!(&item["is_secret"], Value::Null | Value::Bool(false)) && item["is_secret"] != "false";
        Ok(Some(Variable::new(value, secret)))
    }

    pub(crate) fn resource(&self, path: &str) -> Result<Option<Value>, LoadError> {
        let Some(Document { file, value: item, .. }) = self.value_document(path, "resource")? else { return Ok(None) };
        let lacks_value = || LoadError::Unreadable(format!("{file}: a resource needs a `value`"));
        let mut value = item.get("value").cloned().ok_or_else(lacks_value)?;
        if let Some(folder) = value.as_str().and_then(|text| text.strip_prefix(INLINE_FILESET)) {
            return self.fileset(path, folder.trim()).map(Some);
        }
        let stem = file.rsplit_once(".resource.").map_or(path, |(stem, _)| stem);
        for field in value.as_object_mut().into_iter().flat_map(|fields| fields.values_mut()) {
            let Some(named) = inline_file(field) else { continue };
            // A specific resource names the common file, and means the one that is named as itself is.
            let own = named.strip_prefix(path).filter(|rest| rest.starts_with(RESOURCE_FILE));
            *field = self.text_of_resource(path, &own.map_or(named.to_owned(), |rest| format!("{stem}{rest}")))?.into();
        }
        Ok(Some(value))
    }

    fn text_of_resource(&self, path: &str, file: &str) -> Result<String, LoadError> {
        let missing =
            || LoadError::Unreadable(format!("the resource {path} names the file {file}, which does not exist"));
        let text = stepbox_source::decode(&self.read_inline(file)?.ok_or_else(missing)?);
        text.map_err(|why| LoadError::Unreadable(format!("{file}: {why}")))
    }

    /// The text of each file in `folder`, by its path from there.
    fn fileset(&self, path: &str, folder: &str) -> Result<Value, LoadError> {
        let refused = |why: String| LoadError::Unreadable(format!("the files of the resource {path} {why}"));
        // `wmill sync` demands the same. Any other folder could hold what the resource's grant does not cover.
        let own = format!("{path}.fileset");
        if folder.replace('\\', "/").trim_end_matches('/') != own {
            return Err(refused(format!("must be in {own}, not in {folder}")));
        }
        let files = self.catalog.files_under(&own).map_err(|error| refused(format!("cannot be listed: {error}")))?;
        if files.len() > MAX_FILESET_FILES {
            return Err(refused(format!("may number at most {MAX_FILESET_FILES}")));
        }
        let (mut texts, mut bytes) = (serde_json::Map::new(), 0);
        for name in files {
            let text = self.text_of_resource(path, &format!("{own}/{name}"))?;
            bytes += text.len();
            if bytes > MAX_FILESET_BYTES {
                return Err(refused(format!("may hold at most {}", format_size(MAX_FILESET_BYTES as u64))));
            }
            texts.insert(name, text.into());
        }
        Ok(texts.into())
    }
}
