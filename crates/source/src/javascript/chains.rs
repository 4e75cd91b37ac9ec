//! Which parts of its free names an expression can reach, so that it need be given no others.

use oxc_ast::ast::{self, MemberExpression, Statement, UnaryOperator};
use oxc_ast_visit::{Visit, walk};
use oxc_semantic::{IsGlobalReference, Scoping};

/// Longer chains are cut, which only makes them reach more.
const MAX_KEYS: usize = 16;

/// A free name and the keys after it. The expression can reach all of the value at its end, and nothing else on the way.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Chain {
    /// Such as `results`.
    pub name: String,
    /// Such as `rows` and `flow_input.iter.index` in `results.rows[flow_input.iter.index]`.
    pub keys: Vec<Key>,
}

/// One key of a [`Chain`].
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Key {
    /// The key, or the index in decimal.
    Fixed(String),
    /// The value at the end of a free name and these fixed keys.
    Computed(String, Vec<String>),
}

pub(super) fn chains(statements: &[Statement<'_>], scoping: &Scoping) -> Vec<Chain> {
    let mut finder = Finder { scoping, chains: Vec::new(), assigns: false };
    statements.iter().for_each(|statement| finder.visit_statement(statement));
    let Finder { mut chains, assigns, .. } = finder;
    let evaluates_text = chains.iter().any(|chain| chain.name == "eval");
    for Chain { keys, .. } in &mut chains {
        // An assignment could change a computed key before it is used.
        let is_sure = |key: &&Key| !assigns || matches!(key, Key::Fixed(_));
        keys.truncate(keys.iter().take_while(is_sure).count().min(if evaluates_text { 1 } else { MAX_KEYS }));
    }
    chains
}

pub(super) fn as_member<'a, 'b>(expression: &'b ast::Expression<'a>) -> Option<&'b MemberExpression<'a>> {
    match expression {
        ast::Expression::ChainExpression(chain) => chain.expression.as_member_expression(),
        other => other.as_member_expression(),
    }
}

pub(super) fn fixed_key(member: &MemberExpression<'_>) -> Option<String> {
    match member {
        MemberExpression::StaticMemberExpression(member) => Some(member.property.name.to_string()),
        MemberExpression::ComputedMemberExpression(member) => match &member.expression {
            ast::Expression::StringLiteral(key) if !key.lone_surrogates => Some(key.value.to_string()),
            ast::Expression::NumericLiteral(index) if f64::from(index.value as u32) == index.value => {
                Some((index.value as u32).to_string())
            }
            _ => None,
        },
        MemberExpression::PrivateFieldExpression(_) => None,
    }
}

/// What stands before the first key, and each member from the first key on.
fn flatten<'a, 'b>(last: &'b MemberExpression<'a>) -> (&'b ast::Expression<'a>, Vec<&'b MemberExpression<'a>>) {
    let mut members: Vec<_> = std::iter::successors(Some(last), |member| as_member(member.object())).collect();
    members.reverse();
    (members[0].object(), members)
}

struct Finder<'s> {
    scoping: &'s Scoping,
    chains: Vec<Chain>,
    assigns: bool,
}

impl<'a> Finder<'_> {
    fn free_name(&self, expression: &ast::Expression<'a>) -> Option<String> {
        let ast::Expression::Identifier(name) = expression else { return None };
        name.is_global_reference(self.scoping).then(|| name.name.to_string())
    }

    fn key(&self, member: &MemberExpression<'a>) -> Option<Key> {
        let computed = || {
            let MemberExpression::ComputedMemberExpression(member) = member else { return None };
            let (start, members) = flatten(as_member(&member.expression)?);
            Some(Key::Computed(self.free_name(start)?, members.into_iter().map(fixed_key).collect::<Option<_>>()?))
        };
        fixed_key(member).map(Key::Fixed).or_else(computed)
    }

    /// A method can read all of its object, so with `is_called` the last key does not count.
    fn member(&mut self, last: &MemberExpression<'a>, is_called: bool) {
        let (start, members) = flatten(last);
        match self.free_name(start) {
            Some(name) => {
                let counted = &members[..members.len() - usize::from(is_called)];
                let keys = counted.iter().map_while(|member| self.key(member)).collect();
                self.chains.push(Chain { name, keys });
            }
            None => self.visit_expression(start),
        }
        for member in members {
            if let MemberExpression::ComputedMemberExpression(member) = member {
                self.visit_expression(&member.expression);
            }
        }
    }

    fn callee(&mut self, callee: &ast::Expression<'a>) {
        match as_member(callee.without_parentheses()) {
            Some(member) => self.member(member, true),
            None => self.visit_expression(callee),
        }
    }
}

impl<'a> Visit<'a> for Finder<'_> {
    fn visit_member_expression(&mut self, member: &MemberExpression<'a>) {
        self.member(member, false);
    }

    fn visit_identifier_reference(&mut self, name: &ast::IdentifierReference<'a>) {
        if name.is_global_reference(self.scoping) {
            self.chains.push(Chain { name: name.name.to_string(), keys: Vec::new() });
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

    fn visit_simple_assignment_target(&mut self, target: &ast::SimpleAssignmentTarget<'a>) {
        self.assigns = true;
        walk::walk_simple_assignment_target(self, target);
    }

    fn visit_unary_expression(&mut self, unary: &ast::UnaryExpression<'a>) {
        self.assigns |= unary.operator == UnaryOperator::Delete;
        walk::walk_unary_expression(self, unary);
    }
}
