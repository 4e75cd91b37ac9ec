//! Maps JSON to WIT values and back. `docs/components.md` has the table.
//!
//! The recursion here follows a type, and validation limits how deeply types nest.

use serde_json::{Map, Value, json};
use wasmtime::component::{Type, Val};

use super::byte_budget::{ByteBudget, NODE_BYTES};

/// A longer value is described, never cut: the start of a secret would not be masked.
const MAX_QUOTED_BYTES: usize = 60;

/// Where in the arguments the fault is, and what was expected there.
pub(super) struct Mismatch {
    pub(super) path: String,
    pub(super) problem: String,
}

impl Mismatch {
    fn within(self, step: &str) -> Self {
        Self { path: format!("{step}{}", self.path), ..self }
    }
}

/// WIT names have hyphens, where most JSON has underscores.
pub(super) fn field<'a>(object: &'a Map<String, Value>, name: &str) -> &'a Value {
    object.get(name).or_else(|| object.get(&name.replace('-', "_"))).unwrap_or(&Value::Null)
}

/// Also fails once `budget` is used up.
pub(super) fn from_json(value: &Value, ty: &Type, budget: &ByteBudget) -> Result<Val, Mismatch> {
    // Fields that are left out cost room that their JSON did not, and looking for a case costs time.
    let cost = match ty {
        Type::Record(record) => record.fields().map(|it| NODE_BYTES + it.name.len()).sum::<usize>(),
        Type::Variant(variant) => variant.cases().len(),
        Type::Enum(names) => names.names().len(),
        _ => 0,
    };
    if !budget.take(cost) {
        return Err(Mismatch { path: String::new(), problem: "is too large".to_owned() });
    }
    let named = |name: &str, value: &Value, ty: &Type| {
        from_json(value, ty, budget).map_err(|mismatch| mismatch.within(&format!(".{name}")))
    };
    let numbered = |index: usize, value: &Value, ty: &Type| {
        from_json(value, ty, budget).map_err(|mismatch| mismatch.within(&format!("[{index}]")))
    };
    let payload =
        |name: &str, value: &Value, ty: Option<Type>| ty.map(|ty| named(name, value, &ty).map(Box::new)).transpose();
    let case = match value {
        Value::String(name) => Some((name.as_str(), &Value::Null)),
        Value::Object(object) if object.len() == 1 => object.iter().next().map(|(name, value)| (name.as_str(), value)),
        _ => None,
    };
    let converted = match (ty, value) {
        (Type::Bool, Value::Bool(flag)) => Some(Val::Bool(*flag)),
        (Type::S8, _) => integer(value).map(Val::S8),
        (Type::U8, _) => integer(value).map(Val::U8),
        (Type::S16, _) => integer(value).map(Val::S16),
        (Type::U16, _) => integer(value).map(Val::U16),
        (Type::S32, _) => integer(value).map(Val::S32),
        (Type::U32, _) => integer(value).map(Val::U32),
        (Type::S64, _) => integer(value).map(Val::S64),
        (Type::U64, _) => integer(value).map(Val::U64),
        (Type::Float32, _) => value.as_f64().map(|number| number as f32).filter(|it| it.is_finite()).map(Val::Float32),
        (Type::Float64, _) => value.as_f64().map(Val::Float64),
        (Type::Char, Value::String(text)) => text.parse().ok().map(Val::Char),
        (Type::String, Value::String(text)) => Some(Val::String(text.clone())),
        (Type::List(list), Value::Array(items)) => {
            let ty = list.ty();
            let items = items.iter().enumerate().map(|(index, item)| numbered(index, item, &ty));
            Some(Val::List(items.collect::<Result<_, _>>()?))
        }
        (Type::Tuple(tuple), Value::Array(items)) if items.len() == tuple.types().len() => {
            let items =
                items.iter().zip(tuple.types()).enumerate().map(|(index, (item, ty))| numbered(index, item, &ty));
            Some(Val::Tuple(items.collect::<Result<_, _>>()?))
        }
        (Type::Record(record), Value::Object(object)) => {
            let fields =
                record.fields().map(|it| Ok((it.name.to_owned(), named(it.name, field(object, it.name), &it.ty)?)));
            Some(Val::Record(fields.collect::<Result<_, _>>()?))
        }
        (Type::Enum(names), Value::String(name)) => {
            names.names().any(|known| known == name).then(|| Val::Enum(name.clone()))
        }
        (Type::Flags(names), Value::Array(items)) => {
            let known = |item: &Value| names.names().find(|name| item == name).map(str::to_owned);
            items.iter().map(known).collect::<Option<_>>().map(Val::Flags)
        }
        (Type::Option(_), Value::Null) => Some(Val::Option(None)),
        (Type::Option(option), _) => Some(Val::Option(Some(Box::new(from_json(value, &option.ty(), budget)?)))),
        (Type::Variant(variant), _) => {
            match case.and_then(|(name, value)| Some((variant.cases().find(|it| it.name == name)?, value))) {
                Some((case, value)) => Some(Val::Variant(case.name.to_owned(), payload(case.name, value, case.ty)?)),
                None => None,
            }
        }
        (Type::Result(result), _) => match case {
            Some(("ok", value)) => Some(Val::Result(Ok(payload("ok", value, result.ok())?))),
            Some(("err", value)) => Some(Val::Result(Err(payload("err", value, result.err())?))),
            _ => None,
        },
        _ => None,
    };
    converted.ok_or_else(|| Mismatch {
        path: String::new(),
        problem: format!("must be {}, but is {}", expectation(ty), describe(value)),
    })
}

