//! Host tools as typed signatures, which take a model far fewer tokens than their schemas.

use serde_json::Value;

use crate::json::items;
use crate::{Tool, Tools};

const MAX_DEPTH: usize = 5;
/// In one signature. Definitions that refer to each other can stand for a huge type.
const MAX_TYPES: usize = 80;
const MAX_CHOICES: usize = 12;
const MAX_SIGNATURE: usize = 2000;
const MAX_SUMMARY: usize = 160;
const MAX_DESCRIPTION: usize = 1200;
const MOST_FOUND: usize = 10;
const MOST_WORDS: usize = 16;

/// `text` on one line, cut to `limit` bytes.
fn one_line(text: &str, limit: usize) -> String {
    let line = text.split_whitespace().take(limit).collect::<Vec<_>>().join(" ");
    if line.len() <= limit { line } else { format!("{}…", &line[..line.floor_char_boundary(limit)]) }
}

struct Types<'a> {
    root: &'a Value,
    written: usize,
}

impl Types<'_> {
    fn of(&mut self, schema: &Value, depth: usize) -> String {
        self.written += 1;
        if depth > MAX_DEPTH || self.written > MAX_TYPES {
            return "…".to_owned();
        }
        if let Some(meant) = schema["$ref"].as_str().and_then(|it| self.root.pointer(it.strip_prefix('#')?)) {
            return self.of(meant, depth);
        }
        let choices: Vec<_> = schema.get("const").into_iter().chain(items(&schema["enum"])).collect();
        if !choices.is_empty() {
            let shown: Vec<_> = choices.iter().take(MAX_CHOICES).map(|choice| choice.to_string()).collect();
            return shown.join(" | ") + if choices.len() > MAX_CHOICES { " | …" } else { "" };
        }
        let forms = [("anyOf", " | "), ("oneOf", " | "), ("allOf", " & ")];
        if let Some((key, joint)) = forms.into_iter().find(|(key, _)| schema[key].is_array()) {
            return items(&schema[key]).take(MAX_TYPES).map(|it| self.of(it, depth)).collect::<Vec<_>>().join(joint);
        }
        match &schema["type"] {
            Value::Array(kinds) => {
                kinds.iter().take(8).map(|kind| self.of_kind(kind, schema, depth)).collect::<Vec<_>>().join(" | ")
            }
            kind => self.of_kind(kind, schema, depth),
        }
    }

    fn of_kind(&mut self, kind: &Value, schema: &Value, depth: usize) -> String {
        let has_fields = schema["properties"].as_object().is_some_and(|fields| !fields.is_empty());
        match kind.as_str() {
            Some("object") | None if has_fields => format!("{{{}}}", self.fields(schema, depth + 1)),
            Some("object") => match self.of(&schema["additionalProperties"], depth + 1) {
                value if value == "any" => "object".to_owned(),
                value => format!("{{[key]: {value}}}"),
            },
            Some("array") if schema["prefixItems"].is_array() => {
                let parts = items(&schema["prefixItems"]).take(MAX_TYPES).map(|item| self.of(item, depth + 1));
                format!("[{}]", parts.collect::<Vec<_>>().join(", "))
            }
            Some("array") => match self.of(&schema["items"], depth + 1) {
                item if item.contains(" | ") && !item.ends_with('}') => format!("({item})[]"),
                item => format!("{item}[]"),
            },
            Some("string") if schema["contentEncoding"] == "base64" => "bytes".to_owned(),
            Some("string") => schema["format"].as_str().map_or("string".to_owned(), |it| format!("string<{it}>")),
            Some(other) => other.to_owned(),
            None => "any".to_owned(),
        }
    }

    fn fields(&mut self, schema: &Value, depth: usize) -> String {
        let field = |(name, field): (&String, &Value)| {
            let is_required = items(&schema["required"]).any(|required| required == name);
            let default = field.get("default").filter(|it| !it.is_null()).map(|it| format!(" = {it}"));
            let (mark, default) = (if is_required { "" } else { "?" }, default.filter(|it| it.len() < 40));
            format!("{name}{mark}: {}{}", self.of(field, depth), default.unwrap_or_default())
        };
        let all = schema["properties"].as_object().into_iter().flatten();
        all.take(MAX_TYPES).map(field).collect::<Vec<_>>().join(", ")
    }
}

