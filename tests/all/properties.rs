//! Seeded random inputs against rules that are stated a second time here.

mod egress;
mod json;
mod secrets;
mod wit;

use rand::RngExt;
use rand::rngs::ChaCha8Rng;

fn pick<T: Copy>(random: &mut ChaCha8Rng, choices: &[T]) -> T {
    choices[random.random_range(0..choices.len())]
}

fn text(random: &mut ChaCha8Rng) -> String {
    const AWKWARD: [&str; 12] =
        ["", "NaN", "\0", "😀", "\"\\", "\u{2028}", "\u{feff}", "__proto__", "toJSON", "é", "$var:f/a", "\\ud800"];
    match random.random_range(0..3) {
        0 => (0..random.random_range(1..5)).map(|_| random.random::<char>()).collect(),
        1 => format!("k{}", char::from(random.random::<u8>())),
        _ => pick(random, &AWKWARD).to_owned(),
    }
}

fn float(random: &mut ChaCha8Rng) -> f64 {
    Some(f64::from_bits(random.random())).filter(|number| number.is_finite()).unwrap_or(0.1)
}
