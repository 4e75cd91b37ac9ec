//! Compiles the simplest turns of a session, such as `total = f(a.b) + 1`, to the bytecode of CPython 3.14.
//!
//! CPython's own compiler takes several times as long as all the rest of such a turn. Whatever has a branch, a scope,
//! or a chance of a warning is left to it.

use ruff_python_ast::{Expr, ExprCall, Number, Operator, Stmt, UnaryOp};
use ruff_text_size::{Ranged, TextRange};

use super::marshal;

/// It also bounds the depth of our recursion, and of CPython's stack.
const MAX_SOURCE_BYTES: usize = 400;

/// A number from `opcode.opmap`, and how many cache entries follow the instruction.
#[derive(Clone, Copy)]
struct Opcode(u8, usize);

const BINARY_OP: Opcode = Opcode(44, 5);
const BUILD_LIST: Opcode = Opcode(46, 0);
const BUILD_TUPLE: Opcode = Opcode(51, 0);
const CALL: Opcode = Opcode(52, 3);
const LOAD_ATTR: Opcode = Opcode(80, 9);
const LOAD_CONST: Opcode = Opcode(82, 0);
const LOAD_NAME: Opcode = Opcode(93, 0);
const POP_TOP: Opcode = Opcode(31, 0);
const PUSH_NULL: Opcode = Opcode(33, 0);
const RESUME: Opcode = Opcode(128, 0);
const RETURN_VALUE: Opcode = Opcode(35, 0);
const STORE_NAME: Opcode = Opcode(116, 0);
const UNARY_NEGATIVE: Opcode = Opcode(41, 0);

/// In the order of `BINARY_OP`'s argument. Their forms in place follow, and then the subscript.
const OPERATORS: [Operator; 13] = [
    Operator::Add,
    Operator::BitAnd,
    Operator::FloorDiv,
    Operator::LShift,
    Operator::MatMult,
    Operator::Mult,
    Operator::Mod,
    Operator::BitOr,
    Operator::Pow,
    Operator::RShift,
    Operator::Sub,
    Operator::Div,
    Operator::BitXor,
];
const SUBSCRIPT: usize = 2 * OPERATORS.len();

/// Its methods give `None` for what they leave to CPython.
#[derive(Default)]
struct Compiler<'a> {
    source: &'a str,
    line: usize,
    code: Vec<u8>,
    /// These two are marshalled.
    constants: Vec<Vec<u8>>,
    names: Vec<Vec<u8>>,
    /// As `InternalDocs/code_objects.md` in CPython describes.
    locations: Vec<u8>,
    stack_size: usize,
}

/// A marshalled tuple of `source`, the start of it that is left to CPython, and a code object for the rest, which
/// returns the last expression.
pub(super) fn compile(path: &str, source: &str, module: &[Stmt]) -> Option<Vec<u8>> {
    // Escapes can warn, and names such as `__debug__` are special.
    let is_plain = |byte: u8| byte == b'\n' || (b' '..=b'~').contains(&byte) && byte != b'\\';
    if source.len() > MAX_SOURCE_BYTES || !source.bytes().all(is_plain) || source.contains("__") {
        return None;
    }
    let (last, earlier) = module.split_last()?;
    let (start, code) = code_of(path, source, earlier, last).map(|code| ("", code)).or_else(|| {
        // The runtime has rules of its own for these.
        let is_ordinary = !["async", "await", "return", "main"].iter().any(|word| source.contains(word));
        let start = &source[..last.start().to_usize()];
        Some(start).zip(code_of(path, source, &[], last)).filter(|_| is_ordinary && last.is_expr_stmt())
    })?;
    Some(marshal::tuple(&[marshal::ascii(source), marshal::ascii(start), code]))
}

fn code_of(path: &str, source: &str, earlier: &[Stmt], last: &Stmt) -> Option<Vec<u8>> {
    let mut compiler = Compiler { source, line: 1, ..Compiler::default() };
    compiler.emit(RESUME, 0, TextRange::default())?;
    earlier.iter().try_for_each(|statement| compiler.statement(statement))?;
    match last {
        Stmt::Expr(last) => compiler.expression(&last.value)?,
        _ => compiler.statement(last).and_then(|()| compiler.constant(marshal::NONE.into(), last.range()))?,
    }
    compiler.emit(RETURN_VALUE, 0, last.range())?;
    let Compiler { code, constants, names, locations, stack_size, .. } = &compiler;
    Some(marshal::Module { path, code, constants, names, locations, stack_size: *stack_size }.marshalled())
}

fn push_varint(bytes: &mut Vec<u8>, mut number: usize) {
    const MORE: u8 = 64;
    while number >= usize::from(MORE) {
        bytes.push(MORE | (number as u8 % MORE));
        number /= usize::from(MORE);
    }
    bytes.push(number as u8);
}

/// CPython warns of calling or indexing a literal.
fn is_looked_up(expression: &Expr) -> bool {
    matches!(expression, Expr::Name(_) | Expr::Attribute(_) | Expr::Call(_) | Expr::Subscript(_))
}