impl Tool {
    pub(crate) fn parameter_names(&self) -> Vec<&str> {
        self.schema["properties"].as_object().into_iter().flat_map(|all| all.keys()).map(String::as_str).collect()
    }

    /// Such as `stock(sku: string, shop?: integer) -> integer`.
    fn signature(&self) -> String {
        let parameters = Types { root: &self.schema, written: 0 }.fields(&self.schema, 0);
        let result = self.returns.as_ref().map_or("any".to_owned(), |root| Types { root, written: 0 }.of(root, 0));
        one_line(&format!("{}({parameters}) -> {result}", self.name), MAX_SIGNATURE)
    }

    /// The signature and the start of the description, on one line.
    pub(crate) fn summary(&self) -> String {
        let about = one_line(self.description.split("\n\n").next().unwrap_or_default(), MAX_SUMMARY);
        if about.is_empty() { self.signature() } else { format!("{}  # {about}", self.signature()) }
    }

    /// The signature, the description, and what that leaves unsaid of each parameter.
    pub(crate) fn manual(&self) -> String {
        let about = one_line(&self.description, MAX_DESCRIPTION);
        let notes = self.schema["properties"].as_object().into_iter().flatten().filter_map(|(name, field)| {
            let note = one_line(field["description"].as_str()?, MAX_SUMMARY);
            (!about.contains(&note)).then(|| format!("{}: {note}", one_line(name, MAX_SUMMARY)))
        });
        let notes: Vec<_> = notes.take(MAX_TYPES).collect();
        let lines = [self.signature(), about].into_iter().chain(notes).filter(|line| !line.is_empty());
        lines.collect::<Vec<_>>().join("\n  ")
    }
}

impl Tools {
    /// The manuals of the tools that `words` fit best, or with no words the names of all.
    pub(crate) fn search(&self, words: &str) -> String {
        let words = words.to_lowercase();
        let is_gap = |character: char| !character.is_alphanumeric();
        let parts: Vec<_> = words.split(is_gap).filter(|word| !word.is_empty()).take(MOST_WORDS).collect();
        if parts.is_empty() {
            return self.names().join(", ");
        }
        let score = |tool: &Tool| {
            let (name, about) = (tool.name.to_lowercase(), one_line(&tool.description, MAX_SUMMARY * 2).to_lowercase());
            let each =
                parts.iter().map(|word| 3 * usize::from(name.contains(word)) + usize::from(about.contains(word)));
            if name == words.trim() { usize::MAX } else { each.sum() }
        };
        let mut found: Vec<_> = self.iter().map(|tool| (score(tool), tool)).filter(|(score, _)| *score > 0).collect();
        found.sort_by_key(|(score, _)| std::cmp::Reverse(*score));
        let mut lines: Vec<_> = found.iter().take(MOST_FOUND).map(|(_, tool)| tool.manual()).collect();
        match found.len() {
            0 => lines.push("No tool fits these words; with none, this lists the names of all.".to_owned()),
            count if count > MOST_FOUND => lines.push(format!("{} more fit less well.", count - MOST_FOUND)),
            _ => {}
        }
        lines.join("\n")
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    fn tool(schema: Value) -> Tool {
        Tool::new("deals", "", schema, async |_| Ok::<_, String>(Value::Null)).unwrap()
    }

    #[test]
    fn a_signature_has_types_defaults_and_the_result() {
        let properties = json!({"stage": {"enum": ["won", "lost"]}, "limit": {"type": "integer", "default": 5}});
        let deal = json!({"properties": {"id": {"type": ["integer", "null"]}}, "required": ["id"]});
        let tool = tool(json!({"properties": properties, "required": ["stage"]}))
            .returning(json!({"$defs": {"Deal": deal}, "type": "array", "items": {"$ref": "#/$defs/Deal"}}));
        assert_eq!(tool.signature(), r#"deals(stage: "won" | "lost", limit?: integer = 5) -> {id: integer | null}[]"#);
    }

    #[test]
    fn a_type_that_refers_to_itself_ends() {
        for endless in [json!({"$ref": "#"}), json!({"anyOf": [{"$ref": "#"}, {"$ref": "#"}]})] {
            assert!(tool(json!({})).returning(endless).signature().ends_with('…'));
        }
    }
}
