//! Checks a large value against a form's schema a piece at a time, since all of it as a tree would take too much memory.

use std::collections::HashMap;

use serde_json::{Map, Value};
use stepbox_policy::json::{fields, members, parsed_size};

use super::validator::{MAX_PROBLEMS, Validator, problem_at};
use crate::json::items;

/// A value whose tree takes no more than this is checked whole.
const PIECE_BYTES: u64 = 4 << 20;

/// What is wrong with `json`. Of the keywords that look inside a value, `schema` may have only
/// `properties`, `required`, `items`, `minItems` and `maxItems`.
pub(super) fn problems(schema: &Value, json: &str, is_excused: fn(&Value) -> bool) -> Vec<String> {
    let mut checker = Checker { validators: HashMap::new(), is_excused, problems: Vec::new() };
    checker.check(schema, json, "");
    checker.problems.truncate(MAX_PROBLEMS);
    checker.problems
}

struct Checker {
    /// By the address of their part of the schema.
    validators: HashMap<*const Value, Option<Validator>>,
    is_excused: fn(&Value) -> bool,
    problems: Vec<String>,
}

impl Checker {
    fn check(&mut self, schema: &Value, json: &str, pointer: &str) {
        if self.problems.len() >= MAX_PROBLEMS || schema.as_object().is_none_or(Map::is_empty) {
            return;
        }
        match json.as_bytes().first() {
            Some(b'[') if parsed_size(json.as_bytes()) > PIECE_BYTES => self.check_array(schema, json, pointer),
            Some(b'{') if parsed_size(json.as_bytes()) > PIECE_BYTES => self.check_object(schema, json, pointer),
            _ => {
                let validator = self.validators.entry(schema).or_insert_with(|| Validator::new(schema).ok());
                if let (Some(validator), Ok(value)) = (validator, serde_json::from_str(json)) {
                    self.problems.extend(validator.problems_at(pointer, &value, self.is_excused));
                }
            }
        }
    }

    fn check_array(&mut self, schema: &Value, json: &str, pointer: &str) {
        self.check_outline(schema, &Value::Array(Vec::new()), pointer);
        let mut count = 0;
        for span in members(json) {
            if !schema["items"].is_null() {
                self.check(&schema["items"], &json[span], &format!("{pointer}/{count}"));
            }
            count += 1;
        }
        let too_few = schema["minItems"].as_u64().filter(|least| count < *least).map(|least| ("minimum", least));
        let too_many = schema["maxItems"].as_u64().filter(|most| count > *most).map(|most| ("maximum", most));
        if let Some((which, bound)) = too_few.or(too_many) {
            self.problems.push(problem_at(pointer, &format!("{which} {bound} items required, but got {count} items")));
        }
    }

    fn check_object(&mut self, schema: &Value, json: &str, pointer: &str) {
        let mut required = Map::new();
        for (key, value) in fields(json) {
            if let Some(field) = schema["properties"].get(&*key) {
                self.check(field, value, &format!("{pointer}/{key}"));
            }
            if items(&schema["required"]).any(|name| *name == *key) {
                required.insert(key.into_owned(), Value::Null);
            }
        }
        self.check_outline(schema, &required.into(), pointer);
    }

    /// Checks what does not depend on the values inside, on an `outline` that lacks them.
    fn check_outline(&mut self, schema: &Value, outline: &Value, pointer: &str) {
        let keywords = ["type", "enum", "required"].into_iter().filter_map(|key| Some((key, schema.get(key)?.clone())));
        if let Ok(validator) = Validator::new(&keywords.collect()) {
            self.problems.extend(validator.problems_at(pointer, outline, |_| false));
        }
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn a_large_value_has_the_same_problems_as_if_it_were_checked_whole() {
        let rows = json!({"type": "array", "maxItems": 9, "items": {"type": "integer"}});
        let schema = json!({"required": ["rows", "name"], "properties": {"rows": rows, "text": {"type": "string"}}});
        let mut numbers = vec![json!(0); 100_000];
        numbers[77] = json!("x");
        let value = json!({"rows": numbers, "text": numbers});
        assert!(parsed_size(value["rows"].to_string().as_bytes()) > PIECE_BYTES);
        let mut found =
            [problems(&schema, &value.to_string(), |_| false), Validator::new(&schema).unwrap().problems(&value)];
        found.iter_mut().for_each(|problems| problems.sort());
        assert_eq!((found[0].len(), &found[0]), (4, &found[1]));
    }
}
