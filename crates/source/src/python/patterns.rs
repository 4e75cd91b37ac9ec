//! The regular expressions that a Python file spells out, which can be compiled ahead of its runs.

use ruff_python_ast::visitor::{Visitor, walk_expr};
use ruff_python_ast::{Expr, ExprCall, Operator};
use stepbox_policy::StepError;

/// `re` keeps 512, and a one-off run pays for those that it does not use.
pub(super) const MOST_PATTERNS: usize = 64;
const LONGEST_PATTERN: usize = 2000;

/// Its text, and the names of its flags in `re`.
pub(super) type Pattern = (String, Vec<String>);

/// A guess by name: a wrong one only compiles something that is never used.
pub(super) fn patterns_of(path: &str, source: &str) -> Result<Vec<Pattern>, StepError> {
    if !source.contains("re.") {
        return Ok(Vec::new());
    }
    super::with_tree(path, source, |statements| {
        let mut collector = Collector(Vec::new());
        collector.visit_body(statements);
        Ok(collector.0)
    })
}

struct Collector(Vec<Pattern>);

impl Visitor<'_> for Collector {
    fn visit_expr(&mut self, expression: &Expr) {
        self.0.extend(expression.as_call_expr().and_then(pattern_in));
        walk_expr(self, expression);
    }
}

fn name_in_re(expression: &Expr) -> Option<&str> {
    let attribute = expression.as_attribute_expr()?;
    (attribute.value.as_name_expr()?.id == "re").then_some(attribute.attr.as_str())
}

fn pattern_in(call: &ExprCall) -> Option<Pattern> {
    let flags_position = match name_in_re(&call.func)? {
        "compile" => 1,
        "match" | "fullmatch" | "search" | "findall" | "finditer" => 2,
        "split" => 3,
        "sub" | "subn" => 4,
        _ => return None,
    };
    let text = call.arguments.find_argument_value("pattern", 0)?.as_string_literal_expr()?.value.to_str();
    let (mut flags, mut rest) = (Vec::new(), call.arguments.find_argument_value("flags", flags_position));
    while let Some(expression) = rest {
        let joined = expression.as_bin_op_expr().filter(|joined| joined.op == Operator::BitOr);
        flags.push(name_in_re(joined.map_or(expression, |joined| &joined.right))?.to_owned());
        rest = joined.map(|joined| &*joined.left);
    }
    (text.len() <= LONGEST_PATTERN).then(|| (text.to_owned(), flags))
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
}
