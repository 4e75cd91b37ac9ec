//! JSON to the values of random WIT types and back.

use rand::rngs::ChaCha8Rng;
use rand::{RngExt, SeedableRng};
use serde_json::{Map, Value, json};
use stepbox::{ErrorKind, Language, RunOptions, Step};

use super::{float, pick, text};
use crate::support::{EXECUTOR, failure, result};

const PLAIN: [&str; 13] =
    ["bool", "s8", "u8", "s16", "u16", "s32", "u32", "s64", "u64", "f32", "f64", "char", "string"];
const NAMES: [&str; 3] = ["a", "long-name", "ok"];

enum Type {
    Plain(&'static str),
    Enum,
    Flags,
    List(Box<Type>),
    Option(Box<Type>),
    Tuple(Vec<Type>),
    Record(Vec<Type>),
    Variant(Vec<Option<Type>>),
    Result(Vec<Option<Type>>),
}

/// The JSON pointer of a value with no parts, and its path in an error.
type Place = (String, String);

impl Type {
    fn random(random: &mut ChaCha8Rng, depth: u32) -> Self {
        let count = random.random_range(1..=NAMES.len());
        let payload = |random: &mut ChaCha8Rng| random.random_bool(0.7).then(|| Self::random(random, depth - 1));
        match random.random_range(if depth == 0 { 0..8 } else { 6..14 }) {
            0 => Self::Enum,
            1 => Self::Flags,
            8 => Self::List(Box::new(Self::random(random, depth - 1))),
            9 => Self::Option(Box::new(Self::random(random, depth - 1))),
            10 => Self::Tuple((0..count).map(|_| Self::random(random, depth - 1)).collect()),
            11 => Self::Record((0..count).map(|_| Self::random(random, depth - 1)).collect()),
            12 => Self::Variant((0..count).map(|_| payload(random)).collect()),
            13 => Self::Result((0..2).map(|_| payload(random)).collect()),
            _ => Self::Plain(pick(random, &PLAIN)),
        }
    }

    /// Adds what the type needs to `definitions`, and gives its name.
    fn define(&self, definitions: &mut Vec<String>) -> String {
        let mut name = |ty: &Self| ty.define(definitions);
        let names = NAMES.map(|name| format!("{name:?}"));
        let parts: Vec<String> = match self {
            Self::Plain(plain) => return (*plain).to_owned(),
            Self::Enum => vec!["enum".into(), names.join(" ")],
            Self::Flags => vec!["flags".into(), names.join(" ")],
            Self::List(item) => vec!["list".into(), name(item)],
            Self::Option(item) => vec!["option".into(), name(item)],
            Self::Tuple(items) => ["tuple".into()].into_iter().chain(items.iter().map(name)).collect(),
            Self::Record(fields) => {
                let fields = fields.iter().zip(&names).map(|(ty, field)| format!("(field {field} {})", name(ty)));
                ["record".into()].into_iter().chain(fields).collect()
            }
            Self::Variant(cases) => {
                let payloads = cases.iter().map(|ty| ty.as_ref().map(&mut name).unwrap_or_default());
                let cases = payloads.zip(&names).map(|(ty, case)| format!("(case {case} {ty})"));
                ["variant".into()].into_iter().chain(cases).collect()
            }
            Self::Result(sides) => {
                let ok = sides[0].as_ref().map(&mut name).unwrap_or_default();
                let err = sides[1].as_ref().map(|ty| format!("(error {})", name(ty))).unwrap_or_default();
                vec!["result".into(), ok, err]
            }
        };
        let n = definitions.len();
        definitions.push(format!("(type $d{n} ({})) (export $t{n} \"t{n}\" (type $d{n}))", parts.join(" ")));
        format!("$t{n}")
    }

