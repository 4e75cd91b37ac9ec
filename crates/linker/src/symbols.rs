//! Which library defines each name.

use std::collections::HashMap;

use crate::library::Library;

/// Every library may export these, and means its own. They run in this order, after the start functions.
pub(crate) const INITIALIZERS: [&str; 3] = ["__wasm_apply_data_relocs", "_initialize", "__wasm_call_ctors"];

/// The first library is our own C, which may call and replace even the static functions of the others.
pub(crate) const GLUE: usize = 0;
/// With this before its name, the glue calls a function that it has replaced.
pub(crate) const ORIGINAL_PREFIX: &str = "original_";

/// A function's index, or the offset of data, in one of the libraries.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub(crate) struct Definition {
    pub(crate) library: usize,
    pub(crate) at: u32,
}

/// The exports of some libraries. The first to define a name wins.
#[derive(Default)]
pub(crate) struct Scope<'a> {
    pub(crate) functions: HashMap<&'a str, Definition>,
    pub(crate) data: HashMap<&'a str, Definition>,
}

impl<'a> Scope<'a> {
    pub(crate) fn add(&mut self, library: usize, parts: &Library<'a>) {
        for (name, at) in parts.function_exports.iter().filter(|(name, _)| !INITIALIZERS.contains(name)) {
            self.functions.entry(name).or_insert(Definition { library, at: *at });
        }
        for (name, at) in &parts.data_exports {
            self.data.entry(name).or_insert(Definition { library, at: *at });
        }
    }
}

/// The interpreter's libraries, in which a function of an earlier one replaces that of a later one everywhere.
#[derive(Default)]
pub(crate) struct Interpreter<'a> {
    pub(crate) scope: Scope<'a>,
    replaced: HashMap<Definition, Definition>,
    /// The functions of all but the glue, as they were built. `None` if several static ones have the name.
    originals: HashMap<&'a str, Option<Definition>>,
}

impl<'a> Interpreter<'a> {
    pub(crate) fn of(libraries: &[Library<'a>]) -> Self {
        let mut interpreter = Self::default();
        for (library, parts) in libraries.iter().enumerate() {
            for (name, at) in &parts.function_exports {
                if let Some(earlier) = interpreter.function(name) {
                    interpreter.replaced.insert(Definition { library, at: *at }, earlier);
                }
            }
            interpreter.scope.add(library, parts);
        }
        interpreter.find_originals(libraries);
        for (name, at) in libraries.get(GLUE).into_iter().flat_map(|glue| &glue.function_exports) {
            if let Some(original) = interpreter.original(name).filter(|_| !INITIALIZERS.contains(name)) {
                interpreter.replaced.insert(original, Definition { library: GLUE, at: *at });
            }
        }
        interpreter
    }

    fn find_originals(&mut self, libraries: &[Library<'a>]) {
        let others = libraries.iter().enumerate().skip(GLUE + 1);
        for (library, parts) in others.clone() {
            for (name, at) in parts.function_names() {
                let function = Definition { library, at };
                self.originals.entry(name).and_modify(|known| *known = None).or_insert(Some(function));
            }
        }
        for (library, parts) in others.rev() {
            let exports = parts.function_exports.iter();
            self.originals.extend(exports.map(|(name, at)| (*name, Some(Definition { library, at: *at }))));
        }
    }

    fn original(&self, name: &str) -> Option<Definition> {
        *self.originals.get(name)?
    }

    pub(crate) fn function_for_glue(&self, name: &str) -> Option<Definition> {
        match name.strip_prefix(ORIGINAL_PREFIX) {
            Some(replaced) => self.original(replaced),
            None => self.function(name).or_else(|| self.original(name)),
        }
    }

    /// A function may have several names, of which an earlier library replaces only one.
    pub(crate) fn function(&self, name: &str) -> Option<Definition> {
        self.scope.functions.get(name).map(|function| self.replacement(*function))
    }

    pub(crate) fn replacement(&self, function: Definition) -> Definition {
        self.replaced.get(&function).copied().unwrap_or(function)
    }
}
