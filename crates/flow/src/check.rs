//! What can be found wrong in a flow without running it.

use std::collections::HashSet;

use indexmap::IndexSet;

use crate::{Action, Code, Definition, Module, Problem};
use stepbox_policy::{hint, listed};

const MAX_HINTS: usize = 100;

/// The problems with a flow's ids and expressions.
pub fn check(flow: &Definition) -> Vec<Problem> {
    let all = flow.all_modules();
    let mut checker = Checker { flow, ids: all.iter().map(|module| &*module.id).collect(), all, problems: Vec::new() };
    checker.ids();
    flow.skip.iter().for_each(|code| checker.code(code, None, &IndexSet::new()));
    let mut earlier = IndexSet::new();
    checker.sequence(&flow.modules, &mut earlier);
    earlier.extend(checker.all.iter().map(|module| &*module.id));
    checker.sequence(flow.failure.as_slice(), &mut earlier);
    checker.problems
}

struct Checker<'a> {
    flow: &'a Definition,
    all: Vec<&'a Module>,
    ids: IndexSet<&'a str>,
    problems: Vec<Problem>,
}

impl<'a> Checker<'a> {
    fn report(&mut self, pointer: &str, module: Option<&Module>, is_error: bool, message: String) {
        let step_id = module.map(|module| module.id.to_string());
        let problem = Problem { pointer: pointer.to_owned(), step_id, message, is_error };
        if self.problems.last() != Some(&problem) {
            self.problems.push(problem);
        }
    }

    fn unknown_step(&self, id: &str) -> Option<String> {
        let ids = || self.ids.iter().copied();
        // Looking for the nearest name takes long in a large flow.
        let advice = || if self.problems.len() < MAX_HINTS { hint(id, ids()) } else { String::new() };
        let message = || format!("there is no such step as `{id}`; the steps are {}{}", listed(ids()), advice());
        (!self.ids.contains(id)).then(message)
    }

    fn ids(&mut self) {
        let mut seen = HashSet::new();
        for module in self.all.clone() {
            if !seen.insert(&module.id) {
                let message = format!("the id `{}` is used twice (a duplicate); give each step its own", module.id);
                self.report(&format!("{}/id", module.pointer), Some(module), true, message);
            }
        }
        if let Some(message) = self.flow.early_return.as_ref().and_then(|id| self.unknown_step(id)) {
            self.report("/value/early_return", None, true, format!("early_return: {message}"));
        }
    }

    /// `earlier` holds the ids that can have a result by now, and gains those of `modules`.
    fn sequence(&mut self, modules: &'a [Module], earlier: &mut IndexSet<&'a str>) {
        for module in modules {
            module.codes_before().into_iter().for_each(|code| self.code(code, Some(module), earlier));
            let inner: Vec<_> = module.with_inner().into_iter().skip(1).map(|inner| &*inner.id).collect();
            match &module.action {
                Action::For { body, parallel: true, .. } => self.apart(body, earlier),
                // Each iteration can read the one before, and each branch the one before it.
                Action::For { .. } | Action::While { .. } | Action::All { parallel: false, .. } => {
                    earlier.extend(inner.iter().filter(|_| module.is_loop()));
                    module.bodies().into_iter().for_each(|body| self.sequence(body, earlier));
                }
                _ => {
                    module.bodies().into_iter().for_each(|body| self.apart(body, earlier));
                    earlier.extend(inner);
                }
            }
            earlier.insert(&module.id);
            module.codes_after().into_iter().for_each(|code| self.code(code, Some(module), earlier));
        }
    }

    /// A body whose results the modules beside it cannot read.
    fn apart(&mut self, body: &'a [Module], earlier: &mut IndexSet<&'a str>) {
        let count = earlier.len();
        self.sequence(body, earlier);
        earlier.truncate(count);
    }

    fn code(&mut self, code: &Code, module: Option<&Module>, earlier: &IndexSet<&str>) {
        if let Err(error) = &code.parsed {
            self.report(&code.pointer, module, true, error.message.clone());
        }
        for read in code.reads() {
            let Some(key) = read.key.as_deref() else { continue };
            if read.name == "results" && !earlier.contains(key) {
                let late =
                    || format!("the step `{key}` has no result here: it runs later, or on another branch or thread");
                let message = format!("results.{key}: {}", self.unknown_step(key).unwrap_or_else(late));
                self.report(&code.pointer, module, !read.may_be_missing, message);
            }
            let inputs = self.flow.schema["properties"].as_object().filter(|inputs| !inputs.is_empty());
            if let Some(inputs) = inputs.filter(|_| read.name == "flow_input" && self.flow.preprocessor.is_none())
                && !(read.may_be_missing || inputs.contains_key(key) || key == "iter" || key.starts_with("iter_parent"))
            {
                let advice = hint(key, inputs.keys().map(String::as_str));
                self.report(
                    &code.pointer,
                    module,
                    false,
                    format!("flow_input.{key} is not in the flow's schema{advice}"),
                );
            }
        }
    }
}