    fn value(&self, random: &mut ChaCha8Rng, at: &Place, leaves: &mut Vec<Place>) -> Value {
        let numbered = |index: usize| (format!("{}/{index}", at.0), format!("{}[{index}]", at.1));
        let named = |name: &str| (format!("{}/{name}", at.0), format!("{}.{name}", at.1));
        if matches!(self, Self::Plain(_) | Self::Enum | Self::Flags) {
            leaves.push(at.clone());
        }
        match self {
            Self::Plain(plain) => plain_value(plain, random),
            Self::Enum => pick(random, &NAMES).into(),
            Self::Flags => NAMES.into_iter().filter(|_| random.random::<bool>()).collect(),
            Self::List(item) => {
                (0..random.random_range(0..4_usize)).map(|index| item.value(random, &numbered(index), leaves)).collect()
            }
            Self::Option(_) if random.random_bool(0.3) => Value::Null,
            Self::Option(item) => item.value(random, at, leaves),
            Self::Tuple(items) => {
                items.iter().enumerate().map(|(index, ty)| ty.value(random, &numbered(index), leaves)).collect()
            }
            Self::Record(fields) => {
                let field = |(ty, name): (&Self, &str)| (name.to_owned(), ty.value(random, &named(name), leaves));
                fields.iter().zip(NAMES).map(field).collect::<Map<_, _>>().into()
            }
            Self::Variant(cases) | Self::Result(cases) => {
                let (case, is_result) = (random.random_range(0..cases.len()), matches!(self, Self::Result(_)));
                let name = if is_result { ["ok", "err"][case] } else { NAMES[case] };
                match &cases[case] {
                    Some(ty) => json!({ name: ty.value(random, &named(name), leaves) }),
                    None if is_result => json!({ name: null }),
                    None => name.into(),
                }
            }
        }
    }
}

fn plain_value(plain: &str, random: &mut ChaCha8Rng) -> Value {
    let any = random.random::<u64>();
    let bits = pick(random, &[0, u64::MAX, 1 << 63, u64::MAX >> 1, any, any]);
    let unused = 64 - plain[1..].parse::<u32>().unwrap_or(64);
    match plain {
        "bool" => random.random::<bool>().into(),
        "char" => random.random::<char>().to_string().into(),
        "string" => text(random).into(),
        "f64" => float(random).into(),
        // Any decimal of six digits survives 32 bits.
        "f32" => format!("{}e{}", any % 1_000_000, random.random_range(-30..30)).parse::<f64>().unwrap().into(),
        _ if plain.starts_with('s') => (bits.cast_signed() >> unused).into(),
        _ => (bits >> unused).into(),
    }
}

/// Its export `echoN` returns its list of `types[N]`.
fn echoing(types: &[Type]) -> String {
    let (mut definitions, mut exports) = (Vec::new(), Vec::new());
    for (n, ty) in types.iter().enumerate() {
        let name = ty.define(&mut definitions);
        exports.push(format!(
            r#"(func (export "echo{n}") (param "rows" (list {name})) (result (list {name}))
                 (canon lift (core func $code "echo") (memory $memory) (realloc $realloc)))"#
        ));
    }
    format!(
        r#"(component
          (core module $code
            (memory (export "memory") 4)
            (global $free (mut i32) (i32.const 8))
            (func (export "realloc") (param i32 i32 i32 i32) (result i32)
              (global.get $free)
              (global.set $free (i32.and (i32.add (i32.add (global.get $free) (local.get 3)) (i32.const 7)) (i32.const -8))))
            (func (export "echo") (param i32 i32) (result i32)
              (i32.store (i32.const 0) (local.get 0)) (i32.store (i32.const 4) (local.get 1)) (i32.const 0)))
          (core instance $code (instantiate $code))
          (alias core export $code "memory" (core memory $memory))
          (alias core export $code "realloc" (core func $realloc))
          {} {})"#,
        definitions.join("\n"),
        exports.join("\n")
    )
}

#[tokio::test]
async fn a_fitting_value_comes_back_unchanged_and_a_misfit_is_named() {
    let (mut random, options) = (ChaCha8Rng::seed_from_u64(2), RunOptions::default());
    let types: Vec<_> = (0..60).map(|_| Type::random(&mut random, 4)).collect();
    let (component, mut spoilt) = (Step::new(Language::Component, echoing(&types)), 0);
    for (n, ty) in types.into_iter().enumerate() {
        let echo = EXECUTOR.prepare(&component.clone().with_entrypoint(&format!("echo{n}")), &options).await.unwrap();
        let rows = Type::List(Box::new(ty));
        for _ in 0..20 {
            let mut leaves = Vec::new();
            let mut args = json!({ "rows": rows.value(&mut random, &("/rows".into(), "rows".into()), &mut leaves) });
            assert_eq!(result(&echo.run(&args.to_string(), &options).await), args["rows"]);
            if !leaves.is_empty() {
                let (pointer, path) = &leaves[random.random_range(0..leaves.len())];
                *args.pointer_mut(pointer).unwrap() = json!({});
                failure(&echo.run(&args.to_string(), &options).await, ErrorKind::BadArgs, &format!("`{path}` must be"));
                spoilt += 1;
            }
        }
    }
    assert!(spoilt > 500, "{spoilt}");
}

#[tokio::test]
async fn a_number_too_large_for_its_float_is_refused() {
    let step = Step::new(Language::Component, echoing(&[Type::Plain("f32")]));
    failure(&EXECUTOR.run(&step, r#"{"rows": [1e39]}"#, &RunOptions::default()).await, ErrorKind::BadArgs, "32 bits");
}
