//! What a step's function takes, read from its source.

use serde::Serialize;
use serde_json::{Map, Value, json};
use stepbox_policy::{ErrorKind, StepError};

/// Types may refer to each other, so following them stops at this depth.
pub(crate) const MAX_TYPE_DEPTH: usize = 8;
/// And after this many types, since each may name several more.
pub(crate) const MAX_TYPES: usize = 10_000;

/// The parameters of a step's function. It serialises to what the runtimes bind arguments by.
#[derive(Clone, Debug, Default, Serialize)]
pub struct Signature {
    pub(crate) parameters: Vec<Parameter>,
    /// Arguments with other names are passed on too.
    pub(crate) takes_more: bool,
    /// The function is not written out in the source, so its parameters show only at run time.
    pub(crate) opaque: bool,
}

#[derive(Clone, Debug, Serialize)]
pub(crate) struct Parameter {
    pub(crate) name: String,
    pub(crate) has_default: bool,
    pub(crate) positional_only: bool,
    pub(crate) conversion: Option<Conversion>,
    #[serde(skip)]
    pub(crate) ty: Type,
}

/// What a JSON argument is turned into before the call.
#[derive(Clone, Copy, Debug, Serialize)]
#[serde(rename_all = "snake_case")]
pub(crate) enum Conversion {
    Datetime,
    Date,
    Bytes,
    Bigint,
}

/// A type as JSON Schema.
#[derive(Clone, Debug, Default)]
pub(crate) struct Type {
    pub(crate) schema: Map<String, Value>,
    pub(crate) optional: bool,
    /// Nobody declared it: it is that of a default.
    pub(crate) is_inferred: bool,
}

impl Type {
    pub(crate) fn new(schema: Value) -> Self {
        let Value::Object(schema) = schema else { return Self::default() };
        Self { schema, ..Self::default() }
    }

    pub(crate) fn named(json_type: &str) -> Self {
        Self::new(json!({ "type": json_type }))
    }

    pub(crate) fn nothing() -> Self {
        Self { optional: true, ..Self::named("null") }
    }

    pub(crate) fn array(items: Self) -> Self {
        Self::new(json!({ "type": "array", "items": items.schema }))
    }

    pub(crate) fn resource(name: &str) -> Self {
        Self::named("object").with("format", format!("resource-{name}").into())
    }

    pub(crate) fn object(fields: impl IntoIterator<Item = (String, Self)>) -> Self {
        let properties: Map<_, _> = fields.into_iter().map(|(name, ty)| (name, ty.schema.into())).collect();
        Self::new(json!({ "type": "object", "properties": properties }))
    }

    pub(crate) fn literal(value: Value) -> Self {
        Self::of_value(&value, "integer").with("enum", json!([value]))
    }

    /// `whole_number` is the type of a number without a fraction, which differs by language.
    pub(crate) fn of_value(value: &Value, whole_number: &str) -> Self {
        match value {
            Value::Null => Self::default(),
            Value::Bool(_) => Self::named("boolean"),
            Value::Number(number) => Self::named(if number.is_f64() { "number" } else { whole_number }),
            Value::String(_) => Self::named("string"),
            Value::Array(items) => {
                Self::array(Self::union(items.iter().map(|item| Self::of_value(item, whole_number))))
            }
            Value::Object(_) => Self::named("object"),
        }
    }

    pub(crate) fn of_default(value: &Value, whole_number: &str) -> Self {
        Self { is_inferred: true, ..Self::of_value(value, whole_number) }
    }

    /// Null makes a union optional. Members of different types make it unknown.
    pub(crate) fn union(members: impl IntoIterator<Item = Self>) -> Self {
        let mut members: Vec<_> = members.into_iter().collect();
        let optional = members.iter().any(|member| member.optional);
        members.retain(|member| member.schema.get("type").is_none_or(|ty| ty != "null"));
        let all = |key: &str| members.iter().map(|member| member.schema.get(key)).collect::<Option<Vec<_>>>();
        let types = all("type").unwrap_or_default();
        let mut union = match (members.as_slice(), types.first()) {
            ([only], _) => only.clone(),
            (_, Some(first)) if types.iter().all(|ty| ty == first) => {
                let same = Self::new(json!({ "type": first }));
                match (all("enum"), all("properties")) {
                    (Some(choices), _) => {
                        same.with("enum", choices.into_iter().filter_map(Value::as_array).flatten().cloned().collect())
                    }
                    (_, Some(_)) => same.with("oneOf", members.iter().map(|member| member.schema.clone()).collect()),
                    _ if *first == "array" => Self::array(Self::default()),
                    _ => same,
                }
            }
            (_, Some(_)) if types.iter().all(|ty| *ty == "integer" || *ty == "number") => Self::named("number"),
            _ => Self::default(),
        };
        union.optional = optional;
        union
    }

    pub(crate) fn with(mut self, key: &str, value: Value) -> Self {
        self.schema.insert(key.to_owned(), value);
        self
    }

    pub(crate) fn conversion(&self) -> Option<Conversion> {
        match (self.schema.get("format").and_then(Value::as_str), self.schema.get("contentEncoding")) {
            (Some("date-time"), _) => Some(Conversion::Datetime),
            (Some("date"), _) => Some(Conversion::Date),
            (_, Some(_)) => Some(Conversion::Bytes),
            _ => None,
        }
    }
}

