//! The interpreters that stepbox runs, as Wasm, and the runtimes that live inside them.
//!
//! The build script links each prebuilt interpreter with the glue in `glue/` into one core module.
//! This crate holds only bytes and names; `stepbox-sandbox` compiles and runs them.
//! It is internal to stepbox and makes no promise of stability.

mod layout;
mod op;
mod pack;

pub use layout::{PAGE_BYTES, REPLY_ADDRESS_CELL, STACK_BYTES};
pub use op::Op;
pub use pack::Pack;

macro_rules! built {
    ($file:literal) => {
        include_bytes!(concat!(env!("OUT_DIR"), "/", $file))
    };
}

/// The component that joins an interpreter's code to a memory image, in the text format.
pub const COMPONENT: &str = include_str!("../wit/interpreter.wat");

/// One language's interpreter.
pub struct Interpreter {
    /// The core module with all of the interpreter's code. It imports its memory.
    pub code: &'static [u8],
    /// The memory above the stack before the interpreter first runs.
    pub data: &'static [u8],
    /// A hash of `code`, `data` and `library`.
    pub fingerprint: &'static [u8; 32],
    /// The language's standard library, as a [`Pack`] of sources.
    pub library: &'static [u8],
    runtime: &'static [u8],
    runtime_folder: &'static str,
}

/// QuickJS-ng.
pub static JAVASCRIPT: Interpreter = Interpreter {
    code: built!("js.wasm"),
    data: built!("js.data"),
    fingerprint: built!("js.hash"),
    library: built!("js.library"),
    runtime: built!("js.runtime"),
    runtime_folder: "js",
};

/// CPython.
pub static PYTHON: Interpreter = Interpreter {
    code: built!("python.wasm"),
    data: built!("python.data"),
    fingerprint: built!("python.hash"),
    library: built!("python.library"),
    runtime: built!("python.runtime"),
    runtime_folder: "python",
};

impl Interpreter {
    /// Our code that runs inside the interpreter, as the bytes of a [`Pack`].
    pub fn runtime(&self) -> &'static [u8] {
        // LIVE-BEGIN
        if let Ok(root) = std::env::var("STEPBOX_LIVE_GUESTS") {
            fn walk(dir: &std::path::Path, prefix: &str, files: &mut std::collections::BTreeMap<String, Vec<u8>>) {
                for entry in std::fs::read_dir(dir).unwrap().flatten() {
                    let name = format!("{prefix}{}", entry.file_name().to_string_lossy());
                    if entry.path().is_dir() {
                        walk(&entry.path(), &format!("{name}/"), files);
                    } else if name.ends_with(".js") || name.ends_with(".py") {
                        files.insert(name, std::fs::read(entry.path()).unwrap());
                    }
                }
            }
            let mut files = Default::default();
            walk(&std::path::Path::new(&root).join(self.runtime_folder), "", &mut files);
            return Pack::write(&files).leak();
        }
        // LIVE-END
        self.runtime
    }
}
