//! Embeds every file of `recipes/`, so that a new recipe needs no change to the Rust code.

use std::path::Path;
use std::{env, fs};

fn main() -> Result<(), Box<dyn std::error::Error>> {
    println!("cargo::rerun-if-changed=recipes");
    let mut entries = Vec::new();
    for entry in fs::read_dir(Path::new(&env::var("CARGO_MANIFEST_DIR")?).join("recipes")).into_iter().flatten() {
        let entry = entry?;
        if entry.path().is_file() {
            // Not its absolute path, since checkouts in other places may share this output.
            let name = entry.file_name();
            let path = format!(r#"concat!(env!("CARGO_MANIFEST_DIR"), "/recipes/", {name:?})"#);
            entries.push(format!("({name:?}, include_bytes!({path}))"));
        }
    }
    entries.sort();
    Ok(fs::write(Path::new(&env::var("OUT_DIR")?).join("recipes.rs"), format!("&[{}]", entries.join(",\n")))?)
}
