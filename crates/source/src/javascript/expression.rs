//! The expressions of a flow: what they read, and a form that reports reads which find nothing.

use oxc_allocator::Allocator;
use oxc_ast::ast::{self, BinaryOperator, ChainElement, LogicalOperator, MemberExpression, Statement, UnaryOperator};
use oxc_ast_visit::{Visit, walk};
use oxc_parser::Parser;
use oxc_semantic::{IsGlobalReference, Scoping, SemanticBuilder};
use oxc_span::{GetSpan, SourceType, Span};
use stepbox_policy::{ErrorKind, StepError, format_size};

use super::chains::{Chain, as_member, chains, fixed_key};
use super::trial::trial;
use crate::MAX_SOURCE_BYTES;
use crate::stack::with_stack;

const OPENING: &str = "async function f() {\n";

/// A parsed expression. Nothing of it has run.
#[derive(Clone, Debug, Default)]
pub struct Expression {
    /// As it was written.
    pub text: String,
    /// The body of an async function that computes it. Each read that should find something is
    /// written `$at(object, key, site)`.
    pub body: String,
    /// The text of the object at each site.
    pub sites: Vec<String>,
    /// Its free names.
    pub reads: Vec<Read>,
    /// The parts of its free names that it can reach.
    pub chains: Vec<Chain>,
    /// If it is only a name with fixed keys after it, those keys. The name is the one read.
    pub path: Option<Vec<Link>>,
    /// Its string literals that start with `$`.
    pub literals: Vec<String>,
}

/// One use of a free name.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Read {
    /// The name, such as `results`.
    pub name: String,
    /// The fixed key after it. Without one, all of the value can be read.
    pub key: Option<String>,
    /// The code says, with `?.`, `??` or a test, that this may be missing.
    pub may_be_missing: bool,
}

/// One key of a bare path.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Link {
    /// The key, or the index in decimal.
    pub key: String,
    /// It follows `?.`.
    pub optional: bool,
}

impl Expression {
    /// Reads `text` as one expression or, failing that, as the body of an async function.
    pub fn parse(text: &str) -> Result<Self, StepError> {
        let syntax = |why: String| StepError::new(ErrorKind::Syntax, why);
        if text.len() > MAX_SOURCE_BYTES {
            return Err(syntax(format!("an expression may be at most {}", format_size(MAX_SOURCE_BYTES as u64))));
        }
        let single = text.trim_end_matches(|last: char| last == ';' || last.is_whitespace());
        let read = |body: &str| {
            let source = format!("{OPENING}{body}\n}}");
            let source_type = SourceType::mjs().with_script(true);
            with_stack("the expression", &source, &trial(source_type), || analyse(&source, source_type).map_err(syntax))
        };
        let found = read(&format!("return (\n{single}\n)")).or_else(|_| read(text))?;
        Ok(Self { text: text.trim().to_owned(), ..found })
    }
}

fn analyse(source: &str, source_type: SourceType) -> Result<Expression, String> {
    let allocator = Allocator::default();
    let parsed = Parser::new(&allocator, source, source_type).parse();
    if let Some(error) = parsed.diagnostics.iter().next() {
        return Err(error.message.to_string());
    }
    let [Statement::FunctionDeclaration(function)] = parsed.program.body.as_slice() else {
        return Err("its braces do not match".to_owned());
    };
    let checked = SemanticBuilder::new().with_check_syntax_error(true).build(&parsed.program);
    if let Some(error) = checked.diagnostics.iter().next() {
        return Err(error.message.to_string());
    }
    let (scoping, found) = (checked.semantic.scoping(), Expression::default());
    let mut analysis = Analysis { source, scoping, edits: Vec::new(), found };
    let statements = function.body.as_ref().map_or(&[][..], |body| &body.statements);
    let only = match statements {
        [Statement::ReturnStatement(only)] => only.argument.as_ref(),
        [Statement::ExpressionStatement(only)] => {
            analysis.edits.push((Span::empty(only.span.start), "return ".to_owned()));
            Some(&only.expression)
        }
        _ => None,
    };
    statements.iter().for_each(|statement| analysis.visit_statement(statement));

    let Analysis { mut edits, mut found, .. } = analysis;
    found.chains = chains(statements, scoping);
    found.path = only.and_then(|only| bare_path(only.without_parentheses())).filter(|_| found.reads.len() == 1);
    edits.sort_by_key(|(span, _)| span.start);
    let mut copied = OPENING.len();
    for (span, text) in edits {
        found.body.extend([source.get(copied..span.start as usize).unwrap_or_default(), &text]);
        copied = span.end as usize;
    }
    found.body.push_str(source.get(copied..source.len() - 1).unwrap_or_default());
    Ok(found)
}

