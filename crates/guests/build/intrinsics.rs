//! Binds the JavaScript runtime to the engine's own globals, since a session's code may declare a `class Promise`.

use std::collections::BTreeSet;

use crate::Files;

const MODULE: &str = "core/intrinsics.js";
const NAMES: &str = "Array ArrayBuffer BigInt Boolean DataView Date Error Function Iterator JSON Map Math Number Object \
    Promise Proxy RangeError Reflect RegExp Set String Symbol SyntaxError TypeError Uint8Array WeakMap WeakSet \
    isFinite isNaN parseFloat parseInt queueMicrotask";

/// Has each module of `runtime` import those that it names.
pub(crate) fn bind(runtime: &mut Files) {
    let all: Vec<_> = NAMES.split(' ').collect();
    for (_, source) in runtime.iter_mut().filter(|(path, _)| *path != "boot.js") {
        let words: BTreeSet<_> = source.split(|byte| !byte.is_ascii_alphanumeric()).collect();
        let named: Vec<_> = all.iter().copied().filter(|name| words.contains(name.as_bytes())).collect();
        source.extend(format!("import {{ {} }} from \"stepbox:{MODULE}\";\n", named.join(", ")).bytes());
    }
    runtime.insert(MODULE.to_owned(), format!("export const {{ {} }} = globalThis;\n", all.join(", ")).into());
}
