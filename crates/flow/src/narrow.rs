//! Cuts the values of an expression's names down to what it can reach.
//!
//! Without this, a loop that reads one row of a result in each iteration would copy all rows each time.

use indexmap::IndexMap;
use serde::Serialize;
use stepbox_source::{Chain, Key};

use crate::Json;

/// Smaller values are passed whole.
const LEAST_BYTES: usize = 1024;
/// A read that finds nothing lists this many of the keys that there are.
pub(crate) const LISTED_KEYS: usize = 100;
/// Every object has these without holding them.
const INHERITED: [&str; 7] =
    ["constructor", "hasOwnProperty", "isPrototypeOf", "propertyIsEnumerable", "toLocaleString", "toString", "valueOf"];

pub(crate) fn is_inherited(key: &str) -> bool {
    INHERITED.contains(&key) || key.starts_with("__")
}

/// The index that `key` is, as JavaScript sees it.
pub(crate) fn as_index(key: &str) -> Option<usize> {
    key.parse().ok().filter(|index: &usize| index.to_string() == key)
}

/// An array that travels as an object of some of its items, with the keys that lead to it and its length.
#[derive(Serialize)]
pub(crate) struct SparseArray(Vec<String>, usize);

/// What can be reached of one value.
#[derive(Default)]
struct Reach {
    is_whole: bool,
    parts: IndexMap<String, Reach>,
}

/// `names` with only what `chains` reach, and the arrays in it that the evaluator must restore, innermost first.
pub(crate) fn narrow(names: &Json, chains: &[Chain]) -> (Json, Vec<SparseArray>) {
    narrow_from(LEAST_BYTES, names, chains)
}

/// `names` with nothing but what `chains` reach, however small it is.
pub(crate) fn reachable(names: &Json, chains: &[Chain]) -> Json {
    narrow_from(0, names, chains).0
}

fn narrow_from(least_bytes: usize, names: &Json, chains: &[Chain]) -> (Json, Vec<SparseArray>) {
    let (mut reach, mut sparse) = (Reach::default(), Vec::new());
    if names.bytes() < least_bytes {
        return (names.clone(), sparse);
    }
    for chain in chains.iter().filter(|chain| names.get(&chain.name).is_some()) {
        let keys = chain.keys.iter().map_while(|key| value_of(key, names, chains));
        let path = std::iter::once(chain.name.clone()).chain(keys);
        path.fold(&mut reach, |reach, key| reach.parts.entry(key).or_default()).is_whole = true;
    }
    (cut(names, &reach, least_bytes, &mut Vec::new(), &mut sparse), sparse)
}

/// `None` if only running the expression can tell.
fn value_of(key: &Key, names: &Json, chains: &[Chain]) -> Option<String> {
    let (name, keys) = match key {
        Key::Fixed(key) => return Some(key.clone()),
        Key::Computed(name, keys) => (name, keys),
    };
    // Code that holds an object on the way could change the key before it is used.
    let may_lead_there = |(own, key): (&Key, &String)| !matches!(own, Key::Fixed(own) if own != key);
    let holds_part = |chain: &Chain| {
        chain.name == *name && chain.keys.len() < keys.len() && chain.keys.iter().zip(keys).all(may_lead_there)
    };
    if chains.iter().any(holds_part) {
        return None;
    }
    let value =
        keys.iter().try_fold(names.get(name)?, |value, key| value.get(key).or_else(|| value.item(as_index(key)?)))?;
    value.string().or_else(|| value.text().parse::<u32>().ok().map(|index| index.to_string()))
}

fn cut(value: &Json, reach: &Reach, least_bytes: usize, path: &mut Vec<String>, sparse: &mut Vec<SparseArray>) -> Json {
    let keys = || reach.parts.keys();
    let can_be_cut = match value.is_array() {
        true => keys().all(|key| key == "length" || as_index(key).is_some()),
        false => value.is_object() && !keys().any(|key| is_inherited(key)),
    };
    if reach.is_whole || !can_be_cut || value.bytes() < least_bytes {
        return value.clone();
    }
    let mut kept = IndexMap::new();
    if value.is_object() && keys().any(|key| value.get(key).is_none()) {
        kept.extend(value.fields().take(LISTED_KEYS).map(|(key, _)| (key.into_owned(), Json::null())));
    }
    for (key, inner) in &reach.parts {
        if let Some(part) = value.get(key).or_else(|| value.item(as_index(key)?)) {
            path.push(key.clone());
            kept.insert(key.clone(), cut(&part, inner, least_bytes, path, sparse));
            path.pop();
        }
    }
    sparse.extend(value.length().map(|length| SparseArray(path.clone(), length)));
    Json::object(kept)
}

#[cfg(test)]
mod tests {
    use serde_json::{Value, json};
    use stepbox_source::Expression;

    use super::*;

    fn narrowed(expression: &str) -> Value {
        let names = json!({"results": {"rows": Vec::from_iter(0..1000)}, "flow_input": {"i": 7}});
        let (names, sparse) = narrow(&Json::of(&names), &Expression::parse(expression).unwrap().chains);
        json!([serde_json::from_str::<Value>(&names.text()).unwrap()["results"]["rows"], sparse])
    }

    #[test]
    fn an_array_keeps_only_the_items_that_are_named() {
        let sparse = json!([[["results", "rows"], 1000]]);
        assert_eq!(narrowed("results.rows[flow_input.i] + results.rows[2]"), json!([{"7": 7, "2": 2}, sparse]));
        assert_eq!(narrowed("`${results.rows?.length}`"), json!([{}, sparse]));
    }

    #[test]
    fn what_could_read_more_gets_all() {
        for expression in [
            "results.rows.at(-1) + results.rows[0]",
            "results.rows[flow_input.i + 1]",
            "flow_input.i++, results.rows[flow_input.i]",
            "Object.assign(flow_input, {i: 1}), results.rows[flow_input.i]",
            "eval('results.rows[1]') + results.rows[0]",
        ] {
            assert_eq!(narrowed(expression), json!([Vec::from_iter(0..1000), []]), "{expression}");
        }
    }
}