fn bare_path(mut expression: &ast::Expression<'_>) -> Option<Vec<Link>> {
    let mut links = Vec::new();
    while !matches!(expression, ast::Expression::Identifier(_)) {
        let member = as_member(expression)?;
        links.push(Link { key: fixed_key(member)?, optional: member.optional() });
        expression = member.object();
    }
    links.reverse();
    Some(links)
}

/// Whether a `?.` at or before `member` can skip it, which a call around it would undo.
fn can_be_skipped(member: &MemberExpression<'_>) -> bool {
    let (mut optional, mut inner) = (member.optional(), member.object());
    while !optional {
        (optional, inner) = match (inner.as_member_expression(), inner) {
            (Some(member), _) => (member.optional(), member.object()),
            (_, ast::Expression::CallExpression(call)) => (call.optional, &call.callee),
            _ => return false,
        };
    }
    true
}

struct Analysis<'s> {
    source: &'s str,
    scoping: &'s Scoping,
    edits: Vec<(Span, String)>,
    found: Expression,
}

impl<'a> Analysis<'_> {
    /// Whether `expression` is a free name, which is then noted.
    fn note_name(&mut self, expression: &ast::Expression<'a>, key: Option<String>, may_be_missing: bool) -> bool {
        let ast::Expression::Identifier(name) = expression else { return false };
        if name.is_global_reference(self.scoping) {
            self.found.reads.push(Read { name: name.name.to_string(), key, may_be_missing });
        }
        true
    }

    /// Visits an expression whose last read is left as it is.
    fn tolerate(&mut self, expression: &ast::Expression<'a>) {
        let expression = expression.without_parentheses();
        match as_member(expression) {
            Some(member) => self.member(member, true),
            None if self.note_name(expression, None, true) => {}
            None => self.visit_expression(expression),
        }
    }

    fn member(&mut self, member: &MemberExpression<'a>, tolerated: bool) {
        let (object, span) = (member.object(), member.span());
        let is_plain = !matches!(member, MemberExpression::PrivateFieldExpression(_)) && !object.is_super();
        let site = (!tolerated && is_plain && !can_be_skipped(member)).then(|| {
            let text = object.span().source_text(self.source);
            self.found.sites.push(text[..text.floor_char_boundary(200)].to_owned());
            self.edits.push((Span::empty(span.start), " $at(".to_owned()));
            self.found.sites.len() - 1
        });
        if !self.note_name(object, fixed_key(member), tolerated || member.optional()) {
            if member.optional() { self.tolerate(object) } else { self.visit_expression(object) }
        }
        let after_object = object.span().end;
        if let MemberExpression::ComputedMemberExpression(computed) = member {
            let key = computed.expression.span();
            self.edits.extend(site.map(|_| (Span::new(after_object, key.start), ",(".to_owned())));
            self.visit_expression(&computed.expression);
            self.edits.extend(site.map(|site| (Span::new(key.end, span.end), format!("),{site})"))));
        } else if let (Some(site), Some(key)) = (site, fixed_key(member)) {
            self.edits.push((Span::new(after_object, span.end), format!(",\"{key}\",{site})")));
        }
    }

    /// A method keeps its `this`, and may read all of it.
    fn callee(&mut self, callee: &ast::Expression<'a>) {
        let Some(member) = as_member(callee.without_parentheses()) else { return self.visit_expression(callee) };
        if member.optional() {
            self.tolerate(member.object());
        } else {
            self.visit_expression(member.object());
        }
        if let MemberExpression::ComputedMemberExpression(computed) = member {
            self.visit_expression(&computed.expression);
        }
    }
}