impl Compiler<'_> {
    fn emit(&mut self, Opcode(number, caches): Opcode, argument: usize, range: TextRange) -> Option<()> {
        const LONG_FORM: u8 = 0x80 | 14 << 3;
        const MOST_UNITS: usize = 8;
        let before = &self.source[..range.start().to_usize()];
        let (line, column) = (before.split('\n').count(), before.rsplit('\n').next()?.len());
        if self.source[range].contains('\n') {
            return None;
        }
        let bytes = [number, u8::try_from(argument).ok()?].into_iter().chain(std::iter::repeat_n(0, 2 * caches));
        self.code.extend(bytes);
        for start in (0..=caches).step_by(MOST_UNITS) {
            self.locations.push(LONG_FORM | (caches - start).min(MOST_UNITS - 1) as u8);
            // The step in lines has its sign in the lowest bit, and columns count from 1.
            let step = line.checked_sub(std::mem::replace(&mut self.line, line))? << 1;
            for field in [step, 0, column + 1, column + range.len().to_usize() + 1] {
                push_varint(&mut self.locations, field);
            }
        }
        // No instruction pushes more than one value.
        self.stack_size += 1;
        Some(())
    }

    fn constant(&mut self, value: Vec<u8>, range: TextRange) -> Option<()> {
        let index = index_of(&mut self.constants, value);
        self.emit(LOAD_CONST, index, range)
    }

    fn name(&mut self, opcode: Opcode, name: &Expr) -> Option<()> {
        let index = index_of(&mut self.names, marshal::ascii(&name.as_name_expr()?.id));
        self.emit(opcode, index, name.range())
    }

    fn statement(&mut self, statement: &Stmt) -> Option<()> {
        match statement {
            Stmt::Assign(assignment) => {
                let [target] = &assignment.targets[..] else { return None };
                self.expression(&assignment.value)?;
                self.name(STORE_NAME, target)
            }
            Stmt::AugAssign(assignment) => {
                self.name(LOAD_NAME, &assignment.target)?;
                self.expression(&assignment.value)?;
                self.emit(BINARY_OP, OPERATORS.len() + operator_number(assignment.op)?, assignment.range)?;
                self.name(STORE_NAME, &assignment.target)
            }
            // A string may be the docstring.
            Stmt::Expr(unused) if !unused.value.is_string_literal_expr() => {
                self.expression(&unused.value)?;
                self.emit(POP_TOP, 0, unused.range)
            }
            _ => None,
        }
    }

    fn all<'e>(&mut self, expressions: impl IntoIterator<Item = &'e Expr>) -> Option<()> {
        expressions.into_iter().try_for_each(|expression| self.expression(expression))
    }

    fn expression(&mut self, expression: &Expr) -> Option<()> {
        let (opcode, argument) = match expression {
            Expr::Name(_) => return self.name(LOAD_NAME, expression),
            Expr::Attribute(attribute) => {
                self.expression(&attribute.value)?;
                (LOAD_ATTR, index_of(&mut self.names, marshal::ascii(&attribute.attr)) << 1)
            }
            Expr::Call(ExprCall { func, arguments, .. }) if is_looked_up(func) && arguments.keywords.is_empty() => {
                self.expression(func)?;
                self.emit(PUSH_NULL, 0, func.range())?;
                self.all(&arguments.args)?;
                (CALL, arguments.args.len())
            }
            Expr::Subscript(subscript) if is_looked_up(&subscript.value) => {
                self.all([&*subscript.value, &subscript.slice])?;
                (BINARY_OP, SUBSCRIPT)
            }
            Expr::BinOp(operation) => {
                self.all([&*operation.left, &operation.right])?;
                (BINARY_OP, operator_number(operation.op)?)
            }
            Expr::UnaryOp(operation) if operation.op == UnaryOp::USub => {
                self.expression(&operation.operand)?;
                (UNARY_NEGATIVE, 0)
            }
            Expr::List(list) => self.all(&list.elts).map(|()| (BUILD_LIST, list.len()))?,
            Expr::Tuple(tuple) => self.all(&tuple.elts).map(|()| (BUILD_TUPLE, tuple.len()))?,
            _ => return self.constant(literal(expression)?, expression.range()),
        };
        self.emit(opcode, argument, expression.range())
    }
}

fn index_of<T: PartialEq>(all: &mut Vec<T>, item: T) -> usize {
    all.iter().position(|other| *other == item).unwrap_or_else(|| {
        all.push(item);
        all.len() - 1
    })
}

fn operator_number(operator: Operator) -> Option<usize> {
    OPERATORS.iter().position(|other| *other == operator)
}

fn literal(expression: &Expr) -> Option<Vec<u8>> {
    match expression {
        Expr::NoneLiteral(_) => Some(marshal::NONE.into()),
        Expr::BooleanLiteral(truth) => Some(marshal::boolean(truth.value)),
        Expr::StringLiteral(text) => Some(marshal::ascii(text.value.to_str())),
        Expr::NumberLiteral(number) => match &number.value {
            Number::Int(whole) => whole.as_i32().map(marshal::integer),
            Number::Float(real) => Some(marshal::float(*real)),
            Number::Complex { .. } => None,
        },
        _ => None,
    }
}
