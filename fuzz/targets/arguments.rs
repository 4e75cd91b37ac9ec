//! Following an encoding gives what parsing gives, within the stack that it announces.
#![no_main]

#[path = "../../crates/sandbox/src/interpreter/argument_encoding.rs"]
mod argument_encoding;

use serde_json::Value;

fn take<const N: usize>(rest: &mut &[u8]) -> [u8; N] {
    rest.split_off(..N).unwrap().try_into().unwrap()
}

fn count(rest: &mut &[u8]) -> usize {
    u32::from_le_bytes(take(rest)) as usize
}

libfuzzer_sys::fuzz_target!(|json: &[u8]| {
    let (Ok(parsed), Some(encoded)) =
        (serde_json::from_slice::<Value>(json), argument_encoding::EncodedArguments::of(json))
    else {
        return;
    };
    let constants: Vec<Value> = serde_json::from_slice(&encoded.constants).unwrap();
    let (rest, mut stack) = (&mut &encoded.instructions[..], Vec::<Value>::new());
    let greatest_height = count(rest);
    while let Some(instruction) = rest.split_off_first() {
        let value = match instruction {
            0 => i64::from_le_bytes(take(rest)).into(),
            1 => f64::from_le_bytes(take(rest)).into(),
            2 => constants[count(rest)].clone(),
            3 => {
                let length = count(rest);
                str::from_utf8(rest.split_off(..length).unwrap()).unwrap().into()
            }
            4 => stack.split_off(stack.len() - count(rest)).into(),
            _ => {
                let values = stack.split_off(stack.len() - count(rest));
                let template = constants[count(rest)].as_object().unwrap();
                assert_eq!(template.len(), values.len());
                template.keys().cloned().zip(values).collect()
            }
        };
        stack.push(value);
        assert!(stack.len() <= greatest_height);
    }
    assert_eq!(Value::from(stack).to_string(), format!("[{parsed}]"));
});
