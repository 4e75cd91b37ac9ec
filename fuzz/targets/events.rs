//! A model's stream gives the same events wherever it is cut.
#![no_main]

#[path = "../../crates/stepbox/src/agent/stream.rs"]
mod stream;

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| {
    let mut events = stream::Events::default();
    let pieces: Vec<_> = bytes.chunks(1 + bytes.len() % 7).flat_map(|piece| events.feed(piece)).collect();
    assert_eq!(pieces, stream::Events::default().feed(bytes));
});
