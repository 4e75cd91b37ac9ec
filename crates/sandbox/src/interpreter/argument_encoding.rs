//! JSON as instructions for a stack machine, which an interpreter follows much faster than it parses text.
//!
//! Objects with the same keys share a template, so their keys are read and hashed once. Whatever the
//! interpreters would read differently from `serde_json` is left as text. `glue/arguments.h` is the machine.

use std::borrow::Cow;
use std::collections::HashMap;
use std::fmt;

use serde::de::{DeserializeSeed, Error, MapAccess, SeqAccess, Visitor};
use serde::{Deserialize, Deserializer};

/// More would hold the thread for too long.
const MOST_BYTES: usize = 4 << 20;
/// Small arguments always get an encoding, because QuickJS's parser makes every number a slow double.
const SLACK_BYTES: usize = 1024;

/// The first byte of an instruction. Numbers are little-endian.
#[derive(Clone, Copy)]
enum Instruction {
    /// An `i64`.
    Integer,
    /// An `f64`.
    Float,
    /// A `u32` index into the constants.
    Constant,
    /// A `u32` length, and that much UTF-8.
    Text,
    /// A `u32` count of values to take from the stack.
    Array,
    /// The same, and the `u32` index of the template that they fill.
    Object,
}

const FIRST_CONSTANTS: [&str; 3] = ["null", "false", "true"];

pub(super) struct EncodedArguments {
    /// A JSON array.
    pub(super) constants: Vec<u8>,
    /// The stack's greatest height as a `u32`, and then the instructions.
    pub(super) instructions: Vec<u8>,
}

impl EncodedArguments {
    /// `None` if the text is the better or the only exact way.
    pub(super) fn of(json: &[u8]) -> Option<Self> {
        let text = Some(json)
            .filter(|json| ("{}".len() + 1..=MOST_BYTES).contains(&json.len()))
            .and_then(|json| str::from_utf8(json).ok())?;
        let mut writer = Writer { room_for_templates: json.len() / 4 + SLACK_BYTES, ..Writer::default() };
        writer.instructions.reserve(json.len());
        writer.instructions.extend([0; 4]);
        writer.constants = format!("[{}", FIRST_CONSTANTS.join(",")).into();
        writer.deserialize(&mut serde_json::Deserializer::from_str(text)).ok()?;
        let Writer { mut constants, mut instructions, greatest_height, .. } = writer;
        constants.push(b']');
        instructions[..4].copy_from_slice(&greatest_height.to_le_bytes());
        (instructions.len() <= 2 * json.len() + SLACK_BYTES).then_some(Self { constants, instructions })
    }
}

#[derive(Default)]
struct Writer {
    constants: Vec<u8>,
    instructions: Vec<u8>,
    height: u32,
    greatest_height: u32,
    /// `"key":0,` for each key of the objects that are open.
    open_keys: Vec<u8>,
    templates: HashMap<Vec<u8>, u32>,
    room_for_templates: usize,
}

impl Writer {
    /// Writes an instruction that takes `taken` values from the stack and leaves one.
    fn write<E, const N: usize>(&mut self, instruction: Instruction, taken: u32, operand: [u8; N]) -> Result<(), E> {
        self.instructions.push(instruction as u8);
        self.instructions.extend_from_slice(&operand);
        self.height = self.height - taken + 1;
        self.greatest_height = self.greatest_height.max(self.height);
        Ok(())
    }

    /// The template of the `count` keys from `start` on.
    fn template(&mut self, start: usize, count: u32) -> Option<u32> {
        let keys = &self.open_keys[start..];
        if let Some(index) = self.templates.get(keys) {
            return Some(*index);
        }
        self.room_for_templates = self.room_for_templates.checked_sub(keys.len())?;
        let template = [b"{", keys.strip_suffix(b",").unwrap_or_default(), b"}"].concat();
        let distinct = serde_json::from_slice::<HashMap<Key<'_>, u8>>(&template).ok()?.len();
        let index = (FIRST_CONSTANTS.len() + self.templates.len()) as u32;
        self.constants.push(b',');
        self.constants.extend(template);
        self.templates.insert(keys.to_vec(), index);
        (distinct == count as usize).then_some(index)
    }
}

