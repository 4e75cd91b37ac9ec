//! Makes a snippet, or the turn of a session, into a module and the code that the runtime calls.
//!
//! A snippet becomes the body of an async function, and a turn a script, whose declarations are global. Imports
//! cannot stand in either, so they move to the module. `guests/js/core/snippet.js` is the other side.

use std::fmt::Write;

use oxc_allocator::Allocator;
use oxc_ast::ast::{ExportDefaultDeclarationKind, Program, Statement};
use oxc_span::{GetSpan, Span};
use serde::Serialize;
use serde_json::json;
use stepbox_policy::{ErrorKind, StepError};

use super::outline::{Last, Main, Outline, Return};
use super::rewrite::Rewrite;
use super::scan::{How, Scan};
use super::trial::trial;
use super::{parse_leniently, source_type};
use crate::snippet::CallMain;
use crate::source_map::Insertion;
use crate::stack::with_stack;
use crate::{Bundle, Language};

const MODULE_START: &str = "export const __snippet__ = async function (__main) {";
const SCRIPT_START: &str =
    "(function (require, module, exports, __filename, __dirname) { return async function (__main) {";
const RETURN: u32 = "return".len() as u32;

/// What the runtime is told.
#[derive(Serialize)]
pub(super) struct Snippet {
    pub(super) call_main: CallMain,
    /// `None` if the code is in the module.
    pub(super) script: Option<String>,
    /// A turn's script ends in its result.
    #[serde(skip)]
    pub(super) has_result: bool,
    /// The module has something to load.
    #[serde(skip)]
    pub(super) has_module: bool,
    unread_parameters: Vec<String>,
    #[serde(skip)]
    pub(super) module: String,
    #[serde(skip)]
    pub(super) insertions: Vec<Insertion>,
}

/// The imports that have been taken out of the code.
#[derive(Default)]
struct Imports {
    text: String,
    names: Vec<String>,
}

/// Removes the imports and the word `export`.
fn unlink(program: &Program<'_>, code: &str, rewrite: &mut Rewrite) -> Imports {
    let mut imports = Imports::default();
    if let Some(hashbang) = &program.hashbang {
        rewrite.blank(hashbang.span);
    }
    for statement in program.body.iter().filter(|statement| statement.is_module_declaration()) {
        let span = statement.span();
        let kept_from = match statement {
            Statement::ImportDeclaration(import) => {
                let _ = writeln!(imports.text, "{};", span.source_text(code));
                imports.names.extend(import.specifiers.iter().flatten().map(|it| it.local().name.to_string()));
                span.end
            }
            Statement::ExportDeclaration(export) => export.declaration.span().start,
            Statement::ExportDefaultDeclaration(export) => match &export.declaration {
                ExportDefaultDeclarationKind::FunctionDeclaration(it) if it.id.is_some() => it.span.start,
                ExportDefaultDeclarationKind::ClassDeclaration(it) if it.id.is_some() => it.span.start,
                _ => {
                    let keywords = span.source_text(code).find("default").map_or(0, |at| at + "default".len());
                    rewrite.surround(span, ";[", "");
                    rewrite.insert(span.end - u32::from(span.source_text(code).ends_with(';')), "];");
                    span.start + keywords as u32
                }
            },
            _ => span.end,
        };
        rewrite.blank(Span::new(span.start, kept_from));
        // The statement before may have no semicolon.
        rewrite.insert(span.start, if kept_from == span.end { ";" } else { "" });
    }
    imports
}

/// A function that is never called, and tells the linker what a script may ask for.
fn mentions(program: &Program<'_>) -> String {
    let requests = Scan::of(program).requests.into_iter().filter(|request| request.how != How::Static);
    let mention =
        |how, specifier| format!("{}({});", if how == How::Require { "require" } else { "import" }, json!(specifier));
    let all: String = requests.map(|request| mention(request.how, request.specifier)).collect();
    if all.is_empty() { all } else { format!("() => {{ {all} }};\n") }
}

fn with_outline<T: Send>(
    bundle: &Bundle,
    code: &str,
    read: impl FnOnce(&Program<'_>, Outline<'_>) -> Result<T, StepError> + Send,
) -> Result<T, StepError> {
    let source_type = source_type(bundle, &bundle.entry).with_javascript(true);
    with_stack(&bundle.entry, code, &trial(source_type), || {
        let allocator = Allocator::default();
        let program = parse_leniently(&allocator, &bundle.entry, code, source_type)?;
        read(&program, Outline::of(&program, code))
    })
}