impl Signature {
    /// That of a snippet, whose arguments become variables.
    pub(crate) fn open() -> Self {
        Self { takes_more: true, ..Self::default() }
    }

    pub(crate) fn opaque() -> Self {
        Self { parameters: Vec::new(), takes_more: true, opaque: true }
    }

    /// The parameters whose type in the schema is only that of their default.
    pub fn inferred(&self) -> Vec<String> {
        let inferred = self.parameters.iter().filter(|parameter| parameter.ty.is_inferred);
        inferred.map(|parameter| parameter.name.clone()).collect()
    }

    /// The JSON Schema of the arguments. It has `additionalProperties: true` if any name is taken.
    pub fn schema(&self) -> Value {
        let fields = self.parameters.iter().map(|parameter| (parameter.name.clone(), parameter.ty.clone()));
        let required = self.parameters.iter().filter(|parameter| !parameter.has_default && !parameter.ty.optional);
        let schema = Type::object(fields).with("required", required.map(|parameter| parameter.name.clone()).collect());
        if self.takes_more { schema.with("additionalProperties", true.into()) } else { schema }.schema.into()
    }
}

pub(crate) fn no_entrypoint(path: &str, wanted: &str, example: &str, functions: &[&str]) -> StepError {
    let others = if functions.is_empty() {
        String::new()
    } else {
        format!(", or choose one with --entrypoint: {}", functions.join(", "))
    };
    StepError::new(ErrorKind::BadArgs, format!("{path} has no function `{wanted}`; add `{example}`{others}"))
        .named("NoEntrypoint")
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use crate::{Bundle, Language};

    fn schema(language: Language, source: &str) -> serde_json::Value {
        Bundle::single(language, source.into()).signature().unwrap().schema()
    }

    #[test]
    fn typescript_parameters_become_a_schema() {
        let source = "type Mode = 'a' | 'b'; type Postgresql = { host: string; port?: number }; enum Size { S = 's', L = 'l' }
            export const main = async (name: string, n: bigint, mode: Mode, ids: Array<number>, when: Date, db: Postgresql,
              slack: RT.Slack, api: MyApi, map: Record<string, number>, size: Size, maybe: string | null, mixed: 1 | 'x',
              untyped, limit = -5, flag?: boolean) => 1";
        let properties = json!({
            "name": {"type": "string"}, "n": {"type": "integer"}, "mode": {"type": "string", "enum": ["a", "b"]},
            "ids": {"type": "array", "items": {"type": "number"}}, "when": {"type": "string", "format": "date-time"},
            "db": {"type": "object", "properties": {"host": {"type": "string"}, "port": {"type": "number"}}, "format": "resource-postgresql"},
            "slack": {"type": "object", "format": "resource-slack"}, "api": {"type": "object", "format": "resource-my_api"},
            "map": {"type": "object"}, "size": {"type": "string", "enum": ["s", "l"]}, "maybe": {"type": "string"}, "mixed": {},
            "untyped": {}, "limit": {"type": "number", "default": -5}, "flag": {"type": "boolean"},
        });
        let required = ["name", "n", "mode", "ids", "when", "db", "slack", "api", "map", "size", "mixed", "untyped"];
        assert_eq!(
            schema(Language::TypeScript, source),
            json!({"type": "object", "properties": properties, "required": required})
        );
    }

    #[test]
    fn python_parameters_become_a_schema() {
        let source = "class Color(str, Enum):\n  RED = 'red'\n@dataclass\nclass Point:\n  x: float\npostgresql = dict\n\
            def main(n: int, tags: list, color: Color, at: Point, db: postgresql, raw: bytes, any: Any, \
            day: Optional[datetime.date], mode: Literal['a', 'b'] = 'a', *, limit=-1, pair: 'tuple[int, int] | None' = X, **rest): ...";
        let properties = json!({
            "n": {"type": "integer"}, "tags": {"type": "array", "items": {}}, "color": {"type": "string", "enum": ["red"]},
            "at": {"type": "object", "properties": {"x": {"type": "number"}}, "format": "resource-Point"},
            "db": {"type": "object", "format": "resource-postgresql"}, "raw": {"type": "string", "contentEncoding": "base64"},
            "any": {}, "day": {"type": "string", "format": "date"}, "mode": {"type": "string", "enum": ["a", "b"], "default": "a"},
            "limit": {"type": "integer", "default": -1}, "pair": {"type": "array", "items": {"type": "integer"}},
        });
        let required = ["n", "tags", "color", "at", "db", "raw", "any"];
        let expected =
            json!({"type": "object", "properties": properties, "required": required, "additionalProperties": true});
        assert_eq!(schema(Language::Python, source), expected);
    }

    #[test]
    fn types_that_refer_to_themselves_end() {
        let fields: String = (0..40).map(|index| format!("f{index}: T;")).collect();
        let found = schema(Language::TypeScript, &format!("type T = {{ {fields} }}; export function main(t: T) {{}}"));
        assert_eq!(found["properties"]["t"]["properties"]["f0"]["type"], "object");
    }
}