fn describe(value: &Value) -> String {
    let text = value.to_string();
    match value {
        Value::Null => "missing".to_owned(),
        _ if text.len() <= MAX_QUOTED_BYTES => text,
        Value::String(text) => format!("a string of {} bytes", text.len()),
        Value::Array(items) => format!("an array of {} items", items.len()),
        _ => "an object".to_owned(),
    }
}

fn integer<T: TryFrom<i128>>(value: &Value) -> Option<T> {
    const LARGEST_EXACT: f64 = (1_u64 << 53) as f64;
    let whole = || {
        value
            .as_f64()
            .filter(|number| number.fract() == 0.0 && number.abs() <= LARGEST_EXACT)
            .map(|number| number as i128)
    };
    value.as_number()?.as_i128().or_else(whole)?.try_into().ok()
}

fn integer_range(ty: &Type) -> Option<(i64, u64)> {
    Some(match ty {
        Type::S8 => (i8::MIN.into(), i8::MAX as u64),
        Type::U8 => (0, u8::MAX.into()),
        Type::S16 => (i16::MIN.into(), i16::MAX as u64),
        Type::U16 => (0, u16::MAX.into()),
        Type::S32 => (i32::MIN.into(), i32::MAX as u64),
        Type::U32 => (0, u32::MAX.into()),
        Type::S64 => (i64::MIN, i64::MAX as u64),
        Type::U64 => (0, u64::MAX),
        _ => return None,
    })
}

fn expectation(ty: &Type) -> String {
    let list = |names: Vec<&str>| names.join(", ");
    match (ty, integer_range(ty)) {
        (_, Some((least, most))) => format!("an integer from {least} to {most}"),
        (Type::Bool, _) => "true or false".to_owned(),
        (Type::Float32, _) => "a number that fits 32 bits".to_owned(),
        (Type::Float64, _) => "a number".to_owned(),
        (Type::Char, _) => "a string of one character".to_owned(),
        (Type::String, _) => "a string".to_owned(),
        (Type::List(_), _) => "an array".to_owned(),
        (Type::Tuple(tuple), _) => format!("an array of {} items", tuple.types().len()),
        (Type::Record(record), _) => format!("an object with {}", list(record.fields().map(|it| it.name).collect())),
        (Type::Enum(names), _) => format!("one of {}", list(names.names().collect())),
        (Type::Flags(names), _) => format!("an array of names from {}", list(names.names().collect())),
        (Type::Variant(variant), _) => {
            format!("\"case\" or {{\"case\": value}} for one of {}", list(variant.cases().map(|it| it.name).collect()))
        }
        (Type::Result(_), _) => "{\"ok\": value} or {\"err\": value}".to_owned(),
        _ => "a handle, which JSON cannot express".to_owned(),
    }
}