impl<'a> Visit<'a> for Analysis<'_> {
    fn visit_expression(&mut self, expression: &ast::Expression<'a>) {
        match expression.as_member_expression() {
            Some(member) => self.member(member, false),
            None => walk::walk_expression(self, expression),
        }
    }

    fn visit_chain_element(&mut self, element: &ChainElement<'a>) {
        match element.as_member_expression() {
            Some(member) => self.member(member, true),
            None => walk::walk_chain_element(self, element),
        }
    }

    fn visit_identifier_reference(&mut self, name: &ast::IdentifierReference<'a>) {
        if name.is_global_reference(self.scoping) {
            self.found.reads.push(Read { name: name.name.to_string(), key: None, may_be_missing: false });
        }
    }

    fn visit_call_expression(&mut self, call: &ast::CallExpression<'a>) {
        self.callee(&call.callee);
        self.visit_arguments(&call.arguments);
    }

    fn visit_tagged_template_expression(&mut self, tagged: &ast::TaggedTemplateExpression<'a>) {
        self.callee(&tagged.tag);
        self.visit_template_literal(&tagged.quasi);
    }

    /// `new $at(…)` would construct the wrong thing.
    fn visit_new_expression(&mut self, new: &ast::NewExpression<'a>) {
        let edits = self.edits.len();
        self.visit_expression(&new.callee);
        self.edits.truncate(edits);
        self.visit_arguments(&new.arguments);
    }

    fn visit_logical_expression(&mut self, logical: &ast::LogicalExpression<'a>) {
        if logical.operator != LogicalOperator::Coalesce {
            return walk::walk_logical_expression(self, logical);
        }
        let mut left = logical.left.without_parentheses();
        while let ast::Expression::LogicalExpression(inner) = left
            && inner.operator == LogicalOperator::Coalesce
        {
            self.tolerate(&inner.right);
            left = inner.left.without_parentheses();
        }
        self.tolerate(left);
        self.visit_expression(&logical.right);
    }

    fn visit_unary_expression(&mut self, unary: &ast::UnaryExpression<'a>) {
        match unary.operator {
            UnaryOperator::Typeof | UnaryOperator::Delete => self.tolerate(&unary.argument),
            _ => self.visit_expression(&unary.argument),
        }
    }

    fn visit_binary_expression(&mut self, binary: &ast::BinaryExpression<'a>) {
        let is_test = BinaryOperator::is_equality(binary.operator);
        for (side, other) in [(&binary.left, &binary.right), (&binary.right, &binary.left)] {
            if is_test && (other.is_null() || other.is_undefined()) {
                self.tolerate(side);
            } else {
                self.visit_expression(side);
            }
        }
    }

    fn visit_string_literal(&mut self, literal: &ast::StringLiteral<'a>) {
        self.found.literals.extend(literal.value.starts_with('$').then(|| literal.value.to_string()));
    }

    fn visit_template_literal(&mut self, template: &ast::TemplateLiteral<'a>) {
        let whole = template.single_quasi().filter(|text| text.starts_with('$'));
        self.found.literals.extend(whole.map(|text| text.to_string()));
        walk::walk_template_literal(self, template);
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn reads(text: &str) -> Vec<String> {
        let show = |read: Read| {
            let key = read.key.map(|key| format!(".{key}")).unwrap_or_default();
            format!("{}{key}{}", read.name, if read.may_be_missing { "?" } else { "" })
        };
        Expression::parse(text).unwrap().reads.into_iter().map(show).collect()
    }

    #[test]
    fn only_free_names_are_reads() {
        assert_eq!(reads("results.a.x + results['b'] + results[k]"), ["results.a", "results.b", "results", "k"]);
        assert_eq!(reads("flow_input.rows.map(result => result.id)"), ["flow_input.rows"]);
        assert_eq!(reads("results.hasOwnProperty('a')"), ["results"]);
    }

    #[test]
    fn a_guard_covers_the_link_before_it() {
        assert_eq!(reads("results.a ?? results.b ?? results.c"), ["results.b?", "results.a?", "results.c"]);
        assert_eq!(
            reads("[results.a?.x, results.b.x ?? 1, results.c == null]"),
            ["results.a?", "results.b", "results.c?"]
        );
    }

    #[test]
    fn a_bare_path_is_recognised_however_it_is_written() {
        for text in ["results.a[0].b", " results['a'][0].b; ", "return results.a[0].b", "results.a[0].b; // why"] {
            let path = Expression::parse(text).unwrap().path.unwrap();
            assert_eq!(path.iter().map(|link| link.key.as_str()).collect::<Vec<_>>(), ["a", "0", "b"], "{text}");
        }
        for text in ["results.a[i]", "results.a + 1", "results.a[1.5]", "(results.a?.b).c", ""] {
            assert_eq!(Expression::parse(text).unwrap().path, None, "{text}");
        }
    }

    #[test]
    fn text_cannot_leave_its_function() {
        assert!(Expression::parse("1 } function g() { 2").is_err());
    }
}
