//! Hashes the linker's source, since what it has linked is cached.

use std::{fs, io};

fn main() -> io::Result<()> {
    let entries = fs::read_dir("src")?.chain(fs::read_dir("src/fuel")?);
    let mut files = entries.map(|entry| Ok(entry?.path())).collect::<io::Result<Vec<_>>>()?;
    files.retain(|file| file.is_file());
    files.sort();
    let mut hasher = blake3::Hasher::new();
    for file in files {
        hasher.update(&fs::read(file)?);
    }
    println!("cargo::rerun-if-changed=src");
    println!("cargo::rustc-env=SOURCE_HASH={}", hasher.finalize());
    Ok(())
}
