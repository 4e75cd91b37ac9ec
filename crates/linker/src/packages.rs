//! Finds what the native modules of packages import, and leaves out those that cannot be linked.

use std::collections::{BTreeMap, BTreeSet};

use anyhow::{Result, bail, ensure};

use crate::library::{Library, STACK_POINTER};
use crate::review::is_reviewed;
use crate::symbols::{Definition, INITIALIZERS, Interpreter, Scope};

/// The most functions that may have an address in the linked module.
pub const MAX_TABLE_SLOTS: usize = 100_000;
/// The most native modules of one interpreter.
pub(crate) const MAX_MODULES: usize = 1000;
/// The most static data of all libraries together.
const MAX_DATA_BYTES: u64 = 128 << 20;
/// How many missing imports a refusal names.
const MOST_NAMED: usize = 8;

/// How the exports start that stand in for a function of Emscripten's C library.
const ADAPTER_PREFIX: &str = "emscripten.";
const LINKER_GLOBALS: [&str; 3] = [STACK_POINTER, "__memory_base", "__table_base"];

/// A native module that is not linked.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Refusal {
    /// As it was given.
    pub path: String,
    /// A sentence about "it".
    pub reason: String,
}

/// The package that a module belongs to. `NAME.libs/` holds the libraries that a wheel of `NAME` brings.
pub(crate) fn package_of(path: &str) -> &str {
    path.split(['/', '.']).next().unwrap_or(path)
}

fn file_name(path: &str) -> &str {
    path.rsplit('/').next().unwrap_or(path)
}

/// The modules that `library` says it needs, and those that they need. Of two with one name, its own package's counts.
fn needed_by(libraries: &[Library<'_>], by_name: &BTreeMap<&str, Vec<usize>>, library: usize) -> Vec<usize> {
    let (mut found, mut seen) = (vec![library], BTreeSet::from([library]));
    let mut next = 0;
    while let Some(asker) = found.get(next).map(|index| &libraries[*index]) {
        for named in asker.needed.iter().filter_map(|name| by_name.get(file_name(name))) {
            let own = named.iter().find(|index| package_of(libraries[**index].name) == package_of(asker.name));
            found.extend(own.or(named.first()).filter(|index| seen.insert(**index)));
        }
        next += 1;
    }
    found.split_off(1)
}

pub(crate) fn is_entry_point(name: &str) -> bool {
    ["PyInit_", "PyInitU_"].iter().any(|prefix| name.starts_with(prefix))
}

/// The names that packages see.
pub(crate) struct Packages<'a> {
    libraries: &'a [Library<'a>],
    interpreter: &'a Interpreter<'a>,
    by_package: BTreeMap<&'a str, Scope<'a>>,
    modules: BTreeMap<usize, Module<'a>>,
}

struct Module<'a> {
    exports: Scope<'a>,
    needed: Vec<usize>,
}

impl<'a> Packages<'a> {
    /// The native modules are `libraries` from `first` on.
    pub(crate) fn new(libraries: &'a [Library<'a>], first: usize, interpreter: &'a Interpreter<'a>) -> Self {
        let natives = || libraries.iter().enumerate().skip(first);
        let mut by_name = BTreeMap::<_, Vec<_>>::new();
        for (library, parts) in natives() {
            by_name.entry(file_name(parts.name)).or_default().push(library);
        }
        let mut packages = Self { libraries, interpreter, by_package: BTreeMap::new(), modules: BTreeMap::new() };
        for (library, parts) in natives() {
            packages.by_package.entry(package_of(parts.name)).or_default().add(library, parts);
            let mut exports = Scope::default();
            exports.add(library, parts);
            packages.modules.insert(library, Module { exports, needed: needed_by(libraries, &by_name, library) });
        }
        packages
    }

    /// Empty for a library of the interpreter.
    pub(crate) fn needed(&self, library: usize) -> &[usize] {
        self.modules.get(&library).map_or(&[], |module| &module.needed)
    }

    /// No other package can supply a name, so one that a step does not use has no part in it.
    fn scopes(&self, library: usize) -> impl Iterator<Item = &Scope<'a>> {
        let own = &self.by_package[package_of(self.libraries[library].name)];
        std::iter::once(own).chain(self.needed(library).iter().map(|other| &self.modules[other].exports))
    }

    pub(crate) fn function(&self, library: usize, name: &str) -> Option<Definition> {
        let own = self.libraries[library].function_exports.get(name).map(|at| Definition { library, at: *at });
        own.or_else(|| self.interpreter.function(&format!("{ADAPTER_PREFIX}{name}")))
            .or_else(|| self.interpreter.function(name).filter(|_| is_reviewed(name)))
            .or_else(|| self.scopes(library).find_map(|scope| scope.functions.get(name).copied()))
    }

    /// A package's modules share their data, as they do in Pyodide. numpy's error flags depend on that.
    pub(crate) fn data(&self, library: usize, name: &str) -> Option<Definition> {
        let provided = self.interpreter.scope.data.get(name).filter(|_| is_reviewed(name));
        provided.or_else(|| self.scopes(library).find_map(|scope| scope.data.get(name))).copied()
    }

    /// The other libraries that `library` takes something from, unless it cannot be linked.
    pub(crate) fn providers(&self, library: usize) -> Result<BTreeSet<usize>> {
        let parts = &self.libraries[library];
        let (mut providers, mut missing) = (BTreeSet::new(), BTreeSet::new());
        let mut note = |found: Option<Definition>, is_ordinary: bool, name| match found.filter(|_| is_ordinary) {
            Some(definition) => drop(providers.insert(definition.library)),
            None if is_ordinary && parts.weak.contains(name) => {}
            None => drop(missing.insert(name)),
        };
        for ((module, name), index) in parts.function_imports.iter().zip(0..) {
            let found = self.function(library, name);
            if let Some(Definition { library, at }) = found {
                let (wanted, provided) = (parts.type_of(index), self.libraries[library].type_of(at));
                ensure!(wanted == provided, "it imports `{name}` as {wanted}, which here is {provided}");
            }
            note(found, *module == "env", *name);
        }
        for (module, name) in &parts.global_imports {
            match *module {
                "env" if LINKER_GLOBALS.contains(name) => {}
                "GOT.func" => note(self.function(library, name), true, *name),
                _ => note(self.data(library, name), *module == "GOT.mem", *name),
            }
        }
        if !missing.is_empty() {
            let named: Vec<_> = missing.iter().take(MOST_NAMED).map(|name| format!("`{name:.200}`")).collect();
            let more = if missing.len() > MOST_NAMED { " and more" } else { "" };
            bail!("it needs {}{more}, which stepbox does not give to packages", named.join(", "));
        }
        for index in INITIALIZERS.iter().filter_map(|name| parts.function_exports.get(name)) {
            let ty = parts.type_of(*index);
            ensure!(ty.params().is_empty() && ty.results().is_empty(), "its constructor takes or returns something");
        }
        Ok(providers)
    }
}