/// `None` if the value holds a handle.
pub(super) fn to_json(value: Val) -> Option<Value> {
    let payload = |value: Option<Box<Val>>| value.map_or(Some(Value::Null), |value| to_json(*value));
    Some(match value {
        Val::Bool(flag) => flag.into(),
        Val::S8(number) => number.into(),
        Val::U8(number) => number.into(),
        Val::S16(number) => number.into(),
        Val::U16(number) => number.into(),
        Val::S32(number) => number.into(),
        Val::U32(number) => number.into(),
        Val::S64(number) => number.into(),
        Val::U64(number) => number.into(),
        // Through its shortest text, so that 0.1 does not become 0.10000000149011612.
        Val::Float32(number) => number.to_string().parse::<f64>().ok().into(),
        Val::Float64(number) => number.into(),
        Val::Char(character) => character.to_string().into(),
        Val::String(text) | Val::Enum(text) | Val::Variant(text, None) => text.into(),
        Val::List(items) | Val::Tuple(items) => items.into_iter().map(to_json).collect::<Option<_>>()?,
        Val::Record(fields) => {
            fields.into_iter().map(|(name, value)| Some((name, to_json(value)?))).collect::<Option<_>>()?
        }
        Val::Variant(name, value) => json!({ name: payload(value)? }),
        Val::Option(value) => payload(value)?,
        Val::Result(Ok(value)) => json!({ "ok": payload(value)? }),
        Val::Result(Err(value)) => json!({ "err": payload(value)? }),
        Val::Flags(names) => names.into(),
        _ => return None,
    })
}

/// The JSON Schema of an object with these fields.
pub(super) fn object_schema<'a>(fields: impl Iterator<Item = (&'a str, Type)>) -> Value {
    let (mut properties, mut required) = (Map::new(), Vec::new());
    for (name, ty) in fields {
        properties.insert(name.to_owned(), schema(&ty));
        required.extend((!matches!(ty, Type::Option(_))).then_some(name));
    }
    json!({ "type": "object", "properties": properties, "required": required })
}

fn schema(ty: &Type) -> Value {
    let case = |name: &str, ty: Option<Type>| {
        ty.map_or(json!({ "const": name }), |ty| object_schema([(name, ty)].into_iter()))
    };
    match (ty, integer_range(ty)) {
        (_, Some((least, most))) => json!({ "type": "integer", "minimum": least, "maximum": most }),
        (Type::Bool, _) => json!({ "type": "boolean" }),
        (Type::Float32 | Type::Float64, _) => json!({ "type": "number" }),
        (Type::Char, _) => json!({ "type": "string", "minLength": 1, "maxLength": 1 }),
        (Type::String, _) => json!({ "type": "string" }),
        (Type::List(list), _) => json!({ "type": "array", "items": schema(&list.ty()) }),
        (Type::Tuple(tuple), _) => {
            let items: Vec<_> = tuple.types().map(|ty| schema(&ty)).collect();
            json!({ "type": "array", "minItems": items.len(), "maxItems": items.len(), "prefixItems": items })
        }
        (Type::Record(record), _) => object_schema(record.fields().map(|it| (it.name, it.ty))),
        (Type::Enum(names), _) => json!({ "type": "string", "enum": names.names().collect::<Vec<_>>() }),
        (Type::Flags(names), _) => {
            json!({ "type": "array", "items": { "type": "string", "enum": names.names().collect::<Vec<_>>() } })
        }
        (Type::Option(option), _) => schema(&option.ty()),
        (Type::Variant(variant), _) => {
            json!({ "oneOf": variant.cases().map(|it| case(it.name, it.ty)).collect::<Vec<_>>() })
        }
        (Type::Result(result), _) => json!({ "oneOf": [case("ok", result.ok()), case("err", result.err())] }),
        _ => json!({}),
    }
}