/// Borrowed unless it has escapes.
#[derive(Deserialize, PartialEq, Eq, Hash)]
struct Key<'a>(#[serde(borrow)] Cow<'a, str>);

fn left_as_text<E: Error>() -> E {
    E::custom("left as text")
}

impl<'de> DeserializeSeed<'de> for &mut Writer {
    type Value = ();

    fn deserialize<D: Deserializer<'de>>(self, deserializer: D) -> Result<(), D::Error> {
        deserializer.deserialize_any(self)
    }
}

impl<'de> Visitor<'de> for &mut Writer {
    type Value = ();

    fn expecting(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.write_str("JSON")
    }

    fn visit_unit<E>(self) -> Result<(), E> {
        self.write(Instruction::Constant, 0, 0_u32.to_le_bytes())
    }

    fn visit_bool<E>(self, value: bool) -> Result<(), E> {
        self.write(Instruction::Constant, 0, (1 + u32::from(value)).to_le_bytes())
    }

    fn visit_i64<E>(self, value: i64) -> Result<(), E> {
        self.write(Instruction::Integer, 0, value.to_le_bytes())
    }

    fn visit_u64<E: Error>(self, value: u64) -> Result<(), E> {
        self.visit_i64(value.try_into().map_err(|_| left_as_text())?)
    }

    fn visit_f64<E: Error>(self, value: f64) -> Result<(), E> {
        // `-0` and large integers arrive here too, and are integers in Python.
        if value.abs() >= i64::MAX as f64 || (value == 0.0 && value.is_sign_negative()) {
            return Err(left_as_text());
        }
        self.write(Instruction::Float, 0, value.to_le_bytes())
    }

    fn visit_str<E>(self, value: &str) -> Result<(), E> {
        self.write(Instruction::Text, 0, (value.len() as u32).to_le_bytes())?;
        self.instructions.extend_from_slice(value.as_bytes());
        Ok(())
    }

    fn visit_seq<A: SeqAccess<'de>>(self, mut items: A) -> Result<(), A::Error> {
        let mut count = 0_u32;
        while items.next_element_seed(&mut *self)?.is_some() {
            count += 1;
        }
        self.write(Instruction::Array, count, count.to_le_bytes())
    }

    fn visit_map<A: MapAccess<'de>>(self, mut fields: A) -> Result<(), A::Error> {
        let (start, mut count) = (self.open_keys.len(), 0_u32);
        while let Some(Key(key)) = fields.next_key()? {
            match key {
                Cow::Borrowed(plain) => {
                    self.open_keys.push(b'"');
                    self.open_keys.extend_from_slice(plain.as_bytes());
                    self.open_keys.push(b'"');
                }
                Cow::Owned(escaped) => serde_json::to_writer(&mut self.open_keys, &escaped).map_err(Error::custom)?,
            }
            self.open_keys.extend_from_slice(b":0,");
            fields.next_value_seed(&mut *self)?;
            count += 1;
        }
        let template = self.template(start, count).ok_or_else(left_as_text)?;
        self.open_keys.truncate(start);
        self.write(Instruction::Object, count, (u64::from(template) << 32 | u64::from(count)).to_le_bytes())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn encoded(value: &str) -> Option<EncodedArguments> {
        EncodedArguments::of(format!(r#"{{"value": {value}}}"#).as_bytes())
    }

    #[test]
    fn objects_with_the_same_keys_share_a_template() {
        let encoded = encoded(r#"[{"a": 1, "b\n": {}}, {"a": 2.5, "b\n": null}]"#).unwrap();
        let constants = r#"[null,false,true,{},{"a":0,"b\n":0},{"value":0}]"#;
        assert_eq!(str::from_utf8(&encoded.constants), Ok(constants));
    }

    #[test]
    fn what_an_encoding_cannot_say_exactly_is_left_as_text() {
        for value in ["-0", "9223372036854775808", "-9223372036854775809", "1e400", r#"{"a": 1, "\u0061": 2}"#] {
            assert!(encoded(value).is_none(), "{value}");
        }
    }
}
