//! Expands a grammar into random text.
//!
//! A line `name = one two` is a rule whose choices are words. After a line `name:`, each `| ` starts a choice, which may
//! go on over indented lines. `<name>` in a choice stands for that rule. A rule's first choice must end the recursion.

use std::collections::BTreeMap;

use rand::RngExt;
use rand::rngs::ChaCha8Rng;
use rand::seq::{IndexedRandom, SliceRandom};

/// Beyond this depth, a rule takes its first choice ever more often, and after `LEVELS_TO_END` more levels always.
const FREE_DEPTH: u32 = 4;
const LEVELS_TO_END: u32 = 6;

#[derive(Clone)]
struct Rule {
    first: String,
    choices: Vec<String>,
}

impl Rule {
    fn new(choices: Vec<String>) -> Self {
        Self { first: choices[0].clone(), choices }
    }
}

#[derive(Clone)]
pub(super) struct Grammar {
    rules: BTreeMap<String, Rule>,
}

impl Grammar {
    pub(super) fn parse(text: &str) -> Self {
        let mut rules: Vec<(String, Vec<String>)> = Vec::new();
        for line in text.lines().filter(|line| !line.is_empty() && !line.starts_with('#')) {
            if let Some(choice) = line.strip_prefix("| ") {
                rules.last_mut().unwrap().1.push(choice.to_owned());
            } else if let Some(more) = line.strip_prefix("  ") {
                *rules.last_mut().unwrap().1.last_mut().unwrap() += &format!("\n{more}");
            } else if let Some((name, words)) = line.split_once(" = ") {
                rules.push((name.to_owned(), words.split(' ').map(str::to_owned).collect()));
            } else {
                rules.push((line.strip_suffix(':').unwrap().to_owned(), Vec::new()));
            }
        }
        Self { rules: rules.into_iter().map(|(name, choices)| (name, Rule::new(choices))).collect() }
    }

    /// Drops choices at random. A function that uses few features reaches paths that one of everything would not.
    pub(super) fn thinned(&self, random: &mut ChaCha8Rng) -> Self {
        let percent = random.random_range(30..=100);
        let mut thinned = self.clone();
        for rule in thinned.rules.values_mut() {
            rule.choices.shuffle(random);
            rule.choices.truncate(2.max(rule.choices.len() * percent / 100));
        }
        thinned
    }

    pub(super) fn define(&mut self, name: &str, text: &str) {
        self.rules.insert(name.to_owned(), Rule::new(vec![text.to_owned()]));
    }

    /// `<depth>` stands for a number that differs between nested choices, to name their variables.
    pub(super) fn expand(&self, template: &str, depth: u32, random: &mut ChaCha8Rng) -> String {
        let mut text = String::new();
        let mut rest = template;
        while let Some((before, name, after)) = next_reference(rest) {
            text += before;
            let expanded = if name == "depth" { depth.to_string() } else { self.expand_rule(name, depth, random) };
            let line = text.rsplit('\n').next().unwrap_or_default();
            let indent = " ".repeat(line.len() - line.trim_start().len());
            text += &expanded.replace('\n', &format!("\n{indent}"));
            rest = after;
        }
        text + rest
    }

    fn expand_rule(&self, name: &str, depth: u32, random: &mut ChaCha8Rng) -> String {
        let rule = self.rules.get(name).unwrap_or_else(|| panic!("there is no rule <{name}>"));
        let can_recur = rule.choices.iter().any(|choice| next_reference(choice).is_some());
        let must_end = can_recur && random.random_range(0..LEVELS_TO_END) < depth.saturating_sub(FREE_DEPTH);
        let choice = if must_end { &rule.first } else { rule.choices.choose(random).unwrap() };
        self.expand(choice, depth + 1, random)
    }
}

fn next_reference(text: &str) -> Option<(&str, &str, &str)> {
    text.match_indices('<').find_map(|(start, _)| {
        let (name, after) = text[start + 1..].split_once('>')?;
        let is_name = !name.is_empty() && name.bytes().all(|byte| byte.is_ascii_lowercase() || byte == b'_');
        is_name.then(|| (&text[..start], name, after))
    })
}