/// Removes from `libraries[first..]` each module that cannot be linked, and so each that needs such a one.
pub(crate) fn keep_linkable(libraries: &mut Vec<Library<'_>>, first: usize, refusals: &mut Vec<Refusal>) {
    loop {
        let interpreter = Interpreter::of(&libraries[..first]);
        let packages = Packages::new(libraries, first, &interpreter);
        let mut budget = Budget::default();
        let mut refused = Vec::new();
        for (library, parts) in libraries.iter().enumerate() {
            let providers = if library < first { Ok(()) } else { packages.providers(library).map(drop) };
            refused.extend(providers.and_then(|()| budget.take(parts)).err().map(|error| (library, error)));
        }
        refused.retain(|(library, _)| *library >= first);
        if refused.is_empty() {
            return;
        }
        for (library, error) in refused.into_iter().rev() {
            refusals.push(Refusal { path: libraries.remove(library).name.to_owned(), reason: format!("{error:#}") });
        }
    }
}

/// The most table slots that `library` adds. One is for its package's initializer.
pub(crate) fn most_slots(library: &Library<'_>) -> usize {
    let addressed = library.global_imports.iter().filter(|(module, _)| *module == "GOT.func").count();
    library.table.len() + addressed + library.function_exports.keys().filter(|name| is_entry_point(name)).count() + 1
}

/// What the libraries so far have used.
#[derive(Default)]
struct Budget {
    data_bytes: u64,
    table_slots: usize,
}

impl Budget {
    fn take(&mut self, library: &Library<'_>) -> Result<()> {
        let data_bytes = self.data_bytes + u64::from(library.data_bytes) + u64::from(library.alignment);
        let table_slots = self.table_slots + most_slots(library);
        ensure!(data_bytes <= MAX_DATA_BYTES, "with it, native modules have more than 128MiB of static data");
        ensure!(table_slots < MAX_TABLE_SLOTS, "with it, more than {MAX_TABLE_SLOTS} functions have an address");
        *self = Self { data_bytes, table_slots };
        Ok(())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// The path of the module that gives `solve` to the one at `path`.
    fn provider(path: &str, needed: &str) -> Option<String> {
        let solver = wat::parse_str(r#"(module (func (export "solve")))"#).unwrap();
        let asker = wat::parse_str(format!("(module (@dylink.0 (needed {needed})))")).unwrap();
        let facade = wat::parse_str(r#"(module (@dylink.0 (needed "libsolver.so")))"#).unwrap();
        let modules = [
            ("a.libs/libsolver.so", &solver),
            ("b.libs/libsolver.so", &solver),
            ("b.libs/libfacade.so", &facade),
            (path, &asker),
        ];
        let libraries = modules.map(|(path, bytes)| Library::parse(path, bytes).unwrap());
        let interpreter = Interpreter::default();
        let found = Packages::new(&libraries, 0, &interpreter).function(3, "solve");
        found.map(|definition| libraries[definition.library].name.to_owned())
    }

    #[test]
    fn a_name_comes_from_the_modules_own_package_or_from_what_it_needs() {
        assert_eq!(provider("b/core.so", r#""libsolver.so""#).unwrap(), "b.libs/libsolver.so");
        assert_eq!(provider("c/core.so", r#""libfacade.so""#).unwrap(), "b.libs/libsolver.so");
        assert_eq!(provider("c/core.so", r#""libsolver.so""#).unwrap(), "a.libs/libsolver.so");
        assert_eq!(provider("c/core.so", r#""libc.so""#), None);
    }
}
