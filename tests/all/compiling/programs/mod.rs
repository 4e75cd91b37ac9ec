//! Seeded programs that lean on what a compiler gets wrong. Each is a fixed harness and a few random functions. It is
//! deterministic, and its `main` returns a line for each call of one: the values that it met, and how it ended.

mod grammar;

use rand::rngs::ChaCha8Rng;
use rand::{RngExt, SeedableRng};

use self::grammar::Grammar;

const FUNCTIONS: usize = 3;

pub(super) struct Generator {
    harness: &'static str,
    grammar: &'static str,
}

pub(super) const JAVASCRIPT: Generator =
    Generator { harness: include_str!("harness.js"), grammar: include_str!("javascript.grammar") };
pub(super) const PYTHON: Generator =
    Generator { harness: include_str!("harness.py"), grammar: include_str!("python.grammar") };

impl Generator {
    pub(super) fn program(&self, seed: u64) -> String {
        let random = &mut ChaCha8Rng::seed_from_u64(seed);
        let grammar = Grammar::parse(self.grammar);
        let mut parts = vec![self.harness.to_owned(), function(&grammar, "callee", "<callee_function>", random)];
        for number in 0..FUNCTIONS {
            parts.push(function(&grammar, &format!("f{number}"), "<function>", random));
        }
        parts.join("\n\n") + "\n"
    }
}

fn function(grammar: &Grammar, name: &str, template: &str, random: &mut ChaCha8Rng) -> String {
    let mut grammar = grammar.thinned(random);
    // The callee calls no generated function, so no call recurs without end.
    let (kind, callee) = match (name, random.random_range(0..8)) {
        ("callee", _) => ("plain", "helper"),
        (_, 0) => ("generator", "callee"),
        (_, 1) => ("async", "callee"),
        _ => ("plain", "callee"),
    };
    grammar.define("name", name);
    grammar.define("callee", callee);
    grammar.define("keyword", &format!("<{kind}_keyword>"));
    grammar.define("pause", &format!("<{kind}_pause>"));
    grammar.expand(template, 0, random)
}