impl Snippet {
    /// `code` is the entry as JavaScript. `None` if it is a module whose function is simply to be called.
    pub(super) fn of_run(bundle: &Bundle, code: &str, has_function: bool) -> Result<Option<Self>, StepError> {
        with_outline(bundle, code, |program, outline| {
            let call_main = if has_function { outline.call_main() } else { CallMain::Never };
            if call_main == CallMain::Always {
                return Ok(None);
            }
            let mut rewrite = Rewrite::of(code);
            rewrite.insert(0, if outline.is_module { MODULE_START } else { SCRIPT_START });
            if let (Some(main), CallMain::UnlessCalled) = (&outline.main, call_main) {
                let directives = program.directives.last().filter(|_| !program.body.is_empty());
                rewrite.insert(
                    directives.map_or(0, |last| last.span.end),
                    format!(";__main.find = () => {};", outline.name),
                );
                match main {
                    Main::Function(body) => rewrite.insert(*body, ";__main.wasCalled = true;"),
                    Main::Value(span) => rewrite.surround(*span, "__main.watched(", ")"),
                    Main::Data => {}
                }
            }
            let imports = unlink(program, code, &mut rewrite);
            if let Some(Last { span, is_function }) = outline.last {
                rewrite.surround(span, ";return (", if is_function { ")(globalThis.args)" } else { ")" });
            }
            let (body, insertions) = rewrite.finish();
            let (module, script) = match outline.is_module {
                true => (format!("{body}\n}};\n{}export const __meta__ = import.meta;", imports.text), None),
                false => (mentions(program), Some(format!("{body}\n}} }})"))),
            };
            let unread_parameters = outline.unread_parameters();
            Ok(Some(Self {
                call_main,
                script,
                has_result: true,
                has_module: true,
                unread_parameters,
                module,
                insertions,
            }))
        })
    }

    /// The same for a turn of a session.
    pub(super) fn of_turn(bundle: &Bundle, code: &str) -> Result<Self, StepError> {
        with_outline(bundle, code, |program, outline| {
            if outline.uses_import_meta {
                return Err(StepError::new(ErrorKind::Unsupported, "`import.meta` is not available in a session"));
            }
            let mut rewrite = Rewrite::of(code);
            let imports = unlink(program, code, &mut rewrite);
            for returns in outline.returns.chunk_by(|left, right| left.within == right.within) {
                leave_at(returns, code, &mut rewrite);
            }
            if let Some(Last { span, is_function: true }) = outline.last {
                rewrite.surround(span, ";(", ")(globalThis.args)");
            }
            let getters: String =
                imports.names.iter().map(|name| format!("get {name}() {{ return {name}; }},")).collect();
            let requests = imports.text + &mentions(program);
            let (script, insertions) = rewrite.finish();
            Ok(Self {
                call_main: if outline.main.is_some() { outline.call_main() } else { CallMain::Never },
                script: Some(script),
                has_result: outline.last.is_some(),
                has_module: !requests.is_empty(),
                unread_parameters: Vec::new(),
                module: format!("{requests}export const __bindings__ = {{ {getters} }};"),
                insertions,
            })
        })
    }
}

/// A script cannot return. Each of `returns` leaves their statement instead, and the call after that ends the turn.
fn leave_at(returns: &[Return], code: &str, rewrite: &mut Rewrite) {
    let within = returns[0].within;
    rewrite.insert(within.start, ";__turn: {");
    for Return { span, has_value, .. } in returns {
        let end = span.end - u32::from(span.source_text(code).ends_with(';'));
        rewrite.blank(Span::sized(span.start, RETURN));
        rewrite.blank(Span::new(end, span.end));
        rewrite.insert(span.start, if *has_value { "{__return([(" } else { "{__return([(undefined" });
        rewrite.insert(end, ")]);break __turn}");
    }
    rewrite.insert(within.end, "}__return();");
}

/// TypeScript drops an import that its file does not use, but a later turn may.
pub(crate) fn keeping_imports(language: Language, path: &str, source: &str) -> String {
    if language != Language::TypeScript {
        return source.to_owned();
    }
    let source_type = source_type(&Bundle::at(language, path.to_owned(), Vec::new()), path);
    let unused = with_stack(path, source, &trial(source_type), || {
        let allocator = Allocator::default();
        let program = parse_leniently(&allocator, path, source, source_type)?;
        let semantic = oxc_semantic::SemanticBuilder::new().with_enum_eval(true).build(&program).semantic;
        let scoping = semantic.scoping();
        let is_import = |id: &_| scoping.symbol_flags(*id) == oxc_semantic::SymbolFlags::Import;
        let unused = scoping.symbol_ids().filter(is_import).filter(|id| scoping.symbol_is_unused(*id));
        Ok(unused.map(|id| scoping.symbol_name(id)).collect::<Vec<_>>().join(", "))
    });
    unused.map_or_else(|_| source.to_owned(), |names| format!("{source}\n;export {{ {names} }};"))
}
