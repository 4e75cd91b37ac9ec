//! Code with no `main`, whose last expression is its result.

use std::ops::Range;

use crate::{Bundle, Language, javascript, python};

/// The runtimes know this name. For it they make the arguments global, and Python allows `await` at the top.
const FUNCTION: &str = "__snippet__";

impl Bundle {
    /// The same step if it has a `main` that it does not end by calling, and otherwise one that
    /// returns its last expression. Every line keeps its number.
    #[must_use]
    pub fn into_snippet(mut self) -> Self {
        let Some(source) = self.text(&self.entry).ok().filter(|_| self.language != Language::Component) else {
            return self;
        };
        let is_python = self.language == Language::Python;
        let found = if is_python {
            python::last_expression(&self.entry, &source)
        } else {
            javascript::last_expression(&self, &source)
        };
        let Ok(last) = found else { return self };
        let calls_main = |last: &Range<usize>| {
            let text = &source[last.clone()];
            text.match_indices("main(").any(|(at, _)| {
                !text[..at].ends_with(|sign: char| sign.is_alphanumeric() || matches!(sign, '_' | '.' | '$'))
            })
        };
        // A star import may bring a `main`, but code that never names one and ends in an expression is a snippet.
        let only_may_have_main = is_python && last.is_some() && !source.contains(self.function_name());
        if self.signature().is_ok() && !only_may_have_main && !last.as_ref().is_some_and(calls_main) {
            return self;
        }
        let (before, expression, after) = match last {
            Some(last) => (&source[..last.start], &source[last.clone()], &source[last.end..]),
            None => (
                &*format!("{source}\n{}", if is_python { "" } else { ";" }),
                if is_python { "None" } else { "null" },
                "",
            ),
        };
        let rewritten = match is_python {
            true => format!("{before}_ = {expression}{after}\ndef {FUNCTION}(**_args): return _\n"),
            // QuickJS records the line of an assignment for its stack traces, and not that of a declaration.
            false => format!(
                "{before}$result = ({expression}){after}\n;var $result; export const {FUNCTION} = () => $result;\n"
            ),
        };
        self.written = self.files.insert(self.entry.clone(), crate::content::Content(rewritten.into_bytes()));
        self.entrypoint = Some(FUNCTION.to_owned());
        self
    }
}
