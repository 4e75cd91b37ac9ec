//! The cache of compiled code is private, and survives races and damage.

use std::fs::{self, Permissions};
use std::os::unix::fs::{FileExt, PermissionsExt};
use std::path::{Path, PathBuf};

use crate::support::{Output, folder, stepbox};

const STEP: (&str, &str) = ("step.js", "export const main = () => 42;");
const NOTICE: &str = "compiling the JavaScript interpreter";

fn run(folder: &Path) -> Output {
    let output = Output::of(
        Output::command(folder).env("STEPBOX_CACHE_DIR", folder.join("cache")).args(["run", "step.js"]),
        b"",
    );
    assert_eq!(output.json(0), 42);
    output
}

fn entry(folder: &Path, label: &str) -> PathBuf {
    let mut paths = fs::read_dir(folder.join("cache/compiled")).unwrap().map(|entry| entry.unwrap().path());
    paths
        .find(|path| path.extension().is_none() && path.file_name().unwrap().to_str().unwrap().starts_with(label))
        .unwrap()
}

#[test]
fn racing_processes_compile_once_and_damaged_entries_are_replaced() {
    let root = folder(&[STEP]);
    let root = root.path();
    let outputs =
        std::thread::scope(|scope| [(); 3].map(|()| scope.spawn(|| run(root))).map(|racer| racer.join().unwrap()));
    assert_eq!(outputs.iter().filter(|output| output.stderr.contains(NOTICE)).count(), 1);
    assert_eq!(run(root).stderr, "");
    assert_eq!(fs::metadata(root.join("cache/compiled")).unwrap().permissions().mode() & 0o777, 0o700);

    let open = |label| fs::OpenOptions::new().write(true).open(entry(root, label)).unwrap();
    open("code").write_all_at(&[0xcc; 4096], 200_000).unwrap();
    open("base").set_len(1000).unwrap();
    assert!(run(root).stderr.contains(NOTICE));
    assert_eq!(run(root).stderr, "");

    // Precompiled code is never taken as a step.
    fs::copy(entry(root, "code"), root.join("native.wasm")).unwrap();
    stepbox(root, &["run", "native.wasm"]).complains(1, "precompiled native code");
}

#[test]
fn a_cache_that_others_can_write_to_is_not_used() {
    let root = folder(&[STEP, ("cache/compiled/planted", "")]);
    fs::set_permissions(root.path().join("cache/compiled"), Permissions::from_mode(0o777)).unwrap();
    assert!(run(root.path()).stderr.contains("cannot use the cache"));
    assert_eq!(fs::read_dir(root.path().join("cache/compiled")).unwrap().count(), 1);
}
