//! The regular expressions that a Python file spells out, which can be compiled ahead of its runs.

use std::collections::BTreeSet;

use ruff_python_ast::visitor::{Visitor, walk_expr};
use ruff_python_ast::{Expr, ExprCall, Operator};
use stepbox_policy::StepError;

/// `re` keeps 512, and a one-off run pays for those that it does not use.
pub(super) const MOST_PATTERNS: usize = 64;
const LONGEST_PATTERN: usize = 2000;
/// Of the raw strings of one file that may not be patterns at all.
const MOST_GUESSES: usize = 16;
const LONGEST_GUESS: usize = 200;

/// Its text, and the names of its flags in `re`.
pub(super) type Pattern = (String, Vec<String>);

/// A guess by name: a wrong one only compiles something that is never used.
///
/// Where a call takes its pattern from a variable, that is taken to be any short raw string that no call spells out.
pub(super) fn patterns_of(path: &str, source: &str) -> Result<Vec<Pattern>, StepError> {
    let has_bare_names = source.contains("from re import");
    if !has_bare_names && !source.contains("re.") {
        return Ok(Vec::new());
    }
    super::with_tree(path, source, |statements| {
        let mut collector = Collector { has_bare_names, ..Collector::default() };
        collector.visit_body(statements);
        let Collector { mut patterns, mut raw_strings, arguments, flags_of_variables, .. } = collector;
        raw_strings.retain(|text| !arguments.contains(text) && is_quick_to_compile(text));
        let guesses = flags_of_variables
            .iter()
            .flat_map(|flags| raw_strings.iter().map(move |text| (text.clone(), flags.clone())));
        patterns.extend(guesses.take(MOST_GUESSES));
        Ok(patterns)
    })
}

/// `re` goes through each character of a range, and one beyond ASCII can have 65,536.
fn is_quick_to_compile(text: &str) -> bool {
    let has_wide_escape = [r"\u", r"\U", r"\N"].into_iter().any(|escape| text.contains(escape));
    text.len() <= LONGEST_GUESS && text.is_ascii() && !has_wide_escape
}

#[derive(Default)]
struct Collector {
    /// The file imports names from `re`.
    has_bare_names: bool,
    patterns: Vec<Pattern>,
    raw_strings: Vec<String>,
    /// The strings that are spelt out in calls of `re`.
    arguments: BTreeSet<String>,
    /// The flags of each call whose pattern is in a variable.
    flags_of_variables: BTreeSet<Vec<String>>,
}

impl Visitor<'_> for Collector {
    fn visit_expr(&mut self, expression: &Expr) {
        match expression {
            Expr::Call(call) => self.add_call(call),
            Expr::StringLiteral(literal) if literal.value.iter().any(|part| part.flags.prefix().is_raw()) => {
                self.raw_strings.extend(text_of(expression));
            }
            _ => {}
        }
        walk_expr(self, expression);
    }
}

fn text_of(expression: &Expr) -> Option<String> {
    let text = expression.as_string_literal_expr()?.value.to_str();
    (text.len() <= LONGEST_PATTERN).then(|| text.to_owned())
}

impl Collector {
    fn name_in_re<'a>(&self, expression: &'a Expr) -> Option<&'a str> {
        if let Expr::Name(name) = expression {
            return self.has_bare_names.then_some(name.id.as_str());
        }
        let attribute = expression.as_attribute_expr()?;
        (attribute.value.as_name_expr()?.id == "re").then_some(attribute.attr.as_str())
    }

    /// `None` unless they are all spelt out.
    fn flags_in(&self, mut rest: Option<&Expr>) -> Option<Vec<String>> {
        let mut flags = Vec::new();
        while let Some(expression) = rest {
            let joined = expression.as_bin_op_expr().filter(|joined| joined.op == Operator::BitOr);
            flags.push(self.name_in_re(joined.map_or(expression, |joined| &joined.right))?.to_owned());
            rest = joined.map(|joined| &*joined.left);
        }
        Some(flags)
    }

    fn add_call(&mut self, call: &ExprCall) {
        let flags_position = match self.name_in_re(&call.func) {
            Some("compile") => 1,
            Some("match" | "fullmatch" | "search" | "findall" | "finditer") => 2,
            Some("split") => 3,
            Some("sub" | "subn") => 4,
            _ => return,
        };
        self.arguments.extend(call.arguments.args.iter().filter_map(text_of));
        let Some(flags) = self.flags_in(call.arguments.find_argument_value("flags", flags_position)) else { return };
        match call.arguments.find_argument_value("pattern", 0) {
            Some(Expr::Name(_) | Expr::Attribute(_) | Expr::Subscript(_)) => {
                self.flags_of_variables.insert(flags);
            }
            pattern => self.patterns.extend(pattern.and_then(text_of).map(|text| (text, flags))),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_patterns_with_known_text_and_flags_are_found() {
        let source = "A = re.compile(r'a\\d', re.I | re.M)\ndef main(x, y):\n  re.sub('b', '', x, flags=re.S)\n  \
                      re.match(x, 'c'), re.search('d', x, y), other.compile('e'), re.split('f' 'g', x, 1)";
        let found = serde_json::json!(patterns_of("step.py", source).unwrap());
        assert_eq!(found, serde_json::json!([["a\\d", ["M", "I"]], ["b", ["S"]], ["fg", []]]));
    }

    #[test]
    fn a_pattern_in_a_variable_is_taken_to_be_any_other_raw_string() {
        let source = "from re import I, search, sub\nRULES = {'zip': r'\\d{5}', 'name': 'a+'}\ndef main(x):\n  \
                      slow = r'[a-\\uffff]'\n  sub(r'(b)', r'\\1', x)\n  \
                      return [search(rule, x, I) for rule in RULES.values()]";
        let found = serde_json::json!(patterns_of("step.py", source).unwrap());
        assert_eq!(found, serde_json::json!([["(b)", []], ["\\d{5}", ["I"]]]));
    }
}
